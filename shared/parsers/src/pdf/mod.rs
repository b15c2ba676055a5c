//! A PDF's words, attachments and rendered pages.

mod attachments;
mod words;

use bytes::Bytes;
use hayro::{
    PixmapSettings, RenderCache, RenderSettings,
    hayro_interpret::{InterpreterCache, InterpreterSettings},
    hayro_syntax::{LoadPdfError, Pdf},
    vello_cpu::color::palette::css::WHITE,
};
use image::GrayImage;
use vouch_documents::{Content, Fault, Position, page};

use crate::raster;

/// How much may follow the end marker, such as padding or a mail footer.
const TRAILING_BYTES: usize = 2048;

fn load(bytes: Bytes) -> Result<Pdf, Fault> {
    // The parser would repair a cut-off file, and return some of its pages as if they were all.
    let end = bytes.iter().rposition(|byte| *byte != 0 && !byte.is_ascii_whitespace()).map_or(0, |last| last + 1);
    let tail = &bytes[end.saturating_sub(TRAILING_BYTES)..end];
    if memchr::memmem::rfind(tail, b"%%EOF").is_none_or(|at| memchr::memmem::find(&tail[at..], b" obj").is_some()) {
        return Err(Fault::new("the PDF is cut off: its end marker is missing"));
    }
    let pdf = Pdf::new(Vec::from(bytes)).map_err(|error| match error {
        LoadPdfError::Decryption(_) => Fault::new("the PDF is encrypted; save a copy without the password"),
        LoadPdfError::Invalid => Fault::new("the PDF is damaged"),
    })?;
    crate::check_pages(pdf.pages().len())?;
    Ok(pdf)
}

pub(crate) fn open(bytes: Bytes) -> Result<Content, Fault> {
    let pdf = load(bytes)?;
    let (cache, mut pages, mut words) = (InterpreterCache::new(), Vec::new(), 0);
    for (number, source) in (1..).zip(pdf.pages().iter()) {
        if source.page_stream().is_none()
            && source.raw().get::<hayro::hayro_syntax::object::Stream>("Contents").is_some()
        {
            return Err(Fault::at(Position::Page(number), "the page is damaged"));
        }
        words += pages.push_mut(words::read(source, &cache)).words.len();
        page::check_words(words)?;
    }
    Ok(Content::Pages { pages, attachments: attachments::in_xml(&pdf) })
}

/// The page's picture, and its width in points.
pub(crate) fn render(bytes: Bytes, index: usize, zoom: f32) -> Result<(GrayImage, f32), Fault> {
    let pdf = load(bytes)?;
    let page = pdf.pages().get(index).ok_or_else(|| Fault::new("there is no such page"))?;
    let (width, height) = page.render_dimensions();
    let scale = zoom * raster::working_scale(width, height);
    let size = PixmapSettings { x_scale: scale, y_scale: scale, bg_color: WHITE };
    let settings = RenderSettings { force_image_interpolation: true, ..RenderSettings::default() };
    let pixmap = hayro::render(page, &RenderCache::new(), &InterpreterSettings::default(), &settings, &size);
    let grey = pixmap.data().iter().map(|p| ((2 * u16::from(p.r) + 5 * u16::from(p.g) + u16::from(p.b)) / 8) as u8);
    let image = GrayImage::from_raw(pixmap.width().into(), pixmap.height().into(), grey.collect());
    Ok((image.ok_or_else(|| Fault::new("the page cannot be drawn"))?, width))
}

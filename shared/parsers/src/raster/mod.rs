//! PNG, JPEG and TIFF files, and the pictures that OCR gets.

mod clean;

use std::{f32::consts::FRAC_PI_2, io::Cursor};

use image::{DynamicImage, GrayImage, ImageDecoder, ImageFormat, ImageReader, codecs::jpeg::JpegEncoder, imageops};
use vouch_documents::{Content, Fault, ocr::Picture, page::Page};

/// An image has no size of its own, so its shorter side counts as an A4 page's.
const PAGE_WIDTH: f32 = 595.0;
/// 300 dpi on that page.
const WORKING_WIDTH: f32 = 2480.0;
/// Textract takes 10,000 pixels a side.
const LONGEST_SIDE: f32 = 9_000.0;
const MAX_PIXELS: u64 = 120_000_000;

fn damaged(error: impl std::fmt::Display) -> Fault {
    Fault::new(format!("the image is damaged or cut off: {error}"))
}

pub(crate) fn working_scale(width: f32, height: f32) -> f32 {
    (WORKING_WIDTH / width.min(height)).min(LONGEST_SIDE / width.max(height))
}

fn points(width: u32, height: u32) -> (f32, f32) {
    let scale = PAGE_WIDTH / width.min(height).max(1) as f32;
    (width as f32 * scale, height as f32 * scale)
}

pub(crate) fn open(bytes: &[u8]) -> Result<Content, Fault> {
    let (width, height) = decoder(bytes)?.dimensions();
    let (width, height) = points(width, height);
    let count = tiff_pages(bytes)?.map_or(1, |pages| pages.len());
    crate::check_pages(count)?;
    Ok(Content::Pages { pages: vec![Page::unread(width, height); count], attachments: Vec::new() })
}

fn decoder(bytes: &[u8]) -> Result<impl ImageDecoder, Fault> {
    let decoder =
        ImageReader::new(Cursor::new(bytes)).with_guessed_format().map_err(damaged)?.into_decoder().map_err(damaged)?;
    let (width, height) = decoder.dimensions();
    if u64::from(width) * u64::from(height) > MAX_PIXELS {
        return Err(Fault::new(format!(
            "the image has more than {} million pixels, which is the limit",
            MAX_PIXELS / 1_000_000
        )));
    }
    Ok(decoder)
}

/// Where the directory of each page begins, if the image is a TIFF.
fn tiff_pages(bytes: &[u8]) -> Result<Option<Vec<u32>>, Fault> {
    if image::guess_format(bytes).ok() != Some(ImageFormat::Tiff) {
        return Ok(None);
    }
    let (mut tiff, mut pages) = (tiff::decoder::Decoder::new(Cursor::new(bytes)).map_err(damaged)?, Vec::new());
    loop {
        pages.extend(tiff.ifd_pointer().map(|directory| directory.0 as u32));
        if !tiff.more_images() || pages.len() > crate::MAX_PAGES {
            return Ok(Some(pages));
        }
        tiff.next_image().map_err(damaged)?;
    }
}

/// The page at a share of its working size, and its width in points.
pub(crate) fn decode(bytes: &[u8], page: usize, zoom: f32) -> Result<(GrayImage, f32), Fault> {
    let mut bytes = bytes.to_vec();
    // The decoder reads the page that the header points to.
    if let Some(start) = tiff_pages(&bytes)?.and_then(|pages| pages.get(page).copied()) {
        let start = if bytes[0] == b'I' { start.to_le_bytes() } else { start.to_be_bytes() };
        bytes[4..8].copy_from_slice(&start);
    }
    let mut decoder = decoder(&bytes)?;
    let orientation = decoder.orientation().map_err(damaged)?;
    let mut image = DynamicImage::from_decoder(decoder).map_err(damaged)?;
    image.apply_orientation(orientation);
    let (width, height) = (image.width(), image.height());
    let on_white = |[grey, alpha]: [u8; 2]| 255 - (u16::from(255 - grey) * u16::from(alpha) / 255) as u8;
    let pixels = image.into_luma_alpha8().pixels().map(|pixel| on_white(pixel.0)).collect();
    let grey = GrayImage::from_raw(width, height, pixels).ok_or_else(|| damaged("its size is wrong"))?;
    let scale = zoom * working_scale(width as f32, height as f32);
    let [wide, high] = [width, height].map(|side| ((side as f32 * scale) as u32).max(1));
    Ok((imageops::resize(&grey, wide, high, imageops::FilterType::CatmullRom), points(width, height).0))
}

/// A page as it is, for a person to look at.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct View {
    pub jpeg: Vec<u8>,
    /// In points.
    pub width: f32,
    pub height: f32,
}

pub(crate) fn view(image: &GrayImage, width: f32) -> Result<View, Fault> {
    let mut jpeg = Vec::new();
    image.write_with_encoder(JpegEncoder::new_with_quality(&mut jpeg, 80)).map_err(damaged)?;
    Ok(View { jpeg, width, height: width * image.height() as f32 / image.width() as f32 })
}

pub(crate) fn prepare(mut image: GrayImage, width: f32, quarter_turns: u8) -> Result<Picture, Fault> {
    let pixels_per_point = image.width() as f32 / width;
    (0..quarter_turns).for_each(|_| image = imageops::rotate90(&image));
    let mut whitened = image.clone();
    clean::whiten(&mut whitened);
    let slope = clean::slope(&whitened);
    // A dark band is found only once it is level.
    let mut image = clean::turn(image, -slope);
    clean::whiten(&mut image);
    clean::erase_rules(&mut image);
    let mut png = Cursor::new(Vec::new());
    image.write_to(&mut png, ImageFormat::Png).map_err(damaged)?;
    let [width, height] = [image.width(), image.height()].map(|side| side as f32 / pixels_per_point);
    let turn = FRAC_PI_2 * f32::from(quarter_turns) - slope;
    Ok(Picture { png: png.into_inner().into(), width, height, pixels_per_point, turn })
}

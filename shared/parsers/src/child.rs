//! The child's side: answers requests from its standard input until that closes.

use std::{
    io::{self, Read, Write},
    process,
    sync::mpsc,
    thread,
};

use bytes::Bytes;
use image::GrayImage;
use rustix::process::{Resource, Rlimit, setrlimit};
use serde::{Deserialize, Serialize};
use vouch_documents::{Content, Fault, Format, ocr::Picture};

use crate::{View, archive, pdf, raster, workbook};

/// Marks a process as a parser, and holds its limit.
pub(crate) const MEMORY_VARIABLE: &str = "VOUCH_PARSER_MEGABYTES";

#[derive(Serialize, Deserialize)]
pub(crate) enum Request {
    Open(Bytes),
    Picture { bytes: Bytes, page: usize, quarter_turns: u8 },
    View { bytes: Bytes, page: usize },
}

/// Call first in `main`. In a process that [`Parsers`](crate::Parsers) started, it never returns.
pub fn serve_if_asked() {
    let Some(megabytes) = std::env::var(MEMORY_VARIABLE).ok().and_then(|text| text.parse::<u64>().ok()) else { return };
    for (resource, bytes) in [(Resource::Data, megabytes << 20), (Resource::Core, 0)] {
        // It fails only where a lower limit holds already.
        let _ = setrlimit(resource, Rlimit { current: Some(bytes), maximum: Some(bytes) });
    }
    let (sender, requests) = mpsc::channel();
    // This thread notices the parent's end even while a parser hangs.
    thread::spawn(move || {
        while receive().is_ok_and(|request| sender.send(request).is_ok()) {}
        process::exit(0);
    });
    let served = requests.iter().try_for_each(answer);
    process::exit(i32::from(served.is_err()));
}

fn receive() -> io::Result<Request> {
    let mut length = [0; 4];
    io::stdin().read_exact(&mut length)?;
    let mut request = vec![0; u32::from_be_bytes(length) as usize];
    io::stdin().read_exact(&mut request)?;
    postcard::from_bytes(&request).map_err(io::Error::other)
}

fn answer(request: Request) -> io::Result<()> {
    let answer = match request {
        Request::Open(bytes) => postcard::to_allocvec(&open(bytes)),
        Request::Picture { bytes, page, quarter_turns } => postcard::to_allocvec(&picture(bytes, page, quarter_turns)),
        Request::View { bytes, page } => postcard::to_allocvec(&view(bytes, page)),
    };
    let (answer, mut output) = (answer.map_err(io::Error::other)?, io::stdout().lock());
    output.write_all(&(answer.len() as u32).to_be_bytes())?;
    output.write_all(&answer)?;
    output.flush()
}

fn open(bytes: Bytes) -> Result<Content, Fault> {
    match Format::of(&bytes)? {
        Format::Pdf => pdf::open(bytes),
        Format::Image => raster::open(&bytes),
        Format::Zip => archive::open(&bytes),
        Format::LegacyOffice => workbook::open(&bytes),
        Format::Xml | Format::Json | Format::Text => Ok(Content::Plain(bytes)),
    }
}

/// `zoom` is a share of the size at which OCR works.
fn draw(bytes: Bytes, page: usize, zoom: f32) -> Result<(GrayImage, f32), Fault> {
    match Format::of(&bytes)? {
        Format::Pdf => pdf::render(bytes, page, zoom),
        _ => raster::decode(&bytes, page, zoom),
    }
}

fn view(bytes: Bytes, page: usize) -> Result<View, Fault> {
    let (image, width) = draw(bytes, page, 0.5)?;
    raster::view(&image, width)
}

fn picture(bytes: Bytes, page: usize, quarter_turns: u8) -> Result<Picture, Fault> {
    let (image, width) = draw(bytes, page, 1.0)?;
    raster::prepare(image, width, quarter_turns)
}

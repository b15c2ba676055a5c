//! Opens PDFs, images, workbooks and archives.
//!
//! Their parsers run in child processes with limits on time and memory, so one that panics, hangs or swells costs
//! only its document.

mod archive;
mod child;
mod pdf;
mod pool;
mod raster;
mod tesseract;
mod workbook;

pub use child::serve_if_asked;
pub use pool::{Limits, Parsers};
pub use raster::View;
pub use tesseract::Tesseract;

/// Changes whenever the same file could give other content or another picture.
pub const VERSION: &str = "1";

const MAX_PAGES: usize = 500;

fn check_pages(count: usize) -> Result<(), vouch_documents::Fault> {
    match count {
        0 => Err(vouch_documents::Fault::new("the document has no pages")),
        1..=MAX_PAGES => Ok(()),
        _ => Err(vouch_documents::Fault::new(format!(
            "the document has more than {MAX_PAGES} pages, which is the limit"
        ))),
    }
}

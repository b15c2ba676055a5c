//! The analysis types. Each is a module here, a file in `statemachine/` and its functions in the template.

mod asking;
mod compute;
mod decisions;
pub mod extraction;
pub mod files;
mod prompts;
pub mod reconciliation;

use std::sync::Arc;

use vouch_agent::Gateway;
use vouch_documents::ocr::Ocr;
use vouch_jobs::Analysis;
use vouch_parsers::{Parsers, Tesseract};

/// What analyses use beside the store.
pub struct Tools {
    pub parsers: Parsers,
    pub ocr: Box<dyn Ocr>,
    pub gateway: Gateway,
    /// Bounds what the process keeps of compiled catalogs between steps.
    pub cache_bytes: u64,
}

impl Default for Tools {
    /// Those of one machine. The cache holds a catalog of the largest size, and grows only as far as it is used.
    fn default() -> Self {
        Self {
            parsers: Parsers::of_this_program(),
            ocr: Box::new(Tesseract::default()),
            gateway: Gateway::default(),
            cache_bytes: 256 << 20,
        }
    }
}

pub fn all(tools: &Arc<Tools>) -> Vec<Box<dyn Analysis>> {
    vec![Box::new(reconciliation::Reconciliation::new(tools.clone())), Box::new(extraction::Extraction(tools.clone()))]
}

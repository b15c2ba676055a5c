//! The analysis types. Each is a module here, a file in `statemachine/` and its functions in the template.

mod asking;
mod decisions;
pub mod extraction;
pub mod facts;
pub mod files;
mod prompts;
pub mod reconciliation;
mod reviewed;
pub mod spend;
mod wording;

use std::sync::Arc;

use vouch_agent::Gateway;
use vouch_documents::ocr::Ocr;
use vouch_jobs::{Analysis, Engine, Ports};
use vouch_memory::{Kind, Memory};
use vouch_parsers::{Parsers, Tesseract};

/// What analyses use beside the store.
pub struct Tools {
    pub parsers: Parsers,
    pub ocr: Box<dyn Ocr>,
    pub gateway: Arc<Gateway>,
    pub memory: Arc<Memory>,
    /// Bounds what the process keeps of compiled catalogs between steps.
    pub cache_bytes: u64,
}

impl Tools {
    /// Those of one machine. The cache holds a catalog of the largest size, and grows only as far as it is used.
    pub fn new(gateway: Gateway) -> Self {
        let episodes = [reconciliation::NAME, extraction::NAME, spend::NAME].map(|name| (name, Kind::Episode));
        let (gateway, tasks) = (Arc::new(gateway), episodes.into_iter().chain(facts::TASKS).collect());
        Self {
            parsers: Parsers::of_this_program(),
            ocr: Box::new(Tesseract::default()),
            memory: Arc::new(Memory::new(gateway.clone(), tasks)),
            gateway,
            cache_bytes: 256 << 20,
        }
    }
}

impl Default for Tools {
    /// Without models.
    fn default() -> Self {
        Self::new(Gateway::default())
    }
}

pub fn all(tools: &Arc<Tools>) -> Vec<Box<dyn Analysis>> {
    vec![
        Box::new(reconciliation::Reconciliation::new(tools.clone())),
        Box::new(extraction::Extraction(tools.clone())),
        Box::new(spend::SpendAnalysis(tools.clone())),
    ]
}

pub fn engine(ports: Ports, tools: &Arc<Tools>) -> Arc<Engine> {
    Engine::new(ports, all(tools), tools.memory.clone())
}

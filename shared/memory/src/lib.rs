//! What a workspace remembers: completed jobs, what people have confirmed, and conversations. It knows no invoices.
//!
//! Every record says where it came from, and is compared with its sources whenever it is shown.

mod embeddings;
pub mod episodes;
pub mod facts;
mod index;
mod ranking;
mod record;
mod records;
mod search;
pub mod sessions;
mod staleness;

use std::sync::Arc;

use async_trait::async_trait;
use vouch_agent::Gateway;
use vouch_core::{Envelope, JobId, RecordId, StoreError};
use vouch_jobs::{Recollection, store::Store};

pub use record::{Author, Draft, Entities, Grounds, Kind, Record, Stored};
pub use records::{delete, get, get_all, history};
pub use search::{Filter, Findings, RankedBy};
pub use staleness::{Shown, show};

/// For what needs the embedding model. Everything else takes only a store.
pub struct Memory {
    gateway: Arc<Gateway>,
    /// Every task that a record can have.
    tasks: Vec<(&'static str, Kind)>,
}

impl Memory {
    pub fn new(gateway: Arc<Gateway>, tasks: Vec<(&'static str, Kind)>) -> Self {
        Self { gateway, tasks }
    }
}

#[async_trait]
impl Recollection for Memory {
    async fn forget(&self, store: &Store, job: &JobId) -> Result<(), StoreError> {
        delete(store, &RecordId::of_job(job)).await.map(drop)
    }

    async fn embed(&self, store: &Store, envelope: &Envelope) -> Result<(), StoreError> {
        self.embed_waiting(store, envelope).await
    }
}

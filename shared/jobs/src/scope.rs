//! What one job may reach in its workspace: its own records and blobs, its documents, and the memory.

use bytes::Bytes;
use serde_json::value::RawValue;
use tokio::sync::OnceCell;
use vouch_core::StoreError;

use crate::{
    documents::{self, Pinned},
    job::{self, Job},
    store::{Payload, Store, to_json},
};

/// The partitions and folders of memory begin with this.
pub(crate) const MEMORY: &str = "memory/";

pub(crate) struct Scope {
    job_folder: String,
    documents: Payload,
    loaded: OnceCell<Bytes>,
}

/// One JSON string of sorted handles, which is searched without being parsed.
pub(crate) fn of_documents(pinned: &[Pinned]) -> Box<RawValue> {
    let mut handles: Vec<String> = pinned.iter().map(|document| documents::handle(&document.document_id)).collect();
    handles.sort_unstable();
    to_json(&handles.concat())
}

impl Scope {
    pub fn of(job: &Job) -> Self {
        Self { job_folder: job::folder(&job.job_id), documents: job.scope.clone(), loaded: OnceCell::new() }
    }

    /// `place` is a partition or a folder of blobs.
    pub async fn permit(&self, store: &Store, place: &str) -> Result<(), StoreError> {
        if place == self.job_folder || place.starts_with(MEMORY) {
            return Ok(());
        }
        if let Some(wanted) = documents::handle_in(place) {
            let load = || Box::pin(async { store.unscoped().content(&self.documents).await });
            let json = self.loaded.get_or_try_init(load).await?;
            let handles = json[1..].as_chunks::<{ documents::HANDLE_DIGITS }>().0;
            if handles.binary_search_by(|handle| handle[..].cmp(wanted.as_bytes())).is_ok() {
                return Ok(());
            }
        }
        Err(StoreError::Refused("that is outside the job's scope".into()))
    }
}

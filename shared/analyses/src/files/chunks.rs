//! Cuts a job's documents into the chunks that a Map state fans out over.

use futures::{StreamExt, TryStreamExt, stream};
use vouch_core::{StepError, StoreError};
use vouch_jobs::{
    documents::Pinned,
    step::Step,
    store::{INLINE_LIST_BYTES, Json, Payload},
};
use vouch_telemetry::Metric;

const CHUNK_DOCUMENTS: usize = 100;
const CHUNK_BYTES: usize = 8 * 1024 * 1024;
/// Large files make for more chunks, but never so many that an execution's history fills.
const MOST_CHUNKS_BY_SIZE: usize = 100;

const TRANSFERS: usize = 16;

/// Each payload is a list of pinned documents.
pub(crate) async fn keep(step: &Step, documents: &[Pinned]) -> Result<Vec<Payload>, StoreError> {
    let folder = step.folder();
    let lists = cut(documents);
    Metric::BatchFill.record(documents.len() as f64 / (lists.len().max(1) * CHUNK_DOCUMENTS) as f64, &["chunks"]);
    let lists: Vec<_> =
        lists.into_iter().map(|list| step.store.keep(&folder, Json::of(list.to_vec()), INLINE_LIST_BYTES)).collect();
    stream::iter(lists).buffered(TRANSFERS).try_collect().await
}

/// The list that this step is for.
pub(crate) fn own(step: &Step, chunks: &[Payload]) -> Result<Payload, StepError> {
    step.chunk
        .and_then(|chunk| chunks.get(chunk as usize).cloned())
        .ok_or_else(|| StepError::permanent("there is no such chunk"))
}

fn cut(documents: &[Pinned]) -> Vec<&[Pinned]> {
    let full = CHUNK_BYTES.max(documents.iter().map(|document| document.bytes).sum::<usize>() / MOST_CHUNKS_BY_SIZE);
    let (mut count, mut bytes) = (0, 0);
    let closes_chunk = move |document: &Pinned| {
        (count, bytes) = (count + 1, bytes + document.bytes);
        let closes = count == CHUNK_DOCUMENTS || bytes >= full;
        if closes {
            (count, bytes) = (0, 0);
        }
        closes
    };
    documents.split_inclusive(closes_chunk).collect()
}

//! Step 1: unpacks archives, compiles the catalogs, and cuts the invoices into chunks.

use futures::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use vouch_core::{StepError, limits, ports::BlobRef};
use vouch_invoices::CATALOG_VERSION;
use vouch_jobs::{
    documents::Pinned,
    step::{Input, Output, Step},
    store::{INLINE_LIST_BYTES, Payload, to_json},
};

use super::{CATALOG, CATALOG_COMPILER, INVOICE, TRANSFERS, prices::Prices};
use crate::{Tools, files::archives};

const CHUNK_INVOICES: usize = 100;
const CHUNK_BYTES: usize = 8 * 1024 * 1024;
/// Large files make for more chunks, but never so many that an execution's history fills.
const MOST_CHUNKS_BY_SIZE: usize = 100;

#[derive(Serialize, Deserialize)]
pub(super) struct Plan {
    /// Each is a list of pinned invoices.
    pub chunks: Vec<Payload>,
    /// The list of pinned catalogs and contracts.
    pub references: Payload,
    pub catalogs: Vec<BlobRef>,
}

/// Returns the number of chunks.
pub(super) async fn run(step: &mut Step, tools: &Tools, prices: &Prices) -> Result<u32, StepError> {
    let manifest = step.submission().await?.documents;
    let input = Input::new(&[(CATALOG_COMPILER, CATALOG_VERSION)], &manifest.digest());
    if let Some(finished) = step.finished(&input).await? {
        return Ok(finished.chunks.unwrap_or_default());
    }

    let (store, folder) = (&step.store, step.folder());
    let documents: Vec<Pinned> = store.parse(&manifest).await?;
    let (invoices, references): (Vec<_>, Vec<_>) = documents.into_iter().partition(|document| document.kind == INVOICE);
    let invoices = archives::unpack(tools, store, invoices, limits::INVOICES_PER_JOB).await?;
    let references = archives::unpack(tools, store, references, limits::REFERENCES_PER_JOB).await?;
    let catalogs: Vec<Pinned> = references.iter().filter(|document| document.kind == CATALOG).cloned().collect();
    let lists: Vec<_> =
        chunks(&invoices).into_iter().map(|list| store.keep(&folder, to_json(&list), INLINE_LIST_BYTES)).collect();
    let plan = Plan {
        catalogs: prices.compile_catalogs(store, &catalogs).await?,
        references: store.keep(&folder, to_json(&references), INLINE_LIST_BYTES).await?,
        chunks: stream::iter(lists).buffered(TRANSFERS).try_collect().await?,
    };
    let output = Output { chunks: Some(plan.chunks.len() as u32), ..Output::new(to_json(&plan), vec![manifest]) };
    Ok(step.commit(&input, output).await?.chunks.unwrap_or_default())
}

fn chunks(invoices: &[Pinned]) -> Vec<&[Pinned]> {
    let full = CHUNK_BYTES.max(invoices.iter().map(|invoice| invoice.bytes).sum::<usize>() / MOST_CHUNKS_BY_SIZE);
    let (mut count, mut bytes) = (0, 0);
    let closes_chunk = move |invoice: &Pinned| {
        (count, bytes) = (count + 1, bytes + invoice.bytes);
        let closes = count == CHUNK_INVOICES || bytes >= full;
        if closes {
            (count, bytes) = (0, 0);
        }
        closes
    };
    invoices.split_inclusive(closes_chunk).collect()
}

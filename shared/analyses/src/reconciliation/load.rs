//! Step 1: unpacks archives, compiles the catalogs, and cuts the invoices into chunks.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use vouch_core::{StepError, limits, ports::BlobRef};
use vouch_invoices::{CATALOG_VERSION, SourceId};
use vouch_jobs::{
    documents::Pinned,
    step::{Input, Output, Step},
    store::{INLINE_LIST_BYTES, Json, Payload},
};

use super::{CATALOG, CATALOG_COMPILER, INVOICE, columns, prices::Prices};
use crate::{
    Tools,
    files::{archives, chunks},
};

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Plan {
    /// Each is a list of pinned invoices.
    pub chunks: Vec<Payload>,
    /// The list of pinned catalogs and contracts.
    pub references: Payload,
    pub catalogs: Vec<BlobRef>,
    /// By a catalog's id, the record that named its price column.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub mappings: BTreeMap<String, SourceId>,
}

/// Returns the number of chunks.
pub(super) async fn run(step: &mut Step, tools: &Tools, prices: &Prices) -> Result<u32, StepError> {
    let manifest = step.submission().await?.documents;
    let known = columns::recall(step).await?;
    let input = Input::new(&[(CATALOG_COMPILER, CATALOG_VERSION)], &(manifest.digest(), &known));
    if let Some(finished) = step.finished(&input).await? {
        return Ok(finished.chunks.unwrap_or_default());
    }

    let (store, folder) = (&step.store, step.folder());
    let documents = store.shared::<Vec<Pinned>>(&manifest).await?;
    let (invoices, references): (Vec<_>, Vec<_>) =
        documents.iter().cloned().partition(|document| document.kind == INVOICE);
    let invoices = archives::unpack(tools, store, invoices, limits::INVOICES_PER_JOB).await?;
    let mut references = archives::unpack(tools, store, references, limits::REFERENCES_PER_JOB).await?;
    let mut mappings = BTreeMap::new();
    for catalog in references.iter_mut().filter(|document| document.kind == CATALOG) {
        let applied = columns::settle(step, &tools.memory, prices, catalog, &known).await?;
        mappings.extend(applied.map(|record| (catalog.document_id.to_string(), record)));
    }
    let catalogs: Vec<Pinned> = references.iter().filter(|document| document.kind == CATALOG).cloned().collect();

    let plan = Plan {
        mappings,
        catalogs: prices.compile_catalogs(store, &catalogs).await?,
        references: store.keep(&folder, Json::of(references), INLINE_LIST_BYTES).await?,
        chunks: chunks::keep(step, &invoices).await?,
    };
    let output = Output {
        chunks: Some(plan.chunks.len() as u32),
        ..Output::new(Json::of(plan), vec![manifest]).having_seen(&known)
    };
    Ok(step.commit(&input, output).await?.chunks.unwrap_or_default())
}

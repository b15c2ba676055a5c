//! Step 2: reads one chunk of invoices. A bad document costs only its own reading.

use std::panic::catch_unwind;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use vouch_core::StepError;
use vouch_invoices::{DocumentRef, READER_VERSION, Reading, read_invoice};
use vouch_jobs::{
    documents::Pinned,
    step::{Input, Output, Step},
    store::to_json,
};

use super::{INVOICE_READER, LOAD, TRANSFERS, cite, load::Plan, review};
use crate::compute::compute;

pub(super) async fn run(step: &mut Step) -> Result<(), StepError> {
    let [load] = step.earlier([LOAD]).await?;
    let plan: Plan = step.store.parse(&load.output).await?;
    let list = step.chunk.and_then(|chunk| plan.chunks.into_iter().nth(chunk as usize));
    let list = list.ok_or_else(|| StepError::permanent("there is no such chunk"))?;
    let invoices: Vec<Pinned> = step.store.parse(&list).await?;
    let mut decisions = step.decisions().await?;
    decisions
        .retain(|one| invoices.binary_search_by_key(&&one.decision.document_id, |pinned| &pinned.document_id).is_ok());
    let input = Input::new(&[(INVOICE_READER, READER_VERSION)], &(list.digest(), &decisions));
    if step.finished(&input).await?.is_some() {
        return Ok(());
    }

    let decide =
        move |mut readings: Vec<Reading>| review::apply(&mut readings, &decisions).map(|()| to_json(&readings));
    let readings = match step.outdated(&input) {
        // Only the decisions have changed, so no document is read again.
        Some(earlier) => decide(step.store.parse(&earlier.output).await?),
        None => {
            let blobs: Vec<_> = invoices.iter().map(Pinned::blob).collect();
            let fetches: Vec<_> = blobs.iter().map(|blob| step.store.find_blob(blob)).collect();
            let contents: Vec<Option<Bytes>> = stream::iter(fetches).buffered(TRANSFERS).try_collect().await?;
            let read = |(invoice, content): (&Pinned, Option<Bytes>)| match content {
                Some(content) => read_safely(&cite(invoice), &content),
                None => Reading::unreadable(&cite(invoice), "the document was deleted or is damaged"),
            };
            let bytes = invoices.iter().map(|invoice| invoice.bytes).sum();
            compute(bytes, move || decide(invoices.iter().zip(contents).map(read).collect())).await
        }
    };
    step.commit(&input, Output::new(readings.map_err(StepError::Permanent)?, vec![list])).await.map(drop)
}

pub fn read_safely(document: &DocumentRef, content: &[u8]) -> Reading {
    catch_unwind(|| read_invoice(document, content))
        .unwrap_or_else(|_| Reading::unreadable(document, "an internal error stopped the reader"))
}

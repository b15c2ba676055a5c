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

use super::{LOAD, TRANSFERS, cite, load::Plan};
use crate::compute::compute;

pub(super) async fn run(step: &mut Step) -> Result<(), StepError> {
    let [load] = step.earlier([LOAD]).await?;
    let plan: Plan = step.store.parse(&load.output).await?;
    let list = step.chunk.and_then(|chunk| plan.chunks.into_iter().nth(chunk as usize));
    let list = list.ok_or_else(|| StepError::permanent("there is no such chunk"))?;
    let input = Input::new(&[("invoice_reader", READER_VERSION)], &list.digest());
    if step.finished(&input).await?.is_some() {
        return Ok(());
    }

    let invoices: Vec<Pinned> = step.store.parse(&list).await?;
    let blobs: Vec<_> = invoices.iter().map(Pinned::blob).collect();
    let fetches: Vec<_> = blobs.iter().map(|blob| step.store.blob(blob)).collect();
    let contents: Vec<Bytes> = stream::iter(fetches).buffered(TRANSFERS).try_collect().await?;
    let readings = compute(contents.iter().map(Bytes::len).sum(), move || {
        let read = |(invoice, content): (&Pinned, Bytes)| read_safely(&cite(invoice), &content);
        to_json(&invoices.iter().zip(contents).map(read).collect::<Vec<_>>())
    });
    step.commit(&input, Output::new(readings.await, vec![list])).await.map(drop)
}

pub fn read_safely(document: &DocumentRef, content: &[u8]) -> Reading {
    catch_unwind(|| read_invoice(document, content))
        .unwrap_or_else(|_| Reading::unreadable(document, "an internal error stopped the reader"))
}

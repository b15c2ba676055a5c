//! Step 2: reads one chunk of invoices. A bad document costs only its own reading.

use futures::{StreamExt, TryStreamExt, stream};
use vouch_core::StepError;
use vouch_documents::Content;
use vouch_invoices::{READER_VERSION, Reading, pages_to_scan};
use vouch_jobs::{
    documents::Pinned,
    step::{Input, Output, Step},
    store::to_json,
};

use super::{INVOICE_READER, LOAD, TRANSFERS, cite, load::Plan, reading, review, tasks::Task};
use crate::{Tools, files::scans};

pub(super) async fn run(step: &mut Step, tools: &Tools) -> Result<(), StepError> {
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

    // A reviewer decides on the readings that were shown, so they stand even if the reader has changed since.
    let is_same_list =
        |sources: &[_]| matches!(sources, [only] if list.digest() == vouch_jobs::store::Payload::digest(only));
    let mut readings = match step.previous().filter(|earlier| step.job.has_had_review && is_same_list(&earlier.sources))
    {
        Some(earlier) => step.store.parse(&earlier.output).await?,
        None => read_all(step, tools, &invoices).await?,
    };
    review::apply(&mut readings, &decisions).map_err(StepError::Permanent)?;
    step.commit(&input, Output::new(to_json(&readings), vec![list])).await.map(drop)
}

async fn read_all(step: &mut Step, tools: &Tools, invoices: &[Pinned]) -> Result<Vec<Reading>, StepError> {
    step.leave_if_waiting().await?;
    let store = &step.store;
    let read = async |invoice: &Pinned| {
        let (reading, content) = reading::read(cite(invoice), tools.open_stored(store, invoice).await?).await;
        let unread = content.map(|content| (pages_to_scan(&reading, &content), content));
        Ok::<_, StepError>((reading, unread.filter(|(pages, _)| !pages.is_empty())))
    };
    let reads: Vec<_> = invoices.iter().map(read).collect();
    let (mut readings, unread): (Vec<Reading>, Vec<Option<(Vec<usize>, Content)>>) =
        stream::iter(reads).buffered(TRANSFERS).try_collect().await?;

    let unread: Vec<_> = unread.into_iter().enumerate().filter_map(|(at, unread)| Some((at, unread?))).collect();
    let wanted: Vec<_> = unread.iter().map(|(at, (pages, _))| (&invoices[*at], pages.clone())).collect();
    let scanned = scans::delegate(step, &wanted, Task::Scan).await?;
    for ((at, (_, content)), scanned) in unread.into_iter().zip(scanned) {
        readings[at] = reading::with_scans(readings[at].clone(), content, scanned).await.0;
    }
    Ok(readings)
}

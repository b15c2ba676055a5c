//! Step 2: reads one chunk of invoices. A bad document costs only its own reading.

use futures::{StreamExt, TryStreamExt, future::try_join_all, stream};
use vouch_core::{Queue, StepError};
use vouch_documents::Content;
use vouch_invoices::{READER_VERSION, Reading, claims::Dossier, pages_to_scan};
use vouch_jobs::{
    documents::Pinned,
    step::{Input, Output, Step},
    store::{Json, Payload},
};

use super::{INVOICE_READER, LOAD, TRANSFERS, cite, load::Plan, reading, tasks::Task};
use crate::{
    Tools,
    files::{chunks, scans},
    prompts, reviewed,
};

/// One group of documents is fetched while another is read.
const GROUPS_AT_ONCE: usize = 2;

pub(super) async fn run(step: &mut Step, tools: &Tools) -> Result<(), StepError> {
    let [load] = step.earlier([LOAD]).await?;
    let plan = step.store.shared::<Plan>(&load.output).await?;
    let list = chunks::own(step, &plan.chunks)?;
    let invoices = step.store.shared::<Vec<Pinned>>(&list).await?;
    let mut decisions = step.decisions().await?;
    decisions
        .retain(|one| invoices.binary_search_by_key(&&one.decision.document_id, |pinned| &pinned.document_id).is_ok());
    let invoices: Vec<&Pinned> = invoices.iter().collect();

    // A reviewer decides on the readings that were shown, so they stand even if the reader or the memory has changed.
    let is_same_list = |sources: &[Payload]| matches!(sources, [only] if list.digest() == only.digest());
    let shown = step.previous().filter(|earlier| step.job.has_had_review && is_same_list(&earlier.sources)).cloned();
    let recalled: Vec<Reading> = match shown.as_ref().map(|earlier| &earlier.observed) {
        Some(Some(observed)) => step.store.parse(observed).await?,
        Some(None) => Vec::new(),
        None => reviewed::recall(step, &invoices).await?,
    };
    let input = Input::new(&[(INVOICE_READER, READER_VERSION)], &(list.digest(), &decisions, &recalled));
    let input = input.asking(&step.job, &prompts::versions(&[prompts::INVOICE, prompts::INVOICE_LINE]));
    if step.finished(&input).await?.is_some() {
        return Ok(());
    }

    let mut readings = match shown {
        Some(earlier) => step.store.parse(&earlier.output).await?,
        None => reviewed::merge(
            &invoices,
            recalled.clone(),
            read_all(step, tools, &reviewed::others(&invoices, &recalled)).await?,
        ),
    };
    reviewed::decide(step, &tools.memory, (&invoices, &mut readings), &decisions, without_matches).await?;
    step.commit(&input, Output::new(Json::of(readings), vec![list]).having_seen(&recalled)).await.map(drop)
}

/// Each match has a record of its own, which can be deleted by itself.
fn without_matches(reading: &mut Reading) -> Option<String> {
    let invoice = reading.invoice.as_mut()?;
    invoice.items.iter_mut().for_each(|item| item.matched_code = None);
    invoice.supplier.clone()
}

async fn read_all(step: &mut Step, tools: &Tools, invoices: &[&Pinned]) -> Result<Vec<Reading>, StepError> {
    step.leave_if_waiting().await?;
    let store = &step.store;
    let has_models = step.job.policy.budget.has_models();
    let wants_model = |reading: &Reading, content: &Option<Content>| {
        has_models && content.as_ref().is_some_and(|content| Dossier::is_wanted(reading, content))
    };
    let open = async |invoice: &Pinned| Ok::<_, StepError>((cite(invoice), tools.open_stored(store, invoice).await?));
    let read = async |group: &[&Pinned]| {
        let opened = try_join_all(group.iter().copied().map(open).collect::<Vec<_>>()).await?;
        let judge = |(reading, content): (Reading, Option<Content>)| {
            let wants_model = wants_model(&reading, &content);
            let unread = content.map(|content| (pages_to_scan(&reading, &content), content));
            ((reading, wants_model), unread.filter(|(pages, _)| !pages.is_empty()))
        };
        Ok::<Vec<_>, StepError>(reading::read_many(opened).await.into_iter().map(judge).collect())
    };
    let reads: Vec<_> = invoices.chunks(TRANSFERS).map(read).collect();
    let (mut readings, unread): (Vec<(Reading, bool)>, Vec<Option<_>>) =
        stream::iter(reads).buffered(GROUPS_AT_ONCE).try_concat().await?.into_iter().unzip();

    let unread: Vec<_> = unread.into_iter().enumerate().filter_map(|(at, unread)| Some((at, unread?))).collect();
    let wanted: Vec<_> = unread.iter().map(|(at, (pages, _))| (invoices[*at], pages.clone())).collect();
    let scanned = scans::delegate(step, &wanted, Task::Scan).await?;
    for ((at, (_, content)), scanned) in unread.into_iter().zip(scanned) {
        let (reading, content) = reading::with_scans(readings[at].0.clone(), content, scanned).await;
        let wants_model = wants_model(&reading, &content);
        readings[at] = (reading, wants_model);
    }

    let open = invoices.iter().zip(&readings).filter(|(_, (_, wants_model))| *wants_model);
    let tasks: Vec<Task> = open.map(|(invoice, _)| Task::Invoice((*invoice).clone())).collect();
    let mut asked = step.delegate(Queue::Model, &tasks).await?.into_iter();
    Ok(readings
        .into_iter()
        .filter_map(|(own, wants_model)| if wants_model { asked.next() } else { Some(own) })
        .collect())
}

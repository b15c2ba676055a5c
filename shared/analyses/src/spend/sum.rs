//! Reads the ledgers of the remembered reconciliations, latest first, and compares each with the current prices.

use std::collections::HashSet;

use futures::{StreamExt, stream};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use vouch_core::{RecordId, StoreError};
use vouch_documents::quote;
use vouch_invoices::{
    Period,
    ledger::Entry,
    spend::{Spending, Tabulator},
};
use vouch_jobs::{
    ServiceError,
    store::{Payload, Store, from_json},
};
use vouch_memory::{Grounds, Stored, episodes};
use vouch_telemetry::{Kind, Span};

use super::{SpendRequest, request::Resolved};
use crate::{
    facts::{self, Applied},
    reconciliation,
};

const EPISODES_AT_ONCE: usize = 400;
const BATCHES_AHEAD: usize = 3;
const LEDGERS_AT_ONCE: usize = 4;
const MOST_LISTED: usize = 100;

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Spend {
    #[serde(flatten)]
    pub spending: Spending,
    /// How many jobs the figures come from.
    pub jobs: usize,
    /// The latest hundred of those whose prices have changed since.
    pub stale_jobs: Vec<StaleJob>,
    /// The records in memory that shaped it.
    pub applied: Vec<Applied>,
    pub warnings: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct StaleJob {
    pub result_reference: Option<String>,
    pub changes: Vec<String>,
}

/// With `documents`, only those invoices count. Also returns what the sum rests on.
pub async fn sum(
    store: &Store,
    request: &SpendRequest,
    documents: HashSet<String>,
) -> Result<(Spend, Grounds), ServiceError> {
    let mut grounds = Grounds { episodes: Some((reconciliation::NAME.into(), store.now())), ..Grounds::default() };
    let Resolved { selection, conversion, approved_groups, applied, rate_records } = request.resolve(store).await?;
    // A correction may come much later, and another check may have dated the invoice otherwise within its year.
    let since = Period { from: selection.period.from.map(|from| from.first_of_year()), to: None };
    let ids = episodes::list(store, reconciliation::NAME, since).await?;
    let mut tabulator = Tabulator::new(selection, documents, conversion);
    let (mut spend, mut used) = enter_all(store, &ids, &mut tabulator).await?;
    if let Some(second) = tabulator.second_pass() {
        tabulator = second;
        (spend, used) = enter_all(store, &ids, &mut tabulator).await?;
    }
    (spend.applied, grounds.documents, grounds.records) = (applied, used.documents, used.records);

    let unchecked = tabulator.unchecked_documents().into_iter().take(MOST_LISTED);
    spend.warnings.extend(unchecked.map(|id| format!("{id}: no remembered job has checked it, so it is not counted")));
    spend.spending = tabulator.finish(approved_groups.as_deref());
    let unapproved =
        spend.spending.product_groups.iter().filter(|row| row.is_approved == Some(false)).take(MOST_LISTED);
    spend.warnings.extend(unapproved.map(|row| {
        let group = quote(row.product_group.as_deref().unwrap_or_default());
        format!("{} {} were spent in the product group {group}, which is not approved", row.figures.spend, row.currency)
    }));
    let used: Vec<_> = spend
        .spending
        .converted
        .iter()
        .flat_map(|converted| &converted.rates)
        .flat_map(|rate| &rate.source_id)
        .collect();
    spend.applied.extend(rate_records.iter().map(Applied::of).filter(|rate| used.contains(&&rate.source_id)));
    grounds.records.extend(spend.applied.iter().filter_map(|applied| facts::cited(&applied.source_id)));
    Ok((spend, grounds))
}

/// Also returns what the ledgers that counted and are not stale rest on.
async fn enter_all(store: &Store, ids: &[RecordId], tabulator: &mut Tabulator) -> Result<(Spend, Grounds), StoreError> {
    let (mut spend, mut grounds) = (Spend::default(), Grounds::default());
    // Other threads read and decode ahead, while this one adds up.
    let read_ahead = |ids: &[RecordId]| {
        let (store, ids, span) = (store.clone(), ids.to_vec(), Span::child(Kind::Internal, "read episodes"));
        tokio::spawn(async move { span.run(read(&store, &ids)).await })
    };
    let mut batches = stream::iter(ids.chunks(EPISODES_AT_ONCE)).map(read_ahead).buffered(BATCHES_AHEAD).boxed();
    while let Some(batch) = batches.next().await {
        let batch = batch.map_err(|_| StoreError::Unavailable("the episodes were not read".into()))??;
        let fetches: Vec<_> = batch.iter().map(|episode| store.content(&episode.ledger)).collect();
        let mut ledgers = stream::iter(fetches).buffered(LEDGERS_AT_ONCE);
        for Episode { result_reference, grounds: own, changes, .. } in &batch {
            let (json, mut has_counted) = (ledgers.next().await.transpose()?.unwrap_or_default(), false);
            let entries: Vec<Entry> = from_json(&json)?;
            tabulator.note_corrections(&entries);
            for entry in &entries {
                has_counted |= tabulator
                    .enter(entry, !changes.is_empty())
                    .map_err(|_| StoreError::Unreadable("a ledger is damaged".into()))?;
            }
            spend.jobs += usize::from(has_counted);
            if has_counted && changes.is_empty() {
                grounds.documents.extend(own.documents.clone());
                grounds.records.extend(own.records.clone());
            } else if has_counted && spend.stale_jobs.len() < MOST_LISTED {
                spend
                    .stale_jobs
                    .push(StaleJob { result_reference: result_reference.clone(), changes: changes.clone() });
            }
        }
        tokio::task::yield_now().await;
    }
    Ok((spend, grounds))
}

struct Episode {
    ledger: Payload,
    result_reference: Option<String>,
    grounds: Grounds,
    /// How those have changed since.
    changes: Vec<String>,
}

async fn read(store: &Store, ids: &[RecordId]) -> Result<Vec<Episode>, StoreError> {
    let stored: Vec<Stored> = vouch_memory::get_all(store, ids).await?.into_iter().flatten().collect();
    let compared = episodes::compare(store, &stored).await?;
    let episode = |(stored, (grounds, changes)): (Stored, _)| {
        let ledger = stored.detail.ok_or_else(|| StoreError::Unreadable("an episode has no ledger".into()))?;
        Ok(Episode { ledger, result_reference: stored.record.result_reference, grounds, changes })
    };
    stored.into_iter().zip(compared).map(episode).collect()
}

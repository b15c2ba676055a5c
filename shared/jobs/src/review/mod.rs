//! Review by a person. A decision is stored first, and the last one of a round wakes the execution.

pub mod deadlines;
pub mod queue;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use jiff::Timestamp;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;
use vouch_core::{
    DocumentId, JobId, JobState, StoreError, Trigger,
    ports::{Item, Key, Query, Write},
};

use crate::{
    ServiceError,
    change::Change,
    job::{self, Job},
    store::{INLINE_BYTES, Payload, Store, decode, insert, to_json},
    waits,
};

const LONGEST_COMMENT: usize = 2_000;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Approve,
    Correct,
    Reject,
    /// Recorded when the deadline passes. No reviewer can choose it.
    Expire,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Decision {
    pub document_id: DocumentId,
    pub action: Action,
    /// New values by field path, such as `items[2].quantity`. Null removes a value.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub corrections: BTreeMap<String, Option<String>>,
    /// Product codes by line, such as `items[4]`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub matches: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub comment: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ReviewRequest {
    pub decisions: Vec<Decision>,
}

/// Who decided what, and when.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Decided {
    #[serde(flatten)]
    pub decision: Decision,
    pub by: String,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct OpenDocument {
    pub document_id: String,
    pub reason: String,
    /// An invoice's amount due, as it was read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub at_stake: Option<Decimal>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub currency: Option<String>,
}

impl OpenDocument {
    pub fn new(document_id: &str, reason: String) -> Self {
        Self { document_id: document_id.into(), reason, at_stake: None, currency: None }
    }
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Review {
    pub open: Vec<OpenDocument>,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub expires_at: Option<Timestamp>,
    /// Of all rounds, oldest first.
    pub decisions: Vec<Decided>,
}

/// The latest round.
#[derive(Serialize, Deserialize)]
struct Round {
    /// A list of [`OpenDocument`].
    open: Payload,
    /// Whether the job has any document to go on with, should the open ones expire.
    has_other_work: bool,
    /// How many of the reminder and the escalation have been queued.
    nudges: usize,
    /// The number of the next entry in the log of decisions.
    next_entry: u32,
}

fn round_key(id: &JobId) -> Key {
    job::key(id, "review")
}

async fn round(store: &Store, id: &JobId) -> Result<(Item, Round), StoreError> {
    let item =
        store.item(round_key(id)).await?.ok_or_else(|| StoreError::Unreadable("the review is missing".into()))?;
    let round = decode(&item)?;
    Ok((item, round))
}

async fn keep(store: &Store, id: &JobId, list: &impl Serialize) -> Result<Payload, StoreError> {
    store.keep(&job::folder(id), to_json(list), INLINE_BYTES).await
}

pub(crate) async fn log(store: &Store, id: &JobId, entry: u32, decided: &[Decided]) -> Result<Write, StoreError> {
    Ok(insert(job::key(id, format!("decisions#{entry:010}")), &keep(store, id, &decided).await?))
}

pub(crate) async fn decisions(store: &Store, job: &Job) -> Result<Vec<Decided>, StoreError> {
    let mut decided = Vec::new();
    if job.has_had_review {
        for entry in store.query::<Payload>(&Query::all(job::folder(&job.job_id), "decisions#")).await? {
            decided.append(&mut store.parse(&entry).await?);
        }
    }
    Ok(decided)
}

/// The writes that open a round, for the transition to `waiting_for_review`.
pub(crate) async fn open(
    store: &Store,
    job: &Job,
    open: &[OpenDocument],
    has_other_work: bool,
) -> Result<Vec<Write>, StoreError> {
    let old = store.item(round_key(&job.job_id)).await?;
    // Entry 0 is for the decisions that a replay starts with.
    let next_entry = old.as_ref().map(decode::<Round>).transpose()?.map_or(1, |round| round.next_entry);
    let round = Round { open: keep(store, &job.job_id, &open).await?, has_other_work, nudges: 0, next_entry };
    let mut writes = waits::open_review(store, job).await?;
    writes.extend([store.replace(round_key(&job.job_id), old.as_ref(), &round), queue::enter(job, open)]);
    Ok(writes)
}

pub async fn show(store: &Store, id: &JobId) -> Result<Review, ServiceError> {
    let job = job::load(store, id).await?;
    let is_open = job.state == JobState::WaitingForReview;
    Ok(Review {
        open: if is_open { store.parse(&round(store, id).await?.1.open).await? } else { Vec::new() },
        expires_at: is_open.then(|| deadlines::expiry(&job)),
        decisions: decisions(store, &job).await?,
    })
}

/// Stores nothing.
pub async fn preview(store: &Store, id: &JobId, decision: &Decision) -> Result<Box<RawValue>, ServiceError> {
    let job = job::load(store, id).await?;
    crate::results::check(&job)?;
    store.engine.analysis(&job.analysis_type)?.0.preview(&store.scoped_to(&job), id, decision).await
}

/// Stores all of the decisions or none.
pub async fn decide(store: &Store, id: &JobId, decisions: &[Decision], by: &str) -> Result<Job, ServiceError> {
    let mut rounds = store.rounds();
    loop {
        let job = job::load(store, id).await?;
        job.state.after(Trigger::CloseReview)?;
        let (old, round) = round(store, id).await?;
        let open: Vec<OpenDocument> = store.parse(&round.open).await?;
        check(store, &job, decisions, &open).await?;
        let change = record(store, &job, (old, round), decisions, by, &format!("reviewed by {by}")).await?;
        if let Some(job) = change.commit().await? {
            return Ok(Arc::unwrap_or_clone(job));
        }
        rounds.again().await?;
    }
}

async fn check(store: &Store, job: &Job, decisions: &[Decision], open: &[OpenDocument]) -> Result<(), ServiceError> {
    let mut undecided: BTreeSet<&str> = open.iter().map(|document| document.document_id.as_str()).collect();
    for Decision { document_id, action, corrections, matches, comment } in decisions {
        let changes_values = !corrections.is_empty() || !matches.is_empty();
        let cause = match action {
            _ if !undecided.remove(document_id.as_str()) => {
                let earlier = self::decisions(store, job).await?;
                if let Some(Decided { by, .. }) = earlier.iter().find(|one| one.decision.document_id == *document_id) {
                    return Err(ServiceError::Conflict(format!("{document_id}: {by} has decided it already")));
                }
                "it is not open for review, or is named twice"
            }
            Action::Expire => "the action must be approve, correct or reject",
            Action::Correct if !changes_values => "correct needs corrections or matches",
            Action::Approve if !corrections.is_empty() => "corrections need the action correct",
            Action::Reject if changes_values => "reject takes no corrections or matches",
            _ if comment.as_ref().is_some_and(|text| text.chars().count() > LONGEST_COMMENT) => {
                "a comment has at most 2,000 characters"
            }
            _ => continue,
        };
        return Err(ServiceError::Invalid(format!("{document_id}: {cause}")));
    }
    if decisions.is_empty() {
        return Err(ServiceError::Invalid("decisions is empty".into()));
    }
    store.engine.analysis(&job.analysis_type)?.0.check_decisions(&store.scoped_to(job), &job.job_id, decisions).await
}

/// Logs the decisions, and closes the round with `reason` if no document is left open.
async fn record<'a>(
    store: &'a Store,
    job: &Job,
    (old, mut round): (Item, Round),
    decisions: &[Decision],
    by: &str,
    reason: &str,
) -> Result<Change<'a>, ServiceError> {
    let decided_ids: BTreeSet<&str> = decisions.iter().map(|decision| decision.document_id.as_str()).collect();
    let mut open: Vec<OpenDocument> = store.parse(&round.open).await?;
    open.retain(|document| !decided_ids.contains(document.document_id.as_str()));

    let mut change = Change::of(store, job);
    if open.is_empty() {
        change = change.apply(Trigger::CloseReview, reason)?;
        change.writes.extend(waits::settle(store, job).await?);
    } else {
        change.writes.push(queue::enter(job, &open));
    }
    let sign = |decision: &Decision| Decided { decision: decision.clone(), by: by.to_owned(), at: store.now() };
    change
        .writes
        .push(log(store, &job.job_id, round.next_entry, &decisions.iter().map(sign).collect::<Vec<_>>()).await?);
    round.open = keep(store, &job.job_id, &open).await?;
    round.next_entry += 1;
    round.has_other_work |=
        decisions.iter().any(|decision| matches!(decision.action, Action::Approve | Action::Correct));
    change.writes.push(store.replace(old.key.clone(), Some(&old), &round));
    Ok(change)
}

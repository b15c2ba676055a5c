//! A job's findings as people have settled them since. A stored result never changes, so this is laid over it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use vouch_core::{JobId, RecordId, StoreError};
use vouch_invoices::{Exception, FindingStatus, Outcome, Settlement};
use vouch_jobs::{ServiceError, checkpoint, job, results, store::Store};
use vouch_memory::{Author, Draft, Memory, Record, facts::Precedence};

use super::{CALCULATE, NAME, Report, SUMMARY, episode::Consulted};
use crate::facts::{self, Fact};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct StatusChange {
    pub status: FindingStatus,
    /// At most 100.
    #[serde(default)]
    pub finding_ids: Vec<String>,
    /// Every finding of this cause that stands, up to 1,000 in one request.
    pub cause_id: Option<String>,
    pub comment: Option<String>,
}

const MOST_NAMED: usize = 100;
const MOST_OF_A_CAUSE: usize = 1_000;

fn settlement(record: Record) -> Option<(String, Settlement)> {
    let Fact::FindingStatus { finding_id, status, amount, .. } = Fact::of(&record)? else { return None };
    Some((
        finding_id,
        Settlement { status, amount, by: record.made_by.person?, at: record.updated_at, comment: record.note },
    ))
}

/// By the finding's id.
pub(super) async fn settlements(store: &Store, outcome: &Outcome) -> Result<BTreeMap<String, Settlement>, StoreError> {
    let ids: Vec<RecordId> =
        outcome.exceptions.iter().filter_map(|finding| finding.id.as_deref()).map(facts::id::finding_status).collect();
    Ok(vouch_memory::get_all(store, &ids)
        .await?
        .into_iter()
        .flatten()
        .filter_map(|stored| settlement(stored.record))
        .collect())
}

/// The job, if it is a reconciliation with a result.
pub(super) async fn job_with_result(store: &Store, id: &JobId) -> Result<job::Job, ServiceError> {
    let job = job::load(store, id).await?;
    if job.analysis_type != NAME {
        return Err(ServiceError::Conflict(format!("a job of {} has no findings", job.analysis_type)));
    }
    results::check(&job).map(|()| job)
}

async fn settle(store: &Store, job: &job::Job, outcome: &mut Outcome) -> Result<(), StoreError> {
    outcome.settle(&settlements(store, outcome).await?, job.policy.minimum_amount);
    Ok(())
}

/// Without the readings, which are most of a large result.
pub async fn outcome(store: &Store, id: &JobId) -> Result<Outcome, ServiceError> {
    #[derive(Deserialize)]
    struct Calculated {
        outcome: Outcome,
    }
    let job = job_with_result(store, id).await?;
    let calculated = checkpoint::of_step(store, id, CALCULATE).await?.pop();
    let calculated = calculated.ok_or_else(|| StoreError::Unreadable("the findings are missing".into()))?;
    let Calculated { mut outcome } = store.parse(&calculated.output).await?;
    settle(store, &job, &mut outcome).await?;
    Ok(outcome)
}

/// How the job differed from the last check of its invoices, in a sentence.
pub async fn changes(store: &Store, id: &JobId) -> Result<Option<String>, StoreError> {
    let Some(observed) = checkpoint::of_step(store, id, SUMMARY).await?.pop().and_then(|last| last.observed) else {
        return Ok(None);
    };
    Ok(store.parse::<Consulted>(&observed).await?.changes.map(|changes| changes.summary))
}

pub async fn report(store: &Store, id: &JobId) -> Result<Report, ServiceError> {
    let job = job_with_result(store, id).await?;
    let mut report: Report = store.parse(&results::current(store, id).await?).await?;
    settle(store, &job, &mut report.outcome).await?;
    Ok(report)
}

/// Returns how many findings it was set on.
pub async fn set_status(
    memory: &Memory,
    store: &Store,
    id: &JobId,
    change: &StatusChange,
    person: &str,
) -> Result<usize, ServiceError> {
    let outcome = outcome(store, id).await?;
    let mut chosen: Vec<&Exception> = match (&change.cause_id, change.finding_ids.len()) {
        (Some(cause), 0) => {
            let is_meant = |finding: &&Exception| {
                finding.stands() && finding.status != change.status && finding.cause_id() == *cause
            };
            outcome.exceptions.iter().filter(is_meant).take(MOST_OF_A_CAUSE).collect()
        }
        (None, 1..=MOST_NAMED) => {
            let find = |wanted: &String| outcome.exceptions.iter().find(|finding| finding.id.as_ref() == Some(wanted));
            let found = change.finding_ids.iter().map(find).collect::<Option<_>>();
            found.ok_or_else(|| {
                ServiceError::Invalid("finding_ids names a finding that this job does not have".into())
            })?
        }
        _ => return Err(ServiceError::Invalid(format!("give either cause_id, or 1 to {MOST_NAMED} finding_ids"))),
    };
    chosen.retain(|finding| finding.id.is_some());
    let remember = async |finding: &Exception| {
        let Exception { id: finding_id, document_id, rule, message, amount, supplier, source_ids, .. } =
            finding.clone();
        let (supplier, finding) =
            (format!("{supplier:.200}"), format!("{} on {document_id}, {message:.300}", rule.title()));
        let made_by = Author { job_id: Some(id.clone()), person: Some(person.into()), session_id: None };
        let about = Draft {
            made_by,
            note: change.comment.clone(),
            sources: source_ids.iter().map(ToString::to_string).collect(),
            ..Draft::default()
        };
        let fact = Fact::FindingStatus {
            finding_id: finding_id.unwrap_or_default(),
            status: change.status,
            amount,
            supplier,
            finding,
        };
        fact.remember(memory, store, about, Precedence::Always).await
    };
    for batch in chosen.chunks(32) {
        futures::future::try_join_all(batch.iter().copied().map(remember).collect::<Vec<_>>()).await?;
    }
    Ok(chosen.len())
}

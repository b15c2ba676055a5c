//! The ends of a job other than completion: cancellation and failure.

use std::sync::Arc;

use vouch_core::{JobId, JobRef, JobState, Trigger};

use crate::{
    ServiceError,
    change::Change,
    dead_letters,
    job::{self, Failure, Job},
    status,
    store::Store,
    waits,
};

/// The first phase. Steps are fenced out from here on, and the execution confirms when they have all stopped.
pub async fn cancel(store: &Store, id: &JobId, by: &str) -> Result<Job, ServiceError> {
    let mut rounds = store.rounds();
    loop {
        let job = job::load(store, id).await?;
        if job.state == JobState::Cancelling {
            return Ok(job);
        }
        let mut change = Change::of(store, &job).apply(Trigger::RequestCancel, &format!("cancelled by {by}"))?;
        if job.state == JobState::Queued {
            change = change.apply(Trigger::ConfirmCancel, "no step had started")?;
        }
        change.writes.extend(waits::settle(store, &job).await?);
        if let Some(job) = change.commit().await? {
            return Ok(Arc::unwrap_or_clone(job));
        }
        rounds.again().await?;
    }
}

/// Records why an attempt did not reach its end, unless the job has moved on without it.
pub(crate) async fn fail(store: &Store, run: &JobRef, failure: Failure) -> Result<(), ServiceError> {
    let mut rounds = store.rounds();
    while let Some(job) = job::of_attempt(store, run).await?.filter(|job| !job.state.has_ended()) {
        if close(store, &job, failure.clone()).await?.commit().await?.is_some() {
            break;
        }
        rounds.again().await?;
    }
    Ok(())
}

/// Ends a job whose execution cannot go on: as cancelled if that was asked for, and as failed otherwise.
pub(crate) async fn close<'a>(store: &'a Store, job: &Job, mut failure: Failure) -> Result<Change<'a>, ServiceError> {
    if job.state == JobState::Cancelling {
        return Ok(Change::of(store, job).apply(Trigger::ConfirmCancel, "every step has stopped")?);
    }
    if failure.step.is_none() {
        failure.step = status::describe(store, job.clone()).await?.current_step;
    }
    let is_dead_letter = dead_letters::may_pass(&failure);
    if is_dead_letter {
        failure.message = dead_letters::sanitise(&failure.message);
    }
    let mut change = Change::of(store, job).apply(Trigger::Fail, &failure.message)?;
    if is_dead_letter {
        change.writes.extend(dead_letters::record(store, &change.job, &failure));
    }
    change.job.failure = Some(failure);
    change.writes.extend(waits::settle(store, job).await?);
    Ok(change)
}

//! A worker's side: runs one task, stores its result, and queues the next task or wakes the step.

use std::panic::AssertUnwindSafe;

use futures::FutureExt;
use jiff::Timestamp;
use serde_json::value::RawValue;
use vouch_core::{
    Activity, Envelope, Queue, StepError, StoreError,
    ports::{Condition, Key, Receipt, Write},
};

use super::key_of;
use crate::{
    ServiceError, ending,
    job::{self, Failure, Job},
    lease::Lease,
    observation,
    store::{INLINE_BYTES, Payload, Store, item},
    tasks::stopped,
    timeline::Phase,
    waits::Wait,
};

/// What a running task can reach.
pub struct Work {
    /// Reaches only the job, its documents and the memory.
    pub store: Store,
    pub job: Job,
    /// The one that handed the task out.
    pub step: String,
}

#[derive(Debug, thiserror::Error)]
pub enum WorkError {
    /// The queue tries again, and after its last try the job becomes a dead letter.
    #[error("{0}")]
    Unavailable(String),
    /// It fails the job. What is wrong with one document belongs in the task's result.
    #[error("{0}")]
    Failed(String),
    /// The task has recorded its progress, and goes on under a new message with the whole of a worker's time.
    #[error("the task goes on later")]
    Paused,
}

impl From<StepError> for WorkError {
    fn from(error: StepError) -> Self {
        match error {
            StepError::Permanent(cause) => Self::Failed(cause),
            other => Self::Unavailable(other.to_string()),
        }
    }
}

impl From<StoreError> for WorkError {
    fn from(error: StoreError) -> Self {
        StepError::from(error).into()
    }
}

/// The task that a message names.
struct Assignment<'a> {
    store: &'a Store,
    envelope: &'a Envelope,
    wait: &'a str,
    round: &'a str,
    index: usize,
}

pub(crate) async fn handle(
    store: &Store,
    envelope: &Envelope,
    (wait, round, index): (&str, &str, usize),
    receipt: &Receipt,
) -> Result<(), ServiceError> {
    let assignment = Assignment { store, envelope, wait, round, index };
    let Some((job, wait)) = assignment.current().await? else { return Ok(()) };
    let Some(round) = wait.state.round.filter(|_| job.state.is_open()) else { return assignment.finish(None).await };
    vouch_telemetry::annotate("vouch.step", round.step.clone());
    let started_at = store.now();
    let outcome = assignment.run(job, &round.step, &round.tasks).await;
    let (queue, due_at) = (envelope.queue.name(), envelope.due_at().filter(|_| receipt.receives == 1));
    observation::run(store, queue, started_at, receipt.receives > 1);
    // A model's calls are recorded one by one.
    let read = (envelope.queue == Queue::Ocr).then(|| Phase::new(Activity::Ocr, &round.step, started_at, store.now()));
    let phases: Vec<Phase> =
        due_at.map(|due_at| Phase::new(Activity::Queued, queue, due_at, started_at)).into_iter().chain(read).collect();
    if !phases.is_empty() {
        // The timeline is not worth running the task again for.
        let _ = store.commit(phases.iter().map(|phase| phase.record(store, &envelope.job.job_id)).collect()).await;
    }
    let failure = |error: StepError| Failure {
        step: Some(round.step.clone()),
        code: error.name().into(),
        message: error.to_string(),
    };
    match outcome {
        Ok(Ok(result)) => assignment.finish(result).await,
        Ok(Err(not_before)) => assignment.repeat(Some(not_before)).await,
        Err(WorkError::Paused) => assignment.repeat(None).await,
        Err(WorkError::Unavailable(cause)) if receipt.receives < envelope.queue.max_receives() => {
            Err(StoreError::Unavailable(cause).into())
        }
        Err(WorkError::Unavailable(cause)) => {
            let error = StepError::Transient(format!("{cause}, on try {}", receipt.receives));
            ending::fail(store, &envelope.job, failure(error)).await
        }
        Err(WorkError::Failed(cause)) => ending::fail(store, &envelope.job, failure(StepError::Permanent(cause))).await,
    }
}

impl Assignment<'_> {
    /// `None` if nobody waits for the task any more.
    async fn current(&self) -> Result<Option<(Job, Wait)>, StoreError> {
        let Some(job) = job::of_attempt(self.store, &self.envelope.job).await? else { return Ok(None) };
        let wait = Wait::read(self.store, &job, self.wait).await?;
        let is_queued =
            wait.state.round.as_ref().is_some_and(|round| round.id == self.round && round.queued.contains(&self.index));
        Ok((wait.state.is_open && is_queued).then_some((job, wait)))
    }

    /// Gives the result unless it is stored already or the job has stopped, or else the time at which to ask again.
    async fn run(
        &self,
        job: Job,
        step: &str,
        tasks: &Payload,
    ) -> Result<Result<Option<(Key, Payload)>, Timestamp>, WorkError> {
        let (analysis, _) =
            self.store.engine.step(step).ok_or_else(|| WorkError::Failed("there is no such step".into()))?;
        let tasks: Vec<Box<RawValue>> = self.store.parse(tasks).await?;
        let (task, folder) = (&tasks[self.index], job::folder(&job.job_id));
        let key = key_of(&job.job_id, task);
        let lease = match Lease::take(self.store, Key::new(&key.partition, format!("lease#{}", key.sort))).await? {
            Ok(lease) => lease,
            Err(not_before) => return Ok(Err(not_before)),
        };
        let work = Work { store: self.store.scoped_to(&job), job, step: step.into() };
        let run = async {
            if self.store.item(key.clone()).await?.is_some() {
                return Ok(None);
            }
            let result = AssertUnwindSafe(analysis.work(&work, task)).catch_unwind().await;
            let result =
                result.unwrap_or_else(|_| Err(WorkError::Failed("an internal error stopped a task".into())))?;
            Ok(Some((key.clone(), self.store.keep(&folder, result, INLINE_BYTES).await?)))
        };
        let outcome = tokio::select! {
            biased;
            outcome = run => outcome,
            () = stopped(self.store, &self.envelope.job) => Ok(None),
            () = lease.keep() => Err(WorkError::Paused),
        };
        lease.release().await;
        outcome.map(Ok)
    }

    /// A new message, because neither waiting nor progress may use up the receives of this one.
    async fn repeat(&self, not_before: Option<Timestamp>) -> Result<(), ServiceError> {
        self.store.commit(vec![Write::Publish(Envelope { not_before, ..self.envelope.clone() })]).await?;
        Ok(())
    }

    async fn finish(&self, result: Option<(Key, Payload)>) -> Result<(), ServiceError> {
        let (store, mut rounds) = (self.store, self.store.rounds());
        while let Some((job, mut wait)) = self.current().await? {
            let mut writes = vec![job.fence()];
            if let Some(round) = &mut wait.state.round {
                round.queued.remove(&self.index);
                round.touched_at = store.now();
                if job.state.is_open() && round.next < round.count {
                    writes.push(Write::Publish(round.message(store, &job, self.wait, round.next)));
                    round.queued.insert(round.next);
                    round.next += 1;
                }
                wait.state.is_open = job.state.is_open() && !round.queued.is_empty();
            }
            // Another wait may have asked for the same task, and a step may have read that result.
            if let Some((key, payload)) = &result
                && store.item(key.clone()).await?.is_none()
            {
                writes.push(Write::Put(item(key.clone(), "", payload), Condition::Absent));
            }
            writes.extend(wait.writes(store, &job));
            if store.commit(writes).await? {
                break;
            }
            rounds.again().await?;
        }
        Ok(())
    }
}

//! Handles the messages of every queue. A repeated or late one does no harm, because every write is conditional.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use vouch_core::{
    Envelope, JobState, Message, Queue, StoreError, Trigger,
    ports::{Consumer, Receipt, Workflow, Write},
};
use vouch_telemetry::{Metric, Span};

use crate::{
    Engine, ServiceError, change::Change, dead_letters, job, notifications, review, slots, store::Store, work,
};

/// A batch job that finds no slot asks again after this, and up to five times as much.
const SLOT_PAUSE: Duration = Duration::from_secs(3);
/// Jobs that arrive together may choose the same slot while others are free.
const SLOT_TRIES: usize = 4;

pub struct Worker {
    pub engine: Arc<Engine>,
    pub workflow: Arc<dyn Workflow>,
    /// How many batch jobs of one workspace may run at once, where the queue's workers do not bound that.
    pub batch_slots: Option<i64>,
}

#[async_trait]
impl Consumer for Worker {
    async fn consume(&self, envelope: &Envelope, receipt: &Receipt) -> Result<(), StoreError> {
        let (Envelope { job, queue, .. }, clock) = (envelope, &self.engine.ports.clock);
        let (queue, started_at) = (queue.name(), clock.now());
        if let Some(due_at) = envelope.due_at().filter(|_| receipt.receives == 1) {
            drop(Span::of_job(job, format_args!("queue wait {queue}"), Some(due_at.min(started_at))));
            Metric::QueueWait.between(due_at, started_at, &[queue]);
        }
        let span = Span::of_job(job, format_args!("process {queue}"), None);
        span.number("vouch.try", receipt.receives);
        let handled = span.run(Box::pin(self.handle(envelope, receipt))).await;
        Metric::WorkerTime.between(started_at, clock.now(), &[queue]);
        handled.inspect_err(|error| {
            span.fail("will_be_delivered_again");
            let (job_id, trace_id) = (job.job_id.as_str(), job.traceparent.trace_id());
            tracing::warn!(job_id, trace_id, attempt = job.attempt, queue, %error, "a message will be delivered again");
        })
    }
}

impl Worker {
    async fn handle(&self, envelope: &Envelope, receipt: &Receipt) -> Result<(), StoreError> {
        let (run, store) = (&envelope.job, &self.engine.store(envelope.job.workspace.clone()));
        let handled = match &envelope.message {
            Message::Start { analysis_type, definition } => match self.take_slot(store, envelope).await {
                Ok(true) => return self.workflow.start(run, analysis_type, definition).await,
                other => other.map(drop),
            },
            Message::Wake { token } => return self.workflow.wake(run, token).await,
            Message::Work { wait, round, index } => work::handle(store, envelope, (wait, round, *index), receipt).await,
            Message::Embed => return self.engine.memory.embed(store, envelope).await,
            Message::CheckReview => review::deadlines::keep(store, &run.job_id).await,
            Message::Notify { id } => notifications::deliver(store, run, id, receipt).await,
            Message::DeadLetter { nonce: Some(nonce), .. } => dead_letters::receive(store, run, nonce, receipt).await,
            // It did not pass through SQS, so the stored list is the dead-letter queue.
            Message::DeadLetter { nonce: None, .. } => Ok(()),
        };
        handled.map_err(|error| match error {
            ServiceError::Store(error) => error,
            other => StoreError::Unavailable(other.to_string()),
        })
    }

    /// Returns whether to start the execution now.
    async fn take_slot(&self, store: &Store, envelope: &Envelope) -> Result<bool, ServiceError> {
        let Some(limit) = self.batch_slots.filter(|_| envelope.queue == Queue::Batch) else { return Ok(true) };
        let Some(job) = job::of_attempt(store, &envelope.job).await? else { return Ok(false) };
        if job.state != JobState::Queued {
            return Ok(!job.state.has_ended());
        }
        for _ in 0..SLOT_TRIES {
            let Some(slot) = slots::for_batch(store, limit).await? else { break };
            let change = Change::of(store, &job).apply(Trigger::Start, "a worker took the job")?;
            if change.occupy(slot).commit().await?.is_some() {
                return Ok(true);
            }
        }
        // A new message, because waiting must not use up the receives of this one.
        let not_before = Some(store.now() + SLOT_PAUSE + store.entropy().jitter(4 * SLOT_PAUSE));
        store.commit(vec![Write::Publish(Envelope { not_before, ..envelope.clone() })]).await?;
        Ok(false)
    }
}

//! Slow tasks, such as OCR and model calls, which a step hands to the workers of another queue.
//!
//! A task's result is stored under the hash of the task. So a step asks for the same tasks each time it runs, and
//! gets their results once they are all there.

pub(crate) mod meter;
mod run;

use std::{collections::BTreeSet, time::Duration};

use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::value::RawValue;
use vouch_core::{
    Digest, Envelope, JobId, Message, Queue, StepError,
    ports::{Key, Write},
};

pub(crate) use self::run::handle;
pub use self::run::{Work, WorkError};
use crate::{
    job::{self, Job},
    step::Step,
    store::{INLINE_LIST_BYTES, Payload, Store, to_json},
    waits::{self, State, Wait},
};

pub(crate) const RESULT_PREFIX: &str = "work#";
/// How many tasks of one wait are queued at once. Each that ends queues the next, so a large job floods no queue.
const WINDOW: usize = 16;
/// Without progress for this long, the queued tasks are sent again. The wait states time out a little later.
const STALE_AFTER: Duration = Duration::from_secs(840);

#[derive(Serialize, Deserialize)]
pub(crate) struct Round {
    id: String,
    attempt: u32,
    step: String,
    queue: Queue,
    /// A list.
    tasks: Payload,
    count: usize,
    next: usize,
    queued: BTreeSet<usize>,
    touched_at: Timestamp,
}

impl Round {
    fn message(&self, store: &Store, job: &Job, wait: &str, index: usize) -> Envelope {
        Envelope::new(
            self.queue,
            job.reference(store),
            Message::Work { wait: wait.into(), round: self.id.clone(), index },
        )
    }
}

pub(crate) fn result_key(job: &JobId, task: &str) -> Key {
    job::key(job, format!("{RESULT_PREFIX}{task}"))
}

fn key_of(job: &JobId, task: &RawValue) -> Key {
    result_key(job, Digest::of(task.get()).as_str())
}

impl Step {
    async fn wait(&self) -> Result<Wait, StepError> {
        Ok(Wait::read(&self.workspace, &self.job, &waits::name(self.spec.name, self.chunk)).await?)
    }

    /// Fails with [`StepError::Pending`] while tasks that the step handed out are under way.
    pub async fn leave_if_waiting(&mut self) -> Result<(), StepError> {
        if self.is_undisturbed() {
            return Ok(());
        }
        let (mut wait, now) = (self.wait().await?, self.store.now());
        match wait.state.round.as_mut().filter(|round| wait.state.is_open && round.attempt == self.job.attempt) {
            None => return Ok(()),
            Some(round) if now < round.touched_at + STALE_AFTER => return Err(StepError::Pending),
            Some(round) => round.touched_at = now,
        }
        Err(self.send(wait).await?)
    }

    /// The result of each task, or [`StepError::Pending`] once the missing ones are queued.
    pub async fn delegate<T: DeserializeOwned>(
        &mut self,
        queue: Queue,
        tasks: &[impl Serialize],
    ) -> Result<Vec<T>, StepError> {
        let tasks: Vec<Box<RawValue>> = tasks.iter().map(to_json).collect();
        let keys: Vec<Key> = tasks.iter().map(|task| key_of(&self.job.job_id, task)).collect();
        let results: Vec<Option<Payload>> = self.store.records(&keys).await?;
        let mut seen = BTreeSet::new();
        let missing = tasks.iter().zip(&results).filter(|(task, result)| result.is_none() && seen.insert(task.get()));
        let missing: Vec<&RawValue> = missing.map(|(task, _)| &**task).collect();
        if missing.is_empty() {
            let parses: Vec<_> = results.iter().flatten().map(|result| self.store.content(result)).collect();
            let contents: Vec<_> = stream::iter(parses).buffered(WINDOW).try_collect().await?;
            return Ok(contents.iter().map(|json| crate::store::from_json(json)).collect::<Result<_, _>>()?);
        }
        self.leave_if_waiting().await?;
        let next = missing.len().min(WINDOW);
        let round = Round {
            id: self.store.entropy().hex(8),
            attempt: self.job.attempt,
            step: self.spec.name.into(),
            queue,
            tasks: self.store.keep(&self.folder(), to_json(&missing), INLINE_LIST_BYTES).await?,
            count: missing.len(),
            next,
            queued: (0..next).collect(),
            touched_at: self.store.now(),
        };
        let mut wait = self.wait().await?;
        wait.state = State { is_open: true, token: None, round: Some(round) };
        Err(self.send(wait).await?)
    }

    /// Returns what the step then raises.
    async fn send(&mut self, wait: Wait) -> Result<StepError, StepError> {
        let (store, job) = (&self.workspace, &self.job);
        let mut writes = wait.writes(store, job);
        if let Some(round) = &wait.state.round {
            writes
                .extend(round.queued.iter().map(|index| Write::Publish(round.message(store, job, &wait.name, *index))));
        }
        writes.push(job.fence());
        if !store.commit(writes).await? {
            // A twin has opened the wait or a task has ended, unless the job has stopped.
            self.reload().await?;
        }
        Ok(StepError::Pending)
    }
}

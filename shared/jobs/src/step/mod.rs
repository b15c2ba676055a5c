//! What a running step can do: read its job and the checkpoints, and commit its own.

mod commit;
mod handover;
mod io;

use std::sync::Arc;

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use vouch_core::{JobRef, JobState, StepError, Trigger};

pub(crate) use self::handover::Handover;
pub use self::io::{Effects, Input, Output};
use crate::{
    StepSpec,
    change::Change,
    checkpoint::{self, Checkpoint},
    history,
    job::{self, Job, Spec},
    review::{self, Decided},
    store::{Store, decode},
};

pub struct Step {
    /// Reaches only the job, its documents and the memory.
    pub store: Store,
    /// For transitions and claims, which the engine makes on the step's behalf.
    pub(crate) workspace: Store,
    pub job: Arc<Job>,
    pub spec: StepSpec,
    pub chunk: Option<u32>,
    run: JobRef,
    attempts: u32,
    started_at: Timestamp,
    /// This step's checkpoint as last read, whatever its input was.
    stored: Option<Arc<Checkpoint>>,
    submission: Option<Spec>,
    handover: Arc<Handover>,
}

impl Step {
    pub(crate) async fn open(
        store: Store,
        run: JobRef,
        spec: StepSpec,
        chunk: Option<u32>,
        retries: u32,
        handover: Arc<Handover>,
    ) -> Result<Self, StepError> {
        let known =
            handover.look(&run, |known| (known.store.clone(), known.job.clone(), known.checkpoint(spec, chunk)));
        let (scoped, job, stored, submission) = if let Some((scoped, job, stored)) = known {
            (scoped, job, stored, None)
        } else if let Some((job, submission)) = just_submitted(&store, &run) {
            // It is queued, so the move below finds out if it has changed.
            (store.scoped_to(&job), job, None, Some(submission))
        } else {
            let (job, stored) = read(&store, &run, spec, chunk).await?;
            (store.scoped_to(&job), job, stored, None)
        };
        let mut step = Self {
            started_at: store.now(),
            store: scoped,
            workspace: store,
            job,
            spec,
            chunk,
            run,
            attempts: retries + 1,
            stored,
            submission,
            handover,
        };
        if step.advance(JobState::Queued, Trigger::Start, "a worker took the job").await? && step.job.is_fresh() {
            step.handover.begin(step.job.clone(), step.store.clone());
        }
        Ok(step)
    }

    /// Makes the move if the job is in `from`, and returns whether it did. Another chunk may have made it already.
    pub(crate) async fn advance(&mut self, from: JobState, trigger: Trigger, reason: &str) -> Result<bool, StepError> {
        let mut rounds = self.store.rounds();
        while self.job.state == from {
            let change = Change::of(&self.workspace, &self.job).apply(trigger, reason).map_err(StepError::permanent)?;
            if let Some(job) = Box::pin(change.commit()).await? {
                self.job = job;
                return Ok(true);
            }
            rounds.again().await?;
            self.reload().await?;
        }
        Ok(false)
    }

    /// Whether every step of the job so far has finished at its first try, in this process.
    pub(crate) fn is_undisturbed(&self) -> bool {
        self.handover.look(&self.run, |_| ()).is_some()
    }

    pub fn reference(&self) -> &JobRef {
        &self.run
    }

    /// Fails with [`StepError::Stopped`] if this execution may no longer write.
    pub async fn reload(&mut self) -> Result<(), StepError> {
        self.handover.end();
        (self.job, self.stored) = Box::pin(read(&self.store, &self.run, self.spec, self.chunk)).await?;
        Ok(())
    }

    pub fn folder(&self) -> String {
        job::folder(&self.job.job_id)
    }

    pub async fn submission(&self) -> Result<Spec, StepError> {
        match &self.submission {
            Some(known) => Ok(known.clone()),
            None => Ok(job::spec(&self.store, &self.job.job_id).await?),
        }
    }

    /// The checkpoints of earlier steps, for this chunk where they have chunks.
    pub async fn earlier<const N: usize>(&self, steps: [StepSpec; N]) -> Result<[Arc<Checkpoint>; N], StepError> {
        let places = steps.map(|step| (step, self.chunk.filter(|_| step.per_chunk)));
        let found = match self.handover.look(&self.run, |known| places.map(|(step, at)| known.checkpoint(step, at))) {
            Some(known) => known.into(),
            None => self.store.records(&places.map(|(step, at)| checkpoint::key(&self.job.job_id, step, at))).await?,
        };
        let found: Vec<_> = found.into_iter().flatten().collect();
        found.try_into().map_err(|_| StepError::permanent("an earlier step has no checkpoint"))
    }

    pub async fn all_chunks(&self, step: StepSpec) -> Result<Vec<Arc<Checkpoint>>, StepError> {
        if let Some(known) = self.handover.look(&self.run, |known| known.all_chunks(step)) {
            return Ok(known);
        }
        Ok(checkpoint::of_step(&self.store, &self.job.job_id, step).await?.into_iter().map(Arc::new).collect())
    }

    /// This step's checkpoint, whatever made it.
    pub fn previous(&self) -> Option<&Arc<Checkpoint>> {
        self.stored.as_ref()
    }

    /// Every review decision so far, oldest first.
    pub async fn decisions(&self) -> Result<Vec<Decided>, StepError> {
        Ok(review::decisions(&self.store, &self.job).await?)
    }

    /// In a replay, what the recorded step read from outside its job.
    pub async fn recorded<T: DeserializeOwned>(&self) -> Result<Option<T>, StepError> {
        if self.job.is_replay
            && let Some(payload) =
                self.store.record(history::observation_key(&self.job.job_id, self.spec.name, self.chunk)).await?
        {
            return Ok(Some(self.store.parse(&payload).await?));
        }
        Ok(None)
    }

    /// The checkpoint, if the step has already run on this input. Otherwise the caller does the work.
    pub async fn finished(&mut self, input: &Input) -> Result<Option<Arc<Checkpoint>>, StepError> {
        if let Some(tool) = input.versions.tools.keys().find(|tool| !self.job.policy.allows_tool(tool)) {
            return Err(StepError::Permanent(format!("the job's policy does not allow the tool {tool}")));
        }
        let finished = self.stored.as_ref().filter(|stored| stored.input_hash == input.hash).cloned();
        if self.job.state == JobState::Retrying && (finished.is_none() || self.attempts > 1) {
            self.advance(JobState::Retrying, Trigger::Resume, &self.resuming()).await?;
        }
        Ok(finished)
    }

    fn resuming(&self) -> String {
        format!("{} runs, try {}", self.spec.name, self.attempts)
    }
}

fn just_submitted(store: &Store, run: &JobRef) -> Option<(Arc<Job>, Spec)> {
    let (_, (job, spec)) = store.engine.submitted.remove(&(run.workspace.clone(), run.job_id.clone()))?;
    (job.attempt == run.attempt).then_some((job, spec))
}

async fn read(
    store: &Store,
    run: &JobRef,
    spec: StepSpec,
    chunk: Option<u32>,
) -> Result<(Arc<Job>, Option<Arc<Checkpoint>>), StepError> {
    let items = store.items(&[job::control_key(&run.job_id), checkpoint::key(&run.job_id, spec, chunk)]).await?;
    let job: Option<Arc<Job>> = items[0].as_ref().map(decode).transpose()?;
    let job = job.filter(|job| job.attempt == run.attempt && job.state.is_open()).ok_or(StepError::Stopped)?;
    Ok((job, items[1].as_ref().map(decode).transpose()?))
}

//! What a running step can do: read checkpoints, and commit its own behind the job's fence.

use std::mem;

use jiff::Timestamp;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::value::RawValue;
use vouch_core::{
    Digest, IllegalMove, JobRef, JobState, StepError, Trigger, limits,
    ports::{Condition, Write},
};

use crate::{
    StepSpec,
    change::Change,
    checkpoint::{self, Checkpoint, Versions},
    history,
    job::{self, Job, Spec},
    results,
    review::{self, Decided, OpenDocument},
    store::{INLINE_BYTES, Payload, Store, decode, item, to_json},
};

/// Leaves room in a transaction for the checkpoint and a transition.
const EFFECTS_PER_COMMIT: usize = limits::TRANSACTION_WRITES - 20;

pub struct Step {
    /// Reaches only the job, its documents and the memory.
    pub store: Store,
    /// For transitions and claims, which the engine makes on the step's behalf.
    pub(crate) workspace: Store,
    pub job: Job,
    pub spec: StepSpec,
    pub chunk: Option<u32>,
    run: JobRef,
    attempts: u32,
    started_at: Timestamp,
    /// This step's checkpoint as last read, whatever its input was.
    stored: Option<Checkpoint>,
}

/// Everything that a step's output depends on.
pub struct Input {
    hash: Digest,
    versions: Versions,
}

impl Input {
    pub fn new(tools: &[(&str, &str)], values: &impl Serialize) -> Self {
        let tools = tools.iter().map(|(name, version)| (name.to_string(), version.to_string())).collect();
        let versions = Versions { tools, ..Versions::default() };
        Self { hash: Digest::of_json(&(&versions, values)), versions }
    }

    /// For a step that asks models, if the job has any. `prompts` are names and versions.
    pub fn asking(mut self, job: &Job, prompts: &[(&str, &str)]) -> Self {
        if let Some(models) = job.policy.budget.models.as_ref().filter(|models| !models.is_empty()) {
            self.versions.prompts =
                prompts.iter().map(|(name, version)| (name.to_string(), version.to_string())).collect();
            self.versions.models = ["first", "strong"].map(String::from).into_iter().zip(models.clone()).collect();
            self.hash = Digest::of_json(&(&self.hash, &self.versions));
        }
        self
    }
}

pub struct Output {
    pub json: Box<RawValue>,
    pub sources: Vec<Payload>,
    pub chunks: Option<u32>,
    pub effects: Effects,
    /// What the step read from outside the job, if that was anything.
    pub observed: Option<Box<RawValue>>,
    /// The job's final result. It completes the job in the checkpoint's transaction.
    pub result: Option<Box<RawValue>>,
}

impl Output {
    pub fn new(json: Box<RawValue>, sources: Vec<Payload>) -> Self {
        Self { json, sources, chunks: None, effects: Effects::default(), observed: None, result: None }
    }

    /// With what the step read from outside the job, unless that is nothing.
    pub fn having_seen(self, seen: &[impl Serialize]) -> Self {
        Self { observed: (!seen.is_empty()).then(|| to_json(&seen)), ..self }
    }
}

/// Writes outside the job. They commit before the checkpoint or with it, and each group commits whole.
#[derive(Default)]
pub struct Effects {
    pub groups: Vec<Vec<Write>>,
    pub descriptions: Vec<String>,
}

impl Step {
    pub(crate) async fn open(
        store: Store,
        run: JobRef,
        spec: StepSpec,
        chunk: Option<u32>,
        retries: u32,
    ) -> Result<Self, StepError> {
        let (job, stored) = read(&store, &run, spec, chunk).await?;
        let mut step = Self {
            started_at: store.now(),
            store: store.scoped_to(&job),
            workspace: store,
            job,
            spec,
            chunk,
            run,
            attempts: retries + 1,
            stored,
        };
        step.advance(JobState::Queued, Trigger::Start, "a worker took the job").await?;
        Ok(step)
    }

    /// Makes the move if the job is in `from`. Another chunk may have made it already.
    pub(crate) async fn advance(&mut self, from: JobState, trigger: Trigger, reason: &str) -> Result<(), StepError> {
        let mut rounds = self.store.rounds();
        while self.job.state == from {
            let change = Change::of(&self.workspace, &self.job).apply(trigger, reason).map_err(StepError::permanent)?;
            match change.commit().await? {
                Some(job) => self.job = job,
                None => {
                    rounds.again().await?;
                    self.reload().await?;
                }
            }
        }
        Ok(())
    }

    pub fn reference(&self) -> &JobRef {
        &self.run
    }

    /// Fails with [`StepError::Stopped`] if this execution may no longer write.
    pub async fn reload(&mut self) -> Result<(), StepError> {
        (self.job, self.stored) = read(&self.store, &self.run, self.spec, self.chunk).await?;
        Ok(())
    }

    pub fn folder(&self) -> String {
        job::folder(&self.job.job_id)
    }

    pub async fn submission(&self) -> Result<Spec, StepError> {
        Ok(job::spec(&self.store, &self.job.job_id).await?)
    }

    /// The checkpoints of earlier steps, for this chunk where they have chunks.
    pub async fn earlier<const N: usize>(&self, steps: [StepSpec; N]) -> Result<[Checkpoint; N], StepError> {
        let keys = steps.map(|step| checkpoint::key(&self.job.job_id, step, self.chunk.filter(|_| step.per_chunk)));
        let found: Vec<Checkpoint> = self.store.records(&keys).await?.into_iter().flatten().collect();
        found.try_into().map_err(|_| StepError::permanent("an earlier step has no checkpoint"))
    }

    pub async fn all_chunks(&self, step: StepSpec) -> Result<Vec<Checkpoint>, StepError> {
        Ok(checkpoint::of_step(&self.store, &self.job.job_id, step).await?)
    }

    /// This step's checkpoint for another input, if the same tools made it.
    pub fn outdated(&self, input: &Input) -> Option<&Checkpoint> {
        self.stored.as_ref().filter(|stored| stored.versions == input.versions)
    }

    /// This step's checkpoint, whatever made it.
    pub fn previous(&self) -> Option<&Checkpoint> {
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
    pub async fn finished(&mut self, input: &Input) -> Result<Option<Checkpoint>, StepError> {
        if let Some(tool) = input.versions.tools.keys().find(|tool| !self.job.policy.allows_tool(tool)) {
            return Err(StepError::Permanent(format!("the job's policy does not allow the tool {tool}")));
        }
        let finished = self.stored.as_ref().filter(|stored| stored.input_hash == input.hash).cloned();
        if finished.is_none() || self.attempts > 1 {
            self.advance(JobState::Retrying, Trigger::Resume, &self.resuming()).await?;
        }
        Ok(finished)
    }

    fn resuming(&self) -> String {
        format!("{} runs, try {}", self.spec.name, self.attempts)
    }

    /// Returns the checkpoint that counts: a racing twin's, if that came first.
    pub async fn commit(&mut self, input: &Input, output: Output) -> Result<Checkpoint, StepError> {
        let committed = self.try_commit(input, output).await?;
        committed.ok_or_else(|| StepError::Transient("the job changed while the step ran".into()))
    }

    /// `None` if what the effects rest on has changed, so that the step must read and decide again.
    pub async fn try_commit(&mut self, input: &Input, output: Output) -> Result<Option<Checkpoint>, StepError> {
        let Output { json, sources, chunks, effects, observed, result } = output;
        let folder = self.folder();
        let checkpoint = Checkpoint {
            name: self.spec.name.to_owned(),
            chunk: self.chunk,
            input_hash: input.hash.clone(),
            versions: input.versions.clone(),
            sources,
            side_effects: effects.descriptions,
            attempts: self.attempts,
            started_at: self.started_at,
            chunks,
            output: self.store.keep(&folder, json, INLINE_BYTES).await?,
            observed: match observed {
                Some(json) => Some(self.store.keep(&folder, json, INLINE_BYTES).await?),
                None => None,
            },
            completed_at: self.store.now(),
        };

        let mut writes = Vec::new();
        for group in effects.groups {
            if writes.len() + group.len() > EFFECTS_PER_COMMIT {
                writes.push(self.job.fence());
                if !self.workspace.commit(mem::take(&mut writes)).await? {
                    return self.after_loss(input).await;
                }
            }
            writes.extend(group);
        }
        // A checkpoint gives way only to one for another input, as after a review decision.
        let replaced = self.stored.as_ref().map_or(Condition::Absent, |old| Condition::Tag(old.input_hash.to_string()));
        let key = checkpoint::key(&self.job.job_id, self.spec, self.chunk);
        writes.push(Write::Put(item(key, &input.hash, &checkpoint), replaced));

        let mut change = Change::of(&self.workspace, &self.job);
        if let Some(result) = result {
            change = self.running(change, Trigger::Complete, "every step is done").map_err(StepError::permanent)?;
            writes.push(results::keep(&self.store, &change.job, result).await?);
        }
        change.writes.extend(writes);
        match change.commit().await? {
            Some(job) => {
                self.job = job;
                Ok(Some(self.stored.insert(checkpoint).clone()))
            }
            None => self.after_loss(input).await,
        }
    }

    async fn after_loss(&mut self, input: &Input) -> Result<Option<Checkpoint>, StepError> {
        self.reload().await?;
        self.finished(input).await
    }

    /// Applies a move that starts from `running`, also if a retry has left the job `retrying`.
    fn running<'a>(&self, mut change: Change<'a>, trigger: Trigger, reason: &str) -> Result<Change<'a>, IllegalMove> {
        if change.job.state == JobState::Retrying {
            change = change.apply(Trigger::Resume, &self.resuming())?;
        }
        change.apply(trigger, reason)
    }

    /// Shows `provisional` as the result, and opens the wait for a person. The step then raises `Pending`.
    ///
    /// `has_other_work` says whether the job has anything to complete with, should the review expire.
    pub async fn request_review(
        &mut self,
        open: &[OpenDocument],
        has_other_work: bool,
        provisional: Box<RawValue>,
    ) -> Result<(), StepError> {
        let reason = format!("documents that need review: {}", open.len());
        let change = Change::of(&self.workspace, &self.job);
        let mut change = self.running(change, Trigger::RequestReview, &reason).map_err(StepError::permanent)?;
        change.writes = review::open(&self.workspace, &change.job, open, has_other_work).await?;
        change.writes.push(results::keep(&self.store, &change.job, provisional).await?);
        match change.commit().await? {
            Some(job) => self.job = job,
            None => {
                self.reload().await?;
                return Err(StepError::Transient("the job changed while the step ran".into()));
            }
        }
        Ok(())
    }
}

async fn read(
    store: &Store,
    run: &JobRef,
    spec: StepSpec,
    chunk: Option<u32>,
) -> Result<(Job, Option<Checkpoint>), StepError> {
    let items = store.items(&[job::control_key(&run.job_id), checkpoint::key(&run.job_id, spec, chunk)]).await?;
    let job: Option<Job> = items[0].as_ref().map(decode).transpose()?;
    let job = job.filter(|job| job.attempt == run.attempt && job.state.is_open()).ok_or(StepError::Stopped)?;
    Ok((job, items[1].as_ref().map(decode).transpose()?))
}

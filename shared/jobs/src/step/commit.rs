//! The writes that end a step, each behind the job's fence.

use std::{mem, sync::Arc};

use vouch_core::{
    IllegalMove, JobState, StepError, Trigger, limits,
    ports::{Condition, Write},
};

use super::{Input, Output, Step};
use crate::{
    change::Change,
    checkpoint::{self, Checkpoint},
    results,
    review::{self, OpenDocument},
    store::{INLINE_BYTES, Json, item},
};

/// Leaves room in a transaction for the checkpoint and a transition.
const EFFECTS_PER_COMMIT: usize = limits::TRANSACTION_WRITES - 20;

impl Step {
    /// Returns the checkpoint that counts: a racing twin's, if that came first.
    pub async fn commit(&mut self, input: &Input, output: Output) -> Result<Arc<Checkpoint>, StepError> {
        let committed = self.try_commit(input, output).await?;
        committed.ok_or_else(|| StepError::Transient("the job changed while the step ran".into()))
    }

    /// `None` if what the effects rest on has changed, so that the step must read and decide again.
    pub async fn try_commit(&mut self, input: &Input, output: Output) -> Result<Option<Arc<Checkpoint>>, StepError> {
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

        let (mut earlier, mut writes) = (Vec::new(), Vec::new());
        for group in effects.groups {
            if writes.len() + group.len() > EFFECTS_PER_COMMIT {
                writes.push(self.job.fence());
                earlier.push(mem::take(&mut writes));
            }
            writes.extend(group);
        }
        if !earlier.is_empty() && !self.workspace.commit_each(earlier).await? {
            return self.after_loss(input).await;
        }
        // A checkpoint gives way only to one for another input, as after a review decision.
        let replaced = self.stored.as_ref().map_or(Condition::Absent, |old| Condition::Tag(old.input_hash.to_string()));
        let key = checkpoint::key(&self.job.job_id, self.spec, self.chunk);
        writes.push(Write::Put(item(key, &input.hash, &checkpoint), replaced));

        let is_stored = match result {
            Some(result) => Box::pin(self.complete(writes, result)).await?,
            None => {
                writes.push(self.job.fence());
                self.workspace.commit(writes).await?
            }
        };
        if !is_stored {
            return self.after_loss(input).await;
        }
        let checkpoint = self.stored.insert(Arc::new(checkpoint));
        self.handover.add(&self.job, self.spec, checkpoint);
        Ok(Some(checkpoint.clone()))
    }

    /// Returns whether the job has completed, together with `writes`.
    async fn complete(&mut self, writes: Vec<Write>, result: Json) -> Result<bool, StepError> {
        let change = Change::of(&self.workspace, &self.job);
        let mut change = self.running(change, Trigger::Complete, "every step is done").map_err(StepError::permanent)?;
        change.writes = writes;
        change.writes.push(results::keep(&self.store, &change.job, result).await?);
        Ok(change.commit().await?.map(|job| self.job = job).is_some())
    }

    async fn after_loss(&mut self, input: &Input) -> Result<Option<Arc<Checkpoint>>, StepError> {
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
        provisional: Json,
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

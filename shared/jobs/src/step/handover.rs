//! What the steps of one process pass on, so that none reads back what the one before it has just stored.
//!
//! It begins only with a job's first move, when there is no checkpoint and no wait yet, and so it knows them all. It
//! ends for good at the first step that fails, waits or loses a race. It never stands in for a write or its condition:
//! a job that was cancelled meanwhile stops the step at its fence.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard},
};

use vouch_core::JobRef;

use crate::{StepSpec, checkpoint::Checkpoint, job::Job, store::Store};

#[derive(Default)]
pub(crate) struct Handover(Mutex<Option<Known>>);

pub(crate) struct Known {
    pub job: Arc<Job>,
    /// Scoped to the job.
    pub store: Store,
    checkpoints: BTreeMap<(u8, Option<u32>), Arc<Checkpoint>>,
}

impl Known {
    pub fn checkpoint(&self, step: StepSpec, chunk: Option<u32>) -> Option<Arc<Checkpoint>> {
        self.checkpoints.get(&(step.position, chunk)).cloned()
    }

    pub fn all_chunks(&self, step: StepSpec) -> Vec<Arc<Checkpoint>> {
        let chunks = self.checkpoints.range((step.position, None)..(step.position + 1, None));
        chunks.map(|(_, checkpoint)| checkpoint.clone()).collect()
    }
}

impl Handover {
    fn known(&self) -> MutexGuard<'_, Option<Known>> {
        self.0.lock().expect("map updates do not panic")
    }

    pub fn begin(&self, job: Arc<Job>, store: Store) {
        *self.known() = Some(Known { job, store, checkpoints: BTreeMap::new() });
    }

    pub fn end(&self) {
        *self.known() = None;
    }

    /// `None` if the caller must ask the store.
    pub fn look<T>(&self, run: &JobRef, at: impl FnOnce(&Known) -> T) -> Option<T> {
        self.known().as_ref().filter(|known| known.job.job_id == run.job_id && known.job.attempt == run.attempt).map(at)
    }

    /// Call once the checkpoint is stored.
    pub fn add(&self, job: &Job, step: StepSpec, checkpoint: &Arc<Checkpoint>) {
        let mut known = self.known();
        match known.as_mut().filter(|known| known.job.job_id == job.job_id && known.job.last_event == job.last_event) {
            Some(known) => drop(known.checkpoints.insert((step.position, checkpoint.chunk), checkpoint.clone())),
            None => *known = None,
        }
    }
}

//! Tells waiting requests in this process about a job's changes, so that they need not poll.

use std::{collections::HashMap, sync::Mutex};

use tokio::sync::watch;
use vouch_core::JobId;

#[derive(Default)]
pub(crate) struct Watchers(Mutex<HashMap<JobId, watch::Sender<()>>>);

pub(crate) struct Watch<'a> {
    watchers: &'a Watchers,
    job_id: &'a JobId,
    changes: watch::Receiver<()>,
}

impl Watchers {
    fn jobs(&self) -> std::sync::MutexGuard<'_, HashMap<JobId, watch::Sender<()>>> {
        self.0.lock().expect("map updates do not panic")
    }

    pub fn watch<'a>(&'a self, job_id: &'a JobId) -> Watch<'a> {
        let changes = self.jobs().entry(job_id.clone()).or_default().subscribe();
        Watch { watchers: self, job_id, changes }
    }

    pub fn notify(&self, job_id: &JobId) {
        if let Some(changes) = self.jobs().get(job_id) {
            changes.send_replace(());
        }
    }
}

impl Watch<'_> {
    pub async fn changed(&mut self) {
        // The sender lives as long as any watch does.
        let _ = self.changes.changed().await;
    }
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        let mut jobs = self.watchers.jobs();
        // Let go under the lock, so that two watches cannot each leave the entry to the other.
        self.changes = watch::channel(()).1;
        if jobs.get(self.job_id).is_some_and(|changes| changes.receiver_count() == 0) {
            jobs.remove(self.job_id);
        }
    }
}

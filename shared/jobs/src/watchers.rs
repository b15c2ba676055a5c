//! Tells waiting requests in this process about a job's changes, so that they need not poll.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use tokio::{
    sync::watch,
    time::{Instant, timeout_at},
};
use vouch_core::{JobId, Workspace};

use crate::{
    ServiceError,
    job::{self, Job},
    store::Store,
};

type Subject = (Workspace, JobId);
type Latest = Option<Arc<Job>>;

#[derive(Default)]
pub(crate) struct Watchers(Mutex<HashMap<Subject, watch::Sender<Latest>>>);

impl Watchers {
    fn jobs(&self) -> std::sync::MutexGuard<'_, HashMap<Subject, watch::Sender<Latest>>> {
        self.0.lock().expect("map updates do not panic")
    }

    /// Call once `job` is stored.
    pub fn notify(&self, workspace: &Workspace, job: &Arc<Job>) {
        if let Some(changes) = self.jobs().get(&(workspace.clone(), job.job_id.clone())) {
            let is_news = |latest: &Latest| latest.as_ref().is_none_or(|latest| latest.last_event < job.last_event);
            changes.send_if_modified(|latest| is_news(latest).then(|| *latest = Some(job.clone())).is_some());
        }
    }
}

pub(crate) struct Watch<'a> {
    store: &'a Store,
    subject: Subject,
    changes: Option<watch::Receiver<Latest>>,
}

impl<'a> Watch<'a> {
    pub fn of(store: &'a Store, job_id: &JobId) -> Self {
        let subject = (store.workspace().clone(), job_id.clone());
        let changes = Some(store.engine.watchers.jobs().entry(subject.clone()).or_default().subscribe());
        Self { store, subject, changes }
    }

    /// `job` must have been read or written since the watch began.
    pub async fn until(
        mut self,
        mut job: Arc<Job>,
        patience: Duration,
        is_ready: impl Fn(&Job) -> bool,
    ) -> Result<Arc<Job>, ServiceError> {
        let deadline = Instant::now() + patience;
        // A change made by another process, as every change on AWS is, is seen only by looking again.
        let mut pause = Duration::from_millis(100);
        while let Some(changes) = self.changes.as_mut().filter(|_| !is_ready(&job) && Instant::now() < deadline) {
            let is_news = |latest: &Latest| latest.as_ref().is_some_and(|latest| latest.last_event > job.last_event);
            let news = async { changes.wait_for(is_news).await.ok()?.clone() };
            let told = timeout_at(deadline.min(Instant::now() + pause), news).await.ok().flatten();
            job = match told {
                Some(latest) => latest,
                None => {
                    pause = pause.mul_f64(1.25).min(Duration::from_secs(1));
                    Arc::new(job::load(self.store, &self.subject.1).await?)
                }
            };
        }
        Ok(job)
    }
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        let mut jobs = self.store.engine.watchers.jobs();
        // Let go under the lock, so that two watches cannot each leave the entry to the other.
        self.changes = None;
        if jobs.get(&self.subject).is_some_and(|changes| changes.receiver_count() == 0) {
            jobs.remove(&self.subject);
        }
    }
}

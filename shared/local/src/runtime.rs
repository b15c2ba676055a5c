//! The background work of one process: delivering messages, and taking over from processes that have died.

use std::{sync::Arc, time::Duration};

use notify::RecommendedWatcher;
use tokio::{
    sync::{Notify, mpsc, oneshot},
    task::JoinSet,
};
use vouch_core::{JobId, StoreError, ports::Consumer};

use crate::{Database, OpenError, dispatcher::Dispatcher};

/// Whose work a process does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// A command: what it queued itself, and the jobs that it [adopts](Runtime::adopt).
    OwnJobs,
    /// A server: also everything that a dead process left behind.
    AllJobs,
}

/// Dropping it stops the work. Nothing is cancelled or lost: the next owner goes on from the checkpoints.
pub struct Runtime {
    database: Arc<Database>,
    idle_requests: mpsc::UnboundedSender<oneshot::Sender<()>>,
    _tasks: JoinSet<()>,
    _watcher: Option<RecommendedWatcher>,
}

impl Runtime {
    /// Call once for a database, before anything is published to it.
    pub async fn start(database: Arc<Database>, consumer: Arc<dyn Consumer>, reach: Reach) -> Result<Self, OpenError> {
        let (deliveries, arrivals) = mpsc::unbounded_channel();
        let (idle_requests, idle_receiver) = mpsc::unbounded_channel();
        database.dispatcher.set(deliveries).expect("a database has one runtime");
        let mut tasks = JoinSet::new();
        tasks.spawn(Dispatcher::new(database.clone(), consumer).run(arrivals, idle_receiver));

        let mut watcher = None;
        if reach == Reach::AllJobs {
            let death = Arc::new(Notify::new());
            let report = death.clone();
            watcher = Some(database.owner.watch_others(move || report.notify_one())?);
            database.adopt(None).await?;
            tasks.spawn(inherit(database.clone(), death));
        }
        Ok(Self { database, idle_requests, _tasks: tasks, _watcher: watcher })
    }

    /// Takes a job over if the process that ran it has died.
    pub async fn adopt(&self, job: &JobId) -> Result<(), StoreError> {
        self.database.adopt(Some(job)).await
    }

    /// Waits until no message is due or being handled.
    pub async fn idle(&self) {
        let (request, answered) = oneshot::channel();
        if self.idle_requests.send(request).is_ok() {
            let _ = answered.await;
        }
    }
}

async fn inherit(database: Arc<Database>, death: Arc<Notify>) {
    loop {
        death.notified().await;
        while let Err(error) = database.adopt(None).await {
            tracing::warn!(%error, "cannot take over another process's jobs yet");
            database.clock.sleep(Duration::from_secs(1)).await;
        }
    }
}

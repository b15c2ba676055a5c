//! Delivers this process's messages: a worker pool for each queue, taking workspaces in turn.

use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    panic::AssertUnwindSafe,
    sync::Arc,
    time::Duration,
};

use futures::FutureExt;
use jiff::Timestamp;
use tokio::{
    sync::{mpsc, oneshot},
    task::JoinSet,
};
use vouch_core::{Queue, StoreError, Workspace, ports::Consumer};

use crate::{Database, messages::Delivery};

pub(crate) fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

fn workers(queue: Queue) -> usize {
    match queue {
        // Small jobs mostly wait for a sync, and the more there are, the more share one.
        Queue::Interactive => 64,
        Queue::Batch => cores(),
    }
}

fn backoff(receives: u32) -> Duration {
    Duration::from_millis(25 << receives.min(11))
}

#[derive(Default)]
struct Pool {
    busy: usize,
    turns: VecDeque<Workspace>,
    waiting: HashMap<Workspace, VecDeque<Delivery>>,
}

impl Pool {
    fn push(&mut self, delivery: Delivery) {
        let workspace = &delivery.envelope.job.workspace;
        let line = self.waiting.entry(workspace.clone()).or_default();
        if line.is_empty() {
            self.turns.push_back(workspace.clone());
        }
        line.push_back(delivery);
    }

    fn pop(&mut self) -> Option<Delivery> {
        let workspace = self.turns.pop_front()?;
        let line = self.waiting.get_mut(&workspace)?;
        let delivery = line.pop_front();
        if !line.is_empty() {
            self.turns.push_back(workspace);
        }
        delivery
    }
}

pub(crate) struct Dispatcher {
    database: Arc<Database>,
    consumer: Arc<dyn Consumer>,
    pools: HashMap<Queue, Pool>,
    later: BTreeMap<(Timestamp, i64), Delivery>,
    /// Each ends with its queue, and with the delivery if that must be repeated.
    running: JoinSet<(Queue, Option<Delivery>)>,
}

impl Dispatcher {
    pub fn new(database: Arc<Database>, consumer: Arc<dyn Consumer>) -> Self {
        Self { database, consumer, pools: HashMap::new(), later: BTreeMap::new(), running: JoinSet::new() }
    }

    /// Each sender from `idle_requests` is answered once no message is due or being handled.
    pub async fn run(
        mut self,
        mut arrivals: mpsc::UnboundedReceiver<Delivery>,
        mut idle_requests: mpsc::UnboundedReceiver<oneshot::Sender<()>>,
    ) {
        let clock = self.database.clock.clone();
        loop {
            self.start_due(clock.now());
            let next_due = self.later.keys().next().map(|(due_at, _)| *due_at);
            tokio::select! {
                biased;
                Some(Ok((queue, again))) = self.running.join_next() => {
                    self.pools.entry(queue).or_default().busy -= 1;
                    self.later.extend(again.map(|delivery| ((delivery.due_at, delivery.id), delivery)));
                }
                Some(delivery) = arrivals.recv() => drop(self.later.insert((delivery.due_at, delivery.id), delivery)),
                () = async { clock.sleep_until(next_due.unwrap_or_default()).await }, if next_due.is_some() => {}
                Some(idle) = idle_requests.recv(), if self.running.is_empty() => drop(idle.send(())),
                else => return,
            }
        }
    }

    fn start_due(&mut self, now: Timestamp) {
        while let Some(due) = self.later.first_entry().filter(|entry| entry.key().0 <= now) {
            let delivery = due.remove();
            self.pools.entry(delivery.envelope.queue).or_default().push(delivery);
        }
        for (&queue, pool) in &mut self.pools {
            while pool.busy < workers(queue)
                && let Some(delivery) = pool.pop()
            {
                pool.busy += 1;
                let (database, consumer) = (self.database.clone(), self.consumer.clone());
                self.running.spawn(async move { (queue, deliver(&database, &*consumer, delivery).await) });
            }
        }
    }
}

async fn deliver(database: &Database, consumer: &dyn Consumer, mut delivery: Delivery) -> Option<Delivery> {
    let handled = async {
        let consumed = AssertUnwindSafe(consumer.consume(&delivery.envelope)).catch_unwind().await;
        consumed.unwrap_or_else(|_| Err(StoreError::Unavailable("the consumer panicked".into())))?;
        database.acknowledge(delivery.id).await
    };
    let error = handled.await.err()?;
    tracing::warn!(job_id = %delivery.envelope.job.job_id, %error, "a message will be delivered again");
    delivery.due_at = database.clock.now() + backoff(delivery.receives);
    delivery.receives += 1;
    // If the store is down, the next owner merely tries sooner.
    let _ = database.postpone(&delivery).await;
    Some(delivery)
}

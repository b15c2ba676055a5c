//! Delivers this process's messages: a worker pool for each queue, taking workspaces in turn.

use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    panic::AssertUnwindSafe,
    sync::{Arc, atomic::Ordering},
};

use async_trait::async_trait;
use futures::FutureExt;
use jiff::Timestamp;
use tokio::{
    sync::{mpsc, oneshot},
    task::JoinSet,
};
use vouch_core::{
    Queue, StoreError, Workspace,
    ports::{Backlog, Consumer, Receipt},
};

use crate::{Database, messages::Delivery};

pub(crate) fn cores() -> usize {
    // Each look reads the control group's files.
    static CORES: std::sync::OnceLock<usize> = std::sync::OnceLock::new();
    *CORES.get_or_init(|| std::thread::available_parallelism().map_or(1, usize::from))
}

/// In all, and for one workspace.
fn workers(queue: Queue) -> (usize, usize) {
    match queue {
        // Small jobs mostly wait for a sync, and the more there are, the more share one.
        Queue::Interactive => (96, 64),
        // One job can use every core. A worker that is left over lets another workspace begin at once.
        Queue::Batch => (cores().div_ceil(2) + 1, cores().div_ceil(2)),
        Queue::Notifications | Queue::Redrive => (64, 8),
        Queue::Ocr => (cores() + 1, cores()),
        // A server on this machine answers one call at a time, and a provider throttles bursts.
        Queue::Model => (8, 4),
        // What arrives during one call makes the next batch.
        Queue::Embeddings => (4, 1),
    }
}

#[derive(Default)]
struct Line {
    busy: usize,
    waiting: VecDeque<Delivery>,
}

#[derive(Default)]
struct Pool {
    busy: usize,
    depth: usize,
    /// The workspaces that have messages waiting.
    turns: VecDeque<Workspace>,
    lines: HashMap<Workspace, Line>,
}

impl Pool {
    fn push(&mut self, delivery: Delivery) {
        let workspace = &delivery.envelope.job.workspace;
        let line = self.lines.entry(workspace.clone()).or_default();
        if line.waiting.is_empty() {
            self.turns.push_back(workspace.clone());
        }
        line.waiting.push_back(delivery);
        self.depth += 1;
    }

    /// Takes a worker for the next workspace that has not used up its share.
    fn start(&mut self, (workers, share): (usize, usize)) -> Option<Delivery> {
        if self.busy == workers {
            return None;
        }
        let workspace =
            self.turns.remove(self.turns.iter().position(|workspace| self.lines[workspace].busy < share)?)?;
        let line = self.lines.get_mut(&workspace)?;
        let delivery = line.waiting.pop_front();
        (line.busy, self.busy, self.depth) = (line.busy + 1, self.busy + 1, self.depth - 1);
        if !line.waiting.is_empty() {
            self.turns.push_back(workspace);
        }
        delivery
    }

    fn finish(&mut self, workspace: Workspace) {
        self.busy -= 1;
        self.lines.entry(workspace).and_modify(|line| line.busy -= 1);
    }
}

pub(crate) struct Dispatcher {
    database: Arc<Database>,
    consumer: Arc<dyn Consumer>,
    pools: HashMap<Queue, Pool>,
    later: BTreeMap<(Timestamp, i64), Delivery>,
    /// Each ends with its queue and workspace, and with the delivery if that must be repeated.
    running: JoinSet<(Queue, Workspace, Option<Delivery>)>,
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
                Some(Ok((queue, workspace, again))) = self.running.join_next() => {
                    self.pools.entry(queue).or_default().finish(workspace);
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
            while let Some(delivery) = pool.start(workers(queue)) {
                let (database, consumer) = (self.database.clone(), self.consumer.clone());
                let workspace = delivery.envelope.job.workspace.clone();
                self.running.spawn(async move { (queue, workspace, deliver(&database, &*consumer, delivery).await) });
            }
            self.database.depths[queue as usize].store(pool.depth, Ordering::Relaxed);
        }
    }
}

#[async_trait]
impl Backlog for Database {
    async fn depth(&self, queue: Queue) -> Result<usize, StoreError> {
        Ok(self.depths[queue as usize].load(Ordering::Relaxed))
    }
}

async fn deliver(database: &Database, consumer: &dyn Consumer, mut delivery: Delivery) -> Option<Delivery> {
    delivery.receives += 1;
    let (queue, receipt) =
        (delivery.envelope.queue, Receipt { message_id: delivery.id.to_string(), receives: delivery.receives });
    let handled = async {
        let consumed = AssertUnwindSafe(consumer.consume(&delivery.envelope, &receipt)).catch_unwind().await;
        let consumed = consumed.unwrap_or_else(|_| Err(StoreError::Unavailable("the consumer panicked".into())));

        if !queue.may_give_up() || receipt.receives < queue.max_receives() {
            consumed?;
        }
        database.acknowledge(delivery.id).await
    };
    handled.await.err()?;
    delivery.due_at = database.clock.now() + queue.backoff(delivery.receives);
    // If the store is down, the next owner merely tries sooner.
    let _ = database.postpone(&delivery).await;
    Some(delivery)
}

//! The ports of the simulation: a real store behind injected faults, and queues that the scheduler empties.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard, OnceLock, Weak},
    task::Poll,
};

use async_trait::async_trait;
use bytes::Bytes;
use futures::executor::block_on;
use jiff::Timestamp;
use serde_json::Value;
use vouch_core::{
    Digest, Envelope, JobRef, Message, StepError, StoreError, Workspace,
    clock::{Clock, Entropy, ManualClock, SeededEntropy},
    ports::{BlobRef, Blobs, ExecutionState, Item, Key, Query, Table, Tasks, Webhook, Webhooks, Workflow, Write},
};
use vouch_jobs::{Engine, JobTasks};
use vouch_local::{Database, workflow::Runner};

use crate::invariants;

/// A bug that the simulation must find.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Sabotage {
    None,
    /// A write no longer checks its job's state.
    NoFence,
    /// Messages are sent after their transaction, not in it.
    LateOutbox,
    /// Deadlines are not stored.
    NoAlarms,
}

/// An actor may stop in several places at once. Then the last of these counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stop {
    Asleep,
    BeforeRead,
    BeforeWrite,
    AfterWrite,
}

#[derive(Clone)]
pub struct Queued {
    pub id: u32,
    pub envelope: Envelope,
    pub receives: u32,
    pub is_in_flight: bool,
}

#[derive(Default)]
pub struct State {
    /// In a thousand calls.
    pub fault_rate: u32,
    /// Where the actor that was polled last has stopped.
    pub stop: Option<Stop>,
    pub messages: Vec<Queued>,
    pub last_message: u32,
    /// Bodies by `webhook-id`.
    pub webhooks: BTreeMap<String, String>,
    pub happened: BTreeMap<String, u32>,
    pub broken: Option<String>,
}

pub struct World {
    pub database: Arc<Database>,
    pub clock: Arc<ManualClock>,
    pub dice: SeededEntropy,
    pub sabotage: Sabotage,
    pub state: Mutex<State>,
}

fn outage<T>() -> Result<T, StoreError> {
    Err(StoreError::Unavailable("an outage".into()))
}

impl World {
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn below(&self, limit: usize) -> usize {
        let mut bytes = [0; 4];
        self.dice.fill(&mut bytes);
        u32::from_le_bytes(bytes) as usize % limit
    }

    pub fn note(&self, name: &str) {
        *self.state().happened.entry(name.into()).or_default() += 1;
    }

    /// Decides whether a fault strikes, `weight` times as often as the plainest.
    pub fn strikes(&self, name: &str, weight: u32) -> bool {
        let rate = self.state().fault_rate * weight;
        let strikes = self.below(1000) < rate as usize;
        if strikes {
            self.note(name);
        }
        strikes
    }

    pub fn enqueue(&self, envelope: Envelope) {
        let mut state = self.state();
        state.last_message += 1;
        let id = state.last_message;
        state.messages.push(Queued { id, envelope, receives: 0, is_in_flight: false });
    }

    fn stop_at(&self, stop: Stop) {
        let mut state = self.state();
        state.stop = state.stop.max(Some(stop));
    }

    /// Hands control back to the scheduler, which may run others first, or never come back.
    async fn pause(&self, stop: Stop) {
        let mut has_paused = false;
        let pause = |context: &mut std::task::Context| {
            if std::mem::replace(&mut has_paused, true) {
                self.state().stop = None;
                return Poll::Ready(());
            }
            self.stop_at(stop);
            context.waker().wake_by_ref();
            Poll::Pending
        };
        std::future::poll_fn(pause).await;
    }

    /// The store's calls block, so that no other thread decides an order.
    async fn read<T>(&self, read: impl Future<Output = Result<T, StoreError>>) -> Result<T, StoreError> {
        self.pause(Stop::BeforeRead).await;
        if self.strikes("failed read", 1) { outage() } else { block_on(read) }
    }

    async fn write(&self, write: impl FnOnce() -> Result<(), StoreError>) -> Result<(), StoreError> {
        self.pause(Stop::BeforeWrite).await;
        if self.strikes("failed write", 1) {
            return outage();
        }
        let outcome = write();
        self.pause(Stop::AfterWrite).await;
        if self.strikes("ambiguous write", 2) { outage() } else { outcome }
    }
}

#[async_trait]
impl Table for World {
    async fn get(&self, workspace: &Workspace, keys: &[Key]) -> Result<Vec<Option<Item>>, StoreError> {
        self.read(Table::get(&*self.database, workspace, keys)).await
    }

    async fn query(&self, workspace: &Workspace, query: &Query) -> Result<Vec<Item>, StoreError> {
        self.read(self.database.query(workspace, query)).await
    }

    async fn transact(&self, workspace: &Workspace, writes: Vec<Write>) -> Result<(), StoreError> {
        let (mut stored, mut outbox) = (Vec::new(), Vec::new());
        for write in writes {
            match (write, self.sabotage) {
                (Write::Check(..), Sabotage::NoFence) | (Write::System(_), Sabotage::NoAlarms) => {}
                (Write::Publish(envelope), _) => outbox.push(envelope),
                (write, _) => stored.push(write),
            }
        }
        let commit = || {
            let objection = invariants::of_write(&self.database, workspace, &stored);
            if !stored.is_empty() {
                block_on(self.database.transact(workspace, stored))?;
            }
            if objection.is_some() {
                self.state().broken = objection;
            }
            if self.sabotage != Sabotage::LateOutbox {
                outbox.drain(..).for_each(|envelope| self.enqueue(envelope));
            }
            Ok(())
        };
        self.write(commit).await?;
        outbox.into_iter().for_each(|envelope| self.enqueue(envelope));
        Ok(())
    }
}

#[async_trait]
impl Blobs for World {
    async fn put(&self, workspace: &Workspace, blob: &BlobRef, content: Bytes) -> Result<(), StoreError> {
        self.write(|| block_on(self.database.put(workspace, blob, content))).await
    }

    async fn get(&self, workspace: &Workspace, blob: &BlobRef) -> Result<Option<Bytes>, StoreError> {
        self.read(Blobs::get(&*self.database, workspace, blob)).await
    }

    async fn delete_folder(&self, workspace: &Workspace, folder: &str) -> Result<(), StoreError> {
        self.write(|| block_on(self.database.delete_folder(workspace, folder))).await
    }
}

#[async_trait]
impl Webhooks for World {
    fn check(&self, _: &str) -> Result<(), String> {
        Ok(())
    }

    async fn send(&self, webhook: Webhook<'_>) -> Result<u16, String> {
        let receive = || {
            let mut state = self.state();
            if state.webhooks.insert(webhook.id.into(), webhook.body.into()).is_some_and(|body| body != webhook.body) {
                state.broken = Some(format!("invariant 3: the webhook id {} had two bodies", webhook.id));
            }
            Ok(())
        };
        Ok(if self.write(receive).await.is_ok() { 204 } else { 500 })
    }
}

/// The manual clock, which tells the scheduler when an actor sleeps on it.
pub struct ParkingClock(pub Arc<ManualClock>, pub Arc<OnceLock<Weak<World>>>);

#[async_trait]
impl Clock for ParkingClock {
    fn now(&self) -> Timestamp {
        self.0.now()
    }

    async fn sleep_until(&self, deadline: Timestamp) {
        let world = self.1.get().and_then(Weak::upgrade).expect("the world outlives its actors");
        let sleep = |context: &mut std::task::Context| {
            if self.now() >= deadline {
                world.state().stop = None;
                return Poll::Ready(());
            }
            world.stop_at(Stop::Asleep);
            context.waker().wake_by_ref();
            Poll::Pending
        };
        std::future::poll_fn(sleep).await;
    }
}

/// The real runner, whose start messages are in the simulation's queue and not in the store.
pub struct Executions(pub Runner, pub Arc<World>);

#[async_trait]
impl Workflow for Executions {
    async fn start(&self, job: &JobRef, analysis_type: &str, definition: &Digest) -> Result<(), StoreError> {
        self.0.start(job, analysis_type, definition).await
    }

    async fn wake(&self, job: &JobRef, token: &str) -> Result<(), StoreError> {
        self.0.wake(job, token).await
    }

    async fn state(&self, job: &JobRef, analysis_type: &str) -> Result<ExecutionState, StoreError> {
        let starts =
            |queued: &Queued| queued.envelope.job == *job && matches!(queued.envelope.message, Message::Start { .. });
        let is_starting = self.1.state().messages.iter().any(starts);
        if is_starting { Ok(ExecutionState::Running) } else { self.0.state(job, analysis_type).await }
    }
}

/// Each call gets an engine of its own, as a cold function does. Steps then share no cache and no lock.
pub struct ColdTasks<MakeEngine>(pub MakeEngine);

#[async_trait]
impl<MakeEngine: Fn() -> Arc<Engine> + Send + Sync> Tasks for ColdTasks<MakeEngine> {
    async fn run(&self, handler: &str, input: Value) -> Result<Value, StepError> {
        JobTasks::new(self.0()).run(handler, input).await
    }
}

//! Chooses, by the seed alone, who runs next, who crashes and how time passes.

use std::{
    collections::BTreeMap,
    future::poll_fn,
    sync::{Arc, OnceLock},
    task::Poll,
    time::Duration,
};

use futures::{FutureExt, future::LocalBoxFuture};
use tempfile::TempDir;
use vouch_core::clock::{Clock, ManualClock, SeededEntropy};
use vouch_jobs::{
    Analysis, JobTasks, Ports, Worker,
    documents::{self, Content, Upload},
    store::Store,
};
use vouch_local::{
    Database,
    workflow::{MakeTasks, Runner},
};
use vouch_tests::{
    embedded::ports,
    fixtures::{CATALOG, CONTRACT, MALFORMED, overbilled, smudged},
};

use crate::{
    actors::Actors,
    invariants,
    world::{ColdTasks, Executions, ParkingClock, Sabotage, Stop, World},
};

const TURNS: usize = 2_500;
const MOST_ACTORS: usize = 5;
const SKIPS_IN_SECONDS: [u64; 8] = [1, 1, 5, 30, 30, 400, 7 * 3_600, 3 * 86_400];

struct Actor {
    work: LocalBoxFuture<'static, ()>,
    /// The message that it handles.
    message: Option<u32>,
}

struct Scheduler {
    actors: Actors,
    running: Vec<Actor>,
}

pub async fn run(seed: u64, sabotage: Sabotage) -> Result<BTreeMap<String, u32>, String> {
    let folder = TempDir::new().unwrap();
    let (actors, observer) = set_up(seed, sabotage, &folder).await;
    let world = actors.world.clone();
    let mut scheduler = Scheduler { actors, running: Vec::new() };

    world.state().fault_rate = [2, 10, 30, 120][world.below(4)];
    for _ in 0..TURNS {
        scheduler.turn().await;
    }
    invariants::of_open_jobs(&world, &observer).await?;

    // With the faults over and nobody acting, every job must end by itself.
    world.state().fault_rate = 0;
    for skip in [[40; 12], [400; 12], [86_400; 12], [86_400; 12]].concat() {
        scheduler.settle(Duration::from_secs(skip)).await;
    }
    world.state().broken.take().map_or(Ok(()), Err)?;
    let acknowledged = scheduler.actors.acknowledged.take();
    invariants::at_the_end(&world, &observer, &acknowledged).await?;
    Ok(std::mem::take(&mut world.state().happened))
}

/// Also returns a store that no fault touches.
async fn set_up(seed: u64, sabotage: Sabotage, folder: &TempDir) -> (Actors, Store) {
    let (clock, link) =
        (Arc::new(ManualClock::new("2026-06-01T00:00:00Z".parse().unwrap())), Arc::new(OnceLock::new()));
    let parking = Arc::new(ParkingClock(clock.clone(), link.clone()));
    let database = Database::open(folder.path(), parking.clone()).unwrap();
    let plain = || ports(&database, folder, clock.clone());
    let observer = vouch_analyses::engine(plain(), &Default::default()).store("acme".parse().unwrap());
    let invoices = [
        ("a.xml", overbilled(1)),
        ("a-copy.xml", overbilled(1)),
        ("a-again.xml", overbilled(1)),
        ("b.xml", overbilled(10)),
        ("smudged.xml", smudged(100)),
        ("bad.xml", MALFORMED.into()),
    ];
    let prices = [("catalog.csv", "catalog", CATALOG.to_owned()), ("contract.json", "contract", CONTRACT.to_owned())];
    for (id, kind, content) in invoices.map(|(id, content)| (id, "invoice", content)).into_iter().chain(prices) {
        let upload = Upload { document_id: id.parse().unwrap(), kind: kind.into(), supplier: None, price_column: None };
        documents::put(&observer, upload, Content::Sent(content.into())).await.unwrap();
    }

    let dice = SeededEntropy::new(seed);
    let world =
        Arc::new(World { database: database.clone(), clock: clock.clone(), dice, sabotage, state: Default::default() });
    link.set(Arc::downgrade(&world)).unwrap();
    let entropy = Arc::new(SeededEntropy::new(!seed));
    let (faulty, random, Ports { drop_folder, backlog, max_queue_depth, .. }) =
        (world.clone(), entropy.clone(), plain());
    let make_engine = move || {
        let (table, blobs, webhooks) = (faulty.clone(), faulty.clone(), faulty.clone());
        let (drop_folder, backlog, clock, entropy) =
            (drop_folder.clone(), backlog.clone(), parking.clone(), random.clone());
        vouch_analyses::engine(
            Ports { table, blobs, webhooks, drop_folder, backlog, max_queue_depth, clock, entropy },
            &Default::default(),
        )
    };
    let engine = make_engine();
    let definitions = engine.analyses().map(Analysis::definition);
    let submitter = engine.clone();
    // In half of the runs, the steps of a walk hand over to each other, as they do in one binary.
    let tasks: MakeTasks = match seed % 2 {
        0 => Box::new(move || Box::new(ColdTasks(make_engine.clone()))),
        _ => Box::new(move || Box::new(JobTasks::new(submitter.clone()))),
    };
    let runner = Runner::new(database.clone(), tasks, entropy, definitions).await.unwrap();
    let (store, workflow) = (engine.store(observer.workspace().clone()), Arc::new(Executions(runner, world.clone())));
    let worker = Arc::new(Worker { engine, workflow, batch_slots: [None, Some(1)][world.below(2)] });
    (Actors { world, worker, store, acknowledged: Default::default() }, observer)
}

impl Scheduler {
    async fn turn(&mut self) {
        let world = self.actors.world.clone();
        let has_room = self.running.len() < MOST_ACTORS;
        match world.below(100) {
            0..=3 if has_room => {
                self.running.push(Actor { work: self.actors.clone().act().boxed_local(), message: None })
            }
            4..=11 if has_room => drop(self.receive()),
            12 => world.clock.advance(Duration::from_secs(SKIPS_IN_SECONDS[world.below(6)])),
            13 if world.below(8) == 0 => world.clock.advance(Duration::from_secs(SKIPS_IN_SECONDS[6 + world.below(2)])),
            _ if self.running.is_empty() => {}
            _ => drop(self.step(world.below(self.running.len())).await),
        }
    }

    /// Starts to deliver any one message that is due. Returns whether there was one.
    fn receive(&mut self) -> bool {
        let world = &self.actors.world;
        let (now, choice, mut state) = (world.clock.now(), world.below(1 << 16), world.state());
        let waiting = state.messages.iter_mut().filter(|queued| !queued.is_in_flight);
        let mut due: Vec<_> = waiting.filter(|queued| queued.envelope.not_before.is_none_or(|at| at <= now)).collect();
        if due.is_empty() {
            return false;
        }
        let queued = due.swap_remove(choice % due.len());
        (queued.is_in_flight, queued.receives) = (true, queued.receives + 1);
        queued.envelope.not_before = Some(now + Duration::from_secs(1));
        let work = self.actors.clone().deliver(queued.clone()).boxed_local();
        self.running.push(Actor { work, message: Some(queued.id) });
        true
    }

    /// Lets one actor run to its next call of a port. Returns whether it can go on without time passing.
    async fn step(&mut self, index: usize) -> bool {
        let (world, work) = (&self.actors.world, &mut self.running[index].work);
        let (has_ended, is_asleep) = poll_fn(|context| {
            world.state().stop = None;
            let polled = work.poll_unpin(context);
            match (polled, world.state().stop) {
                (Poll::Ready(()), _) => Poll::Ready((true, false)),
                (Poll::Pending, Some(stop)) => Poll::Ready((false, stop == Stop::Asleep)),
                // The runner is storing its journal.
                (Poll::Pending, None) => Poll::Pending,
            }
        })
        .await;
        let stop = world.state().stop;
        let has_crashed = match stop.filter(|_| !has_ended) {
            Some(Stop::BeforeWrite) => world.strikes("crash before a write", 2),
            Some(Stop::AfterWrite) => world.strikes("crash after a write", 2),
            _ => false,
        };
        if has_ended || has_crashed {
            let message = self.running.remove(index).message;
            world
                .state()
                .messages
                .iter_mut()
                .filter(|queued| Some(queued.id) == message)
                .for_each(|queued| queued.is_in_flight = false);
        }
        !is_asleep
    }

    async fn settle(&mut self, skip: Duration) {
        self.actors.world.clock.advance(skip);
        let worker = self.actors.worker.clone();
        self.running
            .push(Actor { work: async move { worker.sweep().await.unwrap_or_default() }.boxed_local(), message: None });
        let mut is_moving = true;
        while is_moving {
            is_moving = self.receive();
            for index in (0..self.running.len()).rev() {
                is_moving |= self.step(index).await;
            }
        }
    }
}

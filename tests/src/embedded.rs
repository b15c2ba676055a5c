//! The embedded runtime in process, on a clock that a test moves and with steps that it can disturb.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use async_trait::async_trait;
use axum::{Router, serve};
use serde_json::Value;
use tempfile::TempDir;
use tokio::{net::TcpListener, task::JoinSet};
use vouch_core::{
    StepError,
    clock::{ManualClock, SeededEntropy},
    limits,
    ports::Tasks,
};
use vouch_jobs::{
    Analysis, JobTasks, Ports, Worker,
    keys::{self, KeyRequest, Role},
};
use vouch_local::{
    Database, LocalDropFolder, Reach, Runtime,
    workflow::{MakeTasks, Runner},
};
use vouch_webhooks::HttpWebhooks;

use crate::{client::Client, contract::new_workspace, eventually};

pub fn ports(database: &Arc<Database>, folder: &TempDir, clock: Arc<ManualClock>) -> Ports {
    Ports {
        table: database.clone(),
        blobs: database.clone(),
        webhooks: Arc::new(HttpWebhooks::new(true)),
        drop_folder: Arc::new(LocalDropFolder::new(folder.path())),
        backlog: database.clone(),
        max_queue_depth: limits::QUEUE_DEPTH,
        clock,
        entropy: Arc::new(SeededEntropy::new(1)),
    }
}

#[derive(Default)]
pub struct Trace {
    pub states: Vec<String>,
    pub calls: Vec<String>,
    pub largest_payload: usize,
    /// A handler that fails as transient, and how many more times.
    pub outage: Option<(&'static str, u32)>,
}

struct Disturbed(JobTasks, Arc<Mutex<Trace>>);

#[async_trait]
impl Tasks for Disturbed {
    async fn run(&self, handler: &str, input: Value) -> Result<Value, StepError> {
        {
            let mut trace = self.1.lock().unwrap();
            trace.calls.push(handler.to_owned());
            trace.largest_payload = trace.largest_payload.max(input.to_string().len());
            if let Some((_, left @ 1..)) = trace.outage.as_mut().filter(|(name, _)| *name == handler) {
                *left -= 1;
                return Err(StepError::Transient("cannot reach https://store.example/?secret=1".into()));
            }
        }
        let output = self.0.run(handler, input).await?;
        let mut trace = self.1.lock().unwrap();
        trace.largest_payload = trace.largest_payload.max(output.to_string().len());
        Ok(output)
    }
}

pub struct InProcess {
    /// An admin of the workspace in which the fixtures' prices are stored.
    pub client: Client,
    pub clock: Arc<ManualClock>,
    pub worker: Arc<Worker>,
    pub trace: Arc<Mutex<Trace>>,
    pub runtime: Runtime,
    pub folder: TempDir,
    _server: JoinSet<std::io::Result<()>>,
}

impl InProcess {
    pub async fn start() -> Self {
        let (folder, clock) = (TempDir::new().unwrap(), Arc::new(ManualClock::new(jiff::Timestamp::now())));
        let database = Database::open(folder.path(), clock.clone()).unwrap();
        let engine = vouch_analyses::engine(ports(&database, &folder, clock.clone()), &Default::default());
        let trace = Arc::<Mutex<Trace>>::default();
        let (shared, disturbances, seen) = (engine.clone(), trace.clone(), trace.clone());
        let tasks: MakeTasks =
            Box::new(move || Box::new(Disturbed(JobTasks::new(shared.clone()), disturbances.clone())));
        let definitions = engine.analyses().map(Analysis::definition);
        let runner = Runner::new(database.clone(), tasks, engine.ports.entropy.clone(), definitions).await.unwrap();
        let runner = runner.observed_by(Box::new(move |_, state| seen.lock().unwrap().states.push(state.to_owned())));
        let worker = Arc::new(Worker { engine: engine.clone(), workflow: Arc::new(runner), batch_slots: None });
        let runtime = Runtime::start(database, worker.clone(), Reach::AllJobs).await.unwrap();

        let key = keys::create(&engine.store(new_workspace()), KeyRequest { role: Role::Admin, name: None })
            .await
            .unwrap()
            .key;
        let router: Router = vouch_api::router(vouch_api::Api {
            engine,
            tools: Default::default(),
            longest_wait: Duration::from_secs(10),
            blob_origin: None,
        });
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (client, mut server) =
            (Client::new(&format!("http://{}", listener.local_addr().unwrap()), &key), JoinSet::new());
        server.spawn(serve(listener, router).into_future());
        client.put_prices().await;
        Self { client, clock, worker, trace, runtime, folder, _server: server }
    }

    /// Moves the clock on, sweeps, and lets the work that follows finish.
    pub async fn skip(&self, time: Duration) {
        self.clock.advance(time);
        self.worker.sweep().await.unwrap();
        self.runtime.idle().await;
    }

    /// Moves the clock through the pauses between retries, until the job is in `status`.
    pub async fn hurry(&self, job_id: &str, status: &str) -> Value {
        let look = async || {
            self.clock.advance(Duration::from_secs(30));
            Some(self.client.get(&format!("/analyses/{job_id}")).await.json(200)).filter(|job| job["status"] == status)
        };
        eventually(status, look).await
    }
}

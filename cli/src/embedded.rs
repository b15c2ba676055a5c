//! Wires the shared code to the SQLite adapters.

use std::{path::Path, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use axum::Router;
use vouch_agent::{FromEnvironment, Gateway};
use vouch_analyses::Tools;
use vouch_api::Api;
use vouch_core::{
    clock::{SystemClock, SystemEntropy},
    limits,
};
use vouch_jobs::{Analysis, JobTasks, Ports, Worker};
use vouch_local::{
    Database, LocalDropFolder, Reach, Runtime,
    workflow::{MakeTasks, Runner},
};
use vouch_webhooks::HttpWebhooks;

const LONGEST_WAIT: Duration = Duration::from_secs(300);
const SWEEP_INTERVAL: Duration = Duration::from_secs(1);
const SWEEPS_PER_MEASUREMENT: u32 = 10;
const SWEEPS_PER_PURGE: u32 = 3_600;

pub struct Options {
    pub reach: Reach,
    pub allows_private_webhooks: bool,
    pub max_queue_depth: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self { reach: Reach::OwnJobs, allows_private_webhooks: false, max_queue_depth: limits::QUEUE_DEPTH }
    }
}

pub struct Embedded {
    pub router: Router,
    pub runtime: Runtime,
    pub worker: Arc<Worker>,
    database: Arc<Database>,
}

/// With the models that the environment names.
pub fn tools() -> Result<Tools> {
    let gateway = Gateway::from_environment(Box::new(FromEnvironment)).map_err(anyhow::Error::msg)?;
    Ok(Tools::new(gateway))
}

impl Embedded {
    pub async fn open(folder: &Path, options: &Options) -> Result<Self> {
        let failed = || format!("cannot open the store in {}", folder.display());
        let (clock, entropy) = (Arc::new(SystemClock), Arc::new(SystemEntropy));
        let database = Database::open(folder, clock.clone()).with_context(failed)?;
        let ports = Ports {
            table: database.clone(),
            blobs: database.clone(),
            webhooks: Arc::new(HttpWebhooks::new(options.allows_private_webhooks)),
            drop_folder: Arc::new(LocalDropFolder::new(folder)),
            backlog: database.clone(),
            max_queue_depth: options.max_queue_depth,
            clock,
            entropy: entropy.clone(),
        };
        let tools = Arc::new(tools()?);
        let engine = vouch_analyses::engine(ports, &tools);
        let definitions = engine.analyses().map(Analysis::definition);
        let shared = engine.clone();
        let tasks: MakeTasks = Box::new(move || Box::new(JobTasks::new(shared.clone())));
        let runner = Runner::new(database.clone(), tasks, entropy, definitions).await?;
        let worker = Arc::new(Worker { engine: engine.clone(), workflow: Arc::new(runner), batch_slots: None });
        let runtime = Runtime::start(database.clone(), worker.clone(), options.reach).await.with_context(failed)?;
        Ok(Self {
            router: vouch_api::router(Api { engine, tools, longest_wait: LONGEST_WAIT, blob_origin: None }),
            runtime,
            worker,
            database,
        })
    }

    /// Ends a command, once the work that is due is done.
    pub async fn finish(&self) {
        self.runtime.idle().await;
        // All is stored either way.
        let _ = self.database.empty_long_log();
    }

    /// Never ends. It looks each second, because other processes set alarms too.
    pub async fn sweep(&self) {
        for count in (0..SWEEPS_PER_PURGE).cycle() {
            let purged = if count == 0 { self.database.purge_expired().await } else { Ok(()) };
            let measured = if count % SWEEPS_PER_MEASUREMENT == 0 { self.worker.measure().await } else { Ok(()) };
            if let Err(error) = purged.and(measured).and(self.worker.sweep().await) {
                tracing::warn!(%error, "a sweep failed");
            }
            tokio::time::sleep(SWEEP_INTERVAL).await;
        }
    }
}

//! Wires the shared code to the SQLite adapters.

use std::{path::Path, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use axum::Router;
use vouch_api::Api;
use vouch_core::clock::{SystemClock, SystemEntropy};
use vouch_jobs::{Analysis, Engine, JobConsumer, JobTasks, Ports};
use vouch_local::{Database, Reach, Runtime, workflow::Runner};

/// Holds a compiled catalog of the largest size. The cache grows only as far as catalogs are used.
const CATALOG_CACHE_BYTES: u64 = 256 * 1024 * 1024;
const LONGEST_WAIT: Duration = Duration::from_secs(300);

pub struct Embedded {
    pub router: Router,
    pub runtime: Runtime,
}

impl Embedded {
    pub async fn open(folder: &Path, reach: Reach) -> Result<Self> {
        let failed = || format!("cannot open the store in {}", folder.display());
        let (clock, entropy) = (Arc::new(SystemClock), Arc::new(SystemEntropy));
        let database = Database::open(folder, clock.clone()).with_context(failed)?;
        let ports = Ports { table: database.clone(), blobs: database.clone(), clock, entropy: entropy.clone() };
        let engine = Engine::new(ports, vouch_analyses::all(CATALOG_CACHE_BYTES));
        let definitions = engine.analyses().map(Analysis::definition);
        let runner = Runner::new(database.clone(), Arc::new(JobTasks(engine.clone())), entropy, definitions).await?;
        let consumer = Arc::new(JobConsumer { workflow: Arc::new(runner) });
        let runtime = Runtime::start(database, consumer, reach).await.with_context(failed)?;
        Ok(Self { router: vouch_api::router(Api { engine, longest_wait: LONGEST_WAIT }), runtime })
    }
}

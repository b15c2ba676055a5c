//! The embedded adapters and the runner, in process and on a clock that the tests move.

mod definitions;
mod jobs;
mod runner;
mod sizes;
mod storage;
mod time;
mod tools;

use std::{sync::Arc, time::Duration};

use tempfile::TempDir;
use vouch_core::clock::ManualClock;
use vouch_local::Database;

const DAY: Duration = Duration::from_secs(86_400);

/// A data folder and a clock that outlive the "processes" that a test opens on them.
struct Machine {
    folder: TempDir,
    clock: Arc<ManualClock>,
}

impl Machine {
    fn new() -> Self {
        Self { folder: TempDir::new().unwrap(), clock: Arc::new(ManualClock::new(jiff::Timestamp::now())) }
    }

    fn open(&self) -> Arc<Database> {
        Database::open(self.folder.path(), self.clock.clone()).unwrap()
    }
}

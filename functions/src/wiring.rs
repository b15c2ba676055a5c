//! Builds the shared code's parts from the settings that the template gives a function.

use std::{env, sync::Arc};

use aws_config::SdkConfig;
use lambda_runtime::Error;
use serde::de::DeserializeOwned;
use vouch_aws::{Clients, DynamoTable, S3Blobs};
use vouch_core::clock::{SystemClock, SystemEntropy};
use vouch_jobs::{Engine, Ports};

/// Leaves room in a small function. A larger catalog passes through the cache one shard at a time.
const CATALOG_CACHE_BYTES: u64 = 32 * 1024 * 1024;

pub fn setting(name: &str) -> Result<String, Error> {
    env::var(name).map_err(|_| format!("{name} is not set").into())
}

pub fn json_setting<T: DeserializeOwned>(name: &str) -> Result<T, Error> {
    serde_json::from_str(&setting(name)?).map_err(|error| format!("{name}: {error}").into())
}

pub fn engine(config: &SdkConfig) -> Result<Arc<Engine>, Error> {
    let (clients, clock) = (Clients::new(config), Arc::new(SystemClock));
    let ports = Ports {
        table: Arc::new(DynamoTable { clients: clients.clone(), name: setting("VOUCH_TABLE")?, clock: clock.clone() }),
        blobs: Arc::new(S3Blobs { clients, bucket: setting("VOUCH_BUCKET")? }),
        clock,
        entropy: Arc::new(SystemEntropy),
    };
    Ok(Engine::new(ports, vouch_analyses::all(CATALOG_CACHE_BYTES)))
}

//! Builds the shared code's parts from the settings that the template gives a function.

use std::{env, sync::Arc, time::Duration};

use aws_config::SdkConfig;
use lambda_runtime::Error;
use serde::de::DeserializeOwned;
use vouch_agent::Gateway;
use vouch_analyses::Tools;
use vouch_api::Api;
use vouch_aws::{
    Clients, DataAccess, DynamoTable, ModelKeys, S3Blobs, S3DropFolder, SqsQueues, StepFunctions, Textract,
};
use vouch_core::clock::{SystemClock, SystemEntropy};
use vouch_jobs::{Engine, Ports, Worker};
use vouch_webhooks::HttpWebhooks;

/// Leaves room in a small function. A larger catalog passes through the cache one shard at a time.
const CATALOG_CACHE_BYTES: u64 = 32 * 1024 * 1024;

pub fn setting(name: &str) -> Result<String, Error> {
    env::var(name).map_err(|_| format!("{name} is not set").into())
}

fn json_setting<T: DeserializeOwned>(name: &str) -> Result<T, Error> {
    serde_json::from_str(&setting(name)?).map_err(|error| format!("{name}: {error}").into())
}

pub fn queues(config: &SdkConfig) -> Result<SqsQueues, Error> {
    Ok(SqsQueues::new(config, json_setting("VOUCH_QUEUES")?))
}

fn tools(config: &SdkConfig) -> Result<Arc<Tools>, Error> {
    let gateway = Gateway::from_environment(Box::new(ModelKeys::new(config)))?;
    Ok(Arc::new(Tools {
        ocr: Box::new(Textract::new(config)),
        cache_bytes: CATALOG_CACHE_BYTES,
        ..Tools::new(gateway)
    }))
}

pub fn api(config: &SdkConfig, longest_wait: Duration) -> Result<Api, Error> {
    let tools = tools(config)?;
    let blob_origin = Some(config.endpoint_url().map_or(setting("VOUCH_BUCKET_ORIGIN")?, str::to_owned));
    Ok(Api { engine: engine_with(config, &tools)?, tools, longest_wait, blob_origin })
}

pub fn engine(config: &SdkConfig) -> Result<Arc<Engine>, Error> {
    engine_with(config, &tools(config)?)
}

fn engine_with(config: &SdkConfig, tools: &Arc<Tools>) -> Result<Arc<Engine>, Error> {
    let access = DataAccess {
        role_arn: setting("VOUCH_DATA_ROLE")?,
        table: setting("VOUCH_TABLE")?,
        bucket: setting("VOUCH_BUCKET")?,
        drop_bucket: setting("VOUCH_DROP_BUCKET")?,
    };
    let (clients, clock) = (Clients::new(config, access), Arc::new(SystemClock));
    let ports = Ports {
        table: Arc::new(DynamoTable { clients: clients.clone(), clock: clock.clone() }),
        blobs: Arc::new(S3Blobs(clients.clone())),
        webhooks: Arc::new(HttpWebhooks::new(json_setting("VOUCH_ALLOW_PRIVATE_WEBHOOKS")?)),
        drop_folder: Arc::new(S3DropFolder(clients)),
        backlog: Arc::new(queues(config)?),
        max_queue_depth: json_setting("VOUCH_MAX_QUEUE_DEPTH")?,
        clock,
        entropy: Arc::new(SystemEntropy),
    };
    Ok(vouch_analyses::engine(ports, tools))
}

pub fn worker(config: &SdkConfig) -> Result<Worker, Error> {
    let workflow = Arc::new(StepFunctions::new(config, json_setting("VOUCH_STATE_MACHINES")?));
    Ok(Worker { engine: engine(config)?, workflow, batch_slots: Some(json_setting("VOUCH_BATCH_SLOTS")?) })
}

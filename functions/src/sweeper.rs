//! What EventBridge calls: every minute to sweep, and on a user's event to run a schedule.

use aws_config::SdkConfig;
use lambda_runtime::{Error, LambdaEvent, Runtime, service_fn};
use serde::Deserialize;
use vouch_core::{ScheduleName, Workspace};
use vouch_jobs::schedules;

use crate::runtime::{logged, serve};

#[derive(Deserialize)]
struct RunRequest {
    /// The same on every delivery of one event.
    id: String,
    detail: Target,
}

#[derive(Deserialize)]
struct Target {
    workspace: Workspace,
    schedule: ScheduleName,
}

pub async fn sweep(config: &SdkConfig) -> Result<(), Error> {
    let worker = &crate::wiring::worker(config)?;
    serve(Runtime::new(service_fn(|_: LambdaEvent<serde_json::Value>| async {
        worker.sweep().await.and(worker.measure().await).map_err(logged)
    })))
    .await
}

pub async fn run_schedule(config: &SdkConfig) -> Result<(), Error> {
    let engine = &crate::wiring::engine(config)?;
    serve(Runtime::new(service_fn(|event: LambdaEvent<RunRequest>| async move {
        let RunRequest { id, detail } = event.payload;
        schedules::trigger(&engine.store(detail.workspace), &detail.schedule, &id).await.map_err(logged)
    })))
    .await
}

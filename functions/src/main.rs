//! One executable for every Lambda function. The function's `Handler` setting picks what it does.

mod api;
mod batch;
mod consumer;
mod create_key;
mod relay;
mod runtime;
mod sweeper;
mod task;
mod wiring;

use lambda_runtime::Error;

fn main() -> Result<(), Error> {
    vouch_parsers::serve_if_asked();
    vouch_telemetry::start_logging();
    vouch_telemetry::start().unwrap_or_else(|cause| tracing::warn!(cause, "spans are not sent"));
    run()
}

#[tokio::main]
async fn run() -> Result<(), Error> {
    let config = vouch_aws::load_config().await;
    match wiring::setting("_HANDLER")?.as_str() {
        "api" => api::run(&config).await,
        "events" => api::stream(&config).await,
        "sweeper" => sweeper::sweep(&config).await,
        "run_schedule" => sweeper::run_schedule(&config).await,
        "consumer" => consumer::run(&config).await,
        "create_key" => create_key::run(&config).await,
        "relay" => relay::run(&config).await,
        task => task::run(&config, task).await,
    }
}

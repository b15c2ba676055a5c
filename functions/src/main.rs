//! One executable for every Lambda function. The function's `Handler` setting picks what it does.

mod api;
mod batch;
mod consumer;
mod create_key;
mod relay;
mod sweeper;
mod task;
mod wiring;

use lambda_runtime::Error;

fn main() -> Result<(), Error> {
    vouch_parsers::serve_if_asked();
    run()
}

#[tokio::main]
async fn run() -> Result<(), Error> {
    tracing_subscriber::fmt().json().flatten_event(true).with_target(false).init();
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

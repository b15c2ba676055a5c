//! The HTTP API behind API Gateway.

use std::time::Duration;

use aws_config::SdkConfig;
use lambda_http::Adapter;
use lambda_runtime::{Error, Runtime};

use crate::runtime::serve;

/// API Gateway gives up after 29 seconds.
const LONGEST_WAIT: Duration = Duration::from_secs(22);

/// The gateway ends a streamed answer after 15 minutes.
const LONGEST_STREAM: Duration = Duration::from_secs(300);

pub async fn run(config: &SdkConfig) -> Result<(), Error> {
    serve(Runtime::new(Adapter::from(vouch_api::router(crate::wiring::api(config, LONGEST_WAIT)?)))).await
}

/// The same router, for the route whose integration streams.
pub async fn stream(config: &SdkConfig) -> Result<(), Error> {
    let api = crate::wiring::api(config, LONGEST_STREAM)?;
    serve(lambda_http::streaming_runtime(vouch_api::router(api))).await
}

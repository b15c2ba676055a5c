//! The HTTP API behind API Gateway.

use std::time::Duration;

use aws_config::SdkConfig;
use axum::{
    body::{Body, Bytes},
    http::header::CONTENT_TYPE,
    middleware::map_response,
    response::Response,
};
use futures::{StreamExt, stream};
use lambda_http::Adapter;
use lambda_runtime::{Error, Runtime};

use crate::runtime::serve;

/// API Gateway gives up after 29 seconds.
const LONGEST_WAIT: Duration = Duration::from_secs(22);

/// The gateway ends a streamed answer after 15 minutes.
const LONGEST_STREAM: Duration = Duration::from_secs(300);

pub async fn run(config: &SdkConfig) -> Result<(), Error> {
    let router = vouch_api::router(crate::wiring::api(config, LONGEST_WAIT)?).layer(map_response(keep_byte_order_mark));
    serve(Runtime::new(Adapter::from(router))).await
}

/// The adapter takes a byte order mark off any text, and Excel needs that of a CSV file. So it gets another to take.
async fn keep_byte_order_mark(response: Response) -> Response {
    if !response.headers().get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/csv")) {
        return response;
    }
    response.map(|body| Body::from_stream(stream::iter([Ok(Bytes::from("\u{feff}"))]).chain(body.into_data_stream())))
}

/// The same router, for the route whose integration streams.
pub async fn stream(config: &SdkConfig) -> Result<(), Error> {
    let api = crate::wiring::api(config, LONGEST_STREAM)?;
    serve(lambda_http::streaming_runtime(vouch_api::router(api))).await
}

//! The loop that every function runs in.

use std::{
    sync::Mutex,
    time::{Duration, Instant},
};

use lambda_runtime::{Error, LambdaInvocation, Runtime, Service};
use tower::{ServiceExt, layer::layer_fn};

const FLUSH_TIME: Duration = Duration::from_secs(1);
/// After a flush has failed, so that a dead collector costs no second of every invocation.
const PAUSE: Duration = Duration::from_secs(60);

/// Spans are flushed after the answer has left, so no job waits for it, and before Lambda freezes the process.
pub async fn serve<S>(runtime: Runtime<S>) -> Result<(), Error>
where
    S: Service<LambdaInvocation, Response = (), Error = Error>,
{
    runtime
        .layer(layer_fn(|inner: S| {
            inner.map_result(|answered| {
                flush();
                answered
            })
        }))
        .run()
        .await
}

fn flush() {
    static FAILED_AT: Mutex<Option<Instant>> = Mutex::new(None);
    let mut failed_at = FAILED_AT.lock().expect("flushing does not panic");
    if failed_at.is_none_or(|at| at.elapsed() > PAUSE) && !vouch_telemetry::flush(FLUSH_TIME) {
        tracing::warn!("the collector did not take the spans");
        *failed_at = Some(Instant::now());
    }
}

/// For a handler whose errors are not part of its normal work.
pub fn logged(error: impl std::error::Error + Send + Sync + 'static) -> Error {
    tracing::error!(%error, "an invocation failed");
    error.into()
}

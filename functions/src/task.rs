//! A Task state of a state machine.

use aws_config::SdkConfig;
use lambda_runtime::{Diagnostic, Error, LambdaEvent, Runtime, service_fn};
use serde_json::Value;
use vouch_core::ports::Tasks;
use vouch_jobs::JobTasks;

use crate::runtime::serve;

pub async fn run(config: &SdkConfig, handler: &str) -> Result<(), Error> {
    let engine = &crate::wiring::engine(config)?;
    serve(Runtime::new(service_fn(|event: LambdaEvent<Value>| async move {
        // Without a Diagnostic, Step Functions would see the name of a Rust type, and no retrier would match.
        let diagnostic = |error: vouch_core::StepError| Diagnostic {
            error_type: error.name().into(),
            error_message: error.to_string(),
        };
        JobTasks::new(engine.clone()).run(handler, event.payload).await.map_err(diagnostic)
    })))
    .await
}

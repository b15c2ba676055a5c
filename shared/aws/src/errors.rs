//! Sorts the SDK's errors into those worth another try and the rest, and paces the retries that the SDK leaves to us.

use std::{error::Error, time::Duration};

use aws_sdk_dynamodb::{
    config::http::HttpResponse,
    error::{ProvideErrorMetadata, SdkError},
};
use vouch_core::{
    StoreError,
    clock::{Entropy, SystemEntropy},
};

/// Answers with a 4xx status that say "not now" and not "never".
const PASSING: [&str; 7] =
    ["Throttl", "LimitExceeded", "ThroughputExceeded", "Conflict", "InProgress", "Timeout", "ExpiredToken"];

pub(crate) fn store_error<E: ProvideErrorMetadata + Error + 'static>(error: SdkError<E, HttpResponse>) -> StoreError {
    let SdkError::ServiceError(answer) = &error else {
        let causes = std::iter::successors(Some(&error as &dyn Error), |error| (*error).source());
        return StoreError::Unavailable(causes.map(ToString::to_string).collect::<Vec<_>>().join(": "));
    };
    let (status, code) = (answer.raw().status(), error.code().unwrap_or("an unnamed error"));
    // The message can hold ARNs and account ids, so it goes to the log, and only the code to a job's users.
    tracing::warn!(code, detail = error.message(), "AWS refused a call");
    if status.is_server_error() || status.as_u16() == 429 || PASSING.iter().any(|part| code.contains(part)) {
        StoreError::Unavailable(code.to_owned())
    } else {
        StoreError::Refused(code.to_owned())
    }
}

pub(crate) fn malformed(error: impl ToString) -> StoreError {
    StoreError::Refused(error.to_string())
}

/// Exponential backoff with full jitter, for about five seconds in all.
#[derive(Default)]
pub(crate) struct Backoff(u32);

impl Backoff {
    pub async fn wait(&mut self, cause: &str) -> Result<(), StoreError> {
        self.0 += 1;
        if self.0 > 14 {
            return Err(StoreError::Unavailable(cause.to_owned()));
        }
        tokio::time::sleep(SystemEntropy.jitter(Duration::from_millis(16 << self.0.min(6)))).await;
        Ok(())
    }
}

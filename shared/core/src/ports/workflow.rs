use async_trait::async_trait;
use serde_json::Value;

use crate::{Digest, Envelope, JobRef, StepError, StoreError};

/// Runs state machines. The message that asked for a call is acknowledged only after the call returns `Ok`.
///
/// Step Functions takes the work over and answers at once. The embedded runner answers when the execution has ended
/// or is stored as waiting, so until then the unacknowledged message is what survives a crash.
#[async_trait]
pub trait Workflow: Send + Sync {
    /// Never runs two executions of one attempt at a time.
    async fn start(&self, job: &JobRef, analysis_type: &str, definition: &Digest) -> Result<(), StoreError>;

    /// Ends the wait that was given `token`. A used or unknown token is not an error.
    async fn wake(&self, job: &JobRef, token: &str) -> Result<(), StoreError>;
}

/// What a state machine's Task states call: one Lambda function for each `handler`, or the same code in process.
#[async_trait]
pub trait Tasks: Send + Sync {
    async fn run(&self, handler: &str, input: Value) -> Result<Value, StepError>;
}

/// What a queue calls, at least once for each message and in any order. After an error the message comes again.
#[async_trait]
pub trait Consumer: Send + Sync {
    async fn consume(&self, envelope: &Envelope) -> Result<(), StoreError>;
}

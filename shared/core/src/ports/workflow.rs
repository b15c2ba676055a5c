use async_trait::async_trait;
use serde_json::Value;

use crate::{Digest, JobRef, StepError, StoreError};

#[derive(Debug, PartialEq)]
pub enum ExecutionState {
    /// Also while it waits.
    Running,
    /// How it ended, such as `aborted`.
    Ended(String),
    /// It never started, or has left no trace.
    Missing,
}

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

    /// Slow and only eventually right, so for the sweeper alone.
    async fn state(&self, job: &JobRef, analysis_type: &str) -> Result<ExecutionState, StoreError>;
}

/// What a state machine's Task states call: one Lambda function for each `handler`, or the same code in process.
#[async_trait]
pub trait Tasks: Send + Sync {
    async fn run(&self, handler: &str, input: Value) -> Result<Value, StepError>;
}

//! What a job's time and money go into.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Activity {
    /// The job, or a task of it, waited for a worker.
    Queued,
    Step,
    /// A step waited to be tried again.
    Backoff,
    Review,
    Ocr,
    ModelCall,
    /// A model was asked again, because its answer had failed the schema or the rules.
    ModelRetry,
    /// A call that got no answer.
    ModelOutage,
    ToolCall,
}

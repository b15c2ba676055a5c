//! What travels through the outbox and the queues: ids, never content.

use serde::{Deserialize, Serialize};

use crate::{Digest, FORMAT_VERSION, JobId, StoreError, TraceParent, Workspace};

/// One attempt at one job. Every message and every state payload carries it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct JobRef {
    pub workspace: Workspace,
    pub job_id: JobId,
    pub attempt: u32,
    pub traceparent: TraceParent,
}

impl JobRef {
    pub fn execution_name(&self) -> String {
        format!("{}-{}", self.job_id, self.attempt)
    }

    /// The same bytes every time, because Step Functions compares them when a start is repeated.
    pub fn execution_input(&self) -> serde_json::Value {
        serde_json::json!({ "job": self })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Queue {
    Interactive,
    Batch,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Message {
    /// `definition` is the hash of the state machine file that was current when the attempt was queued.
    Start {
        analysis_type: String,
        definition: Digest,
    },
    Wake {
        token: String,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Envelope {
    pub format: u32,
    pub queue: Queue,
    pub job: JobRef,
    pub message: Message,
}

impl Envelope {
    pub fn new(queue: Queue, job: JobRef, message: Message) -> Self {
        Self { format: FORMAT_VERSION, queue, job, message }
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("an envelope has string keys")
    }

    pub fn from_json(json: &str) -> Result<Self, StoreError> {
        match serde_json::from_str::<Self>(json) {
            Ok(envelope) if envelope.format <= FORMAT_VERSION => Ok(envelope),
            Ok(envelope) => Err(StoreError::Unreadable(format!("a message has the newer format {}", envelope.format))),
            Err(error) => Err(StoreError::Unreadable(format!("a message is malformed: {error}"))),
        }
    }
}

//! What travels through the outbox and the queues: ids, never content.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Digest, FORMAT_VERSION, JobId, Queue, StoreError, TraceParent, Workspace};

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

/// A job that has used up its retries or its time.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct DeadLetter {
    pub job_id: JobId,
    pub trace_id: String,
    /// The job's attempt that failed. Each redrive starts another.
    pub attempt: u32,
    pub step: Option<String>,
    pub code: String,
    /// Without addresses and account ids.
    pub error: String,
    #[schema(value_type = String, format = DateTime)]
    pub failed_at: Timestamp,
    pub reprocess: String,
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
    /// One task of the round that the wait named `wait` is for.
    Work {
        wait: String,
        round: String,
        index: usize,
    },
    /// A review's deadline has come.
    CheckReview,
    Notify {
        id: String,
    },
    /// Records in memory wait for their embeddings.
    Embed,
    /// Each send to SQS gets a `nonce` of its own, so that a repeated send is not taken for a redrive.
    DeadLetter {
        letter: Box<DeadLetter>,
        nonce: Option<String>,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Envelope {
    pub format: u32,
    pub queue: Queue,
    pub job: JobRef,
    pub message: Message,
    /// At most 15 minutes ahead.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub not_before: Option<Timestamp>,
    /// Set when it enters the outbox.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sent_at: Option<Timestamp>,
}

impl Envelope {
    pub fn new(queue: Queue, job: JobRef, message: Message) -> Self {
        Self { format: FORMAT_VERSION, queue, job, message, not_before: None, sent_at: None }
    }

    /// Since when it has waited for a worker.
    pub fn due_at(&self) -> Option<Timestamp> {
        self.sent_at.max(self.not_before)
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

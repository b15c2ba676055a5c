//! A job's control record and its events.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;
use vouch_core::{
    Envelope, JobId, JobRef, JobState, Message, Policy, Queue, StoreError, TraceParent,
    ports::{Condition, Key, Query, Write},
};

use crate::{
    ServiceError,
    store::{Payload, Store},
};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Priority {
    Interactive,
    Batch,
}

impl Priority {
    pub(crate) fn queue(self) -> Queue {
        match self {
            Self::Interactive => Queue::Interactive,
            Self::Batch => Queue::Batch,
        }
    }
}

/// Only transitions change it, and each commits together with its event.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Job {
    pub job_id: JobId,
    pub analysis_type: String,
    pub state: JobState,
    pub attempt: u32,
    pub priority: Priority,
    pub traceparent: TraceParent,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    pub last_event: u32,
    pub usage: Usage,
    pub failure: Option<Failure>,
    pub policy: Policy,
    pub(crate) webhook_url: Option<String>,
    /// The documents that its steps may reach.
    pub(crate) scope: Payload,
    /// When its running time is used up. A review moves this on.
    pub(crate) runs_until: Timestamp,
    /// The first look that the sweeper takes after the last transition.
    pub(crate) alarm: Option<Timestamp>,
    pub(crate) quota_shard: u8,
    /// Where it is counted while it runs as a batch.
    #[serde(default)]
    pub(crate) batch_shard: u8,
    /// Without one, steps need not look for decisions.
    pub has_had_review: bool,
    /// Its steps read what an earlier job saw, in place of the store.
    pub is_replay: bool,
    /// Only this record is left, because claims on invoice numbers rest on it.
    pub(crate) is_deleted: bool,
}

/// What was frozen at submission. Kept apart, because every chunk reads the control record.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Spec {
    /// A list of [`Pinned`](crate::documents::Pinned), in the order of their ids.
    pub documents: Payload,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub parameters: Value,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Usage {
    pub documents: usize,
    pub document_bytes: usize,
    pub model_calls: i64,
    pub tool_calls: i64,
    /// Model calls that asked again after an answer that failed its checks.
    pub retries: i64,
    pub tokens: i64,
    /// What the job counts against the daily quota, with the cost of its model calls.
    #[schema(value_type = String)]
    pub cost_usd: rust_decimal::Decimal,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Failure {
    pub step: Option<String>,
    /// Such as `Vouch.Permanent` for bad input, or `Vouch.Transient` after the last retry.
    pub code: String,
    pub message: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Event {
    /// Counts from 1 without gaps.
    pub id: u32,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    pub from: Option<JobState>,
    pub to: JobState,
    pub reason: String,
    pub attempt: u32,
}

/// Names both the job's partition and its blobs' folder.
pub(crate) fn folder(id: &JobId) -> String {
    format!("jobs/{id}")
}

pub(crate) fn key(id: &JobId, sort: impl Into<String>) -> Key {
    Key::new(folder(id), sort)
}

pub(crate) fn control_key(id: &JobId) -> Key {
    key(id, "job")
}

pub(crate) fn event_key(id: &JobId, event: u32) -> Key {
    key(id, format!("event#{event:010}"))
}

pub(crate) async fn find(store: &Store, id: &JobId) -> Result<Option<Job>, StoreError> {
    Ok(store.record::<Job>(control_key(id)).await?.filter(|job| !job.is_deleted))
}

/// `None` if the job has gone, or has moved on to another attempt.
pub(crate) async fn of_attempt(store: &Store, run: &JobRef) -> Result<Option<Job>, StoreError> {
    Ok(find(store, &run.job_id).await?.filter(|job| job.attempt == run.attempt))
}

pub async fn load(store: &Store, id: &JobId) -> Result<Job, ServiceError> {
    find(store, id).await?.ok_or_else(|| ServiceError::NotFound(format!("job {id}")))
}

pub(crate) async fn spec(store: &Store, id: &JobId) -> Result<Spec, StoreError> {
    store.record(key(id, "spec")).await?.ok_or_else(|| StoreError::Unreadable(format!("job {id} has no documents")))
}

pub(crate) fn event_range(id: &JobId) -> Query {
    Query::all(folder(id), "event#")
}

pub async fn events(store: &Store, id: &JobId, after: u32) -> Result<Vec<Event>, StoreError> {
    store.query(&Query { after: Some(event_key(id, after).sort), ..event_range(id) }).await
}

impl Job {
    pub fn reference(&self, store: &Store) -> JobRef {
        let (job_id, traceparent) = (self.job_id.clone(), self.traceparent.clone());
        JobRef { workspace: store.workspace().clone(), job_id, attempt: self.attempt, traceparent }
    }

    /// Whether nothing has happened to it but its submission and its start.
    pub(crate) fn is_fresh(&self) -> bool {
        self.last_event <= 2
    }

    /// Stays the same through the open states of one attempt, so one chunk's retry does not fence another out.
    pub(crate) fn tag(&self) -> String {
        match self.state {
            _ if self.is_deleted => "deleted".into(),
            state if state.is_open() => format!("{}:open", self.attempt),
            state => format!("{}:{state}", self.attempt),
        }
    }

    pub(crate) fn fence(&self) -> Write {
        Write::Check(control_key(&self.job_id), Condition::Tag(self.tag()))
    }

    pub(crate) fn envelope(&self, store: &Store, message: Message) -> Envelope {
        let queue = match message {
            Message::Notify { .. } => Queue::Notifications,
            Message::DeadLetter { .. } => Queue::Redrive,
            _ => self.priority.queue(),
        };
        Envelope::new(queue, self.reference(store), message)
    }

    pub(crate) fn send(&self, store: &Store, message: Message) -> Write {
        Write::Publish(self.envelope(store, message))
    }

    /// Queues this attempt, on the current definition.
    pub(crate) fn start(&self, store: &Store) -> Result<Write, ServiceError> {
        let definition = store.engine.analysis(&self.analysis_type)?.1.clone();
        Ok(self.send(store, Message::Start { analysis_type: self.analysis_type.clone(), definition }))
    }
}

//! A job's control record. Only transitions change it, and each commits together with its event.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use vouch_core::{
    Envelope, IllegalMove, JobId, JobRef, JobState, Message, Queue, StoreError, TraceParent, Trigger,
    ports::{Condition, Key, Query, Write},
};

use crate::{
    ServiceError,
    store::{Payload, Store, insert, item},
};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Priority {
    Interactive,
    Batch,
}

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
}

/// What was frozen at submission. Kept apart, because every chunk reads the control record.
#[derive(Debug, Serialize, Deserialize)]
pub struct Spec {
    /// A list of [`Pinned`](crate::documents::Pinned), in the order of their ids.
    pub documents: Payload,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Usage {
    pub documents: usize,
    pub document_bytes: usize,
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

fn event_sort(id: u32) -> String {
    format!("event#{id:010}")
}

pub async fn load(store: &Store, id: &JobId) -> Result<Job, ServiceError> {
    store.record(control_key(id)).await?.ok_or_else(|| ServiceError::NotFound(format!("job {id}")))
}

pub(crate) async fn spec(store: &Store, id: &JobId) -> Result<Spec, StoreError> {
    store.record(key(id, "spec")).await?.ok_or_else(|| StoreError::Unreadable(format!("job {id} has no documents")))
}

pub(crate) fn event_range(id: &JobId) -> Query {
    Query::all(folder(id), "event#")
}

pub async fn events(store: &Store, id: &JobId, after: u32) -> Result<Vec<Event>, StoreError> {
    store.query(&Query { after: Some(event_sort(after)), ..event_range(id) }).await
}

impl Job {
    pub fn reference(&self, store: &Store) -> JobRef {
        let (job_id, traceparent) = (self.job_id.clone(), self.traceparent.clone());
        JobRef { workspace: store.workspace().clone(), job_id, attempt: self.attempt, traceparent }
    }

    /// Stays the same through the open states of one attempt, so one chunk's retry does not fence another out.
    fn tag(&self) -> String {
        if self.state.is_open() { format!("{}:open", self.attempt) } else { format!("{}:{}", self.attempt, self.state) }
    }

    pub(crate) fn fence(&self) -> Write {
        Write::Check(control_key(&self.job_id), Condition::Tag(self.tag()))
    }

    pub(crate) fn send(&self, store: &Store, message: Message) -> Write {
        let queue = match self.priority {
            Priority::Interactive => Queue::Interactive,
            Priority::Batch => Queue::Batch,
        };
        Write::Publish(Envelope::new(queue, self.reference(store), message))
    }
}

/// Transitions of one job, and whatever must commit with them.
pub(crate) struct Change<'a> {
    store: &'a Store,
    pub job: Job,
    before: Condition,
    events: Vec<Event>,
    pub writes: Vec<Write>,
}

impl<'a> Change<'a> {
    pub fn create(store: &'a Store, job: Job, reason: &str) -> Self {
        let mut change = Self { store, job, before: Condition::Absent, events: Vec::new(), writes: Vec::new() };
        change.record(None, reason);
        change
    }

    pub fn of(store: &'a Store, job: &Job) -> Self {
        Self { store, job: job.clone(), before: Condition::Tag(job.tag()), events: Vec::new(), writes: Vec::new() }
    }

    pub fn apply(mut self, trigger: Trigger, reason: &str) -> Result<Self, IllegalMove> {
        let from = self.job.state;
        self.job.state = from.after(trigger)?;
        self.job.updated_at = self.store.now();
        self.record(Some(from), reason);
        Ok(self)
    }

    fn record(&mut self, from: Option<JobState>, reason: &str) {
        self.job.last_event += 1;
        let Job { last_event: id, updated_at: at, state: to, attempt, .. } = self.job;
        self.events.push(Event { id, at, from, to, reason: reason.to_owned(), attempt });
    }

    /// `None` if a condition did not hold. Two changes of one job collide on their event's id.
    pub async fn commit(self) -> Result<Option<Job>, StoreError> {
        let Self { store, job, before, events, mut writes } = self;
        if events.is_empty() {
            writes.push(job.fence());
        } else {
            writes.push(Write::Put(item(control_key(&job.job_id), job.tag(), &job), before));
            writes.extend(events.iter().map(|event| insert(key(&job.job_id, event_sort(event.id)), event)));
        }
        if !store.commit(writes).await? {
            return Ok(None);
        }
        if !events.is_empty() {
            store.engine.watchers.notify(&job.job_id);
            tracing::info!(
                workspace = %store.workspace(), job_id = %job.job_id, trace_id = job.traceparent.trace_id(),
                attempt = job.attempt, status = %job.state, "job"
            );
        }
        Ok(Some(job))
    }
}

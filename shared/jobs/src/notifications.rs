//! Webhooks. Each is stored with the change that it reports, and sent from its own queue until it is received.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;
use vouch_core::{
    JobId, JobRef, JobState, Message, Queue, StoreError,
    ports::{Condition, Item, Key, Query, Receipt, Webhook, Write},
};
use vouch_telemetry::{Kind as SpanKind, Metric, Span};

use crate::{
    ServiceError,
    job::{self, Job},
    listing::{List, Page, PageRequest},
    settings,
    store::{Store, decode, insert, item},
};

pub(crate) const UNDELIVERED: List = List { name: "undelivered", descending: true };
const PREFIX: &str = "notification#";
/// By Standard Webhooks, the receiver wants no more tries.
const GONE: u16 = 410;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = NotificationType)]
pub enum Kind {
    #[serde(rename = "analysis.completed")]
    Completed,
    #[serde(rename = "analysis.failed")]
    Failed,
    #[serde(rename = "analysis.cancelled")]
    Cancelled,
    #[serde(rename = "review.requested")]
    ReviewRequested,
    #[serde(rename = "review.reminder")]
    ReviewReminder,
    #[serde(rename = "review.escalated")]
    ReviewEscalated,
    #[serde(rename = "review.expired")]
    ReviewExpired,
}

impl Kind {
    pub(crate) fn of_state(state: JobState) -> Option<Self> {
        match state {
            JobState::Completed => Some(Self::Completed),
            JobState::Failed => Some(Self::Failed),
            JobState::Cancelled => Some(Self::Cancelled),
            JobState::WaitingForReview => Some(Self::ReviewRequested),
            _ => None,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Delivery {
    Pending,
    Delivered,
    /// Its tries are used up.
    Undelivered,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Notification {
    /// The `webhook-id` header.
    pub id: String,
    pub job_id: JobId,
    #[serde(rename = "type")]
    pub kind: Kind,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    pub status: Delivery,
    pub tries: u32,
    pub last_error: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    notification: Notification,
    url: String,
    body: String,
}

fn key(job_id: &JobId, id: &str) -> Key {
    job::key(job_id, format!("{PREFIX}{id}"))
}

pub(crate) fn id_of(item: &Item) -> Option<&str> {
    item.key.sort.strip_prefix(PREFIX)
}

/// Nothing, if the job has no address. The id follows from the job's last event, so a repeat cannot commit.
pub(crate) fn queue(store: &Store, job: &Job, kind: Kind) -> Vec<Write> {
    let second_address = job.policy.review.escalation_url.as_ref().filter(|_| kind == Kind::ReviewEscalated);
    let Some(url) = second_address.or(job.webhook_url.as_ref()) else { return Vec::new() };
    let (id, created_at) = (format!("{}_{:06}_{}", job.job_id, job.last_event, kind as u8), store.now());
    let body = json!({ "type": kind, "timestamp": created_at, "data": {
        "job_id": job.job_id, "workspace": store.workspace(), "status": job.state, "attempt": job.attempt,
        "trace_id": job.traceparent.trace_id(),
        // The message may quote a document, so it stays behind the API's key.
        "error": job.failure.as_ref().map(|failure| json!({ "step": failure.step, "code": failure.code })),
    }});
    let (job_id, status) = (job.job_id.clone(), Delivery::Pending);
    let notification = Notification { id: id.clone(), job_id, kind, created_at, status, tries: 0, last_error: None };
    let stored = Stored { notification, url: url.clone(), body: body.to_string() };
    vec![insert(key(&job.job_id, &id), &stored), job.send(store, Message::Notify { id })]
}

pub(crate) async fn deliver(store: &Store, run: &JobRef, id: &str, receipt: &Receipt) -> Result<(), ServiceError> {
    let Some(old) = store.item(key(&run.job_id, id)).await? else { return Ok(()) };
    let mut stored: Stored = decode(&old)?;
    if stored.notification.status == Delivery::Delivered {
        return Ok(());
    }
    let secrets = &settings::signing_secrets(store).await?;
    let span = Span::child(SpanKind::Client, "deliver webhook");
    let traceparent = span.traceparent().unwrap_or_else(|| run.traceparent.clone());
    let webhook = Webhook {
        url: &stored.url,
        id,
        sent_at: store.now(),
        body: &stored.body,
        traceparent: traceparent.as_str(),
        secrets,
    };
    let answer = store.engine.ports.webhooks.send(webhook).await;
    answer.iter().for_each(|status| _ = span.number("http.response.status_code", *status));
    if !matches!(answer, Ok(200..=299)) {
        span.fail("not_received");
    }
    drop(span);
    let is_gone = answer == Ok(GONE);
    let error = match answer {
        Ok(200..=299) => None,
        Ok(status) => Some(format!("the receiver answered {status}")),
        Err(cause) => Some(cause),
    };

    let notification = &mut stored.notification;
    notification.tries += 1;
    notification.last_error.clone_from(&error);
    let mut writes = Vec::new();
    if error.is_none() {
        notification.status = Delivery::Delivered;
        writes.push(Write::Delete(UNDELIVERED.key(id), None));
    } else if is_gone || receipt.receives >= Queue::Notifications.max_receives() {
        notification.status = Delivery::Undelivered;
        writes.push(Write::Put(item(UNDELIVERED.key(id), "", notification), Condition::Any));
    }
    writes.push(store.replace(old.key.clone(), Some(&old), &stored));
    let is_recorded = store.commit(writes).await?;
    if is_recorded && stored.notification.status == Delivery::Undelivered {
        Metric::DeadLetters.count(&["webhook"]);
    }
    match error.filter(|_| !is_gone) {
        None if is_recorded => Ok(()),
        cause => Err(StoreError::Unavailable(cause.unwrap_or("another try is under way".into())).into()),
    }
}

/// Oldest first.
pub async fn of_job(store: &Store, id: &JobId) -> Result<Vec<Notification>, StoreError> {
    let stored: Vec<Stored> = store.query(&Query::all(job::folder(id), PREFIX)).await?;
    Ok(stored.into_iter().map(|stored| stored.notification).collect())
}

pub async fn undelivered(store: &Store, request: &PageRequest) -> Result<Page<Notification>, ServiceError> {
    UNDELIVERED.page(store, request).await
}

/// Queues each of the job's notifications that has not been received, under its old id. Returns those.
pub async fn resend(store: &Store, id: &JobId) -> Result<Vec<Notification>, ServiceError> {
    let job = job::load(store, id).await?;
    let mut waiting = of_job(store, id).await?;
    waiting.retain(|notification| notification.status != Delivery::Delivered);
    store
        .commit_all(waiting.iter().map(|one| job.send(store, Message::Notify { id: one.id.clone() })).collect())
        .await?;
    Ok(waiting)
}

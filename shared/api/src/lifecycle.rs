//! What can be done to a job after it has been submitted.

use axum::{Json, http::StatusCode, response::Response};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::{router::OpenApiRouter, routes};
use vouch_core::{DeadLetter, JobId};
use vouch_jobs::{
    dead_letters, ending,
    history::{self, History},
    job::{self, Job},
    notifications::{self, Notification},
    status::{self, JobStatus},
    store::Store,
    timeline::{self, Timeline},
};

use crate::{
    Api, Problem,
    caller::{Admin, Anyone, Submitter},
    documents::download,
    extract::{Id, Paging, Params},
};

pub(crate) fn routes() -> OpenApiRouter<Api> {
    OpenApiRouter::new()
        .routes(routes!(cancel))
        .routes(routes!(get_timeline))
        .routes(routes!(redrive))
        .routes(routes!(get_history))
        .routes(routes!(list_notifications, resend))
        .routes(routes!(list_dead_letters))
        .routes(routes!(list_undelivered))
}

pub(crate) type Accepted = (StatusCode, Json<JobStatus>);

pub(crate) async fn accepted(store: &Store, job: Job) -> Result<Accepted, Problem> {
    Ok((StatusCode::ACCEPTED, Json(status::describe(store, job).await?)))
}

#[derive(Serialize, ToSchema)]
struct DeadLetterList {
    dead_letters: Vec<DeadLetter>,
    next_cursor: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct NotificationList {
    notifications: Vec<Notification>,
    next_cursor: Option<String>,
}

/// Cancel a job
///
/// It is `cancelling` until every step has stopped. A 409 if it has ended.
#[utoipa::path(post, path = "/analyses/{id}/cancel", params(("id" = String, Path)),
    responses((status = 202, description = "The job", body = JobStatus)))]
async fn cancel(caller: Submitter, Id(id): Id<JobId>) -> Result<Accepted, Problem> {
    accepted(&caller.store, ending::cancel(&caller.store, &id, &caller.name).await?).await
}

/// Run a failed job again, from its checkpoints
#[utoipa::path(post, path = "/analyses/{id}/redrive", params(("id" = String, Path)),
    responses((status = 202, description = "The job", body = JobStatus)))]
async fn redrive(caller: Submitter, Id(id): Id<JobId>) -> Result<Accepted, Problem> {
    accepted(&caller.store, dead_letters::redrive(&caller.store, &id, &caller.name).await?).await
}

/// Show where a job's time and money went
#[utoipa::path(get, path = "/analyses/{id}/timeline", params(("id" = String, Path)),
    responses((status = 200, description = "The timeline", body = Timeline)))]
async fn get_timeline(caller: Anyone, Id(id): Id<JobId>) -> Result<Json<Timeline>, Problem> {
    Ok(Json(timeline::of_job(&caller.store, &id).await?))
}

/// Get what a replay of a completed job needs
#[utoipa::path(get, path = "/analyses/{id}/history", params(("id" = String, Path)),
    responses((status = 200, description = "The history", body = History),
              (status = 303, description = "Too large for the gateway: follow `Location` without the key")))]
async fn get_history(caller: Admin, Id(id): Id<JobId>) -> Result<Response, Problem> {
    download(&caller.store, &history::of_job(&caller.store, &id).await?, "application/json").await
}

/// List a job's webhooks
#[utoipa::path(get, path = "/analyses/{id}/notifications", params(("id" = String, Path)),
    responses((status = 200, description = "All of them, oldest first", body = NotificationList)))]
async fn list_notifications(caller: Anyone, Id(id): Id<JobId>) -> Result<Json<NotificationList>, Problem> {
    job::load(&caller.store, &id).await?;
    Ok(Json(NotificationList { notifications: notifications::of_job(&caller.store, &id).await?, next_cursor: None }))
}

/// Send those of a job's webhooks again that have not been received
#[utoipa::path(post, path = "/analyses/{id}/notifications", params(("id" = String, Path)),
    responses((status = 202, description = "Those that were queued", body = NotificationList)))]
async fn resend(caller: Admin, Id(id): Id<JobId>) -> Result<(StatusCode, Json<NotificationList>), Problem> {
    let notifications = notifications::resend(&caller.store, &id).await?;
    Ok((StatusCode::ACCEPTED, Json(NotificationList { notifications, next_cursor: None })))
}

/// List the jobs that have used up their retries or their time
#[utoipa::path(get, path = "/dead-letters", params(Paging),
    responses((status = 200, description = "One page", body = DeadLetterList)))]
async fn list_dead_letters(caller: Anyone, Params(paging): Params<Paging>) -> Result<Json<DeadLetterList>, Problem> {
    let page = dead_letters::list(&caller.store, &paging.into()).await?;
    Ok(Json(DeadLetterList { dead_letters: page.entries, next_cursor: page.next_cursor }))
}

/// List the webhooks that have used up their tries
#[utoipa::path(get, path = "/dead-letters/notifications", params(Paging),
    responses((status = 200, description = "One page", body = NotificationList)))]
async fn list_undelivered(caller: Anyone, Params(paging): Params<Paging>) -> Result<Json<NotificationList>, Problem> {
    let page = notifications::undelivered(&caller.store, &paging.into()).await?;
    Ok(Json(NotificationList { notifications: page.entries, next_cursor: page.next_cursor }))
}

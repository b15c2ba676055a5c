use axum::{
    Json,
    http::{HeaderMap, StatusCode},
};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::{router::OpenApiRouter, routes};
use vouch_core::ScheduleName;
use vouch_jobs::schedules::{self, Run, Schedule, ScheduleRequest};

use crate::{
    Api, Problem,
    caller::Admin,
    extract::{Id, JsonBody, Paging, Params, idempotency_key},
};

pub(crate) fn routes() -> OpenApiRouter<Api> {
    OpenApiRouter::new()
        .routes(routes!(create_schedule, list_schedules))
        .routes(routes!(delete_schedule))
        .routes(routes!(run_schedule))
}

#[derive(Serialize, ToSchema)]
struct ScheduleList {
    schedules: Vec<Schedule>,
    next_cursor: Option<String>,
}

/// Set up batch runs
///
/// Each run checks the invoices that no run has taken yet.
#[utoipa::path(post, path = "/schedules", request_body = ScheduleRequest,
    responses((status = 201, description = "The schedule", body = Schedule)))]
async fn create_schedule(
    caller: Admin,
    JsonBody(request): JsonBody<ScheduleRequest>,
) -> Result<(StatusCode, Json<Schedule>), Problem> {
    Ok((StatusCode::CREATED, Json(schedules::create(&caller.store, request).await?)))
}

/// List schedules, by name
#[utoipa::path(get, path = "/schedules", params(Paging),
    responses((status = 200, description = "One page", body = ScheduleList)))]
async fn list_schedules(caller: Admin, Params(paging): Params<Paging>) -> Result<Json<ScheduleList>, Problem> {
    let page = schedules::list(&caller.store, &paging.into()).await?;
    Ok(Json(ScheduleList { schedules: page.entries, next_cursor: page.next_cursor }))
}

/// Delete a schedule
#[utoipa::path(delete, path = "/schedules/{id}", params(("id" = String, Path, description = "Its name")),
    responses((status = 204, description = "Deleted")))]
async fn delete_schedule(caller: Admin, Id(name): Id<ScheduleName>) -> Result<StatusCode, Problem> {
    schedules::delete(&caller.store, &name).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Run a schedule now
#[utoipa::path(post, path = "/schedules/{id}/run",
    params(("id" = String, Path, description = "Its name"),
           ("Idempotency-Key" = Option<String>, Header, description = "The same key returns the same run, for 30 days.")),
    responses((status = 200, description = "The run", body = Run)))]
async fn run_schedule(caller: Admin, Id(name): Id<ScheduleName>, headers: HeaderMap) -> Result<Json<Run>, Problem> {
    let trigger = idempotency_key(&headers)?.unwrap_or_else(|| caller.store.now().to_string());
    Ok(Json(schedules::trigger(&caller.store, &name, &trigger).await?))
}

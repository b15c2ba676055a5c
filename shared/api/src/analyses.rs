use std::time::Duration;

use axum::{
    Json,
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::{router::OpenApiRouter, routes};
use vouch_analyses::{extraction::Extractions, reconciliation::Report, spend::SpendReport};
use vouch_core::{Digest, JobId, JobState};
use vouch_jobs::{
    deletion, results,
    status::{self, JobStatus, StepStatus},
    store::Store,
    submit::{self, Idempotency, Origin, Submission},
};

use crate::{
    Api, Problem,
    caller::{Admin, Anyone, Submitter},
    documents::download,
    extract::{Id, JsonBody, Paging, Params, Patience, idempotency_key, traceparent, typed},
};

pub(crate) fn routes() -> OpenApiRouter<Api> {
    OpenApiRouter::new()
        .routes(routes!(submit_analysis, list_analyses))
        .routes(routes!(get_analysis, delete_analysis))
        .routes(routes!(get_result))
        .routes(routes!(list_steps))
}

#[derive(Serialize, ToSchema)]
struct JobList {
    jobs: Vec<JobStatus>,
    next_cursor: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct StepList {
    steps: Vec<StepStatus>,
    next_cursor: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Filter {
    /// With this filter, a page may be short and still have a next one.
    status: Option<JobState>,
}

/// Start a job
#[utoipa::path(post, path = "/analyses", request_body = Submission,
    params(("Idempotency-Key" = Option<String>, Header, description = "The same key and JSON value return the same job."),
           ("Prefer" = Option<String>, Header, description = "`wait=N` answers when the job ends or needs review, or after N seconds."),
           ("traceparent" = Option<String>, Header, description = "Gives the job its trace id.")),
    responses((status = 202, description = "The job is stored", body = JobStatus, headers(("Location" = String)))))]
async fn submit_analysis(
    caller: Submitter,
    Patience(patience): Patience,
    headers: HeaderMap,
    JsonBody(request): JsonBody<Value>,
) -> Result<Response, Problem> {
    accept(&caller.store, caller.name, patience, &headers, request).await
}

/// `request` is a [`Submission`].
pub(crate) async fn accept(
    store: &Store,
    name: String,
    patience: Duration,
    headers: &HeaderMap,
    mut request: Value,
) -> Result<Response, Problem> {
    let submission: Submission = typed(&request)?;
    request.sort_all_objects();
    let origin = Origin {
        name,
        traceparent: vouch_telemetry::current_traceparent().or_else(|| traceparent(headers)),
        idempotency: idempotency_key(headers)?.map(|key| Idempotency { key, request: Digest::of_json(&request) }),
    };
    let job = submit::submit_and_wait(store, &submission, &origin, patience).await?;
    let location = [(header::LOCATION, format!("/analyses/{}", job.job_id))];
    Ok((StatusCode::ACCEPTED, location, Json(status::describe(store, job).await?)).into_response())
}

/// List jobs, newest first
#[utoipa::path(get, path = "/analyses", params(Paging, Filter),
    responses((status = 200, description = "One page", body = JobList)))]
async fn list_analyses(
    caller: Anyone,
    Params(paging): Params<Paging>,
    Params(filter): Params<Filter>,
) -> Result<Json<JobList>, Problem> {
    let page = status::list(&caller.store, &paging.into(), filter.status).await?;
    Ok(Json(JobList { jobs: page.entries, next_cursor: page.next_cursor }))
}

/// Show a job
#[utoipa::path(get, path = "/analyses/{id}",
    params(("id" = String, Path),
           ("Prefer" = Option<String>, Header, description = "`wait=N` answers when the job ends or needs review, or after N seconds.")),
    responses((status = 200, description = "The job", body = JobStatus)))]
async fn get_analysis(
    caller: Anyone,
    Id(id): Id<JobId>,
    Patience(patience): Patience,
) -> Result<Json<JobStatus>, Problem> {
    let job = status::wait(&caller.store, &id, patience, |job| job.state.is_at_rest()).await?;
    Ok(Json(status::describe(&caller.store, job).await?))
}

/// Delete a job that has ended, with its checkpoints and its result
#[utoipa::path(delete, path = "/analyses/{id}", params(("id" = String, Path)),
    responses((status = 204, description = "Deleted")))]
async fn delete_analysis(caller: Admin, Id(id): Id<JobId>) -> Result<StatusCode, Problem> {
    deletion::delete_job(&caller.store, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Its form depends on the job's `analysis_type`.
#[derive(Serialize, ToSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "it describes results, which are served as they were stored")]
enum AnyResult {
    Reconciliation(Box<Report>),
    Extraction(Extractions),
    Spend(Box<SpendReport>),
}

/// Get a job's result
///
/// Provisional while a review is open, and a 409 in any other state but `completed`.
#[utoipa::path(get, path = "/analyses/{id}/result", params(("id" = String, Path)),
    responses((status = 200, description = "The result", body = AnyResult),
              (status = 303, description = "Too large for the gateway: follow `Location` without the key")))]
async fn get_result(caller: Anyone, Id(id): Id<JobId>) -> Result<Response, Problem> {
    download(&caller.store, &results::current(&caller.store, &id).await?, "application/json").await
}

/// List a job's checkpoints
#[utoipa::path(get, path = "/analyses/{id}/steps", params(("id" = String, Path), Paging),
    responses((status = 200, description = "One page", body = StepList)))]
async fn list_steps(
    caller: Anyone,
    Id(id): Id<JobId>,
    Params(paging): Params<Paging>,
) -> Result<Json<StepList>, Problem> {
    let page = status::steps(&caller.store, &id, &paging.into()).await?;
    Ok(Json(StepList { steps: page.entries, next_cursor: page.next_cursor }))
}

use axum::Json;
use serde::Serialize;
use serde_json::value::RawValue;
use utoipa::ToSchema;
use utoipa_axum::{router::OpenApiRouter, routes};
use vouch_analyses::{extraction::ObjectPreview, reconciliation::Preview};
use vouch_core::JobId;
use vouch_jobs::{
    review::{
        self, Decision, Review, ReviewRequest,
        queue::{self, WaitingReview},
    },
    status::JobStatus,
};

use crate::{
    Api, Problem,
    caller::{Anyone, Reviewer},
    extract::{Id, JsonBody, Paging, Params},
    lifecycle::{Accepted, accepted},
};

pub(crate) fn routes() -> OpenApiRouter<Api> {
    OpenApiRouter::new().routes(routes!(list_reviews)).routes(routes!(get_review, decide)).routes(routes!(preview))
}

#[derive(Serialize, ToSchema)]
struct ReviewList {
    reviews: Vec<WaitingReview>,
    next_cursor: Option<String>,
}

/// Its form depends on the job's `analysis_type`.
#[derive(Serialize, ToSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "it describes what the analyses write themselves")]
enum AnyPreview {
    Reconciliation(Box<Preview>),
    Extraction(Box<ObjectPreview>),
}

/// List the jobs that wait for review, by deadline and money at stake
#[utoipa::path(get, path = "/reviews", params(Paging), responses((status = 200, description = "One page", body = ReviewList)))]
async fn list_reviews(caller: Anyone, Params(paging): Params<Paging>) -> Result<Json<ReviewList>, Problem> {
    let page = queue::list(&caller.store, &paging.into()).await?;
    Ok(Json(ReviewList { reviews: page.entries, next_cursor: page.next_cursor }))
}

/// Show one document as a decision would leave it, checked again
///
/// Nothing is stored. The decision's `action` makes no difference.
#[utoipa::path(post, path = "/analyses/{id}/preview", params(("id" = String, Path)), request_body = Decision,
    responses((status = 200, description = "The document", body = AnyPreview)))]
async fn preview(
    caller: Anyone,
    Id(id): Id<JobId>,
    JsonBody(decision): JsonBody<Decision>,
) -> Result<Json<Box<RawValue>>, Problem> {
    Ok(Json(review::preview(&caller.store, &id, &decision).await?))
}

/// Show what is open for review, and who decided what
#[utoipa::path(get, path = "/analyses/{id}/review", params(("id" = String, Path)),
    responses((status = 200, description = "The review", body = Review)))]
async fn get_review(caller: Anyone, Id(id): Id<JobId>) -> Result<Json<Review>, Problem> {
    Ok(Json(review::show(&caller.store, &id).await?))
}

/// Decide on open documents
///
/// The job goes on when none is left. A 409 unless it waits for review.
#[utoipa::path(post, path = "/analyses/{id}/review", params(("id" = String, Path)), request_body = ReviewRequest,
    responses((status = 202, description = "The job", body = JobStatus)))]
async fn decide(
    caller: Reviewer,
    Id(id): Id<JobId>,
    JsonBody(request): JsonBody<ReviewRequest>,
) -> Result<Accepted, Problem> {
    accepted(&caller.store, review::decide(&caller.store, &id, &request.decisions, &caller.name).await?).await
}

use axum::{
    Json,
    extract::State,
    http::{HeaderMap, StatusCode},
    response::Response,
};
use serde::Deserialize;
use serde_json::json;
use utoipa::ToSchema;
use utoipa_axum::{router::OpenApiRouter, routes};
use vouch_analyses::{
    facts::{self, FactRequest},
    spend,
};
use vouch_core::SessionId;
use vouch_invoices::{Currency, Period};
use vouch_jobs::{ServiceError, status::JobStatus};
use vouch_memory::{
    Author,
    sessions::{self, Focus, Session},
};

use crate::{
    Api, Problem,
    analyses::accept,
    caller::{Anyone, Reviewer},
    extract::{Id, JsonBody, Patience},
};

const LONGEST_NAME: usize = 256;

pub(crate) fn routes() -> OpenApiRouter<Api> {
    OpenApiRouter::new()
        .routes(routes!(create_session))
        .routes(routes!(get_session, correct_session, delete_session))
        .routes(routes!(ask))
        .routes(routes!(promote_session))
}

#[derive(Deserialize, ToSchema)]
struct QuestionRequest {
    #[schema(example = "What did Supplier Beta overcharge last quarter?")]
    question: String,
}

#[derive(Deserialize, ToSchema)]
struct SessionCorrection {
    entities: Focus,
}

#[derive(Deserialize, ToSchema)]
struct Promotion {
    /// Of the scope that the session becomes.
    name: String,
}

/// Start a conversation
///
/// It expires a day after its last use, unless it is promoted.
#[utoipa::path(post, path = "/sessions", responses((status = 201, description = "The session", body = Session)))]
async fn create_session(caller: Anyone) -> Result<(StatusCode, Json<Session>), Problem> {
    Ok((StatusCode::CREATED, Json(sessions::create(&caller.store, &caller.name).await?)))
}

/// Show a session
#[utoipa::path(get, path = "/sessions/{id}", params(("id" = String, Path)), responses((status = 200, description = "The session", body = Session)))]
async fn get_session(caller: Anyone, Id(id): Id<SessionId>) -> Result<Json<Session>, Problem> {
    Ok(Json(sessions::get(&caller.store, &id).await?))
}

/// Replace what a session is about
#[utoipa::path(patch, path = "/sessions/{id}", params(("id" = String, Path)), request_body = SessionCorrection,
    responses((status = 200, description = "The session", body = Session)))]
async fn correct_session(
    caller: Anyone,
    Id(id): Id<SessionId>,
    JsonBody(SessionCorrection { entities }): JsonBody<SessionCorrection>,
) -> Result<Json<Session>, Problem> {
    Period::new(entities.period.from, entities.period.to).map_err(ServiceError::Invalid)?;
    if entities.supplier.iter().chain(&entities.product_group).any(|name| name.len() > LONGEST_NAME)
        || entities.currency.as_ref().is_some_and(|code| Currency::from_code(code).is_none())
    {
        return Err(ServiceError::Invalid(format!(
            "a name has at most {LONGEST_NAME} bytes, and a currency is a code"
        ))
        .into());
    }
    Ok(Json(sessions::update(&caller.store, &id, |session| session.entities = entities.clone()).await?))
}

/// Delete a session
#[utoipa::path(delete, path = "/sessions/{id}", params(("id" = String, Path)), responses((status = 204, description = "Deleted")))]
async fn delete_session(caller: Anyone, Id(id): Id<SessionId>) -> Result<StatusCode, Problem> {
    sessions::delete(&caller.store, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Ask about spend and overcharge
///
/// It starts a `supplier_spend_analysis`, whose result has the answer in `summary`. Without a model it is a 422.
#[utoipa::path(post, path = "/sessions/{id}/questions", request_body = QuestionRequest,
    params(("id" = String, Path), ("Idempotency-Key" = Option<String>, Header), ("Prefer" = Option<String>, Header)),
    responses((status = 202, description = "The job is stored", body = JobStatus, headers(("Location" = String)))))]
async fn ask(
    caller: Anyone,
    Id(id): Id<SessionId>,
    Patience(patience): Patience,
    headers: HeaderMap,
    JsonBody(QuestionRequest { question }): JsonBody<QuestionRequest>,
) -> Result<Response, Problem> {
    sessions::get(&caller.store, &id).await?;
    let request = json!({ "analysis_type": spend::NAME, "document_ids": [], "parameters": { "question": question, "session_id": id } });
    accept(&caller.store, caller.name, patience, &headers, request).await
}

/// Keep a session, and remember what it is about as a recurring scope
#[utoipa::path(post, path = "/sessions/{id}/promote", params(("id" = String, Path)), request_body = Promotion,
    responses((status = 200, description = "The session", body = Session)))]
async fn promote_session(
    caller: Reviewer,
    State(api): State<Api>,
    Id(id): Id<SessionId>,
    JsonBody(Promotion { name }): JsonBody<Promotion>,
) -> Result<Json<Session>, Problem> {
    let Focus { supplier, product_group, period, currency } = sessions::get(&caller.store, &id).await?.entities;
    let value = [
        ("name", Some(name)),
        ("supplier", supplier),
        ("product_group", product_group),
        ("period", period.name()),
        ("currency", currency),
    ];
    let value = value.into_iter().map(|(key, text)| (key.to_owned(), text.into())).collect();
    let made_by = Author { session_id: Some(id.clone()), person: Some(caller.name), job_id: None };
    let request = FactRequest { task: "scope".into(), value, period: None, note: None };
    let scope = facts::set(&api.tools.memory, &caller.store, request, made_by).await?.record.id;
    Ok(Json(sessions::update(&caller.store, &id, |session| session.promoted_to = Some(scope.clone())).await?))
}

use axum::{Json, extract::State, http::StatusCode};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::{router::OpenApiRouter, routes};
use vouch_analyses::facts::{self, Correction, FactRequest};
use vouch_core::RecordId;
use vouch_invoices::Period;
use vouch_jobs::{ServiceError, store::Store};
use vouch_memory::{Author, Filter, Findings, Record, Shown, Stored};

use crate::{
    Api, Problem,
    caller::{Anyone, Reviewer},
    extract::{Id, JsonBody, Paging, Params},
};

pub(crate) fn routes() -> OpenApiRouter<Api> {
    OpenApiRouter::new().routes(routes!(search_memory, remember)).routes(routes!(
        get_record,
        correct_record,
        delete_record
    ))
}

/// An empty value counts as none.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Search {
    /// A supplier's name.
    entity: Option<String>,
    /// An analysis type, or the kind of a fact, such as `product_match`.
    task: Option<String>,
    /// Such as `2026-Q1`, `2026-03`, `last-quarter` or `2026-01..2026-06`.
    period: Option<String>,
    /// Words to rank by.
    q: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Inspected {
    #[serde(flatten)]
    pub shown: Shown,
    /// Its earlier revisions, latest first. Each held until the next one's `updated_at`.
    pub history: Vec<Record>,
}

async fn inspect(store: &Store, stored: Stored) -> Result<Json<Inspected>, Problem> {
    let history = vouch_memory::history(store, &stored.record.id).await?;
    Ok(Json(Inspected { shown: vouch_memory::show(store, vec![stored]).await?.remove(0), history }))
}

fn missing(id: &RecordId) -> ServiceError {
    ServiceError::NotFound(format!("record {id}"))
}

/// Search the memory
#[utoipa::path(get, path = "/memory", params(Search, Paging), responses((status = 200, description = "One page", body = Findings)))]
async fn search_memory(
    caller: Anyone,
    State(api): State<Api>,
    Params(search): Params<Search>,
    Params(paging): Params<Paging>,
) -> Result<Json<Findings>, Problem> {
    let [supplier, task, period, query] = [&search.entity, &search.task, &search.period, &search.q]
        .map(|text| text.as_deref().map(str::trim).filter(|text| !text.is_empty()));
    let period =
        period.map(|name| Period::parse(name, caller.store.today())).transpose().map_err(ServiceError::Invalid)?;
    let filter = Filter { supplier, task, period: period.unwrap_or_default(), query };
    Ok(Json(api.tools.memory.search(&caller.store, &filter, &paging.into()).await?))
}

/// Set a fact or a preference
///
/// It replaces what was remembered about the same subject, which stays in the record's history.
#[utoipa::path(post, path = "/memory", request_body = FactRequest, responses((status = 200, description = "The record", body = Inspected)))]
async fn remember(
    caller: Reviewer,
    State(api): State<Api>,
    JsonBody(request): JsonBody<FactRequest>,
) -> Result<Json<Inspected>, Problem> {
    let made_by = Author { person: Some(caller.name), ..Author::default() };
    inspect(&caller.store, facts::set(&api.tools.memory, &caller.store, request, made_by).await?).await
}

/// Show a record with its history
#[utoipa::path(get, path = "/memory/{id}", params(("id" = String, Path)), responses((status = 200, description = "The record", body = Inspected)))]
async fn get_record(caller: Anyone, Id(id): Id<RecordId>) -> Result<Json<Inspected>, Problem> {
    inspect(&caller.store, vouch_memory::get(&caller.store, &id).await?.ok_or_else(|| missing(&id))?).await
}

/// Correct a record
#[utoipa::path(patch, path = "/memory/{id}", params(("id" = String, Path)), request_body = Correction,
    responses((status = 200, description = "The record", body = Inspected)))]
async fn correct_record(
    caller: Reviewer,
    State(api): State<Api>,
    Id(id): Id<RecordId>,
    JsonBody(correction): JsonBody<Correction>,
) -> Result<Json<Inspected>, Problem> {
    inspect(&caller.store, facts::correct(&api.tools.memory, &caller.store, &id, correction, &caller.name).await?).await
}

/// Delete a record with its history
#[utoipa::path(delete, path = "/memory/{id}", params(("id" = String, Path)), responses((status = 204, description = "Deleted")))]
async fn delete_record(caller: Reviewer, Id(id): Id<RecordId>) -> Result<StatusCode, Problem> {
    // Deleting what is not there would clear the folder that a running job is filling.
    vouch_memory::get(&caller.store, &id).await?.ok_or_else(|| missing(&id))?;
    vouch_memory::delete(&caller.store, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}

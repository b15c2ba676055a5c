use axum::{Json, http::StatusCode};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::{router::OpenApiRouter, routes};
use vouch_core::KeyId;
use vouch_jobs::keys::{self, ApiKey, KeyRequest, NewKey};

use crate::{
    Api, Problem,
    caller::Admin,
    extract::{Id, JsonBody, Paging, Params},
};

pub(crate) fn routes() -> OpenApiRouter<Api> {
    OpenApiRouter::new().routes(routes!(create_key, list_keys)).routes(routes!(revoke_key))
}

#[derive(Serialize, ToSchema)]
struct KeyList {
    keys: Vec<ApiKey>,
    next_cursor: Option<String>,
}

/// Create a key in this workspace
#[utoipa::path(post, path = "/keys", request_body = KeyRequest,
    responses((status = 201, description = "The key, shown this once", body = NewKey)))]
async fn create_key(
    caller: Admin,
    JsonBody(request): JsonBody<KeyRequest>,
) -> Result<(StatusCode, Json<NewKey>), Problem> {
    Ok((StatusCode::CREATED, Json(keys::create(&caller.store, request).await?)))
}

/// List this workspace's keys
#[utoipa::path(get, path = "/keys", params(Paging), responses((status = 200, description = "One page", body = KeyList)))]
async fn list_keys(caller: Admin, Params(paging): Params<Paging>) -> Result<Json<KeyList>, Problem> {
    let page = keys::list(&caller.store, &paging.into()).await?;
    Ok(Json(KeyList { keys: page.entries, next_cursor: page.next_cursor }))
}

/// Revoke a key, at once and for good
#[utoipa::path(delete, path = "/keys/{id}", params(("id" = String, Path)),
    responses((status = 200, description = "The revoked key", body = ApiKey)))]
async fn revoke_key(caller: Admin, Id(id): Id<KeyId>) -> Result<Json<ApiKey>, Problem> {
    Ok(Json(keys::revoke(&caller.store, &id).await?))
}

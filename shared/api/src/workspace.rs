use axum::Json;
use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;
use utoipa_axum::{router::OpenApiRouter, routes};
use vouch_core::Workspace;
use vouch_jobs::{
    quotas::{self, QuotaUse},
    settings::{self, Settings},
    store::Store,
};

use crate::{
    Api, Problem,
    caller::Admin,
    extract::{JsonBody, typed},
};

pub(crate) fn routes() -> OpenApiRouter<Api> {
    OpenApiRouter::new().routes(routes!(get_workspace, update_workspace)).routes(routes!(rotate_secret))
}

#[derive(Serialize, ToSchema)]
struct WorkspaceStatus {
    workspace: Workspace,
    #[serde(flatten)]
    settings: Settings,
    /// Signs the workspace's webhooks.
    webhook_secret: String,
    used: QuotaUse,
}

async fn describe(store: &Store) -> Result<Json<WorkspaceStatus>, Problem> {
    let (settings, mut secrets, used) =
        futures::try_join!(settings::load(store), settings::signing_secrets(store), quotas::used(store))?;
    Ok(Json(WorkspaceStatus {
        workspace: store.workspace().clone(),
        settings,
        webhook_secret: secrets.remove(0),
        used,
    }))
}

/// Show the workspace's settings
#[utoipa::path(get, path = "/workspace", responses((status = 200, description = "The workspace", body = WorkspaceStatus)))]
async fn get_workspace(caller: Admin) -> Result<Json<WorkspaceStatus>, Problem> {
    describe(&caller.store).await
}

/// Change the workspace's settings
///
/// The body is a JSON merge patch (RFC 7396): what it leaves out stays, and null restores a default.
#[utoipa::path(patch, path = "/workspace", request_body = Settings,
    responses((status = 200, description = "The workspace", body = WorkspaceStatus)))]
async fn update_workspace(caller: Admin, JsonBody(patch): JsonBody<Value>) -> Result<Json<WorkspaceStatus>, Problem> {
    let merge = |settings| {
        let mut merged = json!(settings);
        json_patch::merge(&mut merged, &patch);
        typed(&merged)
    };
    settings::update(&caller.store, merge).await?;
    describe(&caller.store).await
}

/// Make a new webhook secret
///
/// For a day, webhooks also carry a signature with the one before.
#[utoipa::path(post, path = "/workspace/webhook-secret",
    responses((status = 200, description = "The workspace", body = WorkspaceStatus)))]
async fn rotate_secret(caller: Admin) -> Result<Json<WorkspaceStatus>, Problem> {
    settings::rotate_secret(&caller.store).await?;
    describe(&caller.store).await
}

use axum::{
    Json,
    body::Body,
    extract::{Path, State},
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Redirect, Response},
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::{router::OpenApiRouter, routes};
use vouch_core::{Digest, DocumentId, limits};
use vouch_jobs::{
    ServiceError, deletion,
    documents::{self, Content, Document, Upload},
    store::{Payload, Store},
    uploads::{self, UploadAddress, UploadRequest},
};

use crate::{
    Api, Problem,
    caller::{Admin, Anyone, Submitter},
    extract::{Id, JsonBody, Paging, Params, read_body},
    openapi::Binary,
};

pub(crate) fn routes() -> OpenApiRouter<Api> {
    OpenApiRouter::new()
        .routes(routes!(put_document, get_document, delete_document))
        .routes(routes!(list_documents))
        .routes(routes!(list_references))
        .routes(routes!(get_content))
        .routes(routes!(create_upload))
        .routes(routes!(receive_upload))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct PutParams {
    /// `invoice`, `catalog` or `contract`.
    #[param(example = "invoice")]
    kind: String,
    /// Whose prices a catalog holds, if it has no supplier column.
    supplier: Option<String>,
    /// The heading of the catalog's column that holds the agreed prices, if several could.
    price_column: Option<String>,
    /// The hash of a file that was sent to an upload address. The body is then empty.
    upload: Option<Digest>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Version {
    /// By default, the latest.
    version: Option<u32>,
}

#[derive(Serialize, ToSchema)]
struct DocumentList {
    documents: Vec<Document>,
    next_cursor: Option<String>,
}

/// Store a document
///
/// New bytes make a new version. The content is read when a job uses it.
#[utoipa::path(put, path = "/documents/{*id}", params(("id" = String, Path), PutParams),
    request_body(content = Binary, content_type = "application/octet-stream"),
    responses((status = 201, description = "A new version", body = Document),
              (status = 200, description = "Unchanged", body = Document)))]
async fn put_document(
    caller: Submitter,
    Id(document_id): Id<DocumentId>,
    Params(PutParams { kind, supplier, price_column, upload }): Params<PutParams>,
    headers: HeaderMap,
    body: Body,
) -> Result<(StatusCode, Json<Document>), Problem> {
    let sent = read_body(&headers, body, if upload.is_some() { 0 } else { limits::DOCUMENT_BYTES }).await?;
    let content = upload.map_or(Content::Sent(sent), Content::Uploaded);
    let (document, is_new) =
        documents::put(&caller.store, Upload { document_id, kind, supplier, price_column }, content).await?;
    Ok((if is_new { StatusCode::CREATED } else { StatusCode::OK }, Json(document)))
}

/// Describe a document
#[utoipa::path(get, path = "/documents/{*id}", params(("id" = String, Path), Version),
    responses((status = 200, description = "The version", body = Document)))]
async fn get_document(
    caller: Anyone,
    Id(id): Id<DocumentId>,
    Params(Version { version }): Params<Version>,
) -> Result<Json<Document>, Problem> {
    Ok(Json(documents::get(&caller.store, &id, version).await?))
}

/// Delete every version of a document
#[utoipa::path(delete, path = "/documents/{*id}", params(("id" = String, Path)),
    responses((status = 204, description = "Deleted")))]
async fn delete_document(caller: Admin, Id(id): Id<DocumentId>) -> Result<StatusCode, Problem> {
    deletion::delete_document(&caller.store, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// List the latest version of each document, by id
#[utoipa::path(get, path = "/documents", params(Paging),
    responses((status = 200, description = "One page", body = DocumentList)))]
async fn list_documents(caller: Anyone, Params(paging): Params<Paging>) -> Result<Json<DocumentList>, Problem> {
    let page = documents::list(&caller.store, &paging.into()).await?;
    Ok(Json(DocumentList { documents: page.entries, next_cursor: page.next_cursor }))
}

/// List the latest version of each catalog, contract and schema, by id
#[utoipa::path(get, path = "/references", params(Paging), responses((status = 200, description = "One page", body = DocumentList)))]
async fn list_references(caller: Anyone, Params(paging): Params<Paging>) -> Result<Json<DocumentList>, Problem> {
    let page = documents::list_references(&caller.store, &paging.into()).await?;
    Ok(Json(DocumentList { documents: page.entries, next_cursor: page.next_cursor }))
}

/// Download a document
#[utoipa::path(get, path = "/contents/{*id}", params(("id" = String, Path), Version),
    responses((status = 200, description = "The bytes as uploaded", body = Binary, content_type = "application/octet-stream"),
              (status = 303, description = "Too large for the gateway: follow `Location` without the key")))]
async fn get_content(
    caller: Anyone,
    Id(id): Id<DocumentId>,
    Params(Version { version }): Params<Version>,
) -> Result<Response, Problem> {
    let document = documents::get(&caller.store, &id, version).await?;
    download(&caller.store, &Payload::Blob(document.pinned.blob()), "application/octet-stream").await
}

pub(crate) async fn download(store: &Store, payload: &Payload, media_type: &'static str) -> Result<Response, Problem> {
    if let Payload::Blob(blob) = payload
        && blob.bytes > limits::GATEWAY_BODY_BYTES
        && let Some(address) = store.sign_download(blob).await?
    {
        return Ok(Redirect::to(&address).into_response());
    }
    let headers = [(header::CONTENT_TYPE, media_type), (header::X_CONTENT_TYPE_OPTIONS, "nosniff")];
    Ok((headers, store.content(payload).await?).into_response())
}

/// Get an upload address for a large file
#[utoipa::path(post, path = "/uploads", request_body = UploadRequest,
    responses((status = 201, description = "Valid for ten minutes", body = UploadAddress)))]
async fn create_upload(
    caller: Submitter,
    JsonBody(request): JsonBody<UploadRequest>,
) -> Result<(StatusCode, Json<UploadAddress>), Problem> {
    Ok((StatusCode::CREATED, Json(uploads::address(&caller.store, request).await?)))
}

/// An upload address of the embedded server
///
/// The ticket takes the place of a key.
#[utoipa::path(put, path = "/uploads/{workspace}/{ticket}", security(()),
    params(("workspace" = String, Path), ("ticket" = String, Path)),
    request_body(content = Binary, content_type = "application/octet-stream"),
    responses((status = 200, description = "Stored")))]
async fn receive_upload(
    State(api): State<Api>,
    path: Result<Path<(vouch_core::Workspace, String)>, axum::extract::rejection::PathRejection>,
    headers: HeaderMap,
    body: Body,
) -> Result<(), Problem> {
    let Path((workspace, ticket)) = path.map_err(|_| ServiceError::NotFound("such upload address".into()))?;
    let store = api.engine.store(workspace);
    let expected = uploads::expected(&store, &ticket).await?;
    Ok(uploads::receive(&store, &expected, read_body(&headers, body, expected.bytes).await?).await?)
}

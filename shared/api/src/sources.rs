//! Resolves the source ids that findings cite.

use axum::{Json, extract::State};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::{router::OpenApiRouter, routes};
use vouch_analyses::{
    facts,
    files::PageView,
    reconciliation::{CATALOG, CONTRACT},
};
use vouch_core::{DocumentId, RecordId};
use vouch_invoices::{DocumentRef, Place, Region, SourceId, SourceKind, locate};
use vouch_jobs::{ServiceError, store::Store};

use crate::{Api, Problem, caller::Anyone, extract::Params};

pub(crate) fn routes() -> OpenApiRouter<Api> {
    OpenApiRouter::new().routes(routes!(get_source)).routes(routes!(get_page))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct SourceParams {
    #[param(example = "catalog.csv@1#row=17")]
    id: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Source {
    pub document_id: DocumentId,
    pub version: u32,
    #[serde(flatten)]
    pub place: Place,
}

/// Show the place that a source id names
#[utoipa::path(get, path = "/sources", params(SourceParams),
    responses((status = 200, description = "The place in that version of the document", body = Source)))]
async fn get_source(
    caller: Anyone,
    State(api): State<Api>,
    Params(SourceParams { id }): Params<SourceParams>,
) -> Result<Json<Source>, Problem> {
    if let Some((record, revision)) = facts::cited(&id) {
        return in_memory(&caller.store, record, revision).await.map(Json);
    }
    let malformed = || ServiceError::Invalid("a source id has the form DOCUMENT@VERSION#PLACE".into());
    let (DocumentRef { id: document_id, version }, fragment) = SourceId::split(&id).ok_or_else(malformed)?;
    let (document_id, fragment) = (document_id.parse().map_err(|_| malformed())?, fragment.to_owned());
    let (document, content) = api.tools.open_cited(&caller.store, &document_id, version).await?;
    let kind = match document.kind.as_str() {
        CATALOG => SourceKind::Catalog,
        CONTRACT => SourceKind::Contract,
        _ => SourceKind::Invoice,
    };
    let find = move || match content.ok()? {
        content if fragment.starts_with("page=") => Place::on(&content.pages().ok()?, Region::in_fragment(&fragment)?),
        content => locate(kind, &content, &fragment),
    };
    let place = tokio::task::spawn_blocking(find).await.ok().flatten();
    let place = place.ok_or_else(|| ServiceError::NotFound(format!("such place in {}", document.source_id())))?;
    Ok(Json(Source { document_id, version, place }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct PageParams {
    document_id: DocumentId,
    version: u32,
    #[param(minimum = 1, default = 1)]
    page: Option<usize>,
}

/// Show a page of a document, which may be a file in an archive
#[utoipa::path(get, path = "/pages", params(PageParams),
    responses((status = 200, description = "The page", body = PageView)))]
async fn get_page(
    caller: Anyone,
    State(api): State<Api>,
    Params(PageParams { document_id, version, page }): Params<PageParams>,
) -> Result<Json<PageView>, Problem> {
    Ok(Json(api.tools.view(&caller.store, &document_id, version, page.unwrap_or(1)).await?))
}

async fn in_memory(store: &Store, id: RecordId, version: u32) -> Result<Source, Problem> {
    let current = vouch_memory::get(store, &id).await?.map(|stored| stored.record);
    let mut revisions = current.into_iter().chain(vouch_memory::history(store, &id).await?);
    let record = revisions.find(|record| record.revision == version);
    let record = record.ok_or_else(|| ServiceError::NotFound(format!("revision {version} of the record {id}")))?;
    let confirmed = record.made_by.person.map(|person| format!(" Confirmed by {person} at {:.0}.", record.updated_at));
    let excerpt = record.summary + &confirmed.unwrap_or_default();
    let place = Place { line: None, column: None, page: None, corners: None, excerpt };
    Ok(Source { document_id: id.as_str().parse().expect("a record's id can name a document"), version, place })
}

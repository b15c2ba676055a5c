//! The parts of a request, each refused with a problem that names the cause.

use std::{str::FromStr, time::Duration};

use axum::{
    body::Body,
    extract::{FromRequest, FromRequestParts, Path, Query, Request},
    http::{HeaderMap, StatusCode, header, request::Parts},
};
use bytes::Bytes;
use futures::StreamExt;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use utoipa::IntoParams;
use vouch_core::{InvalidId, TraceParent, limits};
use vouch_jobs::listing::{Page, PageRequest};

use crate::{Api, Problem};

/// Room for the most documents that a job can have, with long ids and a version each.
const JSON_BYTES: usize = limits::DOCUMENT_BYTES / 4;
/// A client that sends nothing for this long loses its connection's memory.
const LONGEST_SILENCE: Duration = Duration::from_secs(60);

/// The id in the path. One that cannot exist is a 404.
pub(crate) struct Id<T>(pub T);

impl<T: FromStr<Err = InvalidId>> FromRequestParts<Api> for Id<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, api: &Api) -> Result<Self, Problem> {
        let status = if parts.method == "PUT" { StatusCode::BAD_REQUEST } else { StatusCode::NOT_FOUND };
        let path = Path::<String>::from_request_parts(parts, api).await;
        let Path(text) = path.map_err(|rejection| Problem::new(status, rejection.body_text()))?;
        text.parse().map(Self).map_err(|invalid| Problem::new(status, invalid))
    }
}

pub(crate) struct Params<T>(pub T);

impl<T: DeserializeOwned> FromRequestParts<Api> for Params<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &Api) -> Result<Self, Problem> {
        let Query(params) =
            Query::try_from_uri(&parts.uri).map_err(|rejection| Problem::bad_request(rejection.body_text()))?;
        Ok(Self(params))
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Paging {
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
    #[param(minimum = 1, maximum = 500, default = 100)]
    limit: Option<usize>,
}

impl From<Paging> for PageRequest {
    fn from(Paging { cursor, limit }: Paging) -> Self {
        Self { cursor, limit: limit.unwrap_or(100) }
    }
}

impl Paging {
    pub fn cut<T>(self, all: Vec<T>) -> Result<Page<T>, Problem> {
        Ok(PageRequest::from(self).cut(all)?)
    }
}

pub(crate) struct JsonBody<T>(pub T);

impl<T: DeserializeOwned> FromRequest<Api> for JsonBody<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &Api) -> Result<Self, Problem> {
        let (parts, body) = request.into_parts();
        let bytes = read_body(&parts.headers, body, JSON_BYTES).await?;
        let value: Value = serde_json::from_slice(&bytes)
            .map_err(|error| Problem::bad_request(format!("the body is not JSON: {error}")))?;
        typed(&value).map(Self)
    }
}

pub(crate) fn typed<T: DeserializeOwned>(value: &Value) -> Result<T, Problem> {
    let refused = |detail: String| Problem::new(StatusCode::UNPROCESSABLE_ENTITY, detail);
    if !value.is_object() {
        return Err(refused("the body must be a JSON object".into()));
    }
    // Here and not on the types, because a stored record may have fields of a later release.
    let mut unknown = None;
    let mut note = |path: serde_ignored::Path| unknown = Some(path.to_string().replace(".?", ""));
    let parsed = serde_path_to_error::deserialize(serde_ignored::Deserializer::new(value, &mut note));
    match unknown {
        Some(path) => Err(refused(format!("{path}: unknown field"))),
        None => parsed.map_err(|error| refused(error.to_string())),
    }
}

pub(crate) async fn read_body(headers: &HeaderMap, body: Body, limit: usize) -> Result<Bytes, Problem> {
    let too_large = || Problem::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the body may have at most {limit} bytes"));
    let announced = text(headers, header::CONTENT_LENGTH.as_str()).and_then(|length| length.parse().ok());
    if announced.is_some_and(|length: usize| length > limit) {
        return Err(too_large());
    }
    let (mut content, mut pieces) = (Vec::with_capacity(announced.unwrap_or(0)), body.into_data_stream());
    let silent = |_| Problem::new(StatusCode::REQUEST_TIMEOUT, "the body stopped arriving");
    while let Some(piece) = tokio::time::timeout(LONGEST_SILENCE, pieces.next()).await.map_err(silent)? {
        let piece = piece.map_err(|_| Problem::bad_request("the body was cut off"))?;
        if content.len() + piece.len() > limit {
            return Err(too_large());
        }
        content.extend_from_slice(&piece);
    }
    Ok(content.into())
}

pub(crate) fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// W3C Trace Context has a receiver ignore a malformed header.
pub(crate) fn traceparent(headers: &HeaderMap) -> Option<TraceParent> {
    text(headers, "traceparent")?.parse().ok()
}

pub(crate) fn idempotency_key(headers: &HeaderMap) -> Result<Option<String>, Problem> {
    let Some(value) = headers.get("idempotency-key") else { return Ok(None) };
    // The IETF draft quotes the key, and most clients do not.
    let key = value.to_str().ok().map(|key| key.trim_matches('"')).filter(|key| (1..=255).contains(&key.len()));
    key.map(|key| Some(key.to_owned()))
        .ok_or_else(|| Problem::bad_request("Idempotency-Key has 1 to 255 ASCII characters"))
}

/// `Prefer: wait=N` (RFC 7240), cut to what this runtime can hold. Zero without it.
pub(crate) struct Patience(pub Duration);

impl FromRequestParts<Api> for Patience {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, api: &Api) -> Result<Self, Problem> {
        let values = parts.headers.get_all("prefer").iter().filter_map(|value| value.to_str().ok());
        let seconds = values
            .flat_map(|value| value.split([',', ';']))
            .filter_map(|preference| preference.split_once('='))
            .find(|(name, _)| name.trim().eq_ignore_ascii_case("wait"))
            .and_then(|(_, seconds)| seconds.trim().trim_matches('"').parse().ok());
        Ok(Self(Duration::from_secs(seconds.unwrap_or(0)).min(api.longest_wait)))
    }
}

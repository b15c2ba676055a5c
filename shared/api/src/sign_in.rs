//! The console's sign-in: a cookie in place of the key, and a token that proves where a change came from.

use axum::{
    Json,
    extract::State,
    http::{HeaderMap, HeaderName, Method, StatusCode, header},
};
use cookie::{Cookie, SameSite, time::Duration};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::{router::OpenApiRouter, routes};
use vouch_core::{Digest, Workspace, limits};
use vouch_jobs::{
    keys::{Principal, Role},
    sign_ins,
};

use crate::{
    Api, Problem,
    caller::{BAD_KEY, bearer, unauthorized},
    extract::text,
};

pub(crate) const COOKIE: &str = "vouch_sign_in";
const ENDED: &str = "the sign-in has ended: sign in again";

pub(crate) fn routes() -> OpenApiRouter<Api> {
    OpenApiRouter::new().routes(routes!(sign_in, get_sign_in, sign_out))
}

#[derive(Serialize, ToSchema)]
struct SignIn {
    workspace: Workspace,
    role: Role,
    name: String,
    /// Send it as `X-CSRF-Token` with every request but a GET.
    csrf_token: Digest,
    /// A larger file needs an upload address.
    largest_direct_upload: usize,
}

pub(crate) fn token(headers: &HeaderMap) -> Option<String> {
    let lines = headers.get_all(header::COOKIE).iter().filter_map(|value| value.to_str().ok());
    lines
        .flat_map(Cookie::split_parse)
        .flatten()
        .find(|cookie| cookie.name() == COOKIE)
        .map(|cookie| cookie.value().to_owned())
}

pub(crate) async fn principal(
    api: &Api,
    token: &str,
    method: &Method,
    headers: &HeaderMap,
) -> Result<Principal, Problem> {
    let principal = sign_ins::authenticate(&api.engine, token).await?.ok_or_else(|| unauthorized(ENDED))?;
    // Hashed again, so that the time of the comparison tells nothing.
    let is_proven =
        text(headers, "x-csrf-token").map(Digest::of) == Some(Digest::of(sign_ins::csrf_token(token).as_str()));
    if !method.is_safe() && !is_proven {
        return Err(Problem::new(StatusCode::FORBIDDEN, "a change by a signed-in browser needs its X-CSRF-Token"));
    }
    Ok(principal)
}

fn describe(api: &Api, token: &str, Principal { workspace, role, name }: Principal) -> Json<SignIn> {
    let largest_direct_upload =
        if api.blob_origin.is_some() { limits::GATEWAY_BODY_BYTES } else { limits::DOCUMENT_BYTES };
    Json(SignIn { workspace, role, name, csrf_token: sign_ins::csrf_token(token), largest_direct_upload })
}

/// Without a path, a browser gives it that of the API, also behind a stage or a proxy's prefix.
fn set_cookie(token: &str, life: Duration, headers: &HeaderMap) -> [(HeaderName, String); 2] {
    let is_plain_http = text(headers, "origin").is_some_and(|origin| origin.starts_with("http://"));
    let cookie =
        Cookie::build((COOKIE, token)).http_only(true).same_site(SameSite::Strict).secure(!is_plain_http).max_age(life);
    [(header::SET_COOKIE, cookie.to_string()), (header::CACHE_CONTROL, "no-store".into())]
}

/// Trade a key for a cookie
///
/// It lasts twelve hours, or until the key is revoked.
#[utoipa::path(post, path = "/sign-in", responses((status = 200, description = "Signed in", body = SignIn)))]
async fn sign_in(
    State(api): State<Api>,
    headers: HeaderMap,
) -> Result<([(HeaderName, String); 2], Json<SignIn>), Problem> {
    let (token, principal) =
        sign_ins::start(&api.engine, bearer(&headers)?).await?.ok_or_else(|| unauthorized(BAD_KEY))?;
    Ok((
        set_cookie(&token, Duration::seconds(sign_ins::LIFE.as_secs() as i64), &headers),
        describe(&api, &token, principal),
    ))
}

/// Show whom the cookie stands for
#[utoipa::path(get, path = "/sign-in", security(("cookie" = [])), responses((status = 200, description = "Signed in", body = SignIn)))]
async fn get_sign_in(
    State(api): State<Api>,
    headers: HeaderMap,
) -> Result<([(HeaderName, &'static str); 1], Json<SignIn>), Problem> {
    let token = token(&headers).ok_or_else(|| unauthorized(ENDED))?;
    let principal = principal(&api, &token, &Method::GET, &headers).await?;
    Ok(([(header::CACHE_CONTROL, "no-store")], describe(&api, &token, principal)))
}

/// Sign out
#[utoipa::path(delete, path = "/sign-in", security(("cookie" = [])), responses((status = 204, description = "The cookie no longer works")))]
async fn sign_out(
    State(api): State<Api>,
    headers: HeaderMap,
) -> Result<(StatusCode, [(HeaderName, String); 2]), Problem> {
    let token = token(&headers).ok_or_else(|| unauthorized(ENDED))?;
    principal(&api, &token, &Method::DELETE, &headers).await?;
    sign_ins::end(&api.engine, &token).await?;
    Ok((StatusCode::NO_CONTENT, set_cookie("", Duration::ZERO, &headers)))
}

//! Authentication and roles. A handler reaches data only through the store that its caller brings.

use axum::{
    extract::FromRequestParts,
    http::{HeaderMap, StatusCode, header, request::Parts},
};
use vouch_jobs::{
    keys::{self, Principal, Role},
    store::Store,
};

use crate::{Api, Problem, extract::text, sign_in};

/// A caller with one of `ROLES`. An admin has them all.
pub(crate) struct Caller<const ROLES: u8> {
    pub store: Store,
    pub name: String,
}

const SUBMITTER: u8 = 1;
const REVIEWER: u8 = 2;

pub(crate) type Anyone = Caller<{ SUBMITTER | REVIEWER }>;
pub(crate) type Submitter = Caller<SUBMITTER>;
pub(crate) type Reviewer = Caller<REVIEWER>;
pub(crate) type Admin = Caller<0>;

impl<const ROLES: u8> FromRequestParts<Api> for Caller<ROLES> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, api: &Api) -> Result<Self, Problem> {
        // Only code in this process can set an extension: the CLI, which has the data folder anyway.
        let Principal { workspace, role, name } = match parts.extensions.remove::<Principal>() {
            Some(principal) => principal,
            None => authenticate(parts, api).await?,
        };
        let is_allowed = match role {
            Role::Admin => true,
            Role::Submitter => ROLES & SUBMITTER != 0,
            Role::Reviewer => ROLES & REVIEWER != 0,
        };
        if !is_allowed {
            return Err(Problem::new(StatusCode::FORBIDDEN, format!("a {role} key may not do this")));
        }
        Ok(Self { store: api.engine.store(workspace), name })
    }
}

pub(crate) fn unauthorized(detail: &str) -> Problem {
    Problem::new(StatusCode::UNAUTHORIZED, detail)
}

pub(crate) const BAD_KEY: &str = "the key is unknown or revoked";

pub(crate) fn bearer(headers: &HeaderMap) -> Result<&str, Problem> {
    let credentials = text(headers, header::AUTHORIZATION.as_str()).and_then(|value| value.split_once(' '));
    let key = credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, key)| key.trim());
    key.ok_or_else(|| unauthorized("send a key as 'Authorization: Bearer KEY'"))
}

async fn authenticate(parts: &Parts, api: &Api) -> Result<Principal, Problem> {
    match bearer(&parts.headers) {
        Ok(key) => keys::authenticate(&api.engine, key).await?.ok_or_else(|| unauthorized(BAD_KEY)),
        Err(_) if let Some(token) = sign_in::token(&parts.headers) => {
            sign_in::principal(api, &token, &parts.method, &parts.headers).await
        }
        Err(problem) => Err(problem),
    }
}

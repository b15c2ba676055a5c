//! Authentication and roles. A handler reaches data only through the store that its caller brings.

use axum::{
    extract::FromRequestParts,
    http::{StatusCode, header, request::Parts},
};
use vouch_jobs::{
    keys::{self, Principal, Role},
    store::Store,
};

use crate::{Api, Problem};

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

async fn authenticate(parts: &Parts, api: &Api) -> Result<Principal, Problem> {
    let refused = |detail| Problem::new(StatusCode::UNAUTHORIZED, detail);
    let credentials = parts.headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let (_, key) = credentials
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .ok_or_else(|| refused("send a key as 'Authorization: Bearer KEY'"))?;
    keys::authenticate(&api.engine, key.trim()).await?.ok_or_else(|| refused("the key is unknown or revoked"))
}

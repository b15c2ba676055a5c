//! API keys: `vouch_<workspace>_<key id>_<secret>`. Only the hash of a key is stored.

use std::{fmt, sync::Arc, time::Duration};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use vouch_core::{Digest, KeyId, StoreError, Workspace};

use crate::{
    Engine, ServiceError,
    listing::{List, Page, PageRequest},
    store::{Store, decode, insert},
};

const KEYS: List = List { name: "keys", descending: false };
/// How long a process trusts a key that it has read. A read for each request would make a busy key's item hot.
const TRUSTED_FOR: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Admin,
    Submitter,
    Reviewer,
}

impl fmt::Display for Role {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// Who is asking.
#[derive(Debug, Clone)]
pub struct Principal {
    pub workspace: Workspace,
    pub role: Role,
    /// For the audit trail.
    pub name: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ApiKey {
    pub key_id: KeyId,
    pub workspace: Workspace,
    pub role: Role,
    pub name: Option<String>,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub revoked_at: Option<Timestamp>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct KeyRequest {
    pub role: Role,
    /// Who or what uses the key, in at most 100 characters.
    pub name: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct NewKey {
    /// Shown this once.
    pub key: String,
    #[serde(flatten)]
    pub details: ApiKey,
}

#[derive(Serialize, Deserialize)]
struct StoredKey {
    details: ApiKey,
    sha256: Digest,
}

pub async fn create(store: &Store, KeyRequest { role, name }: KeyRequest) -> Result<NewKey, ServiceError> {
    if name.as_ref().is_some_and(|name| name.chars().count() > 100 || name.contains(char::is_control)) {
        return Err(ServiceError::Invalid("a key's name has at most 100 printable characters".into()));
    }
    let (workspace, key_id) = (store.workspace().clone(), KeyId::new(store.entropy()));
    let key = format!("vouch_{workspace}_{key_id}_{}", store.entropy().hex(32));
    let place = KEYS.key(key_id.as_str());
    let details = ApiKey { key_id, workspace, role, name, created_at: store.now(), revoked_at: None };
    let stored = StoredKey { details, sha256: Digest::of(&key) };
    if !store.commit(vec![insert(place, &stored)]).await? {
        return Err(StoreError::Unavailable("the key id is taken".into()).into());
    }
    Ok(NewKey { key, details: stored.details })
}

/// The workspace and key id that a key claims to have.
pub fn parse(key: &str) -> Option<(Workspace, KeyId)> {
    let (named, _secret) = key.strip_prefix("vouch_")?.rsplit_once('_')?;
    let (workspace, key_id) = named.rsplit_once('_')?;
    Some((workspace.parse().ok()?, key_id.parse().ok()?))
}

pub async fn authenticate(engine: &Arc<Engine>, key: &str) -> Result<Option<Principal>, StoreError> {
    let Some((workspace, key_id)) = parse(key) else { return Ok(None) };
    principal(&engine.store(workspace), &key_id, &Digest::of(key)).await
}

/// `None` unless the key has this hash and has not been revoked.
pub(crate) async fn principal(store: &Store, key_id: &KeyId, sha256: &Digest) -> Result<Option<Principal>, StoreError> {
    let (trusted, name, now) = (&store.engine.trusted_keys, (store.workspace().clone(), sha256.clone()), store.now());
    if let Some((_, principal)) = trusted.get(&name).filter(|(since, _)| (*since..*since + TRUSTED_FOR).contains(&now))
    {
        return Ok(Some(principal));
    }
    let stored: Option<StoredKey> = store.record(KEYS.key(key_id.as_str())).await?;
    // Comparing hashes leaks nothing through timing that would help to find the key.
    let valid = stored.filter(|stored| stored.sha256 == *sha256 && stored.details.revoked_at.is_none());
    let principal = valid.map(|StoredKey { details, .. }| Principal {
        workspace: details.workspace,
        role: details.role,
        name: details.name.map_or_else(|| format!("key {key_id}"), |name| format!("{name} (key {key_id})")),
    });
    Ok(principal.inspect(|principal| trusted.insert(name, (now, principal.clone()))))
}

pub async fn list(store: &Store, request: &PageRequest) -> Result<Page<ApiKey>, ServiceError> {
    let Page { entries, next_cursor } = KEYS.page::<StoredKey>(store, request).await?;
    Ok(Page { entries: entries.into_iter().map(|stored| stored.details).collect(), next_cursor })
}

/// Answers only once no process trusts the key any more.
pub async fn revoke(store: &Store, key_id: &KeyId) -> Result<ApiKey, ServiceError> {
    let mut rounds = store.rounds();
    loop {
        let item = store.item(KEYS.key(key_id.as_str())).await?;
        let item = item.ok_or_else(|| ServiceError::NotFound(format!("key {key_id}")))?;
        let mut stored: StoredKey = decode(&item)?;
        stored.details.revoked_at.get_or_insert_with(|| store.now());
        if store.commit(vec![store.replace(item.key.clone(), Some(&item), &stored)]).await? {
            store.clock().sleep(TRUSTED_FOR).await;
            return Ok(stored.details);
        }
        rounds.again().await?;
    }
}

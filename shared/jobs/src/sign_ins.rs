//! A browser's stand-in for a key, so that the key itself is kept nowhere in the browser. It ends when the key is revoked.

use std::{sync::Arc, time::Duration};

use vouch_core::{
    Digest, KeyId, StoreError, Workspace,
    ports::{Condition, Item, Key, Write},
};

use crate::{
    Engine,
    keys::{self, Principal},
    store::{Store, item},
};

pub const LIFE: Duration = Duration::from_secs(12 * 3_600);

/// Only the hash of a token is stored.
fn place(engine: &Arc<Engine>, token: &str) -> Option<(Store, Key)> {
    let workspace: Workspace = token.rsplit_once('_')?.0.parse().ok()?;
    Some((engine.store(workspace), Key::new(format!("sign-in#{}", Digest::of(token)), "key")))
}

/// Returns a new token and whom it stands for, unless the key is no good.
pub async fn start(engine: &Arc<Engine>, key: &str) -> Result<Option<(String, Principal)>, StoreError> {
    let Some((principal, (workspace, key_id))) = keys::authenticate(engine, key).await?.zip(keys::parse(key)) else {
        return Ok(None);
    };
    let token = format!("{workspace}_{}", engine.ports.entropy.hex(32));
    let Some((store, place)) = place(engine, &token) else { return Ok(None) };
    let stored = Item { expires_at: Some(store.now() + LIFE), ..item(place, "", &(key_id, Digest::of(key))) };
    Ok(store.commit(vec![Write::Put(stored, Condition::Absent)]).await?.then_some((token, principal)))
}

pub async fn authenticate(engine: &Arc<Engine>, token: &str) -> Result<Option<Principal>, StoreError> {
    let Some((store, place)) = place(engine, token) else { return Ok(None) };
    match store.record::<(KeyId, Digest)>(place).await? {
        Some((key_id, sha256)) => keys::principal(&store, &key_id, &sha256).await,
        None => Ok(None),
    }
}

pub async fn end(engine: &Arc<Engine>, token: &str) -> Result<(), StoreError> {
    let Some((store, place)) = place(engine, token) else { return Ok(()) };
    store.commit_all(vec![Write::Delete(place, None)]).await
}

/// What a page must send back with each change. Another site can neither read nor work it out.
pub fn csrf_token(token: &str) -> Digest {
    Digest::of(format!("csrf {token}"))
}

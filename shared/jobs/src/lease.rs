//! Keeps a message that is delivered twice from starting a task that still runs, and paying for it twice.

use std::time::Duration;

use jiff::Timestamp;
use vouch_core::{
    StoreError,
    ports::{Item, Key, Write},
};

use crate::store::{Store, item, unchanged};

/// Also how long a task waits after its worker was killed.
const LIFE: Duration = Duration::from_secs(10);
const HEARTBEAT: Duration = Duration::from_secs(3);

pub struct Lease<'a> {
    store: &'a Store,
    key: Key,
    holder: String,
}

impl<'a> Lease<'a> {
    /// Fails with the time at which to ask again.
    pub async fn take(store: &'a Store, key: Key) -> Result<Result<Lease<'a>, Timestamp>, StoreError> {
        let lease = Lease { store, key, holder: store.entropy().hex(8) };
        Ok(if lease.renew().await? { Ok(lease) } else { Err(store.now() + HEARTBEAT) })
    }

    async fn renew(&self) -> Result<bool, StoreError> {
        let stored = self.store.item(self.key.clone()).await?;
        if stored.as_ref().is_some_and(|stored| stored.tag != self.holder) {
            return Ok(false);
        }
        let renewed = Item { expires_at: Some(self.store.now() + LIFE), ..item(self.key.clone(), &self.holder, &()) };
        self.store.commit(vec![Write::Put(renewed, unchanged(stored.as_ref()))]).await
    }

    /// Ends only if another worker has taken over.
    pub async fn keep(&self) {
        loop {
            self.store.clock().sleep(HEARTBEAT).await;
            if let Ok(false) = self.renew().await
                && let Ok(Some(stored)) = self.store.item(self.key.clone()).await
                && stored.tag != self.holder
            {
                return;
            }
        }
    }

    /// If this fails, the lease runs out by itself.
    pub async fn release(self) {
        let _ = self.store.commit(vec![Write::Delete(self.key, Some(self.holder))]).await;
    }
}

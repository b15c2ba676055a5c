//! One workspace's view of the table and the blobs, in typed and versioned records.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use futures::future::join_all;
use jiff::{Timestamp, civil::Date, tz::Offset};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::value::RawValue;
use vouch_core::{
    Digest, FORMAT_VERSION, Message, StoreError, Workspace,
    clock::{Clock, Entropy},
    limits,
    ports::{BlobRef, Condition, Item, Key, Query, SignedUpload, Write},
};

use vouch_telemetry::{Kind, Span};

pub use crate::payload::{INLINE_BYTES, INLINE_LIST_BYTES, Json, Payload};
use crate::{
    Engine,
    job::Job,
    scope::{self, Scope},
};

/// How long a signed address works.
pub const SIGNED_FOR: Duration = Duration::from_secs(600);

#[derive(Clone)]
pub struct Store {
    pub(crate) engine: Arc<Engine>,
    workspace: Workspace,
    /// Set in the handle that an analysis gets.
    scope: Option<Arc<Scope>>,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u32,
    record: T,
}

pub fn to_json(value: &impl Serialize) -> Box<RawValue> {
    serde_json::value::to_raw_value(value).expect("stored values have string keys")
}

/// Unlike [`to_json`], it does not parse what it has written.
pub fn to_text(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("stored values have string keys")
}

pub fn from_json<'a, T: Deserialize<'a>>(json: &'a [u8]) -> Result<T, StoreError> {
    // Checking the text once is quicker than letting the parser check each string.
    let text = str::from_utf8(json).map_err(|error| StoreError::Unreadable(error.to_string()))?;
    // The parser's own message may quote the content, and this one ends up in logs.
    serde_json::from_str(text)
        .map_err(|error| StoreError::Unreadable(format!("unexpected JSON at column {}", error.column())))
}

pub fn item(key: Key, tag: impl ToString, record: &impl Serialize) -> Item {
    let body = to_text(&Versioned { format: FORMAT_VERSION, record });
    Item { key, tag: tag.to_string(), body, count: 0, expires_at: None }
}

/// Creates a record that never changes.
pub fn insert(key: Key, record: &impl Serialize) -> Write {
    Write::Put(item(key, "", record), Condition::Absent)
}

/// The condition that `item` is still as it was read.
pub fn unchanged(item: Option<&Item>) -> Condition {
    item.map_or(Condition::Absent, |item| Condition::Tag(item.tag.clone()))
}

pub fn decode<T: DeserializeOwned>(item: &Item) -> Result<T, StoreError> {
    let stored: Versioned<T> = from_json(item.body.as_bytes())?;
    if stored.format > FORMAT_VERSION {
        return Err(StoreError::Unreadable(format!("a record has the newer format {}", stored.format)));
    }
    Ok(stored.record)
}

/// `size` is in items, or for a blob in bytes.
async fn traced<T>(
    name: &str,
    size: usize,
    call: impl Future<Output = Result<T, StoreError>>,
) -> Result<T, StoreError> {
    let span = Span::child(Kind::Client, name);
    span.number("vouch.size", size);
    call.await.inspect_err(|error| match error {
        StoreError::ConditionFailed { .. } => {}
        StoreError::Unavailable(_) => span.fail("unavailable"),
        StoreError::Refused(_) | StoreError::Unreadable(_) => span.fail("refused"),
    })
}

impl Store {
    pub(crate) fn new(engine: Arc<Engine>, workspace: Workspace) -> Self {
        Self { engine, workspace, scope: None }
    }

    pub fn scoped_to(&self, job: &Job) -> Self {
        Self { scope: Some(Arc::new(Scope::of(job))), ..self.unscoped() }
    }

    pub(crate) fn unscoped(&self) -> Self {
        Self::new(self.engine.clone(), self.workspace.clone())
    }

    /// Every call of a port passes here first.
    async fn permit(&self, place: &str) -> Result<(), StoreError> {
        match &self.scope {
            Some(scope) => scope.permit(self, place).await,
            None => Ok(()),
        }
    }

    pub fn workspace(&self) -> &Workspace {
        &self.workspace
    }

    pub fn clock(&self) -> &dyn Clock {
        &*self.engine.ports.clock
    }

    pub fn now(&self) -> Timestamp {
        self.clock().now()
    }

    pub fn today(&self) -> Date {
        Offset::UTC.to_datetime(self.now()).date()
    }

    pub fn entropy(&self) -> &dyn Entropy {
        &*self.engine.ports.entropy
    }

    pub async fn items(&self, keys: &[Key]) -> Result<Vec<Option<Item>>, StoreError> {
        if keys.is_empty() {
            return Ok(Vec::new());
        }
        for key in keys {
            self.permit(&key.partition).await?;
        }
        traced("table get", keys.len(), self.engine.ports.table.get(&self.workspace, keys)).await
    }

    pub async fn item(&self, key: Key) -> Result<Option<Item>, StoreError> {
        Ok(self.items(&[key]).await?.pop().flatten())
    }

    pub async fn record<T: DeserializeOwned>(&self, key: Key) -> Result<Option<T>, StoreError> {
        self.item(key).await?.as_ref().map(decode).transpose()
    }

    pub async fn records<T: DeserializeOwned>(&self, keys: &[Key]) -> Result<Vec<Option<T>>, StoreError> {
        self.items(keys).await?.iter().map(|item| item.as_ref().map(decode).transpose()).collect()
    }

    pub async fn query_items(&self, query: &Query) -> Result<Vec<Item>, StoreError> {
        self.permit(&query.partition).await?;
        traced("table query", 1, self.engine.ports.table.query(&self.workspace, query)).await
    }

    pub async fn query<T: DeserializeOwned>(&self, query: &Query) -> Result<Vec<T>, StoreError> {
        self.query_items(query).await?.iter().map(decode).collect()
    }

    /// `false` if a condition did not hold, so that the caller reads again.
    pub async fn commit(&self, mut writes: Vec<Write>) -> Result<bool, StoreError> {
        for write in &writes {
            let place = match write {
                Write::Publish(envelope) if envelope.message == Message::Embed => scope::MEMORY,
                _ => write.key().map_or("the outbox", |key| &key.partition),
            };
            self.permit(place).await?;
        }
        for write in &mut writes {
            if let Write::Publish(envelope) = write {
                envelope.sent_at = Some(self.now());
            }
        }
        match traced("table transact", writes.len(), self.engine.ports.table.transact(&self.workspace, writes)).await {
            Ok(()) => Ok(true),
            Err(StoreError::ConditionFailed { .. }) => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// `false` if a condition did not hold. Some of the others, also later ones, may then have committed.
    pub async fn commit_each(&self, transactions: Vec<Vec<Write>>) -> Result<bool, StoreError> {
        let mut left = transactions.into_iter();
        while left.len() > 0 {
            let together = left.by_ref().take(self.engine.ports.table.transactions_at_once());
            // All are awaited, so that none commits after the caller has read again.
            let outcomes = join_all(together.map(|writes| self.commit(writes))).await;
            if outcomes.into_iter().collect::<Result<Vec<bool>, _>>()?.contains(&false) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// For writes that do not depend on each other, however many they are.
    pub async fn commit_all(&self, writes: Vec<Write>) -> Result<(), StoreError> {
        for batch in writes.chunks(limits::TRANSACTION_WRITES) {
            self.commit(batch.to_vec()).await?;
        }
        Ok(())
    }

    /// Replaces `old` unless someone else has.
    pub fn replace(&self, key: Key, old: Option<&Item>, record: &impl Serialize) -> Write {
        Write::Put(item(key, self.entropy().hex(8), record), unchanged(old))
    }

    pub fn rounds(&self) -> Rounds {
        Rounds { store: self.clone(), lost: 0 }
    }

    pub async fn put_blob(&self, folder: &str, content: Bytes) -> Result<BlobRef, StoreError> {
        let blob = BlobRef { folder: folder.to_owned(), sha256: Digest::of(&content), bytes: content.len() };
        self.put_hashed(&blob, content).await?;
        Ok(blob)
    }

    pub(crate) async fn put_hashed(&self, blob: &BlobRef, content: Bytes) -> Result<(), StoreError> {
        self.permit(&blob.folder).await?;
        traced("blob put", blob.bytes, self.engine.ports.blobs.put(&self.workspace, blob, content)).await
    }

    /// Content that does not match its hash counts as missing.
    pub async fn find_blob(&self, blob: &BlobRef) -> Result<Option<Bytes>, StoreError> {
        self.permit(&blob.folder).await?;
        let content = traced("blob get", blob.bytes, self.engine.ports.blobs.get(&self.workspace, blob)).await?;
        Ok(content.filter(|content| Digest::of(content) == blob.sha256))
    }

    pub async fn blob(&self, blob: &BlobRef) -> Result<Bytes, StoreError> {
        let missing = || StoreError::Unreadable(format!("the blob {} was deleted or is damaged", blob.sha256));
        self.find_blob(blob).await?.ok_or_else(missing)
    }

    pub async fn delete_blobs(&self, folder: &str) -> Result<(), StoreError> {
        self.permit(folder).await?;
        self.engine.ports.blobs.delete_folder(&self.workspace, folder).await
    }

    pub(crate) async fn sign_upload(&self, blob: &BlobRef) -> Result<Option<SignedUpload>, StoreError> {
        self.permit(&blob.folder).await?;
        self.engine.ports.blobs.sign_upload(&self.workspace, blob, SIGNED_FOR).await
    }

    pub async fn sign_download(&self, blob: &BlobRef) -> Result<Option<String>, StoreError> {
        self.permit(&blob.folder).await?;
        self.engine.ports.blobs.sign_download(&self.workspace, blob, SIGNED_FOR).await
    }
}

/// Paces a loop of read, decide and conditional write.
pub struct Rounds {
    store: Store,
    lost: u32,
}

impl Rounds {
    /// Call after a lost race. Gives up, as a transient error, after about ten seconds of losses.
    pub async fn again(&mut self) -> Result<(), StoreError> {
        self.lost += 1;
        match self.lost {
            ..=3 => {}
            4..=80 => {
                let pause = self.store.entropy().jitter(Duration::from_millis(1 << (self.lost - 2).min(8)));
                self.store.clock().sleep(pause).await;
            }
            _ => return Err(StoreError::Unavailable("too many writers compete for one record".into())),
        }
        Ok(())
    }
}

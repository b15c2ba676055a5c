//! Uploaded documents. New bytes make a new version, and a version never changes.

use std::collections::BTreeMap;

use bytes::Bytes;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;
use vouch_core::{
    Digest, DocumentId, StoreError, limits,
    ports::{BlobRef, Item, Key, Query, Write},
};

use crate::{
    ServiceError,
    deletion::{Tombstone, tombstone_key},
    listing::{List, Page, PageRequest},
    schedules::arrivals,
    store::{Store, decode, insert, unchanged},
};

const ZIP_SIGNATURE: &[u8] = b"PK\x03\x04";
pub(crate) const HANDLE_DIGITS: usize = 32;
pub(crate) const LATEST: List = List { name: "documents", descending: false };

/// One version of a document, as a job refers to it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Pinned {
    pub document_id: DocumentId,
    pub version: u32,
    pub kind: String,
    pub sha256: Digest,
    pub bytes: usize,
    /// Whose document this is, if the upload said so.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub supplier: Option<String>,
    /// The heading of a catalog's price column, if the upload named it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub price_column: Option<String>,
    /// It may be an archive of other documents.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_zip: bool,
    /// The stored archive that it was unpacked from, whose version it shares.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub archive: Option<DocumentId>,
    /// How often a document of this id has been deleted before.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub generation: u32,
}

fn is_zero(number: &u32) -> bool {
    *number == 0
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Document {
    #[serde(flatten)]
    pub pinned: Pinned,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
}

impl Pinned {
    pub fn source_id(&self) -> String {
        format!("{}@{}", self.document_id, self.version)
    }

    pub fn blob(&self) -> BlobRef {
        BlobRef { folder: self.folder(), sha256: self.sha256.clone(), bytes: self.bytes }
    }

    pub fn folder(&self) -> String {
        folder(self.stored_as(), self.generation)
    }

    /// The id under which new versions of it arrive.
    pub fn stored_as(&self) -> &DocumentId {
        self.archive.as_ref().unwrap_or(&self.document_id)
    }

    /// A file in this archive. It is kept in the archive's folder, and deleted with it.
    pub fn member(&self, document_id: DocumentId, sha256: Digest, bytes: usize) -> Pinned {
        Pinned { document_id, sha256, bytes, is_zip: false, archive: Some(self.document_id.clone()), ..self.clone() }
    }
}

/// Stands for an id in keys and paths.
pub(crate) fn handle(id: &DocumentId) -> String {
    Digest::of(id.as_str()).as_str()[..HANDLE_DIGITS].to_owned()
}

pub(crate) fn partition(id: &DocumentId) -> String {
    format!("documents/{}", handle(id))
}

pub(crate) fn folder(id: &DocumentId, generation: u32) -> String {
    format!("{}/{generation}", partition(id))
}

/// The document that a partition or a folder belongs to.
pub(crate) fn handle_in(place: &str) -> Option<&str> {
    place.strip_prefix("documents/")?.split('/').next()
}

fn version_key(id: &DocumentId, version: u32) -> Key {
    Key::new(partition(id), format!("version#{version:010}"))
}

/// Of a version's own record, or of one that was derived from it.
pub(crate) fn version_of(key: &Key) -> Option<u32> {
    key.sort.split('#').nth(1)?.parse().ok()
}

/// What the next version under an id follows.
pub(crate) struct Head {
    item: Option<Item>,
    latest: Option<Document>,
    tombstone: Option<Item>,
    version: u32,
    pub generation: u32,
}

pub(crate) async fn head(store: &Store, id: &DocumentId) -> Result<Head, StoreError> {
    let mut items = store.items(&[LATEST.key(id.as_str()), tombstone_key(id)]).await?;
    let (tombstone, item) = (items.pop().flatten(), items.pop().flatten());
    let latest: Option<Document> = item.as_ref().map(decode).transpose()?;
    let deleted: Tombstone = tombstone.as_ref().map(decode).transpose()?.unwrap_or_default();
    let (version, generation) = latest.as_ref().map_or((deleted.last_version, deleted.next_generation), |latest| {
        (latest.pinned.version, latest.pinned.generation)
    });
    Ok(Head { item, latest, tombstone, version, generation })
}

pub struct Upload {
    pub document_id: DocumentId,
    pub kind: String,
    pub supplier: Option<String>,
    pub price_column: Option<String>,
}

pub enum Content {
    Sent(Bytes),
    /// Already at the address that `POST /uploads` gave.
    Uploaded(Digest),
}

pub fn check_size(bytes: usize) -> Result<(), ServiceError> {
    if bytes > limits::DOCUMENT_BYTES {
        return Err(ServiceError::TooLarge(format!("a document has at most {} MB", limits::DOCUMENT_BYTES >> 20)));
    }
    Ok(())
}

impl Upload {
    fn check(&self, store: &Store) -> Result<(), ServiceError> {
        let kinds: Vec<&str> =
            store.engine.analyses().flat_map(|analysis| analysis.document_kinds()).copied().collect();
        if !kinds.contains(&self.kind.as_str()) {
            return Err(ServiceError::Invalid(format!("kind must be one of: {}", kinds.join(", "))));
        }
        for (field, name) in [("supplier", &self.supplier), ("price_column", &self.price_column)] {
            if name.as_ref().is_some_and(|name| name.trim().is_empty() || name.len() > 256) {
                return Err(ServiceError::Invalid(format!("{field} must have 1 to 256 bytes")));
            }
        }
        Ok(())
    }
}

/// Returns the latest version, and whether this call made it.
pub async fn put(store: &Store, upload: Upload, content: Content) -> Result<(Document, bool), ServiceError> {
    upload.check(store)?;
    let Upload { document_id, kind, supplier, price_column } = upload;
    let (sha256, sent) = match content {
        Content::Sent(content) => (Digest::of(&content), Some(content)),
        Content::Uploaded(sha256) => (sha256, None),
    };
    let bytes = sent.as_ref().map_or(0, Bytes::len);
    check_size(bytes)?;
    let is_zip = sent.as_ref().is_some_and(|content| content.starts_with(ZIP_SIGNATURE));
    let mut pinned = Pinned {
        document_id,
        version: 0,
        kind,
        sha256,
        bytes,
        supplier,
        price_column,
        is_zip,
        archive: None,
        generation: 0,
    };
    let mut rounds = store.rounds();
    loop {
        let head = head(store, &pinned.document_id).await?;
        (pinned.version, pinned.generation) = (head.version, head.generation);
        if sent.is_none() {
            let missing = || ServiceError::Invalid("nothing with this hash was uploaded for this document".into());
            let content = store.find_blob(&pinned.blob()).await?.ok_or_else(missing)?;
            (pinned.bytes, pinned.is_zip) = (content.len(), content.starts_with(ZIP_SIGNATURE));
            check_size(pinned.bytes)?;
        }
        let was_reference = match head.latest {
            Some(same) if same.pinned == pinned => return Ok((same, false)),
            latest => latest.is_some_and(|latest| !store.engine.is_subject(&latest.pinned.kind)),
        };
        if let Some(content) = &sent {
            store.put_hashed(&pinned.blob(), content.clone()).await?;
        }
        pinned.version += 1;
        let (id, document) = (&pinned.document_id, Document { pinned: pinned.clone(), created_at: store.now() });
        let mut writes = arrivals::enter(store, &pinned, was_reference);
        writes.push(store.replace(LATEST.key(id.as_str()), head.item.as_ref(), &document));
        writes.push(insert(version_key(id, pinned.version), &document));
        if head.item.is_none() {
            writes.push(Write::Check(tombstone_key(id), unchanged(head.tombstone.as_ref())));
        }
        if store.commit(writes).await? {
            return Ok((document, true));
        }
        rounds.again().await?;
    }
}

pub(crate) fn key(id: &DocumentId, version: Option<u32>) -> Key {
    version.map_or_else(|| LATEST.key(id.as_str()), |version| version_key(id, version))
}

/// The latest version, unless one is named.
pub async fn get(store: &Store, id: &DocumentId, version: Option<u32>) -> Result<Document, ServiceError> {
    store.record(key(id, version)).await?.ok_or_else(|| ServiceError::NotFound(describe(id, version)))
}

/// `None` for a deleted document. It reaches beyond a job's scope, because a number tells nothing of the content.
pub async fn latest_versions(store: &Store, ids: &[&DocumentId]) -> Result<Vec<Option<u32>>, StoreError> {
    let latest = store.unscoped().records::<Document>(&ids.iter().map(|id| key(id, None)).collect::<Vec<_>>()).await?;
    Ok(latest.into_iter().map(|document| Some(document?.pinned.version)).collect())
}

pub async fn list(store: &Store, request: &PageRequest) -> Result<Page<Document>, ServiceError> {
    LATEST.page(store, request).await
}

/// The documents that jobs only consult, such as catalogs.
pub async fn list_references(store: &Store, request: &PageRequest) -> Result<Page<Document>, ServiceError> {
    let Page { entries, next_cursor } = arrivals::REFERENCES.page::<DocumentId>(store, request).await?;
    let latest = store.records(&entries.iter().map(|id| key(id, None)).collect::<Vec<_>>()).await?;
    Ok(Page { entries: latest.into_iter().flatten().collect(), next_cursor })
}

/// The version of each document, in the order of their ids.
pub(crate) async fn pin(
    store: &Store,
    wanted: &BTreeMap<&DocumentId, Option<u32>>,
) -> Result<Vec<Pinned>, ServiceError> {
    let keys: Vec<Key> = wanted.iter().map(|(id, version)| key(id, *version)).collect();
    let found = store.records::<Document>(&keys).await?.into_iter().zip(wanted);
    found
        .map(|(document, (id, version))| {
            let unknown = || ServiceError::Invalid(format!("there is no {}: upload it first", describe(id, *version)));
            document.map(|document| document.pinned).ok_or_else(unknown)
        })
        .collect()
}

fn describe(id: &DocumentId, version: Option<u32>) -> String {
    version.map_or_else(|| format!("document '{id}'"), |version| format!("version {version} of document '{id}'"))
}

fn derived_key(document: &Pinned, tool: &str) -> Key {
    let member = document.archive.as_ref().map(|_| handle(&document.document_id) + "#").unwrap_or_default();
    Key::new(partition(document.stored_as()), format!("derived#{:010}#{member}{tool}", document.version))
}

/// What the tools whose names begin with `prefix` made of the document, in the order of their names.
pub async fn all_derived(store: &Store, document: &Pinned, prefix: &str) -> Result<Vec<BlobRef>, StoreError> {
    let Key { partition, sort } = derived_key(document, prefix);
    store.query(&Query::all(partition, sort)).await
}

/// What `tool` made of each document in an earlier job. `tool` includes its version.
pub async fn derived(
    store: &Store,
    documents: &[Pinned],
    tool: impl Fn(&Pinned) -> String,
) -> Result<Vec<Option<BlobRef>>, StoreError> {
    store.records(&documents.iter().map(|document| derived_key(document, &tool(document))).collect::<Vec<_>>()).await
}

pub async fn find_derived(store: &Store, document: &Pinned, tool: &str) -> Result<Option<BlobRef>, StoreError> {
    store.record(derived_key(document, tool)).await
}

/// Tools are deterministic, so the loser of a race has made the same blob as the winner.
pub async fn keep_derived(
    store: &Store,
    document: &Pinned,
    tool: &str,
    json: Box<RawValue>,
) -> Result<BlobRef, StoreError> {
    let blob = store.put_json(&document.folder(), json.into()).await?;
    store.commit(vec![insert(derived_key(document, tool), &blob)]).await?;
    Ok(blob)
}

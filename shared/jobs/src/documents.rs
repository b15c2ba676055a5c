//! Uploaded documents. New bytes make a new version, and a version never changes.

use std::collections::BTreeMap;

use bytes::Bytes;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;
use vouch_core::{
    Digest, DocumentId, StoreError, limits,
    ports::{BlobRef, Key},
};

use crate::{
    ServiceError,
    listing::{List, Page, PageRequest},
    store::{Store, decode, insert},
};

const LATEST: List = List { name: "documents", descending: false };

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
        blob_of(&self.document_id, self.sha256.clone(), self.bytes)
    }

    pub fn folder(&self) -> String {
        folder(&self.document_id)
    }
}

/// Names both the document's partition and its blobs' folder.
fn folder(id: &DocumentId) -> String {
    format!("documents/{}", &Digest::of(id.as_str()).as_str()[..32])
}

pub(crate) fn blob_of(id: &DocumentId, sha256: Digest, bytes: usize) -> BlobRef {
    BlobRef { folder: folder(id), sha256, bytes }
}

fn version_key(id: &DocumentId, version: u32) -> Key {
    Key::new(folder(id), format!("version#{version:010}"))
}

pub struct Upload {
    pub document_id: DocumentId,
    pub kind: String,
    pub supplier: Option<String>,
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
        if self.supplier.as_ref().is_some_and(|name| name.trim().is_empty() || name.len() > 256) {
            return Err(ServiceError::Invalid("supplier must have 1 to 256 bytes".into()));
        }
        Ok(())
    }
}

/// Returns the latest version, and whether this call made it.
pub async fn put(store: &Store, upload: Upload, content: Content) -> Result<(Document, bool), ServiceError> {
    upload.check(store)?;
    let Upload { document_id, kind, supplier } = upload;
    let (sha256, bytes, mut unsaved) = match content {
        Content::Sent(content) => (Digest::of(&content), content.len(), Some(content)),
        Content::Uploaded(sha256) => {
            let content = store.find_blob(&blob_of(&document_id, sha256.clone(), 0)).await?;
            let missing = || ServiceError::Invalid("nothing with this hash was uploaded for this document".into());
            (sha256, content.ok_or_else(missing)?.len(), None)
        }
    };
    check_size(bytes)?;
    let key = LATEST.key(document_id.as_str());
    let mut pinned = Pinned { document_id, version: 0, kind, sha256, bytes, supplier };
    let mut rounds = store.rounds();
    loop {
        let head = store.item(key.clone()).await?;
        let latest: Option<Document> = head.as_ref().map(decode).transpose()?;
        pinned.version = latest.as_ref().map_or(0, |latest| latest.pinned.version);
        if let Some(same) = latest.filter(|latest| latest.pinned == pinned) {
            return Ok((same, false));
        }
        if let Some(content) = unsaved.take() {
            store.put_hashed(&pinned.blob(), content).await?;
        }
        pinned.version += 1;
        let document = Document { pinned: pinned.clone(), created_at: store.now() };
        let version = insert(version_key(&pinned.document_id, pinned.version), &document);
        if store.commit(vec![store.replace(key.clone(), head.as_ref(), &document), version]).await? {
            return Ok((document, true));
        }
        rounds.again().await?;
    }
}

fn key(id: &DocumentId, version: Option<u32>) -> Key {
    version.map_or_else(|| LATEST.key(id.as_str()), |version| version_key(id, version))
}

/// The latest version, unless one is named.
pub async fn get(store: &Store, id: &DocumentId, version: Option<u32>) -> Result<Document, ServiceError> {
    store.record(key(id, version)).await?.ok_or_else(|| ServiceError::NotFound(describe(id, version)))
}

pub async fn list(store: &Store, request: &PageRequest) -> Result<Page<Document>, ServiceError> {
    LATEST.page(store, request).await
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
    Key::new(document.folder(), format!("derived#{:010}#{tool}", document.version))
}

/// What `tool` made of each document in an earlier job. `tool` includes its version.
pub async fn derived(store: &Store, documents: &[Pinned], tool: &str) -> Result<Vec<Option<BlobRef>>, StoreError> {
    store.records(&documents.iter().map(|document| derived_key(document, tool)).collect::<Vec<_>>()).await
}

/// Tools are deterministic, so the loser of a race has made the same blob as the winner.
pub async fn keep_derived(
    store: &Store,
    document: &Pinned,
    tool: &str,
    json: Box<RawValue>,
) -> Result<BlobRef, StoreError> {
    let blob = store.put_json(&document.folder(), json).await?;
    store.commit(vec![insert(derived_key(document, tool), &blob)]).await?;
    Ok(blob)
}

//! Addresses for files that are too large for the gateway. An address takes one known content and nothing else.

use std::collections::BTreeMap;

use bytes::Bytes;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use vouch_core::{
    Digest, DocumentId,
    ports::{BlobRef, Condition, Item, Key, Write},
};

use crate::{
    ServiceError,
    documents::{self, check_size},
    store::{SIGNED_FOR, Store, item},
};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct UploadRequest {
    pub document_id: DocumentId,
    pub sha256: Digest,
    pub bytes: usize,
}

/// PUT the file here with these headers and no key. Then name it with `PUT /documents/{id}?kind=…&upload=<sha256>`.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct UploadAddress {
    /// Absolute, or relative to the API's address.
    pub url: String,
    pub headers: BTreeMap<String, String>,
    #[schema(value_type = String, format = DateTime)]
    pub expires_at: Timestamp,
}

fn ticket_key(ticket: &str) -> Key {
    Key::new(format!("upload#{}", Digest::of(ticket)), "ticket")
}

pub async fn address(store: &Store, request: UploadRequest) -> Result<UploadAddress, ServiceError> {
    check_size(request.bytes)?;
    let folder =
        documents::folder(&request.document_id, documents::head(store, &request.document_id).await?.generation);
    let blob = BlobRef { folder, sha256: request.sha256, bytes: request.bytes };
    let expires_at = store.now() + SIGNED_FOR;
    if let Some(signed) = store.sign_upload(&blob).await? {
        return Ok(UploadAddress { url: signed.url, headers: signed.headers, expires_at });
    }
    let ticket = store.entropy().hex(32);
    let stored = Item { expires_at: Some(expires_at), ..item(ticket_key(&ticket), "", &blob) };
    store.commit(vec![Write::Put(stored, Condition::Absent)]).await?;
    Ok(UploadAddress { url: format!("/uploads/{}/{ticket}", store.workspace()), headers: BTreeMap::new(), expires_at })
}

/// The blob that a ticket stands for, where the API itself takes the upload.
pub async fn expected(store: &Store, ticket: &str) -> Result<BlobRef, ServiceError> {
    store.record(ticket_key(ticket)).await?.ok_or_else(|| ServiceError::NotFound("such upload address".into()))
}

pub async fn receive(store: &Store, expected: &BlobRef, content: Bytes) -> Result<(), ServiceError> {
    if Digest::of(&content) != expected.sha256 {
        return Err(ServiceError::Invalid("the content does not have the hash that was announced".into()));
    }
    Ok(store.put_hashed(expected, content).await?)
}

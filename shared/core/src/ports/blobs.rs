use std::{collections::BTreeMap, time::Duration};

use async_trait::async_trait;
use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::{Digest, StoreError, Workspace};

/// A blob is named by its content, within the folder of the job or document that owns it.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct BlobRef {
    pub folder: String,
    pub sha256: Digest,
    pub bytes: usize,
}

impl BlobRef {
    pub fn path(&self, workspace: &Workspace) -> String {
        format!("{workspace}/{}/{}", self.folder, self.sha256)
    }
}

/// Where to PUT exactly one blob, and the headers that the signature covers.
#[derive(Debug, Clone)]
pub struct SignedUpload {
    pub url: String,
    pub headers: BTreeMap<String, String>,
}

/// A put that returns `Ok` survives a power cut, and repeating it changes nothing.
#[async_trait]
pub trait Blobs: Send + Sync {
    async fn put(&self, workspace: &Workspace, blob: &BlobRef, content: Bytes) -> Result<(), StoreError>;

    async fn get(&self, workspace: &Workspace, blob: &BlobRef) -> Result<Option<Bytes>, StoreError>;

    /// Deletes every blob in the folder.
    async fn delete_folder(&self, workspace: &Workspace, folder: &str) -> Result<(), StoreError>;

    /// `None` if clients cannot reach this store, and so must go through the API.
    async fn sign_upload(&self, _: &Workspace, _: &BlobRef, _: Duration) -> Result<Option<SignedUpload>, StoreError> {
        Ok(None)
    }

    /// `None` if clients cannot reach this store, and so must go through the API.
    async fn sign_download(&self, _: &Workspace, _: &BlobRef, _: Duration) -> Result<Option<String>, StoreError> {
        Ok(None)
    }
}

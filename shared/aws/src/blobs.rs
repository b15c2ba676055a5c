//! The blob port on S3.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use aws_sdk_s3::{
    error::ProvideErrorMetadata, operation::put_object::builders::PutObjectFluentBuilder, presigning::PresigningConfig,
};
use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use vouch_core::{
    StoreError, Workspace, limits,
    ports::{BlobRef, Blobs, SignedUpload},
};

use crate::{
    Clients,
    errors::{Backoff, malformed, store_error},
};

pub struct S3Blobs {
    pub clients: Arc<Clients>,
    pub bucket: String,
}

impl S3Blobs {
    /// S3 refuses content that does not have the hash.
    fn put_request(&self, workspace: &Workspace, blob: &BlobRef) -> PutObjectFluentBuilder {
        let request = self.clients.of(workspace).s3.put_object().bucket(&self.bucket).key(blob.path(workspace));
        request.checksum_sha256(BASE64_STANDARD.encode(blob.sha256.to_bytes()))
    }
}

#[async_trait]
impl Blobs for S3Blobs {
    async fn put(&self, workspace: &Workspace, blob: &BlobRef, content: Bytes) -> Result<(), StoreError> {
        let mut backoff = Backoff::default();
        loop {
            let request = self.put_request(workspace, blob).if_none_match("*").body(content.clone().into());
            let Err(error) = request.send().await else { return Ok(()) };
            match error.code() {
                Some("PreconditionFailed") => return Ok(()),
                Some("ConditionalRequestConflict") => backoff.wait("other uploads keep conflicting").await?,
                _ => return Err(store_error(error)),
            }
        }
    }

    async fn get(&self, workspace: &Workspace, blob: &BlobRef) -> Result<Option<Bytes>, StoreError> {
        let request = self.clients.of(workspace).s3.get_object().bucket(&self.bucket).key(blob.path(workspace));
        let object = match request.send().await {
            Ok(object) => object,
            // S3 says this only to a role with s3:ListBucket. Others get a 403.
            Err(error) if error.code() == Some("NoSuchKey") => return Ok(None),
            Err(error) => return Err(store_error(error)),
        };
        // A client can announce a small upload and send a huge one with the right hash.
        if object.content_length > i64::try_from(blob.bytes.max(limits::DOCUMENT_BYTES)).ok() {
            return Ok(None);
        }
        let content = object.body.collect().await.map_err(|error| StoreError::Unavailable(error.to_string()))?;
        Ok(Some(content.into_bytes()))
    }

    async fn sign_upload(
        &self,
        workspace: &Workspace,
        blob: &BlobRef,
        life: Duration,
    ) -> Result<Option<SignedUpload>, StoreError> {
        let request = self.put_request(workspace, blob).content_length(blob.bytes.try_into().map_err(malformed)?);
        let signed =
            request.presigned(PresigningConfig::expires_in(life).map_err(malformed)?).await.map_err(store_error)?;
        let headers = signed.headers().map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        Ok(Some(SignedUpload { url: signed.uri().to_owned(), headers }))
    }

    async fn sign_download(
        &self,
        workspace: &Workspace,
        blob: &BlobRef,
        life: Duration,
    ) -> Result<Option<String>, StoreError> {
        let request = self.clients.of(workspace).s3.get_object().bucket(&self.bucket).key(blob.path(workspace));
        let signed =
            request.presigned(PresigningConfig::expires_in(life).map_err(malformed)?).await.map_err(store_error)?;
        Ok(Some(signed.uri().to_owned()))
    }
}

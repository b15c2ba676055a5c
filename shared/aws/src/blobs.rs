//! The blob port on S3.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use aws_sdk_s3::{
    error::ProvideErrorMetadata,
    operation::{get_object::builders::GetObjectFluentBuilder, put_object::builders::PutObjectFluentBuilder},
    presigning::PresigningConfig,
    primitives::ByteStream,
};
use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use vouch_core::{
    StoreError, Workspace, limits,
    ports::{BlobRef, Blobs, SignedUpload},
};

use crate::{
    Clients,
    errors::{Backoff, malformed, store_error},
};

pub struct S3Blobs(pub Arc<Clients>);

pub(crate) async fn collect(body: ByteStream) -> Result<Bytes, StoreError> {
    Ok(body.collect().await.map_err(|error| StoreError::Unavailable(error.to_string()))?.into_bytes())
}

impl S3Blobs {
    /// S3 refuses content that does not have the hash.
    async fn put_request(&self, workspace: &Workspace, blob: &BlobRef) -> Result<PutObjectFluentBuilder, StoreError> {
        let request =
            self.0.of(workspace).await?.s3.put_object().bucket(&self.0.access.bucket).key(blob.path(workspace));
        Ok(request.checksum_sha256(BASE64_STANDARD.encode(blob.sha256.to_bytes())))
    }

    async fn get_request(&self, workspace: &Workspace, blob: &BlobRef) -> Result<GetObjectFluentBuilder, StoreError> {
        Ok(self.0.of(workspace).await?.s3.get_object().bucket(&self.0.access.bucket).key(blob.path(workspace)))
    }

    async fn keys(&self, workspace: &Workspace, prefix: String) -> Result<Vec<String>, StoreError> {
        let request = self.0.of(workspace).await?.s3.list_objects_v2().bucket(&self.0.access.bucket).prefix(prefix);
        let pages = request.into_paginator().send().try_collect().await.map_err(store_error)?;
        Ok(pages
            .into_iter()
            .flat_map(|page| page.contents.unwrap_or_default())
            .filter_map(|object| object.key)
            .collect())
    }
}

#[async_trait]
impl Blobs for S3Blobs {
    async fn put(&self, workspace: &Workspace, blob: &BlobRef, content: Bytes) -> Result<(), StoreError> {
        let mut backoff = Backoff::default();
        loop {
            let request = self.put_request(workspace, blob).await?.if_none_match("*").body(content.clone().into());
            let Err(error) = request.send().await else { return Ok(()) };
            match error.code() {
                Some("PreconditionFailed") => return Ok(()),
                Some("ConditionalRequestConflict") => backoff.wait("other uploads keep conflicting").await?,
                _ => return Err(store_error(error)),
            }
        }
    }

    async fn get(&self, workspace: &Workspace, blob: &BlobRef) -> Result<Option<Bytes>, StoreError> {
        let object = match self.get_request(workspace, blob).await?.send().await {
            Ok(object) => object,
            Err(error) if error.code() == Some("NoSuchKey") => return Ok(None),
            // S3 admits that an object is missing only to those who may list the whole bucket.
            Err(error)
                if error.code() == Some("AccessDenied")
                    && self.keys(workspace, blob.path(workspace)).await?.is_empty() =>
            {
                return Ok(None);
            }
            Err(error) => return Err(store_error(error)),
        };
        // A client can announce a small upload and send a huge one with the right hash.
        if object.content_length > i64::try_from(blob.bytes.max(limits::DOCUMENT_BYTES)).ok() {
            return Ok(None);
        }
        collect(object.body).await.map(Some)
    }

    async fn delete_folder(&self, workspace: &Workspace, folder: &str) -> Result<(), StoreError> {
        let request = self.0.of(workspace).await?.s3.delete_object().bucket(&self.0.access.bucket);
        let keys = self.keys(workspace, format!("{workspace}/{folder}/")).await?;
        let deletes: Vec<_> = keys.into_iter().map(|key| request.clone().key(key).send()).collect();
        stream::iter(deletes).buffer_unordered(16).map_ok(drop).try_collect().await.map_err(store_error)
    }

    async fn sign_upload(
        &self,
        workspace: &Workspace,
        blob: &BlobRef,
        life: Duration,
    ) -> Result<Option<SignedUpload>, StoreError> {
        let request =
            self.put_request(workspace, blob).await?.content_length(blob.bytes.try_into().map_err(malformed)?);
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
        let request = self.get_request(workspace, blob).await?;
        let signed =
            request.presigned(PresigningConfig::expires_in(life).map_err(malformed)?).await.map_err(store_error)?;
        Ok(Some(signed.uri().to_owned()))
    }
}

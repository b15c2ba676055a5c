//! The drop folder port on a versioned bucket. Every version of a file is taken in, so an overwrite loses nothing.

use std::sync::Arc;

use async_trait::async_trait;
use aws_sdk_s3::error::ProvideErrorMetadata;
use bytes::Bytes;
use vouch_core::{
    StoreError, Workspace,
    ports::{DropFolder, Dropped},
};

use crate::{Clients, blobs::collect, errors::store_error};

pub struct S3DropFolder(pub Arc<Clients>);

#[async_trait]
impl DropFolder for S3DropFolder {
    async fn list(&self, workspace: &Workspace) -> Result<Vec<Dropped>, StoreError> {
        let (clients, prefix) = (self.0.of(workspace).await?, format!("{workspace}/"));
        let mut request = clients.s3.list_object_versions().bucket(&self.0.access.drop_bucket).prefix(&prefix);
        let (mut files, mut withdrawn) = (Vec::new(), Vec::new());
        loop {
            let page = request.clone().send().await.map_err(store_error)?;
            withdrawn.extend(
                page.delete_markers()
                    .iter()
                    .filter(|marker| marker.is_latest == Some(true))
                    .filter_map(|marker| marker.key.clone()),
            );
            files.extend(page.versions().iter().filter_map(|version| {
                // The console's folders are empty objects whose names end in a slash.
                let name = version.key().filter(|key| !key.ends_with('/'))?.strip_prefix(&prefix)?.to_owned();
                Some(Dropped { name, bytes: version.size()? as u64, revision: version.version_id()?.to_owned() })
            }));
            if page.is_truncated != Some(true) {
                files.retain(|file| !withdrawn.contains(&format!("{prefix}{}", file.name)));
                // S3 lists a file's newest version first.
                files.reverse();
                return Ok(files);
            }
            request = request.set_key_marker(page.next_key_marker).set_version_id_marker(page.next_version_id_marker);
        }
    }

    async fn read(&self, workspace: &Workspace, file: &Dropped) -> Result<Option<Bytes>, StoreError> {
        let request = self.0.of(workspace).await?.s3.get_object().bucket(&self.0.access.drop_bucket);
        match request.key(format!("{workspace}/{}", file.name)).version_id(&file.revision).send().await {
            Ok(object) => collect(object.body).await.map(Some),
            // Without the right to list the whole bucket, S3 refuses where it would say that a file has gone.
            Err(error) if matches!(error.code(), Some("NoSuchKey" | "NoSuchVersion" | "AccessDenied")) => {
                let is_listed = self.list(workspace).await?.iter().any(|other| other.revision == file.revision);
                if is_listed { Err(store_error(error)) } else { Ok(None) }
            }
            Err(error) => Err(store_error(error)),
        }
    }

    async fn remove(&self, workspace: &Workspace, file: &Dropped) -> Result<(), StoreError> {
        let request = self.0.of(workspace).await?.s3.delete_object().bucket(&self.0.access.drop_bucket);
        request
            .key(format!("{workspace}/{}", file.name))
            .version_id(&file.revision)
            .send()
            .await
            .map(drop)
            .map_err(store_error)
    }
}

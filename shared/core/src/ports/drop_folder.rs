use async_trait::async_trait;
use bytes::Bytes;

use crate::{StoreError, Workspace};

pub struct Dropped {
    /// The path below the workspace's folder.
    pub name: String,
    pub bytes: u64,
    /// Differs when the file has been replaced.
    pub revision: String,
}

/// Where other systems leave files for a workspace's batch runs.
#[async_trait]
pub trait DropFolder: Send + Sync {
    async fn list(&self, workspace: &Workspace) -> Result<Vec<Dropped>, StoreError>;

    /// `None` if that revision is gone.
    async fn read(&self, workspace: &Workspace, file: &Dropped) -> Result<Option<Bytes>, StoreError>;

    /// Leaves a later revision where it is.
    async fn remove(&self, workspace: &Workspace, file: &Dropped) -> Result<(), StoreError>;
}

//! The drop folder port on `drop/<workspace>/` in the data folder.

use std::{
    fs::{self, Metadata},
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use async_trait::async_trait;
use bytes::Bytes;
use vouch_core::{
    StoreError, Workspace,
    ports::{DropFolder, Dropped},
};
use walkdir::WalkDir;

/// A file that changed less than this ago may still be being written.
const SETTLED_AFTER: Duration = Duration::from_secs(2);

pub struct LocalDropFolder(PathBuf);

impl LocalDropFolder {
    pub fn new(data_folder: &Path) -> Self {
        Self(data_folder.join("drop"))
    }

    /// `None` if the file has gone or changed.
    fn path(&self, workspace: &Workspace, file: &Dropped) -> Option<PathBuf> {
        let path = self.0.join(workspace.as_str()).join(&file.name);
        fs::symlink_metadata(&path).is_ok_and(|now| revision(&now) == file.revision).then_some(path)
    }
}

fn revision(metadata: &Metadata) -> String {
    format!("{} {:?}", metadata.len(), metadata.modified().ok())
}

fn unless_gone<T>(outcome: Option<io::Result<T>>) -> Result<Option<T>, StoreError> {
    match outcome.transpose() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map_err(|error| StoreError::Unavailable(format!("the drop folder: {error}"))),
    }
}

#[async_trait]
impl DropFolder for LocalDropFolder {
    async fn list(&self, workspace: &Workspace) -> Result<Vec<Dropped>, StoreError> {
        let root = self.0.join(workspace.as_str());
        let walk = WalkDir::new(&root).min_depth(1).sort_by_file_name().into_iter();
        let describe = |entry: walkdir::DirEntry| {
            let metadata = entry.metadata().ok().filter(Metadata::is_file)?;
            let is_fresh = metadata.modified().ok()?.elapsed().is_ok_and(|age| age < SETTLED_AFTER);
            let name = entry.path().strip_prefix(&root).ok()?.to_str()?.to_owned();
            (!is_fresh).then(|| Dropped { name, bytes: metadata.len(), revision: revision(&metadata) })
        };
        let visible = walk.filter_entry(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
        Ok(visible.flatten().filter_map(describe).collect())
    }

    async fn read(&self, workspace: &Workspace, file: &Dropped) -> Result<Option<Bytes>, StoreError> {
        Ok(unless_gone(self.path(workspace, file).map(fs::read))?.map(Bytes::from))
    }

    async fn remove(&self, workspace: &Workspace, file: &Dropped) -> Result<(), StoreError> {
        unless_gone(self.path(workspace, file).map(fs::remove_file)).map(drop)
    }
}

//! Opens the documents of any analysis: their containers, the archives that they come in, and their scanned pages.

pub(crate) mod archives;
pub(crate) mod chunks;
mod pages;
pub(crate) mod scans;

use bytes::Bytes;
use vouch_core::{DocumentId, StoreError};
use vouch_documents::{Content, Fault};
use vouch_jobs::{
    ServiceError,
    documents::{self, Pinned},
    store::Store,
};

pub use self::pages::PageView;
use crate::Tools;

/// What a file holds, or what is wrong with it.
pub type Opened = Result<Content, Fault>;

impl Tools {
    pub(crate) async fn open(&self, bytes: Bytes) -> Result<Opened, StoreError> {
        self.parsers
            .open(bytes)
            .await
            .map_err(|error| StoreError::Unavailable(format!("a parser did not start: {error}")))
    }

    pub(crate) async fn open_stored(&self, store: &Store, document: &Pinned) -> Result<Opened, StoreError> {
        match store.find_blob(&document.blob()).await? {
            Some(bytes) => self.open(bytes).await,
            None => Ok(Err(Fault::new("the document was deleted or is damaged"))),
        }
    }

    /// With the pages that OCR has read so far.
    pub(crate) async fn open_scanned(&self, store: &Store, document: &Pinned) -> Result<Opened, StoreError> {
        let mut opened = self.open_stored(store, document).await?;
        if let Ok(content @ Content::Pages { .. }) = &mut opened {
            scans::insert(content, scans::kept(store, document).await?);
        }
        Ok(opened)
    }

    /// The document that a source id names, which may be a file in a stored archive.
    pub async fn open_cited(
        &self,
        store: &Store,
        id: &DocumentId,
        version: u32,
    ) -> Result<(Pinned, Opened), ServiceError> {
        let document = match documents::get(store, id, Some(version)).await {
            Err(missing @ ServiceError::NotFound(_)) => {
                archives::find_member(self, store, id, version).await?.ok_or(missing)?
            }
            found => found?.pinned,
        };
        let opened = self.open_scanned(store, &document).await?;
        Ok((document, opened))
    }
}

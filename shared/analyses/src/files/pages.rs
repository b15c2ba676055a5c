//! A document's page, as a reviewer sees it.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::Serialize;
use utoipa::ToSchema;
use vouch_core::{DocumentId, StoreError};
use vouch_documents::{Content, Fault, decode_text};
use vouch_jobs::{ServiceError, store::Store};

use crate::Tools;

const MOST_TEXT_BYTES: usize = 500_000;

/// Either a picture or a text.
#[derive(Default, Serialize, ToSchema)]
pub struct PageView {
    /// How many pages or sheets the document has.
    pub pages: usize,
    /// A `data:` URL.
    pub picture: Option<String>,
    /// The picture's width and height in points, which is the unit of a cited box.
    pub size: Option<[f32; 2]>,
    /// The first 500 KB.
    pub text: Option<String>,
}

impl Tools {
    /// Pages count from 1.
    pub async fn view(
        &self,
        store: &Store,
        id: &DocumentId,
        version: u32,
        page: usize,
    ) -> Result<PageView, ServiceError> {
        let (document, opened) = self.open_cited(store, id, version).await?;
        let unreadable = |fault: Fault| ServiceError::Invalid(format!("{id}: {fault}"));
        let text = |pages, text: &str| PageView {
            pages,
            text: Some(text[..text.floor_char_boundary(MOST_TEXT_BYTES)].into()),
            ..PageView::default()
        };
        Ok(match (opened.map_err(unreadable)?, page.wrapping_sub(1)) {
            (Content::Plain(bytes), 0) => text(1, &decode_text(&bytes)),
            (Content::Sheets(sheets), index) if index < sheets.len() => text(sheets.len(), &sheets[index].csv),
            (Content::Pages { pages, .. }, index) if index < pages.len() => {
                let drawn = self.parsers.view(store.blob(&document.blob()).await?, index).await;
                let view = drawn
                    .map_err(|error| StoreError::Unavailable(format!("a parser did not start: {error}")))?
                    .map_err(unreadable)?;
                let picture = format!("data:image/jpeg;base64,{}", BASE64_STANDARD.encode(view.jpeg));
                PageView {
                    pages: pages.len(),
                    picture: Some(picture),
                    size: Some([view.width, view.height]),
                    text: None,
                }
            }
            _ => return Err(ServiceError::NotFound(format!("page {page} in {}", document.source_id()))),
        })
    }
}

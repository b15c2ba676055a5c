//! Reads one invoice, for a job's step or for a caller that stores nothing.

use std::panic::{AssertUnwindSafe, catch_unwind};

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use vouch_core::StoreError;
use vouch_documents::Content;
use vouch_invoices::{DocumentRef, Reading, pages_to_scan, read_invoice};

use crate::{
    Tools,
    compute::compute,
    files::{
        Opened, archives,
        scans::{self, Scanned},
    },
};

/// About what a word on a page costs to read, in bytes of XML.
const BYTES_PER_WORD: usize = 200;
const AT_ONCE: usize = 4;

/// Gives the content back, for what may follow.
pub(super) async fn read(document: DocumentRef, opened: Opened) -> (Reading, Option<Content>) {
    let content = match opened {
        Ok(content) => content,
        Err(fault) => return (Reading::unreadable(&document, &fault.to_string()), None),
    };
    let size = match &content {
        Content::Plain(bytes) => bytes.len(),
        Content::Pages { pages, .. } => pages.iter().map(|page| page.words.len() * BYTES_PER_WORD).sum(),
        Content::Sheets(_) | Content::Archive(_) => usize::MAX,
    };
    compute(size, move || {
        let reading = catch_unwind(AssertUnwindSafe(|| read_invoice(&document, &content)));
        (
            reading.unwrap_or_else(|_| Reading::unreadable(&document, "an internal error stopped the reader")),
            Some(content),
        )
    })
    .await
}

/// Reads again with the pages from OCR. Without them, only what attached XML gave still stands.
pub(super) async fn with_scans(before: Reading, mut content: Content, scanned: Scanned) -> (Reading, Option<Content>) {
    match (scanned, before.invoice.is_some()) {
        (Ok(pages), _) => {
            scans::insert(&mut content, pages);
            read(before.document(), Ok(content)).await
        }
        (Err(_), true) => (before, None),
        (Err(cause), false) => (Reading::unreadable(&before.document(), &cause), None),
    }
}

/// One reading for a file, or one for each file in an archive.
pub async fn read_file(tools: &Tools, id: &str, bytes: Bytes) -> Result<Vec<Reading>, StoreError> {
    let opened = tools.open(bytes.clone()).await?;
    let Ok(Content::Archive(mut members)) = opened else {
        return Ok(vec![read_whole(tools, id, &bytes, opened).await]);
    };
    members.sort_by(|one, other| one.path.cmp(&other.path));
    let read_member = async |member: vouch_documents::Member| match archives::member_id(id, &member) {
        Ok(id) => Ok(read_whole(tools, id.as_str(), &member.bytes, tools.open(member.bytes.clone()).await?).await),
        Err(cause) => Err(StoreError::Refused(cause)),
    };
    let reads: Vec<_> = members.into_iter().map(read_member).collect();
    stream::iter(reads).buffered(AT_ONCE).try_collect().await
}

async fn read_whole(tools: &Tools, id: &str, bytes: &Bytes, opened: Opened) -> Reading {
    let (reading, content) = read(DocumentRef { id: id.into(), version: 1 }, opened).await;
    let Some(content) = content else { return reading };
    let unread = pages_to_scan(&reading, &content);
    if unread.is_empty() {
        return reading;
    }
    let scan = async |index| Ok((index, tools.scan(bytes, index).await.map_err(|error| error.to_string())?));
    let scans: Vec<_> = unread.into_iter().map(scan).collect();
    with_scans(reading, content, stream::iter(scans).buffered(AT_ONCE).try_collect().await).await.0
}

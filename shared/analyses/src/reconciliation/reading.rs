//! Reads one invoice, for a job's step or for a caller that stores nothing.

use std::panic::{AssertUnwindSafe, catch_unwind};

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use tokio::sync::Semaphore;
use vouch_agent::{LocalMeter, Session};
use vouch_core::{Budget, Spend, StoreError};
use vouch_documents::Content;
use vouch_invoices::{DocumentRef, Reading, claims::Dossier, pages_to_scan, read_invoice};
use vouch_jobs::compute;

use super::invoice_task;
use crate::{
    Tools,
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
    compute(effort(&opened), move || read_here(&document, opened)).await
}

/// Together, small documents are worth a switch to another core.
pub(super) async fn read_many(documents: Vec<(DocumentRef, Opened)>) -> Vec<(Reading, Option<Content>)> {
    let all = documents.iter().map(|(_, opened)| effort(opened)).fold(0, usize::saturating_add);
    compute(all, move || documents.into_iter().map(|(document, opened)| read_here(&document, opened)).collect()).await
}

/// In bytes of XML.
fn effort(opened: &Opened) -> usize {
    match opened {
        Err(_) => 0,
        Ok(Content::Plain(bytes)) => bytes.len(),
        Ok(Content::Pages { pages, .. }) => pages.iter().map(|page| page.words.len() * BYTES_PER_WORD).sum(),
        Ok(Content::Sheets(_) | Content::Archive(_)) => usize::MAX,
    }
}

fn read_here(document: &DocumentRef, opened: Opened) -> (Reading, Option<Content>) {
    match opened {
        Ok(content) => {
            let reading = catch_unwind(AssertUnwindSafe(|| read_invoice(document, &content)));
            let stopped = |_| Reading::unreadable(document, "an internal error stopped the reader");
            (reading.unwrap_or_else(stopped), Some(content))
        }
        Err(fault) => (Reading::unreadable(document, &fault.to_string()), None),
    }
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

/// Reads files for a caller that stores nothing. All of them share one budget.
pub struct LocalReader {
    tools: Tools,
    budget: Budget,
    meter: LocalMeter,
    /// Bounds the calls in flight, as the model queue does for a job.
    turns: Semaphore,
    /// Asks the models also where the reader needs no help, to measure them.
    pub always_asks: bool,
}

impl LocalReader {
    pub fn new(tools: Tools, budget: Budget) -> Self {
        let budget = budget.clone().frozen(budget, &tools.gateway.routes());
        Self { meter: LocalMeter::new(&budget), tools, budget, turns: Semaphore::new(AT_ONCE), always_asks: false }
    }

    pub fn spent(&self) -> Spend {
        self.meter.spent()
    }

    /// One reading for a file, or one for each file in an archive.
    pub async fn read_file(&self, id: &str, bytes: Bytes) -> Result<Vec<Reading>, StoreError> {
        let opened = self.tools.open(bytes.clone()).await?;
        let Ok(Content::Archive(mut members)) = opened else {
            return Ok(vec![self.read_whole(id, &bytes, opened).await]);
        };
        members.sort_by(|one, other| one.path.cmp(&other.path));
        let read_member = async |member: vouch_documents::Member| match archives::member_id(id, &member) {
            Ok(id) => {
                let bytes = member.content();
                Ok(self.read_whole(id.as_str(), &bytes, self.tools.open(bytes.clone()).await?).await)
            }
            Err(cause) => Err(StoreError::Refused(cause)),
        };
        let reads: Vec<_> = members.into_iter().map(read_member).collect();
        stream::iter(reads).buffered(AT_ONCE).try_collect().await
    }

    async fn read_whole(&self, id: &str, bytes: &Bytes, opened: Opened) -> Reading {
        let (mut reading, mut content) = read(DocumentRef { id: id.into(), version: 1 }, opened).await;
        let unread = content.as_ref().map(|content| pages_to_scan(&reading, content)).unwrap_or_default();
        if let Some(pictures) = content.take_if(|_| !unread.is_empty()) {
            let scan =
                async |index| Ok((index, self.tools.scan(bytes, index).await.map_err(|error| error.to_string())?));
            let scans: Vec<_> = unread.into_iter().map(scan).collect();
            (reading, content) =
                with_scans(reading, pictures, stream::iter(scans).buffered(AT_ONCE).try_collect().await).await;
        }
        let Some(content) = content.filter(|_| self.budget.has_models()) else { return reading };
        let unread = Reading {
            method: reading.method,
            ..Reading::unreadable(&reading.document(), "only the models were to read it")
        };
        if self.always_asks && Dossier::is_wanted(&unread, &content) {
            reading = unread;
        }
        if !Dossier::is_wanted(&reading, &content) {
            return reading;
        }
        let _turn = self.turns.acquire().await;
        let mut session = Session::new(&self.tools.gateway, &self.meter, &self.budget, None);
        invoice_task::read(&mut session, reading.clone(), &content).await.unwrap_or_else(|halt| {
            reading.problems.push(format!("{id}: {halt}"));
            reading
        })
    }
}

//! Asks a model for the terms of a contract in prose.

use vouch_documents::listing::Listing;
use vouch_invoices::{ClauseClaims, ContractReading, ContractText, READER_VERSION, ReadingStatus};
use vouch_jobs::{
    documents::Pinned,
    work::{Work, WorkError},
};

use super::cite;
use crate::{
    Tools,
    asking::{self, Parts, halted, not_used},
    prompts::CONTRACT,
};

pub(super) fn unread(document: &Pinned, cause: String) -> ContractReading {
    ContractReading::of(&cite(document), Vec::new(), vec![cause])
}

pub(super) async fn run(tools: &Tools, work: &Work, document: &Pinned) -> Result<ContractReading, WorkError> {
    let make = async {
        let opened = tools.open_scanned(&work.store, document).await?;
        let text = match opened.and_then(|content| Ok(Listing::of(&content.pages()?))) {
            Ok(listing) => ContractText(listing),
            Err(fault) => return Ok(unread(document, fault.to_string())),
        };
        let parts = Parts { prompt: CONTRACT, listing: &text.0, preamble: "", parts: text.0.parts(&text.passages()) };
        // Each is named by its first line.
        vouch_telemetry::annotate_list(
            "vouch.retrieval.chunks",
            parts.parts.iter().filter_map(|lines| Some(*lines.first()? as i64)),
        );
        let (check, mut model) = (|claims: ClauseClaims, lines: &[usize]| text.check(&claims, lines), None);
        let reading = match parts.read(&mut tools.session(work), &mut model, &check).await.map_err(halted)? {
            Ok(parts) => {
                let (clauses, doubts): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
                ContractReading::of(&cite(document), clauses.concat(), doubts.concat())
            }
            Err(errors) => unread(document, not_used(&errors)),
        };
        Ok(ContractReading { model, ..reading })
    };
    asking::once(
        work,
        (document, (READER_VERSION, CONTRACT.name, CONTRACT.version)),
        |reading: &ContractReading| reading.status == ReadingStatus::Verified,
        make,
    )
    .await
}

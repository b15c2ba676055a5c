//! `vouch extract`: reads invoices on this machine and stores nothing.

use std::{path::PathBuf, sync::Arc};

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};
use serde::Serialize;
use vouch_analyses::{Tools, reconciliation::read_file};
use vouch_invoices::{Reading, ReadingStatus};

use crate::{
    Exit,
    files::{self, Input},
    output::{self, or_blank},
    reconcile::unsent,
};

#[derive(Serialize)]
struct Readings<'a> {
    documents: &'a [Reading],
}

/// Enough to keep every core and parser busy, with few files in memory.
const FILES_AT_ONCE: usize = 8;

pub async fn run(paths: &[PathBuf], json: bool) -> Result<Exit> {
    let inputs = files::gather(paths.iter().map(|path| (path.as_path(), ())))?;
    let documents = read_all(Arc::new(Tools::default()), inputs).await?;
    if json {
        output::json(&Readings { documents: &documents })?;
    } else {
        output::table(
            ["document", "status", "supplier", "number", "date", ">lines", ">total", ""],
            documents.iter().map(row),
        )?;
        documents.iter().flat_map(|reading| &reading.problems).try_for_each(|problem| output::line(problem))?;
    }
    let is_verified = documents.iter().all(|reading| reading.status == ReadingStatus::Verified);
    Ok(if is_verified { Exit::Clean } else { Exit::NeedsReview })
}

pub async fn read_all(tools: Arc<Tools>, inputs: Vec<Input<()>>) -> Result<Vec<Reading>> {
    let read = |input: Input<()>| {
        let tools = tools.clone();
        tokio::spawn(async move {
            match input.read() {
                Ok(content) => read_file(&tools, input.id.as_str(), content).await,
                Err(cause) => Ok(vec![unsent(&input, &cause)]),
            }
        })
    };
    stream::iter(inputs).map(read).buffered(FILES_AT_ONCE).map(|joined| Ok(joined??)).try_concat().await
}

fn row(reading: &Reading) -> [String; 8] {
    let invoice = reading.invoice.as_ref();
    [
        reading.document_id.clone(),
        output::name(&reading.status),
        or_blank(invoice.and_then(|invoice| invoice.supplier.as_ref())),
        or_blank(invoice.and_then(|invoice| invoice.invoice_number.as_ref())),
        or_blank(invoice.and_then(|invoice| invoice.issue_date)),
        or_blank(invoice.map(|invoice| invoice.items.len())),
        or_blank(invoice.and_then(|invoice| invoice.grand_total)),
        or_blank(invoice.and_then(|invoice| invoice.currency.as_ref())),
    ]
}

//! `vouch extract`: reads invoices on this machine and stores nothing.

use std::{path::PathBuf, sync::Arc};

use anyhow::{Context, Result};
use futures::{StreamExt, TryStreamExt, stream};
use serde::Serialize;
use vouch_analyses::reconciliation::LocalReader;
use vouch_core::Policy;
use vouch_invoices::{Reading, ReadingStatus};

use crate::{
    Exit, embedded,
    files::{self, Input},
    output::{self, or_blank},
    reconcile::unsent,
    workspace,
};

#[derive(Serialize)]
struct Readings<'a> {
    documents: &'a [Reading],
}

/// Enough to keep every core and parser busy, with few files in memory.
const FILES_AT_ONCE: usize = 8;

#[derive(clap::Args)]
pub struct Options {
    /// Files or folders
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// A limit on models for the whole run, such as max_cost_usd=2
    #[arg(long, value_name = "PATH=VALUE", value_parser = workspace::setting)]
    policy: Vec<serde_json::Value>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

impl Options {
    pub fn inputs(&self) -> Result<Vec<Input<()>>> {
        files::gather(self.files.iter().map(|path| (path.as_path(), ())))
    }

    pub fn reader(&self) -> Result<LocalReader> {
        let policy: Policy = serde_json::from_value(workspace::combine(&self.policy)).context("--policy")?;
        policy.check().map_err(anyhow::Error::msg)?;
        Ok(LocalReader::new(embedded::tools()?, policy.budget))
    }
}

pub async fn run(options: &Options) -> Result<Exit> {
    let (documents, json) = (read_all(Arc::new(options.reader()?), options.inputs()?).await?, options.json);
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

pub async fn read_all(reader: Arc<LocalReader>, inputs: Vec<Input<()>>) -> Result<Vec<Reading>> {
    let read = |input: Input<()>| {
        let reader = reader.clone();
        tokio::spawn(async move {
            match input.read() {
                Ok(content) => reader.read_file(input.id.as_str(), content).await,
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

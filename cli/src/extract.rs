//! `vouch extract`: reads invoices on this machine and stores nothing.

use std::path::PathBuf;

use anyhow::Result;
use rayon::prelude::*;
use serde::Serialize;
use vouch_analyses::reconciliation::read_safely;
use vouch_invoices::{DocumentRef, Reading, ReadingStatus};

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

pub fn run(paths: &[PathBuf], json: bool) -> Result<Exit> {
    let inputs = files::gather(paths.iter().map(|path| (path.as_path(), ())))?;
    let documents: Vec<Reading> = inputs.par_iter().map(read).collect();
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

fn read(input: &Input<()>) -> Reading {
    match input.read() {
        Ok(content) => read_safely(&DocumentRef { id: input.id.to_string(), version: 1 }, &content),
        Err(cause) => unsent(input, &cause),
    }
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

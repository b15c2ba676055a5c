//! `vouch reconcile`: uploads the files, submits one job and follows it.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use futures::{StreamExt, stream};
use serde_json::Value;
use vouch_analyses::reconciliation::{self, CATALOG, CONTRACT, INVOICE};
use vouch_invoices::{DocumentRef, Reading};
use vouch_jobs::{documents::Document, submit::Submission};

use crate::{
    Exit,
    client::Client,
    documents::{Label, upload, uploads_at_once},
    export,
    files::{self, Input},
    follow::{Progress, submit},
    report, workspace,
};

#[derive(clap::Args, Default)]
#[command(after_help = "Examples:
  vouch reconcile invoices/ --catalog prices.csv --contract contract.json
  vouch reconcile march.zip --catalog prices.xlsx --export report.xlsx --statements disputes/
  vouch reconcile invoices/ --supplier-catalog 'Supplier Beta=beta.csv' --policy minimum_amount=5")]
pub struct Options {
    /// Invoices, or folders or ZIP archives of them
    #[arg(required = true, value_name = "INVOICE")]
    pub invoices: Vec<PathBuf>,
    /// A price list, or a folder of them
    #[arg(long, value_name = "FILE")]
    pub catalog: Vec<PathBuf>,
    /// One supplier's price list that has no supplier column
    #[arg(long, value_name = "SUPPLIER=FILE", value_parser = supplier_and_file)]
    pub supplier_catalog: Vec<(String, PathBuf)>,
    /// The heading of the column that holds the agreed prices, in every catalog or in FILE
    #[arg(long, value_name = "[FILE=]HEADING")]
    pub price_column: Vec<String>,
    /// A contract, or a folder of them
    #[arg(long, value_name = "FILE")]
    pub contract: Vec<PathBuf>,
    /// Where to send this job's webhooks, in place of the workspace's address
    #[arg(long, value_name = "URL")]
    pub webhook_url: Option<String>,
    /// Such as review.above_overcharge=500
    #[arg(long, value_name = "PATH=VALUE", value_parser = workspace::setting)]
    pub policy: Vec<Value>,
    #[command(flatten)]
    pub export: export::Options,
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
}

fn supplier_and_file(text: &str) -> Result<(String, PathBuf)> {
    let (supplier, file) = text.split_once('=').context("write it as SUPPLIER=FILE")?;
    Ok((supplier.to_owned(), file.into()))
}

pub fn gather(options: &Options) -> Result<Vec<Input<Label>>> {
    let plain = |kind: &str| Label { kind: kind.into(), ..Label::default() };
    // Invoices come last, so that a catalog inside the invoices' folder stays a catalog.
    let named = (options.supplier_catalog.iter())
        .map(|(supplier, path)| (path.as_path(), Label { supplier: Some(supplier.clone()), ..plain(CATALOG) }))
        .chain(options.catalog.iter().map(|path| (path.as_path(), plain(CATALOG))))
        .chain(options.contract.iter().map(|path| (path.as_path(), plain(CONTRACT))))
        .chain(options.invoices.iter().map(|path| (path.as_path(), plain(INVOICE))));
    let mut inputs = files::gather(named)?;
    // A heading for one file outranks one for all.
    for choice in options
        .price_column
        .iter()
        .filter(|choice| !choice.contains('='))
        .chain(options.price_column.iter().filter(|choice| choice.contains('=')))
    {
        let (file, heading) = choice.split_once('=').map_or((None, &**choice), |(file, heading)| (Some(file), heading));
        let is_meant = |input: &&mut Input<Label>| {
            input.label.kind == CATALOG && file.is_none_or(|file| input.path.ends_with(file))
        };
        let chosen =
            inputs.iter_mut().filter(is_meant).map(|input| input.label.price_column = Some(heading.into())).count();
        ensure!(chosen > 0, "--price-column {choice} fits no catalog");
    }
    let invoices = inputs.iter().filter(|input| input.label.kind == INVOICE).count();
    options.export.spare(inputs.iter().map(|input| input.path.as_path()))?;
    reconciliation::check_counts(invoices, inputs.len() - invoices)?;
    Ok(inputs)
}

pub async fn run(client: &Client, inputs: Vec<Input<Label>>, options: &Options) -> Result<Exit> {
    let mut submission = Submission {
        analysis_type: reconciliation::NAME.into(),
        webhook_url: options.webhook_url.clone(),
        resume: true,
        ..Submission::default()
    };
    let mut left_out = Vec::new();
    let mut progress = Progress::new();
    let uploads = inputs.iter().map(|input| async move {
        let uploaded = match input.read() {
            Ok(content) => Ok(upload(client, input, content).await?),
            Err(cause) if input.label.kind == INVOICE => Err(unsent(input, &cause)),
            Err(cause) => bail!("{}: {cause}", input.path.display()),
        };
        Ok(uploaded)
    });
    let mut uploads = stream::iter(uploads).buffer_unordered(uploads_at_once(client, &inputs));
    while let Some(uploaded) = uploads.next().await.transpose()? {
        match uploaded {
            Ok(Document { pinned, .. }) => {
                // Pinned here, because another run may store a file of the same name meanwhile.
                submission.document_versions.insert(pinned.document_id, pinned.version);
            }
            Err(reading) => left_out.push(reading),
        }
        progress.show(
            "storing documents",
            (submission.document_versions.len() + left_out.len()) as f64 / inputs.len() as f64,
        );
    }
    if left_out.len() == inputs.iter().filter(|input| input.label.kind == INVOICE).count() {
        bail!("{}", left_out.iter().flat_map(|reading| reading.problems.clone()).collect::<Vec<_>>().join("; "));
    }

    let job = submit(client, submission, &options.policy, progress).await?;
    let exit = report::print(client, &job, left_out, options.json).await?;
    options.export.write(client, &job.job_id).await.map(|()| exit)
}

/// An invoice that cannot be sent is reported with the result, and does not stop the others.
pub fn unsent<T>(input: &Input<T>, cause: &anyhow::Error) -> Reading {
    Reading::unreadable(&DocumentRef { id: input.id.to_string(), version: 0 }, &cause.to_string())
}

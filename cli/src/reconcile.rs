//! `vouch reconcile`: uploads the files, submits one job and follows it.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use axum::http::Method;
use bytes::Bytes;
use futures::{StreamExt, stream};
use vouch_analyses::reconciliation::{self, CATALOG, CONTRACT, INVOICE};
use vouch_core::{
    Digest,
    clock::{Entropy, SystemEntropy},
    limits,
};
use vouch_invoices::{DocumentRef, Reading};
use vouch_jobs::{
    documents::Document,
    status::JobStatus,
    submit::Submission,
    uploads::{UploadAddress, UploadRequest},
};

use crate::{
    Exit,
    client::{Call, Client, encode},
    files::{self, Input},
    follow::{Progress, follow},
    report,
};

#[derive(clap::Args, Default)]
pub struct Options {
    /// E-invoices, or folders of them
    #[arg(required = true, value_name = "INVOICE")]
    pub invoices: Vec<PathBuf>,
    /// A price list, or a folder of them
    #[arg(long, value_name = "FILE")]
    pub catalog: Vec<PathBuf>,
    /// One supplier's price list that has no supplier column
    #[arg(long, value_name = "SUPPLIER=FILE", value_parser = supplier_and_file)]
    pub supplier_catalog: Vec<(String, PathBuf)>,
    /// A contract, or a folder of them
    #[arg(long, value_name = "FILE")]
    pub contract: Vec<PathBuf>,
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
}

fn supplier_and_file(text: &str) -> Result<(String, PathBuf)> {
    let (supplier, file) = text.split_once('=').context("write it as SUPPLIER=FILE")?;
    Ok((supplier.to_owned(), file.into()))
}

#[derive(Clone)]
pub struct Label {
    kind: &'static str,
    supplier: Option<String>,
}

pub fn gather(options: &Options) -> Result<Vec<Input<Label>>> {
    let plain = |kind| Label { kind, supplier: None };
    // Invoices come last, so that a catalog inside the invoices' folder stays a catalog.
    let named = (options.supplier_catalog.iter())
        .map(|(supplier, path)| (path.as_path(), Label { kind: CATALOG, supplier: Some(supplier.clone()) }))
        .chain(options.catalog.iter().map(|path| (path.as_path(), plain(CATALOG))))
        .chain(options.contract.iter().map(|path| (path.as_path(), plain(CONTRACT))))
        .chain(options.invoices.iter().map(|path| (path.as_path(), plain(INVOICE))));
    let inputs = files::gather(named)?;
    let invoices = inputs.iter().filter(|input| input.label.kind == INVOICE).count();
    reconciliation::check_counts(invoices, inputs.len() - invoices)?;
    Ok(inputs)
}

pub async fn run(client: &Client, inputs: Vec<Input<Label>>, options: &Options) -> Result<Exit> {
    let mut submission =
        Submission { analysis_type: reconciliation::NAME.into(), resume: true, ..Submission::default() };
    let mut left_out = Vec::new();
    let mut progress = Progress::new();
    let uploads = inputs.iter().map(|input| async move {
        let uploaded = match input.read() {
            Ok(content) => {
                Ok(upload(client, input, content).await.with_context(|| input.path.display().to_string())?)
            }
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

    submission.document_ids = submission.document_versions.keys().cloned().collect();
    let submit = Call::post("/analyses", &submission)?.header("idempotency-key", SystemEntropy.hex(16)).repeatable();
    let job: JobStatus = client.json(submit).await?;
    let job = follow(client, job, progress).await?;
    report::print(client, &job, left_out, options.json).await
}

/// Many small files share a sync. Few large ones are held in memory at once.
fn uploads_at_once(client: &Client, inputs: &[Input<Label>]) -> usize {
    let sizes =
        inputs.iter().filter(|input| input.label.kind == INVOICE).filter_map(|input| input.path.metadata().ok());
    let largest = sizes.map(|metadata| metadata.len()).max().unwrap_or(0);
    ((64 << 20) / (largest + 1)).clamp(2, if client.is_remote() { 16 } else { 128 }) as usize
}

/// An invoice that cannot be sent is reported with the result, and does not stop the others.
pub fn unsent<T>(input: &Input<T>, cause: &anyhow::Error) -> Reading {
    Reading::unreadable(&DocumentRef { id: input.id.to_string(), version: 0 }, &cause.to_string())
}

async fn upload(client: &Client, input: &Input<Label>, mut content: Bytes) -> Result<Document> {
    let mut url = format!("/documents/{}?kind={}", encode(input.id.as_str()), input.label.kind);
    if let Some(supplier) = &input.label.supplier {
        url += &format!("&supplier={}", encode(supplier));
    }
    if client.is_remote() && content.len() > limits::GATEWAY_BODY_BYTES {
        let request =
            UploadRequest { document_id: input.id.clone(), sha256: Digest::of(&content), bytes: content.len() };
        let address: UploadAddress = client.json(Call::post("/uploads", &request)?.repeatable()).await?;
        let put = Call::new(Method::PUT, address.url).body(std::mem::take(&mut content));
        client.bytes(address.headers.into_iter().fold(put, |put, (name, value)| put.header(name, value))).await?;
        url += &format!("&upload={}", request.sha256);
    }
    client.json(Call::new(Method::PUT, url).header("content-type", "application/octet-stream").body(content)).await
}

//! `vouch documents` and `vouch source`, and the upload that `reconcile` shares.

use std::path::PathBuf;

use anyhow::{Context, Result};
use axum::http::Method;
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use vouch_analyses::reconciliation::INVOICE;
use vouch_api::Source;
use vouch_core::{Digest, DocumentId, limits};
use vouch_jobs::{
    documents::Document,
    uploads::{UploadAddress, UploadRequest},
};

use crate::{
    Exit,
    client::{Call, Client, encode},
    files::{self, Input},
    output,
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Store files without checking them, as for a schedule
    #[command(after_help = "Example: vouch documents put prices.csv --kind catalog")]
    Put {
        /// Files or folders
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
        /// invoice, catalog, contract, document or schema
        #[arg(long, default_value = INVOICE)]
        kind: String,
        /// Whose prices a catalog holds, if it has no supplier column
        #[arg(long)]
        supplier: Option<String>,
        /// The heading of the catalog's column that holds the agreed prices
        #[arg(long, value_name = "HEADING")]
        price_column: Option<String>,
    },
    /// List the latest version of each document
    List {
        /// Print the list as JSON
        #[arg(long)]
        json: bool,
    },
    /// Delete every version of a document
    Delete { document_id: DocumentId },
}

#[derive(Clone, Default)]
pub struct Label {
    pub kind: String,
    pub supplier: Option<String>,
    pub price_column: Option<String>,
}

pub async fn run(client: &Client, command: Command) -> Result<Exit> {
    match command {
        Command::Put { files, kind, supplier, price_column } => {
            let label = Label { kind, supplier, price_column };
            let inputs = files::gather(files.iter().map(|path| (path.as_path(), label.clone())))?;
            let put = async |input: &Input<Label>| {
                let content = input.read().with_context(|| input.path.display().to_string())?;
                upload(client, input, content).await
            };
            table(stream::iter(&inputs).map(put).buffered(uploads_at_once(client, &inputs)).try_collect().await?)?;
        }
        Command::List { json } => {
            let documents: Vec<Document> = client.list("/documents?", "documents", usize::MAX).await?;
            if json { output::json(&serde_json::json!({ "documents": documents })) } else { table(documents) }?;
        }
        Command::Delete { document_id } => {
            client.bytes(Call::new(Method::DELETE, format!("/documents/{}", encode(document_id.as_str())))).await?;
        }
    }
    Ok(Exit::Clean)
}

fn table(documents: Vec<Document>) -> Result<()> {
    let row = |Document { pinned, created_at }| {
        [
            pinned.document_id.to_string(),
            pinned.kind,
            pinned.version.to_string(),
            pinned.bytes.to_string(),
            output::time(created_at),
        ]
    };
    output::table(["document", "kind", ">version", ">bytes", "stored"], documents.into_iter().map(row))
}

/// Many small files share a sync. Few large ones are held in memory at once.
pub fn uploads_at_once(client: &Client, inputs: &[Input<Label>]) -> usize {
    let sizes =
        inputs.iter().filter(|input| input.label.kind == INVOICE).filter_map(|input| input.path.metadata().ok());
    let largest = sizes.map(|metadata| metadata.len()).max().unwrap_or(0);
    ((64 << 20) / (largest + 1)).clamp(2, if client.is_remote() { 16 } else { 128 }) as usize
}

pub async fn upload(client: &Client, input: &Input<Label>, mut content: Bytes) -> Result<Document> {
    let mut url = format!("/documents/{}?kind={}", encode(input.id.as_str()), encode(&input.label.kind));
    for (name, value) in [("supplier", &input.label.supplier), ("price_column", &input.label.price_column)] {
        url.extend(value.iter().map(|value| format!("&{name}={}", encode(value))));
    }
    let send = async {
        if client.is_remote() && content.len() > limits::GATEWAY_BODY_BYTES {
            let request =
                UploadRequest { document_id: input.id.clone(), sha256: Digest::of(&content), bytes: content.len() };
            let address: UploadAddress = client.json(Call::post("/uploads", &request)?.repeatable()).await?;
            let put = Call::new(Method::PUT, address.url).body(std::mem::take(&mut content));
            client.bytes(address.headers.into_iter().fold(put, |put, (name, value)| put.header(name, value))).await?;
            url += &format!("&upload={}", request.sha256);
        }
        client.json(Call::new(Method::PUT, url).header("content-type", "application/octet-stream").body(content)).await
    };
    send.await.with_context(|| input.path.display().to_string())
}

pub async fn source(client: &Client, id: &str, as_json: bool) -> Result<Exit> {
    let source: Source = client.json(Call::get(format!("/sources?id={}", encode(id)))).await?;
    if as_json {
        output::json(&source)?;
    } else {
        let Source { document_id, version, place } = source;
        let parts = [("page", place.page), ("line", place.line), ("column", place.column)];
        let mut position: String =
            parts.iter().filter_map(|(name, number)| Some(format!(", {name} {}", (*number)?))).collect();
        position.extend(place.corners.map(|corners| format!(", box {corners:?}")));
        output::line(&format!("{document_id}, version {version}{position}:"))?;
        place.excerpt.lines().try_for_each(output::line)?;
    }
    Ok(Exit::Clean)
}

//! `vouch analyze`: runs a structured extraction, and prints its result.

use std::path::PathBuf;

use anyhow::{Context, Result};
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::Value;
use vouch_analyses::extraction::{self, DOCUMENT, Extractions, SCHEMA};
use vouch_jobs::submit::Submission;

use crate::{
    Exit,
    client::Client,
    documents::{Label, upload, uploads_at_once},
    files,
    follow::{Progress, submit},
    output, report, workspace,
};

#[derive(clap::Args)]
#[command(after_help = "Example: vouch analyze letters/ --schema letter.schema.json")]
pub struct Options {
    /// Documents, or folders or ZIP archives of them
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The JSON Schema of the object to make from each
    #[arg(long, value_name = "FILE")]
    schema: PathBuf,
    /// Such as max_cost_usd=2
    #[arg(long, value_name = "PATH=VALUE", value_parser = workspace::setting)]
    policy: Vec<Value>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(client: &Client, options: &Options) -> Result<Exit> {
    let named = [(&options.schema, SCHEMA)].into_iter().chain(options.files.iter().map(|path| (path, DOCUMENT)));
    let inputs =
        files::gather(named.map(|(path, kind)| (path.as_path(), Label { kind: kind.into(), ..Label::default() })))?;
    let uploads = inputs.iter().map(async |input| {
        let pinned =
            upload(client, input, input.read().with_context(|| input.path.display().to_string())?).await?.pinned;
        anyhow::Ok((pinned.document_id, pinned.version))
    });
    let document_versions =
        stream::iter(uploads).buffer_unordered(uploads_at_once(client, &inputs)).try_collect().await?;
    let submission =
        Submission { analysis_type: extraction::NAME.into(), document_versions, resume: true, ..Submission::default() };
    let job = submit(client, submission, &options.policy, Progress::new()).await?;
    report::print(client, &job, Vec::new(), options.json).await
}

pub fn print(result: &[u8], json: bool) -> Result<Exit> {
    let Extractions { job_id, is_final, documents } = serde_json::from_slice(result)?;
    if json {
        output::raw(result)?;
    }
    for document in documents.iter().filter(|_| !json) {
        output::line(&format!("{}  {}  {}", document.document_id, output::name(&document.status), document.object))?;
        document.problems.iter().try_for_each(|problem| output::line(&format!("  {problem}")))?;
    }
    if !is_final && !json {
        output::line(&format!("This result is provisional. To decide: vouch jobs review {job_id}"))?;
    }
    Ok(if is_final { Exit::Clean } else { Exit::NeedsReview })
}

//! `vouch jobs replay`: runs a recorded job through this build, in a store of its own, and compares the results.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use serde::Serialize;
use serde_json::Value;
use vouch_core::JobId;
use vouch_jobs::{
    documents::Pinned,
    history::{self, History},
    results, status,
};

use crate::{
    Exit,
    args::Target,
    client::{Call, Client, encode},
    embedded::{self, Embedded},
    output,
};

const HISTORY: &str = "history.json";
const RESULT: &str = "result.json";
const MOST_SHOWN: usize = 100;

#[derive(clap::Args)]
pub struct Options {
    /// A completed job
    #[arg(required_unless_present = "from")]
    job_id: Option<JobId>,
    /// Also keep the job's history, with its documents, in this new folder
    #[arg(long, value_name = "DIR")]
    save: Option<PathBuf>,
    /// Replay a saved history
    #[arg(long, value_name = "DIR", conflicts_with_all = ["job_id", "save"])]
    from: Option<PathBuf>,
    /// Print the differences as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Difference<'a> {
    path: String,
    recorded: &'a Value,
    replayed: &'a Value,
}

pub async fn run(target: &Target, options: Options) -> Result<Exit> {
    let scratch = tempfile::tempdir()?;
    let saved = options.from.or(options.save).unwrap_or_else(|| scratch.path().join("history"));
    if let Some(job_id) = &options.job_id {
        Client::with(target, async |client| save(client, job_id, &saved).await).await?;
    }
    let mut recorded: Value = read(&saved.join(RESULT))?;
    let replayed = replay(&saved, &scratch.path().join("store")).await?;
    recorded["job_id"] = replayed["job_id"].clone();

    let mut differences = Vec::new();
    compare(String::new(), &recorded, &replayed, &mut differences);
    if options.json {
        output::json(&serde_json::json!({ "differences": differences }))?;
    } else {
        output::line(&format!("Differences from the recorded result: {}", differences.len()))?;
        let short = |value: &Value| format!("{:.200}", value.to_string());
        let rows =
            differences.iter().take(MOST_SHOWN).map(|one| [one.path.clone(), short(one.recorded), short(one.replayed)]);
        output::table(["path", "recorded", "replayed"], rows)?;
    }
    Ok(if differences.is_empty() { Exit::Clean } else { Exit::Exceptions })
}

fn read<T: serde::de::DeserializeOwned>(file: &Path) -> Result<T> {
    let parse = || -> Result<T> { Ok(serde_json::from_slice(&fs::read(file)?)?) };
    parse().with_context(|| file.display().to_string())
}

fn content_file(folder: &Path, document: &Pinned) -> PathBuf {
    folder.join("documents").join(document.sha256.as_str())
}

async fn save(client: &Client, job_id: &JobId, folder: &Path) -> Result<()> {
    ensure!(!folder.join(HISTORY).exists(), "{} holds a history already", folder.display());
    let history: History = client.json(Call::get(format!("/analyses/{job_id}/history"))).await?;
    let result: Value = client.json(Call::get(format!("/analyses/{job_id}/result"))).await?;
    vouch_local::create_private_folder(&folder.join("documents"))?;
    let download = async |document: &Pinned| {
        let url = format!("/contents/{}?version={}", encode(document.document_id.as_str()), document.version);
        let content = client.bytes(Call::get(url).header("accept", "application/octet-stream")).await?;
        anyhow::Ok(fs::write(content_file(folder, document), content)?)
    };
    stream::iter(&history.documents).map(download).buffer_unordered(8).try_collect::<()>().await?;
    fs::write(folder.join(RESULT), serde_json::to_vec_pretty(&result)?)?;
    Ok(fs::write(folder.join(HISTORY), serde_json::to_vec_pretty(&history)?)?)
}

async fn replay(saved: &Path, folder: &Path) -> Result<Value> {
    let history: History = read(&saved.join(HISTORY))?;
    let embedded = Embedded::open(folder, &embedded::Options::default()).await?;
    let store = &embedded.worker.engine.store("replay".parse()?);
    let restore = async |document: &Pinned| {
        let content = fs::read(content_file(saved, document)).with_context(|| document.source_id())?;
        anyhow::Ok(history::restore_document(store, document, content.into()).await?)
    };
    stream::iter(&history.documents).map(restore).buffer_unordered(16).try_collect::<()>().await?;
    let job = history::replay(store, &history).await?;
    let job = status::wait(store, &job.job_id, job.policy.max_running().min(Duration::from_secs(86_400)), |job| {
        job.state.is_at_rest()
    })
    .await?;
    if let Some(failure) = job.failure {
        bail!("the recorded job completed, but its replay failed: {}", failure.message);
    }
    Ok(store.parse(&results::current(store, &job.job_id).await?).await?)
}

fn compare<'a>(path: String, recorded: &'a Value, replayed: &'a Value, found: &mut Vec<Difference<'a>>) {
    match (recorded, replayed) {
        _ if recorded == replayed => {}
        (Value::Object(old), Value::Object(new)) => {
            for key in old.keys().chain(new.keys().filter(|key| !old.contains_key(*key))) {
                let path = if path.is_empty() { key.clone() } else { format!("{path}.{key}") };
                compare(path, &recorded[key], &replayed[key], found);
            }
        }
        (Value::Array(old), Value::Array(new)) => {
            (0..old.len().max(new.len()))
                .for_each(|at| compare(format!("{path}[{at}]"), &recorded[at], &replayed[at], found));
        }
        _ => found.push(Difference { path, recorded, replayed }),
    }
}

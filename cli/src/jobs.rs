//! `vouch jobs` and `vouch source`.

use anyhow::Result;
use serde_json::json;
use vouch_api::Source;
use vouch_core::{JobId, JobState};
use vouch_jobs::{
    job::Event,
    status::{JobStatus, StepStatus},
};

use crate::{
    Exit,
    args::by_name,
    client::{Call, Client, encode},
    follow::{Progress, follow},
    output::{self, or_blank},
    report,
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List jobs, newest first
    List {
        /// Only jobs in this state, such as waiting_for_review
        #[arg(long, value_parser = by_name::<JobState>)]
        status: Option<JobState>,
        /// How many to list
        #[arg(long, default_value_t = 50)]
        limit: usize,
        /// Print the list as JSON
        #[arg(long)]
        json: bool,
    },
    /// Show a job with its steps and transitions
    Show(OneJob),
    /// Wait for a job, and print its result
    Result(OneJob),
}

#[derive(clap::Args)]
pub struct OneJob {
    pub job_id: JobId,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

pub async fn run(client: &Client, command: Command) -> Result<Exit> {
    match command {
        Command::List { status, limit, json } => {
            let url = format!("/analyses?{}", or_blank(status.map(|status| format!("status={status}&"))));
            let jobs: Vec<JobStatus> = client.list(&url, "jobs", limit).await?;
            if json { output::json(&json!({ "jobs": jobs })) } else { table(&jobs) }?;
        }
        Command::Show(OneJob { job_id, json }) => show(client, &job_id, json).await?,
        Command::Result(OneJob { job_id, json }) => {
            let job = follow(client, get(client, &job_id).await?, Progress::new()).await?;
            return report::print(client, &job, Vec::new(), json).await;
        }
    }
    Ok(Exit::Clean)
}

async fn get(client: &Client, job_id: &JobId) -> Result<JobStatus> {
    client.json(Call::get(format!("/analyses/{job_id}"))).await
}

fn table(jobs: &[JobStatus]) -> Result<()> {
    let row = |job: &JobStatus| {
        let (steps, documents) =
            (format!("{}/{}", job.completed_steps, job.total_steps), job.usage.documents.to_string());
        [job.job_id.to_string(), job.status.to_string(), steps, documents, output::time(job.created_at)]
    };
    output::table(["job", "status", ">steps", ">documents", "created"], jobs.iter().map(row))
}

async fn show(client: &Client, job_id: &JobId, as_json: bool) -> Result<()> {
    let job = get(client, job_id).await?;
    let steps: Vec<StepStatus> = client.list(&format!("/analyses/{job_id}/steps?"), "steps", usize::MAX).await?;
    let events: Vec<Event> = client.list(&format!("/analyses/{job_id}/events?"), "events", usize::MAX).await?;
    if as_json {
        let mut whole = json!(job);
        (whole["steps"], whole["events"]) = (json!(steps), json!(events));
        return output::json(&whole);
    }
    table(std::slice::from_ref(&job))?;
    output::line(&format!("trace {}", job.trace_id))?;
    output::line("")?;
    output::table(
        ["step", ">chunks", ">tries", ">ms", "side effects"],
        steps.chunk_by(|a, b| a.name == b.name).map(step_row),
    )?;
    output::line("")?;
    output::table(
        ["time", "state", "reason"],
        events.into_iter().map(|event| [output::time(event.at), event.to.to_string(), event.reason]),
    )
}

fn step_row(chunks: &[StepStatus]) -> [String; 5] {
    let milliseconds = |step: &StepStatus| step.completed_at.duration_since(step.started_at).as_millis();
    [
        chunks[0].name.clone(),
        chunks.len().to_string(),
        chunks.iter().map(|step| step.attempts).sum::<u32>().to_string(),
        chunks.iter().map(milliseconds).sum::<i128>().to_string(),
        chunks.iter().flat_map(|step| step.side_effects.clone()).collect::<Vec<_>>().join("; "),
    ]
}

pub async fn source(client: &Client, id: &str, as_json: bool) -> Result<Exit> {
    let source: Source = client.json(Call::get(format!("/sources?id={}", encode(id)))).await?;
    if as_json {
        output::json(&source)?;
    } else {
        let Source { document_id, version, place } = source;
        output::line(&format!("{document_id}, version {version}, line {}, column {}:", place.line, place.column))?;
        place.excerpt.lines().try_for_each(output::line)?;
    }
    Ok(Exit::Clean)
}

//! `vouch jobs`.

use anyhow::Result;
use axum::http::Method;
use serde_json::json;
use vouch_core::{DeadLetter, JobId, JobState};
use vouch_jobs::{
    job::{Event, Usage},
    notifications::Notification,
    status::{JobStatus, StepStatus},
    timeline::Timeline,
};

use crate::{
    Exit,
    args::by_name,
    client::{Call, Client},
    export, findings,
    follow::{Progress, follow},
    output::{self, or_blank},
    replay, report, review,
};

#[derive(clap::Subcommand)]
pub enum Command {
    #[command(flatten)]
    Stored(Stored),
    /// Run a completed job through this build, with no side effects, and report any difference
    Replay(replay::Options),
}

/// The commands that always need a store.
#[derive(clap::Subcommand)]
pub enum Stored {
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
    Result {
        #[command(flatten)]
        job: OneJob,
        #[command(flatten)]
        export: export::Options,
    },
    /// List a job's findings and their causes, or set their status
    Findings(findings::Options),
    /// Show what is open for review, or decide on it
    Review(review::Options),
    /// Cancel a job, and wait until its steps have stopped
    Cancel(OneJob),
    /// Run a failed job again from its checkpoints, and print its result
    Redrive(OneJob),
    /// List the jobs and webhooks that have used up their tries
    DeadLetters {
        /// Print the lists as JSON
        #[arg(long)]
        json: bool,
    },
    /// Send those of a job's webhooks again that have not been received
    Resend { job_id: JobId },
    /// Delete a job that has ended
    Delete { job_id: JobId },
}

#[derive(clap::Args)]
pub struct OneJob {
    pub job_id: JobId,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

pub async fn run(client: &Client, command: Stored) -> Result<Exit> {
    match command {
        Stored::List { status, limit, json } => {
            let url = format!("/analyses?{}", or_blank(status.map(|status| format!("status={status}&"))));
            let jobs: Vec<JobStatus> = client.list(&url, "jobs", limit).await?;
            if json { output::json(&json!({ "jobs": jobs })) } else { table(&jobs) }?;
        }
        Stored::Show(OneJob { job_id, json }) => show(client, &job_id, json).await?,
        Stored::Result { job: OneJob { job_id, json }, export } => {
            let exit = finish(client, &job_id, json).await?;
            return export.write(client, &job_id).await.map(|()| exit);
        }
        Stored::Findings(options) => return findings::run(client, options).await,
        Stored::Review(options) => return review::run(client, options).await,
        Stored::Cancel(OneJob { job_id, json }) => {
            act(client, &job_id, "cancel").await?;
            follow(client, &job_id, Progress::new()).await?;
            show(client, &job_id, json).await?;
        }
        Stored::Redrive(OneJob { job_id, json }) => {
            act(client, &job_id, "redrive").await?;
            return finish(client, &job_id, json).await;
        }
        Stored::DeadLetters { json } => dead_letters(client, json).await?,
        Stored::Resend { job_id } => act(client, &job_id, "notifications").await?,
        Stored::Delete { job_id } => {
            drop(client.bytes(Call::new(Method::DELETE, format!("/analyses/{job_id}"))).await?)
        }
    }
    Ok(Exit::Clean)
}

async fn act(client: &Client, job_id: &JobId, action: &str) -> Result<()> {
    client.bytes(Call::new(Method::POST, format!("/analyses/{job_id}/{action}"))).await.map(drop)
}

/// Waits for the job, and prints its result.
pub async fn finish(client: &Client, job_id: &JobId, json: bool) -> Result<Exit> {
    report::print(client, &follow(client, job_id, Progress::new()).await?, Vec::new(), json).await
}

async fn dead_letters(client: &Client, as_json: bool) -> Result<()> {
    let jobs: Vec<DeadLetter> = client.list("/dead-letters?", "dead_letters", usize::MAX).await?;
    let webhooks: Vec<Notification> = client.list("/dead-letters/notifications?", "notifications", usize::MAX).await?;
    if as_json {
        return output::json(&json!({ "dead_letters": jobs, "notifications": webhooks }));
    }
    let job_row = |one: DeadLetter| [one.job_id.to_string(), one.attempt.to_string(), or_blank(one.step), one.error];
    output::table(["job", ">attempt", "step", "error"], jobs.into_iter().map(job_row))?;
    let webhook_row = |one: Notification| [one.job_id.to_string(), output::name(&one.kind), or_blank(one.last_error)];
    output::table(["job", "webhook", "error"], webhooks.into_iter().map(webhook_row))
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
    let timeline: Timeline = client.json(Call::get(format!("/analyses/{job_id}/timeline"))).await?;
    if as_json {
        let mut whole = json!(job);
        whole["timeline"] = json!(timeline);
        (whole["steps"], whole["events"]) = (json!(steps), json!(events));
        return output::json(&whole);
    }
    table(std::slice::from_ref(&job))?;
    output::line(&format!("trace {}", job.trace_id))?;
    if let Usage { model_calls: calls @ 1.., tool_calls, retries, tokens, cost_usd, .. } = job.usage {
        output::line(&format!(
            "{calls} model calls, {retries} retries, {tool_calls} tool calls, {tokens} tokens, {cost_usd} USD"
        ))?;
    }
    job.error.iter().try_for_each(|error| output::line(&format!("{}: {}", error.code, error.message)))?;
    for effect in job.side_effects.iter().flatten() {
        output::line(&format!("{} ({})", effect.description, if effect.undone { "undone" } else { "stands" }))?;
    }
    output::line("")?;
    crate::timeline::draw(&timeline)?;
    output::line("")?;
    output::table(
        ["step", ">chunks", ">tries", "side effects"],
        steps.chunk_by(|a, b| a.name == b.name).map(step_row),
    )?;
    output::line("")?;
    output::table(
        ["time", "state", "reason"],
        events.into_iter().map(|event| [output::time(event.at), event.to.to_string(), event.reason]),
    )
}

fn step_row(chunks: &[StepStatus]) -> [String; 4] {
    [
        chunks[0].name.clone(),
        chunks.len().to_string(),
        chunks.iter().map(|step| step.attempts).sum::<u32>().to_string(),
        chunks.iter().flat_map(|step| step.side_effects.clone()).collect::<Vec<_>>().join("; "),
    ]
}

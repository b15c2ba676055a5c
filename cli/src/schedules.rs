//! `vouch schedules`.

use anyhow::{Context, Result};
use axum::http::Method;
use jiff::{Span, SpanRelativeTo};
use vouch_analyses::reconciliation;
use vouch_core::{DocumentId, ScheduleName};
use vouch_jobs::schedules::{Run, Schedule, ScheduleRequest};

use crate::{
    Exit,
    client::{Call, Client},
    output::{self, or_blank},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Reconcile new invoices regularly, or with neither --every nor --cron, on an event
    #[command(after_help = "Example: vouch schedules create nightly --cron '0 2 * * *'")]
    Create {
        name: ScheduleName,
        /// Such as 30m, 6h or 1d
        #[arg(long, value_name = "TIME", value_parser = seconds, conflicts_with = "cron")]
        every: Option<u32>,
        /// Five fields in UTC, such as '0 6 * * MON-FRI'
        #[arg(long)]
        cron: Option<String>,
        /// A stored catalog or contract to use [default: all of them]
        #[arg(long, value_name = "DOCUMENT")]
        reference: Vec<DocumentId>,
    },
    /// List schedules with their last runs
    List {
        /// Print the list as JSON
        #[arg(long)]
        json: bool,
    },
    /// Run a schedule now, and print the ids of the jobs that it submits
    Run { name: ScheduleName },
    /// Delete a schedule
    Delete { name: ScheduleName },
}

fn seconds(text: &str) -> Result<u32> {
    let duration = text.parse::<Span>()?.to_duration(SpanRelativeTo::days_are_24_hours())?;
    duration.as_secs().try_into().context("the time is out of range")
}

pub async fn run(client: &Client, command: Command) -> Result<Exit> {
    match command {
        Command::Create { name, every, cron, reference } => {
            let (analysis_type, reference_ids) =
                (reconciliation::NAME.into(), Some(reference).filter(|ids| !ids.is_empty()));
            let request = ScheduleRequest { name, analysis_type, every_seconds: every, cron, reference_ids };
            table([client.json(Call::post("/schedules", &request)?.repeatable()).await?])?;
        }
        Command::List { json } => {
            let schedules: Vec<Schedule> = client.list("/schedules?", "schedules", usize::MAX).await?;
            if json { output::json(&serde_json::json!({ "schedules": schedules })) } else { table(schedules) }?;
        }
        Command::Run { name } => {
            let run: Run =
                client.json(Call::new(Method::POST, format!("/schedules/{name}/run")).with_idempotency_key()).await?;
            run.problems.iter().for_each(|problem| eprintln!("{}", output::printable(problem)));
            run.job_ids.iter().try_for_each(|job_id| output::line(job_id.as_str()))?;
        }
        Command::Delete { name } => drop(client.bytes(Call::new(Method::DELETE, format!("/schedules/{name}"))).await?),
    }
    Ok(Exit::Clean)
}

fn table(schedules: impl IntoIterator<Item = Schedule>) -> Result<()> {
    let row = |Schedule { settings, next_run_at, last_run }| {
        let when = settings.cron.or(settings.every_seconds.map(|seconds| format!("every {seconds} s")));
        let outcome = |run: &Run| {
            run.job_ids.iter().map(ToString::to_string).chain(run.problems.clone()).collect::<Vec<_>>().join("; ")
        };
        let (last, outcome) =
            (or_blank(last_run.as_ref().map(|run| output::time(run.at))), or_blank(last_run.as_ref().map(outcome)));
        [
            settings.name.to_string(),
            when.unwrap_or("on an event".into()),
            or_blank(next_run_at.map(output::time)),
            last,
            outcome,
        ]
    };
    output::table(["name", "when", "next run", "last run", "outcome"], schedules.into_iter().map(row))
}

//! Follows a job until it rests, and shows progress on standard error.

use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::{Value, json};
use vouch_core::{JobId, JobState};
use vouch_jobs::{status::JobStatus, submit::Submission};

use crate::{
    client::{Call, Client},
    workspace,
};

/// A bar on a terminal. Elsewhere, a line now and then.
pub struct Progress {
    bar: ProgressBar,
    last_line: Instant,
}

impl Progress {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{bar:30} {percent:>3}% {msg}").expect("the template is valid");
        let bar = ProgressBar::new(1000).with_style(style).with_finish(indicatif::ProgressFinish::AndClear);
        Self { bar, last_line: Instant::now() }
    }

    pub fn say(&self, text: &str) {
        self.bar.suspend(|| eprintln!("{text}"));
    }

    pub fn show(&mut self, activity: &str, share: f64) {
        if !self.bar.is_hidden() {
            self.bar.set_message(activity.to_owned());
            self.bar.set_position((share * 1000.0) as u64);
        } else if self.last_line.elapsed() >= Duration::from_secs(1) {
            eprintln!("{activity}: {:.0}%", share * 100.0);
            self.last_line = Instant::now();
        }
    }
}

pub async fn follow(client: &Client, job_id: &JobId, mut progress: Progress) -> Result<JobStatus> {
    loop {
        client.adopt(job_id).await?;
        let job: JobStatus = client.json(Call::get(format!("/analyses/{job_id}")).header("prefer", "wait=1")).await?;
        if job.status.is_at_rest() {
            return Ok(job);
        }
        let activity = match &job.current_step {
            Some(step) if job.status == JobState::Running => step.replace('_', " "),
            _ => job.status.to_string(),
        };
        progress.show(&activity, job.progress);
    }
}

/// Submits the documents that `submission` pins, and follows the job.
pub async fn submit(
    client: &Client,
    mut submission: Submission,
    policy: &[Value],
    progress: Progress,
) -> Result<JobStatus> {
    submission.document_ids = submission.document_versions.keys().cloned().collect();
    let mut request = json!(submission);
    request["policy"] = workspace::combine(policy);
    let job: JobStatus = client.json(Call::post("/analyses", &request)?.with_idempotency_key()).await?;
    progress.say(&format!("{} is {}", job.job_id, job.status));
    follow(client, &job.job_id, progress).await
}

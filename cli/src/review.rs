//! `vouch jobs review`.

use std::{collections::BTreeMap, fs, path::PathBuf};

use anyhow::{Context, Result};
use vouch_core::{DocumentId, JobState};
use vouch_jobs::{
    review::{Action, Decision, Review, ReviewRequest},
    status::JobStatus,
};

use crate::{
    Exit,
    client::{Call, Client},
    jobs::{OneJob, finish},
    output::{self, or_blank},
};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  vouch jobs review JOB --approve a.pdf --reject letter.txt
  vouch jobs review JOB --correct b.pdf --set 'items[2].quantity=3' --match 'items[4]=PRD-482'")]
pub struct Options {
    #[command(flatten)]
    job: OneJob,
    /// Accept a document as it was read
    #[arg(long, value_name = "DOCUMENT")]
    approve: Vec<DocumentId>,
    /// Leave a document out
    #[arg(long, value_name = "DOCUMENT")]
    reject: Vec<DocumentId>,
    /// Accept a document with the changes of --set and --match
    #[arg(long, value_name = "DOCUMENT")]
    correct: Option<DocumentId>,
    /// Such as 'items[2].quantity=3'. An empty value removes it
    #[arg(long, value_name = "PATH=VALUE", requires = "correct", value_parser = assignment)]
    set: Vec<(String, String)>,
    /// Such as 'items[4]=PRD-482'
    #[arg(long = "match", value_name = "LINE=CODE", requires = "correct", value_parser = assignment)]
    matches: Vec<(String, String)>,
    /// Kept with each decision
    #[arg(long)]
    comment: Option<String>,
    /// Read decisions from a file in the API's form
    #[arg(long, value_name = "FILE")]
    decisions: Option<PathBuf>,
}

fn assignment(text: &str) -> Result<(String, String)> {
    let (path, value) = text.split_once('=').context("an = is missing")?;
    Ok((path.to_owned(), value.to_owned()))
}

impl Options {
    fn decisions(&self) -> Result<Vec<serde_json::Value>> {
        let plain = |action, id: &DocumentId| {
            let (corrections, matches) = (BTreeMap::new(), BTreeMap::new());
            Decision { document_id: id.clone(), action, corrections, matches, comment: self.comment.clone() }
        };
        let corrected = self.correct.as_ref().map(|id| Decision {
            corrections: self
                .set
                .iter()
                .map(|(path, value)| (path.clone(), Some(value.clone()).filter(|value| !value.is_empty())))
                .collect(),
            matches: self.matches.iter().cloned().collect(),
            ..plain(Action::Correct, id)
        });
        let approved = self.approve.iter().map(|id| plain(Action::Approve, id));
        let typed = approved.chain(self.reject.iter().map(|id| plain(Action::Reject, id))).chain(corrected);
        let mut decisions: Vec<_> = typed.map(|decision| serde_json::json!(decision)).collect();
        if let Some(path) = &self.decisions {
            // Passed on as they are, so that the API names any key that it does not know.
            let read = || -> Result<Vec<_>> {
                let bytes = fs::read(path)?;
                serde_json::from_slice::<ReviewRequest>(&bytes)?;
                Ok(serde_json::from_value(serde_json::from_slice::<serde_json::Value>(&bytes)?["decisions"].take())?)
            };
            decisions.extend(read().with_context(|| path.display().to_string())?);
        }
        Ok(decisions)
    }
}

/// Without decisions, it shows the review. After the last one, it prints the result.
pub async fn run(client: &Client, options: Options) -> Result<Exit> {
    let (OneJob { job_id, json }, decisions) = (&options.job, options.decisions()?);
    let url = format!("/analyses/{job_id}/review");
    if !decisions.is_empty() {
        let job: JobStatus = client.json(Call::post(&url, &serde_json::json!({ "decisions": decisions }))?).await?;
        if job.status != JobState::WaitingForReview {
            return finish(client, job_id, *json).await;
        }
    }
    let review: Review = client.json(Call::get(url)).await?;
    if *json { output::json(&review) } else { tables(&review) }?;
    Ok(if review.open.is_empty() { Exit::Clean } else { Exit::NeedsReview })
}

fn tables(Review { open, expires_at, decisions }: &Review) -> Result<()> {
    output::line(&match expires_at {
        Some(at) => format!("Open until {}:", output::time(*at)),
        None => "Nothing is open for review.".into(),
    })?;
    output::table(["document", "reason"], open.iter().map(|open| [open.document_id.clone(), open.reason.clone()]))?;
    let rows = decisions.iter().map(|one| {
        let Decision { document_id, action, comment, .. } = &one.decision;
        [
            document_id.to_string(),
            output::name(action),
            one.by.clone(),
            output::time(one.at),
            or_blank(comment.as_ref()),
        ]
    });
    output::table(["decided", "action", "by", "time", "comment"], rows)
}

//! What the model tasks of all analyses share.

use serde::{Serialize, de::DeserializeOwned};
use vouch_agent::{Answer, CALLS_PER_PART, Caller, Halt, Prompt, Question, Session, Verdict};
use vouch_core::Digest;
use vouch_documents::listing::{Listing, ModelUse};
use vouch_jobs::{
    documents::{self, Pinned},
    store::{from_json, to_json},
    work::{Work, WorkError},
};

use crate::Tools;

/// About 6,000 lines.
const MOST_PARTS: usize = 100;
/// A part that is still too long at this size cannot be read.
const FEWEST_LINES: usize = 4;
const TOKENS_PER_LINE: u32 = 150;
const LEAST_TOKENS: u32 = 2_000;
const MOST_TOKENS: u32 = 16_000;

pub(crate) fn halted(halt: Halt) -> WorkError {
    match halt {
        Halt::Unavailable(cause) => WorkError::Unavailable(cause),
        Halt::Paused => WorkError::Paused,
        Halt::Store(error) => error.into(),
    }
}

impl Tools {
    pub(crate) fn session<'a>(&'a self, work: &'a Work) -> Session<'a> {
        Session::new(
            &self.gateway,
            work,
            &work.job.policy.budget,
            Some(Caller { job: work.job.reference(&work.store), step: work.step.clone() }),
        )
    }
}

/// Keeps a verified result beside its document, so that no later job pays for it again. `rests_on` is all else that
/// the result depends on.
pub(crate) async fn once<T: Serialize + DeserializeOwned>(
    work: &Work,
    (document, rests_on): (&Pinned, impl Serialize),
    is_verified: impl Fn(&T) -> bool,
    make: impl Future<Output = Result<T, WorkError>>,
) -> Result<T, WorkError> {
    let tool = format!("model-{}", Digest::of_json(&(rests_on, &work.job.policy.budget.models)));
    if let Some(blob) = documents::find_derived(&work.store, document, &tool).await? {
        return Ok(from_json(&work.store.blob(&blob).await?)?);
    }
    let made = make.await?;
    if is_verified(&made) {
        documents::keep_derived(&work.store, document, &tool, to_json(&made)).await?;
    }
    Ok(made)
}

/// A question about some lines of a document, with room for an answer about each.
pub(crate) fn about<'a>(prompt: Prompt, listing: &Listing, evidence: &'a str, lines: usize) -> Question<'a> {
    let max_tokens = (LEAST_TOKENS + TOKENS_PER_LINE * lines as u32).min(MOST_TOKENS);
    Question { numbers: listing.numbers, ..Question::new(prompt, evidence, max_tokens) }
}

/// A document that is read part by part.
pub(crate) struct Parts<'a> {
    pub prompt: Prompt,
    pub listing: &'a Listing,
    /// Stands before the lines of each part.
    pub preamble: &'a str,
    pub parts: Vec<Vec<usize>>,
}

impl Parts<'_> {
    /// What `judge` accepts of each part, or why one could not be read. A part that is too long is halved.
    pub async fn read<A: DeserializeOwned, T: PartialEq + Send>(
        self,
        session: &mut Session<'_>,
        model: &mut Option<ModelUse>,
        judge: &(impl Fn(A, &[usize]) -> Result<T, Vec<String>> + Sync),
    ) -> Result<Result<Vec<T>, Vec<String>>, Halt> {
        let Parts { prompt, listing, preamble, parts: mut waiting } = self;
        if waiting.len() > MOST_PARTS {
            return Ok(Err(vec![format!("it is too long for a model: it has more than {MOST_PARTS} parts")]));
        }
        // One page may have two parts, and still counts as a short document.
        session.allow(CALLS_PER_PART * waiting.len().saturating_sub(1).max(1));
        waiting.reverse();
        let mut found = Vec::new();
        while let Some(lines) = waiting.pop() {
            let evidence = format!("{preamble}{}", listing.show(&lines));
            let verdict = |answer| judge(answer, &lines).map_or_else(Verdict::Rejected, Verdict::Accepted);
            match session.climb(about(prompt, listing, &evidence, lines.len()), model, &verdict).await? {
                Answer::Accepted(value) => found.push(value),
                Answer::TooLong if lines.len() > FEWEST_LINES => {
                    waiting.extend(lines.chunks(lines.len().div_ceil(2)).rev().map(<[usize]>::to_vec))
                }
                Answer::TooLong => return Ok(Err(vec!["its answer was cut off, even for a few lines".into()])),
                Answer::Failed(errors) | Answer::Doubted { errors, .. } => return Ok(Err(errors)),
            }
        }
        Ok(Ok(found))
    }
}

/// For a reviewer.
pub(crate) fn not_used(errors: &[String]) -> String {
    format!("no answer of a model could be used: {}", errors[..errors.len().min(3)].join("; "))
}

//! Jobs that failed for a cause that may pass, and their redrive.

use std::sync::Arc;

use vouch_core::{
    DeadLetter, JobId, JobRef, JobState, Message, Queue, StepError, StoreError, Trigger,
    ports::{Receipt, Write},
};

use crate::{
    ServiceError,
    change::Change,
    job::{self, Failure, Job},
    listing::{List, Page, PageRequest},
    quotas, review, settings,
    store::{Store, insert},
};

pub(crate) const DEAD_LETTERS: List = List { name: "dead-letters", descending: true };

pub(crate) fn may_pass(failure: &Failure) -> bool {
    ![StepError::PERMANENT, review::deadlines::EXPIRED].contains(&failure.code.as_str())
}

/// Takes out what names the account's resources or could be a credential.
pub(crate) fn sanitise(message: &str) -> String {
    let reveals = |word: &str| {
        let has_account_id = word.split(|c: char| !c.is_ascii_digit()).any(|digits| digits.len() == 12);
        word.contains("arn:") || word.contains('/') || word.len() > 60 || has_account_id
    };
    let words = message.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    words.map(|word| if reveals(word) { "[removed]" } else { word }).collect::<Vec<_>>().join(" ")
}

pub(crate) fn record(store: &Store, job: &Job, failure: &Failure) -> [Write; 2] {
    let id = &job.job_id;
    let letter = DeadLetter {
        job_id: id.clone(),
        trace_id: job.traceparent.trace_id().to_owned(),
        attempt: job.attempt,
        step: failure.step.clone(),
        code: failure.code.clone(),
        error: failure.message.clone(),
        failed_at: job.updated_at,
        reprocess: format!("vouch jobs redrive {id}, or POST /analyses/{id}/redrive, or redrive to source in SQS"),
    };
    let listed = insert(DEAD_LETTERS.key(id.as_str()), &letter);
    [listed, job.send(store, Message::DeadLetter { letter: Box::new(letter), nonce: None })]
}

/// Newest job first.
pub async fn list(store: &Store, request: &PageRequest) -> Result<Page<DeadLetter>, ServiceError> {
    DEAD_LETTERS.page(store, request).await
}

/// Queues a failed job again. It skips its checkpoints, and gets new retries and a new running time.
pub async fn redrive(store: &Store, id: &JobId, by: &str) -> Result<Job, ServiceError> {
    let mut rounds = store.rounds();
    loop {
        if let Some(job) = try_redrive(store, &job::load(store, id).await?, by).await? {
            return Ok(job);
        }
        rounds.again().await?;
    }
}

async fn try_redrive(store: &Store, job: &Job, by: &str) -> Result<Option<Job>, ServiceError> {
    let mut change = Change::of(store, job).apply(Trigger::Redrive, &format!("redriven by {by}"))?;
    change.writes = quotas::admit(store, &settings::load(store).await?.quotas, &mut change.job).await?;
    change.writes.extend([Write::Delete(DEAD_LETTERS.key(job.job_id.as_str()), None), change.job.start(store)?]);
    Ok(change.commit().await?.map(Arc::unwrap_or_clone))
}

/// SQS moves a message back only if it dead-lettered that message itself. So a new message is refused until it has
/// done so, and the same nonce under another message id is the operator's redrive.
pub(crate) async fn receive(store: &Store, run: &JobRef, nonce: &str, receipt: &Receipt) -> Result<(), ServiceError> {
    let Some(job) = job::of_attempt(store, run).await?.filter(|job| job.state == JobState::Failed) else {
        return Ok(());
    };
    let key = job::key(&run.job_id, format!("dead-letter#{nonce}"));
    let again = |cause: &str| Err(StoreError::Unavailable(cause.into()).into());
    let first_id: Option<String> = store.record(key.clone()).await?;
    // LocalStack keeps the id of a message that it moves, and goes on counting past what one stay in the queue allows.
    if first_id.as_ref().is_some_and(|id| *id != receipt.message_id) || receipt.receives > Queue::Redrive.max_receives()
    {
        let redriven = try_redrive(store, &job, "the dead-letter queue").await?;
        return redriven.map_or_else(|| again("the job changed meanwhile"), |_| Ok(()));
    }
    if first_id.is_none() {
        store.commit(vec![insert(key, &receipt.message_id)]).await?;
    }
    again("a dead letter is on its way to the dead-letter queue")
}

#[cfg(test)]
mod tests {
    #[test]
    fn addresses_and_account_ids_are_removed() {
        let message = "User: arn:aws:sts::1:role\ncannot reach https://host?X-Amz-Signature=a in (123456789012), try 7";
        assert_eq!(super::sanitise(message), "User: [removed] cannot reach [removed] in [removed] try 7");
    }
}

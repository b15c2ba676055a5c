//! A job's results. Each is filed under the event that published it, and the last one counts.

use bytes::Bytes;
use vouch_core::{
    Digest, JobId, JobState, StoreError,
    ports::{BlobRef, Query, Write},
};

use crate::{
    ServiceError,
    job::{self, Job},
    store::{INLINE_BYTES, Json, Payload, Store, insert},
};

pub(crate) async fn keep(store: &Store, job: &Job, result: Json) -> Result<Write, StoreError> {
    let payload = store.keep(&job::folder(&job.job_id), result, INLINE_BYTES).await?;
    Ok(insert(job::key(&job.job_id, format!("result#{:010}", job.last_event)), &payload))
}

/// Fails unless the job has a result.
pub fn check(job: &Job) -> Result<(), ServiceError> {
    if !matches!(job.state, JobState::Completed | JobState::WaitingForReview) {
        let cause = job.failure.as_ref().map(|failure| format!(": {}", failure.message)).unwrap_or_default();
        return Err(ServiceError::Conflict(format!("there is no result, because the job is {}{cause}", job.state)));
    }
    Ok(())
}

/// The final result, or the provisional one while a review is open.
pub async fn current(store: &Store, id: &JobId) -> Result<Payload, ServiceError> {
    check(&job::load(store, id).await?)?;
    let last = Query { descending: true, limit: 1, ..Query::all(job::folder(id), "result#") };
    Ok(store.query(&last).await?.pop().ok_or_else(|| StoreError::Unreadable("the result is missing".into()))?)
}

/// Keeps a large export with its job, and gives an address for it. `None` where the API must serve it itself.
pub async fn sign_export(store: &Store, id: &JobId, content: &Bytes) -> Result<Option<String>, StoreError> {
    let blob = BlobRef { folder: job::folder(id), sha256: Digest::of(content), bytes: content.len() };
    let Some(address) = store.sign_download(&blob).await? else { return Ok(None) };
    store.put_hashed(&blob, content.clone()).await.map(|()| Some(address))
}

//! Deletes a workspace's ended jobs and its invoices once they are older than it keeps them. Prices are kept.

use std::time::Duration;

use jiff::Timestamp;
use vouch_core::JobId;

use crate::{
    ServiceError, deletion,
    documents::{Document, LATEST},
    job, schedules, settings,
    store::Store,
    submit::JOBS,
};

const DAY: Duration = Duration::from_secs(86_400);

/// Returns when to run again: at the next UTC midnight.
pub(crate) async fn enforce(store: &Store) -> Result<Option<Timestamp>, ServiceError> {
    let Some(days) = settings::load(store).await?.retention_days else { return Ok(None) };
    let now = store.now();
    let cutoff = now - DAY * days.into();

    // An old job that is still open may need the invoices from before it.
    let mut needed_until = None;
    for id in JOBS.all::<JobId>(store).await?.into_iter().filter(|id| id.created_at() < cutoff) {
        match job::find(store, &id).await? {
            Some(job) if !job.state.has_ended() => needed_until = needed_until.max(Some(job.created_at)),
            Some(job) if job.updated_at < cutoff => deletion::delete_job(store, &id).await?,
            _ => {}
        }
    }

    let awaits_batch = schedules::awaited_documents(store).await?;
    let is_old = |document: &Document| {
        document.created_at < cutoff
            && Some(document.created_at) > needed_until
            && store.engine.is_subject(&document.pinned.kind)
            && !awaits_batch.contains(&document.pinned.document_id)
    };
    for document in LATEST.all::<Document>(store).await?.iter().filter(|document| is_old(document)) {
        deletion::delete_document_if(store, &document.pinned.document_id, is_old).await?;
    }
    Ok(Some(now + Duration::from_secs(DAY.as_secs() - now.as_second() as u64 % DAY.as_secs())))
}

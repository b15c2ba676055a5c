//! Deletes jobs and documents. One write hides them and sets an alarm, so a crash cannot leave content behind.

use serde::{Deserialize, Serialize};
use vouch_core::{
    DocumentId, JobId, Policy,
    ports::{Condition, Key, Query, Write},
};

use crate::{
    ServiceError,
    alarms::{self, Subject},
    dead_letters::DEAD_LETTERS,
    documents::{self, Document, LATEST},
    job::{self, Job},
    notifications::{self, UNDELIVERED},
    schedules::arrivals,
    store::{Json, Payload, Store, decode, item},
    submit::JOBS,
};

/// The sweeper looks again after this long, when even a straggling step has stopped writing.
const SECOND_LOOK: std::time::Duration = std::time::Duration::from_secs(1_000);

/// Only a job that has ended. The invoice numbers of a completed one stay claimed.
pub async fn delete_job(store: &Store, id: &JobId) -> Result<(), ServiceError> {
    let mut rounds = store.rounds();
    loop {
        let job = job::load(store, id).await?;
        if !job.state.has_ended() {
            return Err(ServiceError::Conflict(format!(
                "a job that is {} cannot be deleted: cancel it first",
                job.state
            )));
        }
        let (before, scope) = (Condition::Tag(job.tag()), Payload::Inline(Json::text_of(&"")));
        let left = Job { is_deleted: true, failure: None, webhook_url: None, policy: Policy::default(), scope, ..job };
        let mut writes = alarms::shift(store, &Subject::DeletedJob(id.clone()), None, Some(store.now() + SECOND_LOOK));
        writes.push(Write::Put(item(job::control_key(id), left.tag(), &left), before));
        writes.extend([JOBS, DEAD_LETTERS].map(|list| Write::Delete(list.key(id.as_str()), None)));
        if store.commit(writes).await? {
            return purge_job(store, id).await;
        }
        rounds.again().await?;
    }
}

pub(crate) async fn purge_job(store: &Store, id: &JobId) -> Result<(), ServiceError> {
    store.engine.memory.forget(store, id).await?;
    let items = store.query_items(&Query::all(job::folder(id), "")).await?;
    let listed = items.iter().filter_map(notifications::id_of).map(|notification| UNDELIVERED.key(notification));
    let own = items.iter().map(|item| item.key.clone()).filter(|key| *key != job::control_key(id));
    store.commit_all(listed.chain(own).map(|key| Write::Delete(key, None)).collect()).await?;
    Ok(store.delete_blobs(&job::folder(id)).await?)
}

/// What is left of a deleted document, so that a new one under its id reuses no version and no folder.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Tombstone {
    pub last_version: u32,
    pub next_generation: u32,
}

pub(crate) fn tombstone_key(id: &DocumentId) -> Key {
    Key::new(documents::partition(id), "deleted")
}

/// Every version, and all that was compiled from them. Results keep what they quote.
pub async fn delete_document(store: &Store, id: &DocumentId) -> Result<(), ServiceError> {
    delete_document_if(store, id, |_| true).await
}

pub(crate) async fn delete_document_if(
    store: &Store,
    id: &DocumentId,
    holds: impl Fn(&Document) -> bool,
) -> Result<(), ServiceError> {
    let mut rounds = store.rounds();
    loop {
        let head = store.item(LATEST.key(id.as_str())).await?;
        let head = head.ok_or_else(|| ServiceError::NotFound(format!("document '{id}'")))?;
        let latest: Document = decode(&head)?;
        if !holds(&latest) {
            return Ok(());
        }
        let tombstone =
            Tombstone { last_version: latest.pinned.version, next_generation: latest.pinned.generation + 1 };
        let mut writes =
            alarms::shift(store, &Subject::DeletedDocument(id.clone()), None, Some(store.now() + SECOND_LOOK));
        writes.push(Write::Put(item(tombstone_key(id), tombstone.next_generation, &tombstone), Condition::Any));
        writes.extend([Write::Delete(head.key, Some(head.tag)), Write::Delete(arrivals::reference_key(id), None)]);
        if store.commit(writes).await? {
            return purge_document(store, id).await;
        }
        rounds.again().await?;
    }
}

pub(crate) async fn purge_document(store: &Store, id: &DocumentId) -> Result<(), ServiceError> {
    let Tombstone { last_version, next_generation } = store.record(tombstone_key(id)).await?.unwrap_or_default();
    let mut deletes = Vec::new();
    for item in store.query_items(&Query::all(documents::partition(id), "")).await? {
        if let Some(version) = documents::version_of(&item.key).filter(|version| *version <= last_version) {
            deletes.extend(item.key.sort.starts_with("version").then(|| arrivals::key(id, version)));
            deletes.push(item.key);
        }
    }
    store.commit_all(deletes.into_iter().map(|key| Write::Delete(key, None)).collect()).await?;
    for generation in 0..next_generation {
        store.delete_blobs(&documents::folder(id, generation)).await?;
    }
    Ok(())
}

//! One batch run: takes in the drop folder, and submits every invoice that no run has taken.
//!
//! A batch is stored before it is submitted, and cleared after its invoices have left the list of arrivals. Whoever
//! finds a stored batch finishes it, so each invoice is in exactly one job whatever crashes or races.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use vouch_core::{
    Digest, DocumentId, JobId, limits,
    ports::{Item, Key, Write},
};

use super::{
    Schedule,
    arrivals::{self, Arrival},
};
use crate::{
    ServiceError,
    documents::{self, Content, Upload},
    job::Priority,
    settings,
    store::{INLINE_BYTES, Payload, Store, decode, to_json},
    submit::{self, Idempotency, Origin, Submission},
};

const FOLDER: &str = "batches";
/// Keeps a schedule's record small.
const MOST_LISTED: usize = 20;

#[derive(Serialize, Deserialize)]
struct Batch {
    id: String,
    /// A list of [`Arrival`].
    invoices: Payload,
}

fn key() -> Key {
    Key::new(FOLDER, "current")
}

/// Returns why files were left in the folder.
pub(super) async fn take_in_drop_folder(store: &Store, kind: &str) -> Result<Vec<String>, ServiceError> {
    let (folder, workspace, mut problems) = (&store.engine.ports.drop_folder, store.workspace(), Vec::new());
    for file in folder.list(workspace).await? {
        let checked_id = file.name.parse::<DocumentId>().map_err(|invalid| invalid.to_string());
        let document_id = match checked_id {
            Ok(_) if file.bytes > limits::DOCUMENT_BYTES as u64 => Err("the file is too large".to_owned()),
            Ok(id) if store.item(arrivals::reference_key(&id)).await?.is_some() => {
                Err("a catalog or a contract has this name".to_owned())
            }
            checked => checked,
        };
        match document_id {
            Ok(document_id) => {
                let Some(content) = folder.read(workspace, &file).await? else { continue };
                documents::put(
                    store,
                    Upload { document_id, kind: kind.into(), supplier: None, price_column: None },
                    Content::Sent(content),
                )
                .await?;
                folder.remove(workspace, &file).await?;
            }
            Err(cause) => problems.push(format!("{:.200}: {cause}", file.name)),
        }
    }
    problems.truncate(MOST_LISTED);
    Ok(problems)
}

/// Returns the jobs that it submitted.
pub(super) async fn submit_arrivals(store: &Store, schedule: &Schedule) -> Result<Vec<JobId>, ServiceError> {
    let (mut jobs, mut rounds) = (Vec::new(), store.rounds());
    loop {
        // Read before the arrivals, so that a rival's batch in between fails the write below.
        let old = store.item(key()).await?;
        let stored: Option<Batch> = old.as_ref().map(decode).transpose()?.flatten();
        let is_stored = match old.as_ref().zip(stored) {
            Some((old, batch)) => {
                jobs.extend(finish(store, schedule, old, &batch).await?);
                true
            }
            None => {
                let mut invoices = arrivals::waiting(store).await?;
                // A job holds one version of a document. The next batch takes the next.
                invoices.dedup_by(|later, earlier| later.document_id == earlier.document_id);
                invoices.truncate(settings::load(store).await?.quotas.batch_size);
                if invoices.is_empty() {
                    jobs.dedup();
                    return Ok(jobs);
                }
                let id = store.entropy().hex(16);
                let batch = Batch { invoices: store.keep(&folder(&id), to_json(&invoices), INLINE_BYTES).await?, id };
                store.commit(vec![store.replace(key(), old.as_ref(), &Some(batch))]).await?
            }
        };
        if !is_stored {
            rounds.again().await?;
        }
    }
}

fn folder(batch_id: &str) -> String {
    format!("{FOLDER}/{batch_id}")
}

async fn finish(store: &Store, schedule: &Schedule, old: &Item, batch: &Batch) -> Result<Option<JobId>, ServiceError> {
    let invoices: Vec<Arrival> = store.parse(&batch.invoices).await?;
    let keys: Vec<Key> = invoices.iter().map(|one| documents::key(&one.document_id, Some(one.version))).collect();
    let undeleted = invoices.iter().zip(store.items(&keys).await?).filter(|(_, stored)| stored.is_some());
    let document_versions: BTreeMap<_, _> = undeleted.map(|(one, _)| (one.document_id.clone(), one.version)).collect();

    let mut job_id = None;
    if !document_versions.is_empty() {
        let mut document_ids = match &schedule.settings.reference_ids {
            Some(ids) => ids.clone(),
            None => arrivals::references(store).await?,
        };
        document_ids.extend(document_versions.keys().cloned());
        let (analysis_type, priority) = (schedule.settings.analysis_type.clone(), Some(Priority::Batch));
        let submission =
            Submission { analysis_type, document_ids, document_versions, priority, ..Submission::default() };
        let idempotency = Some(Idempotency { key: folder(&batch.id), request: Digest::of(&batch.id) });
        let origin =
            Origin { name: format!("the schedule {}", schedule.settings.name), traceparent: None, idempotency };
        job_id = Some(submit::submit(store, &submission, &origin).await?.job_id);
    }
    store
        .commit_all(
            invoices.iter().map(|one| Write::Delete(arrivals::key(&one.document_id, one.version), None)).collect(),
        )
        .await?;
    store.commit(vec![store.replace(key(), Some(old), &None::<Batch>)]).await?;
    if matches!(batch.invoices, Payload::Blob(_)) {
        store.delete_blobs(&folder(&batch.id)).await?;
    }
    Ok(job_id)
}

//! All that a completed job depended on, so that it can be run again elsewhere and compared.

use std::{collections::BTreeMap, sync::Arc};

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;
use vouch_core::{
    Digest, JobId, JobState, Policy,
    ports::{Key, Query},
};

use crate::{
    ServiceError,
    checkpoint::{self, Checkpoint},
    documents::{self, Pinned},
    job::{self, Job},
    review::{self, Decided},
    store::{INLINE_BYTES, Payload, Store, decode, insert, to_json},
    submit::{self, Submission},
    work::{RESULT_PREFIX, result_key},
};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct History {
    pub analysis_type: String,
    /// Without addresses.
    pub policy: Policy,
    pub documents: Vec<Pinned>,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub parameters: Value,
    pub decisions: Vec<Decided>,
    /// What steps read from outside the job, such as other jobs' claims, by step and chunk.
    pub observations: BTreeMap<String, Value>,
    /// What OCR and models returned, by the hash of each task.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub work: BTreeMap<String, Value>,
}

fn observation_name(step: &str, chunk: Option<u32>) -> String {
    format!("{step}#{}", chunk.unwrap_or(0))
}

pub(crate) fn observation_key(id: &JobId, step: &str, chunk: Option<u32>) -> Key {
    recorded_key(id, &observation_name(step, chunk))
}

fn recorded_key(id: &JobId, name: &str) -> Key {
    job::key(id, format!("recorded#{name}"))
}

/// The JSON of a [`History`].
pub async fn of_job(store: &Store, id: &JobId) -> Result<Payload, ServiceError> {
    let job = job::load(store, id).await?;
    if job.state != JobState::Completed {
        return Err(ServiceError::Conflict(format!("a job that is {} has no history yet", job.state)));
    }
    let mut observations = BTreeMap::new();
    for checkpoint in store.query::<Checkpoint>(&checkpoint::of_job(id)).await? {
        if let Some(observed) = &checkpoint.observed {
            observations.insert(observation_name(&checkpoint.name, checkpoint.chunk), store.parse(observed).await?);
        }
    }
    let mut work = BTreeMap::new();
    for item in store.query_items(&Query::all(job::folder(id), RESULT_PREFIX)).await? {
        work.insert(item.key.sort[RESULT_PREFIX.len()..].to_owned(), store.parse(&decode(&item)?).await?);
    }
    let spec = job::spec(store, id).await?;
    let mut history = History {
        documents: store.parse(&spec.documents).await?,
        parameters: spec.parameters,
        decisions: review::decisions(store, &job).await?,
        analysis_type: job.analysis_type,
        policy: job.policy,
        observations,
        work,
    };
    history.policy.review.escalation_url = None;
    Ok(store.keep(&job::folder(id), to_json(&history), vouch_core::limits::GATEWAY_BODY_BYTES).await?)
}

/// Puts a document of a history into an empty store, under the version that it had.
pub async fn restore_document(store: &Store, pinned: &Pinned, content: Bytes) -> Result<(), ServiceError> {
    if Digest::of(&content) != pinned.sha256 {
        return Err(ServiceError::Invalid(format!("{} is not the recorded content", pinned.source_id())));
    }
    store.put_hashed(&pinned.blob(), content).await?;
    let document = documents::Document { pinned: pinned.clone(), created_at: store.now() };
    Ok(store.commit_all(vec![insert(documents::key(&pinned.document_id, Some(pinned.version)), &document)]).await?)
}

/// Submits the recorded job, whose documents have been restored. It sends no notification.
pub async fn replay(store: &Store, history: &History) -> Result<Job, ServiceError> {
    let submission = Submission {
        analysis_type: history.analysis_type.clone(),
        policy: Some(history.policy.clone()),
        parameters: history.parameters.clone(),
        ..Submission::default()
    };
    let mut change = submit::draft(store, &submission, &history.documents, None, "a replay").await?;
    let id = change.job.job_id.clone();
    // This process need not have the models whose answers were recorded.
    change.job.policy.budget = history.policy.budget.clone();
    (change.job.is_replay, change.job.has_had_review, change.job.policy.review.escalation_url) = (true, true, None);
    let mut recorded = vec![review::log(store, &id, 0, &history.decisions).await?];
    let observations = history.observations.iter().map(|(name, value)| (recorded_key(&id, name), value));
    for (key, value) in
        observations.chain(history.work.iter().map(|(task, value)| (result_key(&id, task), value))).collect::<Vec<_>>()
    {
        recorded.push(insert(key, &store.keep(&job::folder(&id), to_json(value), INLINE_BYTES).await?));
    }
    store.commit_all(recorded).await?;
    change.commit().await?.map(Arc::unwrap_or_clone).ok_or_else(|| ServiceError::Conflict("the store is in use".into()))
}

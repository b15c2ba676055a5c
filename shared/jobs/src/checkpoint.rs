//! What a finished step leaves behind.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use vouch_core::{
    Digest, JobId, StoreError,
    ports::{Key, Query},
};

use crate::{
    StepSpec, job,
    store::{Payload, Store},
};

/// The version of everything that shaped a step's output, by name.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Versions {
    pub tools: BTreeMap<String, String>,
    pub prompts: BTreeMap<String, String>,
    pub models: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Checkpoint {
    pub name: String,
    pub chunk: Option<u32>,
    pub input_hash: Digest,
    pub versions: Versions,
    /// Lists of [`Pinned`](crate::documents::Pinned): the documents that the output rests on.
    pub sources: Vec<Payload>,
    pub side_effects: Vec<String>,
    /// How often the step was tried in the job's attempt that finished it.
    pub attempts: u32,
    pub started_at: Timestamp,
    pub completed_at: Timestamp,
    /// Set by the step that decides the fan-out.
    pub chunks: Option<u32>,
    pub output: Payload,
    /// What the step read from outside the job. A replay reads this instead.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed: Option<Payload>,
}

pub(crate) fn key(job_id: &JobId, step: StepSpec, chunk: Option<u32>) -> Key {
    job::key(job_id, format!("{}{:05}", prefix(step), chunk.unwrap_or(0)))
}

fn prefix(step: StepSpec) -> String {
    format!("step#{:02}#", step.position)
}

/// Every chunk's checkpoint of one step, in order.
pub async fn of_step(store: &Store, job_id: &JobId, step: StepSpec) -> Result<Vec<Checkpoint>, StoreError> {
    store.query(&Query::all(job::folder(job_id), prefix(step))).await
}

pub(crate) fn of_job(job_id: &JobId) -> Query {
    Query::all(job::folder(job_id), "step#")
}

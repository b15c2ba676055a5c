//! Jobs and their steps as users see them. Progress is derived from the checkpoints, so chunks write no counter.

use std::{sync::Arc, time::Duration};

use futures::future::try_join_all;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use vouch_core::{Digest, JobId, JobState, Policy, StoreError};

use crate::{
    ServiceError,
    checkpoint::{self, Checkpoint, Versions},
    documents::Pinned,
    job::{self, Event, Failure, Job, Priority, Usage},
    listing::{Page, PageRequest},
    notifications::{self, Delivery},
    store::Store,
    submit::JOBS,
    watchers::Watch,
    work::meter,
};

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct JobStatus {
    pub job_id: JobId,
    pub analysis_type: String,
    pub status: JobState,
    pub priority: Priority,
    pub attempt: u32,
    /// Null before the job starts and after it completes.
    pub current_step: Option<String>,
    pub completed_steps: usize,
    pub total_steps: usize,
    /// From 0 to 1.
    pub progress: f64,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    #[schema(value_type = String, format = DateTime)]
    pub updated_at: Timestamp,
    pub trace_id: String,
    pub usage: Usage,
    pub error: Option<Failure>,
    pub policy: Policy,
    /// On a failed or cancelled job: what it did outside itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub side_effects: Option<Vec<SideEffect>>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct SideEffect {
    pub description: String,
    pub undone: bool,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct StepStatus {
    pub name: String,
    pub chunk: Option<u32>,
    pub input_hash: Digest,
    pub output_hash: Digest,
    pub versions: Versions,
    /// The first 100 of the document versions that the output rests on.
    pub sources: Vec<String>,
    pub source_count: usize,
    pub side_effects: Vec<String>,
    pub attempts: u32,
    #[schema(value_type = String, format = DateTime)]
    pub started_at: Timestamp,
    #[schema(value_type = String, format = DateTime)]
    pub completed_at: Timestamp,
}

pub async fn describe(store: &Store, job: Job) -> Result<JobStatus, ServiceError> {
    let steps = store.engine.analysis(&job.analysis_type)?.0.steps();
    let mut side_effects = None;
    let shares: Vec<f64> = if job.state == JobState::Completed {
        vec![1.0; steps.len()]
    } else {
        let checkpoints: Vec<Checkpoint> = store.query(&checkpoint::of_job(&job.job_id)).await?;
        if job.state.has_ended() {
            side_effects = Some(effects_of_unfinished(store, &job, &checkpoints).await?);
        }
        let chunks = checkpoints.iter().find_map(|checkpoint| checkpoint.chunks).unwrap_or(1);
        let done = |name| checkpoints.iter().filter(|checkpoint| checkpoint.name == name).count() as f64;
        steps.iter().map(|step| done(step.name) / f64::from(if step.per_chunk { chunks } else { 1 })).collect()
    };
    let completed_steps = shares.iter().take_while(|share| **share >= 1.0).count();
    let current_step = match job.state {
        JobState::Queued | JobState::Completed => None,
        JobState::WaitingForReview => steps[..completed_steps].last(),
        _ => steps.get(completed_steps),
    };
    let usage = meter::usage(store, &job).await?;
    let failed_step = job.failure.as_ref().and_then(|failure| failure.step.clone());
    Ok(JobStatus {
        status: job.state,
        priority: job.priority,
        attempt: job.attempt,
        current_step: failed_step.or(current_step.map(|step| step.name.to_owned())),
        completed_steps,
        total_steps: steps.len(),
        progress: (shares.iter().sum::<f64>() / steps.len() as f64 * 1000.0).floor() / 1000.0,
        created_at: job.created_at,
        updated_at: job.updated_at,
        trace_id: job.traceparent.trace_id().to_owned(),
        job_id: job.job_id,
        analysis_type: job.analysis_type,
        usage,
        error: job.failure,
        policy: job.policy,
        side_effects,
    })
}

/// A step's effects hold only while its job is open or has completed. A webhook cannot be taken back.
async fn effects_of_unfinished(
    store: &Store,
    job: &Job,
    checkpoints: &[Checkpoint],
) -> Result<Vec<SideEffect>, StoreError> {
    let of_steps = checkpoints.iter().flat_map(|checkpoint| checkpoint.side_effects.clone());
    let mut effects: Vec<_> = of_steps.map(|description| SideEffect { description, undone: true }).collect();
    for notification in notifications::of_job(store, &job.job_id).await? {
        let verb = if notification.status == Delivery::Delivered { "sent" } else { "queued" };
        let kind = serde_json::json!(notification.kind);
        effects.push(SideEffect {
            description: format!("{verb} the webhook {}", kind.as_str().unwrap_or_default()),
            undone: false,
        });
    }
    Ok(effects)
}

/// The job as soon as `is_ready` holds, or as it is after `patience`.
pub async fn wait(
    store: &Store,
    id: &JobId,
    patience: Duration,
    is_ready: impl Fn(&Job) -> bool,
) -> Result<Job, ServiceError> {
    let watch = Watch::of(store, id);
    let job = Arc::new(job::load(store, id).await?);
    watch.until(job, patience, is_ready).await.map(Arc::unwrap_or_clone)
}

pub async fn events(store: &Store, id: &JobId, request: &PageRequest) -> Result<Page<Event>, ServiceError> {
    job::load(store, id).await?;
    request.read(store, vec![job::event_range(id)]).await
}

/// Newest first. With a filter, a page may be short and still have a next one.
pub async fn list(
    store: &Store,
    request: &PageRequest,
    only: Option<JobState>,
) -> Result<Page<JobStatus>, ServiceError> {
    let Page { entries, next_cursor } = JOBS.page::<JobId>(store, request).await?;
    let jobs = store.records::<Job>(&entries.iter().map(job::control_key).collect::<Vec<_>>()).await?;
    let wanted = jobs.into_iter().flatten().filter(|job| only.is_none_or(|state| state == job.state));
    Ok(Page { entries: try_join_all(wanted.map(|job| describe(store, job))).await?, next_cursor })
}

pub async fn steps(store: &Store, id: &JobId, request: &PageRequest) -> Result<Page<StepStatus>, ServiceError> {
    job::load(store, id).await?;
    let Page { entries, next_cursor } = request.read::<Checkpoint>(store, vec![checkpoint::of_job(id)]).await?;
    let described = entries.into_iter().map(|checkpoint| async move {
        let sources =
            try_join_all(checkpoint.sources.iter().map(|list| store.parse::<Vec<Pinned>>(list))).await?.concat();
        Ok::<_, ServiceError>(StepStatus {
            output_hash: checkpoint.output.digest(),
            sources: sources.iter().take(100).map(Pinned::source_id).collect(),
            source_count: sources.len(),
            name: checkpoint.name,
            chunk: checkpoint.chunk,
            input_hash: checkpoint.input_hash,
            versions: checkpoint.versions,
            side_effects: checkpoint.side_effects,
            attempts: checkpoint.attempts,
            started_at: checkpoint.started_at,
            completed_at: checkpoint.completed_at,
        })
    });
    Ok(Page { entries: try_join_all(described).await?, next_cursor })
}

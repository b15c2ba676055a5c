//! What operators learn of jobs: each transition as it happens, and the levels that only a look at all jobs can tell.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use vouch_core::{JobId, JobState, Queue, StoreError, Workspace};
use vouch_telemetry::{Metric, Span, is_measuring, is_tracing};

use crate::{
    Worker,
    alarms::{self, Subject},
    dead_letters,
    job::{self, Event, Job},
    store::Store,
    sweeper::TIMED_OUT,
    work::meter,
};

/// The levels are taken over this many of the oldest open jobs.
const MOST_JOBS: usize = 1_000;
/// How Step Functions names a function's timeout.
const STEP_TIMEOUTS: [&str; 2] = ["Sandbox.Timedout", "Lambda.Unknown"];

/// Call once `events` are stored. `since` is when the job entered the state that the first of them leaves.
pub(crate) async fn transitions(store: &Store, job: &Job, events: &[Event], since: Timestamp) {
    let failure = job.failure.as_ref().filter(|_| job.state == JobState::Failed);
    tracing::info!(
        workspace = store.workspace().as_str(),
        job_id = job.job_id.as_str(),
        trace_id = job.traceparent.trace_id(),
        attempt = job.attempt,
        status = %job.state,
        step = failure.and_then(|failure| failure.step.as_deref()),
        code = failure.map(|failure| &*failure.code),
        "job"
    );
    if !is_measuring() && !is_tracing() {
        return;
    }
    let left = events.first().and_then(|event| event.from);
    let wait = match left {
        Some(JobState::WaitingForReview) => Some("review wait"),
        Some(JobState::Retrying) => Some("retry wait"),
        Some(JobState::Failed) => Some("redrive wait"),
        _ => None,
    };
    wait.inspect(|name| drop(Span::of_job(&job.reference(store), name, Some(since))));
    if let Some(state @ (JobState::Queued | JobState::Retrying | JobState::WaitingForReview)) = left {
        Metric::WaitingTime.between(since, job.updated_at, &[&state.to_string()]);
    }
    let analysis = &*job.analysis_type;
    if job.state == JobState::WaitingForReview {
        Metric::Reviews.count(&[analysis]);
    } else if job.state.has_ended() {
        Metric::Jobs.count(&[analysis, &job.state.to_string()]);
        if let Ok(usage) = meter::usage(store, job).await {
            Metric::JobTokens.record(usage.tokens as f64, &[analysis]);
            Metric::JobCost.record(usage.cost_usd.try_into().unwrap_or_default(), &[analysis]);
        }
    }
    if let Some(failure) = failure.filter(|failure| dead_letters::may_pass(failure)) {
        Metric::DeadLetters.count(&["job"]);
        match &*failure.code {
            TIMED_OUT => Metric::Timeouts.count(&["job"]),
            code if STEP_TIMEOUTS.contains(&code) => Metric::Timeouts.count(&["step"]),
            _ => {}
        }
    }
}

/// One run of a step or a task, which began at `started_at`.
pub(crate) fn run(store: &Store, task: &str, started_at: Timestamp, is_retry: bool) {
    Metric::WorkingTime.between(started_at, store.now(), &[task]);
    Metric::Runs.count(&[task]);
    if is_retry {
        Metric::Retries.count(&[task]);
    }
}

impl Worker {
    /// Records the levels. Every open job has an alarm, so the alarms list them across workspaces.
    pub async fn measure(&self) -> Result<(), StoreError> {
        if !is_measuring() {
            return Ok(());
        }
        for queue in Queue::ALL {
            Metric::QueueDepth.record(self.engine.ports.backlog.depth(queue).await? as f64, &[queue.name()]);
        }
        let system = self.engine.store(Workspace::system());
        let of_job = |alarm: alarms::Alarm| {
            if let Subject::Job(id) = alarm.subject { Some((id, alarm.workspace)) } else { None }
        };
        let open: BTreeSet<(JobId, Workspace)> = alarms::all(&system).await?.into_iter().filter_map(of_job).collect();
        let mut by_workspace = BTreeMap::<_, Vec<_>>::new();
        open.into_iter()
            .take(MOST_JOBS)
            .for_each(|(id, workspace)| by_workspace.entry(workspace).or_default().push(job::control_key(&id)));
        let mut jobs: Vec<Job> = Vec::new();
        for (workspace, keys) in by_workspace {
            jobs.extend(self.engine.store(workspace).records(&keys).await?.into_iter().flatten());
        }

        let now = system.now();
        let (waiting, working): (Vec<&Job>, Vec<&Job>) =
            jobs.iter().filter(|job| !job.state.has_ended()).partition(|job| job.state == JobState::WaitingForReview);
        let overdue = waiting.iter().filter(|job| job.updated_at + job.policy.review.escalate_after() <= now);
        Metric::OverdueReviews.record(overdue.count() as f64, &[]);
        Metric::OldestJobAge.between(
            working.iter().map(|job| job.runs_until - job.policy.max_running()).min().unwrap_or(now),
            now,
            &[],
        );
        for queue in [Queue::Interactive, Queue::Batch] {
            let queued = working.iter().filter(|job| job.state == JobState::Queued && job.priority.queue() == queue);
            Metric::QueueOldestAge.between(queued.map(|job| job.updated_at).min().unwrap_or(now), now, &[queue.name()]);
        }
        Ok(())
    }
}

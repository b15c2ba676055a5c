//! Finds what no Catch saw: jobs that ran out of time, lost their execution or never got one, and wakes that were lost.
//! It also keeps review deadlines, schedules and retention.

use std::time::Duration;

use futures::future::join_all;
use jiff::Timestamp;
use vouch_core::{JobId, JobState, StoreError, Workspace, ports::ExecutionState};

use crate::{
    ServiceError, Worker,
    alarms::{self, Alarm, Subject},
    deletion, ending,
    job::{self, Failure, Job},
    retention, review, schedules,
    store::Store,
    waits,
};

const WORKING_INTERVAL: Duration = Duration::from_secs(300);
const WAITING_INTERVAL: Duration = Duration::from_secs(3_600);
const AFTER_ERROR: Duration = Duration::from_secs(60);
/// Longer than Lambda lets a function run, so by then a cancelled job has stopped whatever its execution says.
const LONGEST_STEP: Duration = Duration::from_secs(1_200);
/// Step Functions may not know a new execution at once.
const SETTLING: Duration = Duration::from_secs(60);

/// The times lie on a grid, so that two alarms for one job merge into one.
pub(crate) fn next_look(job: &Job, now: Timestamp) -> Option<Timestamp> {
    let (interval, deadline) = match job.state {
        state if state.has_ended() => return None,
        JobState::WaitingForReview => (WAITING_INTERVAL, review::deadlines::next(job, now)),
        _ => (WORKING_INTERVAL, Some(job.runs_until)),
    };
    let passed = now.duration_since(job.updated_at).as_secs().max(0) as u64 / interval.as_secs();
    let routine = job.updated_at + interval * (passed as u32 + 1);
    Some(deadline.filter(|at| *at > now).map_or(routine, |at| at.min(routine)))
}

impl Worker {
    /// Handles every alarm that is due. Any number of sweeps may run at once.
    pub async fn sweep(&self) -> Result<(), StoreError> {
        let system = &self.engine.store(Workspace::system());
        let now = system.now();
        let sweep_shard = async |shard| {
            let mut last = None;
            loop {
                let mut due = alarms::due(system, shard, last.as_ref(), now).await?;
                for alarm in &due {
                    self.ring(alarm).await?;
                }
                last = due.pop();
                if last.is_none() {
                    return Ok(());
                }
            }
        };
        join_all((0..alarms::SHARDS).map(sweep_shard)).await.into_iter().collect()
    }

    async fn ring(&self, Alarm { at, workspace, subject }: &Alarm) -> Result<(), StoreError> {
        let store = &self.engine.store(workspace.clone());
        let handled = match subject {
            Subject::Job(id) => self.tend(store, id, *at).await,
            Subject::Schedule(name) => schedules::run_if_due(store, name).await,
            Subject::DeletedJob(id) => deletion::purge_job(store, id).await.map(|()| None),
            Subject::DeletedDocument(id) => deletion::purge_document(store, id).await.map(|()| None),
            Subject::Retention => retention::enforce(store).await,
        };
        let next = handled.unwrap_or_else(|error| {
            tracing::warn!(%workspace, ?subject, %error, "an alarm will ring again");
            Some(store.now() + AFTER_ERROR)
        });
        store.commit(alarms::shift(store, subject, Some(*at), next)).await.map(drop)
    }

    /// Returns when to look again. A write that loses a race is decided anew then.
    async fn tend(&self, store: &Store, id: &JobId, due_at: Timestamp) -> Result<Option<Timestamp>, ServiceError> {
        review::deadlines::keep(store, id).await?;
        let Some(job) = job::find(store, id).await?.filter(|job| !job.state.has_ended()) else { return Ok(None) };
        let now = store.now();
        if job.state != JobState::WaitingForReview && job.state.is_open() && job.runs_until <= now {
            // An alarm this late means that nothing ran, so the job first gets one chance to finish.
            if due_at <= job.runs_until && due_at + WORKING_INTERVAL < now {
                return Ok(Some(now + WORKING_INTERVAL));
            }
            let message =
                format!("the job ran longer than its limit of {} seconds", job.policy.max_running().as_secs());
            return close(store, &job, TIMED_OUT, message).await;
        }
        if job.state == JobState::Cancelling && job.updated_at + LONGEST_STEP <= now {
            return close(store, &job, LOST, String::new()).await;
        }
        let repeat = match self.workflow.state(&job.reference(store), &job.analysis_type).await? {
            ExecutionState::Missing if job.state == JobState::Queued => Some(job.start(store)?),
            ExecutionState::Missing if now < job.updated_at + SETTLING => None,
            ExecutionState::Running => waits::repeat_wake(store, &job).await?,
            ExecutionState::Missing => return close(store, &job, LOST, "the job's execution is gone".into()).await,
            ExecutionState::Ended(how) => {
                return close(store, &job, LOST, format!("the job's execution ended as {how}")).await;
            }
        };
        if let Some(message) = repeat {
            store.commit(vec![message, job.fence()]).await?;
        }
        Ok(next_look(&job, now))
    }
}

pub(crate) const TIMED_OUT: &str = "Vouch.TimedOut";
const LOST: &str = "Vouch.ExecutionLost";

async fn close(store: &Store, job: &Job, code: &str, message: String) -> Result<Option<Timestamp>, ServiceError> {
    let closed = ending::close(store, job, Failure { step: None, code: code.into(), message }).await?.commit().await?;
    Ok(closed.is_none().then(|| store.now() + AFTER_ERROR))
}

//! Where a job's time and money went, from its own records.

use std::collections::BTreeMap;

use jiff::Timestamp;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use vouch_core::{
    Activity, JobId, JobState, Spend,
    ports::{Query, Write},
};

use crate::{
    ServiceError,
    checkpoint::{self, Checkpoint},
    job,
    store::{Store, insert},
};

const PREFIX: &str = "activity#";

/// Everything of one kind under one name.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Phase {
    pub activity: Activity,
    /// A step, a queue, a model with its prompt, or a tool.
    pub name: String,
    pub count: u32,
    /// Of the first.
    #[schema(value_type = String, format = DateTime)]
    pub started_at: Timestamp,
    /// Of the last.
    #[schema(value_type = String, format = DateTime)]
    pub ended_at: Timestamp,
    /// Added up, so it may be more than the time in between.
    pub milliseconds: f64,
    pub tokens: i64,
    #[schema(value_type = String)]
    pub cost_usd: Decimal,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Timeline {
    #[schema(value_type = String, format = DateTime)]
    pub started_at: Timestamp,
    /// Now, unless the job has ended.
    #[schema(value_type = String, format = DateTime)]
    pub ended_at: Timestamp,
    /// In the order in which they began. A step that ran again, as after a review, shows its last run.
    pub phases: Vec<Phase>,
}

impl Phase {
    pub(crate) fn new(activity: Activity, name: &str, started_at: Timestamp, ended_at: Timestamp) -> Phase {
        let milliseconds = ended_at.duration_since(started_at).as_micros().max(0) as f64 / 1000.0;
        Phase {
            activity,
            name: name.into(),
            count: 1,
            started_at,
            ended_at,
            milliseconds,
            tokens: 0,
            cost_usd: Decimal::ZERO,
        }
    }

    pub(crate) fn costing(self, spend: Spend) -> Phase {
        Phase { tokens: spend.tokens, cost_usd: spend.cost_usd(), ..self }
    }

    /// For what neither an event nor a checkpoint tells.
    pub(crate) fn record(&self, store: &Store, job: &JobId) -> Write {
        insert(job::key(job, format!("{PREFIX}{}", store.entropy().hex(8))), self)
    }

    fn absorb(&mut self, other: &Phase) {
        (self.started_at, self.ended_at) = (self.started_at.min(other.started_at), self.ended_at.max(other.ended_at));
        self.count += other.count;
        self.milliseconds += other.milliseconds;
        self.tokens += other.tokens;
        self.cost_usd += other.cost_usd;
    }
}

pub async fn of_job(store: &Store, id: &JobId) -> Result<Timeline, ServiceError> {
    let job = job::load(store, id).await?;
    let ended_at = if job.state.has_ended() { job.updated_at } else { store.now() };
    let (steps, activities) = (checkpoint::of_job(id), Query::all(job::folder(id), PREFIX));
    let (events, checkpoints, mut all) = futures::try_join!(
        job::events(store, id, 0),
        store.query::<Checkpoint>(&steps),
        store.query::<Phase>(&activities)
    )?;
    all.extend(checkpoints.iter().map(|one| Phase::new(Activity::Step, &one.name, one.started_at, one.completed_at)));
    for (event, end) in events.iter().zip(events.iter().skip(1).map(|next| next.at).chain([ended_at])) {
        let (activity, name) = match event.to {
            JobState::Queued => (Activity::Queued, job.priority.queue().name()),
            JobState::Retrying => (Activity::Backoff, event.reason.split(':').next().unwrap_or_default()),
            JobState::WaitingForReview => (Activity::Review, ""),
            _ => continue,
        };
        all.push(Phase::new(activity, name, event.at, end));
    }
    let mut joined = BTreeMap::<_, Phase>::new();
    for phase in all {
        joined.entry((phase.activity, phase.name.clone())).and_modify(|sum| sum.absorb(&phase)).or_insert(phase);
    }
    let mut phases: Vec<Phase> = joined.into_values().collect();
    phases.sort_by_key(|phase| phase.started_at);
    Ok(Timeline { started_at: job.created_at, ended_at, phases })
}

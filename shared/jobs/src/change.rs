//! Transitions. Each commits with its event, its notification, its next deadline and its share of the quotas.

use std::sync::Arc;

use jiff::Timestamp;
use vouch_core::{
    IllegalMove, JobState, StoreError, Trigger,
    ports::{Condition, Write},
};

use crate::{
    alarms::{self, Subject},
    job::{self, Event, Job, Spec},
    notifications::{self, Kind},
    observation, quotas, review,
    slots::{self, Slot},
    store::{Store, insert, item},
    sweeper,
};

pub(crate) struct Change<'a> {
    store: &'a Store,
    pub job: Job,
    before: Condition,
    /// When the job entered the state that it is leaving.
    since: Timestamp,
    events: Vec<Event>,
    /// Of a job that this change creates.
    spec: Option<Spec>,
    pub writes: Vec<Write>,
    /// The most batch jobs that the job's shard may count after this change.
    batch_share: Option<i64>,
}

impl<'a> Change<'a> {
    pub fn create(store: &'a Store, job: &Job, reason: &str) -> Self {
        let mut change = Self { before: Condition::Absent, ..Self::of(store, job) };
        change.record(None, reason);
        change
    }

    /// Stores what is frozen at submission.
    pub fn freeze(&mut self, spec: Spec) {
        self.writes.push(insert(job::key(&self.job.job_id, "spec"), &spec));
        self.spec = Some(spec);
    }

    /// The change then fails if others have filled the slot.
    pub fn occupy(mut self, slot: Slot) -> Self {
        (self.job.batch_shard, self.batch_share) = (slot.shard, Some(slot.share));
        self
    }

    pub fn of(store: &'a Store, job: &Job) -> Self {
        let before = Condition::Tag(job.tag());
        Self {
            store,
            job: job.clone(),
            before,
            since: job.updated_at,
            events: Vec::new(),
            spec: None,
            writes: Vec::new(),
            batch_share: None,
        }
    }

    pub fn apply(mut self, trigger: Trigger, reason: &str) -> Result<Self, IllegalMove> {
        let (job, now) = (&mut self.job, self.store.now());
        let from = job.state;
        job.state = from.after(trigger)?;
        match trigger {
            Trigger::RequestReview => job.has_had_review = true,
            Trigger::CloseReview => job.runs_until += now.duration_since(job.updated_at),
            Trigger::Redrive => {
                (job.attempt, job.failure, job.runs_until) = (job.attempt + 1, None, now + job.policy.max_running());
            }
            _ => {}
        }
        job.updated_at = now;
        self.record(Some(from), reason);
        Ok(self)
    }

    fn record(&mut self, from: Option<JobState>, reason: &str) {
        self.job.last_event += 1;
        let Job { last_event: id, updated_at: at, state: to, attempt, .. } = self.job;
        self.events.push(Event { id, at, from, to, reason: reason.to_owned(), attempt });
    }

    /// `None` if a condition did not hold. Two changes of one job collide on their event's id.
    pub async fn commit(mut self) -> Result<Option<Arc<Job>>, StoreError> {
        match self.events.first() {
            Some(first) => self.add_consequences(first.from),
            None => self.writes.push(self.job.fence()),
        }
        let Self { store, job, events, writes, since, spec, .. } = self;
        let job = Arc::new(job);
        if let Some(spec) = spec {
            // Before the commit, which may start the job at once.
            store.engine.submitted.insert((store.workspace().clone(), job.job_id.clone()), (job.clone(), spec));
        }
        if !store.commit(writes).await? {
            return Ok(None);
        }
        if !events.is_empty() {
            store.engine.watchers.notify(store.workspace(), &job);
            observation::transitions(store, &job, &events, since).await;
        }
        Ok(Some(job))
    }

    fn add_consequences(&mut self, from: Option<JobState>) {
        let Self { store, job, writes, .. } = self;
        // The alarm of a queued job serves it while it works.
        if !(job.state.is_working() && from.is_some_and(|from| from == JobState::Queued || from.is_working())) {
            let (subject, next) = (Subject::Job(job.job_id.clone()), sweeper::next_look(job, job.updated_at));
            writes.extend(alarms::shift(store, &subject, job.alarm, next));
            job.alarm = next;
        }
        if job.state == JobState::WaitingForReview {
            writes.extend(review::deadlines::timely_check(store, job));
        } else if from == Some(JobState::WaitingForReview) {
            writes.push(review::queue::leave(&job.job_id));
        }
        writes.extend(quotas::release(job).into_iter().chain(slots::after_move(job, from, self.batch_share)));
        writes.extend(Kind::of_state(job.state).into_iter().flat_map(|kind| notifications::queue(store, job, kind)));
        writes.push(Write::Put(item(job::control_key(&job.job_id), job.tag(), job), self.before.clone()));
        writes.extend(self.events.iter().map(|event| insert(job::event_key(&job.job_id, event.id), event)));
    }
}

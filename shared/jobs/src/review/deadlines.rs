//! A review's deadlines: remind, escalate, expire. They count from the job's last transition, which opened it.

use std::{collections::BTreeMap, time::Duration};

use jiff::Timestamp;
use vouch_core::{
    Envelope, JobId, JobState, Message, OnExpiry,
    ports::{Item, Write},
};

use super::{Action, Decision, OpenDocument, Round};
use crate::{
    ServiceError,
    change::Change,
    ending,
    job::{self, Failure, Job},
    notifications::{self, Kind},
    store::Store,
};

pub(crate) const EXPIRED: &str = "Vouch.ReviewExpired";
/// The longest that SQS delays a message.
const LONGEST_DELAY: Duration = Duration::from_secs(900);

pub(super) fn expiry(job: &Job) -> Timestamp {
    job.updated_at + job.policy.review.expire_after()
}

/// Those that come before the expiry, earliest first.
fn nudges(job: &Job) -> Vec<(Timestamp, Kind)> {
    let policy = &job.policy.review;
    let mut nudges = vec![
        (job.updated_at + policy.remind_after(), Kind::ReviewReminder),
        (job.updated_at + policy.escalate_after(), Kind::ReviewEscalated),
    ];
    nudges.retain(|(at, _)| *at < expiry(job));
    nudges.sort_by_key(|(at, _)| *at);
    nudges
}

fn all(job: &Job) -> impl Iterator<Item = Timestamp> {
    nudges(job).into_iter().map(|(at, _)| at).chain([expiry(job)])
}

pub(crate) fn next(job: &Job, now: Timestamp) -> Option<Timestamp> {
    all(job).find(|at| *at > now)
}

/// The sweeper comes once a minute, which is too coarse for a deadline of seconds.
pub(crate) fn timely_check(store: &Store, job: &Job) -> Vec<Write> {
    let check = |at| Write::Publish(Envelope { not_before: Some(at), ..job.envelope(store, Message::CheckReview) });
    all(job).filter(|at| *at <= job.updated_at + LONGEST_DELAY).map(check).collect()
}

/// Acts on each deadline that has passed, once.
pub async fn keep(store: &Store, id: &JobId) -> Result<(), ServiceError> {
    let mut rounds = store.rounds();
    loop {
        let Some(job) = job::find(store, id).await?.filter(|job| job.state == JobState::WaitingForReview) else {
            return Ok(());
        };
        let (old, mut round) = super::round(store, id).await?;
        let change = match nudges(&job).get(round.nudges).filter(|(at, _)| *at <= store.now()) {
            Some((_, kind)) => {
                round.nudges += 1;
                let mut change = Change::of(store, &job);
                change.writes = notifications::queue(store, &job, *kind);
                change.writes.push(store.replace(old.key.clone(), Some(&old), &round));
                change
            }
            None if expiry(&job) <= store.now() => expire(store, &job, old, round).await?,
            None => return Ok(()),
        };
        if change.commit().await?.is_none() {
            rounds.again().await?;
        }
    }
}

async fn expire<'a>(store: &'a Store, job: &Job, old: Item, round: Round) -> Result<Change<'a>, ServiceError> {
    let mut change = if job.policy.review.on_expiry == Some(OnExpiry::Fail) || !round.has_other_work {
        // No decision is logged, so a redrive opens the review again.
        let failure = Failure { step: None, code: EXPIRED.into(), message: "the review expired".into() };
        let mut change = ending::close(store, job, failure).await?;
        change.writes.push(store.replace(old.key.clone(), Some(&old), &round));
        change
    } else {
        let expire = |open: OpenDocument| {
            let (corrections, matches) = (BTreeMap::new(), BTreeMap::new());
            Some(Decision {
                document_id: open.document_id.parse().ok()?,
                action: Action::Expire,
                corrections,
                matches,
                comment: None,
            })
        };
        let open: Vec<OpenDocument> = store.parse(&round.open).await?;
        let decisions: Vec<Decision> = open.into_iter().filter_map(expire).collect();
        super::record(store, job, (old, round), &decisions, "the deadline", "the review expired").await?
    };
    // It belongs to the event that opened the review, and shows the state that the expiry leads to.
    let expired = Job { last_event: job.last_event, ..change.job.clone() };
    change.writes.extend(notifications::queue(store, &expired, Kind::ReviewExpired));
    Ok(change)
}

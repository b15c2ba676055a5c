//! The one way to wait. A step opens a wait and raises `Pending`, the wait state leaves its token here, and whoever
//! finishes the work settles the wait. The token and the answer may arrive in either order.

use serde::{Deserialize, Serialize};
use vouch_core::{
    JobRef, Message, StepError, StoreError,
    ports::{Item, Query, Write},
};

use crate::{
    job::{self, Job},
    store::{Store, decode},
    work::Round,
};

pub(crate) const REVIEW: &str = "review";
const PREFIX: &str = "wait#";
/// More than a job has open at once, and few enough for one transaction.
const MOST_SETTLED: usize = 24;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct State {
    pub is_open: bool,
    /// Kept after the wait is settled, so that the sweeper can repeat a lost wake.
    pub token: Option<String>,
    /// The tasks that it waits for, unless it waits for a person.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub round: Option<Round>,
}

pub(crate) struct Wait {
    pub name: String,
    pub state: State,
    stored: Option<Item>,
}

pub(crate) fn name(step: &str, chunk: Option<u32>) -> String {
    chunk.map_or_else(|| step.to_owned(), |chunk| format!("{step}#{chunk}"))
}

impl Wait {
    pub async fn read(store: &Store, job: &Job, name: &str) -> Result<Wait, StoreError> {
        let stored = store.item(job::key(&job.job_id, format!("{PREFIX}{name}"))).await?;
        Ok(Wait { name: name.into(), state: stored.as_ref().map(decode).transpose()?.unwrap_or_default(), stored })
    }

    async fn all(store: &Store, job: &Job) -> Result<Vec<Wait>, StoreError> {
        let wait = |item: Item| {
            Ok(Wait { name: item.key.sort[PREFIX.len()..].into(), state: decode(&item)?, stored: Some(item) })
        };
        store.query_items(&Query::all(job::folder(&job.job_id), PREFIX)).await?.into_iter().map(wait).collect()
    }

    fn wake(&self, store: &Store, job: &Job) -> Option<Write> {
        self.state.token.clone().filter(|_| !self.state.is_open).map(|token| job.send(store, Message::Wake { token }))
    }

    /// Stores the state unless someone else has, and wakes the execution if there is nothing left to wait for.
    pub fn writes(&self, store: &Store, job: &Job) -> Vec<Write> {
        let key = job::key(&job.job_id, format!("{PREFIX}{}", self.name));
        [store.replace(key, self.stored.as_ref(), &self.state)].into_iter().chain(self.wake(store, job)).collect()
    }
}

pub(crate) async fn open_review(store: &Store, job: &Job) -> Result<Vec<Write>, StoreError> {
    let state = State { is_open: true, ..State::default() };
    Ok(Wait { state, ..Wait::read(store, job, REVIEW).await? }.writes(store, job))
}

/// Ends the job's open waits, and wakes the execution.
pub(crate) async fn settle(store: &Store, job: &Job) -> Result<Vec<Write>, StoreError> {
    let open = Wait::all(store, job).await?.into_iter().filter(|wait| wait.state.is_open).take(MOST_SETTLED);
    Ok(open
        .flat_map(|wait| Wait { state: State { is_open: false, ..wait.state }, ..wait }.writes(store, job))
        .collect())
}

/// Only for a review, because the other waits end by themselves after some minutes.
pub(crate) async fn repeat_wake(store: &Store, job: &Job) -> Result<Option<Write>, StoreError> {
    Ok(Wait::read(store, job, REVIEW).await?.wake(store, job))
}

/// Stores the token, and wakes the execution at once if there is nothing left to wait for.
pub(crate) async fn register(store: &Store, run: &JobRef, name: &str, token: String) -> Result<(), StepError> {
    let mut rounds = store.rounds();
    loop {
        let job = job::of_attempt(store, run).await?.filter(|job| job.state.is_open()).ok_or(StepError::Stopped)?;
        let mut wait = Wait::read(store, &job, name).await?;
        wait.state.token = Some(token.clone());
        let mut writes = wait.writes(store, &job);
        writes.push(job.fence());
        if store.commit(writes).await? {
            return Ok(());
        }
        rounds.again().await?;
    }
}

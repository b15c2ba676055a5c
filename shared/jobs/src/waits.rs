//! The one way to wait. A step opens a wait and raises `Pending`, the wait state leaves its token here, and whoever
//! finishes the work settles the wait. The token and the answer may arrive in either order.

use serde::{Deserialize, Serialize};
use vouch_core::{
    JobRef, Message, StepError, StoreError,
    ports::{Item, Key, Write},
};

use crate::{
    job::{self, Job},
    store::{Store, decode},
};

const REVIEW: &str = "review";

#[derive(Default, Serialize, Deserialize)]
struct Wait {
    is_open: bool,
    /// Kept after the wait is settled, so that the sweeper can repeat a lost wake.
    token: Option<String>,
}

fn key(job: &Job, name: &str) -> Key {
    job::key(&job.job_id, format!("wait#{name}"))
}

async fn read(store: &Store, job: &Job, name: &str) -> Result<(Option<Item>, Wait), StoreError> {
    let item = store.item(key(job, name)).await?;
    let wait = item.as_ref().map(decode).transpose()?.unwrap_or_default();
    Ok((item, wait))
}

impl Wait {
    fn wake(&self, store: &Store, job: &Job) -> Option<Write> {
        self.token.clone().filter(|_| !self.is_open).map(|token| job.send(store, Message::Wake { token }))
    }

    fn replacing(self, store: &Store, job: &Job, name: &str, old: Option<Item>) -> Vec<Write> {
        [store.replace(key(job, name), old.as_ref(), &self)].into_iter().chain(self.wake(store, job)).collect()
    }
}

pub(crate) async fn open(store: &Store, job: &Job) -> Result<Vec<Write>, StoreError> {
    let (old, _) = read(store, job, REVIEW).await?;
    Ok(Wait { is_open: true, token: None }.replacing(store, job, REVIEW, old))
}

/// Ends the job's wait, if it has one, and wakes the execution.
pub(crate) async fn settle(store: &Store, job: &Job) -> Result<Vec<Write>, StoreError> {
    Ok(match read(store, job, REVIEW).await? {
        (old, Wait { is_open: true, token }) => Wait { is_open: false, token }.replacing(store, job, REVIEW, old),
        _ => Vec::new(),
    })
}

pub(crate) async fn repeat_wake(store: &Store, job: &Job) -> Result<Option<Write>, StoreError> {
    Ok(read(store, job, REVIEW).await?.1.wake(store, job))
}

/// Stores the token, and wakes the execution at once if there is nothing left to wait for.
pub(crate) async fn register(store: &Store, run: &JobRef, name: &str, token: String) -> Result<(), StepError> {
    let mut rounds = store.rounds();
    loop {
        let job = job::of_attempt(store, run).await?.filter(|job| job.state.is_open()).ok_or(StepError::Stopped)?;
        let (old, wait) = read(store, &job, name).await?;
        let mut writes = Wait { token: Some(token.clone()), ..wait }.replacing(store, &job, name, old);
        writes.push(job.fence());
        if store.commit(writes).await? {
            return Ok(());
        }
        rounds.again().await?;
    }
}

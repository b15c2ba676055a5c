//! The one way to wait. A step opens a wait and raises `Pending`, the wait state leaves its token here, and whoever
//! finishes the work settles the wait. The token and the answer may arrive in either order.

use serde::{Deserialize, Serialize};
use vouch_core::{
    JobRef, Message, StepError, StoreError,
    ports::{Key, Write},
};

use crate::{
    job::{self, Job},
    store::{Store, decode},
};

pub(crate) const REVIEW: &str = "review";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Wait {
    Open { token: Option<String> },
    Settled,
}

fn key(job: &Job, name: &str) -> Key {
    job::key(&job.job_id, format!("wait#{name}"))
}

pub(crate) async fn open(store: &Store, job: &Job, name: &str) -> Result<Write, StoreError> {
    let old = store.item(key(job, name)).await?;
    Ok(store.replace(key(job, name), old.as_ref(), &Wait::Open { token: None }))
}

/// Stores the token, or wakes the execution at once if there is nothing left to wait for.
pub(crate) async fn register(store: &Store, run: &JobRef, name: &str, token: String) -> Result<(), StepError> {
    let mut rounds = store.rounds();
    loop {
        let job = job::load(store, &run.job_id).await?;
        if job.attempt != run.attempt || !job.state.is_open() {
            return Err(StepError::Stopped);
        }
        let old = store.item(key(&job, name)).await?;
        let write = match old.as_ref().map(decode).transpose()? {
            Some(Wait::Open { .. }) => {
                store.replace(key(&job, name), old.as_ref(), &Wait::Open { token: Some(token.clone()) })
            }
            Some(Wait::Settled) | None => job.send(store, Message::Wake { token: token.clone() }),
        };
        if store.commit(vec![write, job.fence()]).await? {
            return Ok(());
        }
        rounds.again().await?;
    }
}

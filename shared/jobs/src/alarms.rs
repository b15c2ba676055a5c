//! When to look at something again. The one keyspace that spans workspaces: it holds ids, and only the sweeper reads it.
//!
//! An alarm carries no decision, so a stale or a repeated one does no harm.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use vouch_core::{
    Digest, DocumentId, JobId, ScheduleName, StoreError, Workspace,
    ports::{Condition, Key, Query, Write},
};

use crate::store::{Store, item};

pub(crate) const SHARDS: u8 = 8;
const PAGE: usize = 50;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Subject {
    Job(JobId),
    Schedule(ScheduleName),
    /// What a deletion may have left behind.
    DeletedJob(JobId),
    DeletedDocument(DocumentId),
    Retention,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Alarm {
    pub at: Timestamp,
    pub workspace: Workspace,
    pub subject: Subject,
}

fn key(workspace: &Workspace, subject: &Subject, at: Timestamp) -> Key {
    let name = Digest::of_json(&(workspace, subject));
    Key::new(partition(name.shard(SHARDS)), format!("{:020}#{}", at.as_microsecond(), &name.as_str()[..32]))
}

fn partition(shard: u8) -> String {
    format!("alarms#{shard}")
}

/// Replaces the alarm at `old` with one at `new`.
pub(crate) fn shift(store: &Store, subject: &Subject, old: Option<Timestamp>, new: Option<Timestamp>) -> Vec<Write> {
    let workspace = store.workspace();
    let set = new.map(|at| {
        let alarm = Alarm { at, workspace: workspace.clone(), subject: subject.clone() };
        item(key(workspace, subject, at), "", &alarm)
    });
    let cleared =
        old.map(|at| key(workspace, subject, at)).filter(|old| set.as_ref().is_none_or(|new| new.key != *old));
    let writes =
        cleared.map(|key| Write::Delete(key, None)).into_iter().chain(set.map(|new| Write::Put(new, Condition::Any)));
    writes.map(|write| Write::System(Box::new(write))).collect()
}

/// The next alarms of one shard that are due by `now`, earliest first.
pub(crate) async fn due(
    system: &Store,
    shard: u8,
    after: Option<&Alarm>,
    now: Timestamp,
) -> Result<Vec<Alarm>, StoreError> {
    let after = after.map(|alarm| key(&alarm.workspace, &alarm.subject, alarm.at).sort);
    let mut alarms: Vec<Alarm> =
        system.query(&Query { after, limit: PAGE, ..Query::all(partition(shard), "") }).await?;
    alarms.retain(|alarm| alarm.at <= now);
    Ok(alarms)
}

/// Up to 20,000, the earliest of each shard first.
pub(crate) async fn all(system: &Store) -> Result<Vec<Alarm>, StoreError> {
    let shard = async |shard| {
        system.query::<Alarm>(&Query { limit: 20_000 / usize::from(SHARDS), ..Query::all(partition(shard), "") }).await
    };
    Ok(futures::future::try_join_all((0..SHARDS).map(shard)).await?.into_iter().flatten().collect())
}

//! Limits that are counted in shards. Each shard has its share, so racing jobs cannot pass the limit.

use vouch_core::{
    JobState, StoreError,
    ports::{Key, Write},
};

use crate::{
    job::{Job, Priority},
    store::Store,
};

const BATCH_SHARDS: u8 = 16;

/// A shard that had room.
#[derive(Clone, Copy)]
pub(crate) struct Slot {
    pub shard: u8,
    pub share: i64,
}

impl Slot {
    /// The first from `start` on. `None` if the limit is used up.
    pub fn find(used_by_shard: &[i64], limit: i64, start: u8) -> Option<Slot> {
        let shards = used_by_shard.len() as i64;
        let slot = |shard: i64| Slot { shard: shard as u8, share: limit / shards + i64::from(shard < limit % shards) };
        let mut in_turn = (0..shards).map(|step| slot((i64::from(start) + step) % shards));
        let free = in_turn.find(|slot| used_by_shard[usize::from(slot.shard)] < slot.share);
        free.filter(|_| used_by_shard.iter().sum::<i64>() < limit)
    }
}

pub(crate) fn any_start(store: &Store) -> u8 {
    let mut start = [0];
    store.entropy().fill(&mut start);
    start[0]
}

pub(crate) async fn counts(store: &Store, keys: impl Iterator<Item = Key>) -> Result<Vec<i64>, StoreError> {
    let items = store.items(&keys.collect::<Vec<_>>()).await?;
    Ok(items.into_iter().map(|item| item.map_or(0, |item| item.count)).collect())
}

fn batch_key(shard: u8) -> Key {
    Key::new(if shard == 0 { "quota#batch".into() } else { format!("quota#batch{shard}") }, "running")
}

/// A place among the workspace's running batch jobs. A job that finds none has written nothing.
pub(crate) async fn for_batch(store: &Store, limit: i64) -> Result<Option<Slot>, StoreError> {
    Ok(Slot::find(&counts(store, (0..BATCH_SHARDS).map(batch_key)).await?, limit, any_start(store)))
}

/// What a transition from `from` gives back or takes. Without a `share`, the job goes on whatever the count is.
pub(crate) fn after_move(job: &Job, from: Option<JobState>, share: Option<i64>) -> Option<Write> {
    let holds_slot = |state: JobState| job.priority == Priority::Batch && state.is_working();
    let amount = i64::from(holds_slot(job.state)) - i64::from(from.is_some_and(holds_slot));
    (amount != 0).then(|| Write::Add { key: batch_key(job.batch_shard), amount, at_most: share })
}

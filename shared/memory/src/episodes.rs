//! One record for each completed job. It commits with the job's completion, so there is none for any other job.

use jiff::Timestamp;
use vouch_core::{
    Digest, JobId, RecordId, StoreError,
    ports::{Condition, Item, Key, Write},
};
use vouch_documents::period::Period;
use vouch_jobs::{
    step::Step,
    store::{Store, decode, item},
};

use crate::{
    Author, Draft, Grounds, Kind, Memory, Record, Stored, get_all,
    index::{Term, Walk},
    records::{Content, Slot},
    staleness,
};

/// More than one, because the latest may belong to a job that never completed, or has been deleted.
const EPISODES_PER_SUBJECT: usize = 4;
/// Every completion writes a mark, and DynamoDB cancels transactions that meet on one item.
const CHANGE_MARKS: u8 = 32;

impl Memory {
    /// The writes that remember the step's job. They go last among its effects, and each is a group of its own.
    pub async fn episode(&self, step: &Step, draft: Draft) -> Result<Vec<Vec<Write>>, StoreError> {
        let (store, job) = (&step.store, &step.job);
        let made_by = Author { job_id: Some(job.job_id.clone()), ..draft.made_by };
        let (id, draft) = (RecordId::of_job(&job.job_id), Draft { task: job.analysis_type.clone(), made_by, ..draft });
        let mut stored = Stored::of(store, id.clone(), Kind::Episode, draft, job.created_at).await?;
        let mut entries = Slot::empty(id).revise(store, &mut stored).await?;
        let mut last = entries.split_off(entries.len() - 1);
        last.push(mark_change(store, &stored.record));
        last.extend(self.request_embeddings(store, [&stored.record.id], Some(step.reference())));
        Ok(entries.into_iter().map(|entry| vec![entry]).chain([last]).collect())
    }
}

fn change_key(task: &str, shard: u8) -> Key {
    Key::new(format!("memory/changed/{task}#{shard}"), "at")
}

pub(crate) fn mark_change(store: &Store, episode: &Record) -> Write {
    Write::Put(
        item(change_key(&episode.task, Digest::of(episode.id.as_str()).shard(CHANGE_MARKS)), "", &store.now()),
        Condition::Any,
    )
}

/// When an episode of the task was last added or deleted.
pub(crate) async fn last_change(store: &Store, task: &str) -> Result<Option<Timestamp>, StoreError> {
    let keys: Vec<Key> = (0..CHANGE_MARKS).map(|shard| change_key(task, shard)).collect();
    Ok(store.records(&keys).await?.into_iter().flatten().max())
}

/// The episodes of a task that touch a period, the latest job first.
pub async fn list(store: &Store, task: &str, period: Period) -> Result<Vec<RecordId>, StoreError> {
    let (mut walk, mut ids) =
        (Walk::start(store, &[Term::Task(task, Kind::Episode)], period, None, usize::MAX).await?, Vec::new());
    while let Some(entry) = walk.next().await? {
        ids.extend(entry.period.overlaps(period).then_some(entry.id));
    }
    ids.sort_unstable_by(|one, other| other.cmp(one));
    Ok(ids)
}

/// For each episode, what it rests on and how that has changed since.
pub async fn compare(store: &Store, episodes: &[Stored]) -> Result<Vec<(Grounds, Vec<String>)>, StoreError> {
    let grounds = Grounds::of_all(store, episodes).await?;
    let changes = staleness::changes(store, &grounds).await?;
    Ok(grounds.into_iter().zip(changes).collect())
}

/// The write that makes an episode history, unless it is gone.
pub async fn outdate(store: &Store, id: &RecordId, by: &JobId) -> Result<Option<Write>, StoreError> {
    let slot = Slot::read(store, id).await?;
    let outdated = slot.live().map(|stored| Stored { outdated_by: Some(by.clone()), ..stored.clone() });
    Ok(outdated.map(|stored| slot.put(store, &Content::Live(Box::new(stored)))))
}

/// Which episodes have dealt with some subjects, such as invoices.
pub struct Trails(Vec<(Key, Vec<RecordId>)>);

impl Trails {
    pub async fn read(store: &Store, subjects: impl Iterator<Item = String>) -> Result<Trails, StoreError> {
        let keys: Vec<Key> = subjects.map(|subject| Key::new(format!("memory/trail/{subject}"), "episodes")).collect();
        let items = store.items(&keys).await?;
        let trail =
            |(key, item): (Key, Option<Item>)| Ok((key, item.as_ref().map(decode).transpose()?.unwrap_or_default()));
        keys.into_iter().zip(items).map(trail).collect::<Result<_, _>>().map(Trails)
    }

    /// The latest episode of each subject, with the indexes of the subjects that it is the latest for.
    pub async fn latest(&self, store: &Store) -> Result<Vec<(Stored, Vec<usize>)>, StoreError> {
        let mut ids: Vec<RecordId> = self.0.iter().flat_map(|(_, trail)| trail).cloned().collect();
        ids.sort_unstable();
        ids.dedup();
        let mut episodes: Vec<_> =
            get_all(store, &ids).await?.into_iter().flatten().map(|stored| (stored, Vec::new())).collect();
        for (subject, (_, trail)) in self.0.iter().enumerate() {
            let place = |id| episodes.binary_search_by_key(&id, |(stored, _)| &stored.record.id).ok();
            if let Some(at) = trail.iter().find_map(place) {
                episodes[at].1.push(subject);
            }
        }
        episodes.retain(|(_, subjects)| !subjects.is_empty());
        Ok(episodes)
    }

    /// The writes that put a job at the head of each trail. Of two jobs that race, either is a fair comparison.
    pub fn extend(self, job: &JobId) -> impl Iterator<Item = Write> {
        let (own, mut seen) = (RecordId::of_job(job), std::collections::HashSet::new());
        self.0.into_iter().filter(move |(key, _)| seen.insert(key.clone())).map(move |(key, trail)| {
            let earlier = trail.iter().filter(|id| **id != own).take(EPISODES_PER_SUBJECT - 1);
            Write::Put(item(key, "", &[&own].into_iter().chain(earlier).collect::<Vec<_>>()), Condition::Any)
        })
    }
}

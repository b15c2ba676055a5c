//! Compares records with the current versions of what they rest on. Nothing is marked, so nothing can be late.

use std::collections::{BTreeMap, BTreeSet};

use futures::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use vouch_core::{RecordId, StoreError};
use vouch_jobs::{documents, store::Store};

use crate::{Grounds, Kind, Record, Stored, episodes, get_all};

const MOST_CHANGES: usize = 20;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = MemoryRecord)]
pub struct Shown {
    #[serde(flatten)]
    pub record: Record,
    /// It is history, and no longer an answer.
    pub stale: bool,
    /// Why it is stale.
    pub changes: Vec<String>,
    /// Only comparable within one search.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub score: Option<f32>,
}

/// For each of `all`, what has changed since.
pub(crate) async fn changes(store: &Store, all: &[Grounds]) -> Result<Vec<Vec<String>>, StoreError> {
    let documents = Vec::from_iter(all.iter().flat_map(|grounds| grounds.documents.keys()).collect::<BTreeSet<_>>());
    let records: BTreeSet<&RecordId> = all.iter().flat_map(|grounds| grounds.records.keys()).collect();
    let records: Vec<RecordId> = records.into_iter().cloned().collect();
    let (versions, stored) =
        futures::try_join!(documents::latest_versions(store, &documents), get_all(store, &records))?;
    let versions: BTreeMap<_, _> = documents.into_iter().zip(versions).collect();
    let revisions: BTreeMap<_, _> =
        records.iter().zip(stored).map(|(id, stored)| (id, stored.map(|stored| stored.record.revision))).collect();
    let mut last_changes = BTreeMap::new();
    for task in all.iter().filter_map(|grounds| Some(&grounds.episodes.as_ref()?.0)).collect::<BTreeSet<_>>() {
        last_changes.insert(task, episodes::last_change(store, task).await?);
    }
    let compare = |grounds: &Grounds| {
        let of_documents =
            grounds.documents.iter().filter_map(|(id, used)| differs(id, "version", *used, versions[id]));
        let of_records = grounds.records.iter().filter_map(|(id, used)| differs(id, "revision", *used, revisions[id]));
        let overtaken = grounds.episodes.as_ref().filter(|(task, at)| last_changes[task] > Some(*at));
        let of_episodes = overtaken.map(|(task, _)| format!("jobs of {task} have completed or been forgotten since"));
        of_documents.chain(of_records).chain(of_episodes).take(MOST_CHANGES).collect()
    };
    Ok(all.iter().map(compare).collect())
}

fn differs(name: &impl std::fmt::Display, unit: &str, used: u32, now: Option<u32>) -> Option<String> {
    match now {
        Some(now) if now == used => None,
        Some(now) => Some(format!("{name} was at {unit} {used}, and is at {now}")),
        None => Some(format!("{name} is gone")),
    }
}

impl Grounds {
    pub(crate) async fn of_all(store: &Store, stored: &[Stored]) -> Result<Vec<Grounds>, StoreError> {
        let reads: Vec<_> = stored.iter().map(|one| one.grounds(store)).collect();
        stream::iter(reads).buffered(16).try_collect().await
    }

    /// How `later` differs from these, in sentences.
    pub fn differences(&self, later: &Grounds) -> Vec<String> {
        fn between<K: Ord + std::fmt::Display>(
            unit: &str,
            old: &BTreeMap<K, u32>,
            new: &BTreeMap<K, u32>,
        ) -> Vec<String> {
            let changed = |(id, used): (&K, &u32)| {
                new.get(id).map_or(Some(format!("{id} is no longer used")), |now| differs(id, unit, *used, Some(*now)))
            };
            old.iter()
                .filter_map(changed)
                .chain(new.keys().filter(|id| !old.contains_key(id)).map(|id| format!("{id} is new")))
                .collect()
        }
        [between("version", &self.documents, &later.documents), between("revision", &self.records, &later.records)]
            .concat()
    }
}

pub async fn show(store: &Store, stored: Vec<Stored>) -> Result<Vec<Shown>, StoreError> {
    let found = changes(store, &Grounds::of_all(store, &stored).await?).await?;
    let today = store.today();
    let show = |(Stored { record, outdated_by, .. }, mut changes): (Stored, Vec<String>)| {
        changes.extend(outdated_by.map(|job| format!("{job} checked documents of it again, with another result")));
        let ended = record.period.to.filter(|end| record.kind != Kind::Episode && *end < today);
        changes.extend(ended.map(|end| format!("it held until {end}")));
        Shown { record, stale: !changes.is_empty(), changes, score: None }
    };
    Ok(stored.into_iter().zip(found).map(show).collect())
}

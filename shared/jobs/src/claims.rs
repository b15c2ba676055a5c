//! Claims on keys across jobs, such as invoice numbers. The first to commit holds a key.
//!
//! A hold counts while the attempt that made it is open or has completed. So a job that fails or is cancelled
//! releases all its holds with its own transition, however many they are, and a redrive claims again.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use vouch_core::{
    JobId, JobState, StoreError,
    ports::{Item, Key, Write},
};

use crate::{
    job::{self, Job},
    step::{Effects, Step},
    store::decode,
};

/// A long list keeps its first and its latest holds, so that the item stays small.
const FIRST_HOLDS_KEPT: usize = 6;
const MOST_HOLDS: usize = 16;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Hold<T> {
    job_id: JobId,
    attempt: u32,
    holder: T,
}

struct Claim<T> {
    item: Item,
    /// Without the holds that were released.
    holds: Vec<Hold<T>>,
}

/// The claims on some keys, as one step read them.
pub struct Claims<T> {
    job: Arc<Job>,
    by_key: HashMap<String, Claim<T>>,
    completed_jobs: BTreeSet<JobId>,
}

fn key(claim: &str) -> Key {
    Key::new(format!("claim#{claim}"), "holds")
}

impl<T: Clone + PartialEq + Serialize + DeserializeOwned> Claims<T> {
    pub async fn read(step: &Step, keys: &BTreeSet<String>) -> Result<Self, StoreError> {
        let items = step.workspace.items(&keys.iter().map(|claim| key(claim)).collect::<Vec<_>>()).await?;
        let mut by_key = HashMap::new();
        for (claim, item) in keys.iter().zip(items).filter_map(|(claim, item)| Some((claim, item?))) {
            let holds: Vec<Hold<T>> = decode(&item)?;
            by_key.insert(claim.clone(), Claim { item: Item { body: String::new(), ..item }, holds });
        }

        let job_ids: BTreeSet<&JobId> =
            by_key.values().flat_map(|claim| &claim.holds).map(|hold| &hold.job_id).collect();
        let job_keys: Vec<Key> = job_ids.into_iter().map(job::control_key).collect();
        let jobs = step.workspace.records::<Job>(&job_keys).await?.into_iter().flatten();
        let holding: HashMap<JobId, Job> = jobs
            .filter(|job| !matches!(job.state, JobState::Failed | JobState::Cancelled))
            .map(|job| (job.job_id.clone(), job))
            .collect();
        for claim in by_key.values_mut() {
            claim.holds.retain(|hold| holding.get(&hold.job_id).is_some_and(|job| job.attempt == hold.attempt));
        }
        let completed = holding.into_values().filter(|job| job.state == JobState::Completed);
        Ok(Self { job: step.job.clone(), by_key, completed_jobs: completed.map(|job| job.job_id).collect() })
    }

    /// For each key, the holders that came before this job.
    pub fn earlier_holders(&self) -> HashMap<String, Vec<T>> {
        let earlier = |claim: &Claim<T>| {
            let holds = claim.holds.iter().take_while(|hold| hold.job_id != self.job.job_id);
            holds.map(|hold| hold.holder.clone()).collect()
        };
        self.by_key.iter().map(|(key, claim)| (key.clone(), earlier(claim))).collect()
    }

    /// Makes `wanted` this job's holds on the keys that were read, each holder with its keys. Any other hold of this
    /// job on them is released.
    pub fn take(self, step: &Step, wanted: &[(Vec<String>, T)]) -> Effects {
        let mut holders: HashMap<&str, Vec<&T>> = self.by_key.keys().map(|key| (key.as_str(), Vec::new())).collect();
        for (keys, holder) in wanted {
            keys.iter().for_each(|key| holders.entry(key).or_default().push(holder));
        }
        let mut write = |key: &String| self.write(step, key, &holders.remove(key.as_str())?);
        let mut groups: Vec<Vec<Write>> =
            wanted.iter().map(|(keys, _)| keys.iter().filter_map(&mut write).collect()).collect();
        let others: BTreeSet<&String> = self.by_key.keys().collect();
        groups.extend(others.into_iter().filter_map(write).map(|release| vec![release]));
        Effects { groups, descriptions: Vec::new() }
    }

    fn write(&self, step: &Step, claim_key: &str, holders: &[&T]) -> Option<Write> {
        let claim = self.by_key.get(claim_key);
        let before = claim.map_or(&[][..], |claim| &claim.holds);
        let mut holds = before.to_vec();
        holds.retain(|hold| hold.job_id != self.job.job_id || holders.contains(&&hold.holder));
        for &holder in holders {
            let is_secure =
                |hold: &Hold<T>| hold.job_id == self.job.job_id || self.completed_jobs.contains(&hold.job_id);
            if !holds.iter().any(|hold| hold.holder == *holder && is_secure(hold)) {
                holds.push(Hold { job_id: self.job.job_id.clone(), attempt: self.job.attempt, holder: holder.clone() });
            }
            if holds.len() > MOST_HOLDS {
                holds.remove(FIRST_HOLDS_KEPT);
            }
        }
        (holds != before).then(|| step.store.replace(key(claim_key), claim.map(|claim| &claim.item), &holds))
    }
}

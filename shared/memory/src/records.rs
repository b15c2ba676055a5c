//! Reads, replaces and deletes records, each together with its index entries.

use std::collections::HashSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use vouch_core::{
    RecordId, StoreError, limits,
    ports::{Item, Key, Query, Write},
};
use vouch_jobs::store::{Store, decode, insert};

use crate::{Kind, Record, Stored, embeddings, episodes, index};

/// How many of a record's earlier revisions are shown.
const MOST_REVISIONS: usize = 200;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Content {
    Live(Box<Stored>),
    /// It keeps an older decision from bringing the record back, and a citation from naming another value.
    Deleted {
        revision: u32,
        at: Timestamp,
    },
}

/// A record's place, as it was read.
pub(crate) struct Slot {
    pub id: RecordId,
    item: Option<Item>,
    pub content: Option<Content>,
}

pub(crate) fn partition(id: &RecordId) -> String {
    format!("memory/{}", id.group())
}

fn key(id: &RecordId) -> Key {
    Key::new(partition(id), id.as_str())
}

fn revisions(id: &RecordId) -> String {
    format!("memory/revisions/{id}")
}

impl Slot {
    pub fn empty(id: RecordId) -> Slot {
        Slot { id, item: None, content: None }
    }

    pub async fn read_all(store: &Store, ids: &[RecordId]) -> Result<Vec<Slot>, StoreError> {
        let items = store.items(&ids.iter().map(key).collect::<Vec<_>>()).await?;
        let slot = |(id, item): (&RecordId, Option<Item>)| {
            Ok(Slot { id: id.clone(), content: item.as_ref().map(decode).transpose()?, item })
        };
        ids.iter().zip(items).map(slot).collect()
    }

    pub async fn read(store: &Store, id: &RecordId) -> Result<Slot, StoreError> {
        Ok(Slot::read_all(store, std::slice::from_ref(id)).await?.remove(0))
    }

    pub fn live(&self) -> Option<&Stored> {
        if let Some(Content::Live(stored)) = &self.content { Some(stored) } else { None }
    }

    /// The last revision, and when it was made or deleted.
    pub fn last_change(&self) -> Option<(u32, Timestamp)> {
        Some(match self.content.as_ref()? {
            Content::Live(stored) => (stored.record.revision, stored.record.updated_at),
            Content::Deleted { revision, at } => (*revision, *at),
        })
    }

    /// Fails if the slot has changed since it was read.
    pub fn put(&self, store: &Store, content: &Content) -> Write {
        store.replace(key(&self.id), self.item.as_ref(), content)
    }

    /// Fails if the slot has changed since it was read.
    pub fn check(&self) -> Write {
        Write::Check(key(&self.id), vouch_jobs::store::unchanged(self.item.as_ref()))
    }

    /// The writes that make `new` the next revision. The last one is the record's own.
    pub async fn revise(&self, store: &Store, new: &mut Stored) -> Result<Vec<Write>, StoreError> {
        new.record.revision = self.last_change().map_or(1, |(revision, _)| revision + 1);
        let mut writes = index::entries(&new.record, &new.all_suppliers(store).await?);
        if let Some(old) = self.live() {
            let kept: HashSet<Key> = writes.iter().filter_map(Write::key).cloned().collect();
            let left = index::keys(&old.record, &old.all_suppliers(store).await?)
                .into_iter()
                .filter(|key| !kept.contains(key));
            writes.extend(left.map(|key| Write::Delete(key, None)));
            writes.push(insert(Key::new(revisions(&self.id), format!("{:010}", old.record.revision)), &old.record));
        }
        writes.push(self.put(store, &Content::Live(Box::new(new.clone()))));
        Ok(writes)
    }
}

/// Commits any number of writes, of which the last hundred stand or fall together. The others are unconditional.
pub(crate) async fn commit(store: &Store, mut writes: Vec<Write>) -> Result<bool, StoreError> {
    let last = writes.split_off(writes.len().saturating_sub(limits::TRANSACTION_WRITES));
    store.commit_all(writes).await?;
    store.commit(last).await
}

pub async fn get_all(store: &Store, ids: &[RecordId]) -> Result<Vec<Option<Stored>>, StoreError> {
    let contents = store.records(&ids.iter().map(key).collect::<Vec<_>>()).await?;
    Ok(contents
        .into_iter()
        .map(|content| if let Some(Content::Live(stored)) = content { Some(*stored) } else { None })
        .collect())
}

pub async fn get(store: &Store, id: &RecordId) -> Result<Option<Stored>, StoreError> {
    Ok(get_all(store, std::slice::from_ref(id)).await?.remove(0))
}

/// The revisions before the current one, latest first.
pub async fn history(store: &Store, id: &RecordId) -> Result<Vec<Record>, StoreError> {
    store.query(&Query { descending: true, limit: MOST_REVISIONS, ..Query::all(revisions(id), "") }).await
}

/// Removes the record with its history, its index entries, its vector and its blobs. Returns whether there was one.
pub async fn delete(store: &Store, id: &RecordId) -> Result<bool, StoreError> {
    let mut rounds = store.rounds();
    loop {
        let slot = Slot::read(store, id).await?;
        let Some(stored) = slot.live() else {
            // A crash may have left them, or a job that never completed.
            return store.delete_blobs(&Stored::folder(id)).await.map(|()| false);
        };
        let mut keys = index::keys(&stored.record, &stored.all_suppliers(store).await?);
        keys.extend(store.query_items(&Query::all(revisions(id), "")).await?.into_iter().map(|item| item.key));
        keys.extend(embeddings::keys(id));
        let mut writes: Vec<Write> = keys.into_iter().map(|key| Write::Delete(key, None)).collect();
        writes.extend((stored.record.kind == Kind::Episode).then(|| episodes::mark_change(store, &stored.record)));
        writes.push(slot.put(store, &Content::Deleted { revision: stored.record.revision, at: store.now() }));
        if commit(store, writes).await? {
            return store.delete_blobs(&Stored::folder(id)).await.map(|()| true);
        }
        rounds.again().await?;
    }
}

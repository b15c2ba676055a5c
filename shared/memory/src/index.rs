//! Finds records by task or supplier, and by period, with range queries alone.
//!
//! A record has an entry under its task and one under each supplier. An entry's sort key is a class, the last month
//! of the record's period, and the record's time. A period is then a range among the records of a single month, and
//! only the rest must be looked at one by one.

use std::collections::{BTreeSet, VecDeque};

use futures::future::try_join_all;
use jiff::{civil::Date, tz::Offset};
use serde::{Deserialize, Serialize};
use vouch_core::{
    Digest, RecordId, StoreError,
    ports::{Condition, Item, Key, Query, Write},
};
use vouch_documents::{fold, period::Period};
use vouch_jobs::store::{Store, decode, item};

use crate::{Kind, Record, ranking};

/// Episodes arrive as fast as jobs end. Facts arrive as fast as people type, and need only the first shard.
const SHARDS: u8 = 4;
const ONE_MONTH: &str = "m";
const LONGER: &str = "s";
const LARGEST_PAGE: usize = 512;

#[derive(Clone, Copy)]
pub(crate) enum Term<'a> {
    Task(&'a str, Kind),
    /// A supplier's episodes, or its other records, which would be lost among those.
    Supplier(&'a str, Kind),
}

/// Enough to filter and rank without the record.
#[derive(Serialize, Deserialize)]
pub(crate) struct Entry {
    pub id: RecordId,
    pub task: String,
    pub period: Period,
    pub words: String,
}

impl Term<'_> {
    fn partition(self, shard: u8) -> String {
        match self {
            Term::Task(task, _) => format!("memory/task/{task}#{shard}"),
            Term::Supplier(name, kind) => {
                let shelf = if kind == Kind::Episode { "episodes" } else { "facts" };
                format!("memory/{shelf}/{:.32}#{shard}", Digest::of(fold::compact(name)).as_str())
            }
        }
    }
}

fn month(date: Date) -> String {
    format!("{:04}-{:02}", date.year().max(0), date.month())
}

fn shard(record: &Record) -> u8 {
    if record.kind == Kind::Episode { Digest::of(record.id.as_str()).shard(SHARDS) } else { 0 }
}

pub(crate) fn keys(record: &Record, suppliers: &BTreeSet<String>) -> Vec<Key> {
    let (first, last) = (record.period.from.map(month), record.period.to.map(month));
    let class = if record.kind == Kind::Episode && first.is_some() && first == last { ONE_MONTH } else { LONGER };
    let last = last.unwrap_or_else(|| month(Offset::UTC.to_datetime(record.created_at).date()));
    let sort = format!("{class}{last}#{:016x}#{}", record.created_at.as_microsecond(), &record.id.as_str()[28..]);
    let terms =
        suppliers.iter().map(|name| Term::Supplier(name, record.kind)).chain([Term::Task(&record.task, record.kind)]);
    let shard = shard(record);
    let partitions: BTreeSet<String> = terms.map(|term| term.partition(shard)).collect();
    partitions.into_iter().map(|partition| Key::new(partition, &sort)).collect()
}

pub(crate) fn entries(record: &Record, suppliers: &BTreeSet<String>) -> Vec<Write> {
    let entry = Entry {
        id: record.id.clone(),
        task: record.task.clone(),
        period: record.period,
        words: ranking::words(&record.text()),
    };
    let template = item(Key::new("", ""), "", &entry);
    keys(record, suppliers)
        .into_iter()
        .map(|key| Write::Put(Item { key, ..template.clone() }, Condition::Any))
        .collect()
}

/// One class of one partition.
struct Range {
    query: Query,
    /// It ends before this month.
    floor: String,
    waiting: VecDeque<Item>,
    is_spent: bool,
}

impl Range {
    async fn fill(&mut self, store: &Store) -> Result<(), StoreError> {
        let mut items = store.query_items(&self.query).await?;
        self.query.after = items.last().map(|last| last.key.sort.clone());
        items.retain(|item| item.key.sort[1..] >= *self.floor);
        self.is_spent = items.len() < self.query.limit;
        self.query.limit = (self.query.limit * 2).min(LARGEST_PAGE);
        self.waiting = items.into();
        Ok(())
    }
}

/// The entries under some terms that may touch a period, latest first.
pub(crate) struct Walk<'a> {
    store: &'a Store,
    ranges: Vec<Range>,
    /// Of the last entry that was given.
    pub position: Option<String>,
}

impl<'a> Walk<'a> {
    /// `expected` is about how many entries will be taken.
    pub async fn start(
        store: &'a Store,
        terms: &[Term<'_>],
        period: Period,
        position: Option<String>,
        expected: usize,
    ) -> Result<Self, StoreError> {
        let mut ranges = Vec::new();
        for term in terms {
            let has_episodes = matches!(term, Term::Task(_, Kind::Episode) | Term::Supplier(_, Kind::Episode));
            let (shards, classes) = if has_episodes { (SHARDS, &[ONE_MONTH, LONGER][..]) } else { (1, &[LONGER][..]) };
            for (shard, &class) in (0..shards).flat_map(|shard| classes.iter().map(move |class| (shard, class))) {
                // `$` follows the `#` that ends a month.
                let ceiling = period.to.filter(|_| class == ONE_MONTH).map(|last| month(last) + "$");
                let after = ceiling.into_iter().chain(position.clone()).min().map(|after| format!("{class}{after}"));
                let limit = (expected / usize::from(shards) + 8).min(LARGEST_PAGE);
                let query = Query { after, descending: true, limit, ..Query::all(term.partition(shard), class) };
                // A record without an end is filed under the month in which it was made.
                let floor = period.from.filter(|_| class == ONE_MONTH).map(month).unwrap_or_default();
                ranges.push(Range { query, floor, waiting: VecDeque::new(), is_spent: false });
            }
        }
        try_join_all(ranges.iter_mut().map(|range| range.fill(store))).await?;
        ranges.retain(|range| !range.waiting.is_empty());
        Ok(Walk { store, ranges, position })
    }

    pub fn is_over(&self) -> bool {
        self.ranges.iter().all(|range| range.waiting.is_empty())
    }

    pub async fn next(&mut self) -> Result<Option<Entry>, StoreError> {
        fn head(range: &Range) -> Option<&str> {
            range.waiting.front().map(|item| &item.key.sort[1..])
        }
        let Some(range) = self.ranges.iter_mut().max_by(|one, other| head(one).cmp(&head(other))) else {
            return Ok(None);
        };
        let Some(item) = range.waiting.pop_front() else { return Ok(None) };
        if range.waiting.is_empty() && !range.is_spent {
            range.fill(self.store).await?;
        }
        self.position = Some(item.key.sort[1..].to_owned());
        decode(&item).map(Some)
    }
}

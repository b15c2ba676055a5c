//! Paged lists. A list is spread over several partitions, so that none is hot, and merged when it is read.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use futures::future::try_join_all;
use serde::de::DeserializeOwned;
use vouch_core::{
    Digest, StoreError, limits,
    ports::{Key, Query},
};

use crate::{
    ServiceError,
    store::{Store, decode},
};

const SHARDS: u8 = 8;
pub const LARGEST_PAGE: usize = 500;

#[derive(Debug, Clone)]
pub struct PageRequest {
    pub cursor: Option<String>,
    pub limit: usize,
}

#[derive(Debug)]
pub struct Page<T> {
    pub entries: Vec<T>,
    pub next_cursor: Option<String>,
}

pub struct List {
    pub name: &'static str,
    pub descending: bool,
}

impl List {
    pub fn key(&self, id: &str) -> Key {
        Key::new(self.partition(Digest::of(id).shard(SHARDS)), id)
    }

    fn partition(&self, shard: u8) -> String {
        format!("{}#{shard}", self.name)
    }

    /// In no particular order.
    pub async fn all<T: DeserializeOwned>(&self, store: &Store) -> Result<Vec<T>, StoreError> {
        let shard = async |shard| store.query(&Query::all(self.partition(shard), "")).await;
        Ok(try_join_all((0..SHARDS).map(shard)).await?.into_iter().flatten().collect())
    }

    pub async fn page<T: DeserializeOwned>(
        &self,
        store: &Store,
        request: &PageRequest,
    ) -> Result<Page<T>, ServiceError> {
        let shard = |shard| Query { descending: self.descending, ..Query::all(self.partition(shard), "") };
        request.read(store, (0..SHARDS).map(shard).collect()).await
    }
}

pub fn cursor(position: &str) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(position)
}

impl PageRequest {
    /// Checks the request, and gives what its [`cursor`] was made from.
    pub fn position(&self, prefix: &str) -> Result<Option<String>, ServiceError> {
        if !(1..=LARGEST_PAGE).contains(&self.limit) {
            return Err(ServiceError::Invalid(format!("limit must be from 1 to {LARGEST_PAGE}")));
        }
        self.cursor.as_deref().map(|cursor| read_cursor(cursor, prefix)).transpose()
    }

    /// One page of a list that is ordered anew for each request.
    pub fn cut<T>(&self, all: Vec<T>) -> Result<Page<T>, ServiceError> {
        let start = self.position("")?.map_or(Ok(0), |start| start.parse::<usize>()).map_err(|_| bad_cursor())?;
        let end = start.saturating_add(self.limit);
        let next_cursor = (end < all.len()).then(|| cursor(&end.to_string()));
        Ok(Page { entries: all.into_iter().take(end).skip(start).collect(), next_cursor })
    }

    /// Merges `ranges`, which share a prefix and a direction.
    pub(crate) async fn read<T: DeserializeOwned>(
        &self,
        store: &Store,
        mut ranges: Vec<Query>,
    ) -> Result<Page<T>, ServiceError> {
        for range in &mut ranges {
            range.after = self.position(&range.prefix)?;
            range.limit = self.limit + 1;
        }
        let found = try_join_all(ranges.iter().map(|range| store.query_items(range))).await?;
        let mut items: Vec<_> = found.into_iter().flatten().collect();
        items.sort_by(|left, right| left.key.sort.cmp(&right.key.sort));
        if ranges.iter().all(|range| range.descending) {
            items.reverse();
        }
        let has_more = items.len() > self.limit;
        items.truncate(self.limit);
        Ok(Page {
            next_cursor: items.last().filter(|_| has_more).map(|last| cursor(&last.key.sort)),
            entries: items.iter().map(decode).collect::<Result<_, _>>()?,
        })
    }
}

fn read_cursor(cursor: &str, prefix: &str) -> Result<String, ServiceError> {
    let sort = BASE64_URL_SAFE_NO_PAD.decode(cursor).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    sort.filter(|sort| sort.starts_with(prefix) && (1..limits::SORT_KEY_BYTES).contains(&sort.len()))
        .ok_or_else(bad_cursor)
}

fn bad_cursor() -> ServiceError {
    ServiceError::Invalid("cursor must be the next_cursor of an earlier page".into())
}

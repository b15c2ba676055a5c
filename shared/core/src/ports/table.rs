use std::collections::HashSet;

use async_trait::async_trait;
use jiff::Timestamp;

use crate::{Envelope, StoreError, Workspace, limits};

/// An item's address within one workspace.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Key {
    pub partition: String,
    pub sort: String,
}

impl Key {
    pub fn new(partition: impl Into<String>, sort: impl Into<String>) -> Self {
        Self { partition: partition.into(), sort: sort.into() }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Item {
    pub key: Key,
    /// The only part of an item that a [`Condition`] can see.
    pub tag: String,
    pub body: String,
    /// The sum of all [`Write::Add`] amounts since the item was put.
    pub count: i64,
    /// From this second on, the item counts as absent.
    pub expires_at: Option<Timestamp>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Condition {
    /// For an item of which any writer's value will do.
    Any,
    Absent,
    Tag(String),
}

#[derive(Debug, Clone)]
pub enum Write {
    Put(Item, Condition),
    Check(Key, Condition),
    /// With a tag, the item must have it. Without one, a missing item is fine.
    Delete(Key, Option<String>),
    /// Adds to a counter that starts at zero. Fails as a condition if the sum would pass `at_most`.
    Add {
        key: Key,
        amount: i64,
        at_most: Option<i64>,
    },
    /// The outbox: the message reaches its queue at least once if the transaction commits, and never otherwise.
    Publish(Envelope),
    /// A put or a delete in [`Workspace::system`], in the same transaction.
    System(Box<Write>),
}

impl Write {
    pub fn key(&self) -> Option<&Key> {
        match self {
            Self::Put(Item { key, .. }, _) | Self::Check(key, _) | Self::Delete(key, _) | Self::Add { key, .. } => {
                Some(key)
            }
            Self::Publish(_) => None,
            Self::System(write) => write.key(),
        }
    }
}

/// The items of one partition whose sort key starts with `prefix`, in byte order.
#[derive(Debug, Clone)]
pub struct Query {
    pub partition: String,
    pub prefix: String,
    /// Start after this sort key, in the direction of the query. It must start with `prefix`.
    pub after: Option<String>,
    pub descending: bool,
    pub limit: usize,
}

impl Query {
    pub fn all(partition: impl Into<String>, prefix: impl Into<String>) -> Self {
        Self { partition: partition.into(), prefix: prefix.into(), after: None, descending: false, limit: usize::MAX }
    }
}

/// Reads are strongly consistent. A write that returns `Ok` survives a power cut.
#[async_trait]
pub trait Table: Send + Sync {
    /// One answer for each key, in the same order. The items are not a snapshot of one moment.
    async fn get(&self, workspace: &Workspace, keys: &[Key]) -> Result<Vec<Option<Item>>, StoreError>;

    /// Returns fewer than `limit` items only at the end of the range.
    async fn query(&self, workspace: &Workspace, query: &Query) -> Result<Vec<Item>, StoreError>;

    /// Applies every write or none.
    async fn transact(&self, workspace: &Workspace, writes: Vec<Write>) -> Result<(), StoreError>;

    /// How many transactions that check the same item are best sent together. DynamoDB cancels those that meet.
    fn transactions_at_once(&self) -> usize {
        1
    }
}

/// Refuses what DynamoDB would refuse.
pub fn check_transaction(writes: &[Write]) -> Result<(), StoreError> {
    let require = |holds: bool, rule: &str| if holds { Ok(()) } else { Err(StoreError::Refused(rule.to_owned())) };
    require((1..=limits::TRANSACTION_WRITES).contains(&writes.len()), "a transaction has 1 to 100 writes")?;
    let mut keys = HashSet::new();
    let mut total_bytes = 0;
    for write in writes {
        let Some(key) = write.key() else { continue };
        require(keys.insert(key), "a transaction touches an item once")?;
        require((1..=limits::PARTITION_KEY_BYTES).contains(&key.partition.len()), "the partition key is too long")?;
        require((1..=limits::SORT_KEY_BYTES).contains(&key.sort.len()), "a sort key has 1 to 1,024 bytes")?;
        if let Write::Put(item, _) = write {
            let bytes = key.partition.len() + key.sort.len() + item.tag.len() + item.body.len();
            require(bytes <= limits::ITEM_BYTES, "an item has at most 400 KB")?;
            total_bytes += bytes;
        }
    }
    require(total_bytes <= limits::TRANSACTION_BYTES, "a transaction has at most 4 MB")
}

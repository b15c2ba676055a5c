//! The table port on DynamoDB.

mod attributes;
mod writes;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use async_trait::async_trait;
use aws_sdk_dynamodb::{Client, types::KeysAndAttributes};
use futures::{StreamExt, TryStreamExt, stream};
use vouch_core::{
    StoreError, Workspace,
    clock::Clock,
    ports::{Item, Key, Query, Table, Write, check_transaction},
};

pub use self::attributes::OUTBOX_ATTRIBUTE;
use self::attributes::{Attributes, address, live_item, partition, text};
use crate::{
    Clients,
    errors::{Backoff, malformed, store_error},
};

const KEYS_PER_BATCH: usize = 100;
const BATCHES_AT_ONCE: usize = 8;

pub struct DynamoTable {
    pub clients: Arc<Clients>,
    pub clock: Arc<dyn Clock>,
}

#[async_trait]
impl Table for DynamoTable {
    async fn get(&self, workspace: &Workspace, keys: &[Key]) -> Result<Vec<Option<Item>>, StoreError> {
        let clients = self.clients.of(workspace).await?;
        // BatchGetItem refuses a repeated key, and answers in any order.
        let distinct: Vec<&Key> = keys.iter().collect::<HashSet<_>>().into_iter().collect();
        let batches: Vec<_> =
            distinct.chunks(KEYS_PER_BATCH).map(|keys| self.batch(&clients.dynamodb, workspace, keys)).collect();
        let found: Vec<Item> = stream::iter(batches).buffer_unordered(BATCHES_AT_ONCE).try_concat().await?;
        let by_key: HashMap<&Key, &Item> = found.iter().map(|item| (&item.key, item)).collect();
        Ok(keys.iter().map(|key| by_key.get(key).copied().cloned()).collect())
    }

    async fn query(&self, workspace: &Workspace, query: &Query) -> Result<Vec<Item>, StoreError> {
        let request = (self.clients.of(workspace).await?.dynamodb.query())
            .table_name(&self.clients.access.table)
            .consistent_read(true)
            .scan_index_forward(!query.descending)
            .expression_attribute_values(":pk", partition(workspace, &query.partition));
        let request = match query.prefix.as_str() {
            "" => request.key_condition_expression("pk = :pk"),
            prefix => request
                .key_condition_expression("pk = :pk AND begins_with(sk, :prefix)")
                .expression_attribute_values(":prefix", text(prefix)),
        };
        let mut start = query.after.as_ref().map(|after| address(workspace, &Key::new(&query.partition, after)));
        let mut items = Vec::new();
        // A page ends at 1 MB and may hold only expired items, so only a missing key marks the end.
        while items.len() < query.limit {
            let limit = i32::try_from(query.limit - items.len()).ok();
            let page =
                request.clone().set_limit(limit).set_exclusive_start_key(start).send().await.map_err(store_error)?;
            items.extend(self.live(page.items.unwrap_or_default())?);
            start = page.last_evaluated_key.filter(|key| !key.is_empty());
            if start.is_none() {
                break;
            }
        }
        Ok(items)
    }

    async fn transact(&self, workspace: &Workspace, writes: Vec<Write>) -> Result<(), StoreError> {
        check_transaction(&writes)?;
        let transaction = writes::Transaction::new(&self.clients.access.table, workspace, self.clock.now());
        transaction.commit(&self.clients.of(workspace).await?.dynamodb, writes).await
    }
}

impl DynamoTable {
    async fn batch(&self, client: &Client, workspace: &Workspace, keys: &[&Key]) -> Result<Vec<Item>, StoreError> {
        let addresses = keys.iter().map(|key| address(workspace, key)).collect();
        let mut wanted = KeysAndAttributes::builder().set_keys(Some(addresses)).build().map_err(malformed)?;
        let (mut items, mut backoff) = (Vec::new(), Backoff::default());
        loop {
            wanted.consistent_read = Some(true);
            let answer = client
                .batch_get_item()
                .request_items(&self.clients.access.table, wanted)
                .send()
                .await
                .map_err(store_error)?;
            items.extend(self.live(answer.responses.into_iter().flatten().flat_map(|(_, found)| found).collect())?);
            match answer.unprocessed_keys.and_then(|mut left| left.remove(&self.clients.access.table)) {
                Some(left) if !left.keys.is_empty() => wanted = left,
                _ => return Ok(items),
            }
            backoff.wait("DynamoDB leaves keys unread").await?;
        }
    }

    fn live(&self, found: Vec<Attributes>) -> Result<Vec<Item>, StoreError> {
        let now = self.clock.now();
        found.into_iter().filter_map(|attributes| live_item(attributes, now).transpose()).collect()
    }
}

//! Sends outbox messages to their SQS queues.

use std::collections::HashMap;

use aws_config::SdkConfig;
use aws_sdk_sqs::{Client, types::SendMessageBatchRequestEntry};
use futures::future::join_all;
use vouch_core::{Envelope, Queue, StoreError};

use crate::errors::{malformed, store_error};

const MESSAGES_PER_BATCH: usize = 10;

pub struct SqsQueues {
    client: Client,
    urls: HashMap<Queue, String>,
}

impl SqsQueues {
    pub fn new(config: &SdkConfig, urls: HashMap<Queue, String>) -> Self {
        Self { client: Client::new(config), urls }
    }

    /// Returns the positions of the envelopes that were not sent, in order.
    pub async fn send(&self, envelopes: &[Envelope]) -> Vec<usize> {
        let mut by_queue: HashMap<Queue, Vec<usize>> = HashMap::new();
        envelopes
            .iter()
            .enumerate()
            .for_each(|(index, envelope)| by_queue.entry(envelope.queue).or_default().push(index));
        let batches =
            by_queue.iter().flat_map(|(queue, all)| all.chunks(MESSAGES_PER_BATCH).map(move |batch| (queue, batch)));
        let sends = batches.map(async |(queue, batch)| {
            self.send_batch(*queue, batch, envelopes).await.unwrap_or_else(|error| {
                tracing::warn!(%error, "a batch of messages was not sent");
                batch.to_vec()
            })
        });
        let mut unsent = join_all(sends).await.concat();
        unsent.sort_unstable();
        unsent
    }

    async fn send_batch(
        &self,
        queue: Queue,
        batch: &[usize],
        envelopes: &[Envelope],
    ) -> Result<Vec<usize>, StoreError> {
        let entry = |&index: &usize| {
            // On a standard queue the group only makes delivery fair between workspaces.
            let entry =
                SendMessageBatchRequestEntry::builder().message_group_id(envelopes[index].job.workspace.as_str());
            entry.id(index.to_string()).message_body(envelopes[index].to_json()).build().map_err(malformed)
        };
        let url = self.urls.get(&queue).ok_or_else(|| malformed(format!("{queue:?} has no queue")))?;
        let request = self
            .client
            .send_message_batch()
            .queue_url(url)
            .set_entries(Some(batch.iter().map(entry).collect::<Result<_, _>>()?));
        // A 200 can hide failed entries.
        let sent = request.send().await.map_err(store_error)?.successful;
        Ok(batch.iter().copied().filter(|index| !sent.iter().any(|entry| entry.id == index.to_string())).collect())
    }
}

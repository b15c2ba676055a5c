//! The queues on SQS.

use std::{collections::HashMap, sync::Mutex, time::Duration};

use async_trait::async_trait;
use aws_config::SdkConfig;
use aws_sdk_sqs::{
    Client,
    types::{QueueAttributeName, SendMessageBatchRequestEntry},
};
use futures::future::join_all;
use jiff::Timestamp;
use vouch_core::{
    Envelope, Message, Queue, StoreError,
    clock::{Entropy, SystemEntropy},
    ports::Backlog,
};

use crate::errors::{malformed, store_error};

const MESSAGES_PER_BATCH: usize = 10;
/// How long a measured depth is used.
const DEPTH_LIFE: Duration = Duration::from_secs(5);

pub struct SqsQueues {
    client: Client,
    urls: HashMap<Queue, String>,
    depths: Mutex<HashMap<Queue, (Timestamp, usize)>>,
}

impl SqsQueues {
    pub fn new(config: &SdkConfig, urls: HashMap<Queue, String>) -> Self {
        Self { client: Client::new(config), urls, depths: Mutex::default() }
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
            let mut envelope = envelopes[index].clone();
            if let Message::DeadLetter { nonce, .. } = &mut envelope.message {
                *nonce = Some(SystemEntropy.hex(16));
            }
            let delay =
                envelope.not_before.map(|at| (at.duration_since(Timestamp::now()).as_secs() + 1).clamp(0, 900) as i32);
            // On a standard queue the group only makes delivery fair between workspaces.
            let entry = SendMessageBatchRequestEntry::builder().message_group_id(envelope.job.workspace.as_str());
            entry
                .id(index.to_string())
                .set_delay_seconds(delay)
                .message_body(envelope.to_json())
                .build()
                .map_err(malformed)
        };
        let entries = batch.iter().map(entry).collect::<Result<_, _>>()?;
        let request = self.client.send_message_batch().queue_url(self.url(queue)?).set_entries(Some(entries));
        // A 200 can hide failed entries.
        let sent = request.send().await.map_err(store_error)?.successful;
        Ok(batch.iter().copied().filter(|index| !sent.iter().any(|entry| entry.id == index.to_string())).collect())
    }

    fn url(&self, queue: Queue) -> Result<&String, StoreError> {
        self.urls.get(&queue).ok_or_else(|| malformed(format!("{queue:?} has no queue")))
    }

    /// Sets when a failed message comes again. After its last receive, that is when SQS moves it on.
    pub async fn back_off(&self, queue: Queue, receipt_handle: &str, receives: u32) {
        let seconds = if receives < queue.max_receives() { queue.backoff(receives).as_secs().max(1) } else { 1 };
        let request = self.client.change_message_visibility().set_queue_url(self.url(queue).ok().cloned());
        // If this fails, the queue's own visibility timeout applies.
        let _ =
            request.receipt_handle(receipt_handle).visibility_timeout(seconds as i32).send().await.map_err(store_error);
    }
}

#[async_trait]
impl Backlog for SqsQueues {
    async fn depth(&self, queue: Queue) -> Result<usize, StoreError> {
        let depths = || self.depths.lock().expect("map updates do not panic");
        if let Some((_, depth)) = depths().get(&queue).filter(|(until, _)| Timestamp::now() < *until) {
            return Ok(*depth);
        }
        let request = (self.client.get_queue_attributes().queue_url(self.url(queue)?))
            .attribute_names(QueueAttributeName::ApproximateNumberOfMessages)
            .attribute_names(QueueAttributeName::ApproximateNumberOfMessagesDelayed);
        let counts = request.send().await.map_err(store_error)?.attributes.unwrap_or_default();
        let depth = counts.values().filter_map(|count| count.parse::<usize>().ok()).sum();
        depths().insert(queue, (Timestamp::now() + DEPTH_LIFE, depth));
        Ok(depth)
    }
}

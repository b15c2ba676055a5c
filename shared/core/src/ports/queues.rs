use async_trait::async_trait;

use crate::{Envelope, Queue, StoreError};

/// One delivery of a message.
pub struct Receipt {
    /// The same on every delivery, and new after a move from a dead-letter queue.
    pub message_id: String,
    /// Counts from 1.
    pub receives: u32,
}

/// What a queue calls, at least once for each message and in any order. After an error the message comes again.
#[async_trait]
pub trait Consumer: Send + Sync {
    async fn consume(&self, envelope: &Envelope, receipt: &Receipt) -> Result<(), StoreError>;
}

#[async_trait]
pub trait Backlog: Send + Sync {
    /// About how many messages of all workspaces wait for a worker.
    async fn depth(&self, queue: Queue) -> Result<usize, StoreError>;
}

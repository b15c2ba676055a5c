use std::sync::Arc;

use async_trait::async_trait;
use vouch_core::{
    Envelope, Message, StoreError,
    ports::{Consumer, Workflow},
};

/// Handles the messages of the job queues. A repeated or late one does no harm, because every step is fenced.
pub struct JobConsumer {
    pub workflow: Arc<dyn Workflow>,
}

#[async_trait]
impl Consumer for JobConsumer {
    async fn consume(&self, Envelope { job, message, .. }: &Envelope) -> Result<(), StoreError> {
        match message {
            Message::Start { analysis_type, definition } => self.workflow.start(job, analysis_type, definition).await,
            Message::Wake { token } => self.workflow.wake(job, token).await,
        }
    }
}

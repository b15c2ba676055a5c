use async_trait::async_trait;
use jiff::Timestamp;

pub struct Webhook<'a> {
    pub url: &'a str,
    /// The same on every try, so that a receiver can drop repeats.
    pub id: &'a str,
    pub sent_at: Timestamp,
    pub body: &'a str,
    pub traceparent: &'a str,
    /// One signature is made with each.
    pub secrets: &'a [String],
}

/// An error is a sentence that the workspace's users may read.
#[async_trait]
pub trait Webhooks: Send + Sync {
    /// Refuses what can be told from the address alone.
    fn check(&self, url: &str) -> Result<(), String>;

    /// Returns the status of the answer.
    async fn send(&self, webhook: Webhook<'_>) -> Result<u16, String>;
}

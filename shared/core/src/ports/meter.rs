use async_trait::async_trait;
use serde_json::value::RawValue;

use crate::{Digest, Spend, StoreError};

/// Keeps a job's budget, and the answers that it has paid for.
#[async_trait]
pub trait Meter: Send + Sync {
    async fn recall(&self, call: &Digest) -> Result<Option<Box<RawValue>>, StoreError>;

    /// Takes `most` from the budget before a call, or names the limit that forbids it. What a crash leaves reserved
    /// stays spent.
    async fn reserve(&self, most: Spend) -> Result<Result<(), &'static str>, StoreError>;

    /// Corrects the reservation by `change`, and records the answer, both or neither.
    async fn settle(&self, change: Spend, answer: Option<(&Digest, Box<RawValue>)>) -> Result<(), StoreError>;
}

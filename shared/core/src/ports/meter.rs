use std::time::Duration;

use async_trait::async_trait;
use serde_json::value::RawValue;

use crate::{Activity, Digest, Spend, StoreError};

/// A call of a model or a tool that has just ended.
pub struct Call<'a> {
    pub activity: Activity,
    pub name: &'a str,
    pub took: Duration,
    pub reserved: Spend,
    pub used: Spend,
}

/// Keeps a job's budget, and the answers that it has paid for.
#[async_trait]
pub trait Meter: Send + Sync {
    async fn recall(&self, call: &Digest) -> Result<Option<Box<RawValue>>, StoreError>;

    /// Takes `most` from the budget before a call, or names the limit that forbids it. What a crash leaves reserved
    /// stays spent.
    async fn reserve(&self, most: Spend) -> Result<Result<(), &'static str>, StoreError>;

    /// Corrects the reservation to what the call used, and records the call and its answer, all or none.
    async fn settle(&self, call: Call<'_>, answer: Option<(&Digest, Box<RawValue>)>) -> Result<(), StoreError>;
}

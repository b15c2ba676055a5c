//! Backpressure. Work is refused at the door, with a time to come back, and never dropped later.

use std::time::Duration;

use jiff::{Timestamp, tz::Offset};
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use vouch_core::{
    StoreError, limits,
    ports::{Key, Write},
};

use crate::{
    ServiceError,
    job::Job,
    slots::{self, Slot},
    store::Store,
};

/// DynamoDB cancels transactions that meet on one item. Both counters of all shards fit into one read.
const SHARDS: u8 = 48;
/// How long a reading of the counters serves a workspace that is far from its quotas.
const READING_LIFE: Duration = Duration::from_secs(1);
const AMPLE_USD: Decimal = Decimal::TEN;
const OPEN: &str = "open";
const DAY_SECONDS: i64 = 86_400;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Quotas {
    /// Jobs that have not ended.
    pub open_jobs: u32,
    /// Invoices in one job.
    pub batch_size: usize,
    /// What jobs add to their `usage.cost_usd` on one UTC day.
    #[schema(value_type = String)]
    pub daily_cost_usd: Decimal,
}

impl Default for Quotas {
    fn default() -> Self {
        Self { open_jobs: 1_000, batch_size: limits::INVOICES_PER_JOB, daily_cost_usd: Decimal::from(250) }
    }
}

/// What the workspace uses of its quotas now.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct QuotaUse {
    pub open_jobs: i64,
    #[schema(value_type = String)]
    pub cost_today_usd: Decimal,
}

/// A flat tariff of $0.0005 a job and $0.00005 an invoice. It is no bill.
pub(crate) fn cost_usd(size: usize) -> Decimal {
    Decimal::new(500 + 50 * size as i64, 6).normalize()
}

fn key(shard: u8, counter: &str) -> Key {
    Key::new(format!("quota#{shard}"), counter)
}

fn cost_counter(now: Timestamp) -> String {
    format!("cost#{}", Offset::UTC.to_datetime(now).date())
}

/// Every shard of the first counter, and then of the next.
async fn counts(store: &Store, counters: &[&str]) -> Result<Vec<i64>, StoreError> {
    slots::counts(store, counters.iter().flat_map(|counter| (0..SHARDS).map(|shard| key(shard, counter)))).await
}

fn total_usd(micro_usd: &[i64]) -> Decimal {
    Decimal::new(micro_usd.iter().sum(), 6).normalize()
}

/// The counters at one time, with what this process has admitted since.
#[derive(Clone)]
pub(crate) struct Reading {
    at: Timestamp,
    open_by_shard: Vec<i64>,
    cost_today_usd: Decimal,
    /// Processes spread over the shards, while the jobs of one share them, and so SQLite's pages.
    first_shard: u8,
}

impl Reading {
    async fn take(store: &Store) -> Result<Reading, StoreError> {
        let at = store.now();
        let mut open_by_shard = counts(store, &[OPEN, &cost_counter(at)]).await?;
        let cost_today_usd = total_usd(&open_by_shard.split_off(SHARDS.into()));
        Ok(Reading { at, open_by_shard, cost_today_usd, first_shard: slots::any_start(store) })
    }

    /// If every submission read every shard, each shard would be as hot as one counter.
    async fn for_admission(store: &Store, quotas: &Quotas) -> Result<Reading, StoreError> {
        let is_ample = |reading: &Reading| {
            store.now() < reading.at + READING_LIFE
                && reading.open_jobs() < i64::from(quotas.open_jobs / 2)
                && reading.cost_today_usd + AMPLE_USD < quotas.daily_cost_usd
        };
        match store.engine.quota_readings.get(store.workspace()).filter(is_ample) {
            Some(recent) => Ok(recent),
            None => Reading::take(store).await,
        }
    }

    fn open_jobs(&self) -> i64 {
        self.open_by_shard.iter().sum()
    }
}

pub async fn used(store: &Store) -> Result<QuotaUse, StoreError> {
    let reading = Reading::take(store).await?;
    Ok(QuotaUse { open_jobs: reading.open_jobs(), cost_today_usd: reading.cost_today_usd })
}

fn overloaded(detail: String, retry_after_seconds: i64) -> ServiceError {
    ServiceError::Overloaded { detail, retry_after_seconds: retry_after_seconds as u32 }
}

pub(crate) fn check_size(quotas: &Quotas, size: usize) -> Result<(), ServiceError> {
    if size > quotas.batch_size {
        let detail =
            format!("the workspace's batch_size quota is {}, and this job has {size}: split it", quotas.batch_size);
        return Err(overloaded(detail, 3_600));
    }
    Ok(())
}

/// The writes that count `job` as open.
pub(crate) async fn admit(store: &Store, quotas: &Quotas, job: &mut Job) -> Result<Vec<Write>, ServiceError> {
    let ports = &store.engine.ports;
    if ports.backlog.depth(job.priority.queue()).await? >= ports.max_queue_depth {
        return Err(overloaded("too many jobs wait in the queue".into(), 10));
    }
    let mut used = Reading::for_admission(store, quotas).await?;
    let limit = i64::from(quotas.open_jobs);
    let Slot { shard, share } = Slot::find(&used.open_by_shard, limit, used.first_shard)
        .ok_or_else(|| overloaded(format!("the workspace has used its open_jobs quota of {limit}"), 5))?;
    job.quota_shard = shard;
    let mut writes = vec![Write::Add { key: key(shard, OPEN), amount: 1, at_most: Some(share) }];

    // A redrive is not charged again.
    if job.attempt == 1 {
        let (now, cost) = (store.now(), job.usage.cost_usd);
        if used.cost_today_usd + cost > quotas.daily_cost_usd {
            let detail =
                format!("this job would pass the workspace's daily_cost_usd quota of {}", quotas.daily_cost_usd);
            return Err(overloaded(detail, DAY_SECONDS - now.as_second() % DAY_SECONDS));
        }
        let amount = i64::try_from(cost * Decimal::from(1_000_000)).unwrap_or(i64::MAX);
        writes.push(Write::Add { key: key(shard, &cost_counter(now)), amount, at_most: None });
        used.cost_today_usd += cost;
    }
    used.open_by_shard[usize::from(shard)] += 1;
    store.engine.quota_readings.insert(store.workspace().clone(), used);
    Ok(writes)
}

/// Whether the workspace has `micro_usd` left today.
pub(crate) async fn can_spend(store: &Store, micro_usd: i64) -> Result<bool, StoreError> {
    let limit = crate::settings::load(store).await?.quotas.daily_cost_usd;
    let spent = total_usd(&counts(store, &[&cost_counter(store.now())]).await?);
    Ok(spent + Decimal::new(micro_usd, 6) <= limit)
}

pub(crate) fn spend(store: &Store, job: &Job, micro_usd: i64) -> Write {
    Write::Add { key: key(job.quota_shard, &cost_counter(store.now())), amount: micro_usd, at_most: None }
}

/// What a job gives back if it has just ended.
pub(crate) fn release(job: &Job) -> Option<Write> {
    job.state.has_ended().then(|| Write::Add { key: key(job.quota_shard, OPEN), amount: -1, at_most: None })
}

//! The jobs that wait for review. An entry changes in the same transaction as its review.

use std::{cmp::Reverse, collections::BTreeMap};

use jiff::Timestamp;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use vouch_core::{
    JobId,
    ports::{Condition, Write},
};

use super::{OpenDocument, deadlines};
use crate::{
    ServiceError,
    job::Job,
    listing::{List, Page, PageRequest},
    store::{Store, item},
};

const WAITING: List = List { name: "reviews", descending: false };
const DAY_SECONDS: i64 = 86_400;

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct WaitingReview {
    pub job_id: JobId,
    #[schema(value_type = String, format = DateTime)]
    pub expires_at: Timestamp,
    pub open_documents: usize,
    /// By currency.
    #[schema(value_type = BTreeMap<String, String>)]
    pub at_stake: BTreeMap<String, Decimal>,
    /// The open document with the most at stake.
    pub first: Option<OpenDocument>,
}

pub(super) fn enter(job: &Job, open: &[OpenDocument]) -> Write {
    let mut at_stake = BTreeMap::<String, Decimal>::new();
    for (currency, amount) in open.iter().filter_map(|document| document.currency.clone().zip(document.at_stake)) {
        at_stake.entry(currency).and_modify(|sum| *sum = sum.saturating_add(amount)).or_insert(amount);
    }
    let first = open.iter().min_by_key(|document| Reverse(document.at_stake));
    let first = first.map(|document| OpenDocument { reason: format!("{:.500}", document.reason), ..document.clone() });
    let entry = WaitingReview {
        job_id: job.job_id.clone(),
        expires_at: deadlines::expiry(job),
        open_documents: open.len(),
        at_stake,
        first,
    };
    Write::Put(item(WAITING.key(job.job_id.as_str()), "", &entry), Condition::Any)
}

pub(crate) fn leave(id: &JobId) -> Write {
    Write::Delete(WAITING.key(id.as_str()), None)
}

/// By the whole days that are left, and then by the largest amount in any currency. The quota on open jobs bounds it.
pub async fn list(store: &Store, request: &PageRequest) -> Result<Page<WaitingReview>, ServiceError> {
    let (mut all, now): (Vec<WaitingReview>, _) = (WAITING.all(store).await?, store.now());
    let days_left = |one: &WaitingReview| one.expires_at.duration_since(now).as_secs() / DAY_SECONDS;
    all.sort_by_cached_key(|one| (days_left(one), Reverse(one.at_stake.values().max().copied()), one.expires_at));
    request.cut(all)
}

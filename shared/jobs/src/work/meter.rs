//! A job's budget as counters in its partition. They belong to the job and not to an attempt, so a redrive renews none.

use async_trait::async_trait;
use serde_json::value::RawValue;
use vouch_core::{
    Digest, Spend, StoreError,
    ports::{Call, Condition, Key, Meter, Write},
};

use super::Work;
use crate::{
    job::{self, Job, Usage},
    quotas,
    store::{INLINE_BYTES, Payload, Store, item},
    timeline::Phase,
};

fn counters(job: &Job) -> [Key; 5] {
    Spend::LIMITS.map(|limit| job::key(&job.job_id, format!("spent#{limit}")))
}

async fn spent(store: &Store, job: &Job) -> Result<Spend, StoreError> {
    let items = store.items(&counters(job)).await?;
    Ok(Spend::of_counts(std::array::from_fn(|at| items[at].as_ref().map_or(0, |item| item.count))))
}

pub(crate) async fn usage(store: &Store, job: &Job) -> Result<Usage, StoreError> {
    let spent = if job.policy.budget.has_models() { spent(store, job).await? } else { Spend::default() };
    let Spend { model_calls, tool_calls, retries, tokens, .. } = spent;
    Ok(Usage { model_calls, tool_calls, retries, tokens, cost_usd: job.usage.cost_usd + spent.cost_usd(), ..job.usage })
}

impl Work {
    fn call_key(&self, call: &Digest) -> Key {
        job::key(&self.job.job_id, format!("call#{call}"))
    }

    fn add(&self, spend: Spend, limits: Option<Spend>) -> Vec<Write> {
        let add = |(at, key)| Write::Add {
            key,
            amount: spend.counts()[at],
            at_most: limits.map(|limits| limits.counts()[at]),
        };
        let changed = counters(&self.job).into_iter().enumerate().filter(|(at, _)| spend.counts()[*at] != 0);
        changed
            .map(add)
            .chain((spend.micro_usd != 0).then(|| quotas::spend(&self.store, &self.job, spend.micro_usd)))
            .collect()
    }
}

#[async_trait]
impl Meter for Work {
    async fn recall(&self, call: &Digest) -> Result<Option<Box<RawValue>>, StoreError> {
        match self.store.record::<Payload>(self.call_key(call)).await? {
            Some(answer) => self.store.parse(&answer).await.map(Some),
            None => Ok(None),
        }
    }

    async fn reserve(&self, most: Spend) -> Result<Result<(), &'static str>, StoreError> {
        let (store, limits) = (self.store.unscoped(), self.job.policy.budget.limits());
        if most.micro_usd > 0 && !quotas::can_spend(&store, most.micro_usd).await? {
            return Ok(Err("daily_cost_usd"));
        }
        let mut writes = self.add(most, Some(limits));
        writes.push(self.job.fence());
        if store.commit(writes).await? {
            return Ok(Ok(()));
        }
        let passed = spent(&store, &self.job).await?.passes(most, limits);
        passed.map(Err).ok_or_else(|| StoreError::Unavailable("the job changed while a task ran".into()))
    }

    async fn settle(&self, call: Call<'_>, answer: Option<(&Digest, Box<RawValue>)>) -> Result<(), StoreError> {
        let (mut writes, now) = (self.add(call.used - call.reserved, None), self.store.now());
        writes.push(
            Phase::new(call.activity, call.name, now - call.took, now)
                .costing(call.used)
                .record(&self.store, &self.job.job_id),
        );
        if let Some((call, json)) = answer {
            let payload = self.store.keep(&job::folder(&self.job.job_id), json, INLINE_BYTES).await?;
            writes.push(Write::Put(item(self.call_key(call), "", &payload), Condition::Any));
        }
        self.store.unscoped().commit(writes).await.map(drop)
    }
}

//! A workspace's quotas, default policy, webhook and retention.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use vouch_core::{Policy, StoreError, limits, ports::Key};

use crate::{
    ServiceError,
    alarms::{self, Subject},
    quotas::Quotas,
    store::{Store, decode},
};

/// How long webhooks are also signed with the secret before, so that receivers can change over.
const OLD_SECRET_LIFE: Duration = Duration::from_secs(86_400);
const LONGEST_URL: usize = 2_048;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Settings {
    pub quotas: Quotas,
    /// Fills in what a job's own policy leaves out.
    pub policy: Policy,
    /// For jobs that name none.
    pub webhook_url: Option<String>,
    /// Ended jobs and invoices are deleted after this many days. By default never.
    pub retention_days: Option<u16>,
}

#[derive(Serialize, Deserialize)]
struct Secrets {
    current: String,
    previous: Option<(String, Timestamp)>,
}

fn key(name: &str) -> Key {
    Key::new("workspace", name)
}

pub async fn load(store: &Store) -> Result<Settings, StoreError> {
    Ok(store.record(key("settings")).await?.unwrap_or_default())
}

/// Whether the workspace's policy lets anything be sent to `endpoint`.
pub async fn allows_endpoint(store: &Store, endpoint: &String) -> Result<bool, StoreError> {
    Ok(load(&store.unscoped()).await?.policy.budget.endpoints.is_none_or(|allowed| allowed.contains(endpoint)))
}

/// Jobs that have been accepted keep the policy and the webhook that they had.
pub async fn update<E: From<ServiceError> + From<StoreError>>(
    store: &Store,
    change: impl Fn(Settings) -> Result<Settings, E>,
) -> Result<Settings, E> {
    let mut rounds = store.rounds();
    loop {
        let old = store.item(key("settings")).await?;
        let before: Settings = old.as_ref().map(decode).transpose()?.unwrap_or_default();
        let settings = change(before.clone())?;
        settings.check(store, &before)?;
        let mut writes = vec![store.replace(key("settings"), old.as_ref(), &settings)];
        if settings.retention_days != before.retention_days {
            writes.extend(alarms::shift(store, &Subject::Retention, None, Some(store.now())));
        }
        if store.commit(writes).await? {
            return Ok(settings);
        }
        rounds.again().await?;
    }
}

impl Settings {
    fn check(&self, store: &Store, before: &Settings) -> Result<(), ServiceError> {
        if !(1..=limits::INVOICES_PER_JOB).contains(&self.quotas.batch_size) {
            return Err(ServiceError::Invalid(format!(
                "quotas.batch_size must be from 1 to {}",
                limits::INVOICES_PER_JOB
            )));
        }
        if self.quotas.daily_cost_usd.is_sign_negative() {
            return Err(ServiceError::Invalid("quotas.daily_cost_usd must not be negative".into()));
        }
        if self.retention_days == Some(0) {
            return Err(ServiceError::Invalid("retention_days must be at least 1, or null to keep everything".into()));
        }
        if self.webhook_url != before.webhook_url {
            check_url(store, "webhook_url", self.webhook_url.as_deref())?;
        }
        if self.policy == before.policy { Ok(()) } else { check_policy(store, &self.policy) }
    }
}

pub(crate) fn check_policy(store: &Store, policy: &Policy) -> Result<(), ServiceError> {
    policy.check().map_err(ServiceError::Invalid)?;
    let known: std::collections::BTreeSet<&str> =
        store.engine.analyses().flat_map(|analysis| analysis.tools()).copied().collect();
    let known = Vec::from_iter(known);
    if policy
        .tools
        .as_ref()
        .is_some_and(|tools| tools.len() > known.len() || tools.iter().any(|tool| !known.contains(&&**tool)))
    {
        return Err(ServiceError::Invalid(format!("policy.tools may name each of these once: {}", known.join(", "))));
    }
    check_url(store, "policy.review.escalation_url", policy.review.escalation_url.as_deref())
}

pub(crate) fn check_url(store: &Store, field: &str, url: Option<&str>) -> Result<(), ServiceError> {
    let checked = match url {
        Some(url) if url.len() > LONGEST_URL => Err(format!("the address has more than {LONGEST_URL} bytes")),
        Some(url) => store.engine.ports.webhooks.check(url),
        None => Ok(()),
    };
    checked.map_err(|cause| ServiceError::Invalid(format!("{field}: {cause}")))
}

/// The current secret first. One is made when it is first needed.
pub async fn signing_secrets(store: &Store) -> Result<Vec<String>, StoreError> {
    secrets(store, false).await
}

pub async fn rotate_secret(store: &Store) -> Result<(), StoreError> {
    secrets(store, true).await.map(drop)
}

async fn secrets(store: &Store, mut is_rotating: bool) -> Result<Vec<String>, StoreError> {
    let mut rounds = store.rounds();
    loop {
        let old = store.item(key("secrets")).await?;
        let known: Option<Secrets> = old.as_ref().map(decode).transpose()?;
        if !is_rotating && let Some(Secrets { current, previous }) = known {
            let previous = previous.filter(|(_, until)| store.now() < *until).map(|(secret, _)| secret);
            return Ok([current].into_iter().chain(previous).collect());
        }
        let mut random = [0; 32];
        store.entropy().fill(&mut random);
        let previous = known.map(|known| (known.current, store.now() + OLD_SECRET_LIFE));
        let secrets = Secrets { current: format!("whsec_{}", BASE64_STANDARD.encode(random)), previous };
        match store.commit(vec![store.replace(key("secrets"), old.as_ref(), &secrets)]).await? {
            true => is_rotating = false,
            false => rounds.again().await?,
        }
    }
}

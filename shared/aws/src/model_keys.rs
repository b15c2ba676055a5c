//! Credentials for models: keys from Secrets Manager, and for Bedrock a short session for each job.

use std::{
    env,
    time::{Duration, SystemTime},
};

use async_trait::async_trait;
use aws_config::SdkConfig;
use quick_cache::sync::Cache;
use serde_json::{Value, json};
use vouch_agent::{Credential, Keys, Model, Provider};
use vouch_core::StoreError;

use crate::{
    clients::assume,
    errors::{malformed, store_error},
};

/// The shortest that STS grants.
const SESSION: Duration = Duration::from_secs(900);
/// Also how soon a rotated key is taken up.
const RENEW_AFTER: Duration = Duration::from_secs(300);

pub struct ModelKeys {
    config: SdkConfig,
    /// By model and job.
    kept: Cache<(String, String), (Credential, SystemTime)>,
}

/// An inference profile such as `eu.NAME` may route to the model `NAME` in any of its regions.
fn session_policy(id: &str) -> Value {
    let resources = match id.split_once('.') {
        _ if id.starts_with("arn:") => vec![id.to_owned(), "arn:*:bedrock:*::foundation-model/*".into()],
        Some((_, name)) if name.contains('.') => [
            format!("*:inference-profile/{id}"),
            format!(":foundation-model/{id}"),
            format!(":foundation-model/{name}"),
        ]
        .map(|end| format!("arn:*:bedrock:*:{end}"))
        .into(),
        _ => vec![format!("arn:*:bedrock:*::foundation-model/{id}")],
    };
    json!({ "Version": "2012-10-17", "Statement": [{ "Effect": "Allow", "Action": "bedrock:InvokeModel", "Resource": resources }] })
}

impl ModelKeys {
    pub fn new(config: &SdkConfig) -> Self {
        Self { config: config.clone(), kept: Cache::new(64) }
    }

    async fn fetch(&self, model: &Model, job: &str) -> Result<Credential, StoreError> {
        let setting = |name: &str| env::var(name).ok().filter(|value| !value.is_empty());
        // The first model's key serves another only at the same address.
        let own = setting(&format!("{}_KEY_SECRET", model.role.prefix()));
        if let Some(secret) = own.or(setting("VOUCH_MODEL_KEY_SECRET").filter(|_| model.is_at_first_address)) {
            let request = aws_sdk_secretsmanager::Client::new(&self.config).get_secret_value().secret_id(secret);
            let key = request
                .send()
                .await
                .map_err(store_error)?
                .secret_string
                .ok_or_else(|| malformed("the secret holds no text"))?;
            return Ok(Credential::Key(key.trim().to_owned()));
        }
        let Some(role) = setting("VOUCH_MODEL_ROLE").filter(|_| model.provider == Provider::Bedrock) else {
            return Ok(Credential::None);
        };
        Ok(Credential::Aws(
            assume(&aws_sdk_sts::Client::new(&self.config), &role, job, SESSION, &session_policy(&model.id)).await?,
        ))
    }
}

#[async_trait]
impl Keys for ModelKeys {
    async fn credential(&self, model: &Model, job: &str) -> Result<Credential, StoreError> {
        let key =
            (model.name.clone(), if model.provider == Provider::Bedrock { job.to_owned() } else { String::new() });
        self.kept.remove_if(&key, |(_, made_at)| made_at.elapsed().is_ok_and(|age| age > RENEW_AFTER));
        let fetch = async { Ok::<_, StoreError>((self.fetch(model, job).await?, SystemTime::now())) };
        Ok(self.kept.get_or_insert_async(&key, fetch).await?.0)
    }
}

#[test]
fn a_session_reaches_one_model() {
    let resources = |id| session_policy(id)["Statement"][0]["Resource"].clone();
    assert_eq!(resources("acme.small-v1:0"), json!(["arn:*:bedrock:*::foundation-model/acme.small-v1:0"]));
    let of_profile = resources("eu.acme.small-v1:0");
    assert_eq!(of_profile[0], "arn:*:bedrock:*:*:inference-profile/eu.acme.small-v1:0");
    assert_eq!(of_profile[2], "arn:*:bedrock:*::foundation-model/acme.small-v1:0");
}

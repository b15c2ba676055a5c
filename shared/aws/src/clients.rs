use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use aws_config::{SdkConfig, retry::RetryConfig, timeout::TimeoutConfig};
use aws_sdk_sts::config::{Credentials, SharedCredentialsProvider};
use quick_cache::sync::Cache;
use serde_json::{Value, json};
use vouch_core::{StoreError, Workspace};

use crate::errors::{malformed, store_error};

/// The longest session that a function's role can start.
const SESSION: Duration = Duration::from_secs(3_600);
/// A signed address dies with its credentials, so they are renewed while they still outlast one.
const RENEW_AFTER: Duration = Duration::from_secs(2_700);
const WORKSPACES_KEPT: usize = 64;

/// The SDK sets no read or operation timeout, so a silent connection would hold a function until Lambda kills it.
pub async fn load_config() -> SdkConfig {
    aws_config::from_env().retry_config(RetryConfig::standard()).timeout_config(timeouts(8)).load().await
}

pub(crate) fn timeouts(attempt_seconds: u64) -> TimeoutConfig {
    let attempt = Duration::from_secs(attempt_seconds);
    TimeoutConfig::builder()
        .connect_timeout(Duration::from_secs(3))
        .operation_attempt_timeout(attempt)
        .operation_timeout(3 * attempt)
        .build()
}

/// Where the data is, and the role through which this function reaches it.
pub struct DataAccess {
    pub role_arn: String,
    pub table: String,
    pub bucket: String,
    pub drop_bucket: String,
}

impl DataAccess {
    /// A session has only what both this and the role allow.
    pub fn session_policy(&self, workspace: &Workspace) -> Value {
        let on_keys = |actions: Value, workspace: &Workspace| {
            json!({
                "Effect": "Allow", "Action": actions, "Resource": format!("arn:*:dynamodb:*:*:table/{}", self.table),
                "Condition": { "ForAllValues:StringLike": { "dynamodb:LeadingKeys": [format!("{workspace}#*")] } },
            })
        };
        let buckets = [&self.bucket, &self.drop_bucket].map(|bucket| format!("arn:*:s3:::{bucket}"));
        let objects = buckets.each_ref().map(|bucket| format!("{bucket}/{workspace}/*"));
        // Without Scan, which `LeadingKeys` does not restrain.
        let on_items = ["BatchGetItem", "Query", "PutItem", "UpdateItem", "DeleteItem", "ConditionCheckItem"];
        json!({ "Version": "2012-10-17", "Statement": [
            on_keys(json!(on_items.map(|action| format!("dynamodb:{action}"))), workspace),
            on_keys(json!(["dynamodb:PutItem", "dynamodb:DeleteItem"]), &Workspace::system()),
            { "Effect": "Allow", "Action": "s3:*Object*", "Resource": objects },
            {
                "Effect": "Allow", "Action": "s3:ListBucket*", "Resource": buckets,
                "Condition": { "StringLike": { "s3:prefix": format!("{workspace}/*") } },
            },
        ]})
    }
}

pub(crate) struct DataClients {
    pub dynamodb: aws_sdk_dynamodb::Client,
    pub s3: aws_sdk_s3::Client,
    made_at: SystemTime,
}

/// The only source of clients that can reach data. Each has short-lived credentials for one workspace.
pub struct Clients {
    pub(crate) access: DataAccess,
    config: SdkConfig,
    sts: aws_sdk_sts::Client,
    sessions: Cache<Workspace, Arc<DataClients>>,
}

impl Clients {
    pub fn new(config: &SdkConfig, access: DataAccess) -> Arc<Self> {
        let (sts, sessions) = (aws_sdk_sts::Client::new(config), Cache::new(WORKSPACES_KEPT));
        Arc::new(Self { access, config: config.clone(), sts, sessions })
    }

    pub(crate) async fn of(&self, workspace: &Workspace) -> Result<Arc<DataClients>, StoreError> {
        // By the wall clock, which goes on while the function is frozen.
        self.sessions.remove_if(workspace, |clients| clients.made_at.elapsed().is_ok_and(|age| age > RENEW_AFTER));
        self.sessions.get_or_insert_async(workspace, self.assume(workspace)).await
    }

    async fn assume(&self, workspace: &Workspace) -> Result<Arc<DataClients>, StoreError> {
        let made_at = SystemTime::now();
        let (name, policy) = (format!("{:@<2}", workspace.as_str()), self.access.session_policy(workspace));
        let credentials = assume(&self.sts, &self.access.role_arn, &name, SESSION, &policy).await?;
        let config = self.config.to_builder().credentials_provider(SharedCredentialsProvider::new(credentials));
        let config = config.identity_cache(aws_config::identity::IdentityCache::no_cache()).build();
        let s3 = aws_sdk_s3::config::Builder::from(&config)
            .timeout_config(timeouts(60))
            // Emulators have no host name for each bucket.
            .force_path_style(config.endpoint_url().is_some());
        let (dynamodb, s3) = (aws_sdk_dynamodb::Client::new(&config), aws_sdk_s3::Client::from_conf(s3.build()));
        Ok(Arc::new(DataClients { dynamodb, s3, made_at }))
    }
}

pub(crate) async fn assume(
    sts: &aws_sdk_sts::Client,
    role: &str,
    name: &str,
    time: Duration,
    policy: &Value,
) -> Result<Credentials, StoreError> {
    let request = sts
        .assume_role()
        .role_arn(role)
        .role_session_name(name)
        .duration_seconds(time.as_secs() as i32)
        .policy(policy.to_string());
    let granted = request.send().await.map_err(store_error)?.credentials.ok_or_else(|| malformed("no credentials"))?;
    Ok(Credentials::new(granted.access_key_id, granted.secret_access_key, Some(granted.session_token), None, "sts"))
}

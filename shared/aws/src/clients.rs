use std::{sync::Arc, time::Duration};

use aws_config::{SdkConfig, retry::RetryConfig, timeout::TimeoutConfig};
use vouch_core::Workspace;

/// The SDK sets no read or operation timeout, so a silent connection would hold a function until Lambda kills it.
pub async fn load_config() -> SdkConfig {
    aws_config::from_env().retry_config(RetryConfig::standard()).timeout_config(timeouts(8)).load().await
}

fn timeouts(attempt_seconds: u64) -> TimeoutConfig {
    let attempt = Duration::from_secs(attempt_seconds);
    TimeoutConfig::builder()
        .connect_timeout(Duration::from_secs(3))
        .operation_attempt_timeout(attempt)
        .operation_timeout(3 * attempt)
        .build()
}

pub(crate) struct DataClients {
    pub dynamodb: aws_sdk_dynamodb::Client,
    pub s3: aws_sdk_s3::Client,
}

/// The only source of clients that can reach a workspace's data.
pub struct Clients(Arc<DataClients>);

impl Clients {
    pub fn new(config: &SdkConfig) -> Arc<Self> {
        let s3 = aws_sdk_s3::config::Builder::from(config)
            .timeout_config(timeouts(60))
            // Emulators have no host name for each bucket.
            .force_path_style(config.endpoint_url().is_some());
        let clients = DataClients {
            dynamodb: aws_sdk_dynamodb::Client::new(config),
            s3: aws_sdk_s3::Client::from_conf(s3.build()),
        };
        Arc::new(Self(Arc::new(clients)))
    }

    pub(crate) fn of(&self, _workspace: &Workspace) -> Arc<DataClients> {
        self.0.clone()
    }
}

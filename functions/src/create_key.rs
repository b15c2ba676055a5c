//! Makes a workspace's first key for whoever IAM allows to invoke it. The key is in the response and nowhere else.

use aws_config::SdkConfig;
use lambda_runtime::{Error, LambdaEvent, Runtime, service_fn};
use serde::Deserialize;
use vouch_core::Workspace;
use vouch_jobs::keys::{self, KeyRequest, Role};

use crate::runtime::{logged, serve};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Request {
    workspace: Workspace,
    name: Option<String>,
}

pub async fn run(config: &SdkConfig) -> Result<(), Error> {
    let engine = &crate::wiring::engine(config)?;
    serve(Runtime::new(service_fn(|event: LambdaEvent<Request>| async move {
        let Request { workspace, name } = event.payload;
        keys::create(&engine.store(workspace), KeyRequest { role: Role::Admin, name }).await.map_err(logged)
    })))
    .await
}

//! Handles a queue's messages, and reports the ones that must come again.

use std::sync::Arc;

use aws_config::SdkConfig;
use futures::future::join_all;
use lambda_runtime::{Error, LambdaEvent, service_fn};
use serde::Deserialize;
use vouch_aws::StepFunctions;
use vouch_core::{Envelope, ports::Consumer};
use vouch_jobs::JobConsumer;

use crate::batch::{Batch, Failures};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Record {
    message_id: String,
    body: String,
}

pub async fn run(config: &SdkConfig) -> Result<(), Error> {
    let workflow = Arc::new(StepFunctions::new(config, crate::wiring::json_setting("VOUCH_STATE_MACHINES")?));
    let consumer = &JobConsumer { workflow };
    lambda_runtime::run(service_fn(|event: LambdaEvent<Batch<Record>>| async move {
        let failures = event.payload.records.into_iter().map(async |Record { message_id, body }| {
            let error = async { consumer.consume(&Envelope::from_json(&body)?).await }.await.err()?;
            tracing::warn!(message_id, %error, "a message will be delivered again");
            Some(message_id)
        });
        Ok::<Failures, Error>(join_all(failures).await.into_iter().flatten().collect())
    }))
    .await
}

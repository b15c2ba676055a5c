//! Carries outbox entries from the table's stream to their queues.

use aws_config::SdkConfig;
use lambda_runtime::{Error, LambdaEvent, Runtime, service_fn};
use serde::Deserialize;
use serde_json::Value;
use vouch_aws::OUTBOX_ATTRIBUTE;
use vouch_core::Envelope;

use crate::batch::{Batch, Failures};
use crate::runtime::serve;

#[derive(Deserialize)]
struct Record {
    dynamodb: Change,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Change {
    sequence_number: String,
    #[serde(default)]
    new_image: Value,
}

pub async fn run(config: &SdkConfig) -> Result<(), Error> {
    let queues = &crate::wiring::queues(config)?;
    serve(Runtime::new(service_fn(|event: LambdaEvent<Batch<Record>>| async move {
        let (mut envelopes, mut positions, mut failed) = (Vec::new(), Vec::new(), Vec::new());
        for Record { dynamodb: change } in event.payload.records {
            match change.new_image[OUTBOX_ATTRIBUTE]["S"].as_str().map(Envelope::from_json) {
                Some(Ok(envelope)) => {
                    envelopes.push(envelope);
                    positions.push(change.sequence_number);
                }
                Some(Err(error)) => {
                    tracing::error!(%error, "an outbox entry cannot be relayed");
                    failed.push(change.sequence_number);
                }
                None => {}
            }
        }
        failed.extend(queues.send(&envelopes).await.into_iter().map(|index| positions[index].clone()));
        Ok::<Failures, Error>(failed.into_iter().collect())
    })))
    .await
}

//! Handles a queue's messages, and reports the ones that must come again.

use aws_config::SdkConfig;
use futures::future::join_all;
use lambda_runtime::{Error, LambdaEvent, Runtime, service_fn};
use serde::Deserialize;
use vouch_aws::SqsQueues;
use vouch_core::{
    Envelope, StoreError,
    ports::{Consumer, Receipt},
};
use vouch_jobs::Worker;

use crate::runtime::serve;
use crate::{
    batch::{Batch, Failures},
    wiring,
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Record {
    message_id: String,
    receipt_handle: String,
    attributes: Attributes,
    body: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Attributes {
    approximate_receive_count: String,
}

pub async fn run(config: &SdkConfig) -> Result<(), Error> {
    let (worker, queues) = (&wiring::worker(config)?, &wiring::queues(config)?);
    serve(Runtime::new(service_fn(|event: LambdaEvent<Batch<Record>>| async move {
        let failures = event.payload.records.into_iter().map(async |record| {
            handle(worker, queues, &record).await.err()?;
            Some(record.message_id)
        });
        Ok::<Failures, Error>(join_all(failures).await.into_iter().flatten().collect())
    })))
    .await
}

async fn handle(worker: &Worker, queues: &SqsQueues, record: &Record) -> Result<(), StoreError> {
    let envelope = Envelope::from_json(&record.body)
        .inspect_err(|error| tracing::error!(record.message_id, %error, "a message cannot be read"))?;
    let receives = record.attributes.approximate_receive_count.parse().unwrap_or(1);
    let handled = worker.consume(&envelope, &Receipt { message_id: record.message_id.clone(), receives }).await;
    if handled.is_err() {
        queues.back_off(envelope.queue, &record.receipt_handle, receives).await;
    }
    handled
}

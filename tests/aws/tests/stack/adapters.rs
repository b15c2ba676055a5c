use std::sync::Arc;

use serde_json::json;
use vouch_aws::{Clients, DataAccess, DynamoTable, S3Blobs, SqsQueues, StepFunctions};
use vouch_core::{Envelope, Message, Queue, clock::SystemClock, ports::Backlog};
use vouch_tests::{
    client::text,
    contract::{new_job, new_workspace, workflow},
};

use crate::{emulator, faults};

/// Behind conflicts, lost answers, partial batches and short pages.
async fn strained_table() -> (Box<DynamoTable>, impl Sized) {
    let (address, proxy) = faults::start().await;
    let config = emulator::config().await.into_builder().endpoint_url(address).build();
    (Box::new(DynamoTable { clients: Clients::new(&config, emulator::access()), clock: Arc::new(SystemClock) }), proxy)
}

async fn blobs() -> (Box<S3Blobs>, ()) {
    (Box::new(S3Blobs(emulator::clients().await)), ())
}

vouch_tests::storage_contract!(strained_table, blobs);

#[tokio::test]
async fn repeats_and_strays_do_no_harm() {
    let machines = [("invoice_catalog_reconciliation".to_owned(), emulator::output("StateMachine"))];
    workflow::repeats_and_strays_do_no_harm(&StepFunctions::new(&emulator::config().await, machines.into())).await;
}

#[tokio::test]
async fn messages_are_sent_in_batches_and_those_that_fail_are_named() {
    let created = emulator::call("sqs", "CreateQueue", json!({ "QueueName": new_workspace() })).await;
    let url = text(&created["QueueUrl"]);
    let urls = [(Queue::Batch, url.to_owned()), (Queue::Interactive, format!("{url}-missing"))];
    let queues = SqsQueues::new(&emulator::config().await, urls.into());
    let envelope = |index| {
        let queue = if index % 10 == 3 { Queue::Interactive } else { Queue::Batch };
        Envelope::new(queue, new_job(&new_workspace()), Message::CheckReview)
    };
    assert_eq!(queues.send(&(0..25).map(envelope).collect::<Vec<_>>()).await, [3, 13, 23]);
    assert_eq!(queues.depth(Queue::Batch).await.unwrap(), 22);
}

/// No emulator enforces a session policy, so this reads the policy itself.
#[test]
fn a_session_names_one_workspace_and_fits_into_sts() {
    let access = DataAccess {
        role_arn: String::new(),
        table: "t".repeat(160),
        bucket: "b".repeat(63),
        drop_bucket: "d".repeat(63),
    };
    assert!(access.session_policy(&"w".repeat(64).parse().unwrap()).to_string().len() <= 2_048);
    for statement in access.session_policy(&"acme".parse().unwrap())["Statement"].as_array().unwrap() {
        let keys = &statement["Condition"]["ForAllValues:StringLike"]["dynamodb:LeadingKeys"];
        let is_confined = *keys == json!(["acme#*"])
            || (*keys == json!(["_system#*"])
                && statement["Action"] == json!(["dynamodb:PutItem", "dynamodb:DeleteItem"]))
            || statement["Condition"]["StringLike"]["s3:prefix"] == "acme/*"
            || statement["Resource"].as_array().is_some_and(|all| all.iter().all(|arn| text(arn).ends_with("/acme/*")));
        assert!(is_confined, "{statement}");
    }
}

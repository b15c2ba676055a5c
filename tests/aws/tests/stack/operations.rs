//! What an operator meets on AWS alone.

use std::sync::Arc;

use reqwest::Method;
use serde_json::{Value, json};
use vouch_aws::{DynamoTable, StepFunctions};
use vouch_core::{
    clock::SystemClock,
    ports::{Condition, Item, Key, Table, Workflow, Write},
};
use vouch_tests::{
    client::{Client, column, reconciliation, send, text},
    contract::{new_job, new_workspace},
    eventually,
    fixtures::{MALFORMED, overbilled, schedule},
    receiver::Receiver,
};

use crate::emulator::{self, call, output};

async fn workspace_name(client: &Client) -> String {
    text(&client.get("/workspace").await.json(200)["workspace"]).to_owned()
}

#[tokio::test]
async fn a_dead_letter_that_is_moved_to_its_source_completes_with_one_webhook() {
    let (client, receiver) = (emulator::workspace().await, Receiver::start(&[]).await);
    client.configure(json!({ "webhook_url": receiver.url("/hook") })).await.json(200);
    client.put_invoice("a.xml", overbilled(4)).await;
    let mut request = reconciliation(&["a.xml"]);
    request["policy"] = json!({ "review": { "above_overcharge": "0" } });
    let job_id = client.submit(&request).await;
    client.settled(&job_id, "waiting_for_review").await;
    // While the places for its result are taken, the last step loses every race, and uses up its retries.
    let (table, workspace) = (
        DynamoTable { clients: emulator::clients().await, clock: Arc::new(SystemClock) },
        workspace_name(&client).await,
    );
    let places = || (4..40).map(|event| Key::new(format!("jobs/{job_id}"), format!("result#{event:010}")));
    let take = |key| {
        Write::Put(Item { key, tag: String::new(), body: String::new(), count: 0, expires_at: None }, Condition::Absent)
    };
    table.transact(&workspace.parse().unwrap(), places().map(take).collect()).await.unwrap();
    client.review(&job_id, json!([{ "document_id": "a.xml", "action": "approve" }])).await.json(202);
    let failed = client.reaches(&job_id, "failed").await;
    assert!(
        failed["error"]["code"] == "Vouch.Transient" && text(&failed["error"]["message"]).ends_with("on try 7"),
        "{failed}"
    );
    table.transact(&workspace.parse().unwrap(), places().map(|key| Write::Delete(key, None)).collect()).await.unwrap();

    let queue = output("JobDeadLetterQueue");
    let letter = eventually("the dead letter", async || {
        let received = call(
            "sqs",
            "ReceiveMessage",
            json!({ "QueueUrl": queue, "VisibilityTimeout": 0, "MaxNumberOfMessages": 10 }),
        )
        .await;
        let mut bodies = received["Messages"].as_array()?.iter().map(|message| text(&message["Body"]));
        Some(
            serde_json::from_str::<Value>(bodies.find(|body| body.contains(&job_id))?).unwrap()["message"]["letter"]
                .take(),
        )
    })
    .await;
    assert_eq!(
        [&letter["trace_id"], &letter["step"], &letter["attempt"]],
        [&failed["trace_id"], &json!("compose_summary"), &json!(1)]
    );
    assert_eq!(client.get("/dead-letters").await.json(200)["dead_letters"], json!([letter]));

    let attributes =
        call("sqs", "GetQueueAttributes", json!({ "QueueUrl": queue, "AttributeNames": ["QueueArn"] })).await;
    call("sqs", "StartMessageMoveTask", json!({ "SourceArn": attributes["Attributes"]["QueueArn"] })).await;
    assert_eq!(client.reaches(&job_id, "completed").await["attempt"], 2);
    assert_eq!(client.result(&job_id).await["overcharge"], json!({ "EUR": "4.00" }));
    assert_eq!(
        receiver.types(3).await,
        ["/hook analysis.completed", "/hook analysis.failed", "/hook review.requested"]
    );
    let stored = client.get(&format!("/analyses/{job_id}/notifications")).await.json(200);
    assert_eq!(column(&stored["notifications"], "type"), ["review.requested", "analysis.failed", "analysis.completed"]);
}

/// LocalStack notices that an execution was stopped only when its wait ends, so this ends the wait too.
async fn abort(client: &Client, job_id: &str) {
    let key = json!({ "pk": { "S": format!("{}#jobs/{job_id}", workspace_name(client).await) }, "sk": { "S": "wait#review" } });
    let token = eventually("the token", async || {
        let stored = call("dynamodb", "GetItem", json!({ "TableName": output("TableName"), "Key": key })).await;
        let wait: Value = serde_json::from_str(text(&stored["Item"]["body"]["S"])).unwrap();
        wait["record"]["token"].as_str().map(str::to_owned)
    })
    .await;
    call("states", "StopExecution", json!({ "executionArn": emulator::execution_arn(job_id) })).await;
    let workflow = StepFunctions::new(&emulator::config().await, Default::default());
    workflow.wake(&new_job(&new_workspace()), &token).await.unwrap();
}

#[tokio::test]
async fn the_minutely_sweep_fails_a_job_whose_execution_was_aborted_and_runs_a_timer() {
    let (client, scheduled) = (emulator::workspace().await, emulator::workspace().await);
    scheduled.put_invoice("a.xml", overbilled(1)).await;
    scheduled.post("/schedules", &schedule(json!({ "every_seconds": 1 }))).await.json(201);

    client.put_invoice("bad.xml", MALFORMED).await;
    let mut request = reconciliation(&["bad.xml"]);
    // The reminder brings the sweeper's first look forward.
    request["policy"] = json!({ "review": { "remind_after_seconds": 30 } });
    let job_id = client.submit(&request).await;
    client.settled(&job_id, "waiting_for_review").await;
    abort(&client, &job_id).await;

    assert_eq!(client.reaches(&job_id, "failed").await["error"]["code"], "Vouch.ExecutionLost");
    let jobs = eventually("a run", async || {
        Some(scheduled.all("/analyses", "jobs", 10).await).filter(|jobs| jobs[0].is_object())
    })
    .await;
    scheduled.settled(text(&jobs[0]["job_id"]), "completed").await;
    scheduled.delete("/schedules/nightly").await;
    client.act(&job_id, "redrive").await.json(202);
    client.reaches(&job_id, "waiting_for_review").await;
}

#[tokio::test]
async fn an_event_runs_every_dropped_version_and_no_other_workspaces_file() {
    let client = emulator::workspace().await;
    let name = workspace_name(&client).await;
    client.post("/schedules", &schedule(json!({}))).await.json(201);
    for (key, serial) in
        [(format!("{name}/in/a.xml"), 1), (format!("{name}/in/a.xml"), 2), (format!("{name}x/b.xml"), 3)]
    {
        let put = emulator::request("s3", Method::PUT, &format!("/{}/{key}", output("DropBucketName")));
        assert_eq!(send(put.body(overbilled(serial))).await.status, 200);
    }
    let detail = json!({ "stack": "vouch-local", "workspace": name, "schedule": "nightly" }).to_string();
    call(
        "events",
        "PutEvents",
        json!({ "Entries": [{ "Source": "vouch", "DetailType": "Run schedule", "Detail": detail }] }),
    )
    .await;

    let last_run =
        async || Some(client.all("/schedules", "schedules", 10).await[0]["last_run"].take()).filter(Value::is_object);
    let mut overcharges = Vec::new();
    for job_id in eventually("the run", last_run).await["job_ids"].as_array().unwrap() {
        client.settled(text(job_id), "completed").await;
        overcharges.push(client.result(text(job_id)).await["overcharge"]["EUR"].take());
    }
    assert_eq!(overcharges, ["1.00", "2.00"]);
    assert_eq!(client.post("/schedules/nightly/run", &json!({})).await.json(200)["job_ids"], json!([]));
}

/// The emulator's gateway cannot stream, so this gives another function that handler and calls it directly.
#[tokio::test]
async fn the_streaming_function_answers_with_a_prelude_and_the_events_after_the_last_seen() {
    let client = emulator::workspace().await;
    client.put_invoice("a.xml", overbilled(1)).await;
    let path = format!("/analyses/{}/events", text(&client.reconcile(&["a.xml"]).await["job_id"]));
    let headers = json!({ "host": "gateway", "authorization": format!("Bearer {}", client.key), "last-event-id": "2" });
    let event = json!({ "httpMethod": "GET", "path": path, "headers": headers, "requestContext": { "httpMethod": "GET", "stage": "$default" } });
    let function = output("CreateKeyFunction");
    emulator::set_handler(&function, "events").await;
    let answer = emulator::invoke(&function, &event).await;
    emulator::set_handler(&function, "create_key").await;
    let (prelude, body) = answer.split_once(&"\0".repeat(8)).unwrap();
    let prelude: Value = serde_json::from_str(prelude).unwrap();
    assert_eq!(
        (&prelude["statusCode"], &prelude["headers"]["content-type"]),
        (&json!(200), &json!("text/event-stream"))
    );
    assert!(body.starts_with("id: 3\ndata: {") && body.contains("completed"), "{body}");
}

use std::collections::HashSet;

use futures::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};
use vouch_tests::{
    client::{Client, Reply, column, reconciliation, send, text},
    fixtures::{MALFORMED, overbilled},
};

use crate::start;

async fn submit_once(client: &Client, key: &str, body: String) -> Reply {
    send(client.request(Method::POST, "/analyses").header("idempotency-key", key).body(body)).await
}

#[tokio::test]
async fn a_submission_is_accepted_with_its_location_and_trace() {
    let (_stack, client) = start().await;
    client.put_invoice("a.xml", overbilled(1)).await;
    let request = client.request(Method::POST, "/analyses").json(&reconciliation(&["a.xml"]));
    let reply = send(request.header("traceparent", "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01")).await;
    let job = reply.json(202);
    assert_eq!(reply.headers["location"], format!("/analyses/{}", text(&job["job_id"])));
    assert_eq!((&job["status"], &job["total_steps"]), (&json!("queued"), &json!(7)));

    let done = client.settled(text(&job["job_id"]), "completed").await;
    assert_eq!(done["trace_id"], "4bf92f3577b34da6a3ce929d0e0e4736");
    assert_eq!((&done["completed_steps"], &done["progress"]), (&json!(7), &json!(1.0)));
    assert_eq!(done["usage"]["documents"], 3);
}

#[tokio::test]
async fn prefer_wait_answers_with_the_finished_job() {
    let (_stack, client) = start().await;
    client.put_invoice("a.xml", overbilled(1)).await;
    let request = client.request(Method::POST, "/analyses").json(&reconciliation(&["a.xml"]));
    assert_eq!(send(request.header("prefer", "respond-async, wait=120")).await.json(202)["status"], "completed");
}

#[tokio::test]
async fn thirty_two_racing_submissions_make_one_job() {
    let (_stack, client) = start().await;
    client.put_invoice("a.xml", overbilled(1)).await;
    let replies = join_all((0..32).map(|_| submit_once(&client, "race", reconciliation(&["a.xml"]).to_string()))).await;
    let ids: HashSet<String> = replies.iter().map(|reply| text(&reply.json(202)["job_id"]).to_owned()).collect();
    let jobs = client.all("/analyses", "jobs", 100).await;
    assert_eq!(Vec::from_iter(ids), column(&jobs, "job_id"));

    let job_id = text(&jobs[0]["job_id"]);
    client.settled(job_id, "completed").await;
    assert_eq!(column(&client.events(job_id).await, "to"), ["queued", "running", "completed"]);
}

#[tokio::test]
async fn an_idempotency_key_stands_for_one_json_value() {
    let (stack, client) = start().await;
    client.put_invoice("a.xml", overbilled(1)).await;
    let body = r#"{"analysis_type":"invoice_catalog_reconciliation","document_ids":["a.xml"]}"#;
    let respelt = r#"{ "document_ids": ["a.xml"],  "analysis_type": "invoice_catalog_reconciliation" }"#;
    let first = submit_once(&client, "k", body.into()).await.json(202)["job_id"].take();
    client.put_invoice("a.xml", overbilled(2)).await;
    assert_eq!(submit_once(&client, "\"k\"", respelt.into()).await.json(202)["job_id"], first);
    submit_once(&client, "k", reconciliation(&["a.xml"]).to_string()).await.problem(422);
    assert_ne!(client.submit(&body.parse().unwrap()).await, first);

    let other = stack.workspace();
    other.put_invoice("a.xml", overbilled(1)).await;
    assert_ne!(submit_once(&other, "k", body.into()).await.json(202)["job_id"], first);
}

#[tokio::test]
async fn a_job_keeps_the_versions_that_it_was_given() {
    let (_stack, client) = start().await;
    client.put_invoice("a.xml", overbilled(1)).await;
    let pinned_at_submission = client.submit(&reconciliation(&["a.xml"])).await;
    client.put_invoice("a.xml", overbilled(2)).await;
    let mut request = reconciliation(&["a.xml"]);
    request["document_versions"] = json!({ "a.xml": 1 });
    for job_id in [pinned_at_submission, client.submit(&request).await] {
        client.settled(&job_id, "completed").await;
        assert_eq!(client.result(&job_id).await["overcharge"], json!({ "EUR": "1.00" }));
    }
}

#[tokio::test]
async fn resume_joins_an_open_job_and_never_an_ended_one() {
    let (_stack, client) = start().await;
    client.put_invoice("good.xml", overbilled(1)).await;
    client.put_invoice("bad.xml", MALFORMED).await;
    for (invoice, status, is_joined) in [("bad.xml", "waiting_for_review", true), ("good.xml", "completed", false)] {
        let mut request = reconciliation(&[invoice]);
        request["resume"] = true.into();
        let first = client.submit(&request).await;
        client.settled(&first, status).await;
        assert_eq!(client.submit(&request).await == first, is_joined);
    }
}

#[tokio::test]
async fn a_bad_submission_names_its_cause_and_makes_no_job() {
    let (_stack, client) = start().await;
    client.put_invoice("a.xml", overbilled(1)).await;
    let with = |name: &str, value: Value| {
        let mut request = reconciliation(&["a.xml"]);
        request[name] = value;
        request
    };
    let cases = [
        (reconciliation(&["nowhere.xml"]), "nowhere.xml"),
        (reconciliation(&[]), "at least one invoice"),
        (with("analysis_type", "tarot".into()), "invoice_catalog_reconciliation"),
        (with("priority", "urgent".into()), "priority"),
        (with("documents", json!([])), "documents"),
        (with("document_versions", json!({ "a.xml": 9 })), "version 9"),
        (with("document_ids", (0..12_001).map(|n| n.to_string()).collect()), "10000"),
        (json!([]), "object"),
    ];
    for (request, cause) in cases {
        let detail = client.post("/analyses", &request).await.problem(422);
        assert!(detail.contains(cause), "{detail}");
    }
    submit_once(&client, "k", "{".into()).await.problem(400);
    submit_once(&client, "k", "[".repeat(10_000)).await.problem(400);
    assert_eq!(client.all("/analyses", "jobs", 10).await, json!([]));
}

#[tokio::test]
async fn jobs_are_listed_newest_first() {
    let (_stack, client) = start().await;
    client.put_invoice("a.xml", overbilled(1)).await;
    let mut submitted = Vec::new();
    for _ in 0..5 {
        submitted.insert(0, client.submit(&reconciliation(&["a.xml"])).await);
    }
    assert_eq!(column(&client.all("/analyses", "jobs", 2).await, "job_id"), submitted);
    assert_eq!(client.get("/analyses?status=failed").await.json(200)["jobs"], json!([]));
}

use futures::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};
use vouch_tests::{
    client::{Client, column, send, text},
    fixtures::{overbilled, schedule},
};

use crate::start;

async fn trigger(client: &Client, key: &str) -> Value {
    send(client.request(Method::POST, "/schedules/nightly/run").header("idempotency-key", key)).await.json(200)
}

/// The invoices of all jobs, as `id@version`, sorted.
pub async fn checked_invoices(client: &Client) -> Vec<String> {
    let mut invoices = Vec::new();
    for job_id in column(&client.all("/analyses", "jobs", 50).await, "job_id") {
        assert_eq!(client.settled(job_id, "completed").await["priority"], "batch");
        let result = client.result(job_id).await;
        assert_eq!(result["coverage"]["unchecked"], json!({}));
        let documents = result["documents"].as_array().unwrap();
        invoices
            .extend(documents.iter().map(|one| format!("{}@{}", text(&one["document_id"]), one["document_version"])));
    }
    invoices.sort();
    invoices
}

#[tokio::test]
async fn every_invoice_is_in_one_run_whatever_triggers_repeat_or_race() {
    let (_stack, client) = start().await;
    client.post("/schedules", &schedule(json!({}))).await.json(201);
    client.put_invoice("a.xml", overbilled(1)).await;
    let first = trigger(&client, "monday").await;
    for (id, serial) in [("b.xml", 2), ("b.xml", 3), ("deleted.xml", 4)] {
        client.put_invoice(id, overbilled(serial)).await;
    }
    client.delete("/documents/deleted.xml").await;
    assert_eq!(trigger(&client, "monday").await, first);
    assert_eq!(checked_invoices(&client).await, ["a.xml@1"]);

    join_all(["tuesday", "tuesday", "wednesday"].map(|key| trigger(&client, key))).await;
    assert_eq!(trigger(&client, "thursday").await["job_ids"], json!([]));
    assert_eq!(checked_invoices(&client).await, ["a.xml@1", "b.xml@1", "b.xml@2"]);
}

#[tokio::test]
async fn schedules_are_validated_listed_and_deleted() {
    let (_stack, client) = start().await;
    for bad in [json!({ "cron": "daily" }), json!({ "every_seconds": 0 }), json!({ "reference_ids": ["none.csv"] })] {
        client.post("/schedules", &schedule(bad)).await.problem(422);
    }
    let created = client.post("/schedules", &schedule(json!({ "cron": "30 6 1 1 *" }))).await.json(201);
    assert!(text(&created["next_run_at"]).ends_with("-01-01T06:30:00Z"));
    client.post("/schedules", &schedule(json!({}))).await.problem(409);
    assert_eq!(client.all("/schedules", "schedules", 10).await, json!([created]));
    assert_eq!(client.delete("/schedules/nightly").await.status, 204);
    client.delete("/schedules/nightly").await.problem(404);
}

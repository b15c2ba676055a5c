use serde_json::json;
use vouch_tests::{
    client::{column, reconciliation},
    fixtures::{MALFORMED, overbilled},
};

use crate::{review::waiting, start};

#[tokio::test]
async fn a_cancelled_job_keeps_its_checkpoints_and_releases_its_numbers() {
    let (_stack, client) = start().await;
    client.put_invoice("bad.xml", MALFORMED).await;
    client.put_invoice("a.xml", overbilled(2)).await;
    client.put_invoice("copy.xml", overbilled(2)).await;
    let job_id = waiting(&client, &["a.xml", "bad.xml"], json!({})).await;
    let before = client.steps(&job_id).await;
    client.delete(&format!("/analyses/{job_id}")).await.problem(409);

    assert_eq!(client.act(&job_id, "cancel").await.json(202)["status"], "cancelling");
    let job = client.settled(&job_id, "cancelled").await;
    assert_eq!(job["side_effects"], json!([{ "description": "claimed invoice numbers: 1", "undone": true }]));
    assert_eq!(client.steps(&job_id).await, before);
    assert_eq!(column(&client.events(&job_id).await, "to")[2..], ["waiting_for_review", "cancelling", "cancelled"]);
    for action in ["cancel", "redrive"] {
        client.act(&job_id, action).await.problem(409);
    }
    assert_eq!(column(&client.reconcile(&["copy.xml"]).await["exceptions"], "rule"), ["price_above_agreed"]);
}

#[tokio::test]
async fn a_tool_outside_the_policy_fails_the_job_for_good() {
    let (_stack, client) = start().await;
    client.put_invoice("a.xml", overbilled(2)).await;
    let mut request = reconciliation(&["a.xml"]);
    request["policy"] = json!({ "tools": ["catalog_compiler", "invoice_reader"] });
    let job_id = client.submit(&request).await;
    let job = client.settled(&job_id, "failed").await;
    assert_eq!(job["error"]["message"], "the job's policy does not allow the tool contract_reader");
    assert_eq!(client.get("/dead-letters").await.json(200)["dead_letters"], json!([]));

    let before = client.steps(&job_id).await;
    assert_eq!(client.act(&job_id, "redrive").await.json(202)["attempt"], 2);
    client.settled(&job_id, "failed").await;
    assert_eq!(client.steps(&job_id).await, before);
}

#[tokio::test]
async fn a_deleted_job_is_gone_and_its_invoice_stays_known() {
    let (_stack, client) = start().await;
    client.put_invoice("a.xml", overbilled(2)).await;
    client.put_invoice("copy.xml", overbilled(2)).await;
    let job = format!("/analyses/{}", client.reconcile(&["a.xml"]).await["job_id"].as_str().unwrap());
    assert_eq!(client.delete(&job).await.status, 204);
    for path in ["", "/result", "/steps", "/events"] {
        client.get(&format!("{job}{path}")).await.problem(404);
    }
    assert_eq!(client.all("/analyses", "jobs", 10).await, json!([]));
    assert_eq!(column(&client.reconcile(&["copy.xml"]).await["exceptions"], "rule"), ["duplicate_invoice"]);
}

#[tokio::test]
async fn a_deleted_document_is_gone_and_its_versions_are_not_used_again() {
    let (_stack, client) = start().await;
    client.put_invoice("a.xml", overbilled(1)).await;
    client.put_invoice("a.xml", overbilled(2)).await;
    assert_eq!(client.delete("/documents/a.xml").await.status, 204);
    for path in ["/documents/a.xml", "/documents/a.xml?version=1", "/contents/a.xml?version=2"] {
        client.get(path).await.problem(404);
    }
    client.post("/analyses", &reconciliation(&["a.xml"])).await.problem(422);
    assert_eq!(client.put("a.xml", "invoice", overbilled(2)).await.json(201)["version"], 3);
    assert_eq!(client.reconcile(&["a.xml"]).await["overcharge"], json!({ "EUR": "2.00" }));
}

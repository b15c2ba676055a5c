use reqwest::Method;
use serde_json::json;
use vouch_tests::{
    client::{column, reconciliation, send, text},
    fixtures::{MALFORMED, STEPS, invoice, overbilled},
};

use crate::start;

#[tokio::test]
async fn a_result_has_the_exact_overcharge_and_its_sources() {
    let (_stack, client) = start().await;
    client.put_invoice("high.xml", invoice("A-1", 12, 48)).await;
    client.put_invoice("right.xml", invoice("A-2", 3, 45)).await;
    let result = client.reconcile(&["right.xml", "high.xml"]).await;

    assert_eq!((&result["final"], &result["overcharge"]), (&json!(true), &json!({ "EUR": "36.00" })));
    assert_eq!(column(&result["documents"], "document_id"), ["high.xml", "right.xml"]);
    assert_eq!(result["documents"][0]["invoice"]["grand_total"], "691.20");
    assert_eq!(column(&result["exceptions"], "rule"), ["price_above_agreed"]);
    let found = &result["exceptions"][0];
    let values = ["document_id", "path", "expected", "actual", "amount", "currency"].map(|name| text(&found[name]));
    assert_eq!(values, ["high.xml", "items[0].unit_price", "45.00", "48.00", "36.00", "EUR"]);
    assert!(found["source_ids"].as_array().unwrap().contains(&json!("catalog.csv@1#row=2")));
    assert!(text(&result["summary"]["text"]).contains("36.00 EUR"));
    assert!(result["summary"]["citations"].as_array().unwrap().contains(&json!("high.xml@1#line=1")));
}

#[tokio::test]
async fn each_step_leaves_one_checkpoint() {
    let (_stack, client) = start().await;
    client.put_invoice("a.xml", overbilled(1)).await;
    let result = client.reconcile(&["a.xml"]).await;
    let steps = client.all(&format!("/analyses/{}/steps", text(&result["job_id"])), "steps", 3).await;
    assert_eq!(column(&steps, "name"), STEPS);
    for step in steps.as_array().unwrap() {
        assert_eq!((text(&step["input_hash"]).len(), &step["attempts"]), (64, &json!(1)));
        assert_ne!(step["versions"]["tools"], json!({}));
        assert!(text(&step["completed_at"]).ends_with('Z'));
    }
    assert_eq!(steps[3]["sources"], json!(["a.xml@1", "catalog.csv@1", "contract.json@1"]));
    assert_eq!(steps[5]["side_effects"], json!(["claimed invoice numbers: 1"]));
}

#[tokio::test]
async fn events_stream_and_resume() {
    let (_stack, client) = start().await;
    client.put_invoice("a.xml", overbilled(1)).await;
    let job_id = client.submit(&reconciliation(&["a.xml"])).await;
    let follow = || client.request(Method::GET, &format!("/analyses/{job_id}/events"));
    let live = send(follow()).await;
    assert_eq!(live.headers["content-type"], "text/event-stream");
    assert!(live.text.starts_with("id: 1\ndata: {"), "{}", live.text);

    client.settled(&job_id, "completed").await;
    let resumed = send(follow().header("last-event-id", "1")).await.text;
    let data: Vec<serde_json::Value> =
        resumed.lines().filter_map(|line| line.strip_prefix("data: ")?.parse().ok()).collect();
    let events = client.events(&job_id).await;
    assert_eq!(data, events.as_array().unwrap()[1..]);
    assert_eq!(column(&events, "to"), ["queued", "running", "completed"]);
    assert!(column(&events, "reason").iter().all(|reason| !reason.is_empty()));
    assert_eq!(send(follow().header("last-event-id", "3")).await.status, 204);
}

#[tokio::test]
async fn an_unreadable_invoice_waits_for_review_and_the_rest_is_checked() {
    let (_stack, client) = start().await;
    client.put_invoice("bad.xml", MALFORMED).await;
    client.put_invoice("empty.xml", "").await;
    client.put_invoice("good.xml", overbilled(7)).await;
    let job_id = client.submit(&reconciliation(&["bad.xml", "empty.xml", "good.xml"])).await;
    assert_eq!(client.settled(&job_id, "waiting_for_review").await["completed_steps"], 6);

    let result = client.result(&job_id).await;
    assert_eq!((&result["final"], &result["overcharge"]), (&json!(false), &json!({ "EUR": "7.00" })));
    assert_eq!(column(&result["documents"], "status"), ["unreadable", "unreadable", "verified"]);
    let problem = text(&result["documents"][0]["problems"][0]);
    assert!(problem.contains("bad.xml") && problem.contains("line 2"), "{problem}");
}

#[tokio::test]
async fn a_bad_catalog_or_contract_fails_the_job_at_once() {
    let (_stack, client) = start().await;
    client.put_invoice("a.xml", overbilled(1)).await;
    let cases = [
        ("contract.json", "contract", r#"{"discount_percent": "5"}"#, "retrieve_contract_terms", "supplier"),
        ("catalog.csv", "catalog", "product_code,description\nTON-1,Toner\n", "load_documents", "price"),
    ];
    for (id, kind, content, step, cause) in cases {
        client.put(id, kind, content).await.json(201);
        let job_id = client.submit(&reconciliation(&["a.xml"])).await;
        let error = client.settled(&job_id, "failed").await["error"].take();
        assert_eq!((text(&error["step"]), text(&error["code"])), (step, "Vouch.Permanent"));
        assert!(text(&error["message"]).contains(id) && text(&error["message"]).contains(cause), "{error}");
        assert_eq!(column(&client.events(&job_id).await, "to"), ["queued", "running", "failed"]);
        client.get(&format!("/analyses/{job_id}/result")).await.problem(409);
    }
}

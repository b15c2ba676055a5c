use serde_json::{Value, json};
use vouch_tests::{
    client::{Client, column, reconciliation, text},
    fixtures::{MALFORMED, overbilled, smudged},
    receiver::Receiver,
};

use crate::start;

/// A job that waits for review, with `more` added to its submission.
pub async fn waiting(client: &Client, invoices: &[&str], more: Value) -> String {
    let mut request = reconciliation(invoices);
    request.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    let job_id = client.submit(&request).await;
    client.settled(&job_id, "waiting_for_review").await;
    job_id
}

#[tokio::test]
async fn each_document_is_decided_once_and_the_last_decision_finishes_the_job() {
    let (_stack, admin) = start().await;
    admin.put_invoice("bad.xml", MALFORMED).await;
    admin.put_invoice("good.xml", overbilled(1)).await;
    admin.put_invoice("smudged.xml", smudged(7)).await;
    let job_id = waiting(&admin, &["bad.xml", "good.xml", "smudged.xml"], json!({})).await;
    let (reviewer, before) = (admin.with_role("reviewer").await, admin.steps(&job_id).await);
    let review = async || reviewer.get(&format!("/analyses/{job_id}/review")).await.json(200);
    assert_eq!(column(&review().await["open"], "document_id"), ["bad.xml", "smudged.xml"]);

    let reject = json!([{ "document_id": "bad.xml", "action": "reject", "comment": "a letter" }]);
    assert_eq!(reviewer.review(&job_id, reject.clone()).await.json(202)["status"], "waiting_for_review");
    assert!(reviewer.review(&job_id, reject.clone()).await.problem(409).contains("already"));
    let correct =
        json!([{ "document_id": "smudged.xml", "action": "correct", "corrections": { "items[0].quantity": "7" } }]);
    reviewer.review(&job_id, correct).await.json(202);
    admin.settled(&job_id, "completed").await;

    let result = admin.result(&job_id).await;
    assert_eq!((&result["final"], &result["overcharge"]), (&json!(true), &json!({ "EUR": "8.00" })));
    assert_eq!(column(&result["documents"], "status"), ["rejected", "verified", "verified"]);
    let change = json!([{ "path": "items[0].quantity", "from": null, "to": "7" }]);
    assert_eq!(result["documents"][2]["review"]["corrections"], change);
    let decisions = review().await["decisions"].take();
    assert_eq!(
        (column(&decisions, "action"), &decisions[0]["comment"]),
        (vec!["reject", "correct"], &json!("a letter"))
    );
    assert!(column(&decisions, "by").iter().all(|by| by.starts_with("reviewer (key ")));
    let after = admin.steps(&job_id).await;
    assert_eq!([&before[0], &before[2]], [&after[0], &after[2]], "steps that no decision touches ran again");
    reviewer.review(&job_id, reject).await.problem(409);
}

#[tokio::test]
async fn a_bad_decision_names_its_cause_and_changes_nothing() {
    let (_stack, client) = start().await;
    client.put_invoice("bad.xml", MALFORMED).await;
    client.put_invoice("s.xml", smudged(2)).await;
    let job_id = waiting(&client, &["bad.xml", "s.xml"], json!({})).await;
    let correct = |path: &str, value: &str| json!({ "document_id": "s.xml", "action": "correct", "corrections": { path: value } });
    let cases = [
        (correct("items[0].quantity", "three"), "is not a number"),
        (correct("items[0].base_quantity", "0"), "is not above zero"),
        (correct("items[5].quantity", "1"), "the next free index is 1"),
        (correct("issue_date", "03/04/2026"), "is not a date"),
        (correct("items[0].source_id", "x"), "the field is not one of"),
        (
            json!({ "document_id": "s.xml", "action": "correct", "matches": { "items[0]": "NONE" } }),
            "no product 'NONE'",
        ),
        (json!({ "document_id": "s.xml", "action": "expire" }), "approve, correct or reject"),
        (json!({ "document_id": "catalog.csv", "action": "approve" }), "not open for review"),
    ];
    for (decision, cause) in cases {
        let detail = client
            .review(&job_id, json!([{ "document_id": "bad.xml", "action": "reject" }, decision]))
            .await
            .problem(422);
        assert!(detail.contains(cause), "{detail}");
    }
    let unread = client.review(&job_id, json!([{ "document_id": "bad.xml", "action": "approve" }])).await.problem(422);
    assert!(unread.contains("nothing could be read"));
    assert_eq!(client.get(&format!("/analyses/{job_id}/review")).await.json(200)["decisions"], json!([]));
}

#[tokio::test]
async fn an_unreadable_invoice_can_be_typed_in_and_matched() {
    let (_stack, client) = start().await;
    client.put_invoice("scan.xml", MALFORMED).await;
    let job_id = waiting(&client, &["scan.xml"], json!({})).await;
    let corrections = json!({
        "invoice_number": "7", "issue_date": "2026-03-02", "supplier": "Nordwind Office", "currency": "EUR",
        "grand_total": "40.00", "items[0].quantity": "10", "items[0].unit_price": "4.00", "items[0].line_total": "40.00",
    });
    let decision = json!({ "document_id": "scan.xml", "action": "correct", "corrections": corrections, "matches": { "items[0]": "PAP-2" } });
    client.review(&job_id, json!([decision])).await.json(202);
    client.settled(&job_id, "completed").await;
    assert_eq!(client.result(&job_id).await["overcharge"], json!({ "EUR": "4.00" }));
}

#[tokio::test]
async fn a_large_overcharge_needs_approval_and_a_rejection_releases_the_number() {
    let (_stack, client) = start().await;
    client.configure(json!({ "policy": { "review": { "above_overcharge": "10.00" } } })).await.json(200);
    for (id, serial) in [("a.xml", 4), ("b.xml", 20), ("b-again.xml", 20), ("small.xml", 10)] {
        client.put_invoice(id, overbilled(serial)).await;
    }
    client.reconcile(&["small.xml"]).await;
    let job_id = waiting(&client, &["a.xml", "b.xml"], json!({})).await;
    let decisions =
        json!([{ "document_id": "a.xml", "action": "approve" }, { "document_id": "b.xml", "action": "reject" }]);
    client.review(&job_id, decisions).await.json(202);
    client.settled(&job_id, "completed").await;
    assert_eq!(client.result(&job_id).await["overcharge"], json!({ "EUR": "4.00" }));

    let again = waiting(&client, &["b-again.xml"], json!({})).await;
    assert_eq!(column(&client.result(&again).await["exceptions"], "rule"), ["price_above_agreed"]);
}

#[tokio::test]
async fn a_missed_deadline_reminds_escalates_and_expires() {
    let ((_stack, client), receiver) = (start().await, Receiver::start(&[]).await);
    client.configure(json!({ "webhook_url": receiver.url("/team") })).await.json(200);
    client.put_invoice("bad.xml", MALFORMED).await;
    client.put_invoice("good.xml", overbilled(3)).await;
    let mut request = reconciliation(&["bad.xml", "good.xml"]);
    request["policy"] = json!({ "max_model_calls": 20, "review": {
        "remind_after_seconds": 1, "escalate_after_seconds": 2, "expire_after_seconds": 3,
        "escalation_url": receiver.url("/boss"),
    }});
    let job_id = client.submit(&request).await;
    client.reaches(&job_id, "completed").await;
    let result = client.result(&job_id).await;
    assert_eq!(
        (column(&result["documents"], "status"), &result["final"]),
        (vec!["unreviewed", "verified"], &json!(true))
    );
    let expected = [
        "/boss review.escalated",
        "/team analysis.completed",
        "/team review.expired",
        "/team review.reminder",
        "/team review.requested",
    ];
    assert_eq!(receiver.types(5).await, expected);
}

#[tokio::test]
async fn an_expiry_fails_the_job_if_the_policy_says_so_or_nothing_is_left() {
    let (_stack, client) = start().await;
    client.put_invoice("bad.xml", MALFORMED).await;
    client.put_invoice("good.xml", overbilled(3)).await;
    for (invoices, on_expiry) in [(&["bad.xml"][..], "complete"), (&["bad.xml", "good.xml"], "fail")] {
        let mut request = reconciliation(invoices);
        request["policy"] = json!({ "review": { "expire_after_seconds": 1, "on_expiry": on_expiry } });
        let job = client.reaches(&client.submit(&request).await, "failed").await;
        assert_eq!(text(&job["error"]["code"]), "Vouch.ReviewExpired");
    }
    assert_eq!(client.get("/dead-letters").await.json(200)["dead_letters"], json!([]));
}

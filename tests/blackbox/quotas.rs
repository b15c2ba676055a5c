use futures::future::join_all;
use serde_json::json;
use vouch_tests::{
    client::{Reply, reconciliation, text},
    fixtures::{MALFORMED, overbilled},
};

use crate::start;

#[track_caller]
fn assert_refused(reply: &Reply, quota: &str) {
    assert!(reply.problem(429).contains(quota), "{}", reply.text);
    assert!(reply.headers["retry-after"].to_str().unwrap().parse::<u32>().unwrap() > 0);
}

#[tokio::test]
async fn racing_jobs_never_pass_the_open_quota_and_an_ended_one_makes_room() {
    let (stack, client) = start().await;
    assert_eq!(client.get("/workspace").await.json(200)["quotas"]["open_jobs"], 1000);
    client.configure(json!({ "quotas": { "open_jobs": 3 } })).await.json(200);
    client.put_invoice("bad.xml", MALFORMED).await;
    let request = reconciliation(&["bad.xml"]);
    let replies = join_all((0..8).map(|_| client.post("/analyses", &request))).await;
    let (accepted, refused): (Vec<_>, Vec<_>) = replies.iter().partition(|reply| reply.status == 202);
    assert_eq!(accepted.len(), 3);
    refused.iter().for_each(|reply| assert_refused(reply, "open_jobs"));

    let other = stack.workspace();
    other.put_prices().await;
    other.put_invoice("a.xml", overbilled(1)).await;
    other.reconcile(&["a.xml"]).await;

    let job_id = text(&accepted[0].json(202)["job_id"]).to_owned();
    client.act(&job_id, "cancel").await.json(202);
    client.settled(&job_id, "cancelled").await;
    client.submit(&request).await;
}

#[tokio::test]
async fn batch_size_and_daily_cost_are_limited() {
    let (_stack, client) = start().await;
    client.configure(json!({ "quotas": { "batch_size": 1, "daily_cost_usd": "0.001" } })).await.json(200);
    client.put_invoice("a.xml", overbilled(1)).await;
    client.put_invoice("b.xml", overbilled(2)).await;
    assert_refused(&client.post("/analyses", &reconciliation(&["a.xml", "b.xml"])).await, "batch_size");
    client.reconcile(&["a.xml"]).await;
    assert_refused(&client.post("/analyses", &reconciliation(&["b.xml"])).await, "daily_cost_usd");

    let reset = client.configure(json!({ "quotas": { "daily_cost_usd": null } })).await.json(200);
    assert_eq!(
        (&reset["quotas"]["batch_size"], &reset["used"]),
        (&json!(1), &json!({ "open_jobs": 0, "cost_today_usd": "0.00055" }))
    );
    client.reconcile(&["b.xml"]).await;
}

#[tokio::test]
async fn a_bad_setting_names_its_path() {
    let (_stack, client) = start().await;
    let cases = [
        (json!({ "quotas": { "open": 1 } }), "quotas.open: unknown field"),
        (json!({ "policy": { "review": { "expire_after_seconds": 0 } } }), "policy.review.expire_after_seconds"),
        (json!({ "webhook_url": "file:///etc/hosts" }), "webhook_url"),
        (json!({ "retention_days": 0 }), "retention_days"),
    ];
    for (patch, cause) in cases {
        assert!(client.configure(patch).await.problem(422).starts_with(cause), "{cause}");
    }
}

use serde_json::json;
use vouch_tests::{
    client::{column, reconciliation, text},
    eventually,
    fixtures::overbilled,
    receiver::Receiver,
};

use crate::start;

#[tokio::test]
async fn a_webhook_is_signed_and_repeated_under_one_id_without_following_a_redirect() {
    let ((_stack, client), receiver) = (start().await, Receiver::start(&[307]).await);
    let old = client.configure(json!({ "webhook_url": receiver.url("/workspace") })).await.json(200);
    let new = client.post("/workspace/webhook-secret", &json!({})).await.json(200);
    assert_ne!(old["webhook_secret"], new["webhook_secret"]);
    client.put_invoice("a.xml", overbilled(1)).await;
    let mut request = reconciliation(&["a.xml"]);
    request["webhook_url"] = receiver.url("/job").into();
    let job_id = client.submit(&request).await;

    assert_eq!(receiver.types(2).await, ["/job analysis.completed"; 2]);
    let tries = receiver.received(2).await;
    assert_eq!(tries[0].headers["webhook-id"], tries[1].headers["webhook-id"]);
    assert_eq!(tries[1].json()["data"]["job_id"], job_id);
    assert!([old, new].iter().all(|workspace| tries[1].is_signed_with(text(&workspace["webhook_secret"]))));
    assert!(!tries[1].is_signed_with("whsec_b3RoZXI="));
}

#[tokio::test]
async fn a_webhook_that_is_given_up_is_listed_and_can_be_sent_again() {
    let ((_stack, client), receiver) = (start().await, Receiver::start(&[410]).await);
    client.configure(json!({ "webhook_url": receiver.url("/hook") })).await.json(200);
    client.put_invoice("a.xml", overbilled(1)).await;
    let job_id = text(&client.reconcile(&["a.xml"]).await["job_id"]).to_owned();
    let listed = async |count: usize| {
        let list = client.get("/dead-letters/notifications").await.json(200)["notifications"].take();
        Some(list).filter(|list| list.as_array().unwrap().len() == count)
    };
    let given_up = eventually("the webhook is listed", async || listed(1).await).await;
    assert_eq!(column(&given_up, "last_error"), ["the receiver answered 410"]);

    client.act(&job_id, "notifications").await.json(202);
    eventually("the list empties", async || listed(0).await).await;
    assert_eq!(receiver.received(2).await[1].headers["webhook-id"], text(&given_up[0]["id"]));
}

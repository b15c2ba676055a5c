use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use serde_json::json;
use vouch_tests::{
    client::{column, reconciliation, text},
    eventually,
    fixtures::letter,
    model::{KEY, Say},
};

use super::{assert_holds, bent, case};

fn nonsense() -> Say {
    Say::Text("I cannot read this.".into())
}

#[tokio::test]
async fn each_limit_stops_the_calls() {
    let case = case(|_| nonsense()).await;
    let limits = [
        (json!({ "max_model_calls": 2 }), vec!["small"; 2], "max_model_calls"),
        (json!({ "max_tokens": 1_000 }), vec![], "max_tokens"),
        (json!({ "max_cost_usd": "0.01" }), vec![], "max_cost_usd"),
        (json!({ "max_retries": 0 }), vec!["small", "large"], "no answer of a model"),
        (json!({ "models": ["openai/small"] }), vec!["small"; 3], "no answer of a model"),
        (json!({ "endpoints": ["https://models.example"] }), vec![], "policy allows"),
    ];
    for (policy, models, cause) in limits {
        let before = case.script.calls().len();
        let (job, result) = case.run(reconciliation(&["letter.txt"]), policy.clone(), "waiting_for_review").await;
        assert_eq!(
            (&case.script.models()[before..], &job["usage"]["model_calls"]),
            (&models[..], &json!(models.len())),
            "{policy}"
        );
        assert_holds(&result["documents"][0]["problems"], cause);
    }
}

#[tokio::test]
async fn parallel_tasks_share_a_limit_that_a_request_cannot_raise() {
    let case = case(|_| nonsense()).await;
    case.client.configure(json!({ "policy": { "max_model_calls": 5 } })).await.json(200);
    let ids = ["a.txt", "b.txt", "c.txt", "d.txt"];
    for id in ids {
        case.client.put_invoice(id, letter(&case.script.marker) + id).await;
    }
    let (job, _) = case.run(reconciliation(&ids), json!({ "max_model_calls": 500 }), "waiting_for_review").await;
    assert_eq!((case.script.calls().len(), &job["usage"]["model_calls"]), (5, &json!(5)));
}

#[tokio::test]
async fn throttling_and_silence_are_tried_again_and_a_refusal_is_not() {
    let case = case(|call| match call.number {
        0 => Say::Status(429),
        1 => Say::Nothing,
        2 => Say::Status(401),
        _ => bent(&[]),
    })
    .await;
    let (job, _) = case.run(reconciliation(&["letter.txt"]), json!({ "max_call_seconds": 3 }), "completed").await;
    assert_eq!(case.script.models(), ["small", "small", "small", "large"]);
    // The silent call may have been billed. The two that were refused were not.
    assert_eq!(job["usage"]["model_calls"], 2);
}

#[tokio::test]
async fn an_outage_ends_as_a_dead_letter_and_a_redrive_renews_no_spend() {
    let is_down = Arc::new(AtomicBool::new(true));
    let seen = is_down.clone();
    let case =
        case(move |call| if call.number > 0 && seen.load(Ordering::SeqCst) { Say::Status(503) } else { nonsense() })
            .await;
    let mut request = reconciliation(&["letter.txt"]);
    request["policy"] = json!({ "max_model_calls": 2 });
    let job_id = case.client.submit(&request).await;
    let job = case.client.settled(&job_id, "failed").await;
    assert_holds(&job["error"]["message"], "status 503");
    assert!(job["usage"]["model_calls"] == 1 && !job.to_string().contains(KEY), "{job}");
    let dead_letters = case.client.all("/dead-letters", "dead_letters", 10).await;
    assert_eq!(column(&dead_letters, "job_id"), [&job_id]);
    assert!([KEY, &case.script.marker].iter().all(|kept| !json!(dead_letters).to_string().contains(kept)));

    is_down.store(false, Ordering::SeqCst);
    let before = case.script.calls().len();
    assert!(case.client.act(&job_id, "redrive").await.status < 300);
    let job = case.client.reaches(&job_id, "waiting_for_review").await;
    assert_eq!((case.script.calls().len() - before, &job["usage"]["model_calls"]), (1, &json!(2)));
}

#[tokio::test]
async fn the_total_time_ends_a_job_whose_model_is_silent() {
    let case = case(|_| Say::Nothing).await;
    let mut request = reconciliation(&["letter.txt"]);
    request["policy"] = json!({ "max_running_seconds": 5, "max_call_seconds": 10 });
    let job = case.client.reaches(&case.client.submit(&request).await, "failed").await;
    assert_holds(&text(&job["error"]["code"]), "Time");
}

#[tokio::test]
async fn a_cancellation_stops_the_calls() {
    let case = case(|_| Say::Nothing).await;
    let mut request = reconciliation(&["letter.txt"]);
    request["policy"] = json!({ "max_call_seconds": 20 });
    let job_id = case.client.submit(&request).await;
    eventually("a call is made", async || case.script.calls().pop()).await;
    assert!(case.client.act(&job_id, "cancel").await.status < 300);
    assert_eq!(case.client.reaches(&job_id, "cancelled").await["usage"]["model_calls"], 1);
    assert_eq!(case.script.calls().len(), 1);
}

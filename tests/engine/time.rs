//! What happens as days pass, without waiting for them.

use std::{fs, time::Duration};

use serde_json::{Value, json};
use vouch_core::Queue;
use vouch_tests::{
    client::{column, reconciliation, text},
    embedded::InProcess,
    fixtures::{MALFORMED, overbilled, schedule},
    receiver::Receiver,
};

use crate::DAY;

const SECOND: Duration = Duration::from_secs(1);

async fn status(vouch: &InProcess, job_id: &str) -> Value {
    vouch.client.get(&format!("/analyses/{job_id}")).await.json(200)["status"].take()
}

async fn notified() -> (InProcess, Receiver) {
    let (vouch, receiver) = (InProcess::start().await, Receiver::start(&[]).await);
    vouch.client.configure(json!({ "webhook_url": receiver.url("/hook") })).await.json(200);
    vouch.client.put_invoice("a.xml", overbilled(1)).await;
    (vouch, receiver)
}

#[tokio::test]
async fn by_default_a_review_is_reminded_escalated_and_expires_after_seven_days() {
    let (vouch, receiver) = notified().await;
    vouch.client.put_invoice("bad.xml", MALFORMED).await;
    let job_id = vouch.client.submit(&reconciliation(&["a.xml", "bad.xml"])).await;
    vouch.runtime.idle().await;
    for (time, webhooks) in [(DAY - SECOND, 1), (SECOND, 2), (DAY - SECOND, 2), (SECOND, 3), (5 * DAY - SECOND, 3)] {
        vouch.skip(time).await;
        assert_eq!(
            (receiver.types(0).await.len(), status(&vouch, &job_id).await),
            (webhooks, json!("waiting_for_review"))
        );
    }
    vouch.skip(SECOND).await;
    assert_eq!(column(&vouch.client.result(&job_id).await["documents"], "status"), ["verified", "unreviewed"]);
    assert_eq!(status(&vouch, &job_id).await, "completed");
    vouch.skip(40 * DAY).await;
    assert_eq!(receiver.types(0).await.len(), 5);
}

#[tokio::test]
async fn used_up_retries_make_a_dead_letter_and_a_redrive_goes_on_from_the_checkpoints() {
    let (vouch, receiver) = notified().await;
    vouch.trace.lock().unwrap().outage = Some(("compose_summary", 7));
    let job_id = vouch.client.submit(&reconciliation(&["a.xml"])).await;
    let failed = vouch.hurry(&job_id, "failed").await;
    let letters = async || vouch.client.get("/dead-letters").await.json(200)["dead_letters"].take();
    let letter = letters().await[0].take();
    let values = ["job_id", "trace_id", "step", "error"].map(|name| text(&letter[name]));
    assert_eq!(values, [&job_id, text(&failed["trace_id"]), "compose_summary", "cannot reach [removed]"]);
    assert!(text(&letter["reprocess"]).contains(&format!("vouch jobs redrive {job_id}")));

    let before = vouch.client.steps(&job_id).await;
    vouch.client.act(&job_id, "redrive").await.json(202);
    vouch.runtime.idle().await;
    assert_eq!(vouch.client.steps(&job_id).await.as_array().unwrap()[..5], before.as_array().unwrap()[..5]);
    assert_eq!(column(&vouch.client.result(&job_id).await["exceptions"], "rule"), ["price_above_agreed"]);
    assert_eq!(letters().await, json!([]));
    assert_eq!(receiver.types(2).await, ["/hook analysis.completed", "/hook analysis.failed"]);
}

#[tokio::test]
async fn a_job_past_its_running_time_fails_and_time_in_review_does_not_count() {
    let (vouch, _receiver) = notified().await;
    vouch.client.configure(json!({ "policy": { "max_running_seconds": 1 } })).await.json(200);
    vouch.client.put_invoice("bad.xml", MALFORMED).await;
    let job_id = vouch.client.submit(&reconciliation(&["bad.xml"])).await;
    vouch.runtime.idle().await;
    vouch.skip(DAY).await;
    vouch.trace.lock().unwrap().outage = Some(("compose_summary", 100));
    vouch.client.review(&job_id, json!([{ "document_id": "bad.xml", "action": "reject" }])).await.json(202);
    for expected in ["running", "failed"] {
        vouch.worker.sweep().await.unwrap();
        assert_eq!(status(&vouch, &job_id).await, expected);
        vouch.clock.advance(SECOND);
    }
    assert_eq!(column(&vouch.client.get("/dead-letters").await.json(200)["dead_letters"], "code"), ["Vouch.TimedOut"]);
}

#[tokio::test]
async fn a_webhook_is_tried_for_a_day_and_then_listed() {
    let (vouch, receiver) = (InProcess::start().await, Receiver::start(&[500; 20]).await);
    vouch.client.configure(json!({ "webhook_url": receiver.url("/hook") })).await.json(200);
    vouch.client.put_invoice("a.xml", overbilled(1)).await;
    vouch.client.reconcile(&["a.xml"]).await;
    vouch.runtime.idle().await;
    for tries in 1..12 {
        vouch.skip(Queue::Notifications.backoff(tries) - SECOND / 2).await;
        assert_eq!(receiver.received(0).await.len(), tries as usize);
        vouch.skip(SECOND / 2).await;
    }
    vouch.skip(DAY).await;
    assert_eq!(receiver.received(0).await.len(), 12);
    assert_eq!(vouch.client.get("/dead-letters/notifications").await.json(200)["notifications"][0]["tries"], 12);
}

#[tokio::test]
async fn a_timer_runs_uploads_and_dropped_files_once() {
    let (vouch, _receiver) = notified().await;
    vouch.client.post("/schedules", &schedule(json!({ "every_seconds": 3600 }))).await.json(201);
    let workspace = vouch.client.get("/workspace").await.json(200)["workspace"].take();
    let folder = vouch.folder.path().join("drop").join(text(&workspace));
    fs::create_dir_all(folder.join("march")).unwrap();
    for name in ["march/b.xml", "catalog.csv"] {
        fs::write(folder.join(name), overbilled(2)).unwrap();
        fs::File::open(folder.join(name)).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    }
    let jobs = async || vouch.client.all("/analyses", "jobs", 10).await;
    vouch.skip(3599 * SECOND).await;
    assert_eq!(jobs().await, json!([]));

    vouch.skip(SECOND).await;
    let last_run = vouch.client.all("/schedules", "schedules", 10).await[0]["last_run"].take();
    assert_eq!(last_run["problems"], json!(["catalog.csv: a catalog or a contract has this name"]));
    let result = vouch.client.result(text(&last_run["job_ids"][0])).await;
    assert_eq!(column(&result["documents"], "document_id"), ["a.xml", "march/b.xml"]);
    assert!(!folder.join("march/b.xml").exists());
    vouch.skip(DAY).await;
    assert_eq!(jobs().await.as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn retention_deletes_old_jobs_and_invoices_and_keeps_prices() {
    let (vouch, _receiver) = notified().await;
    vouch.client.reconcile(&["a.xml"]).await;
    vouch.client.configure(json!({ "retention_days": 30 })).await.json(200);
    vouch.skip(29 * DAY).await;
    vouch.client.put_invoice("new.xml", overbilled(2)).await;
    let kept = vouch.client.reconcile(&["new.xml"]).await;
    assert_eq!(vouch.client.all("/analyses", "jobs", 10).await.as_array().unwrap().len(), 2);

    vouch.skip(2 * DAY).await;
    assert_eq!(column(&vouch.client.all("/analyses", "jobs", 10).await, "job_id"), [text(&kept["job_id"])]);
    let documents = vouch.client.all("/documents", "documents", 10).await;
    assert_eq!(column(&documents, "document_id"), ["catalog.csv", "contract.json", "new.xml"]);
    let raw = rusqlite::Connection::open(vouch.folder.path().join("vouch.sqlite")).unwrap();
    let sql = "SELECT (SELECT count(*) FROM blobs WHERE instr(content, '>N-1<')) + count(*) FROM items WHERE instr(body, 'a.xml@1')";
    assert_eq!(raw.query_row(sql, [], |row| row.get(0)), Ok(0));
}

#[tokio::test]
async fn a_session_expires_unless_it_is_promoted() {
    let vouch = InProcess::start().await;
    let start = async || {
        format!(
            "/sessions/{}",
            vouch.client.post("/sessions", &json!({})).await.json(201)["session_id"].as_str().unwrap()
        )
    };
    let (passing, kept) = (start().await, start().await);
    vouch.client.post(&format!("{kept}/promote"), &json!({ "name": "all" })).await.json(200);
    vouch.skip(DAY / 2).await;
    vouch.client.get(&passing).await.json(200);
    vouch.skip(DAY).await;
    vouch.client.get(&passing).await.problem(404);
    vouch.client.get(&kept).await.json(200);
}

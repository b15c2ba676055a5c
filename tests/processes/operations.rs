use std::{fs, path::Path};

use serde_json::json;
use vouch_tests::{
    client::{Client, column, reconciliation, text},
    fixtures::{MALFORMED, overbilled, smudged},
};

use crate::{RECONCILE, install, run, run_json, total};

#[test]
fn a_review_is_shown_and_decided_without_a_server() {
    let vouch = install(1);
    vouch.write("in/bad.xml", MALFORMED);
    vouch.write("in/smudged.xml", smudged(2));
    let job_id = text(&run_json(vouch.command(RECONCILE), 3)["job_id"]).to_owned();
    let review =
        |options: &str, status| run_json(vouch.command(&format!("jobs review {job_id} --json{options}")), status);
    assert_eq!(column(&review("", 3)["open"], "document_id"), ["bad.xml", "smudged.xml"]);
    assert_eq!(column(&review(" --reject bad.xml", 3)["decisions"], "by"), ["the command line"]);
    assert_eq!(review(" --correct smudged.xml --set items[0].quantity=2", 1)["overcharge"], total(2));
}

#[test]
fn a_job_is_cancelled_and_deleted_without_a_server() {
    let vouch = install(1);
    let job_id =
        text(&run_json(vouch.command(&format!("{RECONCILE} --policy review.above_overcharge=0.50")), 3)["job_id"])
            .to_owned();
    assert_eq!(run_json(vouch.command(&format!("jobs cancel {job_id} --json")), 0)["status"], "cancelled");
    assert!(run(vouch.command(&format!("jobs redrive {job_id}")), 2).1.contains("cannot be redriven"));
    run(vouch.command(&format!("jobs delete {job_id}")), 0);
    assert_eq!(run_json(vouch.command("jobs list --json"), 0)["jobs"], json!([]));
}

#[test]
fn settings_and_schedules_work_from_the_command_line() {
    let vouch = install(3);
    let shown = run_json(vouch.command("workspace set quotas.batch_size=2 quotas.daily_cost_usd=1.50 --json"), 0);
    assert_eq!(shown["quotas"], json!({ "open_jobs": 1000, "batch_size": 2, "daily_cost_usd": "1.50" }));
    for line in ["documents put in", "documents put catalog.csv --kind catalog", "schedules create daily --every 1d"] {
        run(vouch.command(line), 0);
    }
    assert_eq!(run(vouch.command("schedules run daily"), 0).0.lines().count(), 2);
    assert_eq!(column(&run_json(vouch.command("jobs list --json"), 0)["jobs"], "status"), ["completed"; 2]);
}

#[tokio::test]
async fn by_default_private_webhooks_are_refused_and_a_full_queue_is_a_429() {
    let vouch = install(0);
    let server = vouch.serve("--max-queue-depth 0").await;
    let client = Client::new(&server.url, &vouch.admin_key("acme"));
    client.put_prices().await;
    client.put_invoice("a.xml", overbilled(1)).await;
    let mut request = reconciliation(&["a.xml"]);
    assert_eq!(client.post("/analyses", &request).await.headers["retry-after"], "10");
    request["webhook_url"] = format!("{}/healthz", server.url).into();
    assert!(client.post("/analyses", &request).await.problem(422).contains("private"));
}

#[tokio::test]
async fn a_backup_of_a_live_store_restores_keys_results_and_open_reviews() {
    let vouch = install(2);
    let (server, key) = (vouch.serve("").await, vouch.admin_key("default"));
    let finished = run_json(vouch.command(RECONCILE), 1);
    vouch.write("in/bad.xml", MALFORMED);
    let waiting = text(&run_json(vouch.command(RECONCILE), 3)["job_id"]).to_owned();
    run(vouch.command("backup saved.sqlite"), 0);
    for refused in ["backup saved.sqlite", "restore saved.sqlite"] {
        assert!(run(vouch.command(refused), 2).1.contains("exists already"));
    }
    drop(server);
    fs::remove_dir_all(vouch.path("data")).unwrap();
    run(vouch.command("restore catalog.csv"), 2);

    run(vouch.command("restore saved.sqlite"), 0);
    let server = vouch.serve("").await;
    let client = Client::new(&server.url, &key);
    assert_eq!(client.result(text(&finished["job_id"])).await, finished);
    client.review(&waiting, json!([{ "document_id": "bad.xml", "action": "reject" }])).await.json(202);
    client.settled(&waiting, "completed").await;
}

#[test]
fn a_replay_uses_the_recorded_claims_changes_nothing_and_reports_a_difference() {
    let vouch = install(2);
    run(vouch.command(RECONCILE), 1);
    fs::rename(vouch.path("in/00001.xml"), vouch.path("in/resent.xml")).unwrap();
    let result = run_json(vouch.command(RECONCILE), 1);
    assert!(column(&result["exceptions"], "rule").contains(&"duplicate_invoice"));
    let jobs = run_json(vouch.command("jobs list --json"), 0);
    run(vouch.command(&format!("jobs replay {} --save saved", text(&result["job_id"]))), 0);
    assert_eq!(run_json(vouch.command("jobs list --json"), 0), jobs);

    let mut altered = result;
    altered["overcharge"]["EUR"] = "9.99".into();
    vouch.write("saved/result.json", altered.to_string());
    let differences = json!([{ "path": "overcharge.EUR", "recorded": "9.99", "replayed": "2.00" }]);
    assert_eq!(run_json(vouch.command("jobs replay --from saved --json"), 1)["differences"], differences);
}

#[test]
fn the_saved_histories_give_the_results_that_they_gave() {
    let histories = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/histories")).unwrap();
    let vouch = install(0);
    let replay = |history: fs::DirEntry| {
        let mut command = vouch.command("jobs replay --from");
        command.arg(history.path());
        run(command, 0)
    };
    assert_ne!(histories.flatten().map(replay).count(), 0);
}

use std::{
    process::{Command, Stdio},
    sync::{
        Mutex,
        atomic::{AtomicBool, AtomicU32, Ordering::SeqCst},
    },
    time::Duration,
};

use futures::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};
use vouch_tests::{
    client::{Client, column, reconciliation, text, try_send},
    eventually,
    fixtures::overbilled,
    server::{Installation, Process},
};

use crate::{RECONCILE, install, run_json, total};

const KILLS: u32 = 8;
const JOBS_BETWEEN_KILLS: u32 = 25;

/// Clients upload and submit without a pause, and repeat whatever a kill leaves unanswered.
#[tokio::test(flavor = "multi_thread")]
async fn every_accepted_job_completes_once_across_repeated_kills() {
    let vouch = install(0);
    let mut server = vouch.serve("").await;
    let current = Mutex::new(Client::new(&server.url, &vouch.admin_key("acme")));
    let client = || current.lock().unwrap().clone();
    client().put_prices().await;
    let (serials, accepted, is_over) = (AtomicU32::new(0), Mutex::new(Vec::new()), AtomicBool::new(false));

    let submitter = async || {
        while !is_over.load(SeqCst) {
            let serial = serials.fetch_add(1, SeqCst) + 1;
            let id = format!("{serial}.xml");
            let upload =
                || client().request(Method::PUT, &format!("/documents/{id}?kind=invoice")).body(overbilled(serial));
            assert!(eventually("an upload", async || try_send(upload()).await.ok()).await.status <= 201);
            let submit = || {
                client().request(Method::POST, "/analyses").header("idempotency-key", &id).json(&reconciliation(&[&id]))
            };
            let job = eventually("a submission", async || try_send(submit()).await.ok()).await.json(202);
            accepted.lock().unwrap().push((serial, text(&job["job_id"]).to_owned()));
        }
    };
    let killer = async {
        let mut kills = Vec::new();
        for round in 1..=KILLS {
            let goal = accepted.lock().unwrap().len() + (JOBS_BETWEEN_KILLS + round) as usize;
            eventually("load", async || (accepted.lock().unwrap().len() >= goal).then_some(())).await;
            server.process.0.kill().unwrap();
            server.process.0.wait().unwrap();
            kills.push(jiff::Timestamp::now());
            server = vouch.serve("").await;
            current.lock().unwrap().base.clone_from(&server.url);
        }
        is_over.store(true, SeqCst);
        kills
    };
    let (_, kills) = tokio::join!(join_all((0..16).map(|_| submitter())), killer);

    let (client, accepted) = (client(), accepted.into_inner().unwrap());
    let time = |value: &Value| text(value).parse::<jiff::Timestamp>().unwrap();
    let mut resumed = 0;
    for (serial, job_id) in &accepted {
        client.settled(job_id, "completed").await;
        let result = client.result(job_id).await;
        assert_eq!(result["overcharge"], json!({ "EUR": format!("{serial}.00") }));
        assert_eq!(column(&result["exceptions"], "rule"), ["price_above_agreed"]);
        assert_eq!(column(&client.events(job_id).await, "to"), ["queued", "running", "completed"]);
        let steps = client.steps(job_id).await;
        let span = time(&steps[0]["completed_at"])..time(&steps[6]["completed_at"]);
        resumed += usize::from(kills.iter().any(|kill| span.contains(kill)));
    }
    assert_eq!(client.all("/analyses", "jobs", 500).await.as_array().unwrap().len(), accepted.len());
    assert!(resumed > 0, "no job kept a checkpoint from before a kill");
}

/// Starts `reconcile`, and returns once its job has a checkpoint.
pub async fn reconcile_halfway(vouch: &Installation) -> (Process, Value) {
    let process = Process(vouch.command(RECONCILE).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
    let job = eventually("a checkpoint", async || {
        let listed = run_json(vouch.command("jobs list --json"), 0);
        let job = listed["jobs"][0].clone();
        (job["completed_steps"].as_u64() > Some(0)).then_some(job)
    })
    .await;
    assert_eq!(job["status"], "running", "the job must be large enough to be caught halfway");
    (process, job)
}

pub const MANY: u32 = 3000;

#[tokio::test]
async fn after_ctrl_c_the_same_command_finishes_the_same_job() {
    let vouch = install(MANY);
    let (mut process, job) = reconcile_halfway(&vouch).await;
    let interrupt = Command::new("sh").args(["-c", &format!("kill -INT {}", process.0.id())]).status();
    assert!(interrupt.unwrap().success());
    assert_eq!(process.0.wait().unwrap().code(), Some(130));
    let show = || {
        let mut shown = run_json(vouch.command(&format!("jobs show {} --json", text(&job["job_id"]))), 0);
        // An open job's timeline runs up to the present.
        shown.as_object_mut().unwrap().remove("timeline").unwrap();
        shown
    };
    let before = show();
    tokio::time::sleep(Duration::from_millis(50)).await;
    assert_eq!(before, show(), "looking at a job must not run it");

    let result = run_json(vouch.command(RECONCILE), 1);
    assert_eq!((&result["job_id"], &result["overcharge"]), (&job["job_id"], &total(MANY)));
    let after = show();
    assert!(before["steps"].as_array().unwrap().iter().all(|step| after["steps"].as_array().unwrap().contains(step)));
}

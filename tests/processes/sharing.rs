use std::{fs, thread};

use vouch_tests::client::{Client, column, text};

use crate::{
    RECONCILE,
    crashes::{MANY, reconcile_halfway},
    install, run_json, total,
};

#[test]
fn commands_that_start_together_on_a_new_folder_all_succeed() {
    let vouch = install(150);
    let results: Vec<_> = thread::scope(|scope| {
        let runs: Vec<_> = (0..4).map(|_| scope.spawn(|| run_json(vouch.command(RECONCILE), 1))).collect();
        runs.into_iter().map(|run| run.join().unwrap()).collect()
    });
    for result in results {
        assert_eq!(result["overcharge"], total(150));
        let job = run_json(vouch.command(&format!("jobs show {} --json", text(&result["job_id"]))), 0);
        assert_eq!(column(&job["events"], "to"), ["queued", "running", "completed"]);
    }
}

#[tokio::test]
async fn a_server_leaves_a_live_commands_job_alone() {
    let vouch = install(150);
    let server = vouch.serve("").await;
    let result = run_json(vouch.command(RECONCILE), 1);
    let job_id = text(&result["job_id"]);
    assert_eq!(Client::new(&server.url, &vouch.admin_key("default")).result(job_id).await, result);
    assert!(!fs::read_to_string(&server.log).unwrap().contains(job_id));
}

#[tokio::test]
async fn a_server_takes_over_when_a_command_dies() {
    let vouch = install(MANY);
    let server = vouch.serve("").await;
    let client = Client::new(&server.url, &vouch.admin_key("default"));
    let (process, job) = reconcile_halfway(&vouch).await;
    drop(process);
    let job_id = text(&job["job_id"]);
    client.settled(job_id, "completed").await;
    assert_eq!(client.result(job_id).await["overcharge"], total(MANY));
    let log = || fs::read_to_string(&server.log).unwrap();
    vouch_tests::eventually("the trace id is logged", async || log().contains(text(&job["trace_id"])).then_some(()))
        .await;
}

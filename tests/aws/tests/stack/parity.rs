//! The embedded runner and Step Functions, on the same jobs.

use std::{fs, process::Command, time::Duration};

use serde_json::{Value, json};
use vouch_tests::{
    client::{Client, reconciliation, text},
    embedded::InProcess,
    eventually,
    fixtures::{MALFORMED, overbilled},
};

use crate::emulator::{self, history};

#[derive(Debug, PartialEq)]
struct Run {
    states: Vec<String>,
    /// The result, or else the error.
    outcome: Value,
}

async fn submit(client: &Client, invoice: &str, catalog: Option<&str>) -> String {
    client.put_invoice("a.xml", invoice.to_owned()).await;
    if let Some(catalog) = catalog {
        client.put("catalog.csv", "catalog", catalog.to_owned()).await.json(201);
    }
    client.submit(&reconciliation(&["a.xml"])).await
}

async fn outcome(client: &Client, mut job: Value) -> Value {
    if job["status"] == "failed" {
        return job["error"].take();
    }
    let mut result = client.result(text(&job["job_id"])).await;
    result["job_id"].take();
    result
}

async fn embedded(invoice: &str, catalog: Option<&str>, failures: u32, status: &str) -> Run {
    let vouch = InProcess::start().await;
    vouch.trace.lock().unwrap().outage = Some(("retrieve_contract_terms", failures));
    let job = vouch.hurry(&submit(&vouch.client, invoice, catalog).await, status).await;
    vouch.runtime.idle().await;
    let states = vouch.trace.lock().unwrap().states.clone();
    Run { states, outcome: outcome(&vouch.client, job).await }
}

async fn on_step_functions(client: &Client, job_id: &str, status: &str) -> Run {
    let job = client.settled(job_id, status).await;
    let is_last =
        |event: &Value| ["ExecutionSucceeded", "ExecutionFailed", "TaskSubmitted"].contains(&text(&event["type"]));
    let events =
        eventually("the execution rests", async || Some(history(job_id).await).filter(|all| all.iter().any(is_last)))
            .await;
    let states = events
        .iter()
        .filter_map(|event| event["stateEnteredEventDetails"]["name"].as_str())
        .map(str::to_owned)
        .collect();
    Run { states, outcome: outcome(client, job).await }
}

#[tokio::test]
async fn a_completion_a_failure_and_a_review_take_the_same_course() {
    let cases = [
        (overbilled(3), None, "completed"),
        (overbilled(3), Some("code\nA"), "failed"),
        (MALFORMED.into(), None, "waiting_for_review"),
    ];
    for (invoice, catalog, status) in cases {
        let client = emulator::workspace().await;
        let run = on_step_functions(&client, &submit(&client, &invoice, catalog).await, status).await;
        assert_eq!(run, embedded(&invoice, catalog, 0, status).await);
        assert!((3..=12).contains(&run.states.len()), "{:?}", run.states);
    }
}

/// The processes of one function, among those that the emulator of this run has started.
fn processes_of(handler: &str) -> Vec<String> {
    let wanted = [format!("_HANDLER={handler}\0"), format!("VOUCH_TABLE={}\0", emulator::output("TableName"))];
    let is_ours = |pid: &String| {
        fs::read_to_string(format!("/proc/{pid}/environ")).is_ok_and(|all| wanted.iter().all(|one| all.contains(one)))
    };
    fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter_map(|entry| entry.file_name().into_string().ok())
        .filter(is_ours)
        .collect()
}

fn signal(name: &str, pids: &[String]) {
    assert!(Command::new("sh").args(["-c", &format!("kill -{name} {}", pids.join(" "))]).status().unwrap().success());
}

#[tokio::test]
async fn a_killed_function_is_retried_and_takes_the_same_course() {
    let (earlier, client) = (emulator::workspace().await, emulator::workspace().await);
    earlier.settled(&submit(&earlier, &overbilled(1), None).await, "completed").await;
    // Stopped first, so that the kill is sure to come while an invocation is open.
    let pids = processes_of("retrieve_contract_terms");
    signal("STOP", &pids);
    let job_id = submit(&client, &overbilled(3), None).await;
    let is_invocation = |event: &Value| event["type"] == "LambdaFunctionStarted";
    eventually("the third invocation", async || history(&job_id).await.into_iter().filter(is_invocation).nth(2)).await;
    tokio::time::sleep(Duration::from_secs(3)).await;
    signal("KILL", &pids);

    let run = on_step_functions(&client, &job_id, "completed").await;
    assert!(
        history(&job_id)
            .await
            .iter()
            .any(|event| event["lambdaFunctionFailedEventDetails"]["error"] == "Runtime.ExitError")
    );
    assert_eq!(client.steps(&job_id).await[2]["attempts"], json!(2));
    assert_eq!(run, embedded(&overbilled(3), None, 1, "completed").await);
}

#[tokio::test]
async fn the_definition_names_versions_of_its_functions() {
    let definition = emulator::definition().await.to_string();
    let arns: Vec<&str> = definition.split('"').filter(|part| part.starts_with("arn:aws:lambda")).collect();
    assert_eq!(arns.len(), 13, "seven steps, five waits and close_job");
    assert!(
        arns.iter().all(|arn| arn.split(':').nth(7).is_some_and(|version| version.parse::<u32>().is_ok())),
        "{arns:?}"
    );
}

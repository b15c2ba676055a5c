//! The runner on small definitions, with tasks that a test scripts.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use async_trait::async_trait;
use futures::FutureExt;
use serde_json::{Value, json};
use vouch_core::{
    Digest, JobRef, StepError,
    clock::{Clock, SeededEntropy},
    ports::{Tasks, Workflow},
};
use vouch_jobs::Worker;
use vouch_local::{
    Reach, Runtime,
    workflow::{MakeTasks, Runner},
};
use vouch_tests::{
    client::text,
    contract::{new_job, new_workspace},
    embedded::ports,
    eventually,
};

use crate::{DAY, Machine};

type Script = dyn Fn(&str, &Value) -> Result<Value, StepError> + Send + Sync;

struct Scripted {
    script: Box<Script>,
    calls: Mutex<Vec<(String, Value)>>,
}

struct Shared(Arc<Scripted>);

#[async_trait]
impl Tasks for Shared {
    async fn run(&self, handler: &str, input: Value) -> Result<Value, StepError> {
        self.0.calls.lock().unwrap().push((handler.to_owned(), input.clone()));
        (self.0.script)(handler, &input)
    }
}

struct Bench {
    machine: Machine,
    job: JobRef,
    source: String,
    tasks: Arc<Scripted>,
}

impl Bench {
    fn new(states: Value, script: impl Fn(&str, &Value) -> Result<Value, StepError> + Send + Sync + 'static) -> Self {
        let source = json!({ "StartAt": "Start", "States": states }).to_string();
        let tasks = Arc::new(Scripted { script: Box::new(script), calls: Mutex::default() });
        Self { machine: Machine::new(), job: new_job(&new_workspace()), source, tasks }
    }

    fn make_tasks(&self) -> MakeTasks {
        let tasks = self.tasks.clone();
        Box::new(move || Box::new(Shared(tasks.clone())))
    }

    /// As in a new process.
    async fn runner(&self) -> Runner {
        Runner::new(self.machine.open(), self.make_tasks(), Arc::new(SeededEntropy::new(1)), [&*self.source])
            .await
            .unwrap()
    }

    async fn start(&self, runner: &Runner) {
        runner.start(&self.job, "test", &Digest::of(&self.source)).await.unwrap();
    }

    fn calls(&self, handler: &str) -> Vec<Value> {
        self.tasks
            .calls
            .lock()
            .unwrap()
            .iter()
            .filter(|(name, _)| name == handler)
            .map(|(_, input)| input.clone())
            .collect()
    }

    /// Lets the runner go as far as it can without time passing, then drops it as a crash would.
    async fn run_until_asleep(&self) {
        let runner = self.runner().await;
        let _ = tokio::time::timeout(Duration::from_millis(300), self.start(&runner)).await;
    }
}

fn task(handler: &str, more: Value) -> Value {
    let mut state = json!({ "Type": "Task", "Resource": format!("${{{handler}}}"), "Parameters": { "all.$": "$" } });
    state.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    state
}

fn retried(jitter: &str) -> Value {
    let retry = json!([{ "ErrorEquals": ["Vouch.Transient"], "IntervalSeconds": 100, "BackoffRate": 3,
                         "MaxDelaySeconds": 500, "MaxAttempts": 3, "JitterStrategy": jitter }]);
    json!({
        "Start": task("work", json!({ "Parameters": { "retries.$": "$$.State.RetryCount" }, "Retry": retry, "End": true,
                                      "Catch": [{ "ErrorEquals": ["States.ALL"], "Next": "Report" }] })),
        "Report": task("report", json!({ "End": true })),
    })
}

#[tokio::test]
async fn retry_counts_and_delays_survive_restarts() {
    let bench = Bench::new(retried("NONE"), |handler, _| match handler {
        "work" => Err(StepError::Transient("busy".into())),
        _ => Ok(json!({})),
    });
    for (seconds, calls) in [(0, 1), (99, 1), (1, 2), (299, 2), (1, 3), (499, 3), (1, 4)] {
        bench.machine.clock.advance(Duration::from_secs(seconds));
        bench.run_until_asleep().await;
        assert_eq!(bench.calls("work").len(), calls);
    }
    assert_eq!(bench.calls("work"), [0, 1, 2, 3].map(|retries| json!({ "retries": retries })));
    assert_eq!(bench.calls("report")[0]["all"]["Error"], "Vouch.Transient");
}

#[tokio::test]
async fn jitter_shortens_the_delay() {
    let bench = Bench::new(retried("FULL"), |_, input| match input["retries"].as_u64() {
        Some(0) => Err(StepError::Transient("busy".into())),
        _ => Ok(json!({})),
    });
    bench.run_until_asleep().await;
    assert_eq!(bench.calls("work").len(), 1);
    bench.machine.clock.advance(Duration::from_secs(99));
    bench.start(&bench.runner().await).await;
    assert_eq!(bench.calls("work").len(), 2);
}

#[tokio::test]
async fn a_permanent_error_is_caught_without_a_retry() {
    let bench = Bench::new(retried("FULL"), |_, _| Err(StepError::permanent("no price column")));
    bench.start(&bench.runner().await).await;
    assert_eq!(bench.calls("work").len(), 1);
    let cause: Value = text(&bench.calls("report")[0]["all"]["Cause"]).parse().unwrap();
    assert_eq!(cause, json!({ "errorType": "Vouch.Permanent", "errorMessage": "no price column" }));
}

#[tokio::test]
async fn an_oversized_payload_ends_the_execution_past_every_wildcard() {
    let bench = Bench::new(retried("NONE"), |_, _| Ok("\u{1}".repeat(44 * 1024).into()));
    bench.start(&bench.runner().await).await;
    assert_eq!((bench.calls("work").len(), bench.calls("report").len()), (1, 0));
}

#[tokio::test]
async fn an_endless_loop_ends_when_the_history_is_full() {
    let bench = Bench::new(json!({ "Start": task("work", json!({ "Next": "Start" })) }), |_, _| Ok(json!({})));
    bench.start(&bench.runner().await).await;
    assert_eq!(bench.calls("work").len(), 25_000 / 5);
}

#[tokio::test]
async fn a_map_keeps_the_order_of_its_items() {
    let each = task("double", json!({ "End": true }));
    let states = json!({
        "Start": task("plan", json!({ "ResultPath": "$.plan", "Next": "Each" })),
        "Each": { "Type": "Map", "ItemsPath": "$.plan", "ItemSelector": { "n.$": "$$.Map.Item.Value" }, "MaxConcurrency": 3,
                  "ItemProcessor": { "StartAt": "Double", "States": { "Double": each } }, "Next": "Report" },
        "Report": task("report", json!({ "End": true })),
    });
    let bench =
        Bench::new(states, |_, input| Ok(input["all"]["n"].as_u64().map_or(json!([3, 1, 2]), |n| json!(2 * n))));
    bench.start(&bench.runner().await).await;
    assert_eq!(bench.calls("report"), [json!({ "all": [6, 2, 4] })]);
}

fn waiting() -> Bench {
    let states = json!({
        "Start": { "Type": "Task", "Resource": "arn:aws:states:::lambda:invoke.waitForTaskToken", "TimeoutSeconds": 604_800,
                   "Parameters": { "FunctionName": "${offer}", "Payload": { "token.$": "$$.Task.Token" } },
                   "Catch": [{ "ErrorEquals": ["States.Timeout"], "Next": "Late" }], "Next": "Woken" },
        "Woken": task("woken", json!({ "End": true })),
        "Late": task("late", json!({ "End": true })),
    });
    Bench::new(states, |_, _| Ok(json!({})))
}

#[tokio::test]
async fn a_wait_survives_a_restart_and_ends_once_with_its_own_token() {
    let bench = waiting();
    bench.start(&bench.runner().await).await;
    let runner = bench.runner().await;
    bench.start(&runner).await;
    runner.wake(&bench.job, "another token").await.unwrap();
    assert_eq!((bench.calls("offer").len(), bench.calls("woken").len()), (1, 0));
    for _ in 0..2 {
        runner.wake(&bench.job, text(&bench.calls("offer")[0]["token"])).await.unwrap();
        assert_eq!(bench.calls("woken").len(), 1);
    }
}

#[tokio::test]
async fn a_wait_times_out_after_seven_days_in_a_later_release() {
    let bench = waiting();
    bench.start(&bench.runner().await).await;
    let deadline = bench.machine.clock.now() + 7 * DAY;

    let database = bench.machine.open();
    let successor = json!({ "StartAt": "New", "States": { "New": task("new", json!({ "End": true })) } }).to_string();
    let runner = Runner::new(database.clone(), bench.make_tasks(), Arc::new(SeededEntropy::new(2)), [&*successor]);
    let engine = vouch_analyses::engine(
        ports(&database, &bench.machine.folder, bench.machine.clock.clone()),
        &Default::default(),
    );
    let consumer = Arc::new(Worker { engine, workflow: Arc::new(runner.await.unwrap()), batch_slots: None });
    let runtime = Runtime::start(database, consumer, Reach::AllJobs).await.unwrap();
    while bench.machine.clock.now() < deadline {
        runtime.idle().await;
        assert_eq!(bench.calls("late").len(), 0);
        bench.machine.clock.advance(DAY);
    }
    eventually("the timeout", async || bench.calls("late").pop()).await;
    assert_eq!(bench.calls("new").len(), 0);
}

#[tokio::test]
async fn two_processes_never_run_one_execution() {
    let bench = Bench::new(retried("NONE"), |_, _| Err(StepError::Transient("busy".into())));
    let (first, second) = (bench.runner().await, bench.runner().await);
    let mut sleeping = bench.start(&first).boxed();
    assert!(tokio::time::timeout(Duration::from_millis(300), &mut sleeping).await.is_err());
    for runner in [&first, &second] {
        runner.start(&bench.job, "test", &Digest::of(&bench.source)).await.unwrap_err();
    }
    assert_eq!(bench.calls("work").len(), 1);
}

#[tokio::test]
async fn repeats_and_strays_do_no_harm() {
    let vouch = vouch_tests::embedded::InProcess::start().await;
    vouch_tests::contract::workflow::repeats_and_strays_do_no_harm(&*vouch.worker.workflow).await;
}

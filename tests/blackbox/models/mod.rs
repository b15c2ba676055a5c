//! Jobs with scripted models. On an emulator they need a stack of their own, which `scripts/test` deploys.

mod budgets;
mod contracts;
mod extraction;
mod ladder;
mod matching;
mod memory;
mod summary;
mod telemetry;

use std::sync::Arc;

use serde_json::{Value, json};
use vouch_tests::{
    client::{Client, reconciliation},
    collector,
    fixtures::{letter, transcript},
    model::{self, Call, Say, Script},
    server::Stack,
};

struct Case {
    stack: Stack,
    client: Client,
    script: Arc<Script>,
}

/// A workspace with the fixtures' prices, and their letter as `letter.txt`.
async fn case(answers: impl Fn(&Call) -> Say + Send + Sync + 'static) -> Case {
    let watched = [
        ("OTEL_EXPORTER_OTLP_ENDPOINT", &**collector::URL),
        ("OTEL_BSP_SCHEDULE_DELAY", "200"),
        ("VOUCH_METRICS_NAMESPACE", "Vouch/test"),
    ];
    let settings = model::settings().into_iter().chain(watched.map(|(name, value)| (name, value.to_owned()))).collect();
    let (script, stack) = (Script::new(answers), Stack::start_with(crate::VOUCH, settings).await);
    let client = stack.workspace();
    client.put_prices().await;
    client.put_invoice("letter.txt", letter(&script.marker)).await;
    Case { stack, client, script }
}

impl Case {
    /// The job and its result.
    async fn run(&self, mut request: Value, policy: Value, status: &str) -> (Value, Value) {
        request["policy"] = policy;
        let job_id = self.client.submit(&request).await;
        (self.client.settled(&job_id, status).await, self.client.result(&job_id).await)
    }

    async fn read(&self, invoice: &str, status: &str) -> (Value, Value) {
        self.run(reconciliation(&[invoice]), json!({}), status).await
    }
}

/// The faithful answer, with other values at some JSON pointers.
fn bent(changes: &[(&str, Value)]) -> Say {
    let mut answer = transcript();
    changes.iter().for_each(|(pointer, value)| *answer.pointer_mut(pointer).unwrap() = value.clone());
    answer.into()
}

#[track_caller]
fn assert_holds(whole: &impl ToString, part: &str) {
    assert!(whole.to_string().contains(part), "{part:?} is not in {}", whole.to_string());
}

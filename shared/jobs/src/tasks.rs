//! The entry point of every Task state: an analysis's steps, and the two that all definitions share.

use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};

use async_trait::async_trait;
use futures::FutureExt;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use vouch_core::{JobRef, JobState, StepError, Trigger, ports::Tasks};
use vouch_telemetry::Span;

use crate::{
    Engine, ending,
    job::{self, Failure},
    observation,
    step::{Handover, Step},
    store::Store,
    waits,
};

/// Keeps a failed job's record, its event and the state payload small.
const LONGEST_MESSAGE: usize = 1_500;

/// How soon a running step learns that it should stop.
const STOP_CHECK: Duration = Duration::from_millis(500);

#[derive(Deserialize)]
struct StepCall {
    job: JobRef,
    chunk: Option<u32>,
    retries: u32,
}

#[derive(Deserialize)]
struct WaitCall {
    job: JobRef,
    wait: String,
    chunk: Option<u32>,
    token: String,
}

#[derive(Deserialize)]
struct CloseCall {
    job: JobRef,
    error: Caught,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Caught {
    error: String,
    cause: Option<String>,
}

/// The tasks of one walk through a definition, or of one call of a function.
pub struct JobTasks {
    engine: Arc<Engine>,
    handover: Arc<Handover>,
}

#[async_trait]
impl Tasks for JobTasks {
    async fn run(&self, handler: &str, input: Value) -> Result<Value, StepError> {
        match handler {
            "await_work" => {
                let WaitCall { job, wait, chunk, token } = parse(input)?;
                let (store, wait) = (self.engine.store(job.workspace.clone()), waits::name(&wait, chunk));
                Span::of_job(&job, "await_work", None)
                    .run(Box::pin(waits::register(&store, &job, &wait, token)))
                    .await
                    .map(|()| json!({}))
            }
            "close_job" => {
                let CloseCall { job, error } = parse(input)?;
                let store = self.engine.store(job.workspace.clone());
                Span::of_job(&job, "close_job", None)
                    .run(Box::pin(ending::fail(&store, &job, error.failure(&self.engine))))
                    .await?;
                Ok(json!({}))
            }
            step => self.observe(step, parse(input)?).await,
        }
    }
}

impl JobTasks {
    pub fn new(engine: Arc<Engine>) -> Self {
        Self { engine, handover: Arc::default() }
    }

    async fn observe(&self, name: &str, call: StepCall) -> Result<Value, StepError> {
        let (job, store) = (&call.job, &self.engine.store(call.job.workspace.clone()));
        let (span, started_at) = (Span::of_job(job, format_args!("step {name}"), None), store.now());
        span.number("vouch.try", call.retries + 1);
        call.chunk.inspect(|chunk| _ = span.number("vouch.chunk", *chunk));
        let outcome = span.run(self.conceal(store, name, &call)).await;
        if outcome.is_err() {
            self.handover.end();
        }
        observation::run(store, name, started_at, call.retries > 0);
        let (job_id, trace_id, attempt) = (job.job_id.as_str(), job.traceparent.trace_id(), job.attempt);
        let status = outcome.as_ref().map_or_else(StepError::name, |_| "done");
        span.text("vouch.status", status);
        match &outcome {
            Err(StepError::Transient(cause) | StepError::Permanent(cause)) => {
                span.fail(status);
                tracing::warn!(job_id, trace_id, step = name, attempt, status, cause, "step");
            }
            _ => tracing::debug!(job_id, trace_id, step = name, attempt, status, "step"),
        }
        outcome
    }

    /// A permanent error may quote a document. So it is stored with the job, and the execution's history and the log get none of it.
    async fn conceal(&self, store: &Store, name: &str, call: &StepCall) -> Result<Value, StepError> {
        match self.step(name, call).await {
            Err(StepError::Permanent(cause)) => {
                let failure =
                    Failure { step: Some(name.into()), code: StepError::PERMANENT.into(), message: shorten(cause) };
                Err(match Box::pin(ending::fail(store, &call.job, failure)).await {
                    Ok(()) => StepError::Permanent(format!("{name}: the job's error has the cause")),
                    Err(error) => StepError::Transient(shorten(format!("{name}: {error}"))),
                })
            }
            Err(StepError::Transient(cause)) => Err(StepError::Transient(shorten(format!("{name}: {cause}")))),
            other => other,
        }
    }

    async fn step(&self, name: &str, call: &StepCall) -> Result<Value, StepError> {
        let (analysis, spec) = self.engine.step(name).ok_or_else(|| StepError::permanent("there is no such step"))?;
        let store = self.engine.store(call.job.workspace.clone());
        let mut step =
            Step::open(store.clone(), call.job.clone(), spec, call.chunk, call.retries, self.handover.clone()).await?;
        let outcome = tokio::select! {
            biased;
            outcome = AssertUnwindSafe(analysis.run(&mut step)).catch_unwind() => outcome,
            () = stopped(&store, &call.job) => return Err(StepError::Stopped),
        };
        let outcome = outcome.unwrap_or_else(|_| Err(StepError::permanent("an internal error stopped the step")));
        if let Err(StepError::Transient(cause)) = &outcome {
            self.handover.end();
            // The store may be what failed. The retry happens either way.
            let _ = step.advance(JobState::Running, Trigger::Retry, &shorten(format!("{name}: {cause}"))).await;
        }
        outcome.map_err(|error| match error {
            StepError::Transient(cause) => StepError::Transient(format!("{cause}, on try {}", call.retries + 1)),
            other => other,
        })
    }
}

/// Ends when the job has been cancelled, or has failed or moved on without this step.
pub(crate) async fn stopped(store: &Store, run: &JobRef) {
    loop {
        store.clock().sleep(STOP_CHECK).await;
        if let Ok(job) = Box::pin(job::of_attempt(store, run)).await
            && job.is_none_or(|job| !job.state.is_open() && job.state != JobState::Completed)
        {
            return;
        }
    }
}

impl Caught {
    fn failure(&self, engine: &Engine) -> Failure {
        // Lambda wraps a function's error in JSON. The errors of Step Functions itself are plain text.
        let cause = self.cause.as_deref().unwrap_or(&self.error);
        let reported: Value = serde_json::from_str(cause).unwrap_or_default();
        let text = reported["errorMessage"].as_str().unwrap_or(cause);
        let (step, message) = match text.split_once(": ") {
            Some((step, message)) if engine.step(step).is_some() => (Some(step.to_owned()), message),
            _ => (None, text),
        };
        Failure { step, code: self.error.clone(), message: shorten(message.to_owned()) }
    }
}

fn parse<T: DeserializeOwned>(input: Value) -> Result<T, StepError> {
    serde_json::from_value(input)
        .map_err(|error| StepError::Permanent(format!("the task's input is malformed: {error}")))
}

fn shorten(mut text: String) -> String {
    text.truncate(text.floor_char_boundary(LONGEST_MESSAGE));
    text
}

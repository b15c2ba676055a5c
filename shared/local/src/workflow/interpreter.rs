//! Walks a definition from its start. A walk ends, or is suspended when every live branch waits for a token.

use std::{
    sync::{
        Mutex, MutexGuard,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use futures::{FutureExt, StreamExt, future::BoxFuture, stream};
use jiff::Timestamp;
use serde_json::{Value, json};
use vouch_core::{StoreError, clock::Entropy, limits, ports::Tasks};

use super::{
    Definition, Observer,
    definition::{Action, Call, DATA_LIMIT, Jitter, RUNTIME, State, TIMEOUT},
    executions::Execution,
    journal::{Journal, Wait, WaitPhase},
    paths::{Context, MAP_ITEM, Path, RETRY_COUNT, TASK_TOKEN, Template},
};
use crate::dispatcher::cores;

/// Why a state gave no output.
pub(super) enum Halt {
    /// An error of the States Language, which retriers and catchers see.
    Error {
        name: String,
        cause: String,
    },
    Suspended {
        deadline: Timestamp,
    },
    /// The journal could not be stored, so the whole walk is repeated later.
    Store(StoreError),
}

impl Halt {
    fn error(name: &str, cause: impl Into<String>) -> Self {
        Self::Error { name: name.to_owned(), cause: cause.into() }
    }

    fn runtime(cause: String) -> Self {
        Self::error(RUNTIME, cause)
    }
}

pub(super) struct Walk<'a> {
    pub execution: &'a Execution<'a>,
    pub tasks: &'a dyn Tasks,
    pub entropy: &'a dyn Entropy,
    pub observer: Option<&'a Observer>,
    pub journal: Mutex<Journal>,
    pub is_stored: AtomicBool,
}

impl Walk<'_> {
    pub fn branch<'s>(
        &'s self,
        machine: &'s Definition,
        place: String,
        input: Value,
    ) -> BoxFuture<'s, Result<Value, Halt>> {
        async move {
            let (mut name, mut data) = (&machine.start_at, input);
            loop {
                let state = &machine.states[name];
                self.observer.inspect(|observe| observe(self.execution.job, name));
                self.record_events(2)?;
                let next;
                (data, next) = match self.with_retries(state, &[&place, name.as_str()].concat(), &data).await {
                    Ok(result) => (place_result(state.result_path.as_ref(), data, result)?, state.next.as_ref()),
                    Err(Halt::Error { name, cause }) => {
                        let Some(catcher) = state.catch.iter().find(|catcher| catcher.error_equals.matches(&name))
                        else {
                            return Err(Halt::Error { name, cause });
                        };
                        let error = json!({ "Error": name, "Cause": cause });
                        (place_result(catcher.result_path.as_ref(), data, error)?, Some(&catcher.next))
                    }
                    Err(halt) => return Err(halt),
                };
                let Some(next) = next else { return Ok(data) };
                name = next;
            }
        }
        .boxed()
    }

    async fn with_retries(&self, state: &State, place: &str, input: &Value) -> Result<Value, Halt> {
        let clock = &self.execution.database.clock;
        let mut retries = self.journal().retries.get(place).cloned().unwrap_or_default();
        let outcome = loop {
            let so_far = retries.counts.values().sum();
            if so_far > 0 {
                clock.sleep_until(retries.next_at).await;
            }
            let outcome = self.act(&state.action, place, input, so_far).await.and_then(within_limit);
            let Err(Halt::Error { name, .. }) = &outcome else { break outcome };
            let mut retriers = state.retry.iter().enumerate();
            let Some((position, retrier)) = retriers.find(|(_, retrier)| retrier.error_equals.matches(name)) else {
                break outcome;
            };
            let count = retries.counts.entry(position).or_default();
            if *count >= retrier.max_attempts {
                break outcome;
            }
            let delay = retrier.delay(*count);
            *count += 1;
            let has_jitter = retrier.jitter_strategy == Some(Jitter::Full);
            retries.next_at = clock.now() + if has_jitter { self.entropy.jitter(delay) } else { delay };
            self.journal().retries.insert(place.to_owned(), retries.clone());
            self.save().await?;
        };
        self.journal().retries.remove(place);
        outcome
    }

    async fn act(&self, action: &Action, place: &str, input: &Value, retries: u32) -> Result<Value, Halt> {
        match action {
            Action::Call(call) => self.call(call, input, Some((RETRY_COUNT, &retries.into()))).await,
            Action::AwaitToken { call, timeout } => self.await_token(call, *timeout, place, input).await,
            Action::Map { items, selector, concurrency, processor } => {
                let items = items.select(input, None).map_err(Halt::runtime)?;
                let items = items.as_array().ok_or_else(|| Halt::runtime("ItemsPath is not an array".into()))?;
                self.map(items, selector, *concurrency, processor, place, input).await
            }
            Action::Succeed => Ok(input.clone()),
            Action::Fail { error, cause } => Err(Halt::error(error, cause)),
        }
    }

    async fn call(&self, call: &Call, input: &Value, context: Context<'_>) -> Result<Value, Halt> {
        self.record_events(3)?;
        let payload = within_limit(call.payload.fill(input, context).map_err(Halt::runtime)?)?;
        self.tasks.run(&call.handler, payload).await.map_err(|error| {
            // The shape in which Lambda reports a function's error.
            Halt::error(
                error.name(),
                json!({ "errorType": error.name(), "errorMessage": error.to_string() }).to_string(),
            )
        })
    }

    async fn await_token(&self, call: &Call, timeout: Duration, place: &str, input: &Value) -> Result<Value, Halt> {
        let now = self.execution.database.clock.now();
        let earlier = self.journal().waits.remove(place);
        let mut wait = earlier.unwrap_or_else(|| Wait {
            token: self.entropy.hex(16),
            deadline: now + timeout,
            phase: WaitPhase::Offered,
        });
        match wait.phase {
            WaitPhase::Woken => return Ok(json!({})),
            _ if wait.deadline <= now => return Err(Halt::error(TIMEOUT, "the wait timed out")),
            WaitPhase::Waiting => {}
            WaitPhase::Offered => {
                // Stored before anyone knows the token, so that an early wake finds the execution.
                self.journal().waits.insert(place.to_owned(), wait.clone());
                self.save().await?;
                let called = self.call(call, input, Some((TASK_TOKEN, &json!(wait.token)))).await;
                self.journal().waits.remove(place);
                called?;
                wait.phase = WaitPhase::Waiting;
            }
        }
        let deadline = wait.deadline;
        self.journal().waits.insert(place.to_owned(), wait);
        Err(Halt::Suspended { deadline })
    }

    async fn map(
        &self,
        items: &[Value],
        selector: &Template,
        concurrency: usize,
        processor: &Definition,
        place: &str,
        input: &Value,
    ) -> Result<Value, Halt> {
        let iterations = (0..items.len()).map(|index| async move {
            let outcome = async {
                self.record_events(2)?;
                let input = selector.fill(input, Some((MAP_ITEM, &items[index]))).map_err(Halt::runtime)?;
                self.branch(processor, format!("{place}/{index}/"), input).await
            };
            (index, outcome.await)
        });
        // More iterations than that would only hold more chunks in memory.
        let mut iterations = stream::iter(iterations).buffer_unordered(concurrency.min(cores() + 2));
        let mut outputs = vec![Value::Null; items.len()];
        let mut deadlines = Vec::new();
        while let Some((index, outcome)) = iterations.next().await {
            match outcome {
                Ok(output) => outputs[index] = output,
                Err(Halt::Suspended { deadline }) => deadlines.push(deadline),
                Err(halt) => return Err(halt),
            }
        }
        deadlines.into_iter().min().map_or(Ok(outputs.into()), |deadline| Err(Halt::Suspended { deadline }))
    }

    fn record_events(&self, count: usize) -> Result<(), Halt> {
        let mut journal = self.journal();
        journal.history_events += count;
        if journal.history_events > limits::HISTORY_EVENTS {
            return Err(Halt::runtime("the execution's history is full".into()));
        }
        Ok(())
    }

    async fn save(&self) -> Result<(), Halt> {
        self.is_stored.store(true, Ordering::Relaxed);
        let saving = self.execution.save(&self.journal());
        saving.await.map_err(Halt::Store)
    }

    fn journal(&self) -> MutexGuard<'_, Journal> {
        self.journal.lock().expect("journal updates do not panic")
    }
}

fn place_result(path: Option<&Path>, input: Value, result: Value) -> Result<Value, Halt> {
    let placed = Path::place(path, input, result).map_err(Halt::runtime)?;
    // Only a result set inside the input can make a payload that has not been measured.
    if path.is_some() { within_limit(placed) } else { Ok(placed) }
}

fn within_limit(payload: Value) -> Result<Value, Halt> {
    let fits = |bytes| bytes <= limits::STATE_PAYLOAD_BYTES;
    if fits(most_bytes(&payload)) || fits(payload.to_string().len()) {
        Ok(payload)
    } else {
        Err(Halt::error(DATA_LIMIT, "a state's payload is larger than 256 KiB"))
    }
}

/// An upper bound of its length as JSON, which is much quicker to find than the length.
fn most_bytes(value: &Value) -> usize {
    let of_text = |text: &str| r"\u0000".len() * text.len() + 4;
    match value {
        Value::String(text) => of_text(text),
        Value::Array(items) => items.iter().map(most_bytes).sum::<usize>() + 4,
        Value::Object(fields) => {
            fields.iter().map(|(name, value)| of_text(name) + most_bytes(value)).sum::<usize>() + 4
        }
        _ => 32,
    }
}

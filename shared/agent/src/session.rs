//! One task's calls of models and tools. Each is reserved before it is made and recorded after, so a task that starts
//! again pays for none twice.

use std::{
    collections::HashSet,
    time::{Duration, Instant},
};

use serde::{Serialize, de::DeserializeOwned};
use serde_json::{json, value::RawValue};
use vouch_core::{
    Activity, Budget, Digest, JobRef, Queue, Spend, StoreError,
    ports::{Call, Meter},
};
use vouch_telemetry::{Kind, Metric, Span, annotate_list, gen_ai};

use crate::{
    Gateway, Model, Tool, Toolbox,
    chat::{CallError, Reply, Request, ToolCall},
    observation,
    schema::Schema,
};

/// What one short document may cost, whatever its job's budget is.
pub const CALLS_PER_PART: usize = 8;
/// Fewer than any tokenizer's average, so that a reservation is not too small.
const BYTES_PER_TOKEN: usize = 2;
/// The longest `Retry-After` that is waited out on the spot.
const LONGEST_PAUSE: Duration = Duration::from_secs(20);
/// After this, a task on a queue goes on under a new message.
const TIME_SLICE: Duration = Duration::from_secs(60);
const TRIES_WITHOUT_A_QUEUE: u32 = 4;
const TOOL_GRACE: Duration = Duration::from_millis(500);
const MOST_TOOL_BYTES: usize = 6_000;

/// Why a task cannot go on now. It can later, from its recorded calls.
#[derive(Debug, thiserror::Error)]
pub enum Halt {
    #[error("{0}")]
    Unavailable(String),
    #[error("the task has used its slice of time")]
    Paused,
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// Why a call has no reply, and never will.
pub(crate) enum Denial {
    /// By the provider. Another model may still answer.
    Refused(String),
    OverBudget(String),
}

/// The step that a task belongs to.
pub struct Caller {
    pub job: JobRef,
    pub step: String,
}

pub struct Session<'a> {
    gateway: &'a Gateway,
    meter: &'a dyn Meter,
    pub(crate) budget: &'a Budget,
    caller: Option<Caller>,
    /// `None` where no queue would repeat or continue the task.
    queued_since: Option<Instant>,
    allowance: usize,
    made: HashSet<Digest>,
}

impl<'a> Session<'a> {
    /// `caller` is `None` for a command that stores nothing.
    pub fn new(gateway: &'a Gateway, meter: &'a dyn Meter, budget: &'a Budget, caller: Option<Caller>) -> Self {
        let queued_since = caller.as_ref().map(|_| Instant::now());
        Self { gateway, meter, budget, caller, queued_since, allowance: CALLS_PER_PART, made: HashSet::new() }
    }

    /// Sets how many calls the task may make in all.
    pub fn allow(&mut self, calls: usize) {
        self.allowance = calls;
    }

    pub fn may_retry(&self) -> bool {
        self.budget.max_retries > Some(0)
    }

    pub(crate) fn calls_made(&self) -> usize {
        self.made.len()
    }

    pub(crate) fn calls_left(&self) -> usize {
        self.allowance.saturating_sub(self.made.len())
    }

    /// Those that this process has and the job's policy names, the first choice first.
    pub(crate) fn models(&self) -> Vec<&'a Model> {
        self.gateway.models.iter().filter(|model| self.budget.allows(&model.route())).collect()
    }

    async fn recall<T: DeserializeOwned>(&self, key: &Digest) -> Result<Option<T>, StoreError> {
        let parse = |json: Box<RawValue>| {
            serde_json::from_str(json.get()).map_err(|error| StoreError::Unreadable(error.to_string()))
        };
        self.meter.recall(key).await?.map(parse).transpose()
    }

    pub(crate) async fn call(
        &mut self,
        model: &Model,
        request: &Request<'_>,
        is_retry: bool,
    ) -> Result<Result<Reply, Denial>, Halt> {
        let json = to_json(&(&model.name, request));
        let key = Digest::of(json.get());
        if !self.made.contains(&key) && self.calls_left() == 0 {
            return Ok(Err(Denial::OverBudget(format!(
                "the limit of {} calls for this task was reached",
                self.allowance
            ))));
        }
        let answer = match self.recall(&key).await? {
            Some(recorded) => Result::map(recorded, |reply| Reply { is_recalled: true, ..reply }),
            None if self.queued_since.is_some_and(|since| since.elapsed() > TIME_SLICE) && !self.made.is_empty() => {
                return Err(Halt::Paused);
            }
            None => {
                let most = (json.get().len().div_ceil(BYTES_PER_TOKEN) as u32, request.max_tokens);
                match self.pay_for(model, request, &key, most, is_retry).await? {
                    Ok(answer) => answer,
                    Err(limit) => return Ok(Err(Denial::OverBudget(format!("the limit {limit} was reached")))),
                }
            }
        };
        self.made.insert(key);
        Ok(answer.map_err(Denial::Refused))
    }

    /// The inner error is the provider's refusal, and the outer one names a limit.
    async fn pay_for(
        &self,
        model: &Model,
        request: &Request<'_>,
        key: &Digest,
        most: (u32, u32),
        is_retry: bool,
    ) -> Result<Result<Result<Reply, String>, &'static str>, Halt> {
        let spend = |tokens: (u32, u32)| Spend {
            model_calls: 1,
            retries: is_retry.into(),
            tokens: i64::from(tokens.0) + i64::from(tokens.1),
            micro_usd: model.cost(tokens),
            ..Spend::default()
        };
        let (reserved, mut tries, prompt) =
            (spend(most), 0, format!("{}@{}", request.schema_name, request.prompt_version));
        let name = format!("{} {prompt}", model.name);
        loop {
            if let Err(limit) = self.meter.reserve(reserved).await? {
                return Ok(Err(limit));
            }
            let (job, started) = (self.caller.as_ref().map(|caller| &caller.job), Instant::now());
            let outcome = observation::chat(
                model,
                request,
                is_retry,
                self.gateway.call(model, request, job, self.budget.call_time()),
            )
            .await;
            self.log(model, &prompt, &outcome);
            let call = |activity, used| Call { activity, name: &name, took: started.elapsed(), reserved, used };
            let (used, answer) =
                match outcome {
                    Ok(reply) if reply.tokens == Some((0, 0)) && reply.text.is_empty() && reply.calls.is_empty() => {
                        (Spend::default(), Ok(reply))
                    }
                    Ok(reply) => (
                        spend(reply.tokens.unwrap_or((
                            most.0,
                            reply.text.len().div_ceil(BYTES_PER_TOKEN).min(most.1 as usize) as u32,
                        ))),
                        Ok(reply),
                    ),
                    Err(CallError::Refused(cause)) => {
                        (Spend::default(), Err(format!("{} refused the call: {cause}", model.name)))
                    }
                    Err(CallError::Unavailable { cause, retry_after, may_be_billed }) => {
                        self.meter
                            .settle(
                                call(Activity::ModelOutage, if may_be_billed { reserved } else { Spend::default() }),
                                None,
                            )
                            .await?;
                        tries += 1;
                        let is_last = self.queued_since.is_some() || tries == TRIES_WITHOUT_A_QUEUE;
                        let own_pause = if is_last { Duration::ZERO } else { Queue::Model.backoff(tries) };
                        tokio::time::sleep(retry_after.unwrap_or_default().min(LONGEST_PAUSE).max(own_pause)).await;
                        if is_last {
                            return Err(Halt::Unavailable(format!("the model {} is unavailable: {cause}", model.id)));
                        }
                        continue;
                    }
                };
            let activity = if is_retry { Activity::ModelRetry } else { Activity::ModelCall };
            self.meter.settle(call(activity, used), Some((key, to_json(&answer)))).await?;
            return Ok(Ok(answer));
        }
    }

    fn log(&self, model: &Model, prompt: &str, outcome: &Result<Reply, CallError>) {
        let (job, reply) = (self.caller.as_ref().map(|caller| &caller.job), outcome.as_ref().ok());
        let status = match outcome {
            Ok(reply) => observation::status(reply),
            Err(CallError::Refused(_)) => "refused",
            Err(CallError::Unavailable { .. }) => "unavailable",
        };
        tracing::info!(
            job_id = job.map(|job| job.job_id.as_str()),
            trace_id = job.map(|job| job.traceparent.trace_id()),
            step = self.caller.as_ref().map(|caller| &*caller.step),
            attempt = job.map(|job| job.attempt),
            model = model.name,
            model_version = format!("{:.100}", reply.and_then(|reply| reply.model.as_ref()).unwrap_or(&model.id)),
            prompt,
            tokens = reply.and_then(|reply| reply.tokens).map(|(input, output)| input.saturating_add(output)),
            status,
            "model call"
        );
    }

    /// What the model is told. `turn` tells this call from an equal one in another conversation.
    pub(crate) async fn use_tool(
        &self,
        toolbox: &dyn Toolbox,
        call: &ToolCall,
        turn: (&Digest, usize),
    ) -> Result<Result<String, Denial>, Halt> {
        let key = Digest::of_json(&(turn, call));
        if let Some(recorded) = self.recall(&key).await? {
            return Ok(Ok(recorded));
        }
        let one = Spend { tool_calls: 1, ..Spend::default() };
        if let Err(limit) = self.meter.reserve(one).await? {
            return Ok(Err(Denial::OverBudget(format!("the limit {limit} was reached"))));
        }
        // A name that the model made up could hold anything.
        let tool = toolbox.tools().into_iter().find(|tool| tool.name == call.name);
        let (name, started) = (tool.map_or("unknown", |tool| tool.name), Instant::now());
        let span = Span::child(Kind::Internal, format_args!("execute_tool {name}"));
        span.text(gen_ai::OPERATION, "execute_tool").text(gen_ai::TOOL_NAME, name);
        let result = match span.run(self.run_tool(toolbox, tool, call)).await?.inspect_err(|_| span.fail("tool_error"))
        {
            Ok(mut found) => {
                while to_json(&found).get().len() > MOST_TOOL_BYTES {
                    found.results.pop();
                    found.is_partial = true;
                }
                json!(found)
            }
            Err(error) => json!({ "error": error }),
        };
        drop(span);
        let made = Call { activity: Activity::ToolCall, name, took: started.elapsed(), reserved: one, used: one };
        self.meter.settle(made, Some((&key, to_json(&result.to_string())))).await?;
        Ok(Ok(result.to_string()))
    }

    async fn run_tool(
        &self,
        toolbox: &dyn Toolbox,
        tool: Option<Tool>,
        call: &ToolCall,
    ) -> Result<Result<crate::Found, String>, StoreError> {
        let Some(tool) = tool else {
            return Ok(Err("there is no such tool".into()));
        };
        let schema = Schema::new(tool.schema()).map_err(StoreError::Refused)?;
        let arguments = match schema.read(&call.arguments, Default::default()) {
            Ok(arguments) => arguments,
            Err(errors) => return Ok(Err(errors.join("; "))),
        };
        let (argument, time) = (arguments[tool.argument].as_str().unwrap_or_default(), self.budget.tool_time());
        match tokio::time::timeout(time + TOOL_GRACE, toolbox.run(tool.name, argument, Instant::now() + time)).await {
            Ok(found) => found.inspect(|found| annotate_list("vouch.retrieval.scores", found.scores.clone())).map(Ok),
            Err(_) => {
                Metric::Timeouts.count(&["tool"]);
                Ok(Err(format!("the tool did not answer within {} seconds", time.as_secs())))
            }
        }
    }
}

fn to_json(value: &impl Serialize) -> Box<RawValue> {
    serde_json::value::to_raw_value(value).expect("calls have string keys")
}

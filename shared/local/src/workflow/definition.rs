//! Loads a definition, and refuses every feature that the interpreter does not implement.

use std::{collections::BTreeMap, time::Duration};

use serde::Deserialize;
use serde_json::Value;

use super::paths::{Path, Template};

const WAIT_FOR_TOKEN: &str = "arn:aws:states:::lambda:invoke.waitForTaskToken";
pub(super) const TIMEOUT: &str = "States.Timeout";
pub(super) const RUNTIME: &str = "States.Runtime";
pub(super) const DATA_LIMIT: &str = "States.DataLimitExceeded";

#[derive(Debug, thiserror::Error)]
#[error("the state machine definition is not supported: {0}")]
pub struct InvalidDefinition(String);

#[derive(Debug, Deserialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
pub struct Definition {
    #[serde(rename = "Comment")]
    _comment: Option<String>,
    #[serde(rename = "ProcessorConfig")]
    _config: Option<ProcessorConfig>,
    pub(super) start_at: String,
    pub(super) states: BTreeMap<String, State>,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "Mode")]
enum ProcessorConfig {
    #[serde(rename = "INLINE")]
    Inline,
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "WrittenState")]
pub(super) struct State {
    pub action: Action,
    pub result_path: Option<Path>,
    pub retry: Vec<Retrier>,
    pub catch: Vec<Catcher>,
    /// `None` ends the branch.
    pub next: Option<String>,
}

#[derive(Debug)]
pub(super) enum Action {
    Call(Call),
    AwaitToken { call: Call, timeout: Duration },
    Map { items: Path, selector: Template, concurrency: usize, processor: Definition },
    Succeed,
    Fail { error: String, cause: String },
}

#[derive(Debug)]
pub(super) struct Call {
    pub handler: String,
    pub payload: Template,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
pub(super) struct Retrier {
    pub error_equals: ErrorNames,
    interval_seconds: u32,
    backoff_rate: u32,
    max_delay_seconds: Option<u32>,
    pub max_attempts: u32,
    pub jitter_strategy: Option<Jitter>,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub(super) enum Jitter {
    Full,
    None,
}

impl Retrier {
    /// The delay, before jitter, after `retries` earlier retries.
    pub fn delay(&self, retries: u32) -> Duration {
        let seconds = self.interval_seconds.saturating_mul(self.backoff_rate.saturating_pow(retries));
        Duration::from_secs(seconds.min(self.max_delay_seconds.unwrap_or(u32::MAX)).into())
    }
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
pub(super) struct Catcher {
    pub error_equals: ErrorNames,
    #[serde(default = "Path::root")]
    pub result_path: Option<Path>,
    pub next: String,
}

#[derive(Debug, Deserialize)]
pub(super) struct ErrorNames(Vec<String>);

impl ErrorNames {
    pub fn matches(&self, error: &str) -> bool {
        error != RUNTIME
            && self.0.iter().any(|name| match name.as_str() {
                "States.ALL" => error != DATA_LIMIT,
                "States.TaskFailed" => error != DATA_LIMIT && error != TIMEOUT,
                name => name == error,
            })
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct WrittenState {
    #[serde(rename = "Comment")]
    _comment: Option<String>,
    #[serde(default = "Path::root")]
    result_path: Option<Path>,
    #[serde(default)]
    retry: Vec<Retrier>,
    #[serde(default)]
    catch: Vec<Catcher>,
    next: Option<String>,
    #[serde(default)]
    end: bool,
    #[serde(flatten)]
    action: Value,
}

#[derive(Deserialize)]
#[serde(tag = "Type", rename_all_fields = "PascalCase", deny_unknown_fields)]
enum WrittenAction {
    Task { resource: String, parameters: Value, timeout_seconds: Option<u64> },
    Map { items_path: Path, item_selector: Template, max_concurrency: usize, item_processor: Definition },
    Succeed {},
    Fail { error: String, cause: String },
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
struct Invocation {
    function_name: String,
    payload: Template,
}

impl TryFrom<WrittenState> for State {
    type Error = String;

    fn try_from(state: WrittenState) -> Result<Self, String> {
        let action = match serde_json::from_value(state.action).map_err(|error| error.to_string())? {
            WrittenAction::Task { resource, parameters, timeout_seconds } => {
                task(&resource, parameters, timeout_seconds)?
            }
            WrittenAction::Map { .. } if !state.retry.is_empty() => return Err("Retry on a Map".into()),
            WrittenAction::Map { max_concurrency: 0, .. } => return Err("a Map without a concurrency limit".into()),
            WrittenAction::Map { items_path, item_selector, max_concurrency, item_processor } => Action::Map {
                items: items_path,
                selector: item_selector,
                concurrency: max_concurrency,
                processor: item_processor,
            },
            WrittenAction::Succeed {} => Action::Succeed,
            WrittenAction::Fail { error, cause } => Action::Fail { error, cause },
        };
        let exits = usize::from(state.end) + usize::from(state.next.is_some());
        if exits != usize::from(!matches!(action, Action::Succeed | Action::Fail { .. })) {
            return Err("a Task or Map needs either Next or End, and other states neither".into());
        }
        Ok(Self { action, result_path: state.result_path, retry: state.retry, catch: state.catch, next: state.next })
    }
}

fn task(resource: &str, parameters: Value, timeout_seconds: Option<u64>) -> Result<Action, String> {
    match (resource, timeout_seconds) {
        (WAIT_FOR_TOKEN, Some(seconds)) => {
            let invocation: Invocation = serde_json::from_value(parameters).map_err(|error| error.to_string())?;
            let call = Call { handler: handler(&invocation.function_name)?, payload: invocation.payload };
            Ok(Action::AwaitToken { call, timeout: Duration::from_secs(seconds) })
        }
        (WAIT_FOR_TOKEN, None) => Err("a wait without TimeoutSeconds".into()),
        (_, Some(_)) => Err("TimeoutSeconds on a Task that does not wait".into()),
        (_, None) => Ok(Action::Call(Call { handler: handler(resource)?, payload: parameters.try_into()? })),
    }
}

/// SAM replaces `${name}` with the function's ARN. Here it names the handler.
fn handler(resource: &str) -> Result<String, String> {
    let name = resource.strip_prefix("${").and_then(|rest| rest.strip_suffix('}'));
    name.map(str::to_owned).ok_or_else(|| format!("the resource `{resource}`"))
}

impl Definition {
    pub fn parse(source: &str) -> Result<Self, InvalidDefinition> {
        let definition: Self = serde_json::from_str(source).map_err(|error| InvalidDefinition(error.to_string()))?;
        definition.check_targets()?;
        Ok(definition)
    }

    fn check_targets(&self) -> Result<(), InvalidDefinition> {
        let exits =
            self.states.values().flat_map(|state| state.catch.iter().map(|catcher| &catcher.next).chain(&state.next));
        if let Some(missing) = exits.chain([&self.start_at]).find(|name| !self.states.contains_key(*name)) {
            return Err(InvalidDefinition(format!("there is no state `{missing}`")));
        }
        self.states.values().try_for_each(|state| match &state.action {
            Action::Map { processor, .. } => processor.check_targets(),
            _ => Ok(()),
        })
    }
}

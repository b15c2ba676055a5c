//! What a job may spend on models, and what it has spent.

use std::{
    collections::BTreeMap,
    ops::{Add, Sub},
    time::Duration,
};

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Leaves a worker time to record the answer before Lambda ends it.
const LONGEST_CALL_SECONDS: u32 = 780;
const MOST_RETRIES: u32 = 5;

/// A job gets the lower of its request's value and its workspace's, or of the default.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Budget {
    /// By default 2,000.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_model_calls: Option<u32>,
    /// By default 4,000.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_tool_calls: Option<u32>,
    /// How often one model is asked again after an answer that failed its checks. By default 2.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_retries: Option<u32>,
    /// Input and output together. By default 5 million.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_tokens: Option<u32>,
    /// By default 25.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub max_cost_usd: Option<Decimal>,
    /// For one call of a tool. By default 10.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_tool_seconds: Option<u32>,
    /// For one call of a model. By default 300.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_call_seconds: Option<u32>,
    /// The models that may be called. By default the server's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub models: Option<Vec<String>>,
    /// Where they may be called, as `https://host:port`. By default the server's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub endpoints: Option<Vec<String>>,
    /// Flattening hides unknown keys from the API's own check, so they are gathered here and refused.
    #[serde(flatten, skip_serializing)]
    #[schema(ignore)]
    unknown: BTreeMap<String, serde_json::Value>,
}

/// A model as a server has it set up.
#[derive(Debug, Clone, PartialEq)]
pub struct Route {
    pub model: String,
    pub endpoint: String,
}

/// The lower of two limits, of which either may be absent.
pub(crate) fn lower<T: Ord>(one: Option<T>, other: Option<T>) -> Option<T> {
    one.into_iter().chain(other).min()
}

/// What two lists both allow, where an absent list allows everything.
pub(crate) fn common(one: Option<Vec<String>>, other: Option<Vec<String>>) -> Option<Vec<String>> {
    match (one, other) {
        (Some(one), Some(other)) => Some(one.into_iter().filter(|name| other.contains(name)).collect()),
        (one, other) => one.or(other),
    }
}

impl Budget {
    /// This request's budget under a workspace's, with every value filled in. Without routes nothing can be spent, and
    /// nothing needs filling in.
    pub fn frozen(self, workspace: Budget, routes: &[Route]) -> Budget {
        if routes.is_empty() {
            return Budget { models: None, endpoints: None, ..self };
        }
        let listed = |name: fn(&Route) -> &String| {
            let mut names: Vec<String> = routes.iter().map(name).cloned().collect();
            names.dedup();
            Some(names)
        };
        Budget {
            max_model_calls: lower(self.max_model_calls, workspace.max_model_calls.or(Some(2_000))),
            max_tool_calls: lower(self.max_tool_calls, workspace.max_tool_calls.or(Some(4_000))),
            max_retries: lower(self.max_retries, workspace.max_retries.or(Some(2))),
            max_tokens: lower(self.max_tokens, workspace.max_tokens.or(Some(5_000_000))),
            max_cost_usd: lower(self.max_cost_usd, workspace.max_cost_usd.or(Some(25.into()))),
            max_tool_seconds: lower(self.max_tool_seconds, workspace.max_tool_seconds.or(Some(10))),
            max_call_seconds: lower(self.max_call_seconds, workspace.max_call_seconds.or(Some(300))),
            models: common(listed(|route| &route.model), common(self.models, workspace.models)),
            endpoints: common(listed(|route| &route.endpoint), common(self.endpoints, workspace.endpoints)),
            unknown: BTreeMap::new(),
        }
    }

    pub(crate) fn check(&self) -> Result<(), String> {
        let times = [("max_tool_seconds", self.max_tool_seconds), ("max_call_seconds", self.max_call_seconds)];
        let is_long = |list: &Vec<String>| list.len() > 16 || list.iter().any(|name| name.len() > 256);
        match times.iter().find(|(_, time)| time.is_some_and(|time| !(1..=LONGEST_CALL_SECONDS).contains(&time))) {
            Some((name, _)) => Err(format!("policy.{name} must be from 1 to {LONGEST_CALL_SECONDS}")),
            None if let Some(key) = self.unknown.keys().next() => Err(format!("policy.{key}: unknown field")),
            None if self.max_retries > Some(MOST_RETRIES) => {
                Err(format!("policy.max_retries must be at most {MOST_RETRIES}"))
            }
            None if self.max_cost_usd.is_some_and(|cost| cost < Decimal::ZERO) => {
                Err("policy.max_cost_usd must not be negative".into())
            }
            None if self.models.iter().chain(&self.endpoints).any(is_long) => {
                Err("policy.models and policy.endpoints each have at most 16 names of 256 bytes".into())
            }
            None => Ok(()),
        }
    }

    /// Of a frozen budget.
    pub fn has_models(&self) -> bool {
        self.models.as_ref().is_some_and(|models| !models.is_empty())
    }

    pub fn allows(&self, route: &Route) -> bool {
        let has = |list: &Option<Vec<String>>, name| list.as_ref().is_some_and(|list| list.contains(name));
        has(&self.models, &route.model) && has(&self.endpoints, &route.endpoint)
    }

    pub fn tool_time(&self) -> Duration {
        Duration::from_secs(self.max_tool_seconds.unwrap_or_default().into())
    }

    pub fn call_time(&self) -> Duration {
        Duration::from_secs(self.max_call_seconds.unwrap_or_default().into())
    }

    /// Retries are bounded for each question, and not for the job.
    pub fn limits(&self) -> Spend {
        let count = |limit: Option<u32>| limit.map_or(0, i64::from);
        let cost = self.max_cost_usd.unwrap_or_default().saturating_mul(Decimal::from(Spend::MICROS));
        Spend {
            model_calls: count(self.max_model_calls),
            tool_calls: count(self.max_tool_calls),
            retries: i64::MAX / 2,
            tokens: count(self.max_tokens),
            micro_usd: cost.try_into().unwrap_or(i64::MAX / 2),
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Spend {
    pub model_calls: i64,
    pub tool_calls: i64,
    pub retries: i64,
    pub tokens: i64,
    pub micro_usd: i64,
}

impl Spend {
    const MICROS: i64 = 1_000_000;
    /// The policy's name for the limit on each of [`Spend::counts`].
    pub const LIMITS: [&str; 5] = ["max_model_calls", "max_tool_calls", "max_retries", "max_tokens", "max_cost_usd"];

    pub fn counts(self) -> [i64; 5] {
        [self.model_calls, self.tool_calls, self.retries, self.tokens, self.micro_usd]
    }

    pub fn of_counts([model_calls, tool_calls, retries, tokens, micro_usd]: [i64; 5]) -> Spend {
        Spend { model_calls, tool_calls, retries, tokens, micro_usd }
    }

    pub fn cost_usd(self) -> Decimal {
        Decimal::new(self.micro_usd, 6).normalize()
    }

    /// The name of a limit that `more` would pass.
    pub fn passes(self, more: Spend, limits: Spend) -> Option<&'static str> {
        let is_over =
            |at: &usize| more.counts()[*at] > 0 && self.counts()[*at] + more.counts()[*at] > limits.counts()[*at];
        (0..Self::LIMITS.len()).find(is_over).map(|at| Self::LIMITS[at])
    }
}

impl Add for Spend {
    type Output = Spend;

    fn add(self, other: Spend) -> Spend {
        Spend::of_counts(std::array::from_fn(|at| self.counts()[at] + other.counts()[at]))
    }
}

impl Sub for Spend {
    type Output = Spend;

    fn sub(self, other: Spend) -> Spend {
        Spend::of_counts(std::array::from_fn(|at| self.counts()[at] - other.counts()[at]))
    }
}

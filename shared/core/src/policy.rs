//! What a job may do and how long it may take. Frozen at submission.

use std::time::Duration;

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Budget, Route,
    budget::{common, lower},
};

const DAY: u32 = 86_400;
/// Several reviews of this length fit into the year that an execution may last.
const LONGEST_SECONDS: u32 = 90 * DAY;

/// A value that is left out comes from the workspace's policy, else from the default.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Policy {
    /// From submission or redrive, without the time in review. By default six hours.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_running_seconds: Option<u32>,
    #[serde(flatten)]
    pub budget: Budget,
    /// Such as `German`. With it, a model writes the summary in that language.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary_language: Option<String>,
    /// The tools that steps may use. By default all of the analysis's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tools: Option<Vec<String>>,
    /// A finding of less than this, in its own currency, is minor: it is listed, and changes no verdict.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub minimum_amount: Option<Decimal>,
    pub review: ReviewPolicy,
}

/// The deadlines count from the start of the review.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct ReviewPolicy {
    /// By default one day.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remind_after_seconds: Option<u32>,
    /// By default two days.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub escalate_after_seconds: Option<u32>,
    /// By default seven days.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expire_after_seconds: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on_expiry: Option<OnExpiry>,
    /// The second address. Without it, the escalation goes where the reminder went.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub escalation_url: Option<String>,
    /// A job's overcharge above this, in any one currency, needs a person's approval.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub above_overcharge: Option<Decimal>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum OnExpiry {
    /// Leave the open documents out, and finish the rest.
    Complete,
    Fail,
}

fn seconds(chosen: Option<u32>, default: u32) -> Duration {
    Duration::from_secs(chosen.unwrap_or(default).into())
}

impl Policy {
    /// This request's policy under a workspace's, whose limits it can lower and never raise.
    pub fn frozen(self, defaults: Self, routes: &[Route]) -> Self {
        let (own, other) = (self.review, defaults.review);
        Self {
            max_running_seconds: lower(self.max_running_seconds, defaults.max_running_seconds),
            budget: self.budget.frozen(defaults.budget, routes),
            summary_language: self.summary_language.or(defaults.summary_language),
            tools: common(self.tools, defaults.tools),
            minimum_amount: self.minimum_amount.or(defaults.minimum_amount),
            review: ReviewPolicy {
                remind_after_seconds: own.remind_after_seconds.or(other.remind_after_seconds),
                escalate_after_seconds: own.escalate_after_seconds.or(other.escalate_after_seconds),
                expire_after_seconds: own.expire_after_seconds.or(other.expire_after_seconds),
                on_expiry: own.on_expiry.or(other.on_expiry),
                escalation_url: own.escalation_url.or(other.escalation_url),
                above_overcharge: own.above_overcharge.or(other.above_overcharge),
            },
        }
    }

    pub fn check(&self) -> Result<(), String> {
        let times = [
            ("max_running_seconds", self.max_running_seconds),
            ("review.remind_after_seconds", self.review.remind_after_seconds),
            ("review.escalate_after_seconds", self.review.escalate_after_seconds),
            ("review.expire_after_seconds", self.review.expire_after_seconds),
        ];
        if let Some((name, _)) =
            times.iter().find(|(_, time)| time.is_some_and(|time| !(1..=LONGEST_SECONDS).contains(&time)))
        {
            return Err(format!("policy.{name} must be from 1 to {LONGEST_SECONDS}"));
        }
        for (name, amount) in
            [("review.above_overcharge", self.review.above_overcharge), ("minimum_amount", self.minimum_amount)]
        {
            if amount.is_some_and(|amount| amount < Decimal::ZERO) {
                return Err(format!("policy.{name} must not be negative"));
            }
        }
        let is_name = |language: &String| {
            (2..=40).contains(&language.len()) && language.chars().all(|c| c.is_alphabetic() || " -".contains(c))
        };
        if !self.summary_language.iter().all(is_name) {
            return Err("policy.summary_language must be the name or the code of a language".into());
        }
        self.budget.check()
    }

    pub fn allows_tool(&self, tool: &str) -> bool {
        self.tools.as_ref().is_none_or(|allowed| allowed.iter().any(|name| name == tool))
    }

    pub fn max_running(&self) -> Duration {
        seconds(self.max_running_seconds, DAY / 4)
    }
}

impl ReviewPolicy {
    pub fn remind_after(&self) -> Duration {
        seconds(self.remind_after_seconds, DAY)
    }

    pub fn escalate_after(&self) -> Duration {
        seconds(self.escalate_after_seconds, 2 * DAY)
    }

    pub fn expire_after(&self) -> Duration {
        seconds(self.expire_after_seconds, 7 * DAY)
    }
}

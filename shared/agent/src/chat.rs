//! One call of a model, in the terms that every provider has.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Tool;

#[derive(Serialize)]
pub(crate) struct Request<'a> {
    pub system: &'a str,
    pub messages: &'a [Message],
    pub schema_name: &'a str,
    pub schema: &'a Value,
    pub tools: &'a [Tool],
    pub max_tokens: u32,
    /// Not part of what a recorded call is known by, since the text of the prompt is.
    #[serde(skip)]
    pub prompt_version: &'a str,
}

#[derive(Clone, Serialize)]
pub(crate) enum Message {
    User(String),
    Assistant {
        text: String,
        calls: Vec<ToolCall>,
    },
    /// By the id of each call.
    ToolResults(Vec<(String, String)>),
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ToolCall {
    pub id: String,
    pub name: String,
    /// JSON, as the model wrote it.
    pub arguments: String,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Stop {
    Finished,
    /// The answer or the question met a limit on tokens.
    TooLong,
    /// By a filter, or for a reason that nobody here knows.
    Interrupted,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Reply {
    pub text: String,
    pub calls: Vec<ToolCall>,
    pub stop: Stop,
    /// Input and output, if the provider counted them.
    pub tokens: Option<(u32, u32)>,
    /// The version that answered, if the provider names it.
    #[serde(default)]
    pub model: Option<String>,
    /// It was recorded earlier, and so has been counted.
    #[serde(skip)]
    pub is_recalled: bool,
}

pub(crate) enum CallError {
    /// Worth another try. A call that got no answer at all may have been billed.
    Unavailable { cause: String, retry_after: Option<Duration>, may_be_billed: bool },
    /// The same request will always be refused.
    Refused(String),
}

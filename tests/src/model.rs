//! A model server that follows scripts. It speaks Chat Completions, Messages and Converse, as their makers document
//! them, and refuses a request that lacks what they require.

use std::sync::{Arc, LazyLock, Mutex};

use axum::{
    Json, Router,
    http::{HeaderMap, StatusCode, Uri},
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};
use vouch_core::clock::{Entropy, SystemEntropy};

use crate::server::serve_for_all_tests;

pub const KEY: &str = "key-of-the-scripted-model";
/// What each answer reports as used.
const TOKENS: (u32, u32) = (1_000, 200);

#[derive(Clone, Debug)]
pub struct Call {
    /// The first model's name has `small` in it.
    pub is_strong: bool,
    /// The name of the answer's schema, where the protocol has one.
    pub task: String,
    pub system: String,
    /// The texts of all messages and tool results, in order.
    pub messages: Vec<String>,
    pub tools: Vec<String>,
    pub schema: Value,
    pub credential: String,
    pub traceparent: String,
    /// How many calls this script had before.
    pub number: usize,
}

impl Call {
    /// The number of the first line of the evidence that holds `text`.
    pub fn line_of(&self, text: &str) -> usize {
        let line =
            self.messages[0].lines().filter_map(|line| line.split_once("| ")).find(|(_, line)| line.contains(text));
        line.map_or(0, |(number, _)| number.parse().unwrap())
    }

    pub fn last(&self) -> &str {
        self.messages.last().unwrap()
    }
}

pub enum Say {
    Text(String),
    /// Stopped by the limit on tokens.
    Cut(String),
    Tool(&'static str, Value),
    Status(u16),
    Nothing,
}

impl From<Value> for Say {
    fn from(answer: Value) -> Say {
        Say::Text(answer.to_string())
    }
}

type Answers = Box<dyn Fn(&Call) -> Say + Send + Sync>;

/// It answers the calls that hold its marker.
pub struct Script {
    /// Letters only, and new for each script.
    pub marker: String,
    answers: Answers,
    calls: Mutex<Vec<Call>>,
}

static SCRIPTS: Mutex<Vec<Arc<Script>>> = Mutex::new(Vec::new());

pub static PORT: LazyLock<u16> =
    LazyLock::new(|| serve_for_all_tests("VOUCH_MODEL_URL", Router::new().fallback(answer)));

/// The environment of a process whose first and second models are scripted.
pub fn settings() -> Vec<(&'static str, String)> {
    let url = format!("http://127.0.0.1:{}/v1", *PORT);
    let fixed = [
        ("VOUCH_MODEL", "openai/small"),
        ("VOUCH_STRONG_MODEL", "anthropic/large"),
        ("VOUCH_EMBEDDING_MODEL", "openai/embedder"),
        ("VOUCH_MODEL_KEY", KEY),
        ("VOUCH_MODEL_URL", &url),
    ];
    fixed.map(|(name, value)| (name, value.to_owned())).into()
}

impl Script {
    pub fn new(answers: impl Fn(&Call) -> Say + Send + Sync + 'static) -> Arc<Script> {
        LazyLock::force(&PORT);
        let marker = SystemEntropy
            .hex(8)
            .bytes()
            .map(|digit| char::from(if digit.is_ascii_digit() { digit + 55 } else { digit }))
            .collect();
        let script = Arc::new(Script { marker, answers: Box::new(answers), calls: Mutex::default() });
        SCRIPTS.lock().unwrap().push(script.clone());
        script
    }

    pub fn calls(&self) -> Vec<Call> {
        self.calls.lock().unwrap().clone()
    }

    /// `small` or `large` for each call so far.
    pub fn models(&self) -> Vec<&'static str> {
        self.calls().iter().map(|call| if call.is_strong { "large" } else { "small" }).collect()
    }
}

#[derive(Clone, Copy)]
enum Protocol {
    Chat,
    Messages,
    Converse,
}

fn texts(content: &Value) -> String {
    match content {
        Value::String(text) => text.clone(),
        Value::Array(blocks) => blocks.iter().map(texts).collect(),
        Value::Object(block) => {
            ["text", "content", "toolResult"].iter().filter_map(|key| block.get(*key)).map(texts).collect()
        }
        _ => String::new(),
    }
}

fn parse(uri: &Uri, headers: &HeaderMap, body: &Value) -> Option<(Protocol, Call)> {
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let mut messages: Vec<String> =
        body["messages"].as_array()?.iter().map(|message| texts(&message["content"])).collect();
    let names = |tools: &Value, pointer| {
        tools
            .as_array()
            .into_iter()
            .flatten()
            .map(|tool| Some(tool.pointer(pointer)?.as_str()?.to_owned()))
            .collect::<Option<_>>()
    };
    let (protocol, system, schema, tools, credential) = match uri.path().rsplit('/').next()? {
        "completions" => {
            let schema = body.pointer("/response_format/json_schema/schema")?.clone();
            (
                Protocol::Chat,
                messages.remove(0),
                schema,
                names(&body["tools"], "/function/name")?,
                header("authorization")?.strip_prefix("Bearer ")?,
            )
        }
        "messages" => {
            header("anthropic-version").and(body["max_tokens"].as_u64())?;
            (
                Protocol::Messages,
                texts(&body["system"]),
                body.pointer("/output_config/format/schema")?.clone(),
                names(&body["tools"], "/name")?,
                header("x-api-key")?,
            )
        }
        "converse" => {
            let schema =
                body.pointer("/outputConfig/textFormat/structure/jsonSchema/schema")?.as_str()?.parse().ok()?;
            let signature = header("authorization").filter(|signature| {
                signature.contains("/bedrock/aws4_request") && header("x-amz-security-token").is_some()
            })?;
            (
                Protocol::Converse,
                texts(&body["system"]),
                schema,
                names(&body["toolConfig"]["tools"], "/toolSpec/name")?,
                signature,
            )
        }
        _ => return None,
    };
    let is_strong = !format!("{uri} {}", body["model"]).contains("small");
    let task = texts(&body["response_format"]["json_schema"]["name"]);
    Some((
        protocol,
        Call {
            is_strong,
            task,
            system,
            messages,
            tools,
            schema,
            credential: credential.into(),
            traceparent: header("traceparent").unwrap_or_default().into(),
            number: 0,
        },
    ))
}

/// The texts of each call for embeddings so far.
pub static EMBEDDED: Mutex<Vec<Vec<String>>> = Mutex::new(Vec::new());

/// Each dimension is a meaning, which several words have. The answers come in reverse, as their indexes allow.
fn embed(headers: &HeaderMap, body: &Value) -> Response {
    const MEANINGS: [[&str; 2]; 3] = [["toner", "ink"], ["paper", "stationery"], ["rate", "conversion"]];
    if headers.get("authorization").is_none_or(|value| *value != format!("Bearer {KEY}")) {
        return StatusCode::UNAUTHORIZED.into_response();
    }
    let inputs: Vec<String> = serde_json::from_value(body["input"].clone()).unwrap();
    let vector = |text: &String| {
        MEANINGS.map(|words| if words.iter().any(|word| text.to_lowercase().contains(word)) { 0.8 } else { 0.0 })
    };
    let data: Value = inputs
        .iter()
        .enumerate()
        .rev()
        .map(|(index, text)| json!({ "index": index, "embedding": vector(text) }))
        .collect();
    EMBEDDED.lock().unwrap().push(inputs);
    Json(json!({ "data": data })).into_response()
}

async fn answer(uri: Uri, headers: HeaderMap, Json(body): Json<Value>) -> Response {
    if uri.path().ends_with("/embeddings") {
        return embed(&headers, &body);
    }
    let whole = body.to_string();
    let script = SCRIPTS.lock().unwrap().iter().find(|script| whole.contains(&script.marker)).cloned();
    let Some((script, (protocol, mut call))) = script.zip(parse(&uri, &headers, &body)) else {
        return StatusCode::BAD_REQUEST.into_response();
    };
    {
        let mut calls = script.calls.lock().unwrap();
        call.number = calls.len();
        calls.push(call.clone());
    }
    let id = format!("call-{}", call.number);
    let (text, tool, stop) = match (script.answers)(&call) {
        Say::Text(text) => (text, None, ["stop", "end_turn"]),
        Say::Cut(text) => (text, None, ["length", "max_tokens"]),
        Say::Tool(name, input) => (String::new(), Some((name, input)), ["tool_calls", "tool_use"]),
        Say::Status(status) => return (StatusCode::from_u16(status).unwrap(), KEY).into_response(),
        Say::Nothing => std::future::pending().await,
    };
    Json(match protocol {
        Protocol::Chat => {
            let calls = tool.map(|(name, input)| json!([{ "id": id, "type": "function", "function": { "name": name, "arguments": input.to_string() } }]));
            let choice = json!({ "message": { "role": "assistant", "content": text, "tool_calls": calls }, "finish_reason": stop[0] });
            json!({ "model": "small-2026-01", "choices": [choice], "usage": { "prompt_tokens": TOKENS.0, "completion_tokens": TOKENS.1 } })
        }
        Protocol::Messages => {
            let block = tool.map_or(json!({ "type": "text", "text": text }), |(name, input)| json!({ "type": "tool_use", "id": id, "name": name, "input": input }));
            json!({ "content": [block], "stop_reason": stop[1], "usage": { "input_tokens": TOKENS.0, "output_tokens": TOKENS.1 } })
        }
        Protocol::Converse => {
            let block = tool.map_or(json!({ "text": text }), |(name, input)| json!({ "toolUse": { "toolUseId": id, "name": name, "input": input } }));
            json!({ "output": { "message": { "content": [block] } }, "stopReason": stop[1], "usage": { "inputTokens": TOKENS.0, "outputTokens": TOKENS.1 } })
        }
    })
    .into_response()
}

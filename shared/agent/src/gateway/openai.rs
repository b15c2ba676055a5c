//! Chat Completions, as OpenAI and the servers that copy it speak it.

use serde_json::{Value, json};

use super::{as_object, count, text};
use crate::{
    Model,
    chat::{Message, Reply, Request, Stop, ToolCall},
};

pub(super) fn request(model: &Model, request: &Request) -> (String, Value) {
    let mut messages = vec![json!({ "role": "system", "content": request.system })];
    for message in request.messages {
        let call = |call: &ToolCall| json!({ "id": call.id, "type": "function", "function": { "name": call.name, "arguments": as_object(&call.arguments).to_string() } });
        match message {
            Message::User(text) => messages.push(json!({ "role": "user", "content": text })),
            Message::Assistant { text, calls } if calls.is_empty() => messages.push(json!({ "role": "assistant", "content": text })),
            Message::Assistant { text, calls } => messages.push(json!({ "role": "assistant", "content": text, "tool_calls": calls.iter().map(call).collect::<Value>() })),
            Message::ToolResults(results) => messages.extend(results.iter().map(|(id, text)| json!({ "role": "tool", "tool_call_id": id, "content": text }))),
        }
    }
    let format = json!({ "type": "json_schema", "json_schema": { "name": request.schema_name, "strict": true, "schema": request.schema } });
    let mut body = json!({ "model": model.id, "messages": messages, "response_format": format });
    // OpenAI's newer models refuse both a temperature and the old name of the limit, which other servers need.
    if model.url.domain().is_some_and(|host| host == "api.openai.com" || host.ends_with(".azure.com")) {
        body["max_completion_tokens"] = request.max_tokens.into();
    } else {
        (body["max_tokens"], body["temperature"]) = (request.max_tokens.into(), 0.into());
    }
    if !request.tools.is_empty() {
        let tool = |tool: &crate::Tool| json!({ "type": "function", "function": { "name": tool.name, "description": tool.description, "parameters": tool.schema(), "strict": true } });
        body["tools"] = request.tools.iter().map(tool).collect();
    }
    ("chat/completions".into(), body)
}

pub(super) fn reply(body: &Value) -> Option<Reply> {
    let (choice, usage) = (body["choices"].get(0)?, &body["usage"]);
    let message = &choice["message"];
    let call = |call: &Value| {
        let arguments = &call["function"]["arguments"];
        ToolCall {
            id: text(&call["id"]),
            name: text(&call["function"]["name"]),
            arguments: arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned),
        }
    };
    Some(Reply {
        model: body["model"].as_str().map(str::to_owned),
        is_recalled: false,
        text: text(&message["content"]),
        calls: message["tool_calls"].as_array().into_iter().flatten().map(call).collect(),
        stop: match choice["finish_reason"].as_str() {
            Some("length") => Stop::TooLong,
            Some("stop" | "tool_calls") | None if !message["refusal"].is_string() => Stop::Finished,
            _ => Stop::Interrupted,
        },
        tokens: count(usage, &["prompt_tokens"]).zip(count(usage, &["completion_tokens"])),
    })
}

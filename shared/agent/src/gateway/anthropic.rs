//! Anthropic's Messages.

use serde_json::{Value, json};

use super::{as_object, count, text};
use crate::{
    Model,
    chat::{Message, Reply, Request, Stop, ToolCall},
};

pub(super) const VERSION: &str = "2023-06-01";

pub(super) fn request(model: &Model, request: &Request) -> (String, Value) {
    let message = |message: &Message| match message {
        Message::User(text) => json!({ "role": "user", "content": text }),
        Message::Assistant { text, calls } => {
            let said = (!text.trim().is_empty()).then(|| json!({ "type": "text", "text": text }));
            let called = calls.iter().map(|call| json!({ "type": "tool_use", "id": call.id, "name": call.name, "input": as_object(&call.arguments) }));
            json!({ "role": "assistant", "content": said.into_iter().chain(called).collect::<Value>() })
        }
        Message::ToolResults(results) => {
            let results =
                results.iter().map(|(id, text)| json!({ "type": "tool_result", "tool_use_id": id, "content": text }));
            json!({ "role": "user", "content": results.collect::<Value>() })
        }
    };
    let mut body = json!({
        "model": model.id, "max_tokens": request.max_tokens, "system": request.system,
        "messages": request.messages.iter().map(message).collect::<Value>(),
        "output_config": { "format": { "type": "json_schema", "schema": request.schema } },
    });
    if !request.tools.is_empty() {
        body["tools"] = request
            .tools
            .iter()
            .map(|tool| json!({ "name": tool.name, "description": tool.description, "input_schema": tool.schema() }))
            .collect();
    }
    (if model.url.path() == "/" { "v1/messages" } else { "messages" }.into(), body)
}

pub(super) fn reply(body: &Value) -> Option<Reply> {
    let (blocks, usage) = (body["content"].as_array()?, &body["usage"]);
    let of_type = |kind: &'static str| blocks.iter().filter(move |block| block["type"] == kind);
    Some(Reply {
        model: body["model"].as_str().map(str::to_owned),
        is_recalled: false,
        text: of_type("text").map(|block| text(&block["text"])).collect(),
        calls: of_type("tool_use")
            .map(|call| ToolCall {
                id: text(&call["id"]),
                name: text(&call["name"]),
                arguments: call["input"].to_string(),
            })
            .collect(),
        stop: stop(&body["stop_reason"]),
        tokens: count(usage, &["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"])
            .zip(count(usage, &["output_tokens"])),
    })
}

/// Bedrock has the same names.
pub(super) fn stop(reason: &Value) -> Stop {
    match reason.as_str() {
        Some("end_turn" | "tool_use" | "stop_sequence") => Stop::Finished,
        Some("max_tokens" | "model_context_window_exceeded") => Stop::TooLong,
        _ => Stop::Interrupted,
    }
}

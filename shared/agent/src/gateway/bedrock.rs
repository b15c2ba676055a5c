//! Bedrock's Converse. It goes over plain HTTP, so that the embedded binary needs no AWS SDK.

use std::{error::Error, time::SystemTime};

use aws_credential_types::Credentials;
use aws_sigv4::{
    http_request::{self, SignableBody, SignableRequest, SigningSettings},
    sign::v4,
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{anthropic::stop, as_object, count, text};
use crate::{
    Model,
    chat::{Message, Reply, Request, ToolCall},
};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

pub(super) fn request(model: &Model, request: &Request) -> (String, Value) {
    let message = |message: &Message| match message {
        Message::User(text) => json!({ "role": "user", "content": [{ "text": text }] }),
        Message::Assistant { text, calls } => {
            let said = (!text.trim().is_empty()).then(|| json!({ "text": text }));
            let called = calls.iter().map(|call| json!({ "toolUse": { "toolUseId": call.id, "name": call.name, "input": as_object(&call.arguments) } }));
            json!({ "role": "assistant", "content": said.into_iter().chain(called).collect::<Value>() })
        }
        Message::ToolResults(results) => {
            let results = results
                .iter()
                .map(|(id, text)| json!({ "toolResult": { "toolUseId": id, "content": [{ "text": text }] } }));
            json!({ "role": "user", "content": results.collect::<Value>() })
        }
    };
    let schema = json!({ "name": request.schema_name, "schema": request.schema.to_string() });
    let mut body = json!({
        "system": [{ "text": request.system }], "inferenceConfig": { "maxTokens": request.max_tokens },
        "messages": request.messages.iter().map(message).collect::<Value>(),
        "outputConfig": { "textFormat": { "type": "json_schema", "structure": { "jsonSchema": schema } } },
    });
    if !request.tools.is_empty() {
        let tools = request.tools.iter().map(|tool| json!({ "toolSpec": { "name": tool.name, "description": tool.description, "inputSchema": { "json": tool.schema() } } }));
        body["toolConfig"] = json!({ "tools": tools.collect::<Value>() });
    }
    (path(model, "converse"), body)
}

pub(super) fn path(model: &Model, action: &str) -> String {
    format!("model/{}/{action}", utf8_percent_encode(&model.id, RESERVED))
}

pub(super) fn reply(body: &Value) -> Option<Reply> {
    let (blocks, usage) = (body["output"]["message"]["content"].as_array()?, &body["usage"]);
    let call = |call: &Value| ToolCall {
        id: text(&call["toolUseId"]),
        name: text(&call["name"]),
        arguments: call["input"].to_string(),
    };
    Some(Reply {
        model: None,
        is_recalled: false,
        text: blocks.iter().map(|block| text(&block["text"])).collect(),
        calls: blocks.iter().filter_map(|block| block.get("toolUse")).map(call).collect(),
        stop: stop(&body["stopReason"]),
        tokens: count(usage, &["inputTokens", "cacheReadInputTokens", "cacheWriteInputTokens"])
            .zip(count(usage, &["outputTokens"])),
    })
}

/// The headers of Signature Version 4.
pub(super) fn sign(
    credentials: Credentials,
    region: &str,
    url: &str,
    body: &str,
) -> Result<Vec<(String, String)>, Box<dyn Error>> {
    let identity = credentials.into();
    let builder = v4::SigningParams::builder().identity(&identity).region(region).name("bedrock");
    let parameters = builder.time(SystemTime::now()).settings(SigningSettings::default()).build()?.into();
    let request = SignableRequest::new(
        "POST",
        url,
        [("content-type", "application/json")].into_iter(),
        SignableBody::Bytes(body.as_bytes()),
    )?;
    let (instructions, _) = http_request::sign(request, &parameters)?.into_parts();
    Ok(instructions.headers().map(|(name, value)| (name.to_owned(), value.to_owned())).collect())
}

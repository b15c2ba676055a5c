//! What operators learn of model calls: names and numbers, and no word of a question or an answer.

use vouch_telemetry::{Kind, Metric, Span, Text, annotate_list, gen_ai};

use crate::{
    Model, Prompt, Provider, Role,
    chat::{CallError, Reply, Request, Stop},
};

pub(crate) fn span(operation: &str, model: &Model) -> Span {
    let provider = match model.provider {
        Provider::OpenAi => "openai",
        Provider::Anthropic => "anthropic",
        Provider::Bedrock => "aws.bedrock",
    };
    let span = Span::child(Kind::Client, format_args!("{operation} {}", model.id));
    span.text(gen_ai::OPERATION, operation).text(gen_ai::PROVIDER, provider).text(gen_ai::REQUEST_MODEL, &model.id);
    span.text("server.address", model.url.host_str().unwrap_or_default());
    span
}

pub(crate) async fn chat(
    model: &Model,
    request: &Request<'_>,
    is_retry: bool,
    call: impl Future<Output = Result<Reply, CallError>>,
) -> Result<Reply, CallError> {
    let span = span("chat", model);
    span.text(gen_ai::PROMPT_NAME, request.schema_name).text(gen_ai::PROMPT_VERSION, request.prompt_version);
    span.number(gen_ai::MAX_TOKENS, request.max_tokens)
        .text("vouch.route", route(model))
        .text("vouch.is_retry", is_retry);
    let observed = async {
        let reply = call.await.inspect_err(|error| {
            span.fail(if let CallError::Refused(_) = error { "refused" } else { "unavailable" })
        })?;
        annotate_list(gen_ai::FINISH_REASONS, [Text::from(status(&reply))]);
        reply.tokens.inspect(|(input, output)| {
            _ = span.number(gen_ai::INPUT_TOKENS, *input).number(gen_ai::OUTPUT_TOKENS, *output)
        });
        reply.model.iter().for_each(|version| _ = span.text(gen_ai::RESPONSE_MODEL, format_args!("{version:.100}")));
        Ok(reply)
    };
    span.run(observed).await
}

pub(crate) fn status(reply: &Reply) -> &'static str {
    match reply.stop {
        Stop::Finished if reply.calls.is_empty() => "stop",
        Stop::Finished => "tool_call",
        Stop::TooLong => "length",
        Stop::Interrupted => "content_filter",
    }
}

fn route(model: &Model) -> &'static str {
    if model.role == Role::Strong { "strong" } else { "first" }
}

impl Prompt {
    pub(crate) fn label(&self) -> String {
        format!("{}@{}", self.name, self.version)
    }

    /// The property of the answer that an error is about. Any other start of an error could be a document's text.
    fn field<'a>(&self, error: &'a str) -> &'a str {
        let name = error
            .split([':', ' '])
            .next()
            .and_then(|path| path.rsplit('.').next()?.split('[').next())
            .unwrap_or_default();
        if !name.is_empty() && self.schema.contains(&format!("\"{name}\":")) { name } else { "other" }
    }
}

/// `span` is the check's own. `errors` is empty if the answer passed.
pub(crate) fn validation(span: &Span, model: &Model, prompt: Prompt, errors: &[String]) {
    let (label, field) = (prompt.label(), errors.first().map(|error| prompt.field(error)));
    span.text(gen_ai::PROMPT_NAME, prompt.name)
        .text(gen_ai::PROMPT_VERSION, prompt.version)
        .number("vouch.faults", errors.len());
    Metric::ModelAnswers.count(&[&model.name, &label, route(model)]);
    if let Some(field) = field {
        span.text("vouch.field", field).fail("invalid_answer");
        Metric::ValidationFailures.count(&[&model.name, &label, route(model), field]);
    }
}

//! The way from a question to a checked value, the same for every task: repair, the schema, the task's rules, a few
//! retries that quote the errors, and then the stronger model with the same evidence and the last failed answer.

use serde::de::DeserializeOwned;
use vouch_core::{Digest, StoreError};
use vouch_documents::{listing::ModelUse, number::NumberStyle};
use vouch_telemetry::{Kind, Metric, Span};

use crate::{
    Halt, Model, Prompt, Session, Toolbox,
    chat::{Message, Reply, Request, Stop},
    observation,
    schema::{MOST_ERRORS, Schema},
    session::Denial,
};

/// What the first model must leave of a task's calls for the stronger one.
const STRONG_SHARE: usize = 3;
const MOST_TOOLS_PER_TURN: usize = 8;
const MOST_QUOTED_BYTES: usize = 16_000;

#[derive(Clone, Copy)]
pub struct Question<'a> {
    pub prompt: Prompt,
    /// Text from documents goes here and never into the prompt.
    pub evidence: &'a str,
    pub numbers: NumberStyle,
    pub max_tokens: u32,
    pub toolbox: Option<&'a dyn Toolbox>,
    /// One call of the first model, for a question that has a larger one to fall back on.
    pub is_single_try: bool,
}

impl<'a> Question<'a> {
    pub fn new(prompt: Prompt, evidence: &'a str, max_tokens: u32) -> Self {
        Self { prompt, evidence, numbers: NumberStyle::default(), max_tokens, toolbox: None, is_single_try: false }
    }
}

/// What a task's rules say of an answer. Each error begins with the path of its field.
pub enum Verdict<T> {
    Accepted(T),
    /// True to its source, and yet against a rule. Perhaps the source is what is wrong.
    Doubted(T, Vec<String>),
    Rejected(Vec<String>),
}

pub enum Answer<T> {
    Accepted(T),
    /// `agreeing` is how many models gave this very value.
    Doubted {
        value: T,
        errors: Vec<String>,
        agreeing: usize,
    },
    /// Only a smaller question can help.
    TooLong,
    Failed(Vec<String>),
}

/// What one model leaves to the next.
struct Trace<T> {
    /// The last failed answer, and what was wrong with it.
    failure: Vec<Message>,
    errors: Vec<String>,
    /// With the index of the model that gave it.
    doubted: Vec<(T, Vec<String>, usize)>,
}

/// How one model's turn ends.
enum Ending<T> {
    Settled(Answer<T>),
    NextModel,
    NoMoreCalls,
}

impl Session<'_> {
    /// `asked` is updated with each model that is tried.
    pub async fn climb<A: DeserializeOwned, T: PartialEq + Send>(
        &mut self,
        question: Question<'_>,
        asked: &mut Option<ModelUse>,
        judge: &(dyn Fn(A) -> Verdict<T> + Sync),
    ) -> Result<Answer<T>, Halt> {
        let source = serde_json::from_str(question.prompt.schema).map_err(|error| error.to_string());
        let schema = source.and_then(Schema::new).map_err(StoreError::Refused)?;
        let judge = |reply: &Reply| {
            let value = schema
                .read(&reply.text, question.numbers)
                .and_then(|value| serde_json::from_value(value).map_err(|error| vec![error.to_string()]));
            value.map_or_else(Verdict::Rejected, judge)
        };
        let mut models = self.models();
        models.truncate(if question.is_single_try { 1 } else { models.len() });
        let mut trace = Trace {
            failure: Vec::new(),
            errors: vec!["the server has no model that the job's policy allows".into()],
            doubted: Vec::new(),
        };
        for (rung, model) in models.iter().enumerate() {
            let kept = if rung + 1 < models.len() { STRONG_SHARE.min(self.calls_left().saturating_sub(1)) } else { 0 };
            let before = self.calls_made();
            let ending = self.converse(&question, &schema, (rung, model, kept), &mut trace, &judge).await?;
            if self.calls_made() > before && (rung > 0 || asked.is_none()) {
                *asked = Some(ModelUse {
                    name: model.name.clone(),
                    is_escalated: rung > 0,
                    prompt: question.prompt.label(),
                });
            }
            match ending {
                Ending::Settled(answer) => return Ok(answer),
                Ending::NextModel => {}
                Ending::NoMoreCalls => break,
            }
        }
        Ok(match trace.doubted.pop() {
            Some((value, errors, rung)) => {
                let is_shared = trace.doubted.iter().any(|(other, _, own)| *own != rung && *other == value);
                Answer::Doubted { value, errors, agreeing: 1 + usize::from(is_shared) }
            }
            None => Answer::Failed(trace.errors),
        })
    }

    /// `kept` calls must be left when this model's turn ends.
    async fn converse<T: PartialEq + Send>(
        &mut self,
        question: &Question<'_>,
        schema: &Schema,
        (rung, model, kept): (usize, &Model, usize),
        trace: &mut Trace<T>,
        judge: &(dyn Fn(&Reply) -> Verdict<T> + Sync),
    ) -> Result<Ending<T>, Halt> {
        let tools = question.toolbox.map(Toolbox::tools).unwrap_or_default();
        let mut messages = [vec![Message::User(question.evidence.into())], trace.failure.clone()].concat();
        let (mut retries, most_retries) =
            (0, if question.is_single_try { 0 } else { self.budget.max_retries.unwrap_or_default() });
        let (mut is_retry, mut is_first) = (false, true);
        loop {
            let Prompt { name: schema_name, text: system, version: prompt_version, .. } = question.prompt;
            let request = Request {
                system,
                messages: &messages,
                schema_name,
                schema: &schema.source,
                tools: &tools,
                max_tokens: question.max_tokens,
                prompt_version,
            };
            let reply = match self.call(model, &request, is_retry).await? {
                Ok(reply) => reply,
                Err(denial) => return Ok(trace.deny(denial)),
            };
            if std::mem::take(&mut is_first) && !reply.is_recalled {
                if rung == 0 { Metric::ModelQuestions } else { Metric::Escalations }.count(&[&question.prompt.label()]);
            }
            let verdict = match (reply.stop, question.toolbox.filter(|_| !reply.calls.is_empty())) {
                (Stop::TooLong, _) => return Ok(Ending::Settled(Answer::TooLong)),
                (Stop::Interrupted, _) => Verdict::Rejected(vec!["the answer was interrupted or filtered".into()]),
                (Stop::Finished, None) if reply.is_recalled => judge(&reply),
                (Stop::Finished, None) => {
                    let (span, verdict) = (Span::child(Kind::Internal, "validate answer"), judge(&reply));
                    let errors = if let Verdict::Doubted(_, errors) | Verdict::Rejected(errors) = &verdict {
                        &errors[..]
                    } else {
                        &[]
                    };
                    observation::validation(&span, model, question.prompt, errors);
                    verdict
                }
                (Stop::Finished, Some(_)) if self.calls_left() <= kept => {
                    trace.errors = vec!["the model kept calling tools, and gave no answer".into()];
                    return Ok(Ending::NextModel);
                }
                (Stop::Finished, Some(toolbox)) => {
                    let (turn, calls, mut results) = (
                        Digest::of_json(&messages),
                        Vec::from_iter(reply.calls.into_iter().take(MOST_TOOLS_PER_TURN)),
                        Vec::new(),
                    );
                    for (index, call) in calls.iter().enumerate() {
                        match self.use_tool(toolbox, call, (&turn, index)).await? {
                            Ok(result) => results.push((call.id.clone(), result)),
                            Err(denial) => return Ok(trace.deny(denial)),
                        }
                    }
                    messages.extend([Message::Assistant { text: reply.text, calls }, Message::ToolResults(results)]);
                    is_retry = false;
                    continue;
                }
            };
            let (errors, is_repeated) = match verdict {
                Verdict::Accepted(value) => return Ok(Ending::Settled(Answer::Accepted(value))),
                Verdict::Rejected(errors) => (errors, false),
                Verdict::Doubted(value, errors) => {
                    // A model that reads the same twice will not read otherwise a third time, except by bending it.
                    let is_repeated = trace.doubted.last().is_some_and(|(last, ..)| *last == value);
                    trace.doubted.push((value, errors.clone(), rung));
                    (errors, is_repeated)
                }
            };
            trace.fail(reply.text, errors);
            if retries == most_retries || is_repeated || self.calls_left() <= kept {
                return Ok(Ending::NextModel);
            }
            messages.extend(trace.failure.iter().cloned());
            (retries, is_retry) = (retries + 1, true);
        }
    }
}

impl<T> Trace<T> {
    fn fail(&mut self, mut answer: String, mut errors: Vec<String>) {
        errors.truncate(MOST_ERRORS);
        answer.truncate(answer.floor_char_boundary(MOST_QUOTED_BYTES));
        let text = if answer.trim().is_empty() { "(no answer)".into() } else { answer };
        let complaint = format!(
            "That answer failed these checks:\n- {}\nAnswer again in full. Copy what the source says, and never change a value to pass a check.",
            errors.join("\n- ")
        );
        (self.failure, self.errors) =
            (vec![Message::Assistant { text, calls: Vec::new() }, Message::User(complaint)], errors);
    }

    fn deny(&mut self, denial: Denial) -> Ending<T> {
        let (cause, ending) = match denial {
            Denial::Refused(cause) => (cause, Ending::NextModel),
            Denial::OverBudget(cause) => (cause, Ending::NoMoreCalls),
        };
        self.errors.truncate(if self.failure.is_empty() { 0 } else { MOST_ERRORS });
        self.errors.insert(0, cause);
        ending
    }
}

//! Has the agent turn a question into the parameters of a spend analysis. It sees no figure that could reach the answer.

use std::time::Instant;

use async_trait::async_trait;
use jiff::{Timestamp, civil::Date, tz::Offset};
use serde::{Deserialize, Serialize};
use serde_json::json;
use vouch_agent::{Answer, Found, Question, Tool, Toolbox, Verdict};
use vouch_core::StoreError;
use vouch_documents::{fold, quote};
use vouch_invoices::Period;
use vouch_jobs::{
    listing::PageRequest,
    work::{Work, WorkError},
};
use vouch_memory::{Filter, Memory, Shown, sessions::Session};

use super::SpendRequest;
use crate::{
    Tools,
    asking::{halted, not_used},
    facts::{self, Fact},
    prompts::QUESTION,
    reconciliation::RECALL_MEMORY,
};

const ANSWER_TOKENS: u32 = 2_000;
const MOST_RECALLED: usize = 5;
const ONLY_SPEND: &str = "questions are about spend and overcharge, by supplier, product group and period";

/// What to add up and the language to answer in, or why there is nothing.
pub(super) type Understood = Result<(SpendRequest, Option<String>), String>;

#[derive(Serialize, Deserialize)]
pub(super) struct Asked {
    today: Date,
    earlier_questions: Vec<String>,
    current: Choice,
    question: String,
}

/// An empty text stands for none.
#[derive(Default, Serialize, Deserialize)]
struct Choice {
    supplier: String,
    product_group: String,
    period: String,
    currency: String,
}

#[derive(Deserialize)]
struct Reply {
    is_about_spend: bool,
    #[serde(flatten)]
    choice: Choice,
    scope: String,
    language: String,
}

impl Asked {
    pub fn new(question: &str, session: Option<&Session>, at: Timestamp) -> Asked {
        let focus = session.map(|session| session.entities.clone()).unwrap_or_default();
        let current = Choice {
            supplier: focus.supplier.unwrap_or_default(),
            product_group: focus.product_group.unwrap_or_default(),
            period: focus.period.name().unwrap_or_default(),
            currency: focus.currency.unwrap_or_default(),
        };
        let earlier = session
            .iter()
            .flat_map(|session| session.summary.iter().chain(session.messages.iter().map(|turn| &turn.question)));
        Asked {
            today: Offset::UTC.to_datetime(at).date(),
            earlier_questions: earlier.cloned().collect(),
            current,
            question: question.into(),
        }
    }

    pub async fn run(&self, tools: &Tools, work: &Work) -> Result<Understood, WorkError> {
        let scopes = vouch_memory::facts::group(&work.store, &facts::id::scope("")).await?;
        let name =
            |record| if let Fact::Scope { name, .. } = Fact::of(record)? { Some(fold::compact(&name)) } else { None };
        let scopes: Vec<String> =
            scopes.iter().filter(|record| record.period.contains(Some(self.today))).filter_map(name).collect();
        let (evidence, toolbox) = (json!(self).to_string(), Recall { work, memory: &tools.memory });
        let question = Question { toolbox: Some(&toolbox), ..Question::new(QUESTION, &evidence, ANSWER_TOKENS) };
        Ok(
            match tools
                .session(work)
                .climb(question, &mut None, &|reply| self.judge(reply, &scopes))
                .await
                .map_err(halted)?
            {
                Answer::Accepted(understood) => understood,
                Answer::Failed(errors) | Answer::Doubted { errors, .. } => Err(not_used(&errors)),
                Answer::TooLong => Err("the model's answer was cut off".into()),
            },
        )
    }

    fn judge(
        &self,
        Reply { is_about_spend, choice, scope, language }: Reply,
        scopes: &[String],
    ) -> Verdict<Understood> {
        if !is_about_spend {
            return Verdict::Accepted(Err(ONLY_SPEND.into()));
        }
        let stated = |text: String| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
        let [supplier, product_group, period, currency, scope] =
            [choice.supplier, choice.product_group, choice.period, choice.currency, scope].map(stated);
        // A name that the model completed from memory would be a guess among suppliers.
        let said: Vec<String> =
            self.earlier_questions.iter().chain([&self.question]).map(|text| fold::compact(text)).collect();
        let mut errors = Vec::new();
        for (field, name, current) in [
            ("supplier", &supplier, &self.current.supplier),
            ("product_group", &product_group, &self.current.product_group),
        ] {
            let is_given = |name: &String| {
                name.len() <= 256
                    && name.contains(char::is_alphanumeric)
                    && (name == current || said.iter().any(|text| text.contains(&fold::compact(name))))
            };
            errors.extend(
                name.iter()
                    .filter(|name| !is_given(name))
                    .map(|name| format!("{field}: {} is not in the question; copy its words", quote(name))),
            );
        }
        errors.extend(
            period
                .iter()
                .filter_map(|name| Period::parse(name, self.today).err())
                .map(|cause| format!("period: {cause}")),
        );
        errors.extend(
            currency.iter().filter_map(|code| facts::currency(code).err()).map(|cause| format!("currency: {cause}")),
        );
        errors.extend(
            scope
                .iter()
                .filter(|name| !scopes.contains(&fold::compact(name)))
                .map(|name| format!("scope: {} is not remembered", quote(name))),
        );
        if !errors.is_empty() {
            return Verdict::Rejected(errors);
        }
        let language = stated(language)
            .filter(|name| name.len() <= 40 && name.chars().all(char::is_alphabetic))
            .unwrap_or("English".into());
        let currency = currency.map(|code| code.to_ascii_uppercase());
        Verdict::Accepted(Ok((
            SpendRequest { supplier, product_group, period, currency, scope, ..SpendRequest::default() },
            Some(language),
        )))
    }
}

struct Recall<'a> {
    work: &'a Work,
    memory: &'a Memory,
}

#[async_trait]
impl Toolbox for Recall<'_> {
    fn tools(&self) -> Vec<Tool> {
        let description = "Lists the remembered scopes, preferences and jobs that are most like some words.";
        self.work
            .job
            .policy
            .allows_tool(RECALL_MEMORY)
            .then_some(Tool { name: RECALL_MEMORY, description, argument: "query" })
            .into_iter()
            .collect()
    }

    async fn run(&self, _: &str, query: &str, _: Instant) -> Result<Found, StoreError> {
        let filter = Filter { query: Some(&query[..query.floor_char_boundary(500)]), ..Filter::default() };
        let found =
            self.memory.search(&self.work.store, &filter, &PageRequest { cursor: None, limit: MOST_RECALLED }).await;
        let found = found.map_err(|error| StoreError::Unavailable(error.to_string()))?;
        let show = |Shown { record, stale, changes, .. }| json!({ "task": record.task, "summary": record.summary, "stale": stale, "changes": changes });
        Ok(Found {
            is_partial: found.next_cursor.is_some(),
            results: found.records.into_iter().map(show).collect(),
            ..Found::default()
        })
    }
}

//! Adds up spend and overcharge from the jobs in memory, for a given scope or for a question in words.

mod question;
mod request;
mod steps;
mod sum;

use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json, value::RawValue};
use vouch_core::{Route, StepError};
use vouch_jobs::{
    Analysis, ServiceError, StepSpec,
    documents::Pinned,
    step::Step,
    store::{Store, from_json, to_json},
    work::{Work, WorkError},
};

pub use self::{
    request::SpendRequest,
    steps::SpendReport,
    sum::{Spend, sum},
};
use crate::{
    Tools,
    reconciliation::{RECALL_MEMORY, RULES},
    wording::Wording,
};

pub const NAME: &str = "supplier_spend_analysis";
pub const NO_MODEL: &str =
    "a question needs a model, and none is set: `vouch spend` or GET /spend gives the same figures without one";

const SCOPE: StepSpec = StepSpec { name: "choose_scope", position: 1, per_chunk: false };
const SUM: StepSpec = StepSpec { name: "sum_spend", position: 2, per_chunk: false };
const ANSWER: StepSpec = StepSpec { name: "word_answer", position: 3, per_chunk: false };

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Task {
    Question(question::Asked),
    Answer(Wording),
}

pub(crate) struct SpendAnalysis(pub Arc<Tools>);

#[async_trait]
impl Analysis for SpendAnalysis {
    fn name(&self) -> &'static str {
        NAME
    }

    fn definition(&self) -> &'static str {
        include_str!("../../../../statemachine/supplier_spend_analysis.asl.json")
    }

    fn steps(&self) -> &'static [StepSpec] {
        &[SCOPE, SUM, ANSWER]
    }

    fn document_kinds(&self) -> &'static [&'static str] {
        &[]
    }

    fn tools(&self) -> &'static [&'static str] {
        &[RULES, RECALL_MEMORY]
    }

    fn routes(&self) -> Vec<Route> {
        self.0.gateway.routes()
    }

    fn admit(&self, _: &[Pinned]) -> Result<usize, ServiceError> {
        Ok(0)
    }

    async fn check_parameters(&self, store: &Store, parameters: &Value) -> Result<(), ServiceError> {
        let request = SpendRequest::of(parameters)?;
        if request.question.is_some() && self.routes().is_empty() {
            return Err(ServiceError::Invalid(NO_MODEL.into()));
        }
        request.check(store).await
    }

    async fn run(&self, step: &mut Step) -> Result<Value, StepError> {
        match step.spec {
            SCOPE => steps::choose_scope(step).await,
            SUM => steps::sum_spend(step).await,
            ANSWER => steps::word_answer(step, &self.0.memory).await,
            other => Err(StepError::Permanent(format!("{} is not a step of {NAME}", other.name))),
        }
        .map(|()| json!({}))
    }

    async fn work(&self, work: &Work, task: &RawValue) -> Result<Box<RawValue>, WorkError> {
        Ok(match from_json(task.get().as_bytes())? {
            Task::Question(asked) => to_json(&asked.run(&self.0, work).await?),
            Task::Answer(wording) => to_json(&wording.run(&self.0, work).await?),
        })
    }
}

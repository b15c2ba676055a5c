//! Fills the user's own JSON Schema from each document, and cites every value.

mod object;
mod shape;
mod steps;
mod task;

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::{Value, json, value::RawValue};
use vouch_core::{JobId, Route, StepError, limits};
use vouch_jobs::{
    Analysis, ServiceError, StepSpec,
    documents::Pinned,
    review::Decision,
    step::Step,
    store::{Store, from_json, to_json},
    work::{Work, WorkError},
};

use self::task::Task;
pub use self::{
    object::Extracted,
    steps::{Extractions, ObjectPreview},
};
use crate::Tools;

pub const NAME: &str = "structured_extraction";

pub const DOCUMENT: &str = "document";
pub const SCHEMA: &str = "schema";

const PLAN: StepSpec = StepSpec { name: "plan_extraction", position: 1, per_chunk: false };
const FIELDS: StepSpec = StepSpec { name: "extract_fields", position: 2, per_chunk: true };
const COLLECT: StepSpec = StepSpec { name: "collect_objects", position: 3, per_chunk: false };

/// The tool's name, and a version that changes whenever the same answer could give another object.
const FIELD_READER: (&str, &str) = ("field_reader", "1");

pub(crate) struct Extraction(pub Arc<Tools>);

#[async_trait]
impl Analysis for Extraction {
    fn name(&self) -> &'static str {
        NAME
    }

    fn definition(&self) -> &'static str {
        include_str!("../../../../statemachine/structured_extraction.asl.json")
    }

    fn steps(&self) -> &'static [StepSpec] {
        &[PLAN, FIELDS, COLLECT]
    }

    fn document_kinds(&self) -> &'static [&'static str] {
        &[DOCUMENT, SCHEMA]
    }

    fn tools(&self) -> &'static [&'static str] {
        &[FIELD_READER.0]
    }

    fn routes(&self) -> Vec<Route> {
        self.0.gateway.routes()
    }

    fn admit(&self, documents: &[Pinned]) -> Result<usize, ServiceError> {
        let count = documents.iter().filter(|document| document.kind == DOCUMENT).count();
        if documents.len() != count + 1 || !(1..=limits::INVOICES_PER_JOB).contains(&count) {
            return Err(ServiceError::Invalid(format!(
                "a job needs one schema, and 1 to {} documents",
                limits::INVOICES_PER_JOB
            )));
        }
        Ok(count)
    }

    async fn check_decisions(&self, store: &Store, job: &JobId, decisions: &[Decision]) -> Result<(), ServiceError> {
        steps::check_decisions(store, job, decisions).await
    }

    async fn preview(&self, store: &Store, job: &JobId, decision: &Decision) -> Result<Box<RawValue>, ServiceError> {
        Ok(to_json(&steps::preview(store, job, decision).await?))
    }

    async fn run(&self, step: &mut Step) -> Result<Value, StepError> {
        match step.spec {
            PLAN => return Ok(json!({ "chunks": (0..steps::plan(step, &self.0).await?).collect::<Vec<_>>() })),
            FIELDS => steps::extract(step, &self.0).await,
            COLLECT => steps::collect(step, &self.0).await,
            other => Err(StepError::Permanent(format!("{} is not a step of {NAME}", other.name))),
        }
        .map(|()| json!({}))
    }

    async fn work(&self, work: &Work, task: &RawValue) -> Result<Box<RawValue>, WorkError> {
        Ok(match from_json(task.get().as_bytes())? {
            Task::Scan(batch) => to_json(&batch.run(&self.0, &work.store).await?),
            Task::Fields(document) => to_json(&task::run(&self.0, work, &document).await?),
        })
    }
}

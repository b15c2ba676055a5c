//! Checks invoices against catalogs and contracts, in seven steps.

mod calculate;
mod check;
mod columns;
mod contract_task;
mod episode;
mod extract;
pub mod findings;
mod invoice_task;
mod load;
mod match_task;
mod match_tools;
mod matches;
mod preview;
mod prices;
mod reading;
mod report;
mod review;

mod tasks;
mod terms;

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::{Value, json, value::RawValue};
use vouch_core::{JobId, Route, StepError, limits};
use vouch_invoices::DocumentRef;
use vouch_jobs::{
    Analysis, ServiceError, StepSpec,
    documents::Pinned,
    review::Decision,
    step::Step,
    store::{Store, from_json, to_json},
    work::{Work, WorkError},
};

pub(crate) use self::match_tools::RECALL_MEMORY;
use self::tasks::Task;
use crate::Tools;

pub use preview::Preview;
pub use reading::LocalReader;
pub use report::Report;

pub const NAME: &str = "invoice_catalog_reconciliation";

pub const INVOICE: &str = "invoice";
pub const CATALOG: &str = "catalog";
pub const CONTRACT: &str = "contract";

const LOAD: StepSpec = StepSpec { name: "load_documents", position: 1, per_chunk: false };
const EXTRACT: StepSpec = StepSpec { name: "extract_invoices", position: 2, per_chunk: true };
const TERMS: StepSpec = StepSpec { name: "retrieve_contract_terms", position: 3, per_chunk: false };
const MATCH: StepSpec = StepSpec { name: "match_catalog", position: 4, per_chunk: true };
const VALIDATE: StepSpec = StepSpec { name: "validate_line_items", position: 5, per_chunk: true };
const CALCULATE: StepSpec = StepSpec { name: "calculate_exceptions", position: 6, per_chunk: false };
const SUMMARY: StepSpec = StepSpec { name: "compose_summary", position: 7, per_chunk: false };

const CATALOG_COMPILER: &str = "catalog_compiler";
const INVOICE_READER: &str = "invoice_reader";
const CONTRACT_READER: &str = "contract_reader";
pub(crate) const RULES: &str = "rules";

/// How many blobs one step moves at a time.
const TRANSFERS: usize = 16;

pub(crate) struct Reconciliation {
    tools: Arc<Tools>,
    prices: prices::Prices,
}

impl Reconciliation {
    pub fn new(tools: Arc<Tools>) -> Self {
        Self { prices: prices::Prices::new(tools.clone()), tools }
    }
}

#[async_trait]
impl Analysis for Reconciliation {
    fn name(&self) -> &'static str {
        NAME
    }

    fn definition(&self) -> &'static str {
        include_str!("../../../../statemachine/invoice_catalog_reconciliation.asl.json")
    }

    fn steps(&self) -> &'static [StepSpec] {
        &[LOAD, EXTRACT, TERMS, MATCH, VALIDATE, CALCULATE, SUMMARY]
    }

    fn document_kinds(&self) -> &'static [&'static str] {
        &[INVOICE, CATALOG, CONTRACT]
    }

    fn tools(&self) -> &'static [&'static str] {
        use match_tools::{FIND_CLAUSE, GET_PRODUCT, SEARCH_CATALOG};
        &[
            CATALOG_COMPILER,
            INVOICE_READER,
            CONTRACT_READER,
            RULES,
            SEARCH_CATALOG,
            GET_PRODUCT,
            FIND_CLAUSE,
            RECALL_MEMORY,
        ]
    }

    fn routes(&self) -> Vec<Route> {
        self.tools.gateway.routes()
    }

    async fn check_decisions(&self, store: &Store, job: &JobId, decisions: &[Decision]) -> Result<(), ServiceError> {
        review::check(store, &self.prices, job, decisions).await
    }

    async fn preview(&self, store: &Store, job: &JobId, decision: &Decision) -> Result<Box<RawValue>, ServiceError> {
        Ok(to_json(&preview::of(store, &self.prices, job, decision).await?))
    }

    fn admit(&self, documents: &[Pinned]) -> Result<usize, ServiceError> {
        let invoices = documents.iter().filter(|document| document.kind == INVOICE).count();
        check_counts(invoices, documents.len() - invoices).map(|()| invoices)
    }

    async fn run(&self, step: &mut Step) -> Result<Value, StepError> {
        match step.spec {
            LOAD => {
                let chunks = load::run(step, &self.tools, &self.prices).await?;
                return Ok(json!({ "chunks": (0..chunks).collect::<Vec<_>>() }));
            }
            EXTRACT => extract::run(step, &self.tools).await,
            TERMS => terms::run(step, &self.tools, &self.prices).await,
            MATCH => check::match_catalog(step, &self.tools.memory, &self.prices).await,
            VALIDATE => check::validate_lines(step, &self.prices).await,
            CALCULATE => calculate::run(step, &self.prices).await,
            SUMMARY => report::run(step, &self.tools.memory).await,
            other => Err(StepError::Permanent(format!("{} is not a step of {NAME}", other.name))),
        }
        .map(|()| json!({}))
    }

    async fn work(&self, work: &Work, task: &RawValue) -> Result<Box<RawValue>, WorkError> {
        let tools = &self.tools;
        Ok(match from_json(task.get().as_bytes())? {
            Task::Scan(batch) => to_json(&batch.run(tools, &work.store).await?),
            Task::Invoice(document) => to_json(&invoice_task::run(tools, work, &document).await?),
            Task::Contract(document) => to_json(&contract_task::run(tools, work, &document).await?),
            Task::Match(line) => to_json(&match_task::run(tools, &self.prices, work, &line).await?),
            Task::Summary(wording) => to_json(&wording.run(tools, work).await?),
        })
    }
}

pub fn check_counts(invoices: usize, references: usize) -> Result<(), ServiceError> {
    let refusal = match invoices {
        0 => "a job needs at least one invoice".to_owned(),
        _ if invoices > limits::INVOICES_PER_JOB => {
            format!("a job has at most {} invoices, and this one has {invoices}", limits::INVOICES_PER_JOB)
        }
        _ if references > limits::REFERENCES_PER_JOB => {
            format!("a job has at most {} catalogs and contracts", limits::REFERENCES_PER_JOB)
        }
        _ => return Ok(()),
    };
    Err(ServiceError::Invalid(refusal))
}

fn cite(document: &Pinned) -> DocumentRef {
    DocumentRef { id: document.document_id.to_string(), version: document.version }
}

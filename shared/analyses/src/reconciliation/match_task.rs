//! Lets an agent propose products for the lines that no rule matched. Rules then decide whether to trust it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;
use vouch_agent::{Answer, Question, Verdict};
use vouch_core::{Queue, StepError};
use vouch_documents::quote;
use vouch_invoices::{
    InvoiceMatches, LineMatch, MatchedBy, ProductList, Reading,
    likeness::{OpenLine, find_product, open_lines},
};
use vouch_jobs::{
    checkpoint,
    documents::Pinned,
    step::Step,
    store::Payload,
    work::{Work, WorkError},
};

use super::{
    CATALOG, TERMS,
    check::find_products,
    match_tools::{MatchTools, SEARCH_CATALOG},
    prices::Prices,
    tasks::Task,
};
use crate::{
    Tools,
    asking::{halted, not_used},
    prompts::PRODUCT_MATCH,
};

const ANSWER_TOKENS: u32 = 2_000;

#[derive(Deserialize)]
struct Choice {
    product_code: String,
    confidence: Confidence,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Confidence {
    Sure,
    Unsure,
}

#[derive(Serialize, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub(super) enum Proposal {
    NoProduct,
    Product(String),
    /// With the reason.
    Doubtful(String),
}

/// Fills in what the agent finds.
pub(super) async fn complete(
    step: &mut Step,
    prices: &Prices,
    terms: &Payload,
    mut readings: Vec<Reading>,
    matches: &mut [InvoiceMatches],
) -> Result<(), StepError> {
    if !step.job.policy.budget.has_models() || !step.job.policy.allows_tool(SEARCH_CATALOG) {
        return Ok(());
    }
    let loaded = prices.terms(&step.store, terms).await?;
    let (mut places, mut tasks) = (Vec::new(), Vec::new());
    for (invoice, reading) in readings.iter().enumerate() {
        for (index, line) in open_lines(&loaded.terms, reading, &matches[invoice]) {
            places.push((invoice, index));
            tasks.push(Task::Match(line));
        }
    }
    let mut proposed = Vec::new();
    for ((invoice, index), proposal) in places.into_iter().zip(step.delegate(Queue::Model, &tasks).await?) {
        let Reading { document_id, invoice: read, review, .. } = &mut readings[invoice];
        match (proposal, read) {
            (Proposal::Product(code), Some(read)) => {
                read.items[index].matched_code = Some(code);
                proposed.push((invoice, index));
            }
            (Proposal::Doubtful(reason), _) if review.is_none() => {
                matches[invoice][index] = LineMatch::Doubtful(format!("{document_id}: items[{index}]: {reason}"))
            }
            _ => {}
        }
    }
    let mut found =
        if proposed.is_empty() { Vec::new() } else { find_products(&step.store, prices, terms, &readings).await? };
    for (invoice, index) in proposed {
        if let LineMatch::Product(product) = &mut found[invoice][index] {
            product.by = MatchedBy::Model;
        }
        matches[invoice][index] = found[invoice][index].clone();
    }
    Ok(())
}

pub(super) async fn run(tools: &Tools, prices: &Prices, work: &Work, line: &OpenLine) -> Result<Proposal, WorkError> {
    let store = &work.store;
    let terms = checkpoint::of_step(store, &work.job.job_id, TERMS).await?.pop();
    let terms = terms.ok_or_else(|| WorkError::Failed("the terms are missing".into()))?;
    let mut catalogs: Vec<Pinned> = store.parse(&terms.sources[0]).await?;
    catalogs.retain(|document| document.kind == CATALOG);
    let mut lists = Vec::new();
    for (catalog, supplier) in &line.sections {
        lists.push(ProductList { list: prices.products(store, &catalogs[*catalog]).await?, supplier: *supplier });
    }
    let toolbox = MatchTools { work, line, lists: Arc::new(lists), loaded: prices.terms(store, &terms.output).await? };

    let judge = |Choice { product_code, confidence }| match find_product(&toolbox.lists, &product_code) {
        None if product_code.trim().is_empty() => Verdict::Accepted(Proposal::NoProduct),
        None => {
            Verdict::Rejected(vec![format!("product_code: the supplier's catalog has no {}", quote(&product_code))])
        }
        Some(product) => {
            let doubt = line
                .doubt(product, &toolbox.lists)
                .or((confidence == Confidence::Unsure).then(|| "the model is not sure".into()));
            let doubtful =
                |doubt| format!("it may be {} ({}), but {doubt}", quote(product.code), quote(product.description));
            Verdict::Accepted(doubt.map(doubtful).map_or(Proposal::Product(product.code.into()), Proposal::Doubtful))
        }
    };
    let evidence = json!({ "invoice_line": { "product_code": line.product_code, "description": line.description, "unit": line.unit } }).to_string();
    let question = Question { toolbox: Some(&toolbox), ..Question::new(PRODUCT_MATCH, &evidence, ANSWER_TOKENS) };
    Ok(match tools.session(work).climb(question, &mut None, &judge).await.map_err(halted)? {
        Answer::Accepted(proposal) => proposal,
        Answer::Failed(errors) | Answer::Doubted { errors, .. } => {
            Proposal::Doubtful(format!("it has no product, and {}", not_used(&errors)))
        }
        Answer::TooLong => Proposal::Doubtful("it has no product, and the model's answer was cut off".into()),
    })
}

//! Lets an agent propose products for the lines that no rule matched. Rules then decide whether to trust it.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use serde::{Deserialize, Serialize};
use serde_json::json;
use vouch_agent::{Answer, Question, Verdict};
use vouch_core::{Digest, Queue, StepError};
use vouch_documents::quote;
use vouch_invoices::{
    InvoiceMatches, LineMatch, ProductList, Reading, Reviewed, Terms,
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
    match_tools::{MatchTools, SEARCH_CATALOG},
    matches::Proposed,
    prices::Prices,
    tasks::Task,
};
use crate::{
    Tools,
    asking::{self, halted, not_used},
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

/// A line, and the first invoice of its chunk that has it. The answer is kept beside that invoice.
#[derive(Serialize, Deserialize)]
pub(super) struct Unmatched {
    #[serde(flatten)]
    line: OpenLine,
    invoice: Option<Pinned>,
}

/// What the agent finds. A line that it has doubts about is marked in `matches`. `list` has the chunk's invoices.
pub(super) async fn propose(
    step: &mut Step,
    terms: &Terms,
    list: &Payload,
    readings: &[Reading],
    matches: &mut [InvoiceMatches],
) -> Result<Vec<Proposed>, StepError> {
    if !step.job.policy.budget.has_models() || !step.job.policy.allows_tool(SEARCH_CATALOG) {
        return Ok(Vec::new());
    }
    let (mut places, mut tasks, mut firsts) = (Vec::new(), Vec::new(), HashMap::new());
    let documents: Vec<Pinned> = step.store.parse(list).await?;
    for (invoice, reading) in readings.iter().enumerate() {
        for (index, line) in open_lines(terms, reading, &matches[invoice]) {
            let first = *firsts.entry(Digest::of_json(&line)).or_insert(invoice);
            places.push((invoice, index));
            tasks.push(Task::Match(Unmatched { line, invoice: documents.get(first).cloned() }));
        }
    }
    let mut proposed = Vec::new();
    for ((invoice, line), proposal) in places.into_iter().zip(step.delegate(Queue::Model, &tasks).await?) {
        let Reading { document_id, review, .. } = &readings[invoice];
        match proposal {
            Proposal::Product(code) => proposed.push(Proposed { invoice, line, code, record: None }),
            Proposal::Doubtful(reason) if !Reviewed::is_own(review.as_ref()) => {
                matches[invoice][line] = LineMatch::Doubtful(format!("{document_id}: items[{line}]: {reason}"))
            }
            _ => {}
        }
    }
    Ok(proposed)
}

pub(super) async fn run(
    tools: &Tools,
    prices: &Prices,
    work: &Work,
    Unmatched { line, invoice }: &Unmatched,
) -> Result<Proposal, WorkError> {
    let store = &work.store;
    let terms = checkpoint::of_step(store, &work.job.job_id, TERMS).await?.pop();
    let terms = terms.ok_or_else(|| WorkError::Failed("the terms are missing".into()))?;
    let mut catalogs: Vec<Pinned> = store.parse(&terms.sources[0]).await?;
    catalogs.retain(|document| document.kind == CATALOG);
    let mut lists = Vec::new();
    for (catalog, supplier) in &line.sections {
        lists.push(ProductList { list: prices.products(store, &catalogs[*catalog]).await?, supplier: *supplier });
    }
    let (lists, loaded) = (Arc::new(lists), prices.terms(store, &terms.output).await?);
    let toolbox = MatchTools { work, line, lists: lists.clone(), loaded, has_recalled: AtomicBool::new(false) };
    let Some(invoice) = invoice else { return ask(tools, &toolbox).await };
    // The lists hold no prices, so the answer outlasts a change of prices.
    let products: Vec<_> = lists.iter().map(|list| (Digest::of(&list.list), list.supplier)).collect();
    let rests_on = (&line.product_code, &line.description, &line.unit, products, PRODUCT_MATCH.version);
    // What a record led to must not outlive the record.
    let is_lasting = |proposal: &Proposal| {
        !matches!(proposal, Proposal::Doubtful(_)) && !toolbox.has_recalled.load(Ordering::Relaxed)
    };
    asking::once(work, (invoice, rests_on), is_lasting, ask(tools, &toolbox)).await
}

async fn ask(tools: &Tools, toolbox: &MatchTools<'_>) -> Result<Proposal, WorkError> {
    let (work, line) = (toolbox.work, toolbox.line);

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
    let question = Question { toolbox: Some(toolbox), ..Question::new(PRODUCT_MATCH, &evidence, ANSWER_TOKENS) };
    Ok(match tools.session(work).climb(question, &mut None, &judge).await.map_err(halted)? {
        Answer::Accepted(proposal) => proposal,
        Answer::Failed(errors) | Answer::Doubted { errors, .. } => {
            Proposal::Doubtful(format!("it has no product, and {}", not_used(&errors)))
        }
        Answer::TooLong => Proposal::Doubtful("it has no product, and the model's answer was cut off".into()),
    })
}

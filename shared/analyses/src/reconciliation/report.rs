//! Step 7: writes the summary from the validated outcome, and puts the result together.

use std::sync::Arc;

use futures::{StreamExt, stream};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use vouch_core::{JobId, Queue, StepError};
use vouch_invoices::{
    ContractReading, Counts, Outcome, RULES_VERSION, Reading, Summary, facts, ledger::Changes, summarize,
};
use vouch_jobs::{
    checkpoint::Checkpoint,
    step::{Input, Output, Step},
    store::{Json, to_json, to_text},
};
use vouch_memory::Memory;

use super::{
    CALCULATE, EXTRACT, RULES,
    calculate::{Calculated, Trace},
    episode, findings,
    tasks::Task,
};
use crate::{
    facts::Applied,
    prompts,
    wording::{Worded, Wording},
};

/// The result of a reconciliation.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Report {
    pub job_id: JobId,
    /// False while a review is open.
    #[serde(rename = "final")]
    pub is_final: bool,
    pub summary: Summary,
    #[serde(flatten)]
    pub outcome: Outcome,
    /// The contracts in prose, with the clause for each term.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub contracts: Vec<ContractReading>,
    /// The records in memory that it rests on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub applied: Vec<Applied>,
    /// If any of its invoices had been checked before.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changes: Option<Changes>,
    // Last, because `assemble` writes into it.
    pub documents: Vec<Reading>,
}

pub(super) async fn run(step: &mut Step, memory: &Memory) -> Result<(), StepError> {
    let [calculated] = step.earlier([CALCULATE]).await?;
    let input = Input::new(&[(RULES, RULES_VERSION)], &calculated.output.digest());
    let input = input.asking(&step.job, &prompts::versions(&[prompts::SUMMARY]));
    if step.finished(&input).await?.is_some() {
        return Ok(());
    }
    let (mut report, trace) = outline(step, &calculated, true).await?;
    reword(step, &mut report).await?;
    let (observed, effects) =
        episode::consult_and_record(step, memory, &mut report, trace, &calculated.sources[0]).await?;
    let summary = Output::new(to_json(&report.summary), calculated.sources.clone());
    let output = Output { result: Some(assemble(step, report).await?), effects, observed, ..summary };
    step.commit(&input, output).await.map(drop)
}

async fn reword(step: &mut Step, report: &mut Report) -> Result<(), StepError> {
    let Some(language) = &step.job.policy.summary_language else { return Ok(()) };
    let names = report.outcome.exceptions.iter().flat_map(|finding| [&finding.document_id, &finding.supplier]);
    let task = Task::Summary(Wording::new(facts(&report.outcome).0, names, language));
    let worded: Option<Worded> =
        if step.job.policy.budget.has_models() { step.delegate(Queue::Model, &[task]).await?.pop() } else { None };
    match worded.unwrap_or_else(|| Err("no model is set".into())) {
        Ok((text, model)) => (report.summary.text, report.summary.model) = (text, model),
        Err(cause) => report.outcome.warnings.push(format!("the plain summary stands, because {cause}")),
    }
    Ok(())
}

pub(super) async fn provisional(step: &Step, calculated: &Checkpoint) -> Result<(Json, Counts), StepError> {
    let (mut report, _) = outline(step, calculated, false).await?;
    let settlements = findings::settlements(&step.store, &report.outcome).await?;
    report.outcome.settle(&settlements, step.job.policy.minimum_amount);
    let counts = report.outcome.counts;
    Ok((assemble(step, report).await?, counts))
}

async fn outline(step: &Step, calculated: &Checkpoint, is_final: bool) -> Result<(Report, Trace), StepError> {
    let Calculated { outcome, contracts, trace, .. } =
        Arc::unwrap_or_clone(step.store.shared(&calculated.output).await?);
    Ok((
        Report {
            applied: Vec::new(),
            changes: None,
            job_id: step.job.job_id.clone(),
            is_final,
            summary: summarize(&outcome),
            outcome,
            contracts,
            documents: Vec::new(),
        },
        trace,
    ))
}

/// Copies the readings in as the JSON that they already are, which takes a fraction of the time and memory.
async fn assemble(step: &Step, outline: Report) -> Result<Json, StepError> {
    const END: &str = "]}";
    let chunks = step.all_chunks(EXTRACT).await?;
    let mut json = to_text(&outline).into_bytes();
    assert!(json.ends_with(END.as_bytes()), "the documents come last");
    json.truncate(json.len() - END.len());
    json.reserve_exact(chunks.iter().map(|chunk| chunk.output.bytes()).sum::<usize>() + END.len());
    let fetches: Vec<_> = chunks.iter().map(|chunk| step.store.content(&chunk.output)).collect();
    let mut arrays = stream::iter(fetches).buffered(4);
    while let Some(array) = arrays.next().await.transpose()? {
        json.extend_from_slice(&array[1..array.len() - 1]);
        json.push(b',');
    }
    json.pop();
    json.extend_from_slice(END.as_bytes());
    String::from_utf8(json).map(Json::written).map_err(StepError::permanent)
}

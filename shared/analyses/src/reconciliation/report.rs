//! Step 7: writes the summary from the validated outcome, and puts the result together.

use futures::{StreamExt, stream};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;
use vouch_core::{JobId, StepError};
use vouch_invoices::{Outcome, RULES_VERSION, Reading, Summary, summarize};
use vouch_jobs::{
    checkpoint::Checkpoint,
    step::{Input, Output, Step},
    store::to_json,
};

use super::{CALCULATE, EXTRACT, RULES};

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
    // Last, because `assemble` writes into it.
    pub documents: Vec<Reading>,
}

pub(super) async fn run(step: &mut Step) -> Result<(), StepError> {
    let [calculated] = step.earlier([CALCULATE]).await?;
    let input = Input::new(&[(RULES, RULES_VERSION)], &calculated.output.digest());
    if step.finished(&input).await?.is_some() {
        return Ok(());
    }
    let report = outline(step, &calculated, true).await?;
    let summary = Output::new(to_json(&report.summary), calculated.sources);
    let output = Output { result: Some(assemble(step, report).await?), ..summary };
    step.commit(&input, output).await.map(drop)
}

pub(super) async fn provisional(step: &Step, calculated: &Checkpoint) -> Result<Box<RawValue>, StepError> {
    assemble(step, outline(step, calculated, false).await?).await
}

async fn outline(step: &Step, calculated: &Checkpoint, is_final: bool) -> Result<Report, StepError> {
    #[derive(Deserialize)]
    struct Calculated {
        outcome: Outcome,
    }
    let Calculated { outcome } = step.store.parse(&calculated.output).await?;
    Ok(Report {
        job_id: step.job.job_id.clone(),
        is_final,
        summary: summarize(&outcome),
        outcome,
        documents: Vec::new(),
    })
}

/// Copies the readings in as the JSON that they already are, which takes a fraction of the time and memory.
async fn assemble(step: &Step, outline: Report) -> Result<Box<RawValue>, StepError> {
    const END: &str = "]}";
    let chunks = step.all_chunks(EXTRACT).await?;
    let mut json = to_json(&outline).get().strip_suffix(END).expect("the documents come last").as_bytes().to_vec();
    json.reserve_exact(chunks.iter().map(|chunk| chunk.output.bytes()).sum::<usize>() + END.len());
    let fetches: Vec<_> = chunks.iter().map(|chunk| step.store.content(&chunk.output)).collect();
    let mut arrays = stream::iter(fetches).buffered(4);
    while let Some(array) = arrays.next().await.transpose()? {
        json.extend_from_slice(&array[1..array.len() - 1]);
        json.push(b',');
    }
    json.pop();
    json.extend_from_slice(END.as_bytes());
    RawValue::from_string(String::from_utf8(json).map_err(StepError::permanent)?).map_err(StepError::permanent)
}

//! Checks one document of a job again with a reviewer's changes, and stores nothing.

use std::sync::Arc;

use serde::Serialize;
use utoipa::ToSchema;
use vouch_core::JobId;
use vouch_invoices::{ContractReading, Exception, LineEvidence, Reading, check_invoice};
use vouch_jobs::{ServiceError, checkpoint, review::Decision, store::Store};

use super::{
    EXTRACT, TERMS,
    check::{adopt, find_products},
    findings::job_with_result,
    matches,
    prices::Prices,
    review::unknown_match,
};
use crate::decisions::Reviewable;

#[derive(Default, Serialize, ToSchema)]
pub struct Preview {
    /// The document is one of these two.
    invoice: Option<Reading>,
    contract: Option<ContractReading>,
    /// What the rules for a single invoice find.
    findings: Vec<Exception>,
    /// One for each item.
    lines: Vec<LineEvidence>,
    /// Why the decision would be refused. The values are then shown as they were read.
    refusal: Option<String>,
}

/// The chunks are in the order of their documents' ids.
async fn find_reading(store: &Store, job: &JobId, id: &str) -> Result<Option<Reading>, ServiceError> {
    let chunks = checkpoint::of_step(store, job, EXTRACT).await?;
    let mut range = 0..chunks.len();
    while !range.is_empty() {
        let middle = range.start.midpoint(range.end);
        let mut readings: Vec<Reading> = store.parse(&chunks[middle].output).await?;
        match readings.binary_search_by(|reading| reading.document_id.as_str().cmp(id)) {
            Ok(at) => return Ok(Some(readings.swap_remove(at))),
            Err(0) => range.end = middle,
            Err(_) => range.start = middle + 1,
        }
    }
    Ok(None)
}

pub(super) async fn of(
    store: &Store,
    prices: &Prices,
    job: &JobId,
    decision: &Decision,
) -> Result<Preview, ServiceError> {
    job_with_result(store, job).await?;
    let (id, missing) = (decision.document_id.as_str(), || ServiceError::NotFound("such document in this job".into()));
    let terms = checkpoint::of_step(store, job, TERMS).await?.pop().ok_or_else(missing)?.output;
    let loaded = prices.terms(store, &terms).await?;
    let Some(mut reading) = find_reading(store, job, id).await? else {
        let mut contract = loaded.prose.iter().find(|contract| contract.document_id == id).ok_or_else(missing)?.clone();
        let problems = contract.problems.clone();
        let refusal = contract.approve(decision).err();
        return Ok(Preview { contract: Some(ContractReading { problems, ..contract }), refusal, ..Preview::default() });
    };
    let (status, problems) = (reading.status, reading.problems.clone());
    let refusal = reading.approve(decision).err();
    let mut readings = Arc::new(vec![reading.clone()]);
    let mut found = find_products(store, prices, &terms, &readings).await?;
    let refusal = refusal.or_else(|| unknown_match(&reading, &found[0]));
    let recalled = matches::look_up(store, &loaded.terms, &readings, &found).await?;
    adopt(store, prices, &terms, recalled, (&mut readings, &mut found)).await?;
    Ok(Preview {
        findings: check_invoice(&loaded.terms, &reading, &found[0]).exceptions().to_vec(),
        lines: loaded.terms.evidence(&reading, &found[0]),
        invoice: Some(Reading { status, problems, ..reading }),
        contract: None,
        refusal,
    })
}

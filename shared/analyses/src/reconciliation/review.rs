//! What reviewers' decisions mean for invoices.

use std::collections::HashMap;

use vouch_core::{JobId, Policy};
use vouch_invoices::{Checked, LineMatch, MatchedBy, Outcome, Reading, ReadingStatus, Reviewed};
use vouch_jobs::{
    ServiceError, checkpoint,
    review::{Action, Decided, Decision, OpenDocument},
    store::Store,
};

use super::{EXTRACT, TERMS, check::find_products, prices::Prices};

/// The invoices that a person must decide on.
pub(super) fn open_documents(policy: &Policy, outcome: &Outcome, invoices: &[Checked]) -> Vec<OpenDocument> {
    let limit = policy.review.above_overcharge;
    let reason = |invoice: &Checked| match invoice.status {
        ReadingStatus::NeedsReview | ReadingStatus::Unreadable => Some(invoice.problem.clone().unwrap_or_default()),
        _ if invoice.is_reviewed => None,
        _ => {
            let currency =
                invoice.overcharged_in().filter(|_| outcome.overcharged_documents.contains(&invoice.document_id))?;
            let (total, limit) = (outcome.overcharge.get(currency.as_str())?, limit?);
            (*total > limit).then(|| format!("it adds to an overcharge of {total} {currency}, which is above {limit}"))
        }
    };
    let open =
        |invoice: &Checked| Some(OpenDocument { reason: reason(invoice)?, document_id: invoice.document_id.clone() });
    invoices.iter().filter_map(open).collect()
}

/// A reading is decided on once, so one that carries a review stays as it is.
pub(super) fn apply(readings: &mut [Reading], decisions: &[Decided]) -> Result<(), String> {
    let by_id: HashMap<&str, &Decided> = decisions.iter().map(|one| (one.decision.document_id.as_str(), one)).collect();
    for reading in readings.iter_mut().filter(|reading| reading.review.is_none()) {
        let Some(Decided { decision, by, at }) = by_id.get(reading.document_id.as_str()) else { continue };
        let mut corrections = Vec::new();
        match decision.action {
            Action::Reject => reading.status = ReadingStatus::Rejected,
            Action::Expire => reading.status = ReadingStatus::Unreviewed,
            Action::Approve | Action::Correct => {
                let accepted = reading.accept(&decision.corrections, &decision.matches);
                corrections = accepted.map_err(|cause| format!("{}: {cause}", decision.document_id))?;
            }
        }
        let action = serde_json::json!(decision.action).as_str().unwrap_or_default().to_owned();
        reading.review =
            Some(Reviewed { action, by: by.clone(), at: *at, comment: decision.comment.clone(), corrections });
    }
    Ok(())
}

/// Tries the decisions on the stored readings, and looks up the products that they name.
pub(super) async fn check(
    store: &Store,
    prices: &Prices,
    job: &JobId,
    decisions: &[Decision],
) -> Result<(), ServiceError> {
    let accepting = decisions.iter().filter(|decision| decision.action != Action::Reject);
    let accepting: HashMap<&str, &Decision> =
        accepting.map(|decision| (decision.document_id.as_str(), decision)).collect();
    if accepting.is_empty() {
        return Ok(());
    }
    let mut with_matches = Vec::new();
    for chunk in checkpoint::of_step(store, job, EXTRACT).await? {
        for mut reading in store.parse::<Vec<Reading>>(&chunk.output).await? {
            let Some(decision) = accepting.get(reading.document_id.as_str()) else { continue };
            let accepted = reading.accept(&decision.corrections, &decision.matches);
            accepted.map_err(|cause| ServiceError::Invalid(format!("{}: {cause}", decision.document_id)))?;
            with_matches.extend((!decision.matches.is_empty()).then_some(reading));
        }
    }
    if with_matches.is_empty() {
        return Ok(());
    }

    for terms in checkpoint::of_step(store, job, TERMS).await? {
        let found = find_products(store, prices, &terms.output, &with_matches).await?;
        for (reading, lines) in with_matches.iter().zip(found) {
            for (item, line) in reading.invoice.iter().flat_map(|invoice| &invoice.items).zip(lines) {
                let is_found = matches!(line, LineMatch::Product(product) if product.by == MatchedBy::Reviewer);
                if let Some(code) = item.matched_code.as_ref().filter(|_| !is_found) {
                    let id = &reading.document_id;
                    return Err(ServiceError::Invalid(format!("{id}: the supplier's prices have no product '{code}'")));
                }
            }
        }
    }
    Ok(())
}

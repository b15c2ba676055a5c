//! What reviewers' decisions mean for invoices and contracts.

use vouch_core::{JobId, Policy};
use vouch_invoices::{
    Checked, ContractReading, Correction, InvoiceMatches, LineMatch, MatchedBy, Outcome, Reading, ReadingStatus,
    Reviewed,
};
use vouch_jobs::{
    ServiceError, checkpoint,
    review::{Action, Decision, OpenDocument},
    store::Store,
};

use super::{
    EXTRACT, TERMS,
    check::find_products,
    prices::{Prices, StoredTerms},
};
use crate::decisions::{self, Reviewable};

/// The invoices that a person must decide on.
pub(super) fn open_documents(policy: &Policy, outcome: &Outcome, invoices: &[Checked]) -> Vec<OpenDocument> {
    let limit = policy.review.above_overcharge;
    let reason = |invoice: &Checked| match invoice.status {
        ReadingStatus::NeedsReview | ReadingStatus::Unreadable => Some(invoice.problem.clone().unwrap_or_default()),
        _ if invoice.is_reviewed => None,
        _ if invoice.problem.is_some() => invoice.problem.clone(),
        _ => {
            let currency =
                invoice.overcharged_in().filter(|_| outcome.overcharged_documents.contains(&invoice.document_id))?;
            let (total, limit) = (outcome.overcharge.get(currency.as_str())?, limit?);
            (*total > limit).then(|| format!("it adds to an overcharge of {total} {currency}, which is above {limit}"))
        }
    };
    let open = |invoice: &Checked| {
        let open = OpenDocument::new(&invoice.document_id, reason(invoice)?);
        let (at_stake, currency) = invoice.at_stake().map(|(amount, currency)| (amount, currency.to_string())).unzip();
        Some(OpenDocument { at_stake, currency, ..open })
    };
    invoices.iter().filter_map(open).collect()
}

impl Reviewable for Reading {
    fn document_id(&self) -> &str {
        &self.document_id
    }

    fn standing(&mut self) -> (&mut ReadingStatus, &mut Option<Reviewed>) {
        (&mut self.status, &mut self.review)
    }

    fn approve(&mut self, decision: &Decision) -> Result<Vec<Correction>, String> {
        self.accept(&decision.corrections, &decision.matches)
    }
}

impl Reviewable for ContractReading {
    fn document_id(&self) -> &str {
        &self.document_id
    }

    fn standing(&mut self) -> (&mut ReadingStatus, &mut Option<Reviewed>) {
        (&mut self.status, &mut self.review)
    }

    fn approve(&mut self, decision: &Decision) -> Result<Vec<Correction>, String> {
        if decision.matches.is_empty() {
            self.accept(&decision.corrections)
        } else {
            Err("a contract takes no matches".into())
        }
    }
}

pub(super) fn open_contracts(prose: &[ContractReading]) -> impl Iterator<Item = OpenDocument> {
    let open = prose.iter().filter(|contract| contract.status.is_open());
    open.map(|contract| {
        OpenDocument::new(&contract.document_id, contract.problems.first().cloned().unwrap_or_default())
    })
}

/// For each contract that was not applied.
pub(super) fn contract_warnings(prose: &[ContractReading]) -> impl Iterator<Item = String> {
    prose.iter().filter(|contract| contract.status != ReadingStatus::Verified).map(|contract| {
        let cause = if contract.status.is_left_out() {
            "the review left the contract out"
        } else {
            "the contract waits for review"
        };
        format!("{}: {cause}, so its terms were not applied", contract.document_id)
    })
}

/// Tries the decisions on the stored readings, and looks up the products that they name.
pub(super) async fn check(
    store: &Store,
    prices: &Prices,
    job: &JobId,
    decisions: &[Decision],
) -> Result<(), ServiceError> {
    if decisions.iter().all(|decision| decision.action == Action::Reject) {
        return Ok(());
    }
    let mut with_matches = Vec::new();
    for chunk in checkpoint::of_step(store, job, EXTRACT).await? {
        with_matches.append(&mut decisions::try_out(store.parse::<Vec<Reading>>(&chunk.output).await?, decisions)?);
    }
    with_matches.retain(|reading| {
        reading.invoice.iter().flat_map(|invoice| &invoice.items).any(|item| item.matched_code.is_some())
    });

    for terms in checkpoint::of_step(store, job, TERMS).await? {
        decisions::try_out(store.parse::<StoredTerms>(&terms.output).await?.prose, decisions)?;
        if with_matches.is_empty() {
            continue;
        }
        let found = find_products(store, prices, &terms.output, &with_matches).await?;
        let unknown = |(reading, lines): (&Reading, &InvoiceMatches)| {
            Some(format!("{}: {}", reading.document_id, unknown_match(reading, lines)?))
        };
        if let Some(cause) = with_matches.iter().zip(&found).find_map(unknown) {
            return Err(ServiceError::Invalid(cause));
        }
    }
    Ok(())
}

/// Why a product that a reviewer chose cannot stand.
pub(super) fn unknown_match(reading: &Reading, lines: &InvoiceMatches) -> Option<String> {
    let is_found = |line: &LineMatch| matches!(line, LineMatch::Product(product) if product.by == MatchedBy::Reviewer);
    let mut unfound = reading.invoice.as_ref()?.items.iter().zip(lines).filter(|(_, line)| !is_found(line));
    unfound
        .find_map(|(item, _)| item.matched_code.as_ref())
        .map(|code| format!("the supplier's prices have no product '{code}'"))
}

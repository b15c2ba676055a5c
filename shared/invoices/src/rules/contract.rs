//! The contract's dates.

use jiff::ToSpan;

use super::{Case, Findings};
use crate::Rule;

pub(super) fn check_period(case: &Case, findings: &mut Findings) {
    let contracts = &case.supplier.contracts;
    let Some(date) = case.invoice.issue_date.filter(|_| case.contract.is_none() && !contracts.is_empty()) else {
        return;
    };
    let periods = contracts.iter().map(|contract| contract.period.to_string()).collect::<Vec<_>>().join(", ");
    let missed_bounds = contracts.iter().map(|contract| {
        let is_early = contract.period.from.is_some_and(|from| date < from);
        contract.cite(if is_early { "valid_from" } else { "valid_to" })
    });
    let message = format!("issued on {date}, but the contract runs {periods}");
    let exception = case.raise_on_field(findings, Rule::OutsideContractPeriod, "issue_date", message);
    exception.comparing(periods, date).citing(missed_bounds);
}

pub(super) fn check_payment_terms(case: &Case, findings: &mut Findings) {
    let invoice = case.invoice;
    let (Some(contract), Some(issued), Some(due)) = (case.contract, invoice.issue_date, invoice.due_date) else {
        return;
    };
    let Some(days) = contract.payment_days else { return };
    let agreed = issued.saturating_add(i32::from(days).days());
    if due < agreed && invoice.amount_due.is_none_or(|amount| !amount.is_zero()) {
        let message = format!("due on {due}, but the agreed {days} days end on {agreed}");
        let exception = case.raise_on_field(findings, Rule::PaymentTermsMismatch, "due_date", message);
        exception.comparing(agreed, due).citing([contract.cite("payment_days")]);
    }
}

//! What to do with each invoice, given its findings and what people have decided about them.

use std::collections::BTreeMap;

use jiff::civil::Date;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Outcome, causes, duplicates::Standing};
use crate::{Checked, Currency, Exception, FindingStatus, ReadingStatus, Rule, Settlement};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    #[default]
    Hold,
    PayLess,
    Pay,
}

impl Verdict {
    pub fn title(self) -> &'static str {
        match self {
            Verdict::Hold => "Hold",
            Verdict::PayLess => "Pay less",
            Verdict::Pay => "Pay",
        }
    }
}

/// Why an invoice is held, whatever becomes of its findings.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Hold {
    Review,
    LeftOut,
    /// Its correction or its XML was checked in its place.
    Replaced,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct InvoiceVerdict {
    pub document_id: String,
    pub supplier: Option<String>,
    pub invoice_number: Option<String>,
    #[schema(value_type = Option<String>, format = Date)]
    pub issue_date: Option<Date>,
    pub currency: Option<Currency>,
    /// Negative for a credit.
    pub amount_due: Option<Decimal>,
    pub verdict: Verdict,
    /// What to take off, without the tax on it.
    pub less: Option<Decimal>,
    /// Null while the invoice is held.
    pub payable: Option<Decimal>,
    pub reason: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub held_for: Option<Hold>,
    /// Before any finding is waived or credited.
    pub overcharge: Decimal,
    /// The net amount whose prices could not be checked.
    pub unchecked: Decimal,
}

impl InvoiceVerdict {
    pub(super) fn of(invoice: &Checked, standing: Standing) -> InvoiceVerdict {
        let held_for = match (invoice.status, standing) {
            (ReadingStatus::Rejected | ReadingStatus::Unreviewed, _) => Some(Hold::LeftOut),
            (ReadingStatus::NeedsReview | ReadingStatus::Unreadable, _) => Some(Hold::Review),
            (_, Standing::ViewOf(_) | Standing::CorrectedBy(_)) => Some(Hold::Replaced),
            _ => None,
        };
        let unread = InvoiceVerdict { document_id: invoice.document_id.clone(), held_for, ..Default::default() };
        let Some(findings) = &invoice.findings else { return unread };
        InvoiceVerdict {
            supplier: Some(findings.supplier.clone()),
            invoice_number: findings.invoice_number.clone(),
            issue_date: invoice.fingerprint.as_ref().map(|fingerprint| fingerprint.date),
            currency: findings.currency.clone(),
            amount_due: findings.amount_due.map(|due| if findings.spend < Decimal::ZERO { -due.abs() } else { due }),
            overcharge: if standing.counts() { findings.overcharge } else { Decimal::ZERO },
            unchecked: findings.unchecked.values().fold(Decimal::ZERO, |sum, tally| sum.saturating_add(tally.amount)),
            ..unread
        }
    }

    /// What may be asked back, given the invoice's findings.
    pub fn deduction(&self, findings: &[&Exception]) -> Decimal {
        let amounts = findings.iter().filter(|finding| finding.is_deducted()).filter_map(|finding| finding.amount);
        amounts.fold(Decimal::ZERO, Decimal::saturating_add).min(self.overcharge)
    }

    fn decide(&mut self, findings: &[&Exception]) {
        let less = self.deduction(findings);
        let is_obstacle = |finding: &&&Exception| {
            finding.stands() && !finding.rule.is_overcharge() && finding.rule != Rule::PaymentTermsMismatch
        };
        // A credit note for a copy cancels the copy, and does not make it payable.
        let is_credited_copy =
            |finding: &&&Exception| finding.status == FindingStatus::Credited && finding.rule.is_duplicate();
        let obstacle = findings.iter().find(is_obstacle).or_else(|| findings.iter().find(is_credited_copy));
        (self.verdict, self.reason) = match (self.held_for, obstacle) {
            (Some(Hold::Review), _) => (Verdict::Hold, "Waits for review".into()),
            (Some(Hold::LeftOut), _) => (Verdict::Hold, "Left out by the review".into()),
            (Some(Hold::Replaced), _) => (Verdict::Hold, "Another document was checked in its place".into()),
            (None, Some(finding)) => (Verdict::Hold, finding.rule.title().into()),
            (None, None) if less > Decimal::ZERO => (Verdict::PayLess, "Overcharged".into()),
            (None, None) => (Verdict::Pay, self.why_to_pay(findings)),
        };
        self.less = (self.verdict == Verdict::PayLess).then_some(less);
        let payable = |due: Decimal| self.less.map_or(due, |less| due.saturating_sub(less));
        self.payable = self.amount_due.filter(|_| self.verdict != Verdict::Hold).map(payable);
    }

    fn why_to_pay(&self, findings: &[&Exception]) -> String {
        match findings.iter().find(|finding| finding.stands()) {
            Some(finding) => finding.rule.title().into(),
            None if self.amount_due.is_some_and(|due| due < Decimal::ZERO) => "A credit, to be set off".into(),
            None if !self.unchecked.is_zero() => {
                format!("Nothing stands against it, but prices worth {} were not checked", self.unchecked)
            }
            None if findings.is_empty() => "No findings".into(),
            None => "Its findings are settled or minor".into(),
        }
    }
}

impl Outcome {
    /// Gives each finding its status, by its id, and works out the verdicts and the causes. It can be done again.
    pub fn settle(&mut self, settlements: &BTreeMap<String, Settlement>, minimum: Option<Decimal>) {
        for finding in &mut self.exceptions {
            let settlement = finding.id.as_ref().and_then(|id| settlements.get(id));
            let covers = |one: &&Settlement| one.status == FindingStatus::Disputed || finding.amount <= one.amount;
            finding.status = settlement.filter(covers).map(|one| one.status).unwrap_or_default();
            finding.settlement = settlement.cloned().map(Box::new);
            let is_copy = finding.rule == Rule::DuplicateInvoice;
            finding.is_minor =
                !is_copy && finding.amount.zip(minimum).is_some_and(|(amount, minimum)| amount.abs() < minimum);
        }
        let mut by_invoice: BTreeMap<&str, Vec<&Exception>> = BTreeMap::new();
        self.exceptions.iter().for_each(|finding| by_invoice.entry(&finding.document_id).or_default().push(finding));
        for verdict in &mut self.verdicts {
            verdict.decide(by_invoice.get(&*verdict.document_id).map_or(&[], Vec::as_slice));
        }
        self.causes = causes::group(&self.exceptions);
    }
}

//! The rules that need one invoice alone.

mod agreed;
mod charges;
mod contract;
mod exchange;
mod lines;
mod purchases;
mod tax;
mod totals;

use std::collections::{BTreeMap, BTreeSet};

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::money::{Calc, OutOfRange, Precision};
use crate::terms::Supplier;
use crate::{
    Contract, Currency, Direction, DocumentRef, Exception, Fingerprint, Invoice, InvoiceMatches, LineMatch, Method,
    Purpose, Reading, ReadingStatus, Reviewed, Rule, SourceId, Tally, Terms, UncheckedReason,
};

/// One invoice after the rules, before it is compared with any other.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Checked {
    pub document_id: String,
    pub status: ReadingStatus,
    /// Only a verified reading claims its number.
    pub fingerprint: Option<Fingerprint>,
    /// The first reason why the reading is not verified, or else why a match is in doubt.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_reviewed: bool,
    /// `None` where the reading is not verified.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) rendition: Option<Rendition>,
    pub(crate) findings: Option<Findings>,
}

/// Suppliers send one invoice both as data and as pages to look at.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Rendition {
    pub is_xml: bool,
    pub total: Decimal,
}

impl Checked {
    pub fn exceptions(&self) -> &[Exception] {
        self.findings.as_ref().map_or(&[], |findings| &findings.exceptions)
    }

    /// The amount due, as it was read.
    pub fn at_stake(&self) -> Option<(Decimal, &Currency)> {
        let findings = self.findings.as_ref()?;
        findings.amount_due.map(|due| due.abs()).zip(findings.currency.as_ref())
    }

    pub fn overcharged_in(&self) -> Option<&Currency> {
        self.findings.as_ref().filter(|findings| !findings.overcharge.is_zero())?.currency.as_ref()
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Findings {
    pub supplier: String,
    /// Tells two suppliers of one name apart.
    pub supplier_key: String,
    pub invoice_number: Option<String>,
    pub currency: Option<Currency>,
    pub amount_due: Option<Decimal>,
    /// Net. Negative for a credit, and zero for a prepayment.
    pub spend: Decimal,
    pub overcharge: Decimal,
    pub exceptions: Vec<Exception>,
    pub checked: Tally,
    pub unchecked: BTreeMap<UncheckedReason, Tally>,
    pub warnings: BTreeSet<String>,
    /// The ids of the supplier's contracts.
    pub contracts: Vec<String>,
    /// The records in memory that the reading and the prices rest on.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub remembered: BTreeSet<SourceId>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub product_groups: BTreeSet<String>,
    /// A list of [`Purchase`](crate::ledger::Purchase), which the steps of a reconciliation only pass on.
    #[serde(default)]
    pub purchases: Option<Box<RawValue>>,
}

impl Findings {
    pub fn exception(
        &self,
        document_id: &str,
        rule: Rule,
        path: String,
        source: SourceId,
        message: String,
    ) -> Exception {
        Exception {
            document_id: document_id.to_owned(),
            rule,
            path,
            expected: None,
            actual: None,
            amount: None,
            currency: self.currency.clone(),
            source_ids: vec![source],
            message,
            supplier: self.supplier.clone(),
            invoice_number: self.invoice_number.clone(),
            product_code: None,
            provisional: false,
            id: None,
            status: Default::default(),
            settlement: None,
            is_minor: false,
        }
    }
}

/// What every rule sees.
struct Case<'a> {
    document: DocumentRef,
    invoice: &'a Invoice,
    /// Those of a model's reading, which reading the document again would not find.
    places: Option<&'a BTreeMap<String, vouch_documents::Region>>,
    supplier: Supplier<'a>,
    /// The one in force on the issue date.
    contract: Option<&'a Contract>,
    precision: Precision,
}

impl Case<'_> {
    /// Credits and prepayments are checked for their arithmetic only.
    fn is_purchase(&self) -> bool {
        self.invoice.direction() == Direction::Bill && self.invoice.purpose != Some(Purpose::Prepayment)
    }

    fn raise<'f>(
        &self,
        findings: &'f mut Findings,
        rule: Rule,
        path: String,
        source: SourceId,
        message: String,
    ) -> &'f mut Exception {
        let exception = findings.exception(&self.document.id, rule, path, source, message);
        findings.exceptions.push_mut(exception)
    }

    fn raise_on_field<'f>(
        &self,
        findings: &'f mut Findings,
        rule: Rule,
        field: &str,
        message: String,
    ) -> &'f mut Exception {
        self.raise(findings, rule, field.to_owned(), self.cite_field(field), message)
    }

    fn cite_field(&self, field: &str) -> SourceId {
        match self.places.and_then(|places| places.get(field)) {
            Some(region) => self.document.cite_field(&format!("{field}&{region}")),
            None => self.document.cite_field(field),
        }
    }

    fn warn(&self, findings: &mut Findings, text: impl std::fmt::Display) {
        findings.warnings.insert(format!("{}: {text}", self.document.id));
    }

    fn stated_net(&self) -> Result<Decimal, OutOfRange> {
        let lines = || self.invoice.billed_items().filter_map(|item| item.line_total).sum::<Calc>().get();
        self.invoice.net_total.map_or_else(lines, Ok)
    }

    fn spend(&self) -> Result<Decimal, OutOfRange> {
        let net = self.stated_net()?;
        Ok(match self.invoice.direction() {
            _ if self.invoice.purpose == Some(Purpose::Prepayment) => Decimal::ZERO,
            Direction::Credit => -net.abs(),
            Direction::Bill => net,
        })
    }
}

pub fn check_invoice(terms: &Terms, reading: &Reading, matches: &InvoiceMatches) -> Checked {
    let doubt = |line: &LineMatch| if let LineMatch::Doubtful(reason) = line { Some(reason.clone()) } else { None };
    let mut checked = Checked {
        document_id: reading.document_id.clone(),
        status: reading.status,
        fingerprint: None,
        problem: reading.problems.first().cloned().or_else(|| matches.iter().find_map(doubt)),
        is_reviewed: Reviewed::is_own(reading.review.as_ref()),
        rendition: None,
        findings: None,
    };
    let Some(invoice) = reading.invoice_to_check() else { return checked };
    let supplier = terms.supplier_of(invoice);
    let contract = supplier.contract_on(invoice.issue_date);
    let places = Some(&reading.places).filter(|_| reading.method == Some(Method::Model));
    let case =
        Case { document: reading.document(), invoice, places, supplier, contract, precision: invoice.precision() };

    let mut findings = apply_rules(&case, matches);
    if let Some(record) = reading.review.as_ref().and_then(|review| review.remembered.as_ref()) {
        findings.remembered.insert(record.clone());
        findings.exceptions.iter_mut().for_each(|exception| exception.source_ids.push(record.clone()));
    }
    match reading.status {
        ReadingStatus::Verified => {
            findings.purchases = serde_json::value::to_raw_value(&purchases::of(&case, matches, &findings)).ok();
            checked.fingerprint = Fingerprint::of(reading.document(), invoice, &case.supplier);
            let is_xml = match reading.method {
                Some(Method::Ubl | Method::Cii) => Some(true),
                Some(Method::Table | Method::Json | Method::Text) => None,
                _ => Some(false),
            };
            let total = invoice.grand_total.or(invoice.amount_due);
            checked.rendition = is_xml.zip(total).map(|(is_xml, total)| Rendition { is_xml, total: total.abs() });
        }
        _ => findings.exceptions.iter_mut().for_each(|exception| exception.provisional = true),
    }
    Checked { findings: Some(findings), ..checked }
}

fn apply_rules(case: &Case, matches: &InvoiceMatches) -> Findings {
    let Case { invoice, supplier, .. } = case;
    let own_handle = supplier.identity.tax_ids.first().map(|id| id.number()).or(supplier.identity.handles().next());
    let mut findings = Findings {
        supplier: supplier.name.clone(),
        supplier_key: supplier.contracts.first().map(|first| &*first.document.id).or(own_handle).unwrap_or("").into(),
        invoice_number: invoice.invoice_number.clone(),
        currency: invoice.currency.clone(),
        amount_due: invoice.amount_due.or(invoice.grand_total).map(|due| case.precision.round(due)),
        spend: case.precision.round(case.spend().unwrap_or_default()),
        contracts: supplier.contracts.iter().map(|contract| contract.document.id.clone()).collect(),
        ..Findings::default()
    };

    let mut is_convertible = false;
    if case.is_purchase() {
        contract::check_period(case, &mut findings);
        contract::check_payment_terms(case, &mut findings);
        is_convertible = exchange::check(case, &mut findings);
        if !supplier.has_prices() {
            findings.warnings.insert(format!("{} has no prices in any catalog or contract", supplier.name));
        }
    }
    lines::check(case, matches, is_convertible, &mut findings);
    let charges = if is_convertible { charges::check(case, &mut findings) } else { Ok(()) };
    if [charges, tax::check(case, &mut findings), totals::check(case, &mut findings)].iter().any(Result::is_err) {
        case.warn(&mut findings, "its amounts are too large to add up, so its totals were not checked");
    }

    // On a credit with positive signs, a total that is too high favours the buyer.
    if !invoice.states_credit_as_positive() {
        let counted = findings.exceptions.iter().filter(|exception| exception.rule.is_overcharge());
        let sum = counted.filter_map(|exception| exception.amount).sum::<Calc>().get().unwrap_or_default();
        findings.overcharge = sum.max(Decimal::ZERO);
    }
    findings
}

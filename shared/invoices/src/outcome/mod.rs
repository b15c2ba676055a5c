//! Adds up a job's findings.

mod causes;
mod coverage;
mod duplicates;
mod verdicts;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use vouch_documents::quote;

pub use self::causes::Cause;
pub use self::coverage::{Coverage, SupplierCoverage, Tally, Unchecked, UncheckedReason};
use self::duplicates::{Standing, standings};
pub use self::verdicts::{Hold, InvoiceVerdict, Verdict};
use crate::fingerprint::hash;
use crate::ledger::{Entry, Noted};
use crate::money::{accumulate, add_amount};
use crate::rules::Findings;
use crate::{Amounts, Checked, Currency, Exception, Fingerprint, ReadingStatus, Rule, SourceId, Terms};

/// Every amount is by currency, and a currency with nothing in it is left out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Outcome {
    /// On verified invoices. It holds none of the three amounts that follow.
    #[schema(value_type = BTreeMap<String, String>)]
    pub overcharge: Amounts,
    /// The amount due on copies of other bills.
    #[schema(value_type = BTreeMap<String, String>)]
    pub duplicates: Amounts,
    #[schema(value_type = BTreeMap<String, String>)]
    pub tax_difference: Amounts,
    /// On invoices that wait for review.
    #[schema(value_type = BTreeMap<String, String>)]
    pub provisional_overcharge: Amounts,
    /// Net, less credits. Without prepayments, duplicates and unverified invoices.
    #[schema(value_type = BTreeMap<String, String>)]
    pub spend: Amounts,
    pub counts: Counts,
    /// Largest overcharge first.
    pub suppliers: Vec<SupplierTotals>,
    pub coverage: Coverage,
    pub warnings: Vec<String>,
    pub exceptions: Vec<Exception>,
    /// The invoices that make up `overcharge`.
    pub overcharged_documents: BTreeSet<String>,
    /// One for each invoice.
    #[serde(default)]
    pub verdicts: Vec<InvoiceVerdict>,
    /// The findings that stand, grouped. Largest amount first.
    #[serde(default)]
    pub causes: Vec<Cause>,
}

pub struct Conclusion<'a> {
    /// Not yet [settled](Outcome::settle).
    pub outcome: Outcome,
    /// The fingerprints that the job should hold: those of all but the copies.
    pub claimants: Vec<Fingerprint>,
    pub entries: Vec<Entry<'a>>,
    /// The records in memory that the outcome rests on.
    pub remembered: BTreeSet<&'a SourceId>,
    pub product_groups: BTreeSet<&'a String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Counts {
    pub invoices: usize,
    pub verified: usize,
    /// Those that wait for review.
    pub open: usize,
    /// Those that were rejected, or whose review expired.
    pub left_out: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SupplierTotals {
    pub supplier: String,
    pub currency: Option<Currency>,
    pub invoices: usize,
    pub spend: Decimal,
    pub overcharge: Decimal,
}

impl Outcome {
    /// For a job whose terms are not all known yet.
    pub fn make_provisional(&mut self) {
        for (currency, amount) in std::mem::take(&mut self.overcharge) {
            add_amount(&mut self.provisional_overcharge, &currency, amount);
        }
        self.overcharged_documents.clear();
        self.exceptions.iter_mut().for_each(|exception| (exception.provisional, exception.id) = (true, None));
        self.verdicts.iter_mut().for_each(|verdict| _ = verdict.held_for.get_or_insert(Hold::Review));
        self.suppliers.iter_mut().for_each(|supplier| supplier.overcharge = Decimal::ZERO);
    }
}

#[derive(Default)]
struct Account {
    totals: SupplierTotals,
    checked: Tally,
    unchecked: BTreeMap<UncheckedReason, Tally>,
}

#[derive(Default)]
struct Ledger<'a> {
    outcome: Outcome,
    accounts: BTreeMap<(&'a str, &'a Option<Currency>), Account>,
    warnings: BTreeSet<String>,
}

/// `invoices` are in the order of their ids. `held` has the earlier holders of each claim key, earliest first.
pub fn conclude<'a>(
    terms: &Terms,
    invoices: &'a [Checked],
    held: &HashMap<String, Vec<Fingerprint>>,
) -> Conclusion<'a> {
    let (mut ledger, mut claimants, mut entries) = (Ledger::default(), Vec::new(), Vec::new());
    for (invoice, standing) in invoices.iter().zip(standings(invoices, held)) {
        let earlier = ledger.outcome.exceptions.len();
        ledger.enter(invoice, standing);
        ledger.outcome.verdicts.push(InvoiceVerdict::of(invoice, standing));
        entries.extend(file(invoice, standing, &mut ledger.outcome.exceptions[earlier..]));
        if let Some(own) =
            invoice.fingerprint.clone().filter(|_| !matches!(standing, Standing::CopyOf(_) | Standing::ViewOf(_)))
        {
            claimants.push(own.marked_as_lookalike(matches!(standing, Standing::Resembles(_))));
        }
    }
    let used: BTreeSet<&String> =
        invoices.iter().flat_map(|one| &one.findings).flat_map(|one| &one.contracts).collect();
    for contract in terms.contracts.iter().filter(|contract| !used.contains(&contract.document.id)) {
        let supplier = quote(contract.supplier.label().unwrap_or_default());
        ledger.warnings.insert(format!("{}: the contract with {supplier} matched no invoice", contract.document.id));
    }
    ledger.warnings.extend(terms.catalogs.iter().flat_map(|catalog| catalog.warnings.clone()));
    ledger.warnings.extend(terms.contracts.iter().flat_map(|contract| contract.warnings.clone()));
    let remembered = invoices.iter().flat_map(|one| &one.findings).flat_map(|one| &one.remembered).collect();
    let product_groups = invoices.iter().flat_map(|one| &one.findings).flat_map(|one| &one.product_groups).collect();
    Conclusion { outcome: ledger.close(), claimants, entries, remembered, product_groups }
}

/// Gives a verified invoice's findings their ids, and makes its entry.
fn file<'a>(invoice: &'a Checked, standing: Standing, exceptions: &mut [Exception]) -> Option<Entry<'a>> {
    let (fingerprint, findings) = invoice.fingerprint.clone().zip(invoice.findings.as_ref())?;
    for exception in &mut *exceptions {
        exception.id = Some(hash(&(fingerprint.invoice_key(), exception.rule, &exception.path)));
    }
    Some(Entry {
        fingerprint,
        supplier: findings.supplier.clone(),
        currency: findings.currency.clone()?,
        overcharge: if standing.counts() { findings.overcharge } else { Decimal::ZERO },
        findings: exceptions.iter().map(Noted::of).collect(),
        purchases: findings.purchases.as_deref().filter(|_| standing.counts()),
    })
}

impl<'a> Ledger<'a> {
    fn enter(&mut self, invoice: &'a Checked, standing: Standing) {
        let counts = &mut self.outcome.counts;
        counts.invoices += 1;
        *match invoice.status {
            ReadingStatus::Verified => &mut counts.verified,
            ReadingStatus::NeedsReview | ReadingStatus::Unreadable => &mut counts.open,
            ReadingStatus::Rejected | ReadingStatus::Unreviewed => &mut counts.left_out,
        } += 1;
        let Some(findings) = &invoice.findings else { return };
        let repeat = |rule, message, other: &Fingerprint| {
            let own = invoice.fingerprint.as_ref().unwrap_or(other).document.cite_field("invoice_number");
            let mut exception = findings.exception(&invoice.document_id, rule, "invoice_number".into(), own, message);
            exception.actual = findings.invoice_number.clone();
            exception.citing([other.document.cite_field("invoice_number")]);
            exception
        };
        match standing {
            Standing::Original => self.add(findings, invoice),
            Standing::Resembles(other) => {
                let message =
                    format!("the same date, lines and total as {}, number {}", other.document.id, other.number);
                self.outcome.exceptions.push(repeat(Rule::PossibleDuplicate, message, other));
                self.add(findings, invoice);
            }
            Standing::CopyOf(other) => {
                let message = format!("the same supplier and number as {}, of {}", other.document.id, other.date);
                let exception = repeat(Rule::DuplicateInvoice, message, other);
                self.outcome.exceptions.push(Exception { amount: findings.amount_due, ..exception });
                if let Some((currency, due)) = findings.currency.as_ref().zip(findings.amount_due)
                    && findings.spend >= Decimal::ZERO
                {
                    add_amount(&mut self.outcome.duplicates, currency, due);
                }
            }
            Standing::ViewOf(other) => {
                let (id, xml) = (&invoice.document_id, &other.document.id);
                self.warnings
                    .insert(format!("{id}: it shows the same invoice as {xml}, which was checked in its place"));
            }
            Standing::CorrectedBy(other) => {
                let (id, correction) = (&invoice.document_id, &other.document.id);
                self.warnings.insert(format!("{id}: it is corrected by {correction}, which was checked in its place"));
            }
        }
    }

    fn add(&mut self, findings: &'a Findings, invoice: &Checked) {
        let outcome = &mut self.outcome;
        outcome.exceptions.extend(findings.exceptions.iter().cloned());
        self.warnings.extend(findings.warnings.iter().cloned());
        let account = self.accounts.entry((&findings.supplier_key, &findings.currency)).or_default();
        if account.totals.invoices == 0 {
            (account.totals.supplier, account.totals.currency) = (findings.supplier.clone(), findings.currency.clone());
        }
        account.totals.invoices += 1;

        let currency = findings.currency.as_ref();
        if invoice.status != ReadingStatus::Verified {
            let doubtful = account.unchecked.entry(UncheckedReason::NotVerified).or_default();
            findings.unchecked.values().chain([&findings.checked]).for_each(|tally| doubtful.add(*tally));
            currency.inspect(|currency| add_amount(&mut outcome.provisional_overcharge, currency, findings.overcharge));
            return;
        }
        account.checked.add(findings.checked);
        findings.unchecked.iter().for_each(|(reason, tally)| account.unchecked.entry(*reason).or_default().add(*tally));
        accumulate(&mut account.totals.spend, findings.spend);
        accumulate(&mut account.totals.overcharge, findings.overcharge);
        outcome.overcharged_documents.extend((!findings.overcharge.is_zero()).then(|| invoice.document_id.clone()));
        let Some(currency) = currency else { return };
        add_amount(&mut outcome.overcharge, currency, findings.overcharge);
        add_amount(&mut outcome.spend, currency, findings.spend);
        let on_tax = findings.exceptions.iter().filter(|exception| exception.rule == Rule::TaxMismatch);
        on_tax
            .filter_map(|one| one.amount)
            .for_each(|amount| add_amount(&mut outcome.tax_difference, currency, amount));
    }

    fn close(self) -> Outcome {
        let Ledger { mut outcome, accounts, warnings } = self;
        let mut accounts: Vec<Account> = accounts.into_values().collect();
        accounts.sort_by(|one, other| {
            other
                .totals
                .overcharge
                .cmp(&one.totals.overcharge)
                .then_with(|| one.totals.supplier.cmp(&other.totals.supplier))
        });
        for Account { mut totals, mut checked, unchecked } in accounts {
            let precision = Currency::precision(totals.currency.as_ref());
            for amount in [&mut totals.spend, &mut totals.overcharge, &mut checked.amount] {
                *amount = precision.round(*amount);
            }
            let part = |(reason, Tally { lines, amount })| Unchecked { reason, lines, amount };
            let (supplier, currency) = (totals.supplier.clone(), totals.currency.clone());
            let unchecked = unchecked.into_iter().map(part).collect();
            outcome.coverage.push(SupplierCoverage { supplier, currency, checked, unchecked });
            outcome.suppliers.push(totals);
        }
        Outcome { warnings: warnings.into_iter().collect(), ..outcome }
    }
}

//! What is kept of each verified invoice, for spend analyses and for comparing a later check with this one.

use std::collections::{BTreeMap, BTreeSet};

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;
use vouch_documents::fold;

use crate::money::add_amount;
use crate::{Amounts, Currency, Exception, Fingerprint, Rule};

/// It borrows its purchases from the stored text, so that reading a ledger costs little until they are needed.
#[derive(Debug, Serialize, Deserialize)]
pub struct Entry<'a> {
    pub fingerprint: Fingerprint,
    pub supplier: String,
    pub currency: Currency,
    pub overcharge: Decimal,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Noted>,
    /// A list of [`Purchase`]. `None` for a copy, and for an invoice that another stands in for.
    #[serde(borrow)]
    pub purchases: Option<&'a RawValue>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Purchase {
    /// `None` for what belongs to no line, such as freight or a discount on the whole.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub product: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    /// Net, and negative on a credit.
    pub amount: Decimal,
    #[serde(default, skip_serializing_if = "Decimal::is_zero")]
    pub overcharge: Decimal,
    /// The fragment of its source id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub place: Option<String>,
}

/// As much of a finding as a comparison needs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Noted {
    rule: Rule,
    path: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    amount: Option<Decimal>,
}

impl Noted {
    pub(crate) fn of(exception: &Exception) -> Noted {
        Noted { rule: exception.rule, path: exception.path.clone(), amount: exception.amount }
    }
}

impl Entry<'_> {
    pub(crate) fn purchases(&self) -> serde_json::Result<Vec<Purchase>> {
        self.purchases.map_or(Ok(Vec::new()), |list| serde_json::from_str(list.get()))
    }
}

/// The groups that were bought from and are not among `approved`, each with the amounts.
pub fn unapproved_groups(entries: &[Entry], approved: &[String]) -> serde_json::Result<BTreeMap<String, Amounts>> {
    let approved: BTreeSet<String> = approved.iter().map(|group| fold::compact(group)).collect();
    let mut bought: BTreeMap<String, Amounts> = BTreeMap::new();
    for entry in entries {
        for Purchase { group, amount, .. } in entry.purchases()? {
            if let Some(group) = group.filter(|group| !approved.contains(&fold::compact(group))) {
                add_amount(bought.entry(group).or_default(), &entry.currency, amount);
            }
        }
    }
    Ok(bought)
}

/// How the invoices that had been checked before differ from their last result.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Changes {
    pub summary: String,
    /// The last results of those invoices.
    pub compared_with: Vec<String>,
    pub invoices: usize,
    /// How the catalogs, the contracts and what was remembered differ.
    pub sources: Vec<String>,
    #[schema(value_type = BTreeMap<String, String>)]
    pub overcharge_before: Amounts,
    #[schema(value_type = BTreeMap<String, String>)]
    pub overcharge_now: Amounts,
    pub findings: Vec<ChangedFinding>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ChangedFinding {
    pub document_id: String,
    pub rule: Rule,
    pub path: String,
    pub change: Change,
    pub amount_before: Option<Decimal>,
    pub amount_now: Option<Decimal>,
    pub currency: Currency,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    New,
    Changed,
    Gone,
}

impl Changes {
    /// Returns whether the two checks of one invoice differ.
    pub fn compare(&mut self, before: &Entry, now: &Entry) -> bool {
        self.invoices += 1;
        add_amount(&mut self.overcharge_before, &before.currency, before.overcharge);
        add_amount(&mut self.overcharge_now, &now.currency, now.overcharge);
        let mut sides: BTreeMap<(&str, Rule), [Option<Option<Decimal>>; 2]> = BTreeMap::new();
        for (side, entry) in [before, now].into_iter().enumerate() {
            for finding in &entry.findings {
                sides.entry((&finding.path, finding.rule)).or_default()[side] = Some(finding.amount);
            }
        }
        sides.retain(|_, [old, new]| old != new);
        self.findings.extend(sides.iter().map(|((path, rule), [old, new])| ChangedFinding {
            document_id: now.fingerprint.document.id.clone(),
            rule: *rule,
            path: path.to_string(),
            change: if old.is_none() {
                Change::New
            } else if new.is_none() {
                Change::Gone
            } else {
                Change::Changed
            },
            amount_before: old.flatten(),
            amount_now: new.flatten(),
            currency: now.currency.clone(),
        }));
        !sides.is_empty()
    }

    /// Call last.
    pub fn summarize(&mut self) {
        self.summary = self.headline();
    }

    fn headline(&self) -> String {
        let (count, again) = (
            |kind| self.findings.iter().filter(|one| one.change == kind).count(),
            crate::summary::invoices(self.invoices),
        );
        if self.findings.is_empty() {
            return format!("Of {again} checked before, none has another result now.");
        }
        let [before, now] = [&self.overcharge_before, &self.overcharge_now]
            .map(|amounts| if amounts.is_empty() { "nothing".into() } else { crate::list_amounts(amounts) });
        let [new, changed, gone] = [Change::New, Change::Changed, Change::Gone].map(count);
        format!(
            "On {again} checked before, the overcharge was {before} and is {now}. Findings: {new} new, {changed} changed, {gone} gone."
        )
    }
}

//! Puts an outcome into words. Every figure is copied from it, and every finding named is cited.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Amounts, Exception, Outcome, SourceId};

const FINDINGS_NAMED: usize = 5;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Summary {
    /// `[n]` refers to the nth citation, counted from 1.
    pub text: String,
    pub citations: Vec<SourceId>,
    /// The model that wrote `text`, if one did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<vouch_documents::listing::ModelUse>,
}

/// Such as `125.50 EUR and 3.00 USD`.
pub fn list_amounts(amounts: &Amounts) -> String {
    amounts.iter().map(|(currency, amount)| format!("{amount} {currency}")).collect::<Vec<_>>().join(" and ")
}

pub(crate) fn invoices(count: usize) -> String {
    format!("{count} invoice{}", if count == 1 { "" } else { "s" })
}

impl Outcome {
    /// The money at stake, a sentence for each kind. The first is the overcharge.
    pub fn headlines(&self) -> Vec<String> {
        let (counts, all) = (self.counts, invoices(self.counts.invoices));
        let mut sentences = vec![match self.overcharged_documents.len() {
            0 => format!("No overcharge was found on {all}."),
            some => format!("Overcharged by {} on {some} of {all}.", list_amounts(&self.overcharge)),
        }];
        let beside = [
            ("Duplicate invoices ask for another", &self.duplicates),
            ("Stated tax differs from computed tax by", &self.tax_difference),
            ("Invoices that wait for review may add", &self.provisional_overcharge),
        ];
        let stated = beside.into_iter().filter(|(_, amounts)| !amounts.is_empty());
        sentences.extend(stated.map(|(words, amounts)| format!("{words} {}.", list_amounts(amounts))));
        if counts.open > 0 {
            sentences.push(format!("{} could not be verified.", invoices(counts.open)));
        }
        if counts.left_out > 0 {
            sentences.push(format!("The review left out {}.", invoices(counts.left_out)));
        }
        let (checked, unchecked) = (list_amounts(&self.coverage.checked), list_amounts(&self.coverage.unchecked));
        sentences.push(match (checked.is_empty(), unchecked.is_empty()) {
            (true, true) => "No prices were checked.".into(),
            (true, false) => format!("No prices were checked, on lines worth {unchecked}."),
            (false, true) => format!("Prices were checked on lines worth {checked}."),
            (false, false) => format!("Prices were checked on lines worth {checked}, and not on {unchecked}."),
        });
        sentences
    }
}

pub fn summarize(outcome: &Outcome) -> Summary {
    let (sentences, citations) = facts(outcome);
    Summary { text: sentences.join(" "), citations, model: None }
}

/// The sentences of the summary, and what they cite.
pub fn facts(outcome: &Outcome) -> (Vec<String>, Vec<SourceId>) {
    let (mut sentences, mut citations) = (outcome.headlines(), Vec::<SourceId>::new());
    let mut findings: Vec<&Exception> = outcome.exceptions.iter().filter(|one| !one.provisional).collect();
    findings.sort_by_key(|finding| Reverse(finding.amount));
    for finding in findings.iter().take(FINDINGS_NAMED) {
        let mut cite = |source: &SourceId| {
            let known = citations.iter().position(|cited| cited == source);
            citations.extend(known.is_none().then(|| source.clone()));
            format!("[{}]", known.map_or(citations.len(), |index| index + 1))
        };
        let marks: String = finding.source_ids.iter().map(&mut cite).collect();
        let amount = finding.amount.zip(finding.currency.as_ref());
        let amount = amount.map(|(amount, currency)| format!(" ({amount} {currency})")).unwrap_or_default();
        sentences
            .push(format!("{} from {}: {}{amount} {marks}.", finding.document_id, finding.supplier, finding.message));
    }
    if findings.len() > FINDINGS_NAMED {
        sentences.push(format!("The result lists {} more.", findings.len() - FINDINGS_NAMED));
    }
    (sentences, citations)
}

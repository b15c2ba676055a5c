//! What one supplier is told. It holds nothing provisional, settled or minor, no reviewer's name, and no other supplier.

use std::collections::{BTreeMap, BTreeSet};

use rust_decimal::Decimal;
use vouch_analyses::reconciliation::Report;
use vouch_invoices::{Amounts, Exception, InvoiceVerdict, Outcome, SourceId, list_amounts};

use crate::{
    reconciliation::Located,
    table::{Document, Table, cells},
};

const COLUMNS: &[(&str, u8)] = &[
    ("Invoice", 16),
    ("Date", 10),
    (">Line", 5),
    ("Product code", 14),
    ("Description", 30),
    (">Quantity", 9),
    (">Billed", 11),
    (">Agreed", 11),
    (">Difference", 12),
    ("Currency", 8),
    ("Reason", 28),
    ("Source", 44),
];

/// The invoices on which something is asked back, each with that amount.
fn deductions(outcome: &Outcome) -> BTreeMap<&str, (&InvoiceVerdict, Decimal)> {
    let mut findings: BTreeMap<&str, Vec<&Exception>> = BTreeMap::new();
    outcome
        .exceptions
        .iter()
        .filter(|one| !one.provisional)
        .for_each(|one| findings.entry(&one.document_id).or_default().push(one));
    let deducted = outcome
        .verdicts
        .iter()
        .filter_map(|one| Some((&*one.document_id, (one, one.deduction(findings.get(&*one.document_id)?)))));
    deducted.filter(|(_, (_, amount))| *amount > Decimal::ZERO).collect()
}

fn is_told(finding: &Exception, deductions: &BTreeMap<&str, (&InvoiceVerdict, Decimal)>) -> bool {
    match finding.rule.is_overcharge() {
        true => finding.is_deducted() && deductions.contains_key(&*finding.document_id),
        false => finding.stands() && !finding.provisional,
    }
}

/// A result that was stored without verdicts does not say what may be asked back on each invoice.
pub fn check_statements(outcome: &Outcome) -> Result<(), &'static str> {
    match outcome.verdicts.is_empty() {
        true => Err("this result has no verdicts, which a statement needs: check its invoices again"),
        false => Ok(()),
    }
}

/// Those that have a statement.
pub fn disputed_suppliers(outcome: &Outcome) -> BTreeSet<&str> {
    let deductions = deductions(outcome);
    outcome
        .exceptions
        .iter()
        .filter(|finding| is_told(finding, &deductions))
        .map(|finding| &*finding.supplier)
        .collect()
}

/// One for each of the [`disputed_suppliers`].
pub fn statements(report: &Report) -> impl Iterator<Item = (&str, Document<'_>)> {
    let deductions = deductions(&report.outcome);
    let mut disputes: BTreeMap<&str, (Vec<Located>, Amounts)> = BTreeMap::new();
    for one in Located::all(report).into_iter().filter(|one| is_told(one.finding, &deductions)) {
        disputes.entry(&one.finding.supplier).or_default().0.push(one);
    }
    for (verdict, amount) in deductions.into_values() {
        if let Some((_, total)) = verdict.supplier.as_deref().and_then(|supplier| disputes.get_mut(supplier)) {
            let sum = total.entry(verdict.currency.as_deref().unwrap_or_default().into()).or_default();
            *sum = sum.saturating_add(amount);
        }
    }
    disputes.into_iter().map(|(supplier, (told, total))| (supplier, statement(supplier, told, &total)))
}

fn statement<'a>(supplier: &str, mut told: Vec<Located<'a>>, total: &Amounts) -> Document<'a> {
    told.sort_by_key(|one| {
        (
            !one.finding.rule.is_overcharge(),
            one.invoice.and_then(|invoice| invoice.issue_date),
            &one.finding.document_id,
        )
    });
    let has_other_points = told.iter().any(|one| !one.finding.rule.is_overcharge());

    let mut paragraphs = vec!["We have compared your invoices with the prices and terms that we agreed.".to_owned()];
    paragraphs.extend((!total.is_empty()).then(|| {
        format!(
            "They bill {} more than was agreed, before tax. Please send us a credit note or corrected invoices.",
            list_amounts(total)
        )
    }));
    paragraphs.extend(has_other_points.then(|| "The last rows are not about prices or sums, and are not part of any amount above. Please look into them too.".into()));
    paragraphs.push("For a price, Billed and Agreed are for one unit, and Difference is for the whole line.".into());

    let row = |one: Located<'a>| {
        [one.subject(), one.comparison(), cells![one.finding.rule.title(), sources(one.finding)]].concat()
    };
    let table = Table::new("Differences", COLUMNS, move || told.clone().into_iter().map(row));
    Document { title: format!("Statement of differences: {supplier}"), paragraphs, tables: vec![table], main: 0 }
}

/// As in `catalog.csv, row 17`. Where a finding rests on its invoice alone, it says so.
fn sources(finding: &Exception) -> String {
    let others = finding
        .source_ids
        .iter()
        .filter_map(|id| SourceId::split(id))
        .filter(|(document, place)| document.id != finding.document_id && *place != SourceId::MEMORY);
    let describe = |place: &str| {
        let parts = place.split('&').filter(|part| !part.starts_with("box="));
        parts
            .map(|part| part.trim_start_matches("term=").trim_start_matches("field=").replace(['=', '_'], " "))
            .collect::<Vec<_>>()
            .join(", ")
    };
    let named: Vec<String> = others.map(|(document, place)| format!("{}, {}", document.id, describe(place))).collect();
    if named.is_empty() { "The invoice itself".into() } else { named.join("; ") }
}

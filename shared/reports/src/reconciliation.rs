//! The report on one reconciliation.

use std::collections::HashMap;

use rust_decimal::Decimal;
use vouch_analyses::reconciliation::Report;
use vouch_invoices::{Exception, Invoice, InvoiceVerdict, Item, Outcome, Reading, Rule, SupplierCoverage};

use crate::table::{Cell, Document, Table, cells, name};

const MOST_NOTES: usize = 100;

/// A finding with the invoice and the line that it is about.
#[derive(Clone, Copy)]
pub(crate) struct Located<'a> {
    pub finding: &'a Exception,
    pub invoice: Option<&'a Invoice>,
    pub item: Option<&'a Item>,
}

impl<'a> Located<'a> {
    pub fn all(report: &'a Report) -> Vec<Located<'a>> {
        let invoices: HashMap<&String, &Invoice> =
            report.documents.iter().filter_map(|one| Some((&one.document_id, one.invoice.as_ref()?))).collect();
        let locate = |finding: &'a Exception| {
            let invoice = invoices.get(&finding.document_id).copied();
            Located {
                finding,
                invoice,
                item: invoice.zip(finding.line()).and_then(|(invoice, line)| invoice.items.get(line)),
            }
        };
        report.outcome.exceptions.iter().map(locate).collect()
    }

    /// The invoice's number and date, and the line's position, code, description and quantity.
    pub fn subject(&self) -> Vec<Cell<'a>> {
        let (finding, item) = (self.finding, self.item);
        let mut charges = self.invoice.into_iter().flat_map(|invoice| &invoice.charges);
        let charge = charges.find(|charge| finding.source_ids.first() == Some(&charge.source_id));
        cells![
            finding.invoice_number.as_ref(),
            self.invoice.and_then(|invoice| invoice.issue_date),
            finding.line().map(|index| index + 1),
            finding.product_code.as_ref(),
            item.map_or(charge.and_then(|charge| charge.reason.as_ref()), |item| item.description.as_ref()),
            item.and_then(|item| item.quantity),
        ]
    }

    /// What was billed, what was agreed, the difference and its currency.
    pub fn comparison(&self) -> Vec<Cell<'a>> {
        let Exception { rule, actual, expected, amount, currency, .. } = self.finding;
        // The other rules compare codes, such as `00123`, which are no numbers.
        let is_money = rule.is_overcharge() || *rule == Rule::TaxMismatch;
        let value = |text: &'a Option<String>| match text.as_deref().filter(|_| is_money).map(Decimal::from_str_exact) {
            Some(Ok(number)) => Cell::Number(number),
            _ if rule.is_duplicate() => Cell::Empty,
            _ => text.as_ref().into(),
        };
        cells![value(actual), value(expected), *amount, currency.as_ref()]
    }
}

pub fn of_reconciliation(report: &Report) -> Document<'_> {
    let outcome = &report.outcome;
    let mut paragraphs =
        Vec::from_iter((!report.is_final).then(|| "This result is provisional: a review is still open.".into()));
    paragraphs.extend(outcome.headlines());
    paragraphs.extend(report.changes.iter().map(|changes| changes.summary.clone()));
    paragraphs
        .extend(report.applied.iter().map(|applied| format!("From memory: {}", applied.summary)).take(MOST_NOTES));
    paragraphs.extend(outcome.warnings.iter().map(|warning| format!("Warning: {warning}")).take(MOST_NOTES));
    let tables = vec![summary(outcome), verdicts(outcome), findings(report), causes(outcome), lines(&report.documents)];
    Document { title: format!("Invoice check {}", report.job_id), paragraphs, tables, main: 2 }
}

fn summary(outcome: &Outcome) -> Table<'_> {
    const COLUMNS: &[(&str, u8)] = &[
        ("Supplier", 32),
        ("Currency", 8),
        (">Invoices", 9),
        (">Spend", 14),
        (">Overcharge", 14),
        (">Prices not checked", 18),
    ];
    Table::new("Summary", COLUMNS, move || {
        let unchecked = |one: &SupplierCoverage| {
            one.unchecked.iter().fold(Decimal::ZERO, |sum, part| sum.saturating_add(part.amount))
        };
        let unchecked: HashMap<_, _> =
            outcome.coverage.suppliers.iter().map(|one| ((&one.supplier, &one.currency), unchecked(one))).collect();
        outcome.suppliers.iter().map(move |one| {
            cells![
                &one.supplier,
                one.currency.as_ref(),
                one.invoices,
                one.spend,
                one.overcharge,
                unchecked.get(&(&one.supplier, &one.currency)).copied()
            ]
        })
    })
}

fn verdicts(outcome: &Outcome) -> Table<'_> {
    const COLUMNS: &[(&str, u8)] = &[
        ("Verdict", 9),
        ("Supplier", 28),
        ("Invoice", 16),
        ("Date", 10),
        (">Amount due", 13),
        (">Less, net", 12),
        (">Payable", 13),
        ("Currency", 8),
        ("Reason", 36),
        ("Document", 30),
    ];
    Table::new("Verdicts", COLUMNS, move || {
        let mut all: Vec<&InvoiceVerdict> = outcome.verdicts.iter().collect();
        all.sort_by_key(|one| one.verdict);
        all.into_iter().map(|one| {
            cells![
                one.verdict.title(),
                one.supplier.as_ref(),
                one.invoice_number.as_ref(),
                one.issue_date,
                one.amount_due,
                one.less,
                one.payable,
                one.currency.as_ref(),
                &one.reason,
                &one.document_id
            ]
        })
    })
}

fn findings(report: &Report) -> Table<'_> {
    const COLUMNS: &[(&str, u8)] = &[
        ("Supplier", 28),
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
        ("Rule", 24),
        ("Finding", 44),
        ("Status", 12),
        ("Set by", 20),
        ("Document", 26),
        ("Sources", 60),
    ];
    Table::new("Findings", COLUMNS, move || {
        Located::all(report).into_iter().map(|located| {
            let one = located.finding;
            let remark = if one.provisional {
                " (provisional)"
            } else if one.is_minor {
                " (minor)"
            } else {
                ""
            };
            let set_by = one.settlement.as_ref().map(|settlement| &settlement.by);
            let rest = cells![
                name(one.rule),
                &one.message,
                name(one.status) + remark,
                set_by,
                &one.document_id,
                &one.source_ids[..]
            ];
            [cells![&one.supplier], located.subject(), located.comparison(), rest].concat()
        })
    })
}

fn causes(outcome: &Outcome) -> Table<'_> {
    const COLUMNS: &[(&str, u8)] =
        &[("Supplier", 32), ("Cause", 28), ("Product code", 14), (">Findings", 9), (">Amount", 14), ("Currency", 8)];
    Table::new("Causes", COLUMNS, move || {
        outcome.causes.iter().map(|one| {
            cells![
                &one.supplier,
                &one.title,
                one.product_code.as_ref(),
                one.findings,
                one.amount,
                one.currency.as_ref()
            ]
        })
    })
}

fn lines(readings: &[Reading]) -> Table<'_> {
    const COLUMNS: &[(&str, u8)] = &[
        ("Supplier", 28),
        ("Invoice", 16),
        ("Type", 10),
        ("Date", 10),
        (">Line", 5),
        ("Product code", 14),
        ("Description", 36),
        (">Quantity", 9),
        ("Unit", 6),
        (">Unit price", 11),
        (">Per", 5),
        (">Line total", 13),
        ("Currency", 8),
        ("Reading", 12),
        ("Source", 36),
    ];
    let table = Table::new("Lines", COLUMNS, move || {
        readings.iter().filter_map(|reading| Some((reading, reading.invoice.as_ref()?))).flat_map(
            |(reading, invoice)| {
                let (kind, status) = (name(invoice.document_type), name(reading.status));
                invoice.items.iter().zip(1_usize..).map(move |(item, line)| {
                    cells![
                        invoice.supplier.as_ref(),
                        invoice.invoice_number.as_ref(),
                        kind.clone(),
                        invoice.issue_date,
                        line,
                        item.product_code.as_ref(),
                        item.description.as_ref(),
                        item.quantity,
                        item.unit.as_ref(),
                        item.unit_price,
                        item.base_quantity,
                        item.line_total,
                        invoice.currency.as_ref(),
                        status.clone(),
                        item.source_id.as_str(),
                    ]
                })
            },
        )
    });
    Table { is_for_sheets_only: true, ..table }
}

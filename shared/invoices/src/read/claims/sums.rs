//! Grounds the totals, and follows the lines to them.

use std::collections::BTreeSet;

use rust_decimal::Decimal;
use vouch_documents::quote;

use super::grounding::{Ground, Located, is_blank};
use super::{AmountKind, Claims};
use crate::read::Part;
use crate::read::vocabulary::{Label, sense};
use crate::{Adjustment, Invoice, Tax, TaxIncluded, TaxTreatment};

const HUNDRED: Decimal = Decimal::ONE_HUNDRED;
/// How many lines without an amount may lie within a table.
const LONGEST_GAP: usize = 3;

pub(super) fn read(ground: &mut Ground, claims: &Claims) {
    for (index, claim) in claims.other_amounts.iter().enumerate().filter(|(_, claim)| !is_blank(&claim.amount)) {
        let claimed_path = format!("other_amounts[{index}].amount");
        let Some(found) = ground.require(&claimed_path, &claim.amount, &[claim.line]) else { continue };
        match claim.kind {
            AmountKind::Tax => read_tax(ground, &claimed_path, &found),
            AmountKind::Discount | AmountKind::Charge => {
                read_adjustment(ground, claim.kind == AmountKind::Charge, &found)
            }
            AmountKind::Withheld => *ground.invoice.withheld_tax.get_or_insert_default() += found.1.value.abs(),
            AmountKind::Rounding => *ground.invoice.rounding.get_or_insert_default() += found.1.value,
            AmountKind::Prepaid => *ground.invoice.prepaid.get_or_insert_default() += found.1.value.abs(),
        }
        let settled = [
            (AmountKind::Withheld, "withheld_tax"),
            (AmountKind::Rounding, "rounding"),
            (AmountKind::Prepaid, "prepaid"),
        ];
        if let Some((_, path)) = settled.iter().find(|(kind, _)| *kind == claim.kind) {
            ground.take(path, &found);
        }
    }
    // One printed amount may be several of the totals, so all are found before any is taken.
    let totals = [
        ("net_total", &claims.net_total, claims.net_total_line),
        ("grand_total", &claims.grand_total, claims.grand_total_line),
        ("amount_due", &claims.amount_due, claims.amount_due_line),
    ];
    let found = totals.map(|(path, claimed, line)| {
        (
            path,
            Some(claimed)
                .filter(|claimed| !claimed.trim().is_empty())
                .and_then(|claimed| ground.require(path, claimed, &[line])),
        )
    });
    let values = found.map(|(path, found)| found.map(|found| ground.take(path, &found)));
    [ground.invoice.net_total, ground.invoice.grand_total, ground.invoice.amount_due] = values;
}

/// The rate is the page's and not the model's, so none can be left out to pass a wrong tax.
fn read_tax(ground: &mut Ground, claimed_path: &str, found: &Located) {
    let (line, index) = (found.0, ground.invoice.taxes.len());
    let amount = ground.take(&Part::Tax.path(index, "amount"), found);
    let spare = ground.spare(line);
    let base_at = |percent: Decimal| {
        spare
            .iter()
            .find(|base| base.is_money() && (base.value * percent / HUNDRED - amount).abs() <= Decimal::new(2, 2))
    };
    let stated = spare.iter().rfind(|number| number.is_percent && number.span.start < found.1.span.start);
    let bare = || {
        spare.iter().find(|rate| {
            rate.value < Decimal::from(30) && base_at(rate.value).is_some_and(|base| base.value > rate.value)
        })
    };
    let percent = stated.or_else(bare).map(|rate| rate.value.abs()).filter(|percent| *percent <= HUNDRED);
    if percent.is_none() && !(line.saturating_sub(2)..=line).any(|line| Label::of(ground.text(line)).has(sense!(TAX))) {
        ground.doubts.push(format!("{claimed_path}: nothing on the page shows that {amount} is tax"));
    }
    let base = percent.and_then(base_at).map(|base| base.value);
    let source_id = ground.cite(Part::Tax, index, line);
    ground.invoice.taxes.push(Tax { base, percent, amount: Some(amount), treatment: None, source_id });
    *ground.invoice.tax_total.get_or_insert_default() += amount;
}

fn read_adjustment(ground: &mut Ground, is_charge: bool, found: &Located) {
    let invoice = &ground.invoice;
    let (part, index) =
        if is_charge { (Part::Charge, invoice.charges.len()) } else { (Part::Allowance, invoice.allowances.len()) };
    let amount = ground.take(&part.path(index, "amount"), found).abs();
    let reason = ground.text(found.0)[..found.1.span.start].trim_matches(|c: char| !c.is_alphabetic());
    let reason = Some(reason.to_owned()).filter(|reason| !reason.is_empty());
    let adjustment = Adjustment {
        amount,
        reason,
        reason_code: None,
        tax_percent: None,
        source_id: ground.cite(part, index, found.0),
    };
    if is_charge { &mut ground.invoice.charges } else { &mut ground.invoice.allowances }.push(adjustment);
}

/// The sum of the lines, and what discounts and charges make of it.
fn line_sums(invoice: &Invoice) -> (Decimal, Decimal) {
    let lines: Decimal = invoice.items.iter().filter_map(|item| item.line_total).sum();
    let sum = |list: &[Adjustment]| list.iter().map(|adjustment| adjustment.amount).sum::<Decimal>();
    let change = sum(&invoice.charges) - sum(&invoice.allowances);
    (lines, lines + if lines < Decimal::ZERO { -change } else { change })
}

/// Each amount from the table's start to its total must be cited, or be a sum of those that are. So a model cannot
/// drop two lines that cancel, pass a subtotal off as the total, or read a second invoice from a remark.
pub(super) fn find_unexplained(ground: &mut Ground, claims: &Claims) {
    let Some(first) = claims.items.first() else { return ground.flaw("items", "there are none") };
    let closing_amount = |line: usize| {
        let last = ground.spare(line).into_iter().max_by_key(|number| (number.span.end, number.span.len()))?;
        (last.is_money() && ground.text(line)[last.span.end..].trim().chars().count() <= 4 && !ground.is_cited(line))
            .then_some(last.value.abs())
    };
    let reach = |from: usize, step: isize| {
        let next = |line: &usize| {
            (1..=LONGEST_GAP as isize)
                .filter_map(|far| line.checked_add_signed(far * step))
                .find(|line| closing_amount(*line).is_some())
        };
        std::iter::successors(Some(from), next).last().unwrap_or(from)
    };
    let cited = claims.items.iter().map(|item| item.line).chain([claims.grand_total_line, claims.amount_due_line]);
    let last = cited.filter(|line| ground.is_cited(*line)).max().unwrap_or(first.line);

    let invoice = &ground.invoice;
    let ((lines, adjusted), tax) = (line_sums(invoice), invoice.tax_total.unwrap_or_default());
    let stated = [invoice.net_total, invoice.grand_total, invoice.amount_due, invoice.prepaid].into_iter().flatten();
    let mut known: BTreeSet<Decimal> =
        stated.chain([Decimal::ZERO, lines, adjusted, tax, adjusted - tax, adjusted + tax]).collect();
    let totals = || invoice.items.iter().filter_map(|item| item.line_total);
    let running = |sum: &mut Decimal, total: Decimal| {
        *sum += total;
        Some(*sum)
    };
    known.extend(
        totals().scan(Decimal::ZERO, running).skip(1).chain(totals().rev().scan(Decimal::ZERO, running).skip(1)),
    );
    known.extend(
        invoice
            .taxes
            .iter()
            .flat_map(|tax| [tax.base, tax.amount, tax.base.zip(tax.amount).map(|(base, amount)| base + amount)])
            .flatten(),
    );
    let known: BTreeSet<Decimal> = known.iter().map(Decimal::abs).collect();
    let unexplained: Vec<usize> = (reach(first.line, -1)..=reach(last, 1))
        .filter(|line| closing_amount(*line).is_some_and(|amount| !known.contains(&amount)))
        .collect();
    for line in unexplained {
        ground.flaw(
            "items",
            format_args!("the amount on line {line} is not accounted for: {}", quote(ground.text(line))),
        );
    }
}

/// Where the totals do not follow from the lines.
pub(super) fn settle(ground: &mut Ground) -> Vec<String> {
    let invoice = &mut ground.invoice;
    let [tax, withheld, rounding, prepaid] =
        [invoice.tax_total, invoice.withheld_tax, invoice.rounding, invoice.prepaid].map(Option::unwrap_or_default);
    let ((lines, adjusted), step) = (line_sums(invoice), invoice.precision().step());
    let Some(grand) = invoice.grand_total.or(invoice.amount_due.map(|due| due + prepaid)) else { return Vec::new() };
    let agree = |one: Decimal, other: Decimal| (one - other).abs() <= step;
    let reaches = |total: Decimal, sum: Decimal| {
        [sum, sum + rounding, sum - withheld, sum + rounding - withheld].into_iter().any(|sum| agree(sum, total))
    };
    let is_included = !tax.is_zero() && !reaches(grand, adjusted + tax) && reaches(grand, adjusted);
    let net = if is_included { adjusted - tax } else { adjusted };
    let mut mismatches = Vec::new();
    if !reaches(grand, net + tax) {
        mismatches.push(format!(
            "grand_total: it is {grand}, but the lines, discounts, charges and tax add up to {}",
            net + tax
        ));
    }
    match invoice.net_total {
        Some(stated) if agree(stated, net) => {}
        Some(stated) if agree(stated, lines) => (invoice.lines_total, invoice.net_total) = (Some(stated), None),
        Some(stated) => mismatches.push(format!("net_total: it is {stated}, but the lines add up to {net}")),
        None => {}
    }
    if let Some(due) = invoice.amount_due.filter(|due| !reaches(*due, grand - prepaid) && !agree(*due, grand)) {
        mismatches.push(format!("amount_due: it is {due}, but the total less payments is {}", grand - prepaid));
    }

    let rated: Option<Vec<(Decimal, Decimal)>> = invoice
        .taxes
        .iter()
        .map(|tax| tax.amount.zip(tax.percent.filter(|percent| *percent >= Decimal::new(1, 1))))
        .collect();
    let follows = match rated.filter(|rated| !rated.is_empty()) {
        Some(rated) => {
            // Tax may be rounded on each line.
            let drift = invoice.precision().half_step() * Decimal::from(invoice.items.len() + 2);
            let (base, slack) =
                rated.iter().fold(Default::default(), |(base, slack): (Decimal, Decimal), (amount, percent)| {
                    (base + amount * HUNDRED / percent, slack + drift * HUNDRED / percent)
                });
            (base - net).abs() <= slack
                || !is_included && invoice.taxes.iter().all(|tax| tax.base.is_some_and(|base| base.abs() <= net.abs()))
        }
        None => !is_included || invoice.net_total.is_some(),
    };
    mismatches.extend((!follows).then(|| format!("tax_total: {tax} does not follow from the printed rates")));
    if is_included {
        invoice.tax_included = Some(TaxIncluded::Prices);
        invoice.taxes.iter_mut().for_each(|tax| tax.treatment = Some(TaxTreatment::Included));
        let percent = if let [only] = &invoice.taxes[..] { only.percent } else { None };
        invoice.items.iter_mut().for_each(|item| item.tax_percent = percent);
    }
    mismatches
}

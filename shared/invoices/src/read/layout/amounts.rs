//! Tries the ways to read the item table, and lets the arithmetic choose.

use std::ops::Range;

use rust_decimal::Decimal;

use super::columns::{Header, Leaning};
use super::figures::{Figure, Meaning};
use super::naming::{self, Names};
use super::pricing::{self, Priced, Proof};
use super::rows::{self, Row};
use super::table::Table;
use super::text::{Line, Placed, Spot};
use super::totals::{Ledger, Totals};
use super::{Doubt, Draft};
use crate::currency::CurrencyMark;
use crate::read::Part;
use crate::read::vocabulary::sense;
use crate::{Adjustment, Item, Tax, TaxIncluded, TaxTreatment};

/// Bounds the readings that are tried.
const MOST_TABLES: usize = 6;
const MOST_FIGURES: usize = 400;
const MOST_LINE_DOUBTS: usize = 10;

/// One way to read the lines and the totals.
pub(super) struct Amounts<'a> {
    /// The table's lines, with its header.
    pub lines: Range<usize>,
    items: Vec<(Priced, Names, Spot)>,
    totals: Totals<'a>,
    /// The lower, the better.
    pub cost: (usize, bool, std::cmp::Reverse<usize>),
}

impl<'a> Amounts<'a> {
    /// The best reading. It has a doubt if another one adds up too.
    pub fn find(lines: &[Line], headers: &[Header], figures: &'a [Figure], draft: &Draft) -> Option<Amounts<'a>> {
        let is_new =
            |at: &usize| !headers[..*at].iter().take(MOST_TABLES * 4).any(|earlier| earlier.is_like(&headers[*at]));
        let mut best: Option<Amounts> = None;
        for leaning in [Leaning::Nearest, Leaning::Left, Leaning::Right] {
            for first in (0..headers.len()).filter(is_new).take(MOST_TABLES) {
                let table = Table::new(lines, &headers[first..], leaning);
                for choice in table.choices() {
                    let rows = rows::read(&table, choice, figures, draft.is_scan);
                    for end in &rows.ends {
                        let (items, first_after) = rows::items(&table, &rows.rows[..end.rows]);
                        let span = headers[first].lines.start..first_after.unwrap_or(end.line);
                        let next = Amounts::of(&table, &items, span, figures, draft);
                        let is_sound = next.cost.0 == 0;
                        best = Some(match best {
                            Some(best) => best.or(next),
                            None => next,
                        });
                        if is_sound {
                            break;
                        }
                    }
                }
            }
            if best.as_ref().is_some_and(|best| best.cost.0 == 0) {
                break;
            }
        }
        best
    }

    fn of(table: &Table, rows: &[Row], lines: Range<usize>, figures: &'a [Figure], draft: &Draft) -> Amounts<'a> {
        let is_foreign = |figure: &&Figure| matches!((&figure.mark, &draft.invoice.currency), (Some(CurrencyMark::Certain(own)), Some(currency)) if own != currency);
        let mut after = &figures[figures.partition_point(|figure| figure.line < lines.end)..];
        // A summary at the top may hold the only totals. A list without quantities could be of payments.
        if after.iter().all(|figure| figure.meaning != Meaning::Sum && !figure.label.has(sense!(TOTAL)))
            && rows.iter().any(|row| row.priced.quantity.is_some())
        {
            after = &figures[..figures.partition_point(|figure| figure.line < lines.start)];
        }
        let after: Vec<&Figure> = after.iter().filter(|figure| !is_foreign(figure)).take(MOST_FIGURES).collect();
        let priced: Vec<&Priced> = rows.iter().map(|row| &row.priced).collect();
        let slack = if draft.is_scan { Decimal::ZERO } else { draft.invoice.precision().step() };
        let settle = |sign| Ledger { figures: &after, items: &priced, slack, sign }.settle();
        let mut totals = settle(Decimal::ONE);
        if !totals.doubts.is_empty() && draft.invoice.states_credit_as_positive() {
            totals = Some(settle(Decimal::NEGATIVE_ONE)).filter(|other| other.doubts.is_empty()).unwrap_or(totals);
        }
        let is_wrong = |priced: &Priced| match priced.proof {
            Proof::None => true,
            Proof::ProductWithTax => !totals.includes_tax,
            _ => false,
        };
        let wrong: Vec<(usize, &Row)> = rows.iter().enumerate().filter(|(_, row)| is_wrong(&row.priced)).collect();
        let proven = priced.iter().filter(|priced| priced.is_product()).count();
        let weight: usize = totals.doubts.iter().map(|doubt| doubt.weight).sum();
        let cost =
            (weight + (wrong.len() * 4).div_ceil(rows.len().max(1)), totals.includes_tax, std::cmp::Reverse(proven));
        let doubt = |(index, row): &(usize, &Row)| {
            let (priced, total) = (pricing::describe(table, row.anchor, &row.priced), row.priced.total);
            Doubt::at(
                total.spot,
                format!("items[{index}].line_total is {}, which does not follow from {priced}", total.value),
            )
        };
        totals.doubts.splice(0..0, wrong.iter().take(MOST_LINE_DOUBTS).map(doubt));
        let items = rows
            .iter()
            .zip(naming::read(table, rows))
            .map(|(row, names)| (row.priced.clone(), names, rows::spot(table, row)));
        Amounts { lines, items: items.collect(), totals, cost }
    }

    /// Net lines come before the same lines with tax, and lines with prices before a summary of them.
    fn or(self, other: Amounts<'a>) -> Amounts<'a> {
        let (mut best, other) = if other.cost < self.cost { (other, self) } else { (self, other) };
        // A summary that adds up does not excuse an error in the lines that it sums.
        let products = |amounts: &Amounts| amounts.items.iter().filter(|(priced, ..)| priced.is_product()).count();
        let is_apart = best.lines.end <= other.lines.start || other.lines.end <= best.lines.start;
        if best.cost.0 == 0
            && best.totals.doubts.is_empty()
            && is_apart
            && products(&best) == 0
            && products(&other) * 2 >= other.items.len()
            && let Some((.., spot)) = other
                .items
                .iter()
                .find(|(priced, ..)| priced.proof == Proof::None && priced.quantity.and(priced.price).is_some())
        {
            best.totals
                .doubts
                .push(Doubt::at(*spot, "a line of another table does not follow from its quantity and price"));
        }
        let key = |(priced, ..): &(Priced, Names, Spot)| {
            (priced.quantity.map_or(Decimal::ONE, |quantity| quantity.value), priced.total.value)
        };
        if best.cost.0 == 0
            && best.cost == other.cost
            && best.totals.doubts.is_empty()
            && let Some((index, (one, rival))) =
                best.items.iter().zip(&other.items).enumerate().find(|(_, (one, rival))| key(one) != key(rival))
        {
            let show = |priced: &Priced| {
                format!(
                    "{} for {}",
                    priced.quantity.map_or(Decimal::ONE, |quantity| quantity.value),
                    priced.total.value
                )
            };
            let cause = format!("two readings add up: items[{index}] may be {} or {}", show(&one.0), show(&rival.0));
            best.totals.doubts.push(Doubt::at(one.2, cause));
        }
        best
    }

    pub fn fill(self, draft: &mut Draft) {
        let Amounts { items, totals, .. } = self;
        let only_rate = match &totals.levies[..] {
            [only] if totals.includes_tax => Some(only.percent),
            _ => None,
        };
        draft.invoice.tax_included = totals.includes_tax.then(|| {
            if items.iter().any(|(priced, ..)| priced.proof == Proof::ProductWithTax) {
                TaxIncluded::LineTotals
            } else {
                TaxIncluded::Prices
            }
        });
        for (index, (priced, names, spot)) in items.into_iter().enumerate() {
            let path = |field: &str| format!("items[{index}].{field}");
            if let Some(code) = names.code.as_ref().filter(|code| code.is_doubtful) {
                draft.doubt_at(
                    code.spot,
                    format!("{} {} is hard to make out", path("product_code"), vouch_documents::quote(&code.text)),
                );
            }
            if let (Proof::ProductOfImpliedBase, Some(base)) = (priced.proof, priced.base) {
                draft.invoice.warnings.push(format!(
                    "{} is not printed; the line's total shows that its price is for {} units",
                    path("base_quantity"),
                    base.value
                ));
            }
            let mut text = |field, phrase: Option<naming::Phrase>| {
                phrase.map(|phrase| {
                    draft.place(path(field), phrase.spot);
                    phrase.text
                })
            };
            let (product_code, description) =
                (text("product_code", names.code), text("description", names.description));
            let (buyer_code, gtin) = (text("buyer_code", names.buyer_code), text("gtin", names.gtin));
            let item = Item {
                product_code,
                description,
                buyer_code,
                gtin,
                quantity: draft.amount(path("quantity"), priced.quantity),
                unit_price: draft.amount(path("unit_price"), priced.price),
                base_quantity: draft.amount(path("base_quantity"), priced.base).or(Some(Decimal::ONE)),
                line_total: draft.amount(path("line_total"), Some(priced.total)),
                unit: priced.unit,
                tax_percent: priced.tax_percent.or(only_rate),
                allowances: Some(-priced.change).filter(|amount| *amount > Decimal::ZERO).into_iter().collect(),
                charges: Some(priced.change).filter(|amount| *amount > Decimal::ZERO).into_iter().collect(),
                ..Item::new(draft.cite(Part::Line, index, spot))
            };
            draft.invoice.items.push(item);
        }
        for (figure, amount) in totals.adjustments {
            let (part, index) = if amount < Decimal::ZERO {
                (Part::Allowance, draft.invoice.allowances.len())
            } else {
                (Part::Charge, draft.invoice.charges.len())
            };
            // A total of charges does not say which they are.
            let reason = Some(figure.words.clone()).filter(|_| !figure.label.has(sense!(TOTAL)));
            draft.place(part.path(index, "amount"), figure.amount.spot);
            let source_id = draft.cite(part, index, figure.amount.spot);
            let list = if amount < Decimal::ZERO { &mut draft.invoice.allowances } else { &mut draft.invoice.charges };
            list.push(Adjustment { amount: amount.abs(), reason, reason_code: None, tax_percent: None, source_id });
        }
        let is_breakdown = totals
            .tax
            .is_some_and(|tax| tax.value == totals.levies.iter().map(|levy| levy.amount.value).sum::<Decimal>());
        let whole = totals.tax.filter(|_| !is_breakdown).map(|tax| (None, tax, None));
        let levies =
            totals.levies.iter().filter(|_| is_breakdown).map(|levy| (Some(levy.percent), levy.amount, levy.base));
        for (index, (percent, amount, base)) in levies.chain(whole).enumerate() {
            let tax = Tax {
                base: draft.amount(Part::Tax.path(index, "base"), base),
                amount: draft.amount(Part::Tax.path(index, "amount"), Some(amount)),
                treatment: totals.includes_tax.then_some(TaxTreatment::Included),
                source_id: draft.cite(Part::Tax, index, amount.spot),
                percent,
            };
            draft.invoice.taxes.push(tax);
        }
        let mut amount = |field: &str, placed: Option<Placed>| draft.amount(field, placed);
        let values = [
            amount("lines_total", totals.lines),
            amount("net_total", totals.net),
            amount("tax_total", totals.tax),
            amount("withheld_tax", totals.withheld),
            amount("rounding", totals.rounding),
            amount("grand_total", totals.grand),
            amount("prepaid", totals.prepaid),
            amount("amount_due", totals.due),
        ];
        let invoice = &mut draft.invoice;
        [
            invoice.lines_total,
            invoice.net_total,
            invoice.tax_total,
            invoice.withheld_tax,
            invoice.rounding,
            invoice.grand_total,
            invoice.prepaid,
            invoice.amount_due,
        ] = values;
        draft.doubts.splice(0..0, totals.doubts);
    }
}

//! Cuts a table into rows. Each has one line total, and the lines around it that belong to it.

use std::ops::Range;

use rust_decimal::Decimal;

use super::figures::Figure;
use super::pricing::{self, Priced, Proof};
use super::table::{Choice, Table, TableLine};
use super::text::{self, Placed};
use crate::read::vocabulary::{Label, sense};

/// In heights of the type. Wrapped lines are closer than this.
pub(super) const WRAPPED: f32 = 1.62;
/// Bounds the readings that are tried.
const MOST_ENDS: usize = 6;
const MOST_NOTES: usize = 4;

#[derive(Clone)]
pub(super) struct Row {
    /// Among the table's lines.
    pub lines: Range<usize>,
    pub anchor: usize,
    pub priced: Priced,
    /// Of the words on the line of its total.
    pub label: Label,
}

impl Row {
    fn is_adjustment(&self) -> bool {
        self.priced.price.is_none() && self.priced.quantity.is_none() && self.label.has(sense!(DISCOUNT | CHARGE))
    }
}

/// One place where the table may end.
pub(super) struct End {
    pub rows: usize,
    /// The first of the document's lines that comes after the table.
    pub line: usize,
}

pub(super) struct Rows {
    pub rows: Vec<Row>,
    pub ends: Vec<End>,
}

enum Mark {
    Row(Placed),
    /// A sum of rows, or the header of another table.
    Sum,
    /// An amount that is no row and ends nothing.
    Aside,
}

pub(super) fn read(table: &Table, choice: Choice, figures: &[Figure], is_exact: bool) -> Rows {
    let marks: Vec<(usize, Mark)> = table
        .lines
        .iter()
        .enumerate()
        .filter_map(|(at, line)| Some((at, mark(table, line, choice, figures)?)))
        .collect();
    let (mut rows, mut ends, mut start) = (Vec::<Row>::new(), Vec::<End>::new(), 0);
    let (mut sum, mut group) = (Decimal::ZERO, 0);
    let end_of = |index: usize| match marks.get(index + 1) {
        Some((next, Mark::Row(_))) => boundary(table, marks[index].0, *next),
        Some((next, _)) => *next,
        None => table.lines.len(),
    };
    for (index, (anchor, mark)) in marks.iter().enumerate() {
        if *anchor < start {
            continue;
        }
        let mut lines = first_line(table, start, *anchor)..end_of(index);
        start = lines.end;
        let mut is_sum = matches!(mark, Mark::Sum);
        if let Mark::Row(total) = mark {
            let explain = |end| pricing::explain(table, choice, lines.start..end, *anchor, *total, is_exact);
            let mut priced = explain(lines.end);
            // The amounts under a row may be what explains its total, and no rows of their own.
            let is_note = |at: &usize| {
                matches!(marks[*at].1, Mark::Row(_))
                    && table.lines[marks[*at].0].entries.iter().all(|entry| Some(entry.column) != choice.price)
            };
            let notes =
                (index + 1..marks.len()).take(MOST_NOTES).take_while(is_note).filter(|_| priced.proof == Proof::None);
            if let Some((end, explained)) =
                notes.map(end_of).map(|end| (end, explain(end))).find(|(_, priced)| priced.is_product())
            {
                (priced, lines.end, start) = (explained, end, end);
            }
            let row = Row { label: table.lines[*anchor].line.label(), lines, anchor: *anchor, priced };
            let is_bare = row.label.known + row.label.unknown == 0 && row.priced.quantity.is_none();
            let group_sum = || rows[group..].iter().map(|row| row.priced.total.value).sum::<Decimal>();
            // Without a quantity and a price, the sum so far is a subtotal under any name.
            let is_on_the_right = table.lines[*anchor].line.rect.left > total.spot.rect.right / 2.0;
            let is_unpriced = choice.price.is_some() && row.priced.quantity.is_none();
            is_sum = (is_bare
                || is_unpriced
                    && rows.last().is_some_and(|last| last.priced.is_product())
                    && (rows.len() > 2 || is_on_the_right && !row.is_adjustment()))
                && row.priced.price.is_none()
                && !rows.is_empty()
                && (total.value == sum || total.value == group_sum());
            let repeats_row = is_bare
                && rows
                    .last()
                    .is_some_and(|last| last.priced.total.value == total.value && !last.priced.change.is_zero());
            let is_part_of_another = row.label.opening.intersects(sense!(INCLUDED)) && !row.priced.is_product();
            if !is_sum && !repeats_row && !is_part_of_another {
                sum += total.value;
                rows.push(row);
            }
        }
        if is_sum && rows.len() > group {
            ends.push(End { rows: rows.len(), line: table.lines[*anchor].index });
            group = rows.len();
        }
    }
    if let Some(last) = rows.last().filter(|_| rows.len() > group) {
        ends.push(End { rows: rows.len(), line: table.lines[last.anchor].index + 1 });
    }
    // After the totals, only a quantity times a price shows that the table goes on.
    let mut before = 0;
    ends.retain(|end| {
        let added = &rows[std::mem::replace(&mut before, end.rows)..end.rows];
        added.len() == end.rows || choice.price.is_none() || added.iter().any(|row| row.priced.is_product())
    });
    ends.drain(
        (MOST_ENDS / 2).min(ends.len())..ends.len().saturating_sub(MOST_ENDS / 2).max((MOST_ENDS / 2).min(ends.len())),
    );
    Rows { rows, ends }
}

fn mark(table: &Table, line: &TableLine, choice: Choice, figures: &[Figure]) -> Option<Mark> {
    let amount = |column| {
        // A tax code may follow the amount closely.
        let amounts =
            line.entries.iter().filter(move |entry| Some(entry.column) == column && entry.token.amount().is_some());
        amounts.max_by_key(|entry| column == Some(choice.total) && entry.token.is_money())
    };
    let (total, label) = (amount(Some(choice.total)), line.line.label());
    let factors = [choice.quantity, choice.price].map(amount);
    let has_factors = factors.iter().all(|entry| entry.is_some_and(|entry| entry.is_alone || entry.token.is_money()))
        || factors.iter().all(Option::is_some) && total.is_some_and(|total| total.is_alone);
    let own_figures = Figure::on_line(figures, line.index);
    if let Some(total) = total.filter(|_| has_factors) {
        let is_all_sums =
            label.is_pure() && label.has(sense!(TOTAL | SUBTOTAL)) && !label.has(sense!(ITEM | DESCRIPTION));
        return Some(if is_all_sums { Mark::Sum } else { Mark::Row(total.token.amount()?) });
    }
    let is_totals_header = line
        .line
        .cells
        .iter()
        .filter(|cell| {
            cell.label.is_pure() && cell.label.has(sense!(TAX | BASE | TOTAL | SUBTOTAL | GROSS | NET | DUE))
        })
        .count()
        >= 2
        && !line.line.tokens().any(|token| token.is_money());
    let is_a_price = |figure: &Figure| {
        let in_price_column = || line.entries.iter().filter(|entry| Some(entry.column) == choice.price);
        in_price_column().any(|entry| entry.token.spot.rect == figure.amount.spot.rect && !entry.is_alone)
            && !figure.label.has(sense!(TOTAL | SUBTOTAL | AMOUNT | TAX))
    };
    if label.has(sense!(CARRIED)) && (total.is_some() || !own_figures.is_empty()) {
        Some(Mark::Aside)
    } else if is_totals_header
        || own_figures.iter().any(|figure| figure.ends_table(total.is_some()) && !is_a_price(figure))
    {
        Some(Mark::Sum)
    } else {
        let has_text =
            || table.having(|role| role.is_text()).iter().any(|column| line.tokens_in(*column).next().is_some());
        let is_amount = |entry: &&super::table::Entry| {
            entry.is_alone
                && (entry.token.is_money()
                    || factors.iter().flatten().any(|factor| factor.is_alone)
                    || choice.price.is_none() && has_text())
        };
        Some(Mark::Row(total.filter(is_amount)?.token.amount()?))
    }
}

/// The first line of the row at `next`. Text may begin above its numbers, and then a wider gap shows where.
fn boundary(table: &Table, anchor: usize, next: usize) -> usize {
    let distance = |at: usize| {
        let (above, line) = (table.lines[at - 1].line, table.lines[at].line);
        if above.page == line.page { line.rect.top - above.rect.bottom } else { f32::INFINITY }
    };
    let wrapped =
        (anchor + 2..=next).rev().take_while(|at| table.lines[*at].line.pitch_from(table.lines[at - 1].line) < WRAPPED);
    let earliest = next - wrapped.count();
    (earliest..next).rev().fold(next, |best, at| if distance(at) > distance(best) + 1.0 { at } else { best })
}

/// Leaves out a heading or a letterhead that stands apart above the row.
fn first_line(table: &Table, start: usize, anchor: usize) -> usize {
    let is_wrapped = |at: &usize| table.lines[at + 1].line.pitch_from(table.lines[*at].line) < WRAPPED;
    anchor - (start..anchor).rev().take_while(is_wrapped).count()
}

/// The items among `rows`, with the discounts that are printed under them. Discounts and charges after the last item
/// are the document's, and the first of their lines is returned.
pub(super) fn items(table: &Table, rows: &[Row]) -> (Vec<Row>, Option<usize>) {
    let last_item = rows.iter().rposition(|row| !row.is_adjustment()).unwrap_or_default();
    let (mut items, mut has_merged) = (Vec::<Row>::new(), false);
    for (index, row) in rows.iter().enumerate() {
        let (line, amount) = (&table.lines[row.anchor], row.priced.total);
        let is_bare =
            row.label.known + row.label.unknown == 0 && row.priced.quantity.is_none() && row.priced.price.is_none();
        let is_discount = if is_bare {
            amount.value.is_sign_negative()
        } else {
            row.is_adjustment() && row.label.has(sense!(DISCOUNT))
        };
        let is_only = items.len() == 1;
        if let Some(item) = items.last_mut().filter(|item| is_discount && item.priced.is_product()) {
            let total = &mut item.priced.total;
            let is_share = |percent: Decimal| {
                (total.value * percent.abs() / Decimal::ONE_HUNDRED - amount.value.abs()).abs() <= Decimal::new(1, 2)
            };
            let mut percents = line.line.tokens().filter_map(|token| token.percent());
            if index <= last_item
                || (!is_only && percents.any(is_share))
                || (has_merged && row.label.unknown == 0 && !row.label.has(sense!(TOTAL | INVOICE)))
            {
                total.value -= amount.value.abs();
                total.spot.rect = if total.spot.page == amount.spot.page {
                    total.spot.rect.union(amount.spot.rect)
                } else {
                    total.spot.rect
                };
                item.priced.change -= amount.value.abs();
                has_merged = true;
                continue;
            }
        }
        if index > last_item {
            return (items, Some(line.index));
        }
        items.push(row.clone());
    }
    (items, None)
}

pub(super) fn spot(table: &Table, row: &Row) -> text::Spot {
    let anchor = table.lines[row.anchor].line;
    let near = table.lines[row.lines.clone()].iter().filter(|line| line.line.pitch_from(anchor).abs() < 4.0);
    let rect = near.fold(anchor.rect, |rect, line| rect.union(line.line.rect));
    text::Spot { page: anchor.page, rect }
}

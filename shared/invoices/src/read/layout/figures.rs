//! Amounts with the label that stands to their left or above them.

use rust_decimal::Decimal;

use super::text::{self, Cell, Line, Placed};
use super::tokens::{Kind, Token};
use crate::currency::CurrencyMark;
use crate::read::vocabulary::{Label, Sense, sense};

const SUMS: Sense = sense!(TOTAL | SUBTOTAL | NET | GROSS | DUE | BASE);
const MONEY: Sense = SUMS.union(sense!(AMOUNT | TAX | DISCOUNT | CHARGE | PAID | ROUNDING | WITHHELD));
/// How many lines a table of taxes may have under its header.
const MOST_ROWS: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Meaning {
    /// Of lines, net, gross or due: the arithmetic tells which.
    Sum,
    Tax,
    Discount,
    Charge,
    Paid,
    Rounding,
    Withheld,
    /// It has a label, but no known one.
    Unknown,
    Aside,
}

#[derive(Debug)]
pub(super) struct Figure {
    pub line: usize,
    pub amount: Placed,
    pub meaning: Meaning,
    pub label: Label,
    pub words: String,
    pub percent: Option<Decimal>,
    /// The other numbers between its label and itself.
    pub beside: Vec<Placed>,
    pub mark: Option<CurrencyMark>,
    /// In a row of several figures under a header.
    pub is_tabulated: bool,
    has_label_above: bool,
}

impl Figure {
    pub fn value(&self) -> Decimal {
        self.amount.value
    }

    pub fn find_all(lines: &[Line]) -> Vec<Figure> {
        let mut figures = Vec::new();
        for (index, line) in lines.iter().enumerate() {
            // A run is a label and the numbers up to the next label.
            let is_label = |cell: &Cell| {
                !cell.is_numeric() && cell.tokens.iter().any(|token| token.is_word() && token.text.len() > 2)
            };
            let mut start = 0;
            for end in 1..=line.cells.len() {
                let has_amount = || line.cells[start..end].iter().any(|cell| amounts(cell).next().is_some());
                if line.cells.get(end).is_none_or(|next| {
                    is_label(next) && (next.label.has(MONEY) && next.label.is_pure() || has_amount())
                }) {
                    figures.extend(in_run(lines, index, &line.cells[start..end]));
                    start = end;
                }
            }
        }
        figures
    }

    pub fn on_line(figures: &[Figure], line: usize) -> &[Figure] {
        &figures[figures.partition_point(|figure| figure.line < line)
            ..figures.partition_point(|figure| figure.line <= line)]
    }

    /// Whether it is one of the totals, and not an item with such a word in its name.
    pub fn ends_table(&self, is_under_totals: bool) -> bool {
        let label = self.label;
        let is_named = label.known > label.unknown || label.opening.intersects(sense!(TOTAL | SUBTOTAL));
        let is_total = match self.meaning {
            Meaning::Sum => label.has(SUMS) || label.has(sense!(INVOICE)),
            Meaning::Tax => is_under_totals || label.is_pure() && !label.has(sense!(INCLUDED)),
            Meaning::Discount | Meaning::Charge => label.has(sense!(TOTAL)),
            _ => false,
        };
        is_named && is_total && !self.has_label_above
    }
}

/// Those of a cell of numbers, or the one that ends a text.
fn amounts(cell: &Cell) -> impl Iterator<Item = &Token> {
    let last = cell.tokens.iter().rposition(|token| token.kind != Kind::Currency).unwrap_or_default();
    let is_numeric = cell.is_numeric();
    let ends_text = move |at: usize, token: &Token| {
        at == last && (token.is_money() || cell.label.is_pure() && cell.label.has(SUMS))
    };
    let chosen = cell.tokens.iter().enumerate().filter(move |(at, token)| is_numeric || ends_text(*at, token));
    chosen.map(|(_, token)| token).filter(|token| token.amount().is_some())
}

fn in_run(lines: &[Line], index: usize, cells: &[Cell]) -> Vec<Figure> {
    // The amount at the end of `VAT on 120.00` is part of the label.
    let has_plain = cells.iter().any(|cell| cell.is_numeric() && amounts(cell).next().is_some());
    let stated: Vec<&Token> = cells
        .iter()
        .filter(|cell| {
            !has_plain || cell.is_numeric() && !cell.label.has(MONEY) || std::ptr::eq(*cell, &cells[cells.len() - 1])
        })
        .flat_map(amounts)
        .collect();
    let tokens = || cells.iter().flat_map(|cell| &cell.tokens);
    let names = || cells.iter().filter(|cell| !cell.is_numeric());
    let mut left = names().map(|cell| cell.label).reduce(Label::with).unwrap_or_default();
    let mut words = text::join(names().flat_map(|cell| &cell.tokens).filter(|token| token.is_word()));
    // `19% VAT` begins with a number.
    if let Some(first) = cells.first().filter(|first| first.is_numeric() && first.label.has(MONEY) && !left.has(MONEY))
    {
        (left, words) = (first.label, first.text());
    }
    let figure = |(at, token): (usize, &&Token)| {
        let is_last = at + 1 == stated.len();
        let is_own = is_last
            && left.has(MONEY)
            && (stated.len() == 1 || left.has(sense!(DISCOUNT | CHARGE)) && left.unknown <= 4);
        let above = if is_own { None } else { heading(lines, index, token, left.known + left.unknown == 0) };
        let label = match above {
            Some(cell) => cell.label,
            None if is_last => left,
            None => Label::default(),
        };
        let percent =
            tokens().filter_map(Token::percent).next().or_else(|| above?.tokens.iter().find_map(Token::percent));
        let beside = tokens()
            .filter(|other| !std::ptr::eq(*other, *token))
            .filter_map(|other| other.amount().or_else(|| inner_amount(other)));
        Some(Figure {
            line: index,
            amount: token.amount()?,
            meaning: if token.is_money() || label.unknown == 0 { meaning(label) } else { Meaning::Aside },
            words: above.map_or_else(|| words.trim_end_matches([':', ' ']).to_owned(), Cell::text),
            percent: percent.map(|percent| percent.abs()),
            beside: beside.take(8).collect(),
            mark: token.mark.clone().or_else(|| tokens().find(|token| token.kind == Kind::Currency)?.mark.clone()),
            is_tabulated: above.is_some() && (stated.len() > 1 || left.known + left.unknown > 0),
            has_label_above: above.is_some(),
            label,
        })
    };
    stated.iter().enumerate().take(12).filter_map(figure).collect()
}

/// The base in `(19% of 121.50)`, which its bracket keeps from being a number.
fn inner_amount(token: &Token) -> Option<Placed> {
    let bare = crate::currency::CurrencyMark::split(token.text.strip_suffix([')', ':'])?).0;
    let value = vouch_documents::number::NumberStyle::default()
        .parse(bare)
        .ok()
        .filter(|value| value.scale() == 2 && value.mantissa() < 1 << 40)?;
    Some(Placed { value, spot: token.spot })
}

/// The heading over an amount, past the rows of numbers between them.
fn heading<'a>(lines: &'a [Line], index: usize, token: &Token, may_be_beside: bool) -> Option<&'a Cell> {
    let rect = token.spot.rect;
    for above in
        (index.saturating_sub(MOST_ROWS)..index).rev().take_while(|at| lines[at + 1].pitch_from(&lines[*at]) < 4.0)
    {
        let line = &lines[above];
        // The header of the items says nothing of the totals below them.
        if line.cells.iter().any(|cell| cell.label.is_pure() && cell.label.has(sense!(QUANTITY)) && !cell.is_numeric())
            && line.cells.len() > 3
            && above + 1 < index
        {
            return None;
        }
        let is_heading = |cell: &&Cell| {
            cell.label.known >= cell.label.unknown.max(1) && amounts(cell).next().is_none() && !cell.is_numeric()
        };
        let is_header = line.cells.iter().filter(is_heading).filter(|cell| cell.label.has(MONEY)).count() >= 2;
        // In a row of headings, each may stand to the left of its numbers.
        let nearest = || line.cells.iter().rfind(|cell| cell.rect.left < rect.right).filter(|_| is_header);
        match line.cell_at(rect).or_else(nearest) {
            Some(cell) if is_heading(&cell) && (is_header || may_be_beside) => return Some(cell),
            Some(cell) if !cell.is_numeric() && cell.text().len() > 3 => return None,
            _ => {}
        }
    }
    None
}

fn meaning(label: Label) -> Meaning {
    let has = |senses| label.has(senses);
    let is_sentence = label.unknown > 4;
    let is_net_or_gross = has(sense!(NET | GROSS)) && !label.opening.intersects(sense!(TAX | DISCOUNT | CHARGE));
    match () {
        () if is_sentence || has(sense!(ASIDE | CARRIED | TAX_ID | DATE | EACH | PER | NUMBER | QUANTITY)) => {
            Meaning::Aside
        }
        () if has(sense!(ROUNDING)) && !has(sense!(TOTAL)) => Meaning::Rounding,
        () if has(sense!(WITHHELD)) && !has(sense!(BASE | GROSS)) => Meaning::Withheld,
        () if has(sense!(DUE)) => Meaning::Sum,
        () if has(sense!(PAID)) => Meaning::Paid,
        () if has(sense!(BASE | SUBTOTAL))
            || (has(sense!(TOTAL)) && is_net_or_gross && !has(sense!(DISCOUNT | CHARGE))) =>
        {
            Meaning::Sum
        }
        () if has(sense!(TAX)) && label.opening.intersects(sense!(TAX)) && !has(sense!(RATE)) => Meaning::Tax,
        () if has(sense!(DISCOUNT | CHARGE)) && has(sense!(INCLUDED)) => Meaning::Aside,
        () if has(sense!(DISCOUNT)) => Meaning::Discount,
        () if has(sense!(CHARGE)) => Meaning::Charge,
        () if has(sense!(TAX)) && has(sense!(RATE)) && !has(sense!(AMOUNT)) && label.known == 1 => Meaning::Aside,
        () if has(sense!(TAX))
            && !(has(sense!(TOTAL)) && has(sense!(INCLUDED)) && label.opening.intersects(sense!(TOTAL))) =>
        {
            Meaning::Tax
        }
        () if has(sense!(PRICE)) && !has(sense!(TOTAL)) => Meaning::Aside,
        () if has(SUMS.union(sense!(AMOUNT))) => Meaning::Sum,
        () if label.known + label.unknown > 0 => Meaning::Unknown,
        () => Meaning::Aside,
    }
}

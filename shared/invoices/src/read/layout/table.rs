//! The lines under an item table's header, with each token in its column.

use super::columns::{Column, Header, Leaning};
use super::text::{Cell, Line};
use super::tokens::Token;
use crate::read::role::Role;

/// Bounds the readings that are tried.
const MOST_CHOICES: usize = 24;

#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    pub token: &'a Token,
    pub column: usize,
    /// In a cell of numbers, not in a sentence that runs across the column.
    pub is_alone: bool,
}

pub(super) struct TableLine<'a> {
    /// Among the document's lines.
    pub index: usize,
    pub line: &'a Line,
    pub entries: Vec<Entry<'a>>,
}

impl<'a> TableLine<'a> {
    pub fn tokens_in(&self, column: usize) -> impl Iterator<Item = &'a Token> {
        self.entries.iter().filter(move |entry| entry.column == column).map(|entry| entry.token)
    }
}

pub(super) struct Table<'a> {
    pub columns: &'a [Column],
    pub lines: Vec<TableLine<'a>>,
}

/// The columns that one reading takes for the quantity, the unit price and the line total.
#[derive(Clone, Copy, Debug)]
pub(super) struct Choice {
    pub quantity: Option<usize>,
    pub price: Option<usize>,
    pub total: usize,
}

impl<'a> Table<'a> {
    /// From the first of `headers` to the document's end. A repeated header may move the columns.
    pub fn new(lines: &'a [Line], headers: &'a [Header], leaning: Leaning) -> Table<'a> {
        let first = &headers[0];
        let (mut header, mut repeats) = (first, headers[1..].iter().peekable());
        let mut margin = None;
        let mut table = Table { columns: &first.columns, lines: Vec::new() };
        for (index, line) in lines.iter().enumerate().skip(first.lines.end) {
            repeats.next_if(|repeat| repeat.lines.end <= index);
            match repeats.peek().filter(|repeat| repeat.lines.contains(&index) && repeat.is_like(first)) {
                Some(repeat) => header = repeat,
                None => {
                    let entries: Vec<Entry> =
                        line.cells.iter().flat_map(|cell| place(cell, header, leaning, margin)).collect();
                    let is_described = |entry: &&Entry| header.columns[entry.column].role == Role::Description;
                    let start =
                        entries.iter().find(is_described).filter(|_| entries.iter().filter(is_described).count() > 1);
                    let is_apart = |entry: &&Entry| {
                        header.columns[..entry.column].iter().all(|other| other.rect.right < entry.token.spot.rect.left)
                    };
                    margin = start.filter(is_apart).map(|entry| (entry.column, entry.token.spot.rect.left)).or(margin);
                    table.lines.push(TableLine { index, line, entries });
                }
            }
        }
        table
    }

    pub fn having(&self, is_wanted: impl Fn(Role) -> bool) -> Vec<usize> {
        (0..self.columns.len()).filter(|at| is_wanted(self.columns[*at].role)).collect()
    }

    /// A column without a known heading stands in only where no heading names one.
    pub fn choices(&self) -> Vec<Choice> {
        let mut totals = self.having(|role| matches!(role, Role::Total | Role::Money));
        let (money, unknown) =
            (self.having(Role::is_money), self.having(|role| matches!(role, Role::Unknown | Role::Unit)));
        if let ([], Some(price)) = (&totals[..], money.last()) {
            totals.extend(unknown.iter().filter(|column| *column > price));
        }
        let or_unknown = |named: Vec<usize>| -> Vec<Option<usize>> {
            if named.is_empty() {
                unknown.iter().copied().map(Some).chain([None]).collect()
            } else {
                named.into_iter().map(Some).collect()
            }
        };
        let mut choices = Vec::new();
        for total in totals {
            let may_be_price = |at: &&usize| match self.columns[**at].role {
                Role::Money => **at < total,
                role => role == Role::Price,
            };
            let prices: Vec<usize> = money.iter().rev().filter(may_be_price).copied().collect();
            // A lone `Price` before a `Total` is no line total.
            if prices.is_empty()
                && money.last().is_some_and(|last| *last > total)
                && !self.having(|role| role == Role::Quantity).is_empty()
            {
                continue;
            }
            let has_price = !prices.is_empty();
            for price in or_unknown(prices).into_iter().filter(|price| *price != Some(total)) {
                let quantities = or_unknown(self.having(|role| role == Role::Quantity)).into_iter();
                // Arithmetic cannot tell a quantity from a price, so one of them needs its heading.
                let is_named = |quantity: &Option<usize>| {
                    has_price
                        || price.is_none() && quantity.is_none()
                        || quantity.is_some_and(|at| !unknown.contains(&at))
                };
                choices.extend(quantities.filter(is_named).map(|quantity| Choice { quantity, price, total }));
            }
        }
        choices.truncate(MOST_CHOICES);
        choices
    }
}

/// `margin` is the description's column, and where the last description began.
fn place<'a>(cell: &'a Cell, header: &Header, leaning: Leaning, margin: Option<(usize, f32)>) -> Vec<Entry<'a>> {
    let role = |column: usize| header.columns[column].role;
    let is_under = |token: &Token, column: usize| header.columns[column].rect.overlap(token.spot.rect) > 0.0;
    let (mut entries, is_numeric) = (Vec::<Entry>::new(), cell.is_numeric());
    let is_running_text =
        cell.tokens.iter().any(|token| token.is_word() && token.text.len() > 3) && !cell.tokens[0].is_money();
    let numbers_from =
        cell.tokens.iter().rposition(|token| token.number().is_none() && token.text.len() > 4).map_or(0, |at| at + 1);
    for (at, token) in cell.tokens.iter().enumerate() {
        let own = header.column_of(token.spot.rect, if token.number().is_some() { leaning } else { Leaning::Nearest });
        let column = match entries.last() {
            // The last word of a wrapped text may be far from a centred heading.
            None if let Some((column, _)) =
                margin.filter(|(_, left)| (cell.rect.left - left).abs() < 0.5 && cell.tokens.len() == 1) =>
            {
                column
            }
            None if role(own) == Role::Quantity
                && token.amount().is_some()
                && cell.tokens.len() > 2
                && header.columns.get(own + 1).is_some_and(|next| next.role == Role::Description)
                && header.columns[own].rect.right + token.spot.rect.height() * 1.5 > token.spot.rect.right =>
            {
                own
            }
            Some(last)
                if role(last.column) == Role::Quantity
                    && token.is_word()
                    && !crate::unit::is_known(&token.text)
                    && token.spot.rect.left > header.columns[last.column].rect.right
                    && header.columns.get(last.column + 1).is_some_and(|next| next.role == Role::Description) =>
            {
                last.column + 1
            }
            // A quantity's unit may be all of it that stands under the heading.
            None if is_numeric
                && role(header.column_of(cell.rect, Leaning::Nearest)) == Role::Quantity
                && cell.tokens.len() == 2
                && cell.tokens[1].is_word()
                && matches!(leaning, Leaning::Nearest) =>
            {
                header.column_of(cell.rect, leaning)
            }
            None if is_numeric && (!is_running_text || is_under(token, own)) => own,
            None => opening_column(cell, header),
            Some(last) if token.number().is_some() && !role(own).is_text() && at >= numbers_from => {
                if is_under(token, own) || !role(last.column).is_text() && !is_running_text { own } else { last.column }
            }
            // A text that begins right under its heading is a cell of its own, however close the one before it is.
            Some(_) if (header.columns[own].rect.left - token.spot.rect.left).abs() < 1.0 && role(own).is_text() => own,
            Some(last)
                if role(last.column) != Role::Description
                    && role(own) == Role::Description
                    && (is_numeric || is_under(token, own) && last.token.has_digits()) =>
            {
                own
            }
            Some(last) => last.column,
        };
        entries.push(Entry {
            token,
            column,
            is_alone: is_numeric
                || at == 0
                    && role(column) == Role::Quantity
                    && token.amount().is_some()
                    && column < header.columns.len() - 1
                    && role(column + 1) == Role::Description,
        });
    }
    entries
}

/// Text is aligned to the left or centred, and may be far wider than its heading.
fn opening_column(cell: &Cell, header: &Header) -> usize {
    let starts_under = header.columns.iter().position(|column| column.rect.overlap(cell.tokens[0].spot.rect) > 0.0);
    let nearest = header.column_of(cell.rect, Leaning::Nearest);
    let is_prose = cell.tokens.iter().any(|token| token.is_word() && token.text.len() > 3 && !token.has_digits());
    let description = header.columns.iter().position(|column| column.role == Role::Description);
    let opening = &cell.tokens[0];
    let is_sentence = is_prose
        && (cell.tokens.len() > 1 || description.is_some_and(|at| header.columns[at].rect.overlap(cell.rect) > 0.0))
        && !opening.has_digits()
        && !cell.text().contains(':')
        && cell.text().contains(char::is_lowercase);
    match starts_under.unwrap_or(nearest) {
        // A description may stand under the code, on a line of its own.
        column
            if is_sentence
                && matches!(header.columns[column].role, Role::Code | Role::Item)
                && description.is_some_and(|description| description == column + 1) =>
        {
            column + 1
        }
        column if is_prose && starts_under.is_none() && !header.columns[column].role.is_text() => {
            header.column_of(cell.tokens[0].spot.rect, Leaning::Left)
        }
        column
            if is_prose
                && header.columns[column].role == Role::Position
                && header.columns.get(column + 1).is_some_and(|next| next.role.is_text()) =>
        {
            column + 1
        }
        column => column,
    }
}

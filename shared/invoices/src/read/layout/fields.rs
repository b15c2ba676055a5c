//! Values outside the table, each with the label to its left or above it.

use super::text::{self, Cell, Line};
use super::tokens::{Kind, Token};
use crate::read::vocabulary::{Label, Sense, sense};

/// What a label of a field can be about.
const TOPICS: Sense =
    sense!(INVOICE | CREDIT | DOCUMENT | NUMBER | DATE | ISSUE | DUE | OTHER | BUYER | TAX | TAX_ID | CODE);

pub(super) struct Field<'a> {
    pub line: usize,
    pub label: Label,
    /// A date, or the words of an id.
    pub value: &'a [Token],
}

impl Field<'_> {
    pub fn is_date(&self) -> bool {
        self.value[0].kind == Kind::Date
    }
}

pub(super) fn find_all(lines: &[Line]) -> Vec<Field<'_>> {
    let mut fields = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        for (at, cell) in line.cells.iter().enumerate() {
            let mut rest = &cell.tokens[..];
            while let Some((words, value, after)) = next_value(rest) {
                let own = text::label(words);
                let is_first = rest.len() == cell.tokens.len();
                let is_title =
                    |cell: &&Cell| cell.label.has(sense!(INVOICE | CREDIT)) && next_value(&cell.tokens).is_none();
                let label = match line.cells[..at].last().filter(is_title) {
                    _ if is_first && own.known + own.unknown == 0 => outer_label(lines, index, at),
                    Some(title) if is_first && own.is_pure() && own.senses == sense!(NUMBER) => title.label.with(own),
                    _ => own,
                };
                fields.push(Field { line: index, label, value });
                rest = after;
            }
        }
    }
    fields
}

/// The words before the next value, the value, and what follows it.
fn next_value(tokens: &[Token]) -> Option<(&[Token], &[Token], &[Token])> {
    // A type code in brackets is part of a title.
    let is_value = |token: &Token| token.has_digits() && !(token.text.starts_with('(') && token.text.len() == 5);
    let first = tokens.iter().position(is_value)?;
    if tokens[first].kind == Kind::Date {
        return Some((&tokens[..first], &tokens[first..=first], &tokens[first + 1..]));
    }
    // An id may have a series before it, as in `FA 2026 / 17`.
    let is_series = |token: &Token| {
        token.text.len() <= 4 && token.text.bytes().all(|byte| byte.is_ascii_uppercase() || b"/-".contains(&byte))
    };
    let follows_label = |at: usize| {
        at == 0
            || tokens[at - 1].text.ends_with(':')
            || text::label(&tokens[at - 1..at]).has(sense!(NUMBER | INVOICE | CREDIT))
    };
    let is_prefix = |at: &usize| {
        is_series(&tokens[*at])
            && tokens[*at].text.contains(char::is_alphabetic)
            && follows_label(*at)
            && !text::label(&tokens[*at..=*at]).has(sense!(NUMBER | TAX | TAX_ID))
    };
    let start = first.checked_sub(1).filter(is_prefix).unwrap_or(first);
    let is_part = |token: &Token| token.kind != Kind::Date && is_value(token);
    let mut end = first + 1;
    while !tokens[end - 1].text.ends_with([',', ';']) {
        end += match &tokens[end..] {
            [next, ..] if is_part(next) => 1,
            [mark, next, ..] if ["/", "-"].contains(&&*mark.text) && is_part(next) => 2,
            _ => break,
        };
    }
    Some((&tokens[..start], &tokens[start..end], &tokens[end..]))
}

fn outer_label(lines: &[Line], index: usize, at: usize) -> Label {
    let is_label = |cell: &&Cell| cell.label.has(TOPICS) && next_value(&cell.tokens).is_none();
    let (line, rect) = (&lines[index], lines[index].cells[at].rect);
    let left =
        line.cells[..at].iter().rfind(|cell| cell.text() != ":").filter(|cell| next_value(&cell.tokens).is_none());
    let near = || lines[index.saturating_sub(3)..index].iter().rev().take_while(|above| line.pitch_from(above) < 3.2);
    let aligned = |above: &'_ Line| {
        let is_row_of_labels = above.cells.len() == line.cells.len()
            && above.cells.len() > 1
            && above.cells.iter().all(|cell| is_label(&cell));
        above
            .cell_at(rect)
            .or(above.cells.get(at).filter(|_| is_row_of_labels))
            .map(|cell| (is_label(&cell), cell.label, cell.text().ends_with(':')))
    };
    let above = near().find_map(aligned).filter(|(is_label, ..)| *is_label).map(|(_, label, _)| label);
    match (left.filter(is_label), above) {
        // A title or an address may stand far to the left of a value that has its label above it.
        (Some(left), Some(above))
            if !left.text().ends_with(':')
                && !left.label.has(sense!(NUMBER | DATE | DUE))
                && above.has(sense!(NUMBER | DATE)) =>
        {
            above
        }
        (Some(left), _) => left.label,
        (None, Some(above)) => above,
        (None, None) => left.filter(|cell| cell.text().ends_with(':')).map(|cell| cell.label).unwrap_or_default(),
    }
}

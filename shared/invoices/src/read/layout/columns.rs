//! Finds the headers of item tables, and what each column may hold.

use std::ops::Range;

use vouch_documents::page::Rect;

use super::text::{self, Cell, Line};
use super::tokens::Token;
use crate::read::role::Role;
use crate::read::vocabulary::{Label, sense};

const MOST_HEADER_LINES: usize = 8;
/// Bounds the readings that are tried.
const MOST_COLUMNS: usize = 40;

#[derive(Clone, Debug)]
pub(super) struct Column {
    pub rect: Rect,
    pub label: Label,
    pub role: Role,
    /// Its heading, from top to bottom.
    pub cells: Vec<Cell>,
}

impl Column {
    fn new(cell: Cell) -> Column {
        Column { rect: cell.rect, label: cell.label, role: Role::Unknown, cells: vec![cell] }
    }
}

#[derive(Debug)]
pub(super) struct Header {
    pub lines: Range<usize>,
    pub columns: Vec<Column>,
}

/// Where a number belongs that stands between two headings.
#[derive(Clone, Copy, Debug)]
pub(super) enum Leaning {
    Nearest,
    Left,
    Right,
}

impl Header {
    pub fn find_all(lines: &[Line]) -> Vec<Header> {
        Some(Header::find(lines, false)).filter(|found| !found.is_empty()).unwrap_or_else(|| Header::find(lines, true))
    }

    /// As a last resort, any short word before a heading of amounts names the items.
    fn find(lines: &[Line], is_last_resort: bool) -> Vec<Header> {
        let (mut headers, mut start) = (Vec::new(), 0);
        while start < lines.len() {
            let is_close = |at: &usize| *at == start || lines[*at].pitch_from(&lines[at - 1]) < 2.2;
            let run = (start..lines.len())
                .take(MOST_HEADER_LINES * 2)
                .take_while(|at| may_be_heading(&lines[*at]) && is_close(at));
            let end = start + run.count();
            headers.extend(Header::within(lines, start..end, is_last_resort));
            start = end.max(start + 1);
        }
        headers
    }

    /// Starts from the line that names most columns, and adds the lines around it whose words stack onto those.
    fn within(lines: &[Line], run: Range<usize>, is_last_resort: bool) -> Option<Header> {
        let named =
            |at: &usize| headings(&lines[*at]).iter().filter(|cell| Role::of(cell.label) != Role::Unknown).count();
        let seed = run
            .clone()
            .rev()
            .max_by_key(named)
            .filter(|seed| named(seed) >= 2 || is_short_header(&lines[*seed], is_last_resort))?;
        let mut header = Header { lines: seed..seed + 1, columns: Vec::new() };
        headings(&lines[seed]).into_iter().for_each(|cell| header.stack(cell));
        for at in seed + 1..run.end {
            if !header.add(&lines[at], &lines[at - 1]) {
                break;
            }
            header.lines.end = at + 1;
        }
        for at in (run.start..seed).rev() {
            if !header.add(&lines[at], &lines[at + 1]) {
                break;
            }
            header.lines.start = at;
        }
        header.columns.sort_by(|one, other| one.rect.left.total_cmp(&other.rect.left));
        lines[header.lines.end..].iter().take(4).for_each(|line| header.split_over(line));
        for column in &mut header.columns {
            column.cells.sort_by(|one, other| one.rect.top.total_cmp(&other.rect.top));
            column.label = text::label(column.cells.iter().flat_map(|cell| &cell.tokens));
            column.role = Role::of(column.label);
        }
        header.settle_vague_roles(is_last_resort);
        let has = |roles: &[Role]| header.columns.iter().any(|column| roles.contains(&column.role));
        let is_of_items =
            has(&[Role::Description, Role::Code, Role::Quantity]) && has(&[Role::Total, Role::Money, Role::Price]);
        // A table of taxes may have a code or a description too.
        let is_of_taxes = !has(&[Role::Quantity, Role::Price])
            && header.columns.iter().any(|column| column.label.has(sense!(BASE)))
            && !has(&[Role::Description]);
        (is_of_items && !is_of_taxes && header.columns.len() <= MOST_COLUMNS).then_some(header)
    }

    fn add(&mut self, line: &Line, neighbour: &Line) -> bool {
        let cells = headings(line);
        let bridges =
            |cell: &Cell| self.columns.iter().filter(|column| column.rect.overlap(cell.rect) > 1.0).count() > 1;
        let label = line.label();
        let is_wrapped = line.pitch_from(neighbour).abs() < if label.is_pure() { 1.75 } else { 1.5 };
        let fits = is_wrapped
            && label.known >= label.unknown.min(2)
            && !cells.iter().any(bridges)
            && self.lines.len() < MOST_HEADER_LINES;
        cells.into_iter().filter(|_| fits).for_each(|cell| self.stack(cell));
        fits
    }

    /// A heading that stands over two numbers of one row is two headings.
    fn split_over(&mut self, line: &Line) {
        let numbers = line
            .cells
            .iter()
            .filter(|cell| cell.is_numeric())
            .flat_map(|cell| &cell.tokens)
            .filter(|token| token.number().is_some() && !token.text.ends_with(':'));
        let numbers: Vec<Rect> = numbers.map(|token| token.spot.rect).collect();
        for pair in numbers.windows(2).filter(|_| numbers.len() > 2) {
            let is_over_both = |column: &Column| {
                column.cells.len() == 1 && pair.iter().all(|number| column.rect.overlap(*number) > 1.0)
            };
            let Some(at) = self.columns.iter().position(is_over_both) else { continue };
            let tokens = &self.columns[at].cells[0].tokens;
            let distance = |cut: &usize| {
                (tokens[*cut].spot.rect.left - pair[1].left)
                    .abs()
                    .min((tokens[cut - 1].spot.rect.right - pair[0].right).abs())
            };
            if let Some(cut) = (1..tokens.len()).min_by(|one, other| distance(one).total_cmp(&distance(other))) {
                let halves = [&tokens[..cut], &tokens[cut..]].map(|half| Column::new(Cell::new(half.to_vec())));
                self.columns.splice(at..=at, halves);
            }
        }
    }

    fn stack(&mut self, cell: Cell) {
        match self.columns.iter_mut().find(|column| column.rect.overlap(cell.rect) > 1.0) {
            Some(column) => {
                column.rect = column.rect.union(cell.rect);
                column.cells.push(cell);
            }
            None => self.columns.push(Column::new(cell)),
        }
    }

    /// Gives the roles that no heading names to the columns that stand where they usually do.
    fn settle_vague_roles(&mut self, is_last_resort: bool) {
        let columns = &mut self.columns;
        let last = |columns: &[Column], is_wanted: &dyn Fn(Role) -> bool| {
            columns.iter().rposition(|column| is_wanted(column.role))
        };
        let is_vague = |role| matches!(role, Role::Unknown | Role::Adjustment);
        // A heading over a group of columns, such as `Details`, stands over the first of them.
        let descriptions = columns.iter().filter(|column| column.role == Role::Description).count();
        let is_code = |column: &&mut Column| {
            descriptions > 1 && column.role == Role::Description && column.label.has(sense!(CODE | NUMBER))
        };
        columns.iter_mut().filter(is_code).take(1).for_each(|column| column.role = Role::Code);
        // `Nombre` is a name in Spanish and a count in French.
        if last(columns, &|role| role == Role::Quantity).is_none()
            && let Some(at) = last(columns, &|role| role == Role::Description)
                .filter(|at| descriptions > 1 && columns[*at].label.senses == sense!(NAME))
        {
            columns[at].role = Role::Quantity;
        }
        let quantity = last(columns, &|role| role == Role::Quantity);
        if last(columns, &|role| role == Role::Description).is_none() {
            let first_number =
                columns.iter().position(|column| column.role == Role::Quantity || column.role.is_money());
            let unnamed =
                || last(&columns[..first_number?], &is_vague).filter(|_| quantity.is_some() || is_last_resort);
            if let Some(at) = last(columns, &|role| role == Role::Item).or_else(unnamed) {
                columns[at].role = Role::Description;
            }
        }
        // `Amount` is the quantity if it stands before a price and a total.
        let is_priced = |at: &usize| columns[at + 1..].iter().filter(|column| column.role.is_money()).count() >= 2;
        if let Some(at) = columns
            .iter()
            .position(|column| column.label.senses == sense!(AMOUNT))
            .filter(|at| quantity.is_none() && is_priced(at))
        {
            columns[at].role = Role::Quantity;
        }
        let is_total = |column: &Column| {
            matches!(column.role, Role::Total | Role::Money)
                && !(column.label.senses == sense!(PRICE) && quantity.is_some())
        };
        let is_spare = |column: &Column| {
            is_vague(column.role)
                && !column.label.has(sense!(DISCOUNT))
                && column
                    .cells
                    .iter()
                    .flat_map(|cell| &cell.tokens)
                    .any(|token| token.mark.is_some() || column.label.known + column.label.unknown > 0)
        };
        let after =
            last(columns, &|role| role.is_money() || role.is_text() || role == Role::Quantity).unwrap_or_default();
        let spare = || (after + 1..columns.len()).rev().filter(|at| is_spare(&columns[*at]));
        let charged = spare().find(|at| columns[*at].label.senses == sense!(CHARGE));
        if let Some(at) = charged.or(spare().next()).filter(|_| !columns.iter().any(is_total)) {
            columns[at].role = Role::Total;
        }
    }

    pub fn is_like(&self, other: &Header) -> bool {
        self.columns.iter().map(|column| column.role).eq(other.columns.iter().map(|column| column.role))
    }

    pub fn column_of(&self, rect: Rect, leaning: Leaning) -> usize {
        let overlap = |at: &usize| self.columns[*at].rect.overlap(rect);
        let nearest =
            (0..self.columns.len()).max_by(|one, other| overlap(one).total_cmp(&overlap(other))).unwrap_or_default();
        let before = self.columns.iter().filter(|column| column.rect.left < rect.left).count();
        match leaning {
            Leaning::Left if overlap(&nearest) <= 0.0 => before.saturating_sub(1),
            Leaning::Right if overlap(&nearest) <= 0.0 => before.min(self.columns.len() - 1),
            _ => nearest,
        }
    }
}

/// Two or three short headings, of which only the first says what it is.
fn is_short_header(line: &Line, is_last_resort: bool) -> bool {
    let is_short = |cell: &Cell| cell.tokens.len() <= 3 && !cell.text().contains(':');
    let names_items = |cell: &Cell| matches!(Role::of(cell.label), Role::Description | Role::Item);
    (2..=3).contains(&line.cells.len())
        && line.cells.iter().all(is_short)
        && (line.cells.iter().take(2).any(names_items)
            || is_last_resort
                && line.cells[1..].iter().any(|cell| cell.label.is_pure() && Role::of(cell.label).is_money()))
}

fn may_be_heading(line: &Line) -> bool {
    let is_value = |token: &Token| {
        token.has_digits() && token.percent().is_none() && !["100", "1000", "/100"].contains(&&*token.text)
    };
    !line.tokens().any(is_value) && line.cells.iter().all(|cell| cell.tokens.len() <= 12)
}

/// Splits headings that only a space parts, as in `Qty Unit`.
fn headings(line: &Line) -> Vec<Cell> {
    let starts_another = |before: &[Token], rest: &[Token]| {
        let (before, next) = (text::label(before), text::label(&rest[..1]));
        let ends = match Role::of(before) {
            Role::Position | Role::Code | Role::BuyerCode => sense!(DESCRIPTION | QUANTITY | CODE),
            Role::Description => sense!(QUANTITY | PRICE),
            Role::Quantity => sense!(UNIT | PRICE | DESCRIPTION | ITEM),
            Role::Adjustment => sense!(TAX),
            Role::Money if before.senses == sense!(PRICE) => sense!(QUANTITY),
            _ => return false,
        };
        before.is_pure() && next.has(ends.difference(before.senses))
    };
    let mut cells = Vec::new();
    for cell in &line.cells {
        let mut start = 0;
        for at in 1..cell.tokens.len() {
            let is_joined =
                !cell.tokens[at - 1].text.contains(char::is_alphanumeric) && cell.tokens[at - 1].text != "#";
            if !is_joined && starts_another(&cell.tokens[start..at], &cell.tokens[at..]) {
                cells.push(Cell::new(cell.tokens[start..at].to_vec()));
                start = at;
            }
        }
        cells.push(Cell::new(cell.tokens[start..].to_vec()));
    }
    cells
}

//! An invoice as a flat table: one row for each line, with the invoice's own values in columns too.

use vouch_documents::number::NumberStyle;
use vouch_documents::table::{Row, Rows};
use vouch_documents::{Fault, fold, quote};

use super::keys::{self, Key};
use super::{Entry, Group, Record, Spans};
use crate::read::Found;
use crate::read::vocabulary::{Label, sense};
use crate::{DocumentRef, Method};

/// How many rows of titles and notes may stand above the header.
const MOST_TITLE_ROWS: usize = 100;

struct Column {
    name: String,
    key: Key,
    is_header: bool,
}

/// `None` if the text is no such table.
pub(in crate::read) fn read_table(
    document: &DocumentRef,
    text: &str,
    separator: u8,
) -> Option<Result<(Found, Spans), Fault>> {
    let mut rows = Rows::new(text, separator);
    let columns = (0..=MOST_TITLE_ROWS)
        .find_map(|_| rows.next_row().ok().flatten().map_or(Some(None), |row| columns(row).map(Some)))??;
    // Spreadsheets separate by commas only where the decimal mark is a point.
    let numbers = if separator == b',' { NumberStyle::assuming_point() } else { NumberStyle::default() };
    let record =
        record(&mut rows, &columns).map(|record| Some(record).filter(|record| !record.lines.is_empty())).transpose()?;
    Some(record.map(|record| super::read(document, Method::Table, text, numbers, &record)))
}

fn columns(row: &Row) -> Option<Vec<Column>> {
    let labels: Vec<Label> = row.cells().map(keys::label).collect();
    let is_line_total = |at: usize| {
        Key::of_line(row.cell(at)) == Key::Total
            && !labels[at].has(sense!(INVOICE))
            && !["nettotal", "subtotal"].contains(&&*fold::compact(row.cell(at)))
    };
    let line_total =
        (0..labels.len()).filter(|at| is_line_total(*at)).min_by_key(|at| !labels[*at].has(sense!(POSITION | ITEM)));
    let column = |(at, name): (usize, &str)| {
        let (label, of_header, of_line) = (labels[at], Key::of_header(name), Key::of_line(name));
        let is_header = match of_header {
            Key::Number => label.has(sense!(INVOICE | CREDIT | DOCUMENT)),
            Key::Type | Key::IssueDate | Key::DueDate | Key::Supplier | Key::TaxId | Key::Currency | Key::Due => true,
            key => {
                key.is_number()
                    && Some(at) != line_total
                    && label.has(sense!(INVOICE | TOTAL | SUBTOTAL))
                    && !label.has(sense!(POSITION | ITEM))
                    && line_total.is_some()
            }
        };
        let key = if is_header {
            of_header
        } else if of_line == Key::Total && Some(at) != line_total && line_total.is_some() {
            Key::Other
        } else {
            of_line
        };
        Column { name: name.to_owned(), key, is_header }
    };
    let columns: Vec<Column> = row.cells().enumerate().map(column).collect();
    let has = |key, is_header| columns.iter().any(|column| column.key == key && column.is_header == is_header);
    let is_header = has(Key::Number, true)
        && (has(Key::Price, false)
            || has(Key::Total, false) && (has(Key::Description, false) || has(Key::Code, false)));
    (is_header
        && !row.cells().any(|cell| {
            cell.contains(|c: char| c.is_ascii_digit()) && cell.len() < 20 && !cell.contains(char::is_alphabetic)
        }))
    .then_some(columns)
}

fn record(rows: &mut Rows, columns: &[Column]) -> Result<Record, Fault> {
    let (mut record, mut varying) = (Record::default(), Vec::new());
    while let Some(row) = rows.next_row()? {
        if row.cells().skip(columns.len()).any(|cell| !cell.is_empty()) {
            return Err(row.fault("the row has more cells than the header; quote values that hold the separator"));
        } else if row.cells().zip(columns).all(|(cell, column)| cell == column.name)
            || row.cells().filter(|cell| !cell.is_empty()).nth(1).is_none()
        {
            continue;
        }
        let filled = || row.cells().zip(columns).filter(|(cell, _)| !cell.is_empty());
        let entry = |(cell, column): (&str, &Column)| Entry {
            key: column.key,
            name: column.name.clone(),
            text: cell.to_owned(),
            is_exact: false,
            span: row.span.clone(),
        };
        let line = Group {
            entries: filled().filter(|(_, column)| !column.is_header).map(entry).collect(),
            span: row.span.clone(),
        };
        // A row of totals has a label, and no priced product.
        let label = filled().map(|(cell, _)| (cell, Key::of_header(cell))).find(|(_, key)| key.is_number());
        let is_item = line.get(Key::Price).is_some() && line.get(Key::Description).or(line.get(Key::Code)).is_some();
        if let (Some((name, key)), false, Some(amount)) = (label, is_item, line.get(Key::Total)) {
            record.header.entries.push(Entry { key, name: name.to_owned(), ..amount.clone() });
            continue;
        }
        for entry in filled().filter(|(_, column)| column.is_header).map(entry) {
            match record.header.entries.iter().find(|earlier| earlier.name == entry.name) {
                None => record.header.entries.push(entry),
                Some(earlier) if fold::phrase(&earlier.text) == fold::phrase(&entry.text) => {}
                // An amount that differs from row to row is a line's.
                Some(_) if entry.key.is_number() => {
                    varying.extend(Some(entry.name).filter(|name| !varying.contains(name)))
                }
                Some(earlier) => {
                    let (name, one, other) = (quote(&entry.name), quote(&earlier.text), quote(&entry.text));
                    return Err(
                        row.fault(format!("{name} is {other} here and {one} above; a file must hold one invoice"))
                    );
                }
            }
        }
        record.lines.extend(Some(line).filter(|line| !line.entries.is_empty()));
    }
    let first_total = record.lines.first().and_then(|line| line.get(Key::Total)).map(|total| &total.text);
    let are_alike = record.lines.len() > 1
        && record.lines.iter().all(|line| line.get(Key::Total).map(|total| &total.text) == first_total);
    let is_of_lines = |entry: &Entry| {
        varying.contains(&entry.name)
            || are_alike
                && entry.key.is_number()
                && !keys::label(&entry.name).has(sense!(INVOICE))
                && columns.iter().any(|column| column.name == entry.name)
    };
    record.header.entries.retain(|entry| !is_of_lines(entry));
    record.header.span = record.lines.first().map(|line| line.span.clone()).unwrap_or_default();
    Ok(record)
}

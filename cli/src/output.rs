//! Standard output: JSON, lines and tables.

use std::io::{self, BufWriter, Write};

use anyhow::Result;
use comfy_table::{CellAlignment, ContentArrangement, Table, presets};
use serde::Serialize;

/// More would scroll the total out of any terminal. `--json` has them all.
pub const MOST_ROWS: usize = 200;

/// Keeps a supplier's text from steering the terminal or reordering a line.
pub fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}'), " ")
}

pub fn line(text: &str) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", printable(text))?)
}

pub fn json(value: &impl Serialize) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    serde_json::to_writer(&mut out, value).map_err(io::Error::from)?;
    writeln!(out)?;
    Ok(out.flush()?)
}

pub fn raw(json: &[u8]) -> Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(json)?;
    Ok(writeln!(out)?)
}

/// A heading that starts with `>` is that of a column of numbers. Nothing is printed without rows.
pub fn table<const N: usize>(headings: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> Result<()> {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_content_arrangement(ContentArrangement::Dynamic);
    table.set_header(headings.map(|heading| heading.trim_start_matches('>').to_uppercase()));
    table.add_rows(rows.into_iter().map(|row| row.map(|cell| printable(&cell))));
    for (column, heading) in table.column_iter_mut().zip(headings) {
        column.set_padding((0, 2));
        if heading.starts_with('>') {
            column.set_cell_alignment(CellAlignment::Right);
            column.set_constraint(comfy_table::ColumnConstraint::ContentWidth);
        }
    }
    if !table.is_empty() {
        writeln!(io::stdout(), "{}", table.trim_fmt())?;
    }
    Ok(())
}

/// The name that a value has in the API.
pub fn name(value: &impl Serialize) -> String {
    serde_json::json!(value).as_str().unwrap_or_default().to_owned()
}

pub fn or_blank(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

pub fn time(at: jiff::Timestamp) -> String {
    format!("{at:.0}")
}

pub fn section(title: &str, lines: Vec<String>) -> Result<()> {
    if !lines.is_empty() {
        line("")?;
        line(&format!("{title}:"))?;
    }
    lines.iter().take(MOST_ROWS).try_for_each(|text| line(&format!("  {text}")))?;
    rest(lines.len())
}

pub fn rest(count: usize) -> Result<()> {
    match count.saturating_sub(MOST_ROWS) {
        0 => Ok(()),
        more => line(&format!("… and {more} more, which --json lists")),
    }
}

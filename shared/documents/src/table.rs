//! Separated text, in rows that are numbered as a spreadsheet numbers them.

use std::ops::Range;

use csv::{ReaderBuilder, StringRecord};

use crate::{Fault, Position};

/// The separators that spreadsheets write. Only a caller that knows its headers can choose well.
pub const SEPARATORS: [u8; 4] = *b",;\t|";

/// Reads one row at a time into the same buffer.
pub struct Rows<'a> {
    text: &'a str,
    /// The length of a `sep=;` line, which is an instruction to the spreadsheet and not a row.
    preamble: usize,
    reader: csv::Reader<&'a [u8]>,
    row: Row,
}

#[derive(Default)]
pub struct Row {
    /// Counted from 1. Empty rows count, and a cell with line breaks is still one row.
    pub number: u32,
    pub span: Range<usize>,
    record: StringRecord,
}

impl Row {
    /// Trimmed, and empty where the row is too short.
    pub fn cell(&self, column: usize) -> &str {
        self.record.get(column).map_or("", tidy)
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        self.record.iter().map(tidy)
    }

    pub fn fault(&self, cause: impl Into<String>) -> Fault {
        Fault::at(Position::Row(self.number), cause)
    }
}

/// A quote after a space is not syntax to a CSV parser, though its writer meant it to be.
fn tidy(cell: &str) -> &str {
    let trimmed = cell.trim_matches(|c: char| c.is_whitespace() || c.is_control() || "\u{200b}\u{feff}".contains(c));
    let unquoted = trimmed.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    unquoted.filter(|_| cell.starts_with(' ')).map_or(trimmed, str::trim)
}

impl<'a> Rows<'a> {
    pub fn new(text: &'a str, separator: u8) -> Rows<'a> {
        let is_instruction = text.starts_with("sep=") && matches!(text.as_bytes().get(5), Some(b'\r' | b'\n'));
        let preamble = if is_instruction { 6 } else { 0 };
        let reader = ReaderBuilder::new()
            .delimiter(separator)
            .has_headers(false)
            .flexible(true)
            .from_reader(&text.as_bytes()[preamble..]);
        Rows { text, preamble, reader, row: Row { span: 0..preamble, ..Row::default() } }
    }

    /// The next row that has anything in it.
    pub fn next_row(&mut self) -> Result<Option<&Row>, Fault> {
        while self.advance()? {
            if self.row.cells().any(|cell| !cell.is_empty()) {
                return Ok(Some(&self.row));
            }
        }
        Ok(None)
    }

    fn advance(&mut self) -> Result<bool, Fault> {
        let row = &mut self.row;
        if !self.reader.read_record(&mut row.record).map_err(|error| Fault::new(error.to_string()))? {
            return Ok(false);
        }
        let bytes = self.text.as_bytes();
        let end = self.preamble + self.reader.position().byte() as usize;
        // The parser skips empty lines, but a spreadsheet numbers them.
        let mut start = row.span.end;
        while start < end && matches!(bytes[start], b'\r' | b'\n') {
            let completes_crlf = bytes[start] == b'\n' && bytes[..start].ends_with(b"\r");
            row.number += u32::from(!completes_crlf);
            start += 1;
        }
        row.number += 1;
        row.span = start..end;
        let spans_lines = || row.record.iter().next_back().is_some_and(|cell| cell.contains(['\r', '\n']));
        if end == bytes.len() && spans_lines() && memchr::memchr_iter(b'"', &bytes[start..]).count() % 2 == 1 {
            return Err(row.fault("a quote is never closed, so the rest of the file would be one cell"));
        }
        Ok(true)
    }
}

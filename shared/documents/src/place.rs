use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

const EXCERPT_CHARS: usize = 1000;
const QUOTE_CHARS: usize = 60;

/// Where a value stands in a text document.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Place {
    /// Counted from 1.
    pub line: u32,
    /// In characters, counted from 1.
    pub column: u32,
    /// The document's own text, cut off after 1,000 characters.
    pub excerpt: String,
}

impl Place {
    pub fn of(text: &str, span: Range<usize>) -> Place {
        let (line, column) = LineIndex::new(text).line_and_column(span.start);
        Place { line, column, excerpt: shorten(text.get(span).unwrap_or_default().trim_end(), EXCERPT_CHARS) }
    }
}

/// A document's text as a message shows it: in quotes, on one line and short.
pub fn quote(text: &str) -> String {
    format!("\"{}\"", shorten(text, QUOTE_CHARS).replace(char::is_control, " "))
}

fn shorten(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// Finds lines and columns. Offsets asked for in rising order cost one pass over the text in all.
#[derive(Clone, Debug)]
pub struct LineIndex<'a> {
    text: &'a str,
    offset: usize,
    line: u32,
    column: u32,
}

impl<'a> LineIndex<'a> {
    pub fn new(text: &'a str) -> Self {
        LineIndex { text, offset: 0, line: 1, column: 1 }
    }

    pub fn position(&mut self, offset: usize) -> Position {
        let (line, column) = self.line_and_column(offset);
        Position::Text { line, column }
    }

    fn line_and_column(&mut self, offset: usize) -> (u32, u32) {
        let offset = self.text.floor_char_boundary(offset);
        if offset < self.offset {
            *self = LineIndex::new(self.text);
        }
        let bytes = self.text.as_bytes();
        let start = self.offset;
        for found in memchr::memchr2_iter(b'\n', b'\r', &bytes[start..offset]).map(|found| start + found) {
            if !bytes[found..].starts_with(b"\r\n") {
                (self.offset, self.line, self.column) = (found + 1, self.line + 1, 1);
            }
        }
        self.column += self.text[self.offset..offset].chars().count() as u32;
        self.offset = offset;
        (self.line, self.column)
    }
}

/// The place that a message names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Position {
    Text { line: u32, column: u32 },
    Row(u32),
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Position::Text { line, column } => write!(f, "line {line}, column {column}"),
            Position::Row(row) => write!(f, "row {row}"),
        }
    }
}

/// What is wrong with a document, and where. It has no position when the whole file is at fault.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub struct Fault {
    pub position: Option<Position>,
    pub cause: String,
}

impl Fault {
    pub fn new(cause: impl Into<String>) -> Fault {
        Fault { position: None, cause: cause.into() }
    }

    pub fn at(position: Position, cause: impl Into<String>) -> Fault {
        Fault { position: Some(position), cause: cause.into() }
    }

    pub fn in_text(text: &str, offset: usize, cause: impl Into<String>) -> Fault {
        Fault::at(LineIndex::new(text).position(offset), cause)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.position {
            Some(position) => write!(f, "{position}: {}", self.cause),
            None => f.write_str(&self.cause),
        }
    }
}

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::page::Page;

const EXCERPT_CHARS: usize = 1000;
const QUOTE_CHARS: usize = 60;

/// Where a value stands in a document.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Place {
    /// In text and in sheets. Counted from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// In characters, counted from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub column: Option<u32>,
    /// The page or the sheet, counted from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub page: Option<u32>,
    /// Left, top, right and bottom, in points from the page's top left corner.
    #[serde(default, rename = "box", skip_serializing_if = "Option::is_none")]
    pub corners: Option<[u32; 4]>,
    /// The document's own text, cut off after 1,000 characters.
    pub excerpt: String,
}

impl Place {
    pub fn of(text: &str, span: Range<usize>) -> Place {
        let (line, column) = LineIndex::new(text).line_and_column(span.start);
        let excerpt = shorten(text.get(span).unwrap_or_default().trim_end(), EXCERPT_CHARS);
        Place { line: Some(line), column: Some(column), page: None, corners: None, excerpt }
    }

    pub fn on(pages: &[Page], region: Region) -> Option<Place> {
        let (page, line, corners) = match region {
            Region::Box { page, corners } => (page, None, Some(corners)),
            Region::Row { page, row } => (page, Some(row), None),
        };
        let excerpt = shorten(&pages.get(page.checked_sub(1)? as usize)?.excerpt(region), EXCERPT_CHARS);
        Some(Place { line, column: None, page: Some(page), corners, excerpt })
    }
}

/// A part of a page, or a row of a sheet or a text. Pages, sheets and rows count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(untagged)]
pub enum Region {
    Box {
        page: u32,
        /// Left, top, right and bottom, in points from the page's top left corner.
        #[serde(rename = "box")]
        corners: [u32; 4],
    },
    Row {
        page: u32,
        row: u32,
    },
}

impl Region {
    /// Finds what [`Region`]'s `Display` wrote at the end of a source id.
    pub fn in_fragment(fragment: &str) -> Option<Region> {
        let (page, rest) = fragment.split_once("page=")?.1.split_once('&')?;
        let page = page.parse().ok()?;
        match rest.split_once('=')? {
            ("row", row) => Some(Region::Row { page, row: row.parse().ok()? }),
            ("box", corners) => {
                let corners: Vec<u32> = corners.split(',').map(|value| value.parse().ok()).collect::<Option<_>>()?;
                Some(Region::Box { page, corners: corners.try_into().ok()? })
            }
            _ => None,
        }
    }

    pub fn position(self) -> Position {
        match self {
            Region::Box { page, .. } => Position::Page(page),
            Region::Row { row, .. } => Position::Row(row),
        }
    }
}

impl fmt::Display for Region {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Region::Box { page, corners: [left, top, right, bottom] } => {
                write!(f, "page={page}&box={left},{top},{right},{bottom}")
            }
            Region::Row { page, row } => write!(f, "page={page}&row={row}"),
        }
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
    Page(u32),
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Position::Text { line, column } => write!(f, "line {line}, column {column}"),
            Position::Row(row) => write!(f, "row {row}"),
            Position::Page(page) => write!(f, "page {page}"),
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

//! The form that all reports share. A cell knows whether it is text, so no writer has to guess.

use std::borrow::Cow;

use jiff::civil::Date;
use rust_decimal::Decimal;
use vouch_invoices::{Currency, SourceId};

pub struct Document<'a> {
    pub(crate) title: String,
    /// Before the tables.
    pub paragraphs: Vec<String>,
    pub(crate) tables: Vec<Table<'a>>,
    /// The table that a CSV file holds.
    pub(crate) main: usize,
}

pub(crate) type Rows<'a> = Box<dyn Iterator<Item = Vec<Cell<'a>>> + 'a>;

pub(crate) struct Table<'a> {
    /// Also the name of its sheet.
    pub name: &'static str,
    /// Each with its width in characters. A heading that starts with `>` is that of a column of numbers.
    pub columns: &'static [(&'static str, u8)],
    /// Made as they are written, since there may be a million.
    pub rows: Box<dyn Fn() -> Rows<'a> + 'a>,
    /// Too long for a page.
    pub is_for_sheets_only: bool,
}

impl<'a> Table<'a> {
    pub fn new<I: Iterator<Item = Vec<Cell<'a>>> + 'a>(
        name: &'static str,
        columns: &'static [(&'static str, u8)],
        rows: impl Fn() -> I + 'a,
    ) -> Self {
        Table { name, columns, rows: Box::new(move || Box::new(rows())), is_for_sheets_only: false }
    }

    pub fn headings(&self) -> impl Iterator<Item = &'static str> {
        self.columns.iter().map(|(heading, _)| heading.trim_start_matches('>'))
    }
}

#[derive(Clone)]
pub(crate) enum Cell<'a> {
    Empty,
    Text(Cow<'a, str>),
    Number(Decimal),
    Date(Date),
}

macro_rules! cells {
    ($($value:expr),* $(,)?) => { vec![$($crate::table::Cell::from($value)),*] };
}
pub(crate) use cells;

macro_rules! cell_from {
    ($($source:ty => $make:expr;)*) => {
        $(impl<'a> From<$source> for Cell<'a> {
            fn from(value: $source) -> Self {
                let make: fn($source) -> Cell<'a> = $make;
                make(value)
            }
        })*
    };
}

cell_from! {
    &'a str => |text| Cell::Text(text.into());
    &'a String => |text| Cell::Text(text.into());
    &'a Currency => |code| code.as_str().into();
    &'a [SourceId] => |ids| ids.iter().map(SourceId::as_str).collect::<Vec<_>>().join("  ").into();
    String => |text| Cell::Text(text.into());
    Decimal => Cell::Number;
    usize => |count| Cell::Number(count.into());
    Date => Cell::Date;
}

impl<'a, T: Into<Cell<'a>>> From<Option<T>> for Cell<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Cell::Empty, Into::into)
    }
}

impl std::fmt::Display for Cell<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Cell::Empty => Ok(()),
            Cell::Text(text) => formatter.write_str(text),
            Cell::Number(number) => number.fmt(formatter),
            Cell::Date(date) => date.fmt(formatter),
        }
    }
}

/// The name that a value has in the API.
pub(crate) fn name(value: impl serde::Serialize) -> String {
    serde_json::json!(value).as_str().unwrap_or_default().to_owned()
}

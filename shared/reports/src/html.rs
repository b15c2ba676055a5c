use askama::Template;

use crate::table::{Cell, Document, Table};

/// The template escapes every value.
#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a, 'b> {
    document: &'a Document<'b>,
}

impl<'a> Table<'a> {
    fn is_shown(&self) -> bool {
        !self.is_for_sheets_only && self.listed().next().is_some()
    }

    fn listed(&self) -> impl Iterator<Item = Vec<Cell<'a>>> + use<'a> {
        (self.rows)()
    }
}

impl Cell<'_> {
    fn class(&self) -> &'static str {
        match self {
            Cell::Number(_) => "number",
            Cell::Date(_) => "date",
            Cell::Empty | Cell::Text(_) => "",
        }
    }
}

pub(crate) fn write(document: &Document) -> askama::Result<Vec<u8>> {
    Page { document }.render().map(String::into_bytes)
}

//! The sheets of a catalog, and the way from a cited row back to its text.

use std::borrow::Cow;
use std::fmt;

use vouch_documents::table::{Row, Rows};
use vouch_documents::{Content, Fault, Format, Place, decode_text, quote};

use super::columns::Header;

/// Leaves room for every row of the largest file, and for `MAX_SHEETS` sheets.
const ROW_BITS: u32 = 26;

/// A row's number, with the index of its sheet above it. It shows as the fragment of a source id.
#[derive(Clone, Copy)]
pub(crate) struct RowId(pub u32);

impl RowId {
    fn parts(self) -> (u32, u32) {
        ((self.0 >> ROW_BITS) + 1, self.0 & ((1 << ROW_BITS) - 1))
    }

    pub(super) fn describe(self) -> String {
        match self.parts() {
            (1, row) => format!("row {row}"),
            (sheet, row) => format!("row {row} of sheet {sheet}"),
        }
    }
}

impl fmt::Display for RowId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.parts() {
            (1, row) => write!(f, "row={row}"),
            (sheet, row) => write!(f, "sheet={sheet}&row={row}"),
        }
    }
}

pub(super) struct Sheet<'a> {
    index: u32,
    /// Only where there are several.
    name: Option<&'a str>,
    pub text: Cow<'a, str>,
}

impl Sheet<'_> {
    pub fn row_id(&self, row: &Row) -> RowId {
        RowId(self.index << ROW_BITS | row.number)
    }

    pub fn name_in(&self, fault: Fault) -> Fault {
        self.name.map_or(fault.clone(), |name| Fault::new(format!("sheet {}, {fault}", quote(name))))
    }
}

pub(super) fn of(content: &Content) -> Result<Vec<Sheet<'_>>, Fault> {
    match content {
        Content::Plain(bytes) if Format::of(bytes)? == Format::Text => {
            Ok(vec![Sheet { index: 0, name: None, text: decode_text(bytes) }])
        }
        Content::Sheets(sheets) => {
            let filled = (0..).zip(sheets).filter(|(_, sheet)| !sheet.csv.trim().is_empty());
            Ok(filled
                .map(|(index, sheet)| Sheet {
                    index,
                    name: (sheets.len() > 1).then_some(&sheet.name),
                    text: Cow::from(&sheet.csv),
                })
                .collect())
        }
        _ => Err(Fault::new("the file is no table; save the catalog as CSV, XLSX, XLS or ODS")),
    }
}

pub(crate) fn locate(content: &Content, fragment: &str) -> Option<Place> {
    let (sheet, row) = fragment.strip_prefix("sheet=").map_or(Some(("1", fragment)), |rest| rest.split_once('&'))?;
    let (number, row): (u32, u32) = (sheet.parse().ok()?, row.strip_prefix("row=")?.parse().ok()?);
    let sheet = of(content).ok()?.into_iter().find(|sheet| sheet.index + 1 == number)?;
    let mut rows = Rows::new(&sheet.text, Header::separator_of(&sheet.text));
    while let Some(found) = rows.next_row().ok()? {
        if found.number == row {
            return Some(Place { page: sheet.name.map(|_| number), ..Place::of(&sheet.text, found.span.clone()) });
        }
    }
    None
}

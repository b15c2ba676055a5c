use rust_decimal::prelude::ToPrimitive;
use rust_xlsxwriter::{ExcelDateTime, Format, FormatAlign, Workbook, Worksheet, XlsxError};

use crate::table::{Cell, Document, Table};

/// Excel's limits. A longer table goes on in another sheet.
const ROWS_PER_SHEET: u32 = 1_048_576;
const LONGEST_TEXT: usize = 32_767;
/// A spreadsheet's number holds no more exactly, so a longer one is written as text.
const MOST_DIGITS: u32 = 15;
const MOST_DECIMALS: usize = 10;

struct Styles {
    heading: Format,
    date: Format,
    /// By the number of decimals.
    numbers: Vec<Format>,
}

pub(crate) fn write(document: &Document) -> Result<Vec<u8>, XlsxError> {
    let number = |decimals| {
        Format::new().set_num_format(format!("#,##0{}{}", if decimals > 0 { "." } else { "" }, "0".repeat(decimals)))
    };
    let styles = Styles {
        heading: Format::new().set_bold(),
        date: Format::new().set_num_format("yyyy-mm-dd"),
        numbers: (0..=MOST_DECIMALS).map(number).collect(),
    };
    let mut workbook = Workbook::new();
    // At the default level, compressing takes as long as all the rest.
    workbook.set_zip_compression_level(2);
    for (index, table) in document.tables.iter().enumerate() {
        let mut rows = (table.rows)().peekable();
        for part in 1.. {
            let sheet = workbook.add_worksheet_with_constant_memory()?;
            sheet.set_name(if part == 1 { table.name.into() } else { format!("{} {part}", table.name) })?;
            let mut top = 0;
            if (index, part) == (0, 1) {
                sheet.write_string_with_format(0, 0, clip(&document.title), &styles.heading)?;
                for (row, paragraph) in (1..).zip(&document.paragraphs) {
                    sheet.write_string(row, 0, clip(paragraph))?;
                }
                top = document.paragraphs.len() as u32 + 2;
            }
            write_headings(sheet, table, top, &styles)?;
            let mut last = top;
            for (row, cells) in (top + 1..ROWS_PER_SHEET).zip(&mut rows) {
                (0..).zip(&cells).try_for_each(|(column, cell)| write_cell(sheet, (row, column), cell, &styles))?;
                last = row;
            }
            sheet.autofilter(top, 0, last, table.columns.len() as u16 - 1)?;
            if rows.peek().is_none() {
                break;
            }
        }
    }
    workbook.save_to_buffer()
}

fn clip(text: &str) -> &str {
    &text[..text.floor_char_boundary(LONGEST_TEXT)]
}

fn write_headings(sheet: &mut Worksheet, table: &Table, row: u32, styles: &Styles) -> Result<(), XlsxError> {
    for ((column, heading), (marked, width)) in (0..).zip(table.headings()).zip(table.columns) {
        let side = if marked.starts_with('>') { FormatAlign::Right } else { FormatAlign::Left };
        sheet.set_column_width(column, *width + 3)?;
        sheet.write_string_with_format(row, column, heading, &styles.heading.clone().set_align(side))?;
    }
    if row == 0 {
        sheet.set_freeze_panes(1, 0)?;
    }
    Ok(())
}

/// Text is always written as a string, and so never as a formula or a link.
fn write_cell(sheet: &mut Worksheet, (row, column): (u32, u16), cell: &Cell, styles: &Styles) -> Result<(), XlsxError> {
    match cell {
        Cell::Empty => return Ok(()),
        Cell::Number(number)
            if let Some(value) =
                number.to_f64().filter(|_| number.normalize().mantissa().abs() < 10_i128.pow(MOST_DIGITS)) =>
        {
            sheet.write_number_with_format(
                row,
                column,
                value,
                &styles.numbers[(number.scale() as usize).min(MOST_DECIMALS)],
            )
        }
        Cell::Date(date)
            if let Ok(day) = ExcelDateTime::from_ymd(date.year() as u16, date.month() as u8, date.day() as u8) =>
        {
            sheet.write_datetime_with_format(row, column, day, &styles.date)
        }
        Cell::Text(text) => sheet.write_string(row, column, clip(text)),
        beyond_excel => sheet.write_string(row, column, beyond_excel.to_string()),
    }
    .map(drop)
}

//! XLSX, XLS and ODS, each sheet as separated text.

use std::io::Cursor;

use calamine::{Data, Dimensions, Range, Reader, SheetType, SheetVisible, Sheets};
use vouch_documents::{Content, Fault, MAX_SHEETS, Sheet};

pub(crate) fn open(bytes: &[u8]) -> Result<Content, Fault> {
    let unreadable =
        |_| Fault::new("the file is no readable XLSX, XLS or ODS workbook; it may be encrypted or damaged");
    let mut workbook = calamine::open_workbook_auto_from_rs(Cursor::new(bytes)).map_err(unreadable)?;
    let shown = workbook.sheets_metadata().iter();
    let shown = shown.filter(|sheet| sheet.visible == SheetVisible::Visible && sheet.typ == SheetType::WorkSheet);
    let names: Vec<String> = shown.map(|sheet| sheet.name.clone()).collect();
    if names.len() > MAX_SHEETS {
        return Err(Fault::new(format!("the workbook has more than {MAX_SHEETS} sheets, which is the limit")));
    }
    let mut sheets = Vec::new();
    for name in names {
        let mut cells = workbook.worksheet_range(&name).map_err(unreadable)?;
        let merged = match &mut workbook {
            Sheets::Xlsx(workbook) => workbook.merge_cells_by_sheet_name(&name).ok(),
            Sheets::Xls(workbook) => workbook.merge_cells_by_sheet_name(&name).ok(),
            _ => None,
        };
        merged.into_iter().flatten().for_each(|area| fill_down(&mut cells, area));
        sheets.push(Sheet { csv: csv(&cells).map_err(|error| Fault::new(error.to_string()))?, name });
    }
    Ok(Content::Sheets(sheets))
}

/// A name that is merged over several rows, such as a supplier's, holds for each of them.
fn fill_down(cells: &mut Range<Data>, Dimensions { start, end }: Dimensions) {
    let Some(name @ Data::String(_)) = cells.get_value(start).cloned() else { return };
    let last_row = cells.end().map_or(0, |(row, _)| row).min(end.0);
    (start.0 + 1..=last_row).for_each(|row| cells.set_value((row, start.1), name.clone()));
}

fn csv(cells: &Range<Data>) -> Result<String, Box<dyn std::error::Error>> {
    let (first_row, _) = cells.start().unwrap_or_default();
    let mut writer = csv::Writer::from_writer(vec![b'\n'; first_row as usize]);
    for row in cells.rows() {
        writer.write_record(row.iter().map(text))?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

fn text(cell: &Data) -> String {
    match cell {
        Data::Float(number) => {
            // A spreadsheet keeps 15 digits. The rest is the noise of binary fractions.
            let text = format!("{number:.14e}").parse::<f64>().unwrap_or(*number).to_string();
            // With three decimals it could be taken for thousands.
            if text.split_once('.').is_some_and(|(_, decimals)| decimals.len() == 3) { text + "0" } else { text }
        }
        Data::DateTime(moment) if moment.is_datetime() => {
            let (year, month, day, ..) = moment.to_ymd_hms_milli();
            format!("{year:04}-{month:02}-{day:02}")
        }
        other => other.to_string(),
    }
}

use crate::table::{Cell, Document};

/// Without it, Excel takes UTF-8 for a local code page.
const BYTE_ORDER_MARK: &str = "\u{feff}";

pub(crate) fn write(document: &Document) -> csv::Result<Vec<u8>> {
    let (table, mut bytes) = (&document.tables[document.main], Vec::from(BYTE_ORDER_MARK));
    let mut writer = csv::Writer::from_writer(&mut bytes);
    writer.write_record(table.headings())?;
    for row in (table.rows)() {
        writer.write_record(
            row.iter().map(|cell| if let Cell::Text(text) = cell { inert(text) } else { cell.to_string() }),
        )?;
    }
    writer.flush()?;
    drop(writer);
    Ok(bytes)
}

/// Puts an apostrophe wherever a spreadsheet could start a formula: also after a semicolon, a tab or a line break,
/// at which it may cut a cell under other regional settings.
fn inert(text: &str) -> String {
    let (mut safe, mut may_start_cell) = (String::with_capacity(text.len()), true);
    for character in text.chars() {
        if may_start_cell && "=+-@＝＋－＠".contains(character) {
            safe.push('\'');
        }
        may_start_cell =
            ";\t\r\n".contains(character) || may_start_cell && (character.is_whitespace() || character == '"');
        safe.push(character);
    }
    safe
}

#[test]
fn no_part_of_a_text_starts_a_formula() {
    let cases = [("=1+1", "'=1+1"), (" \t@SUM(A1)", " \t'@SUM(A1)"), ("a;-2", "a;'-2"), ("TON-1 = ink", "TON-1 = ink")];
    cases.into_iter().for_each(|(text, safe)| assert_eq!(inert(text), safe));
}

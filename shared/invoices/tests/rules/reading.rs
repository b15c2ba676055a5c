use vouch_invoices::{Method, ReadingStatus, SourceKind, locate, read_invoice};

use crate::support::*;

const CII: &str = include_str!("../../../../examples/demo/invoices/moorland-5521.xml");

#[test]
fn cii_is_read_with_the_documents_own_digits() {
    let reading = read_invoice(&document("a.xml"), &plain(&CII));
    assert_eq!((reading.status, reading.method), (ReadingStatus::Verified, Some(Method::Cii)));
    let invoice = serde_json::json!(reading.invoice);
    let values =
        ["/invoice_number", "/issue_date", "/supplier", "/items/0/unit_price", "/items/1/line_total", "/tax_total"];
    let expected = ["R-5521", "2026-03-10", "Moorland Pantry KG", "0.0184", "417.00", "45.29"];
    assert_eq!(values.map(|path| invoice.pointer(path).unwrap().as_str().unwrap()), expected);
}

#[test]
fn a_source_id_leads_to_its_value() {
    for (fragment, value) in [("field=grand_total", ">692.29<"), ("line=2&field=quantity", ">14<"), ("tax=1", "647.00")]
    {
        let place = locate(SourceKind::Invoice, &plain(&CII), fragment).unwrap();
        assert!(place.excerpt.contains(value), "{place:?}");
        let line = CII.lines().nth(place.line.unwrap() as usize - 1).unwrap();
        assert!(line[place.column.unwrap() as usize - 1..].starts_with(place.excerpt.lines().next().unwrap()));
    }
    assert_eq!(locate(SourceKind::Invoice, &plain(&CII), "line=3"), None);
}

#[test]
fn the_declared_encoding_is_used() {
    let xml = Bill { supplier: "Müller &amp; Söhne", ..bill([line("A", "1", "1")]) }.xml();
    let latin: Vec<u8> = format!("<?xml version='1.0' encoding='ISO-8859-1'?>{xml}").chars().map(|c| c as u8).collect();
    let wide: Vec<u8> = format!("\u{feff}{xml}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [latin, wide] {
        assert_eq!(
            read_invoice(&document("a.xml"), &plain(&bytes)).invoice.unwrap().supplier.unwrap(),
            "Müller & Söhne"
        );
    }
}

#[test]
fn bad_input_names_the_file_the_place_and_the_cause() {
    let good = bill([line("A", "7", "1")]).xml();
    let cases = [
        (" \n".to_owned(), "a.xml: the file is empty"),
        ("<Invoice>\n<ID>7</Invoice>".into(), "a.xml: line 2, column 6: malformed XML"),
        (format!("<!DOCTYPE x [<!ENTITY e 'e'>]>{good}"), "a.xml: line 1, column 1: a DTD"),
        ("<a>".repeat(200), "nested deeper than the limit"),
        ("<Order/>".into(), "does not hold a known invoice"),
        (good.replace(">7</Invoiced", &format!(">{}</Invoiced", "9".repeat(40))), "items[0].quantity"),
        (good.replace("2026-03-02", "2026-02-30"), "issue_date \"2026-02-30\" is not a date"),
    ];
    for (content, cause) in cases {
        let reading = read_invoice(&document("a.xml"), &plain(&content));
        assert_ne!(reading.status, ReadingStatus::Verified);
        assert!(
            reading.problems[0].starts_with("a.xml: ") && reading.problems[0].contains(cause),
            "{:?}",
            reading.problems
        );
    }
}

use vouch_invoices::{SourceKind, compile_catalog, locate};

use crate::support::*;

fn refusal(catalog: &str) -> String {
    compile_catalog(&document("c.csv"), Default::default(), &plain(&catalog)).unwrap_err().to_string()
}

#[test]
fn a_catalog_reads_the_same_however_it_was_saved() {
    let saved = [
        "product_code,unit_price,currency\n00123,1234.50,EUR\n123,1,EUR",
        "\u{feff}sep=;\r\nPreisliste 2026;;\r\n\r\nArtikel-Nr.;Bezeichnung;Preis (€)\r\n;;\r\nSchrauben;;\r\n00123;\"A; B\";1.234,50\r\n",
        "ÜRÜN KODU\tBİRİM FİYAT\tKDV DAHİL FİYAT\n00123\t1 234,50 €\t1 481,40 €\n\t1 234,50\t",
        "SKU|Unit Price|Valid From\n 00123 |EUR 1,234.50|13/01/2026\n9|n/a|01/02/2026\nSKU|Unit Price|Valid From",
        "Item,UNIT PRICE,List price\n00123,1234.50,1300.00",
        "Artikel;Bezeichnung;Preis\n00123;Anker;1234,50",
        "Code,Price per 100,Valid from\n00123,\"123,450.00\",1er janvier 2026",
    ];
    for catalog in saved {
        let outcome = reconcile(&[bill([line("00123", "2", "1235.00")])], &[catalog], &[]);
        assert_eq!(found(&outcome), ["price_above_agreed items[0].unit_price 1.00"], "{catalog}");
    }
}

#[test]
fn a_bad_catalog_is_refused_with_the_place_and_the_cause() {
    let cases = [
        ("", "c.csv: the file is empty"),
        ("code,name\nA,Anchor", "c.csv: row 1: there is no price column among \"code\", \"name\""),
        ("price,currency\n1,EUR", "c.csv: row 1: there is no product code or description column"),
        (
            "code,list price,net price\nA,2,1",
            "c.csv: row 1: the price column is ambiguous: \"list price\", \"net price\"",
        ),
        ("code,price incl. VAT\nA,2", "c.csv: row 1: the price column \"price incl. VAT\" seems to include tax"),
        ("code,price", "c.csv: there are no prices below the header"),
        ("code,price\n\nA,cheap", "c.csv: row 3: \"cheap\" in the column \"price\" is not a number"),
        ("code,price\nA,12,50", "c.csv: row 2: the row has more cells than the header"),
        ("code;price\nA;1,234", "c.csv: row 2: \"1,234\" in the column \"price\" is ambiguous"),
        ("code,price\nA,-1", "c.csv: row 2: \"-1\" in the column \"price\" is negative"),
        ("code,price\nA,1e40", "c.csv: row 2: \"1e40\" in the column \"price\" overflows"),
        ("code,price,per\nA,1,0", "c.csv: row 2: \"0\" in the column \"per\" is not above zero"),
        ("code,price,valid_to\nA,1,03/04/2026", "c.csv: row 2: \"03/04/2026\" in the column \"valid_to\" is ambiguous"),
        ("code,price,currency\nA,£1,EUR", "c.csv: row 2: \"£1\" in the column \"price\" is not in the row's currency"),
        ("code,price\nA,\"1\nB,2\n", "c.csv: row 2: a quote is never closed"),
    ];
    for (catalog, start) in cases {
        assert!(refusal(catalog).starts_with(start), "{}", refusal(catalog));
    }
}

#[test]
fn rows_are_numbered_as_a_spreadsheet_shows_them() {
    let catalog = "Prices\n\ncode,name,price\nA,\"two\nlines\",1\nB,Bolt,2\n";
    let place = locate(SourceKind::Catalog, &plain(&catalog), "row=5").unwrap();
    assert_eq!((place.line, place.excerpt.as_str()), (Some(6), "B,Bolt,2"));
}

#[test]
fn a_catalog_of_many_shards_finds_every_product() {
    let rows = (0..40_000).map(|index| format!("P-{index},Part {index},{index}.00\n"));
    let catalog = format!("code,name,price\n{}", rows.collect::<String>());
    assert!(compile_catalog(&document("c.csv"), Default::default(), &plain(&catalog)).unwrap().header.code_shards > 1);
    let lines = (0..40_000).step_by(397).map(|index| line(&format!("p-{index}"), "1", &index.to_string()));
    let outcome = reconcile(&[bill(lines)], &[&catalog], &[]);
    assert_eq!((outcome.exceptions.len(), outcome.coverage.suppliers[0].checked.lines), (0, 101));
}

#[test]
fn a_description_may_be_shared_without_limit_and_a_code_may_not() {
    let shared =
        format!("code,name,price\n{}", (0..5000).map(|index| format!("P{index},Part,1\n")).collect::<String>());
    let compiled = compile_catalog(&document("c.csv"), Default::default(), &plain(&shared)).unwrap();
    assert!(compiled.shards[1].len() < 100);
    assert_eq!(
        refusal(&format!("code,price\n{}", "A,1\n".repeat(2001))),
        "c.csv: row 2002: one product has more than 2000 prices"
    );
}

#[test]
fn conflicting_rows_are_reported_even_if_no_invoice_bills_them() {
    let catalog = "code,price,min qty\nA,10,\nB,2,\nB,1.5,100\nC,3,\nC,3.00,\nB,2.2,\n";
    let warnings = reconcile(&[bill([line("A", "1", "10")])], &[catalog], &[]).warnings;
    assert_eq!(warnings, ["0.csv: row 3 and row 7 give \"B\" different prices for the same dates and quantity"]);
}

#[test]
fn lost_leading_zeros_match_only_where_one_product_fits() {
    let catalog = "code,price\n00123,10\n456,10\n078,10\n0078,20\n";
    let lines = ["123", "000456", "78"].map(|code| line(code, "1", "11"));
    let expected = [
        "price_above_agreed items[0].unit_price 1.00",
        "price_above_agreed items[1].unit_price 1.00",
        "unknown_product items[2].product_code",
    ];
    assert_eq!(found(&reconcile(&[bill(lines)], &[catalog], &[])), expected);
    let agreed = contract(r#""prices": [{"product_code": "009", "unit_price": "10"}]"#);
    assert_eq!(found(&reconcile(&[bill([line("9", "1", "11")])], &[], &[&agreed])), expected[..1]);
}

#[test]
fn a_code_that_was_saved_as_a_decimal_number_still_matches() {
    let catalog = "code,price\n482.0,10\n7.10,10\n5.0,10\n05,20\n";
    let lines = ["482", "7.1", "005"].map(|code| line(code, "1", "11"));
    let expected = [
        "price_above_agreed items[0].unit_price 1.00",
        "unknown_product items[1].product_code",
        "unknown_product items[2].product_code",
    ];
    assert_eq!(found(&reconcile(&[bill(lines)], &[catalog], &[])), expected);
}

//! Invoices as JSON and as flat tables.

use vouch_invoices::read_invoice;

use crate::support::*;

const TABLE: &str = "invoice_number,invoice_date,supplier,currency,sku,description,quantity,unit_price,line_total,invoice_total\n\
    7,2026-03-02,Beta,EUR,00123,Anchor,2,10.50,21.00,25.00\n7,2026-03-02,Beta,EUR,1E5,Bolt,2,2.00,4.00,25.00\n";
const READ: &str = "7 2026-03-02 Beta EUR | 00123 2 10.50 21.00 | 1E5 2 2.00 4.00 | - - 25.00";

#[test]
fn a_flat_table_reads_the_same_however_it_was_saved() {
    let german = "Export\n\nRechnungsnummer;Rechnungsdatum;Lieferant;Artikelnummer;Bezeichnung;Menge;Einzelpreis;Betrag\n\
        7;02.03.2026;Beta;00123;Anker;2;10,50 €;21,00 €\n;;;;;;;\n;;;1E5;Bolzen;2;2,00 €;4,00 €\n;;;;Summe;;;25,00 €";
    for text in [TABLE, &TABLE.replace(',', "\t"), &TABLE.replace(',', "|"), german] {
        assert_eq!(verified(text), READ);
    }
    assert!(
        doubts(&TABLE.replacen("\n7,", "\n8,", 1)).contains("row 3: \"invoice_number\" is \"7\" here and \"8\" above")
    );
}

#[test]
fn json_is_read_by_its_keys_and_so_is_a_reading_of_our_own() {
    let nested = r#"{"invoice": {"invoiceNumber": 7, "date": "2026-03-02", "vendor": {"name": "Beta", "address": {"zip": "123"}},
        "currency": "EUR", "lineItems": [{"sku": "00123", "qty": 2, "unitPrice": 10.50, "amount": 21.00},
        {"sku": "1E5", "qty": 2, "unitPrice": "2.00", "amount": "4.00"}], "totals": {"total": 25.00}}}"#;
    assert_eq!(verified(nested), READ);
    let xml = bill([line("A", "3", "12.00")]).xml();
    let own = serde_json::to_string(&read_invoice(&document("a"), &plain(&xml)).invoice).unwrap();
    assert_eq!(verified(&own), verified(&xml));
}

#[test]
fn a_wrong_sum_is_a_finding_unless_an_unknown_number_could_explain_it() {
    let json = r#"{"invoice_number": "7", "issue_date": "2026-03-02", "supplier": "Beta", "currency": "EUR", "tax_total": "0",
        "items": [{"product_code": "A", "quantity": "2", "unit_price": "10", "line_total": "25"}], "grand_total": "25"}"#;
    assert_eq!(
        found(&reconcile_files(&[json.into()], &[CATALOG], &[])),
        ["line_total_mismatch items[0].line_total 5.00"]
    );
    assert!(
        doubts(&json.replace(r#""quantity""#, r#""zorch": 5, "quantity""#))
            .contains("what \"zorch\" means is not known")
    );
    assert!(
        doubts(&json.replace(r#""2026-03-02""#, r#""03/04/2026""#)).contains("the day or the month may come first")
    );
    assert!(doubts(&format!("[{json}, {json}]")).contains("a file must hold one invoice"));
}

use vouch_invoices::{Terms, read_contract};

use crate::support::*;

#[test]
fn a_contract_reads_the_same_however_it_was_typed() {
    let typed = [
        r#"{"supplier": "Beta", "discount_percent": 2.5, "valid_to": null, "signed_by": "Ada", "supplier_contact": "Bo"}"#,
        "\u{feff}{\"Supplier\": \" BETA \", \"discountPercent\": \"2,5 %\", \"currency\": \"eur\", \"valid_to\": \"31.12.2026\"}",
    ];
    for contract in typed {
        let outcome = reconcile(&[bill([line("A", "4", "10.00")])], &[CATALOG], &[contract]);
        assert_eq!(found(&outcome), ["price_above_agreed items[0].unit_price 1.00"], "{contract}");
    }
}

#[test]
fn a_bad_contract_is_refused_with_the_place_and_the_cause() {
    let cases = [
        ("{\n\"supplier\": }".to_owned(), "line 2, column 13: malformed JSON"),
        ("{}".to_owned(), "line 1, column 1: supplier is missing"),
        (contract(r#""discount": 5"#), "the key \"discount\" is not one of"),
        (contract(r#""valid_form": "2026-01-01""#), "the key \"valid_form\" is not one of"),
        (contract(r#""prices": [{"product_code": "A", "unit_price": 1, "from_qty": 9}]"#), "the key \"from_qty\""),
        (contract(r#""currency": "USD""#), "currency is given twice"),
        (contract(r#""discount_percent": 105"#), "discount_percent \"105\" is above 100"),
        (contract(r#""valid_from": "2026-02-01", "valid_to": "2026-01-01""#), "before it starts"),
        (contract(r#""prices": [{"product_code": "A"}]"#), "unit_price is missing"),
        (contract(r#""exchange_rates": [{"currency": "USD", "rate": 0}]"#), "rate \"0\" is not above zero"),
    ];
    for (text, cause) in cases {
        let message = read_contract(&document("c.json"), &plain(&text)).unwrap().unwrap_err().to_string();
        assert!(message.starts_with("c.json: line ") && message.contains(cause), "{message}");
    }
}

#[test]
fn of_overlapping_contracts_the_later_applies_and_a_tie_is_refused() {
    let (old, new) =
        (contract(r#""discount_percent": 5"#), contract(r#""discount_percent": 10, "valid_from": "2026-03-01""#));
    let outcome = reconcile(&[bill([line("A", "1", "10.00")])], &[CATALOG], &[&new, &old]);
    assert_eq!(found(&outcome), ["price_above_agreed items[0].unit_price 1.00"]);

    let twins = ["a.json", "b.json"].map(|id| read_contract(&document(id), &plain(&old)).unwrap().unwrap());
    let message = Terms::new(twins.into(), Vec::new()).err().unwrap().to_string();
    assert!(message.starts_with("b.json: a.json is with the same supplier"), "{message}");
}

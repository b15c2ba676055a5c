use vouch_invoices::list_amounts;

use crate::support::*;

fn first() -> Bill {
    Bill { number: "INV-0012", tax_id: "DE123456789", ..bill([line("B", "10", "2.00")]) }
}

fn after_first(second: Bill) -> Vec<String> {
    found(&reconcile(&[first(), second], &[CATALOG], &[]))
}

#[test]
fn a_copy_is_known_however_it_is_spelled() {
    for copy in [
        Bill { number: "inv 12", due: Some("24"), ..first() },
        Bill { tax_id: "", date: "2026-11-30", ..first() },
        Bill { supplier: "Beta Trading", ..first() },
    ] {
        assert_eq!(after_first(copy), ["duplicate_invoice invoice_number 24.00"]);
    }
}

#[test]
fn another_supplier_year_direction_or_grouping_is_no_copy() {
    for other in [
        Bill { supplier: "Gamma", tax_id: "", ..first() },
        Bill { tax_id: "DE987654321", ..first() },
        Bill { date: "2027-03-02", ..first() },
        Bill { type_code: "381", ..first() },
    ] {
        assert_eq!(after_first(other), NOTHING);
    }
    let numbered = |number, date| Bill { number, date, ..first() };
    assert_eq!(found(&reconcile(&[numbered("1-12", "2026-01-05"), numbered("11-2", "2026-11-05")], &[], &[])), NOTHING);
}

#[test]
fn a_copy_gets_no_other_checks_and_no_share_in_the_overcharge() {
    let dear = bill([line("A", "10", "11.00")]);
    let outcome = reconcile(&[dear.clone(), dear], &[CATALOG], &[]);
    assert_eq!(
        found(&outcome),
        ["price_above_agreed items[0].unit_price 10.00", "duplicate_invoice invoice_number 132.00"]
    );
    assert_eq!(outcome.exceptions[1].document_id, "1.xml");
    let amounts = [&outcome.overcharge, &outcome.duplicates, &outcome.spend].map(list_amounts);
    assert_eq!(amounts, ["10.00 EUR", "132.00 EUR", "110.00 EUR"]);
}

#[test]
fn the_same_content_under_another_number_is_a_possible_duplicate() {
    assert_eq!(after_first(Bill { number: "INV-13", ..first() }), ["possible_duplicate invoice_number"]);
    assert_eq!(after_first(Bill { number: "INV-13", date: "2026-03-03", ..first() }), NOTHING);
}

#[test]
fn a_correction_takes_the_place_of_what_it_corrects() {
    let wrong = bill([line("A", "10", "12.00")]);
    let same_number = Bill { type_code: "384", ..bill([line("A", "10", "10.50")]) };
    let extra =
        "<BillingReference><InvoiceDocumentReference><ID>N-1</ID></InvoiceDocumentReference></BillingReference>";
    let new_number = Bill { number: "N-2", extra: extra.into(), ..same_number.clone() };
    for correction in [same_number.clone(), new_number] {
        for bills in [[wrong.clone(), correction.clone()], [correction, wrong.clone()]] {
            assert_eq!(found(&reconcile(&bills, &[CATALOG], &[])), ["price_above_agreed items[0].unit_price 5.00"]);
        }
    }
    assert_eq!(
        found(&reconcile(&[same_number.clone(), same_number], &[], &[])),
        ["duplicate_invoice invoice_number 126.00"]
    );
}

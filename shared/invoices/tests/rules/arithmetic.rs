use vouch_invoices::{ReadingStatus, list_amounts, read_invoice};

use crate::support::*;

fn check(bill: Bill) -> Vec<String> {
    let outcome = reconcile(&[bill], &[], &[]);
    assert_eq!(outcome.counts.verified, 1);
    found(&outcome)
}

#[test]
fn right_lines_in_unusual_forms_raise_nothing() {
    let per_hundred = Line { base: "100", in_line: adjustment(true, "4.00", ""), ..line("A", "250", "12.00") };
    let lines = [
        per_hundred.totalling("34.00"),
        line("A", "1024", "0.01").totalling("12.44"),
        line("A", "10368", "5.328"),
        Line { base: "6", ..line("A", "6", "3.50") },
        Line { base: "49", ..line("A", "3", "49") },
        line("A", "-2", "9.99"),
    ];
    for line in lines {
        assert_eq!(check(bill([line.clone()])), NOTHING, "{line:?}");
    }
}

#[test]
fn a_base_quantity_that_repeats_the_quantity_is_a_warning() {
    let xml = bill([Line { base: "6", ..line("A", "6", "3.50") }]).xml();
    let invoice = read_invoice(&document("a.xml"), &plain(&xml)).invoice.unwrap();
    assert!(invoice.warnings[0].contains("items[0].base_quantity"));
}

#[test]
fn a_base_quantity_that_is_not_positive_needs_review() {
    for base in ["0", "-1"] {
        let bill = bill([Line { base, ..line("A", "2", "12.00") }]);
        let reading = read_invoice(&document("a.xml"), &plain(&bill.xml()));
        assert_eq!(reading.status, ReadingStatus::NeedsReview);
        assert!(reading.problems[0].contains("items[0].base_quantity"), "{:?}", reading.problems);
        assert_eq!(found(&reconcile(&[bill], &[CATALOG], &[])), NOTHING);
    }
}

#[test]
fn a_wrong_line_total_is_one_finding() {
    assert_eq!(
        check(bill([line("A", "3", "10").totalling("31.00")])),
        ["line_total_mismatch items[0].line_total 1.00"]
    );
    assert_eq!(check(bill([line("A", "3", "10").totalling("20")])), ["line_total_mismatch items[0].line_total -10.00"]);
}

#[test]
fn charges_prepayment_and_rounding_belong_to_the_totals() {
    let extra = adjustment(true, "15.00", "") + &adjustment(false, "5.00", "");
    let in_totals = "<PrepaidAmount>50.00</PrepaidAmount><PayableRoundingAmount>0.40</PayableRoundingAmount>";
    let bill = Bill { extra, adjusted_by: "10", in_totals, due: Some("82.40"), ..bill([line("A", "10", "10")]) };
    assert_eq!(check(bill.clone()), NOTHING);
    assert_eq!(check(Bill { grand: Some("142.00"), ..bill.clone() }), ["grand_total_mismatch grand_total 10.00"]);
    let warnings = reconcile(&[Bill { due: Some("132.00"), ..bill }], &[CATALOG], &[]).warnings;
    assert_eq!(warnings, ["0.xml: the amount due is 132.00, but the total less prepayment is 82.40"]);
}

#[test]
fn turkish_forms_are_no_mismatches() {
    let plain = bill([line("A", "10", "100")]);
    let withholding = "<WithholdingTaxTotal><TaxAmount>180.00</TaxAmount></WithholdingTaxTotal>".to_owned();
    let shipment = "<Delivery><Shipment><InsuranceValueAmount>20</InsuranceValueAmount>\
                    <DeclaredForCarriageValueAmount>80</DeclaredForCarriageValueAmount></Shipment></Delivery>";
    let discounted = Line { in_line: adjustment(false, "100", ""), ..line("A", "10", "100") }.totalling("900");
    let repeated = format!("<CustomizationID>TR1.2</CustomizationID>{}", adjustment(false, "100", ""));
    let in_tax = "<TaxExemptionReasonCode>308</TaxExemptionReasonCode>";
    let shown_only = "<TaxTotal><TaxAmount>0</TaxAmount><TaxSubtotal><TaxAmount>0</TaxAmount></TaxSubtotal></TaxTotal>";
    let forms = [
        Bill { in_tax, extra: shown_only.into(), grand: Some("1000.00"), ..plain.clone() },
        Bill { extra: withholding.clone(), due: Some("1020.00"), ..plain.clone() },
        Bill { extra: withholding, tax: Some("20.00"), grand: Some("1200.00"), due: Some("1020.00"), ..plain.clone() },
        Bill { type_code: "OZELMATRAH", tax: Some("166.67"), grand: Some("1000.00"), ..plain.clone() },
        Bill { extra: shipment.into(), adjusted_by: "100", ..plain },
        Bill { extra: repeated, ..bill([discounted]) },
    ];
    for form in forms {
        assert_eq!(check(form.clone()), NOTHING, "{form:?}");
    }
}

#[test]
fn tax_may_be_rounded_per_line_and_stated_again_in_another_currency() {
    let extra = "<TaxTotal><TaxAmount currencyID='SEK'>23.10</TaxAmount></TaxTotal>".into();
    assert_eq!(check(Bill { tax: Some("2.10"), extra, ..bill(vec![line("A", "1", "1.03"); 10]) }), NOTHING);
}

#[test]
fn wrong_tax_is_reported_beside_the_overcharge() {
    let outcome = reconcile(&[Bill { tax: Some("25.00"), ..bill([line("A", "10", "10")]) }], &[], &[]);
    assert_eq!(found(&outcome), ["tax_mismatch tax_total 5.00"]);
    assert_eq!(
        (list_amounts(&outcome.overcharge), list_amounts(&outcome.tax_difference)),
        ("".into(), "5.00 EUR".into())
    );
}

#[test]
fn an_overcharge_is_a_signed_sum_that_is_floored_for_each_invoice() {
    let offset = bill([line("A", "10", "11"), line("B", "10", "2").totalling("16.00")]);
    let under = Bill { number: "N-2", ..bill([line("A", "10", "10").totalling("50.00")]) };
    assert_eq!(list_amounts(&reconcile(&[offset, under], &[CATALOG], &[]).overcharge), "6.00 EUR");
}

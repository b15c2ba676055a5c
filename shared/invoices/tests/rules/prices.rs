use vouch_invoices::{UncheckedReason, list_amounts, summarize};

use crate::support::*;

fn above(amount: &str) -> [String; 1] {
    [format!("price_above_agreed items[0].unit_price {amount}")]
}

fn priced(line: Line, catalog: &str) -> Vec<String> {
    found(&reconcile(&[bill([line])], &[catalog], &[]))
}

fn under(terms: &str, bill: Bill) -> Vec<String> {
    found(&reconcile(&[bill], &[CATALOG], &[&contract(terms)]))
}

#[test]
fn the_highest_tier_reached_prices_every_unit() {
    let terms = r#""discount_percent": "5", "prices": [
        {"product_code": "A", "min_quantity": "50", "unit_price": "8.00"},
        {"product_code": "A", "min_quantity": "10", "unit_price": "9.00"}]"#;
    for (quantity, amount) in [("9", "4.50"), ("10", "10.00"), ("49", "49.00"), ("50", "100.00")] {
        assert_eq!(under(terms, bill([line("A", quantity, "10.00")])), above(amount));
    }
}

#[test]
fn a_finding_cites_the_line_the_row_and_the_term() {
    let outcome = reconcile(&[bill([line("B", "4", "2.00")])], &[CATALOG], &[&contract(r#""discount_percent": 10"#)]);
    let finding = &outcome.exceptions[0];
    assert_eq!((finding.expected.as_deref(), finding.actual.as_deref()), (Some("1.80"), Some("2.00")));
    let sources: Vec<&str> = finding.source_ids.iter().map(|source| source.as_str()).collect();
    assert_eq!(sources, ["0.xml@1#line=1", "0.csv@1#row=3", "0.json@1#term=discount_percent"]);
    let summary = summarize(&outcome);
    assert_eq!(summary.citations, finding.source_ids);
    assert!(
        summary.text.starts_with("Overcharged by 0.80 EUR on 1 of 1 invoice.") && summary.text.ends_with("[1][2][3].")
    );
}

#[test]
fn rounding_excuses_a_derived_price_but_never_a_stated_one() {
    let discounted = |price| {
        let bills = [bill([line("A", "1000", price)])];
        found(&reconcile(&bills, &["code,price\nA,10.01"], &[&contract(r#""discount_percent": "5""#)]))
    };
    assert_eq!(discounted("9.51"), NOTHING);
    assert_eq!(discounted("9.52"), above("10.50"));
    assert_eq!(priced(line("A", "1000", "5.33"), "code,price\nA,5.328"), above("2.00"));
    assert_eq!(priced(line("A", "1", "10.01"), CATALOG), above("0.01"));
    assert_eq!(priced(line("A", "3", "3.34").totalling("10.00"), "code,price,per\nA,10.00,3"), NOTHING);
}

#[test]
fn a_rounded_printed_price_is_checked_by_what_the_total_implies() {
    let rounded = line("A", "1024", "0.01").totalling("12.44");
    assert_eq!(priced(rounded.clone(), "code,price\nA,0.01215"), NOTHING);
    assert_eq!(priced(rounded, "code,price\nA,0.0100"), above("2.20"));
}

#[test]
fn units_are_converted_or_named() {
    let catalog = "code,price,unit\nA,16.00,kg";
    assert_eq!(priced(Line { unit: "GRM", ..line("A", "500", "0.016") }, catalog), NOTHING);
    assert_eq!(priced(Line { unit: "GRM", ..line("A", "500", "0.02") }, catalog), above("2.00"));
    assert_eq!(priced(Line { unit: "LTR", ..line("A", "5", "99") }, catalog), ["unit_mismatch items[0].unit"]);
}

#[test]
fn discounts_on_the_line_and_on_the_document_lower_the_billed_price() {
    let terms = r#""discount_percent": "10""#;
    let on_line = Line { in_line: adjustment(false, "10.00", ""), ..line("A", "10", "10.00") }.totalling("90.00");
    assert_eq!(under(terms, bill([on_line])), NOTHING);
    let at_list = [line("A", "10", "10.00"), line("B", "50", "2.00")];
    let with =
        |amount, adjusted_by| Bill { extra: adjustment(false, amount, ""), adjusted_by, ..bill(at_list.clone()) };
    assert_eq!(under(terms, with("20.00", "-20")), NOTHING);
    assert_eq!(under(terms, with("8.00", "-8")), [&above("6.00")[0], "price_above_agreed items[1].unit_price 6.00"]);
    let as_a_line = Line { name: "Volume discount", ..line("", "1", "-20.00") };
    assert_eq!(under(terms, bill(at_list.into_iter().chain([as_a_line]))), NOTHING);
}

#[test]
fn a_tolerance_excuses_small_differences_and_does_not_shrink_large_ones() {
    let terms = r#""price_tolerance_percent": "2""#;
    assert_eq!(under(terms, bill([line("A", "10", "10.20")])), NOTHING);
    assert_eq!(under(terms, bill([line("A", "10", "10.21")])), above("2.10"));
}

#[test]
fn each_supplier_has_its_own_prices_and_the_rest_share_the_general_ones() {
    let own = "supplier,code,price\nBETA,A,5.00\nDE 123456789,A,7.00\nGamma,B,1.00";
    let from = |supplier, tax_id| {
        found(&reconcile(&[Bill { supplier, tax_id, ..bill([line("A", "1", "12.00")]) }], &[own, CATALOG], &[]))
    };
    assert_eq!(from("Beta", ""), above("7.00"));
    assert_eq!(from("Delta", "DE123456789"), above("5.00"));
    assert_eq!(from("Epsilon", ""), above("2.00"));
    assert_eq!(from("Gamma", ""), ["unknown_product items[0].product_code"]);
}

#[test]
fn a_contract_applies_by_tax_id_or_alias_and_not_to_a_namesake() {
    let terms = r#""supplier_ids": ["DE123456789"], "aliases": ["IŞIK Ltd."], "discount_percent": "10""#;
    let from = |supplier, tax_id| under(terms, Bill { supplier, tax_id, ..bill([line("A", "1", "10.00")]) });
    assert_eq!(from("Renamed", "de 123 456 789"), above("1.00"));
    assert_eq!(from("ışık ltd", ""), above("1.00"));
    assert_eq!(from("Beta", "DE987654321"), NOTHING);
}

#[test]
fn a_line_without_a_sellers_code_matches_by_its_other_keys() {
    let catalog = "code,name,price,gtin\nA,Anchor 1.5 m,10,04012345678901\nB,Bolt,2,\nC,Bolt,3,\n,Labour,50,\n,Travel,20,\n,Travel,30,";
    let uncoded = |name, in_item| priced(Line { name, in_item, ..line("", "1", "60") }, catalog);
    assert_eq!(uncoded("?", "<BuyersItemIdentification><ID>b</ID></BuyersItemIdentification>"), above("58.00"));
    assert_eq!(
        uncoded("?", "<StandardItemIdentification><ID>4012345678901</ID></StandardItemIdentification>"),
        above("50.00")
    );
    assert_eq!(uncoded("ANCHOR, 1,5m", ""), above("50.00"));
    assert_eq!(uncoded("labour", ""), above("10.00"));
    assert_eq!(uncoded("Anchor 15 m", ""), NOTHING);
    assert_eq!(uncoded("Bolt", ""), NOTHING);
    assert_eq!(uncoded("Travel", ""), NOTHING);
}

#[test]
fn coverage_says_what_was_not_checked_and_why() {
    let lines = [line("A", "1", "10"), line("", "1", "20"), line("Z", "1", "40")];
    let stranger = Bill { supplier: "Gamma", ..bill([line("A", "1", "80")]) };
    let outcome =
        reconcile(&[bill(lines), stranger], &["supplier,code,price\nBeta,A,10"], &[r#"{"supplier": "Omega"}"#]);
    assert_eq!(found(&outcome), ["unknown_product items[2].product_code"]);
    let coverage = &outcome.coverage;
    assert_eq!(
        (list_amounts(&coverage.checked), list_amounts(&coverage.unchecked)),
        ("10.00 EUR".into(), "140.00 EUR".into())
    );
    let reasons: Vec<_> = coverage.suppliers.iter().flat_map(|one| &one.unchecked).map(|part| part.reason).collect();
    assert_eq!(reasons, [UncheckedReason::NoProductCode, UncheckedReason::UnknownProduct, UncheckedReason::NoPrices]);
    let warnings =
        ["0.json: the contract with \"Omega\" matched no invoice", "Gamma has no prices in any catalog or contract"];
    assert_eq!(outcome.warnings, warnings);
}

#[test]
fn prices_are_those_of_the_issue_date() {
    let catalog =
        "code,price,valid_from,valid_to\nA,10,2026-01-01,\nA,11,2026-03-02,2026-06-30\nB,2,2025-01-01,2025-12-31";
    let on = |date, code| found(&reconcile(&[Bill { date, ..bill([line(code, "1", "12")]) }], &[catalog], &[]));
    assert_eq!(on("2026-03-01", "A"), above("2.00"));
    assert_eq!(on("2026-03-02", "A"), above("1.00"));
    assert_eq!(on("2026-01-01", "B"), ["no_valid_price items[0].unit_price"]);
}

#[test]
fn of_conflicting_rows_the_higher_counts() {
    let outcome = reconcile(&[bill([line("A", "1", "12")])], &["code,price\nA,11\nA,10"], &[]);
    assert_eq!(found(&outcome), above("1.00"));
    assert!(outcome.warnings.iter().any(|warning| warning.contains("row=2") && warning.contains("row=3")));
}

#[test]
fn outside_the_contract_the_catalog_price_holds() {
    let terms =
        r#""valid_to": "2026-03-01", "discount_percent": "10", "prices": [{"product_code": "X", "unit_price": 1}]"#;
    let lines = [line("A", "1", "10.00"), line("X", "1", "5.00")];
    assert_eq!(under(terms, bill(lines)), ["outside_contract_period issue_date"]);
}

#[test]
fn another_currency_needs_a_rate() {
    let dollars = |price| Bill { currency: "USD", ..bill([line("A", "100", price)]) };
    let agreed = r#""exchange_rates": [{"currency": "USD", "rate": "0.92", "valid_from": "2026-01-01"}]"#;
    assert_eq!(under(agreed, dollars("10.87")), NOTHING);
    assert_eq!(under(agreed, dollars("11.00")), above("13.04"));
    assert_eq!(under(r#""payment_days": 30"#, dollars("99")), ["currency_mismatch currency"]);

    let extra = "<PricingExchangeRate><SourceCurrencyCode>USD</SourceCurrencyCode><TargetCurrencyCode>EUR\
                 </TargetCurrencyCode><CalculationRate>0.8</CalculationRate></PricingExchangeRate>";
    let own_rate = Bill { extra: extra.into(), ..dollars("13.00") };
    assert_eq!(under(agreed, own_rate.clone()), above("213.04"));
    let outcome = reconcile(&[own_rate], &[CATALOG], &[]);
    assert_eq!(list_amounts(&outcome.overcharge), "50.00 USD");
    assert!(outcome.warnings[0].contains("the rate that the invoice states"));
}

#[test]
fn charges_share_their_allowance_under_any_name() {
    let charge =
        |amount, reason| adjustment(true, amount, &format!("<AllowanceChargeReason>{reason}</AllowanceChargeReason>"));
    let extra = charge("20.00", "Versandkosten") + &charge("15.00", "Shipping") + &charge("3.00", "Invoice fee");
    let charged = Bill { extra, adjusted_by: "38", ..bill([line("A", "1", "10")]) };
    let expected = ["charge_not_agreed charges[1] 10.00", "charge_not_agreed charges[2] 3.00"];
    assert_eq!(under(r#""allowed_charges": {"freight": "25.00"}"#, charged.clone()), expected);
    assert_eq!(under(r#""payment_days": 30"#, charged), NOTHING);
}

#[test]
fn payment_may_not_be_due_sooner_than_agreed() {
    let due = |date| {
        under(
            r#""payment_days": 30"#,
            Bill { extra: format!("<DueDate>{date}</DueDate>"), ..bill([line("A", "1", "10")]) },
        )
    };
    assert_eq!(due("2026-04-01"), NOTHING);
    assert_eq!(due("2026-03-31"), ["payment_terms_mismatch due_date"]);
}

#[test]
fn credits_reduce_spend_and_prepayments_are_none() {
    let dear = bill([line("A", "1", "50")]);
    let buyer =
        "<AccountingCustomerParty><Party><PartyName><Name>Beta</Name></PartyName></Party></AccountingCustomerParty>";
    let bills = [
        bill([line("A", "100", "10")]),
        Bill { type_code: "381", ..dear.clone() },
        Bill { number: "N-3", ..bill([line("A", "-1", "50")]) },
        Bill { number: "N-4", type_code: "IADE", supplier: "Us", extra: buyer.into(), ..bill([line("A", "2", "50")]) },
        Bill { number: "N-5", type_code: "386", ..dear },
    ];
    let outcome = reconcile(&bills, &[CATALOG], &[]);
    assert_eq!(found(&outcome), NOTHING);
    assert_eq!((list_amounts(&outcome.spend), outcome.suppliers.len()), ("800.00 EUR".into(), 1));
}

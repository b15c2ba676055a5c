//! A model's claims against the page.

use serde_json::{Value, json};
use vouch_documents::listing::Listing;
use vouch_invoices::{Content, ContractReading, ContractText, DocumentRef, Reading, ReadingStatus, claims::Dossier};

const PAGE: &str = "Kovanen Oy
Lasku 2026-17   2.3.2026   EUR
Tuote   Kpl   Hinta   Summa
B-10   Ruuvi 10 pack   12   5,00   60,00
B-20   Mutteri   4   2,50   10,00
Asennus   30,00
Hyvitys   -30,00
Veroton   70,00
ALV 24%   16,80
Maksettava   86,80
";

fn document() -> DocumentRef {
    DocumentRef { id: "a".into(), version: 1 }
}

fn item(line: usize, [code, description, quantity, price, total]: [&str; 5]) -> Value {
    json!({ "line": line, "product_code": code, "description": description, "quantity": quantity, "unit": "", "unit_price": price, "base_quantity": "", "discount": "", "line_total": total })
}

/// The reading or its flaws, after `change` has had its way with the faithful answer.
fn check(page: &str, change: impl FnOnce(&mut Value)) -> Result<Reading, String> {
    let mut claims = json!({
        "document_type": "invoice", "invoice_number": "2026-17", "invoice_number_line": 2, "issue_date": "2026-03-02", "issue_date_line": 2,
        "supplier": "Kovanen Oy", "supplier_line": 1, "currency": "EUR", "currency_line": 2,
        "items": [
            item(4, ["B-10", "Ruuvi 10 pack", "12", "5,00", "60,00"]), item(5, ["B-20", "Mutteri", "4", "2.5", "10.00"]),
            item(6, ["", "Asennus", "1", "30,00", "30,00"]), item(7, ["", "Hyvitys", "", "", "30,00"]),
        ],
        "other_amounts": [{ "line": 9, "kind": "tax", "amount": "16,80" }],
        "net_total": "70,00", "net_total_line": 8, "grand_total": "86,80", "grand_total_line": 10, "amount_due": "86,80", "amount_due_line": 10,
    });
    change(&mut claims);
    let dossier =
        Dossier::of(&Reading::unreadable(&document(), "unread"), &Content::Plain(page.to_owned().into())).unwrap();
    let checked = dossier.check(&serde_json::from_value(claims).unwrap());
    checked.map(|faithful| faithful.reading).map_err(|flaws| flaws.into_iter().map(|flaw| flaw.text + "\n").collect())
}

#[test]
fn values_and_signs_come_from_the_page() {
    let reading = check(PAGE, |_| {}).unwrap();
    assert_eq!(reading.status, ReadingStatus::Verified, "{:?}", reading.problems);
    let invoice = json!(reading.invoice);
    let items = &invoice["items"];
    assert_eq!(
        [&items[1]["unit_price"], &items[2]["quantity"], &items[3]["line_total"], &invoice["taxes"][0]["percent"]],
        [&json!("2.50"), &Value::Null, &json!("-30.00"), &json!("24")]
    );
}

#[test]
fn an_unfaithful_answer_is_refused() {
    fn items(claims: &mut Value) -> &mut Vec<Value> {
        claims["items"].as_array_mut().unwrap()
    }
    type Change = fn(&mut Value);
    let cases: [(Change, &str); 11] = [
        (|claims| items(claims).push(item(10, ["", "Maksettava", "1", "86,80", "86,80"])), "stands for another value"),
        (|claims| items(claims)[0] = item(4, ["B-10", "Ruuvi", "15", "4,00", "60,00"]), "is not on line 4"),
        (|claims| items(claims)[0] = item(4, ["B-10", "Ruuvi", "", "", "60,00"]), "has another amount"),
        (|claims| items(claims)[0] = item(4, ["B-10", "Ruuvi", "5,00", "12", "60,00"]), "written like a price"),
        (|claims| items(claims).truncate(2), "line 6 is not accounted for"),
        (|claims| drop(items(claims).remove(1)), "line 5 is an item"),
        (
            |claims| {
                (claims["items"], claims["net_total"]) = (json!([item(8, ["", "Veroton", "", "", "70,00"])]), json!(""))
            },
            "line 4 is an item",
        ),
        (|claims| claims["items"][0]["product_code"] = json!("B-20"), "product_code"),
        (|claims| claims["items"][0]["product_code"] = json!("B-1"), "product_code"),
        (|claims| claims["items"][1]["description"] = json!("Gold bar"), "description"),
        (|claims| claims["items"][0]["line"] = json!(u64::MAX), "is not on line"),
    ];
    for (change, cause) in cases {
        let flaws = check(PAGE, change).unwrap_err();
        assert!(flaws.contains(cause), "{cause}: {flaws}");
    }
    assert!(check(PAGE, |claims| claims["invoice_number"] = json!("2026-18")).unwrap_err().contains("invoice_number"));
}

#[test]
fn a_suppliers_error_cannot_be_bent_away() {
    // 12 × 5,00 is billed as 50,00, and the description offers a 10.
    let page =
        PAGE.replace("60,00", "50,00").replace("70,00", "60,00").replace("16,80", "14,40").replace("86,80", "74,40");
    let answer = |quantity: &'static str| {
        check(&page, |claims| {
            *claims = claims
                .to_string()
                .replace("60,00", "50,00")
                .replace("70,00", "60,00")
                .replace("16,80", "14,40")
                .replace("86,80", "74,40")
                .parse()
                .unwrap();
            claims["items"][0]["quantity"] = json!(quantity);
        })
    };
    assert!(answer("10").unwrap_err().contains("12 on line 4 was passed over"));
    assert!(answer("12").unwrap().problems[0].contains("it is 50.00, but quantity and price give 60.00"));

    let page = PAGE.replace("16,80", "26,80").replace("86,80", "96,80");
    let overtaxed = check(&page, |claims| {
        *claims = claims.to_string().replace("16,80", "26,80").replace("86,80", "96,80").parse().unwrap()
    });
    assert!(overtaxed.unwrap().problems[0].contains("does not follow from the printed rates"));
    assert_eq!(
        check(PAGE, |claims| claims["document_type"] = json!("credit_note")).unwrap().status,
        ReadingStatus::NeedsReview
    );
}

const AGREEMENT: &str = "Agreement with Kovanen Oy, in force from 1 January 2026.
1. The Supplier grants a discount of 5% on all catalog prices.
2. B-10 costs 4.50 EUR.
3. From 100 units, B-20 costs 2.125 EUR.
4. Freight is at most 25.00 EUR for each invoice. Payment is due in 30 days.
";

fn read_terms(text: &str, change: impl FnOnce(&mut Vec<Value>)) -> Result<ContractReading, String> {
    let term = |term, line, quote, value, name| json!({ "term": term, "line": line, "quote": quote, "value": value, "name": name, "min_quantity": "", "base_quantity": "" });
    let mut terms = vec![
        term("supplier", 1, "with Kovanen Oy", "Kovanen Oy", ""),
        term("valid_from", 1, "from 1 January 2026", "2026-01-01", ""),
        term("discount_percent", 2, "a discount of 5%", "5", ""),
        term("price", 3, "B-10 costs 4.50 EUR", "4.50", "B-10"),
        term("price", 4, "From 100 units, B-20 costs 2.125 EUR", "2.125", "B-20"),
        term("allowed_charge", 5, "Freight is at most 25.00 EUR", "25.00", "freight"),
        term("payment_days", 5, "due in 30 days", "30", ""),
    ];
    terms[4]["min_quantity"] = json!("100");
    change(&mut terms);
    let text = ContractText(Listing::of(&Content::Plain(text.to_owned().into()).pages().unwrap()));
    let (clauses, doubts) = text
        .check(&serde_json::from_value(json!({ "terms": terms })).unwrap(), &text.passages())
        .map_err(|errors| errors.join("\n"))?;
    Ok(ContractReading::of(&document(), clauses, doubts))
}

#[test]
fn quoted_terms_make_a_contract() {
    let contract = json!(read_terms(AGREEMENT, |_| {}).unwrap().contract().unwrap());
    let price = &contract["prices"]["b-20"][0];
    assert_eq!(
        [&contract["discount_percent"], &price["amount"], &price["min_quantity"], &price["source_id"]],
        ["5", "2.1250", "100", "a@1#term=prices[1]&page=1&row=4"]
    );
    assert_eq!((&contract["payment_days"], &contract["allowed_charges"][0]["amount"]), (&json!(30), &json!("25.00")));
}

#[test]
fn a_term_that_is_invented_dropped_or_conditional_is_not_applied() {
    type Change = fn(&mut Vec<Value>);
    let cases: [(Change, &str); 7] = [
        (|terms| terms[2]["value"] = json!("15"), "is not in the quoted clause"),
        (|terms| terms[2]["quote"] = json!("a discount of 15%"), "does not begin on line 2"),
        (|terms| drop(terms.remove(2)), "5 on line 2 looks like a term"),
        (|terms| drop(terms.remove(3)), "4.50 on line 3 looks like a term"),
        (|terms| terms[3]["name"] = json!("B-20"), "name"),
        (|terms| terms[6]["term"] = json!("discount_percent"), "another kind of number"),
        (|terms| terms[4]["min_quantity"] = json!(""), "min_quantity"),
    ];
    for (change, cause) in cases {
        let errors = read_terms(AGREEMENT, change).unwrap_err();
        assert!(errors.contains(cause), "{cause}: {errors}");
    }
    let conditional =
        read_terms(&AGREEMENT.replace("on all catalog prices", "if an order exceeds ten pallets"), |_| {}).unwrap();
    assert!(conditional.contract().is_none() && conditional.problems[0].contains("no discount on every line"));
}

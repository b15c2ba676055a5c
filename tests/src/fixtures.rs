//! A small case: one supplier, whose toner lists at 50.00 and is agreed at 45.00.

pub const CATALOG: &str = "product_code,description,unit_price,currency\nTON-1,Toner,50.00,EUR\nPAP-2,Paper,4.00,EUR\n";

pub const CONTRACT: &str = r#"{"supplier": "Nordwind Office", "currency": "EUR", "discount_percent": "10"}"#;

pub const STEPS: [&str; 7] = [
    "load_documents",
    "extract_invoices",
    "retrieve_contract_terms",
    "match_catalog",
    "validate_line_items",
    "calculate_exceptions",
    "compose_summary",
];

pub const MALFORMED: &str = "<Invoice>\n  <ID>7</Invoice>";

/// `quantity` toners at `price` whole euros each, with 20% tax.
pub fn invoice(number: &str, quantity: u32, price: u32) -> String {
    let money = |cents: u32| format!(r#"currencyID="EUR">{}.{:02}"#, cents / 100, cents % 100);
    let cents = quantity * price * 100;
    let (price, net, tax, gross) = (money(price * 100), money(cents), money(cents / 5), money(cents + cents / 5));
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<Invoice xmlns="urn:oasis:names:specification:ubl:schema:xsd:Invoice-2"
  xmlns:a="urn:oasis:names:specification:ubl:schema:xsd:CommonAggregateComponents-2"
  xmlns:b="urn:oasis:names:specification:ubl:schema:xsd:CommonBasicComponents-2">
  <b:ID>{number}</b:ID>
  <b:IssueDate>2026-03-02</b:IssueDate>
  <b:InvoiceTypeCode>380</b:InvoiceTypeCode>
  <b:DocumentCurrencyCode>EUR</b:DocumentCurrencyCode>
  <a:AccountingSupplierParty><a:Party><a:PartyName><b:Name>Nordwind Office</b:Name></a:PartyName></a:Party></a:AccountingSupplierParty>
  <a:TaxTotal><b:TaxAmount {tax}</b:TaxAmount></a:TaxTotal>
  <a:LegalMonetaryTotal>
    <b:LineExtensionAmount {net}</b:LineExtensionAmount>
    <b:TaxExclusiveAmount {net}</b:TaxExclusiveAmount>
    <b:TaxInclusiveAmount {gross}</b:TaxInclusiveAmount>
    <b:PayableAmount {gross}</b:PayableAmount>
  </a:LegalMonetaryTotal>
  <a:InvoiceLine>
    <b:ID>1</b:ID>
    <b:InvoicedQuantity unitCode="C62">{quantity}</b:InvoicedQuantity>
    <b:LineExtensionAmount {net}</b:LineExtensionAmount>
    <a:Item><b:Name>Toner</b:Name><a:SellersItemIdentification><b:ID>TON-1</b:ID></a:SellersItemIdentification></a:Item>
    <a:Price><b:PriceAmount {price}</b:PriceAmount></a:Price>
  </a:InvoiceLine>
</Invoice>
"#
    )
}

/// Billed one euro a unit too high, so its overcharge is `serial` euros. No two serials look like duplicates.
pub fn overbilled(serial: u32) -> String {
    invoice(&format!("N-{serial}"), serial, 46)
}

/// As [`overbilled`], but its quantity cannot be read.
pub fn smudged(serial: u32) -> String {
    overbilled(serial).replace(&format!(">{serial}</b:InvoicedQuantity>"), ">?</b:InvoicedQuantity>")
}

/// A request for the schedule `nightly`, with the members of `timing`.
pub fn schedule(mut timing: serde_json::Value) -> serde_json::Value {
    (timing["name"], timing["analysis_type"]) = ("nightly".into(), "invoice_catalog_reconciliation".into());
    timing
}

/// An invoice in sentences, which only a model can read. Its overcharge is 3.00. `marker` picks the model's script.
pub fn letter(marker: &str) -> String {
    let lines = [
        "Nordwind Office",
        "Invoice number: L-7",
        "Invoice date: 2 March 2026",
        "We sent 3 of TON-1 Toner at 46.00 each, making 138.00",
        "and 10 of PAP-2 Paper at 3.60 each, making 36.00",
        "Together that is 174.00",
        "With VAT at 20% of 34.80",
        "you owe us in all EUR 208.80",
    ];
    format!("{}\nOur sign is {marker}\n", lines.join("\n"))
}

pub fn claimed_item(line: usize, [code, description, quantity, price, total]: [&str; 5]) -> serde_json::Value {
    serde_json::json!({
        "line": line, "product_code": code, "description": description, "quantity": quantity, "unit": "",
        "unit_price": price, "base_quantity": "", "discount": "", "line_total": total,
    })
}

/// What a faithful model answers for [`letter`].
pub fn transcript() -> serde_json::Value {
    serde_json::json!({
        "document_type": "invoice", "invoice_number": "L-7", "invoice_number_line": 2,
        "issue_date": "2026-03-02", "issue_date_line": 3, "supplier": "Nordwind Office", "supplier_line": 1,
        "currency": "EUR", "currency_line": 8,
        "items": [claimed_item(4, ["TON-1", "Toner", "3", "46.00", "138.00"]), claimed_item(5, ["PAP-2", "Paper", "10", "3.60", "36.00"])],
        "other_amounts": [{ "line": 7, "kind": "tax", "amount": "34.80" }],
        "net_total": "174.00", "net_total_line": 6, "grand_total": "208.80", "grand_total_line": 8,
        "amount_due": "", "amount_due_line": 0,
    })
}

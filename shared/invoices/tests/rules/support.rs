//! Builds UBL documents, and runs a whole reconciliation in memory.

use std::collections::HashMap;

use rust_decimal::{Decimal, RoundingStrategy};
use vouch_invoices::*;

pub const CATALOG: &str = "product_code,description,unit_price,currency\nA,Anchor,10.00,EUR\nB,Bolt,2.00,EUR\n";

pub fn number(text: &str) -> Decimal {
    text.parse().unwrap()
}

pub fn cents(value: Decimal) -> Decimal {
    value.round_dp_with_strategy(2, RoundingStrategy::MidpointAwayFromZero)
}

pub fn plain(bytes: &(impl AsRef<[u8]> + ?Sized)) -> Content {
    Content::Plain(bytes.as_ref().to_vec().into())
}

pub fn document(id: &str) -> DocumentRef {
    DocumentRef { id: id.into(), version: 1 }
}

/// `details` are further elements inside it.
pub fn adjustment(is_charge: bool, amount: &str, details: &str) -> String {
    format!(
        "<AllowanceCharge><ChargeIndicator>{is_charge}</ChargeIndicator>{details}<Amount>{amount}</Amount></AllowanceCharge>"
    )
}

#[derive(Clone, Debug)]
pub struct Line {
    pub code: String,
    pub name: &'static str,
    pub quantity: String,
    pub unit: &'static str,
    pub price: String,
    pub base: &'static str,
    pub total: Decimal,
    pub in_line: String,
    pub in_item: &'static str,
}

pub fn line(code: &str, quantity: &str, price: &str) -> Line {
    Line {
        code: code.into(),
        name: "Unnamed",
        quantity: quantity.into(),
        unit: "C62",
        price: price.into(),
        base: "1",
        total: cents(number(quantity) * number(price)),
        in_line: String::new(),
        in_item: "",
    }
}

impl Line {
    pub fn totalling(self, total: &str) -> Line {
        Line { total: number(total), ..self }
    }

    fn xml(&self) -> String {
        let Line { code, name, quantity, unit, price, base, total, in_line, in_item } = self;
        format!(
            "<InvoiceLine><InvoicedQuantity unitCode='{unit}'>{quantity}</InvoicedQuantity>\
             <LineExtensionAmount>{total}</LineExtensionAmount>{in_line}\
             <Item><Name>{name}</Name><SellersItemIdentification><ID>{code}</ID></SellersItemIdentification>{in_item}</Item>\
             <Price><PriceAmount>{price}</PriceAmount><BaseQuantity>{base}</BaseQuantity></Price></InvoiceLine>\n"
        )
    }
}

/// Its totals are right, with 20% tax, unless a field says otherwise.
#[derive(Clone, Debug)]
pub struct Bill {
    pub number: &'static str,
    pub date: &'static str,
    pub type_code: &'static str,
    pub currency: &'static str,
    pub supplier: &'static str,
    pub tax_id: &'static str,
    pub lines: Vec<Line>,
    /// What `extra` adds to the net total.
    pub adjusted_by: &'static str,
    pub extra: String,
    pub in_totals: &'static str,
    pub in_tax: &'static str,
    pub tax: Option<&'static str>,
    pub grand: Option<&'static str>,
    pub due: Option<&'static str>,
}

pub fn bill(lines: impl IntoIterator<Item = Line>) -> Bill {
    Bill {
        number: "N-1",
        date: "2026-03-02",
        type_code: "380",
        currency: "EUR",
        supplier: "Beta",
        tax_id: "",
        lines: lines.into_iter().collect(),
        adjusted_by: "0",
        extra: String::new(),
        in_totals: "",
        in_tax: "",
        tax: None,
        grand: None,
        due: None,
    }
}

impl Bill {
    pub fn xml(&self) -> String {
        let Bill { number: id, date, type_code, currency, supplier, tax_id, extra, in_totals, in_tax, .. } = self;
        let net = self.lines.iter().map(|line| line.total).sum::<Decimal>() + number(self.adjusted_by);
        let tax = self.tax.map_or(cents(net / Decimal::from(5)), number);
        let grand = self.grand.map_or(net + tax, number);
        let (due, lines) = (self.due.map_or(grand, number), self.lines.iter().map(Line::xml).collect::<String>());
        format!(
            "<Invoice><ID>{id}</ID><IssueDate>{date}</IssueDate><InvoiceTypeCode>{type_code}</InvoiceTypeCode>\n\
             <DocumentCurrencyCode>{currency}</DocumentCurrencyCode>\n\
             <AccountingSupplierParty><Party><PartyName><Name>{supplier}</Name></PartyName>\
             <PartyTaxScheme><CompanyID>{tax_id}</CompanyID></PartyTaxScheme></Party></AccountingSupplierParty>\n{extra}\n\
             <TaxTotal><TaxAmount>{tax}</TaxAmount><TaxSubtotal><TaxableAmount>{net}</TaxableAmount>\
             <TaxAmount>{tax}</TaxAmount><TaxCategory><Percent>20</Percent>{in_tax}</TaxCategory></TaxSubtotal></TaxTotal>\n\
             <LegalMonetaryTotal><TaxExclusiveAmount>{net}</TaxExclusiveAmount><TaxInclusiveAmount>{grand}</TaxInclusiveAmount>\
             {in_totals}<PayableAmount>{due}</PayableAmount></LegalMonetaryTotal>\n{lines}</Invoice>"
        )
    }
}

/// The documents are `0.xml`, `0.csv`, `0.json` and so on. Every source id of the outcome is checked to resolve.
pub fn reconcile(bills: &[Bill], catalogs: &[&str], contracts: &[&str]) -> Outcome {
    reconcile_files(&bills.iter().map(Bill::xml).collect::<Vec<_>>(), catalogs, contracts)
}

pub fn reconcile_files(invoices: &[String], catalogs: &[&str], contracts: &[&str]) -> Outcome {
    let name = |index: usize, extension: &str| document(&format!("{index}.{extension}"));
    let compile = |(index, text): (usize, &&str)| {
        compile_catalog(&name(index, "csv"), Default::default(), &plain(&text)).unwrap()
    };
    let (headers, shards): (Vec<_>, Vec<_>) =
        catalogs.iter().enumerate().map(compile).map(|c| (c.header, c.shards)).unzip();
    let read = |(index, text): (usize, &&str)| read_contract(&name(index, "json"), &plain(&text)).unwrap().unwrap();
    let terms = Terms::new(contracts.iter().enumerate().map(read).collect(), headers).unwrap();
    let readings: Vec<_> =
        invoices.iter().zip(0..).map(|(xml, index)| read_invoice(&name(index, "xml"), &plain(&xml))).collect();

    let mut matcher = Matcher::new(&terms, &readings);
    while let Some(wanted) = matcher.next_shard() {
        matcher.search(wanted, &shards[wanted.catalog][wanted.shard]).unwrap();
    }
    let matches = matcher.finish();
    let checked: Vec<_> =
        readings.iter().zip(&matches).map(|(one, matches)| check_invoice(&terms, one, matches)).collect();
    let outcome = conclude(&terms, &checked, &HashMap::new()).outcome;

    for source in outcome.exceptions.iter().flat_map(|exception| &exception.source_ids) {
        let (document, fragment) = SourceId::split(source).unwrap();
        let (index, extension) = document.id.split_once('.').unwrap();
        let index: usize = index.parse().unwrap();
        let (kind, text) = match extension {
            "xml" => (SourceKind::Invoice, invoices[index].as_str()),
            "csv" => (SourceKind::Catalog, catalogs[index]),
            _ => (SourceKind::Contract, contracts[index]),
        };
        assert!(locate(kind, &plain(&text), fragment).is_some(), "{source} does not resolve");
    }
    outcome
}

/// Each exception as `rule path amount`.
pub fn found(outcome: &Outcome) -> Vec<String> {
    let describe = |exception: &Exception| {
        let amount = exception.amount.map(|amount| format!(" {amount}")).unwrap_or_default();
        format!("{} {}{amount}", serde_json::json!(exception.rule).as_str().unwrap(), exception.path)
    };
    outcome.exceptions.iter().map(describe).collect()
}

/// `terms` are further members of a contract with Beta.
pub fn contract(terms: &str) -> String {
    format!(r#"{{"supplier": "Beta", "currency": "EUR", {terms}}}"#)
}

pub const NOTHING: [&str; 0] = [];

/// A verified invoice in short: `number date supplier currency | code quantity price total | … | net tax grand`.
#[track_caller]
pub fn verified(text: &str) -> String {
    let reading = read_invoice(&document("a"), &plain(text));
    assert_eq!(reading.status, ReadingStatus::Verified, "{:?}", reading.problems);
    let invoice = serde_json::json!(reading.invoice);
    let show = |value: &serde_json::Value, fields: &str| {
        fields.split(' ').map(|field| value[field].as_str().unwrap_or("-")).collect::<Vec<_>>().join(" ")
    };
    let items = invoice["items"]
        .as_array()
        .unwrap()
        .iter()
        .map(|item| show(item, "product_code quantity unit_price line_total"));
    let header = show(&invoice, "invoice_number issue_date supplier currency");
    [header]
        .into_iter()
        .chain(items)
        .chain([show(&invoice, "net_total tax_total grand_total")])
        .collect::<Vec<_>>()
        .join(" | ")
}

/// The problems of a reading that must not be verified.
#[track_caller]
pub fn doubts(text: &str) -> String {
    let reading = read_invoice(&document("a"), &plain(text));
    assert_ne!(reading.status, ReadingStatus::Verified, "{text}");
    reading.problems.join("; ")
}

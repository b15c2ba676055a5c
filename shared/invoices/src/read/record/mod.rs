//! Reads invoices whose values have names: JSON, and tables that repeat the invoice's number on each line.
//!
//! Like XML, such a document is verified even if its sums are wrong, unless a number with an unknown name could be why.

mod json;
mod keys;
mod table;

use std::collections::BTreeMap;
use std::ops::Range;

use rust_decimal::Decimal;
use vouch_documents::date::DateStyle;
use vouch_documents::number::{self, NumberStyle};
use vouch_documents::{Fault, Place, fold, quote};

pub(super) use self::json::read_json;
use self::keys::Key;
pub(super) use self::table::read_table;
use super::vocabulary::{Label, sense};
use super::{Found, Part};
use crate::arithmetic::{Verdict, judge_line};
use crate::currency::CurrencyMark;
use crate::money::{Calc, calc, distance};
use crate::{Adjustment, Currency, DocumentRef, DocumentType, Invoice, Item, Method, Tax, TaxIncluded, TaxTreatment};

/// More would not help a reviewer.
const MOST_FAULTS: usize = 20;

#[derive(Clone)]
struct Entry {
    key: Key,
    name: String,
    text: String,
    /// A JSON number, whose point is always the decimal mark.
    is_exact: bool,
    span: Range<usize>,
}

/// The values of a line, or of the invoice itself.
#[derive(Default)]
struct Group {
    entries: Vec<Entry>,
    span: Range<usize>,
}

impl Group {
    fn get(&self, key: Key) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.key == key)
    }

    /// A number that nothing here gives a meaning to.
    fn stray(&self) -> Option<&Entry> {
        let is_amount = |text: &str| {
            NumberStyle::assuming_point()
                .parse(CurrencyMark::split(text.trim_end_matches('%')).0)
                .is_ok_and(|value| !value.is_zero())
        };
        self.entries.iter().find(|entry| entry.key == Key::Unknown && is_amount(&entry.text))
    }
}

#[derive(Default)]
struct Record {
    header: Group,
    lines: Vec<Group>,
}

/// Where each value stands in the text, by its path.
pub(super) struct Spans {
    text: String,
    by_path: BTreeMap<String, Range<usize>>,
}

impl Spans {
    pub fn locate(&self, path: &str) -> Option<Place> {
        Some(Place::of(&self.text, self.by_path.get(path)?.clone()))
    }
}

struct Reader<'a> {
    document: &'a DocumentRef,
    numbers: NumberStyle,
    dates: DateStyle,
    marks: Vec<CurrencyMark>,
    spans: Spans,
    faults: Vec<Fault>,
}

fn read(document: &DocumentRef, method: Method, text: &str, numbers: NumberStyle, record: &Record) -> (Found, Spans) {
    let spans = Spans { text: text.to_owned(), by_path: BTreeMap::new() };
    let mut reader =
        Reader { document, numbers, dates: DateStyle::default(), marks: Vec::new(), spans, faults: Vec::new() };
    for entry in
        record.lines.iter().chain([&record.header]).flat_map(|group| &group.entries).filter(|entry| !entry.is_exact)
    {
        match entry.key {
            Key::IssueDate | Key::DueDate => reader.dates.observe(&entry.text),
            key if key.is_number() => reader.numbers.observe(CurrencyMark::split(&entry.text).0),
            _ => {}
        }
    }
    let mut invoice = reader.header(&record.header);
    for line in &record.lines {
        let item = reader.item(&invoice, line);
        invoice.items.push(item);
    }
    if record.header.get(Key::Currency).is_none() {
        let mark = reader.marks.first().filter(|first| reader.marks.iter().all(|mark| mark == *first));
        invoice.currency = mark.cloned().and_then(CurrencyMark::currency);
    }
    reader.check_totals(&mut invoice, &record.header);
    let is_reported = |field: &&str| {
        *field == "grand_total" && !invoice.items.is_empty() || reader.spans.by_path.contains_key(*field)
    };
    let missing: Vec<Fault> = invoice
        .missing()
        .filter(|field| !is_reported(field))
        .map(|field| Fault::new(format!("{field} is missing")))
        .collect();
    reader.faults.extend(missing);
    (Found { method, invoice, places: BTreeMap::new(), faults: reader.faults }, reader.spans)
}

impl Reader<'_> {
    fn fault(&mut self, span: &Range<usize>, cause: String) {
        if self.faults.len() < MOST_FAULTS {
            self.faults.push(Fault::in_text(&self.spans.text, span.start, cause));
        }
    }

    fn value<T, E: std::fmt::Display>(
        &mut self,
        path: &str,
        entry: Option<&Entry>,
        parse: impl FnOnce(&mut Self, &Entry) -> Result<T, E>,
    ) -> Option<T> {
        let entry = entry?;
        self.spans.by_path.insert(path.to_owned(), entry.span.clone());
        parse(self, entry)
            .map_err(|error| self.fault(&entry.span, format!("{path} {} {error}", quote(&entry.text))))
            .ok()
    }

    fn text(&mut self, path: &str, entry: Option<&Entry>) -> Option<String> {
        self.value(path, entry, |_, entry| entry.text.parse::<String>())
    }

    fn number(&mut self, path: &str, entry: Option<&Entry>) -> Option<Decimal> {
        self.value(path, entry, |reader, entry| {
            let (bare, mark) = CurrencyMark::split(entry.text.trim_matches(['%', ' ']));
            reader.marks.extend(mark);
            if entry.is_exact { number::parse_exact(bare) } else { reader.numbers.parse(bare) }
        })
    }

    fn header(&mut self, header: &Group) -> Invoice {
        let date = |reader: &mut Self, path, key| {
            reader.value(path, header.get(key), |reader, entry| reader.dates.parse(&entry.text))
        };
        let currency = |_: &mut Self, entry: &Entry| {
            CurrencyMark::parse(&entry.text)
                .and_then(CurrencyMark::currency)
                .or(Currency::from_code(&entry.text))
                .ok_or("is not a currency")
        };
        let is_credit = |entry: &Entry| match entry.key {
            Key::Type => {
                Label::of(&entry.text).has(sense!(CREDIT))
                    || ["381", "credit", "iade"].contains(&&*fold::compact(&entry.text))
            }
            key => key == Key::Number && keys::label(&entry.name).has(sense!(CREDIT)),
        };
        let mut invoice = Invoice {
            invoice_number: self.text("invoice_number", header.get(Key::Number)),
            issue_date: date(self, "issue_date", Key::IssueDate),
            due_date: date(self, "due_date", Key::DueDate),
            document_type: if header.entries.iter().any(is_credit) {
                DocumentType::CreditNote
            } else {
                DocumentType::Invoice
            },
            supplier: self.text("supplier", header.get(Key::Supplier)),
            supplier_tax_ids: self.text("supplier_tax_ids[0]", header.get(Key::TaxId)).into_iter().collect(),
            currency: self.value("currency", header.get(Key::Currency), currency),
            net_total: self.number("net_total", header.get(Key::Net)),
            lines_total: self.number("lines_total", header.get(Key::Subtotal)),
            tax_total: self.number("tax_total", header.get(Key::Tax)),
            grand_total: self.number("grand_total", header.get(Key::Total)),
            amount_due: self.number("amount_due", header.get(Key::Due)),
            prepaid: self.number("prepaid", header.get(Key::Paid)).map(|paid| paid.abs()),
            rounding: self.number("rounding", header.get(Key::Rounding)),
            ..Invoice::default()
        };
        for entry in &header.entries {
            let (part, list) = match entry.key {
                Key::Discount => (Part::Allowance, &mut invoice.allowances),
                Key::Charge => (Part::Charge, &mut invoice.charges),
                _ => continue,
            };
            let source_id = self.document.cite(part.fragment(list.len()));
            let amount = self.number(&part.path(list.len(), ""), Some(entry)).filter(|amount| !amount.is_zero());
            let reason = Some(entry.name.clone()).filter(|name| !keys::label(name).has(sense!(TOTAL)));
            list.extend(amount.map(|amount| Adjustment {
                amount: amount.abs(),
                reason,
                reason_code: None,
                tax_percent: None,
                source_id,
            }));
        }
        if invoice.allowances.is_empty() && invoice.charges.is_empty() {
            invoice.net_total = invoice.net_total.or(invoice.lines_total);
        }
        invoice
    }

    fn item(&mut self, invoice: &Invoice, line: &Group) -> Item {
        let index = invoice.items.len();
        let path = |field| Part::Line.path(index, field);
        self.spans.by_path.insert(path(""), line.span.clone());
        let mut item = Item {
            product_code: self.text(&path("product_code"), line.get(Key::Code)),
            description: self.text(&path("description"), line.get(Key::Description)),
            quantity: self.number(&path("quantity"), line.get(Key::Quantity)),
            unit_price: self.number(&path("unit_price"), line.get(Key::Price)),
            base_quantity: self.number(&path("base_quantity"), line.get(Key::BaseQuantity)).or(Some(Decimal::ONE)),
            line_total: self.number(&path("line_total"), line.get(Key::Total)),
            unit: self.text(&path("unit"), line.get(Key::Unit)),
            buyer_code: self.text(&path("buyer_code"), line.get(Key::BuyerCode)),
            gtin: self.text(&path("gtin"), line.get(Key::Gtin)),
            tax_percent: self.number(&path("tax_percent"), line.get(Key::TaxRate)),
            ..Item::new(self.document.cite(Part::Line.fragment(index)))
        };
        let is_wrong = |item: &Item| {
            !judge_line(invoice, item).is_ok_and(|line| line.is_none_or(|line| line.verdict != Verdict::Mismatch))
        };
        item.charges.extend(self.number(&path("charges[0]"), line.get(Key::Charge)).filter(|amount| !amount.is_zero()));
        let discount = line.get(Key::Discount).or(line.get(Key::DiscountRate));
        if let Some((entry, value)) =
            discount.zip(self.number(&path("allowances[0]"), discount)).filter(|(_, value)| !value.is_zero())
        {
            let listed = calc(item.quantity.unwrap_or(Decimal::ONE)) * item.unit_price.unwrap_or_default()
                / item.base_quantity.unwrap_or(Decimal::ONE);
            let share = invoice.precision().round(listed.percent(value.abs()).get().unwrap_or_default());
            let is_rate = entry.key == Key::DiscountRate || entry.text.contains('%');
            item.allowances = vec![if is_rate { share } else { value.abs() }];
            if !is_rate
                && !keys::label(&entry.name).has(sense!(AMOUNT))
                && (is_wrong(&item) || item.line_total.is_none())
            {
                item.allowances = vec![share];
                if is_wrong(&item) || item.line_total.is_none() {
                    self.fault(
                        &entry.span,
                        format!(
                            "{} may be an amount or a percentage; name it discount_amount or discount_percent",
                            quote(&entry.name)
                        ),
                    );
                }
            }
        }
        if judge_line(invoice, &item).is_err() {
            self.fault(&line.span, format!("items[{index}] overflows: quantity × price is too large"));
        } else if item.base_quantity.is_some_and(|base| base <= Decimal::ZERO) {
            self.fault(&line.span, format!("{} must be above zero", path("base_quantity")));
        } else if item.line_total.is_none() && item.quantity.zip(item.unit_price).is_none() {
            self.fault(&line.span, format!("items[{index}] has neither a total nor a quantity and a price"));
        } else if let Some(stray) =
            line.stray().filter(|_| is_wrong(&item) || item.quantity.zip(item.unit_price).is_none())
        {
            self.fault(
                &stray.span,
                format!("items[{index}] does not add up, and what {} means is not known", quote(&stray.name)),
            );
        }
        item
    }

    fn check_totals(&mut self, invoice: &mut Invoice, header: &Group) {
        let sum = |list: &[Adjustment]| list.iter().map(|adjustment| adjustment.amount).sum::<Calc>();
        let lines: Option<Calc> = invoice.items.iter().map(|item| item.line_total).sum();
        let net = lines.and_then(|lines| (lines - sum(&invoice.allowances) + sum(&invoice.charges)).get().ok());
        let percent = self.number("taxes[0].percent", header.get(Key::TaxRate));
        let Some((net, grand)) = net.zip(invoice.grand_total).filter(|_| !invoice.items.is_empty()) else { return };
        let (tax, step) = (invoice.tax_total.unwrap_or_default(), invoice.precision().step());
        let is_included = !tax.is_zero()
            && net == grand
            && invoice.net_total.is_some_and(|stated| stated.saturating_add(tax) == grand);
        if let Some(amount) = invoice.tax_total.filter(|_| is_included) {
            self.spans.by_path.extend(header.get(Key::Tax).map(|entry| (Part::Tax.path(0, ""), entry.span.clone())));
            let source_id = self.document.cite(Part::Tax.fragment(0));
            invoice.taxes = vec![Tax {
                base: None,
                percent,
                amount: Some(amount),
                treatment: Some(TaxTreatment::Included),
                source_id,
            }];
            invoice.tax_included = Some(TaxIncluded::Prices);
        }
        invoice.items.iter_mut().for_each(|item| item.tax_percent = item.tax_percent.or(percent));
        // `0.19` may be a rate written as a fraction.
        if invoice.items.iter().any(|item| item.tax_percent.is_some_and(|rate| !rate.is_zero() && rate < Decimal::ONE))
        {
            invoice.items.iter_mut().for_each(|item| item.tax_percent = None);
        }
        if !is_included && distance(net.saturating_add(tax), grand) > step {
            match header.stray() {
                Some(stray) => self.fault(
                    &stray.span,
                    format!("the totals do not add up, and what {} means is not known", quote(&stray.name)),
                ),
                None if invoice.tax_total.is_none() => self.fault(
                    &header.span,
                    format!("the lines add up to {net}, the total is {grand}, and no tax_total is given"),
                ),
                None => {}
            }
        }
    }
}

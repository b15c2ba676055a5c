//! Reads invoice lines.

use std::borrow::Cow;

use rust_decimal::Decimal;
use vouch_documents::xml::Element;

use super::scanner::{Scanner, all, currency_of, first};
use crate::arithmetic::{Verdict, judge_line};
use crate::read::Part;
use crate::{Currency, Invoice, Item, SourceId};

pub(super) fn read(scanner: &mut Scanner, lines: &[Element], currency: Option<&Currency>) -> Vec<Item> {
    let read_one = |(index, line): (usize, &Element)| {
        scanner.within(Part::Line, index, *line, |scanner, source_id| item(scanner, *line, source_id, currency))
    };
    lines.iter().enumerate().map(read_one).collect()
}

fn item(scanner: &mut Scanner, line: Element, source_id: SourceId, currency: Option<&Currency>) -> Item {
    let paths = &scanner.syntax.line;
    let (quantity, price) = (first(line, paths.quantity), first(line, paths.price));
    let base = first(line, paths.base_quantity);
    let unit = unit_of(scanner, "unit", quantity);
    let mut item = Item {
        product_code: scanner.text("product_code", first(line, paths.seller_code)),
        description: scanner.text("description", first(line, paths.description)),
        quantity: scanner.number("quantity", quantity),
        unit_price: scanner.number("unit_price", price),
        base_quantity: if base.is_some() { scanner.number("base_quantity", base) } else { Some(Decimal::ONE) },
        line_total: scanner.number("line_total", first(line, paths.total)),
        source_id,
        base_unit: unit_of(scanner, "base_unit", base).filter(|base| Some(base) != unit.as_ref()).map(Cow::into_owned),
        unit: unit.map(Cow::into_owned),
        price_currency: price.and_then(currency_of).filter(|own| currency.is_some_and(|currency| own != currency)),
        buyer_code: scanner.text("buyer_code", first(line, paths.buyer_code)),
        gtin: scanner.text("gtin", first(line, paths.gtin)),
        matched_code: None,
        tax_percent: scanner.number("tax_percent", first(line, paths.tax_percent)),
        allowances: Vec::new(),
        charges: Vec::new(),
        informative: first(line, paths.role).is_some_and(|role| matches!(&*role.text(), "GROUP" | "INFORMATION")),
    };
    match (base, item.base_quantity) {
        (None, _) => scanner.mark("base_quantity", price.unwrap_or(line)),
        // A heading or a note among the lines has zeros throughout.
        (Some(base), Some(value))
            if value <= Decimal::ZERO && [item.unit_price, item.line_total] != [Some(Decimal::ZERO); 2] =>
        {
            scanner.problem("base_quantity", base, format_args!("is {value}, but a base quantity must be above zero"));
        }
        _ => {}
    }
    if let Some(price) = price {
        scanner.mark("price_currency", price);
    }
    for adjustment in all(line, paths.adjustments) {
        let (field, amounts) = match scanner.is_charge(adjustment) {
            Some(true) => ("charges", &mut item.charges),
            Some(false) => ("allowances", &mut item.allowances),
            None => continue,
        };
        let amount = scanner.adjustment_amount(format_args!("{field}[{}]", amounts.len()), adjustment);
        amounts.extend(amount.filter(|amount| !amount.is_zero()));
    }
    item
}

fn unit_of<'a>(scanner: &mut Scanner, field: &str, quantity: Option<Element<'a>>) -> Option<Cow<'a, str>> {
    let unit = quantity?.attribute("unitCode")?;
    scanner.mark(field, quantity?);
    Some(unit)
}

/// Finds the lines whose values are readable one by one, but odd or unusable together.
pub(super) fn inspect(scanner: &mut Scanner, lines: &[Element], invoice: &Invoice) -> Vec<String> {
    let mut warnings = Vec::new();
    for (index, (item, line)) in invoice.items.iter().zip(lines).enumerate() {
        match judge_line(invoice, item) {
            Err(_) => {
                scanner.problem(format_args!("items[{index}]"), *line, "overflows: quantity × price is too large")
            }
            Ok(Some(arithmetic)) if arithmetic.verdict == Verdict::PricePerUnit => warnings.push(format!(
                "items[{index}].base_quantity repeats another value of the line, but the price is for one unit; \
                 the stated line total is kept"
            )),
            Ok(_) => {}
        }
        if let Some(currency) = &item.price_currency {
            warnings.push(format!(
                "items[{index}].unit_price is in {currency}, not the invoice's currency; the line total is used instead"
            ));
        }
    }
    warnings
}

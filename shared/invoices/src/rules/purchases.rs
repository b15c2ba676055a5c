//! Divides an invoice's spend and overcharge among its lines.

use rust_decimal::Decimal;

use super::{Case, Findings};
use crate::ledger::Purchase;
use crate::money::accumulate;
use crate::product::KeyKind;
use crate::{Direction, InvoiceMatches, Item, LineMatch, Purpose, SourceId};

const LONGEST_NAME: usize = 100;

/// They add up to the invoice's figures, because the last holds whatever belongs to no line.
pub(super) fn of(case: &Case, matches: &InvoiceMatches, findings: &Findings) -> Vec<Purchase> {
    let invoice = case.invoice;
    if invoice.purpose == Some(Purpose::Prepayment) {
        return Vec::new();
    }
    let mut overcharges = vec![Decimal::ZERO; invoice.items.len()];
    for exception in findings.exceptions.iter().filter(|one| one.rule.is_overcharge() && !findings.overcharge.is_zero())
    {
        if let Some((line, amount)) = exception.line().zip(exception.amount) {
            accumulate(&mut overcharges[line], amount);
        }
    }
    let is_reversed =
        invoice.direction() == Direction::Credit && case.stated_net().is_ok_and(|net| net > Decimal::ZERO);
    let mut rest = Purchase { amount: findings.spend, overcharge: findings.overcharge, ..Purchase::default() };
    let mut purchases = Vec::with_capacity(invoice.items.len());
    for ((item, matched), overcharge) in
        invoice.items.iter().zip(matches).zip(overcharges).filter(|((item, _), _)| !item.informative)
    {
        let stated = item.line_total.unwrap_or_default();
        let net = case.precision.round(invoice.without_tax(stated, item.tax_percent).unwrap_or(stated));
        let amount = if is_reversed { -net } else { net };
        accumulate(&mut rest.amount, -amount);
        accumulate(&mut rest.overcharge, -overcharge);
        let group = if let LineMatch::Product(product) = matched { product.group.clone() } else { None };
        let place = SourceId::split(&item.source_id).map(|(_, place)| place.to_owned());
        purchases.push(Purchase { product: Some(name(item, matched)), group, amount, overcharge, place });
    }
    purchases.extend((!rest.amount.is_zero() || !rest.overcharge.is_zero()).then_some(rest));
    purchases
}

fn name(item: &Item, matched: &LineMatch) -> String {
    let own = item.matched_code.as_ref().or(item.product_code.as_ref());
    let name = match matched {
        LineMatch::Product(product) if let Some(code) = &product.code => own
            .filter(|own| KeyKind::Code.normalise(own).as_ref() == Some(code))
            .map_or_else(|| code.to_uppercase(), String::clone),
        _ => own.or(item.description.as_ref()).cloned().unwrap_or_else(|| "(unnamed)".into()),
    };
    if name.len() > LONGEST_NAME { name.chars().take(LONGEST_NAME).collect() } else { name }
}

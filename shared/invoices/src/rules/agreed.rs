//! Chooses the agreed price of a line.

use rust_decimal::Decimal;

use super::exchange::{self, Rate};
use super::{Case, Findings};
use crate::money::{OutOfRange, calc};
use crate::unit::Conversion;
use crate::{Item, Price, ProductMatch, SourceId};

/// What a line's quantity may cost, in the invoice's currency.
pub(super) struct Agreed {
    pub amount: Decimal,
    /// The amount with the contract's tolerance, and with the rounding of a price that had to be derived.
    pub ceiling: Decimal,
    pub sources: Vec<SourceId>,
}

pub(super) enum NoPrice {
    ForDate(SourceId),
    ForUnit {
        unit: String,
        source: SourceId,
    },
    ForCurrency,
    /// No tier is reached, the catalog gives no price, or only a lapsed contract does.
    AtAll,
    /// Rows without codes share a description, and may be different products.
    ForOneProduct,
    OutOfRange,
}

impl From<OutOfRange> for NoPrice {
    fn from(_: OutOfRange) -> Self {
        NoPrice::OutOfRange
    }
}

struct Candidate<'a> {
    price: &'a Price,
    /// The line's quantity in the price's unit.
    quantity: Decimal,
    rate: Rate,
}

pub(super) fn find(
    case: &Case,
    item: &Item,
    quantity: Decimal,
    product: &ProductMatch,
    findings: &mut Findings,
) -> Result<Agreed, NoPrice> {
    let contracted = case.contract.zip(product.code.as_ref()).and_then(|(contract, code)| contract.prices.get(code));
    let (current, lapsed): (Vec<&Price>, Vec<&Price>) =
        contracted.into_iter().flatten().partition(|price| price.period.contains(case.invoice.issue_date));
    // A contract price without a unit is in the catalog's.
    let catalog_units = || product.prices.iter().filter_map(|price| price.unit.as_deref());
    let convertible = catalog_units().find(|unit| Conversion::between(item.unit.as_deref(), Some(unit)).is_some());
    let catalog_unit = convertible.or(catalog_units().next());

    let mut chosen = candidates(case, item, quantity, &current, catalog_unit)?;
    let mut discount = None;
    if chosen.is_empty() {
        chosen = candidates(case, item, quantity, &product.prices.iter().collect::<Vec<_>>(), None)?;
        discount = case.contract.and_then(|contract| Some((contract.discount_percent?, contract)));
        discount = discount.filter(|(percent, _)| !percent.is_zero());
    }
    let mut options = Vec::new();
    for candidate in chosen {
        let mut agreed = cost(case, &candidate, discount.map(|(percent, _)| percent))?;
        agreed.sources.extend(discount.map(|(_, contract)| contract.cite("discount_percent")));
        options.push(agreed);
    }
    options.sort_by_key(|option| std::cmp::Reverse(option.amount));
    if let [highest, .., lowest] = &options[..]
        && highest.amount != lowest.amount
    {
        if product.code.is_none() {
            return Err(NoPrice::ForOneProduct);
        }
        let (highest, lowest) = (&highest.sources[0], &lowest.sources[0]);
        findings.warnings.insert(format!("{lowest} and {highest} give one product two prices; the higher was used"));
    }
    let for_other_dates = product.lapsed.as_ref().or(lapsed.last().map(|price| &price.source_id));
    let for_other_dates = for_other_dates.filter(|_| current.is_empty() && product.prices.is_empty()).cloned();
    options.into_iter().next().ok_or_else(|| for_other_dates.map_or(NoPrice::AtAll, NoPrice::ForDate))
}

/// The prices that fit the line best: in its currency, from the latest date, and of the highest tier reached.
fn candidates<'a>(
    case: &Case,
    item: &Item,
    quantity: Decimal,
    prices: &[&'a Price],
    default_unit: Option<&str>,
) -> Result<Vec<Candidate<'a>>, NoPrice> {
    let (mut fitting, mut obstacle) = (Vec::new(), None);
    for price in prices {
        let unit = price.unit.as_deref().or(default_unit);
        let Some(conversion) = Conversion::between(item.unit.as_deref(), unit) else {
            let (unit, source) = (unit.unwrap_or_default().to_owned(), price.source_id.clone());
            obstacle.get_or_insert(NoPrice::ForUnit { unit, source });
            continue;
        };
        match exchange::rate(case, price.currency.as_ref()) {
            Some(rate) => fitting.push(Candidate { price, quantity: conversion.apply(quantity).get()?, rate }),
            None => obstacle = Some(NoPrice::ForCurrency),
        }
    }
    if let Some(obstacle) = obstacle.filter(|_| fitting.is_empty()) {
        return Err(obstacle);
    }
    fitting.retain(|candidate| candidate.price.min_quantity.is_none_or(|floor| floor <= candidate.quantity));
    let fit = |Candidate { price, rate, quantity: own }: &Candidate| {
        (rate.sources.is_empty(), *own == quantity, price.min_quantity.unwrap_or(Decimal::ONE), price.period.from)
    };
    let best = fitting.iter().map(fit).max();
    fitting.retain(|candidate| Some(fit(candidate)) == best);
    Ok(fitting)
}

fn cost(case: &Case, candidate: &Candidate, discount_percent: Option<Decimal>) -> Result<Agreed, OutOfRange> {
    let Candidate { price, quantity, rate } = candidate;
    let listed = calc(price.amount);
    let exact = rate.apply(discount_percent.map_or(listed, |percent| listed - listed.percent(percent))).get()?;
    // A supplier has to round 10.01 less 5% to print it. A price that is stated as it applies stays as it is.
    let rounded = case.precision.of_printed(price.amount).round(exact);
    let extend = |unit_price| calc(unit_price) * *quantity / price.base_quantity.unwrap_or(Decimal::ONE);
    let tolerance = case.contract.and_then(|contract| contract.price_tolerance_percent).unwrap_or_default();
    let amount = extend(exact).get()?;
    Ok(Agreed {
        amount,
        ceiling: extend(rounded).get()?.max((calc(amount) + calc(amount).percent(tolerance)).get()?),
        sources: [&price.source_id].into_iter().chain(&rate.sources).cloned().collect(),
    })
}

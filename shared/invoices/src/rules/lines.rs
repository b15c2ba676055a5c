//! Each line's arithmetic and price.

use std::collections::HashMap;

use rust_decimal::Decimal;
use vouch_documents::{fold, quote};

use super::agreed::{self, NoPrice};
use super::{Case, Findings};
use crate::arithmetic::{LineArithmetic, Verdict, judge_line};
use crate::money::{Calc, OutOfRange, accumulate, calc, distance};
use crate::{Exception, InvoiceMatches, Item, LineMatch, MatchedBy, ProductMatch, Rule, TaxIncluded, UncheckedReason};

/// A negative line with one of these in its description is a discount on the other lines.
const DISCOUNT_WORDS: [&str; 10] =
    ["discount", "rebate", "rabat", "nachlass", "remise", "korting", "descuento", "sconto", "iskonto", "indirim"];

struct Line<'a> {
    case: &'a Case<'a>,
    index: usize,
    item: &'a Item,
    arithmetic: Option<LineArithmetic>,
}

pub(super) fn check(case: &Case, matches: &InvoiceMatches, is_convertible: bool, findings: &mut Findings) {
    let discounts = Discounts::of(case, matches);
    for (index, (item, matched)) in case.invoice.items.iter().zip(matches).enumerate() {
        if item.informative {
            continue;
        }
        let line = Line { case, index, item, arithmetic: judge_line(case.invoice, item).ok().flatten() };
        let amount = item.line_total.or(line.arithmetic.map(|arithmetic| arithmetic.computed)).unwrap_or_default();
        let is_return = amount < Decimal::ZERO || item.quantity.is_some_and(|quantity| quantity < Decimal::ZERO);
        if case.is_purchase() && !is_return {
            match line.check_price(matched, &discounts, is_convertible, findings) {
                Ok(()) => &mut findings.checked,
                Err(reason) => findings.unchecked.entry(reason).or_default(),
            }
            .count(case.precision.round(case.invoice.without_tax(amount, item.tax_percent).unwrap_or(amount)));
        }
        line.check_total(findings);
    }
    if case.is_purchase() && case.invoice.items.is_empty() {
        findings.unchecked.entry(UncheckedReason::NoLines).or_default().amount = findings.spend;
    }
}

impl Line<'_> {
    fn raise<'f>(&self, findings: &'f mut Findings, rule: Rule, field: &str, message: String) -> &'f mut Exception {
        let path = format!("items[{}].{field}", self.index);
        let exception = self.case.raise(findings, rule, path, self.item.source_id.clone(), message);
        exception.product_code = self.item.matched_code.clone().or_else(|| self.item.product_code.clone());
        exception
    }

    fn check_total(&self, findings: &mut Findings) {
        let (Some(LineArithmetic { verdict: Verdict::Mismatch, computed }), Some(stated)) =
            (self.arithmetic, self.item.line_total)
        else {
            return;
        };
        let computed = self.case.precision.round(computed);
        let message = format!("the line total is {stated}, but quantity and price give {computed}");
        let amount = self.case.precision.round(stated.saturating_sub(computed));
        self.raise(findings, Rule::LineTotalMismatch, "line_total", message)
            .comparing(computed, stated)
            .costing(amount);
    }

    fn check_price(
        &self,
        matched: &LineMatch,
        discounts: &Discounts,
        is_convertible: bool,
        findings: &mut Findings,
    ) -> Result<(), UncheckedReason> {
        let product = self.product(matched, findings)?;
        if !is_convertible {
            return Err(UncheckedReason::NoExchangeRate);
        }
        let quantity = self.item.quantity.filter(|quantity| !quantity.is_zero());
        let (quantity, billed) = quantity.zip(self.billed()).ok_or(UncheckedReason::IncompleteLine)?;
        let agreed = agreed::find(self.case, self.item, quantity, product, findings)
            .map_err(|obstacle| self.explain(obstacle, findings))?;

        let precision = self.case.precision;
        let (discount, discounts_rounded) = discounts.share(self.item, billed);
        let billed = self.case.invoice.without_tax((calc(billed) - discount).get()?, self.item.tax_percent);
        let billed = billed.ok_or(UncheckedReason::IncompleteLine)?;
        let is_from_total = self.arithmetic.is_none_or(|arithmetic| arithmetic.verdict == Verdict::RoundedPrice);
        let rounded_parts =
            self.item.allowances.len() + self.item.charges.len() + discounts_rounded + usize::from(is_from_total);
        // A price with tax is the agreed one, raised and then rounded.
        let rounded_prices = match self.case.invoice.tax_included {
            Some(TaxIncluded::Prices) => calc(quantity) / self.item.base_quantity.unwrap_or(Decimal::ONE),
            Some(TaxIncluded::LineTotals) | None => calc(Decimal::ZERO),
        };
        let limit = ((rounded_prices + Decimal::from(rounded_parts)) * precision.half_step() + agreed.ceiling).get()?;
        let excess = precision.round((calc(billed) - agreed.amount).get()?);
        if billed <= limit || excess.is_zero() {
            return Ok(());
        }
        let per_unit = |amount| (calc(amount) / quantity).get().map(|price| precision.show_price(price));
        let billed = if self.case.invoice.tax_included.is_some() { precision.round(billed) } else { billed };
        let (expected, actual) = (per_unit(agreed.amount)?, per_unit(billed)?);
        let how = match (product.by, &product.code) {
            (MatchedBy::Description, _) => ", matched by its description".into(),
            (MatchedBy::Memory, Some(code)) => {
                format!(", matched to {} as a person did before", quote(&code.to_uppercase()))
            }
            (MatchedBy::Model, Some(code)) => format!(", matched to {} by a model", quote(&code.to_uppercase())),
            _ => String::new(),
        };
        let message = format!("{quantity} billed at {actual}, agreed at {expected}{how}");
        let exception = self.raise(findings, Rule::PriceAboveAgreed, "unit_price", message);
        if exception.product_code.is_none() || matches!(product.by, MatchedBy::Memory | MatchedBy::Model) {
            exception.product_code = product.code.as_ref().map(|code| code.to_uppercase());
        }
        exception.comparing(expected, actual).costing(excess).citing(agreed.sources).citing(product.remembered.clone());
        Ok(())
    }

    fn product<'m>(
        &self,
        matched: &'m LineMatch,
        findings: &mut Findings,
    ) -> Result<&'m ProductMatch, UncheckedReason> {
        let supplier = &self.case.supplier;
        match (matched, &self.item.product_code) {
            (LineMatch::Product(product), _) => {
                findings.remembered.extend(product.remembered.clone());
                findings.product_groups.extend(product.group.clone());
                Ok(product)
            }
            _ if !supplier.has_prices() => Err(UncheckedReason::NoPrices),
            (LineMatch::Ambiguous | LineMatch::Doubtful(_), None) => Err(UncheckedReason::AmbiguousProduct),
            (LineMatch::Unmatched, None) => Err(UncheckedReason::NoProductCode),
            (_, Some(code)) => {
                let message = format!("the supplier's prices have no product {}", quote(code));
                self.raise(findings, Rule::UnknownProduct, "product_code", message).actual = Some(code.clone());
                Err(UncheckedReason::UnknownProduct)
            }
        }
    }

    /// What the line's price makes of its quantity. A wrong line total is a finding of its own, and not in here.
    fn billed(&self) -> Option<Decimal> {
        let Some(LineArithmetic { verdict, computed }) = self.arithmetic else {
            return self.item.line_total.filter(|_| self.item.base_quantity.is_some_and(|base| base > Decimal::ZERO));
        };
        let stated = self.item.line_total.unwrap_or(computed);
        Some(match verdict {
            Verdict::RoundedPrice => stated,
            Verdict::Agrees if distance(stated, computed) > self.case.precision.half_step() => stated.min(computed),
            _ => computed,
        })
    }

    fn explain(&self, obstacle: NoPrice, findings: &mut Findings) -> UncheckedReason {
        match obstacle {
            NoPrice::ForDate(source) => {
                if let Some(date) = self.case.invoice.issue_date {
                    let message = format!("the product has prices, but none for {date}");
                    self.raise(findings, Rule::NoValidPrice, "unit_price", message).citing([source]);
                }
                UncheckedReason::NoValidPrice
            }
            NoPrice::ForUnit { unit, source } => {
                let billed = self.item.unit.as_deref().unwrap_or_default();
                let message = format!("billed in {}, but priced in {}", quote(billed), quote(&unit));
                self.raise(findings, Rule::UnitMismatch, "unit", message).comparing(unit, billed).citing([source]);
                UncheckedReason::UnitMismatch
            }
            NoPrice::ForCurrency => UncheckedReason::NoExchangeRate,
            NoPrice::AtAll => UncheckedReason::NoValidPrice,
            NoPrice::ForOneProduct => UncheckedReason::AmbiguousProduct,
            NoPrice::OutOfRange => UncheckedReason::IncompleteLine,
        }
    }
}

impl From<OutOfRange> for UncheckedReason {
    fn from(_: OutOfRange) -> Self {
        UncheckedReason::IncompleteLine
    }
}

#[derive(Default)]
struct Pool {
    discount: Decimal,
    parts: usize,
    lines: Decimal,
}

/// Document-level discounts, by the tax rate of the lines that they are on. `None` is for those on all lines.
struct Discounts(HashMap<Option<Decimal>, Pool>);

impl Discounts {
    fn of(case: &Case, matches: &InvoiceMatches) -> Discounts {
        let invoice = case.invoice;
        let mut given: Vec<(Option<Decimal>, Decimal)> = match &invoice.allowances[..] {
            _ if invoice.repeats_line_allowances => Vec::new(),
            [] => invoice.allowance_total.map(|total| (None, total)).into_iter().collect(),
            listed => listed.iter().map(|allowance| (allowance.tax_percent, allowance.amount)).collect(),
        };
        let mut pools: HashMap<Option<Decimal>, Pool> = HashMap::new();
        for (item, matched) in invoice.items.iter().zip(matches).filter(|(item, _)| !item.informative) {
            let total = item.line_total.unwrap_or_default();
            if total > Decimal::ZERO {
                for rate in [None].into_iter().chain(item.tax_percent.map(Some)) {
                    accumulate(&mut pools.entry(rate).or_default().lines, total);
                }
            } else if !matches!(matched, LineMatch::Product(_)) && is_discount(item) {
                given.push((item.tax_percent, -total));
            }
        }
        for (rate, amount) in given.into_iter().filter(|(_, amount)| *amount > Decimal::ZERO) {
            let rate = rate.filter(|_| pools.contains_key(&rate));
            let pool = pools.entry(rate).or_default();
            accumulate(&mut pool.discount, amount);
            pool.parts += 1;
        }
        pools.retain(|_, pool| pool.parts > 0 && !pool.lines.is_zero());
        Discounts(pools)
    }

    /// The line's share, and how many rounded amounts it comes from.
    fn share(&self, item: &Item, billed: Decimal) -> (Calc, usize) {
        let pools = || [None].into_iter().chain(item.tax_percent.map(Some)).filter_map(|rate| self.0.get(&rate));
        let weight = item.line_total.unwrap_or(billed);
        (pools().map(|pool| calc(pool.discount) * weight / pool.lines).sum(), pools().map(|pool| pool.parts).sum())
    }
}

fn is_discount(item: &Item) -> bool {
    let description = fold::letters(item.description.as_deref().unwrap_or_default());
    DISCOUNT_WORDS.iter().any(|word| description.contains(word))
}

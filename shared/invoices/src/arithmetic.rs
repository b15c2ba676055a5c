//! Whether a line's total follows from its own quantity and price.

use rust_decimal::Decimal;

use crate::money::{Calc, OutOfRange, calc, distance};
use crate::unit::Conversion;
use crate::{Invoice, Item, TaxIncluded};

/// Issuers round the parts of a line separately, which moves its total by up to this much.
const LINE_ROUNDING: Decimal = Decimal::from_parts(2, 0, 0, false, 2);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    /// The total is the computed amount, rounded.
    Agrees,
    /// The total comes from a price with more digits than were printed.
    RoundedPrice,
    /// The base quantity repeats the quantity or the price, though the price is for one unit.
    PricePerUnit,
    /// The total is before the line's discounts, which the document's totals subtract.
    BeforeAllowances,
    Mismatch,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct LineArithmetic {
    pub verdict: Verdict,
    /// Quantity × price, less allowances and plus charges, unrounded.
    pub computed: Decimal,
}

/// `None` when the line lacks a value that the calculation needs.
pub(crate) fn judge_line(invoice: &Invoice, item: &Item) -> Result<Option<LineArithmetic>, OutOfRange> {
    let (Some(quantity), Some(price), Some(base)) = (item.quantity, item.unit_price, item.base_quantity) else {
        return Ok(None);
    };
    if base <= Decimal::ZERO || item.price_currency.is_some() {
        return Ok(None);
    }
    let precision = invoice.precision();
    let allowances: Calc = item.allowances.iter().copied().sum();
    let charges: Calc = item.charges.iter().copied().sum();
    let tax_percent = item.tax_percent.filter(|_| invoice.tax_included == Some(TaxIncluded::LineTotals));
    let judge = |quantity: Calc, base: Decimal, allowances: Calc| {
        let priced = quantity * price / base - allowances + charges;
        let computed = tax_percent.map_or(priced, |percent| priced + priced.percent(percent)).get()?;
        let gap = item.line_total.map_or(Decimal::ZERO, |total| distance(total, computed));
        let hidden_digits = || (quantity * precision.of_printed(price).half_step() / base).get();
        let verdict = if gap <= LINE_ROUNDING.max(precision.half_step()) {
            Verdict::Agrees
        } else if gap <= (calc(hidden_digits()?.abs()) + precision.half_step()).get()? {
            Verdict::RoundedPrice
        } else {
            Verdict::Mismatch
        };
        Ok(LineArithmetic { verdict, computed })
    };
    let fits = |line: &LineArithmetic| line.verdict != Verdict::Mismatch;

    let conversion = Conversion::between(item.unit.as_deref(), item.base_unit.as_deref());
    let priced_quantity = conversion.map_or(calc(quantity), |conversion| conversion.apply(quantity));
    let line = judge(priced_quantity, base, allowances)?;
    if fits(&line) {
        return Ok(Some(line));
    }
    if item.base_unit.is_some() {
        let unconverted = judge(calc(quantity), base, allowances).ok().filter(fits);
        if unconverted.is_some() || conversion.is_none() {
            return Ok(unconverted);
        }
    }
    if (base == quantity.abs() || base == price)
        && let Some(per_unit) = judge(calc(quantity), Decimal::ONE, allowances).ok().filter(fits)
    {
        return Ok(Some(LineArithmetic { verdict: Verdict::PricePerUnit, ..per_unit }));
    }
    if invoice.repeats_line_allowances && fits(&judge(priced_quantity, base, calc(Decimal::ZERO))?) {
        return Ok(Some(LineArithmetic { verdict: Verdict::BeforeAllowances, ..line }));
    }
    Ok(Some(line))
}

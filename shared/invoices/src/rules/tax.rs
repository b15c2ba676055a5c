//! Whether the stated tax follows from its bases and rates.

use rust_decimal::Decimal;

use super::{Case, Findings};
use crate::money::{Calc, OutOfRange, calc, distance};
use crate::{Currency, Invoice, Rule, Tax, TaxTreatment};

pub(super) fn check(case: &Case, findings: &mut Findings) -> Result<(), OutOfRange> {
    let invoice = case.invoice;
    let Some(stated) = invoice.tax_total else { return Ok(()) };
    let Some(computed) = computed(case)? else { return Ok(()) };
    for deduction in deductions(invoice)?.into_iter().chain([sum_of(invoice, TaxTreatment::Exempt).get()?]) {
        if distance(stated, (calc(computed) - deduction).get()?) <= tolerance(case)? {
            return Ok(());
        }
    }
    let computed = case.precision.round(computed);
    let message = format!("the tax is {stated}, but its bases and rates give {computed}");
    case.raise_on_field(findings, Rule::TaxMismatch, "tax_total", message)
        .comparing(computed, stated)
        .costing(case.precision.round((calc(stated) - computed).get()?))
        .citing(invoice.taxes.iter().take(10).map(|tax| tax.source_id.clone()));
    Ok(())
}

/// Tax may be rounded on each line, and in some currencies to the smallest coin.
fn tolerance(case: &Case) -> Result<Decimal, OutOfRange> {
    let invoice = case.invoice;
    let parts = invoice.items.len() + invoice.allowances.len() + invoice.charges.len() + invoice.taxes.len();
    let coin = Currency::smallest_coin(invoice.currency.as_ref());
    let is_in_coins = invoice.tax_total.is_some_and(|total| total.checked_rem(coin) == Some(Decimal::ZERO));
    let by_coin = if is_in_coins { coin / Decimal::TWO } else { Decimal::ZERO };
    (calc(case.precision.half_step()) * Decimal::from(parts.max(2)) + by_coin).get()
}

/// The tax before anything is withheld. `None` if the invoice does not say enough.
pub(super) fn computed(case: &Case) -> Result<Option<Decimal>, OutOfRange> {
    let invoice = case.invoice;
    let parts: Option<Vec<Calc>> = if !invoice.taxes.is_empty() {
        invoice.taxes.iter().map(|tax| of_entry(case, tax)).collect()
    } else if invoice.items.is_empty() || invoice.allowance_total.or(invoice.charge_total).is_some() {
        None
    } else {
        let lines = invoice.billed_items().map(|item| Some(calc(item.line_total?).percent(item.tax_percent?)));
        let allowances = invoice.allowances.iter().map(|one| Some(calc(-one.amount).percent(one.tax_percent?)));
        let charges = invoice.charges.iter().map(|one| Some(calc(one.amount).percent(one.tax_percent?)));
        lines.chain(allowances).chain(charges).collect()
    };
    parts.map(|parts| parts.into_iter().sum::<Calc>().get()).transpose()
}

fn of_entry(case: &Case, tax: &Tax) -> Option<Calc> {
    // Under these the base and the rate are information, and the amount does not follow from them.
    let is_informative = match tax.treatment {
        Some(TaxTreatment::Included | TaxTreatment::Withheld) => true,
        Some(TaxTreatment::Exempt) => tax.amount.is_none_or(|amount| amount.is_zero()),
        None => false,
    };
    match tax.base.zip(tax.percent).filter(|_| !is_informative) {
        Some((base, percent)) => Some(calc(case.precision.round(calc(base).percent(percent).get().ok()?))),
        None => tax.amount.map(calc),
    }
}

pub(super) fn sum_of(invoice: &Invoice, treatment: TaxTreatment) -> Calc {
    invoice.taxes.iter().filter(|tax| tax.treatment == Some(treatment)).filter_map(|tax| tax.amount).sum()
}

/// What a total may leave out, starting with nothing. Issuers differ on whether it is net of withholding.
pub(super) fn deductions(invoice: &Invoice) -> Result<[Decimal; 4], OutOfRange> {
    let listed = sum_of(invoice, TaxTreatment::Withheld);
    Ok([Decimal::ZERO, invoice.withheld_tax.unwrap_or_default(), listed.get()?, (listed + listed).get()?])
}

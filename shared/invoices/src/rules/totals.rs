//! Whether the grand total follows from the stated lines, discounts, charges and tax.

use rust_decimal::Decimal;

use super::{Case, Findings, tax};
use crate::money::{Calc, OutOfRange, calc, distance};
use crate::{Adjustment, Invoice, Rule, TaxTreatment};

pub(super) fn check(case: &Case, findings: &mut Findings) -> Result<(), OutOfRange> {
    let invoice = case.invoice;
    let settled = calc(invoice.rounding.unwrap_or_default()) - invoice.prepaid.unwrap_or_default();
    let (field, stated) = match (invoice.grand_total, invoice.amount_due) {
        (Some(grand), _) => ("grand_total", grand),
        (None, Some(due)) => ("amount_due", (calc(due) - settled).get()?),
        (None, None) => return Ok(()),
    };
    let (nets, taxes) = (possible_nets(case)?, possible_taxes(case)?);
    let (Some(net), Some(tax)) = (nets.first(), taxes.first()) else { return Ok(()) };
    let is_near = |total: Calc, stated| total.get().is_ok_and(|total| distance(total, stated) <= case.precision.step());

    // Older UBL puts the rounding amount inside the grand total.
    let roundings = [Decimal::ZERO, invoice.rounding.unwrap_or_default()];
    let adds_up = |net: &Decimal| {
        taxes.iter().any(|tax| roundings.iter().any(|rounding| is_near(calc(*net) + *tax + *rounding, stated)))
    };
    if !nets.iter().any(adds_up) {
        let computed = case.precision.round((calc(*net) + *tax).get()?);
        let message = format!("the total is {stated}, but lines, discounts, charges and tax add up to {computed}");
        case.raise(findings, Rule::GrandTotalMismatch, "grand_total".into(), case.cite_field(field), message)
            .comparing(computed, stated)
            .costing(case.precision.round((calc(stated) - computed).get()?));
    } else if let Some(due) = invoice.amount_due.filter(|_| case.is_purchase()) {
        let most = (calc(stated) + settled).get()?.max((calc(stated) - invoice.prepaid.unwrap_or_default()).get()?);
        if due > most && !is_near(calc(most), due) {
            case.warn(findings, format_args!("the amount due is {due}, but the total less prepayment is {most}"));
        }
    }
    Ok(())
}

/// The net totals that an honest issuer could arrive at. The first is the standard one.
fn possible_nets(case: &Case) -> Result<Vec<Decimal>, OutOfRange> {
    let invoice = case.invoice;
    let line_sum = match invoice.billed_items().map(|item| item.line_total).collect::<Option<Vec<_>>>() {
        Some(totals) if !totals.is_empty() => totals.into_iter().sum::<Calc>().get()?,
        Some(_) => return Ok(invoice.net_total.into_iter().collect()),
        None => return Ok(Vec::new()),
    };
    // The stated sum may be that of the lines before they were rounded.
    let drift = (calc(case.precision.half_step()) * Decimal::from(invoice.items.len())).get()?;
    let stated_sum = invoice.lines_total.filter(|stated| distance(*stated, line_sum) <= drift);

    let total = |listed: &[Adjustment], stated: Option<Decimal>| match listed {
        [] => calc(stated.unwrap_or_default()),
        listed => listed.iter().map(|adjustment| adjustment.amount).sum(),
    };
    let (allowances, charges) =
        (total(&invoice.allowances, invoice.allowance_total), total(&invoice.charges, invoice.charge_total));
    let mut nets = Vec::new();
    for lines in [line_sum].into_iter().chain(stated_sum) {
        if invoice.repeats_line_allowances {
            nets.push((calc(lines) + charges).get()?);
        }
        nets.push((calc(lines) - allowances + charges).get()?);
    }
    if let Some(stated) = invoice.net_total.filter(|_| invoice.repeats_line_allowances) {
        nets.sort_by_key(|net| distance(*net, stated));
    }
    Ok(nets)
}

/// The tax that the grand total may hold. The first is the standard one.
fn possible_taxes(case: &Case) -> Result<Vec<Decimal>, OutOfRange> {
    let invoice: &Invoice = case.invoice;
    let breakdown = invoice.taxes.iter().filter_map(|tax| tax.amount).sum::<Calc>().get()?;
    let stated = invoice.tax_total.unwrap_or(breakdown);
    let mut taxes = Vec::new();
    for deduction in tax::deductions(invoice)? {
        taxes.extend([(calc(stated) - deduction).get()?, (calc(stated) + deduction).get()?]);
    }
    for uncharged in [TaxTreatment::Included, TaxTreatment::Exempt] {
        taxes.push((calc(stated) - tax::sum_of(invoice, uncharged)).get()?);
    }
    // A total that holds the right tax is right, and a wrong tax figure beside it has its own finding.
    taxes.extend(tax::computed(case)?);
    Ok(taxes)
}

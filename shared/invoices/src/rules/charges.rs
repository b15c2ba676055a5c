//! Document-level charges against those that the contract allows.

use rust_decimal::Decimal;
use vouch_documents::{fold, quote};

use super::{Case, Findings, exchange};
use crate::money::{OutOfRange, calc};
use crate::{Adjustment, Rule};

/// The kinds of charge that go by many names: their UNTDID 7161 codes, and how their folded names begin.
const KINDS: [(&[&str], &str); 4] = [
    (
        &["FC", "DL", "SAA", "ADK"],
        "freight shipping shipment deliver transport carriage postage logisti fracht versand liefer porto port \
         livraison vracht verzend bezorg flete envio spedizion trasport nakliye navlun kargo tasima frakt fragt",
    ),
    (&["ABL", "PC"], "packag packing verpack emballag verpakking embalaje imballa ambalaj paketleme"),
    (&["IN"], "insurance versicherung transportversicherung assurance verzekering seguro assicurazion sigorta"),
    (&["HD"], "handling bearbeitung manutention behandeling manipulacion ellecleme"),
];

fn kinds(name: &str, code: &str) -> Vec<usize> {
    let words = fold::words(name);
    let is_named = |stems: &str| stems.split(' ').any(|stem| words.iter().any(|word| word.starts_with(stem)));
    let fits =
        |kind: &usize| KINDS[*kind].0.iter().any(|own| own.eq_ignore_ascii_case(code)) || is_named(KINDS[*kind].1);
    (0..KINDS.len()).filter(fits).collect()
}

/// In doubt a charge is covered, so that the excess is never overstated.
fn is_covered(charge: &Adjustment, allowed_name: &str) -> bool {
    let (reason, code) = (charge.reason.as_deref().unwrap_or(""), charge.reason_code.as_deref().unwrap_or(""));
    let (own_words, allowed_words) = (fold::words(reason), fold::words(allowed_name));
    let allowed_kinds = kinds(allowed_name, allowed_name);
    (reason.is_empty() && code.is_empty())
        || code.eq_ignore_ascii_case(allowed_name)
        || fold::compact(reason).contains(&fold::compact(allowed_name))
        || (!own_words.is_empty() && own_words.iter().all(|word| allowed_words.contains(word)))
        || kinds(reason, code).iter().any(|kind| allowed_kinds.contains(kind))
}

pub(super) fn check(case: &Case, findings: &mut Findings) -> Result<(), OutOfRange> {
    let Some(contract) = case.contract else { return Ok(()) };
    let (Some(allowed), Some(rate)) = (&contract.allowed_charges, exchange::rate(case, None)) else { return Ok(()) };
    // Two freight charges on one invoice share one allowance.
    let mut left = Vec::new();
    for limit in allowed {
        left.push(case.precision.round(rate.apply(calc(limit.amount)).get()?));
    }
    for (index, charge) in case.invoice.charges.iter().enumerate() {
        // Of several rates, the highest never overstates the net amount.
        let percent = charge.tax_percent.or(case.invoice.taxes.iter().filter_map(|tax| tax.percent).max());
        let Some(net) = case.invoice.without_tax(charge.amount, percent) else { continue };
        let net = if net == charge.amount { charge.amount } else { case.precision.round(net) };
        let (mut excess, mut sources) = (net.max(Decimal::ZERO), Vec::new());
        for (limit, left) in allowed.iter().zip(&mut left).filter(|(limit, _)| is_covered(charge, &limit.name)) {
            let used = excess.min(*left);
            (excess, *left) = (excess - used, *left - used);
            sources.push(limit.source_id.clone());
        }
        let (expected, excess) = (case.precision.round(net - excess), case.precision.round(excess));
        if excess.is_zero() {
            continue;
        }
        if sources.is_empty() {
            sources.push(contract.cite("allowed_charges"));
        }
        let name = charge.reason.as_ref().or(charge.reason_code.as_ref()).map_or("a charge".into(), |name| quote(name));
        let message = format!("{name} is {net}, of which the contract allows {expected}");
        case.raise(findings, Rule::ChargeNotAgreed, format!("charges[{index}]"), charge.source_id.clone(), message)
            .comparing(expected, net)
            .costing(excess)
            .citing(sources.into_iter().chain(rate.sources.clone()));
    }
    Ok(())
}

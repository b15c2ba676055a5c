//! Reads the tax total and its breakdown.

use vouch_documents::xml::Element;

use super::scanner::{Scanner, all, currency_of, first};
use crate::money::Calc;
use crate::read::Part;
use crate::{Invoice, Method, Tax, TaxTreatment};

/// UNTDID 5305 categories in which the seller charges no tax.
const EXEMPT_CATEGORIES: [&str; 6] = ["AE", "E", "G", "K", "O", "Z"];
/// UBL-TR tax types that are kept back from the payment: stopaj and tevkifat.
const WITHHELD_TYPES: [&str; 4] = ["0003", "0011", "4171", "9015"];
/// UBL-TR reason codes for özel matrah.
const INCLUDED_REASONS: std::ops::Range<u16> = 801..900;

pub(super) fn read(scanner: &mut Scanner, settlement: Element, type_code: &str, invoice: &mut Invoice) {
    let syntax = scanner.syntax;
    let amount_of = |total| if syntax.method == Method::Ubl { first(total, syntax.tax.amount) } else { Some(total) };
    // A second total gives the same tax in the seller's accounting currency.
    let mut totals = all(settlement, syntax.payment.tax_totals);
    totals.retain(|total| amount_of(*total).and_then(currency_of).is_none_or(|own| invoice.currency == Some(own)));
    let total = totals.iter().find(|total| total.find("TaxSubtotal").is_some()).or(totals.first()).copied();
    invoice.tax_total = scanner.number("tax_total", total.and_then(amount_of));

    let entries = if syntax.method == Method::Ubl {
        totals.iter().flat_map(|total| total.find_all("TaxSubtotal")).collect()
    } else {
        settlement.find_all("ApplicableTradeTax")
    };
    for (index, entry) in entries.into_iter().enumerate() {
        let is_foreign = first(entry, syntax.tax.amount)
            .and_then(currency_of)
            .is_some_and(|own| invoice.currency.as_ref() != Some(&own));
        let tax = scanner.within(Part::Tax, index, entry, |scanner, source_id| Tax {
            base: scanner.number("base", first(entry, syntax.tax.base)),
            percent: scanner.number("percent", first(entry, syntax.tax.percent)),
            amount: scanner.number("amount", first(entry, syntax.tax.amount)),
            treatment: treatment(scanner, entry, type_code),
            source_id,
        });
        invoice.taxes.extend((!is_foreign).then_some(tax));
    }

    let withheld = all(settlement, syntax.payment.withheld_tax);
    if !withheld.is_empty() {
        let amounts = withheld.into_iter().filter_map(|amount| scanner.number("withheld_tax", Some(amount)));
        invoice.withheld_tax = amounts.sum::<Calc>().get().ok();
    }
}

fn treatment(scanner: &Scanner, entry: Element, type_code: &str) -> Option<TaxTreatment> {
    let paths = &scanner.syntax.tax;
    let text = |paths| first(entry, paths).map(Element::text).unwrap_or_default();
    let exemption = text(paths.exemption);
    if WITHHELD_TYPES.contains(&&*text(paths.type_code)) {
        Some(TaxTreatment::Withheld)
    } else if type_code == "ozelmatrah" || exemption.parse().is_ok_and(|code| INCLUDED_REASONS.contains(&code)) {
        Some(TaxTreatment::Included)
    } else if !exemption.is_empty() || EXEMPT_CATEGORIES.contains(&&*text(paths.category)) {
        Some(TaxTreatment::Exempt)
    } else {
        None
    }
}

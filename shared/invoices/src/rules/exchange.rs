//! Turns agreed amounts into the invoice's currency.

use rust_decimal::Decimal;

use super::{Case, Findings};
use crate::money::Calc;
use crate::{Currency, Rule, SourceId};

/// A fraction, so that dividing by a rate loses nothing before the last step.
#[derive(Clone)]
pub(super) struct Rate {
    times: Decimal,
    over: Decimal,
    /// Empty between a currency and itself.
    pub sources: Vec<SourceId>,
    is_stated_by_invoice: bool,
}

impl Rate {
    const PAR: Rate =
        Rate { times: Decimal::ONE, over: Decimal::ONE, sources: Vec::new(), is_stated_by_invoice: false };

    pub fn apply(&self, amount: Calc) -> Calc {
        if self.sources.is_empty() { amount } else { amount * self.times / self.over }
    }
}

/// The currency of amounts that do not name one, and where it is stated.
pub(super) fn agreed_currency<'a>(case: &Case<'a>) -> Option<(&'a Currency, SourceId)> {
    let of_contract = |contract: &'a crate::Contract| Some((contract.currency.as_ref()?, contract.cite("currency")));
    let of_catalogs = || {
        let listed = case.supplier.catalogs().flat_map(|(header, supplier)| {
            supplier.currencies.iter().map(move |currency| (currency, header, supplier.first_row))
        });
        let (currency, header, row) =
            listed.min_by_key(|(currency, ..)| Some(*currency) != case.invoice.currency.as_ref())?;
        Some((currency, header.document.cite_row(row)))
    };
    let of_lapsed_contract = || case.supplier.contracts.iter().copied().find_map(of_contract);
    case.contract.and_then(of_contract).or_else(of_catalogs).or_else(of_lapsed_contract)
}

/// From `currency`, or from the agreed currency, to the invoice's.
pub(super) fn rate(case: &Case, currency: Option<&Currency>) -> Option<Rate> {
    let billed = case.invoice.currency.as_ref()?;
    if currency == Some(billed) {
        return Some(Rate::PAR);
    }
    let agreed = agreed_currency(case).map(|(agreed, _)| agreed);
    let Some(currency) = currency.or(agreed).filter(|currency| *currency != billed) else { return Some(Rate::PAR) };

    let in_agreed_currency = |currency: &Currency| {
        if Some(currency) == agreed {
            return Some((Decimal::ONE, None));
        }
        let rates = case.contract?.exchange_rates.iter();
        let valid = rates.filter(|rate| rate.currency == *currency && rate.period.contains(case.invoice.issue_date));
        valid.max_by_key(|rate| rate.period.from).map(|rate| (rate.rate, Some(rate.source_id.clone())))
    };
    if let Some(((times, one), (over, other))) = in_agreed_currency(currency).zip(in_agreed_currency(billed)) {
        return Some(Rate { times, over, sources: one.into_iter().chain(other).collect(), ..Rate::PAR });
    }
    case.invoice.exchange_rates.iter().find_map(|stated| {
        let rate = Rate { sources: vec![stated.source_id.clone()], is_stated_by_invoice: true, ..Rate::PAR };
        match (&stated.from, &stated.to) {
            pair if pair == (currency, billed) => Some(Rate { times: stated.rate, ..rate }),
            pair if pair == (billed, currency) => Some(Rate { over: stated.rate, ..rate }),
            _ => None,
        }
    })
}

/// Returns whether agreed amounts can be compared with this invoice's.
pub(super) fn check(case: &Case, findings: &mut Findings) -> bool {
    let Some(billed) = &case.invoice.currency else { return false };
    let Some((agreed, source)) = agreed_currency(case) else { return true };
    let Some(rate) = rate(case, Some(agreed)) else {
        let message = format!("billed in {billed}, but prices are agreed in {agreed} and there is no exchange rate");
        case.raise_on_field(findings, Rule::CurrencyMismatch, "currency", message)
            .comparing(agreed, billed)
            .citing([source]);
        return false;
    };
    if rate.is_stated_by_invoice {
        let text =
            format_args!("no exchange rate for {billed} is agreed, so the rate that the invoice states was used");
        case.warn(findings, text);
    }
    true
}

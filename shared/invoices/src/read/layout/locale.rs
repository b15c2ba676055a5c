//! Finds the currency, and what the parties' countries say where the document is silent.

use std::collections::{BTreeMap, BTreeSet};

use vouch_documents::fold;

use super::Draft;
use super::text::{Line, Spot};
use super::tokens::{Kind, Token};
use crate::Currency;
use crate::currency::CurrencyMark;
use crate::read::vocabulary::sense;

const EURO_COUNTRIES: &str = "AT BE CY DE EE EL ES FI FR HR IE IT LT LU LV MT NL PT SI SK";
const US_STATES: &str = "AL AK AZ AR CA CO CT DC DE FL GA HI ID IL IN IA KS KY LA ME MD MA MI MN MS MO MT NE NV NH NJ NM \
    NY NC ND OH OK OR PA RI SC SD TN TX UT VT VA WA WV WI WY";
/// Signs of a country whose `$` is not the American one.
const OTHER_DOLLARS: [&str; 14] = [
    "canada",
    "australia",
    "zealand",
    "singapore",
    "kong",
    "mexico",
    "argentina",
    "chile",
    "colombia",
    "taiwan",
    "gst",
    "hst",
    "abn",
    "rfc",
];

pub(super) struct Locale {
    /// Those of the VAT ids in the document.
    countries: BTreeSet<String>,
    has_us_address: bool,
}

impl Locale {
    pub fn of(lines: &[Line], vat_ids: impl Iterator<Item = String>) -> Locale {
        let is_us_place = |pair: &[Token]| {
            let zip = pair[1].text.trim_end_matches(',').split('-').next().unwrap_or_default();
            US_STATES.split(' ').any(|state| state == pair[0].text)
                && zip.len() == 5
                && zip.bytes().all(|byte| byte.is_ascii_digit())
        };
        // A German address puts its country before the postcode.
        let has_us_address =
            lines.iter().flat_map(|line| &line.cells).any(|cell| cell.tokens.windows(2).skip(1).any(is_us_place));
        let countries = vat_ids
            .filter_map(|id| Some(id.get(..2)?.to_owned()))
            .filter(|prefix| prefix.bytes().all(|byte| byte.is_ascii_uppercase()));
        Locale { countries: countries.collect(), has_us_address }
    }

    fn is_euro_area(&self) -> bool {
        !self.countries.is_empty()
            && !self.has_us_address
            && self.countries.iter().all(|country| EURO_COUNTRIES.split(' ').any(|own| own == country))
    }

    pub fn is_day_first(&self, currency: Option<&Currency>) -> Option<bool> {
        match currency?.as_str() {
            "USD" => (self.has_us_address && self.countries.is_empty()).then_some(false),
            "EUR" | "GBP" | "CHF" | "TRY" | "AUD" | "NZD" | "INR" => (!self.has_us_address).then_some(true),
            _ => None,
        }
    }

    pub fn read_currency(&self, draft: &mut Draft, lines: &[Line]) {
        let (mut votes, mut labelled, mut shared) = (BTreeMap::<Currency, (usize, Spot)>::new(), None, None);
        for (index, line) in lines.iter().enumerate() {
            for (at, cell) in line.cells.iter().enumerate() {
                let above = || lines[..index].last()?.cell_at(cell.rect);
                let mut labels =
                    [Some(cell), line.cells[..at].last(), above()].into_iter().flatten().map(|cell| cell.label);
                let is_labelled = labels
                    .any(|label| label.has(sense!(CURRENCY)) && label.is_pure() && !label.has(sense!(TAX | ASIDE)));
                let is_aside = cell.label.has(sense!(ASIDE));
                for token in cell.tokens.iter().filter(|_| !is_aside) {
                    // A code such as `CAD` or `RON` may be part of a name.
                    let is_in_prose = cell.label.unknown > 0
                        && token.text.len() == 3
                        && !["€", "₺", "EUR", "USD", "GBP", "CHF"].contains(&&*token.text);
                    match token.mark.clone().filter(|_| !is_in_prose) {
                        Some(CurrencyMark::Certain(currency)) if is_labelled && token.kind == Kind::Currency => {
                            labelled = labelled.or(Some((currency, token.spot)))
                        }
                        Some(CurrencyMark::Certain(currency)) => {
                            votes.entry(currency).or_insert((0, token.spot)).0 += 1
                        }
                        Some(CurrencyMark::Shared(usual)) => shared.get_or_insert((usual, token.spot, 0)).2 += 1,
                        None => {}
                    }
                }
            }
        }
        let mut votes: Vec<(Currency, (usize, Spot))> = votes.into_iter().collect();
        votes.sort_by_key(|(_, (count, _))| std::cmp::Reverse(*count));
        // `$` is whichever dollar the document names, but never its euros.
        let is_signed = |currency: &Currency| !["EUR", "GBP", "TRY", "CHF"].contains(&currency.as_str());
        if shared.as_ref().is_some_and(|(.., count)| votes.first().is_none_or(|(_, (most, _))| count > most)) {
            votes.retain(|(currency, _)| is_signed(currency));
        }
        let found = labelled.or_else(|| match (&votes[..], shared) {
            ([(first, (most, spot)), rest @ ..], _) => {
                if let Some((second, _)) = rest.first().filter(|(_, (count, _))| count * 2 > *most) {
                    draft.doubt_for_good(Some(*spot), format!("currency may be {first} or {second}"));
                }
                Some((first.clone(), *spot))
            }
            ([], Some((usual, spot, _))) => {
                let is_elsewhere = |token: &Token| OTHER_DOLLARS.contains(&&*fold::compact(&token.text));
                if usual.as_deref() != Some("USD") && usual.as_deref() != Some("JPY")
                    || lines.iter().flat_map(Line::tokens).any(is_elsewhere)
                {
                    draft.doubt_for_good(Some(spot), "currency is given only by a sign that several currencies share");
                }
                Some((usual?, spot))
            }
            ([], None) => None,
        });
        if let Some((currency, spot)) = found {
            draft.invoice.currency = Some(currency);
            draft.place("currency", spot);
        } else if self.is_euro_area() {
            draft.invoice.currency = Currency::from_code("EUR");
            draft
                .invoice
                .warnings
                .push("no currency is printed; it was taken as EUR, because every VAT id is from the euro area".into());
        }
    }
}

//! Adds currencies together, and only at rates that a person has stated.

use std::collections::{BTreeMap, BTreeSet};

use jiff::civil::Date;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Figures;
use crate::money::{OutOfRange, calc};
use crate::{Currency, Period, SourceId};

/// One unit of `from` is worth `rate` units of `to`.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct StatedRate {
    pub from: Currency,
    pub to: Currency,
    pub rate: Decimal,
    pub period: Period,
    /// Its record in memory. Null for a rate from the request.
    pub source_id: Option<SourceId>,
}

#[derive(Clone)]
pub struct Conversion {
    pub currency: Currency,
    pub rates: Vec<StatedRate>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Converted {
    pub currency: Currency,
    #[serde(flatten)]
    pub figures: Figures,
    /// Those that were used.
    pub rates: Vec<StatedRate>,
    /// Currencies with invoices that no rate covers. Those invoices are not in these figures.
    pub without_rate: BTreeSet<Currency>,
}

#[derive(Default)]
pub(super) struct Exchange {
    /// In the report's currency, and not yet rounded.
    sum: Figures,
    used: BTreeMap<usize, StatedRate>,
    without_rate: BTreeSet<Currency>,
}

impl Exchange {
    pub fn add(&mut self, conversion: &Conversion, currency: &Currency, date: Date, figures: Figures) {
        let target = &conversion.currency;
        if currency == target {
            return self.sum.add(figures);
        }
        let links = |rate: &StatedRate| [(currency, target), (target, currency)].contains(&(&rate.from, &rate.to));
        let valid =
            conversion.rates.iter().enumerate().filter(|(_, rate)| links(rate) && rate.period.contains(Some(date)));
        let best = valid.max_by_key(|(_, rate)| (rate.source_id.is_none(), rate.period.from, rate.to == *target));
        match best.map(|(at, rate)| (at, rate, convert(figures, rate, target))) {
            Some((at, rate, Ok(converted))) => {
                self.sum.add(converted);
                self.used.entry(at).or_insert_with(|| rate.clone());
            }
            _ => _ = self.without_rate.insert(currency.clone()),
        }
    }

    pub fn finish(self, Conversion { currency, .. }: &Conversion) -> Converted {
        let figures = self.sum.rounded(Currency::precision(Some(currency)));
        Converted {
            currency: currency.clone(),
            figures,
            rates: self.used.into_values().collect(),
            without_rate: self.without_rate,
        }
    }
}

fn convert(figures: Figures, rate: &StatedRate, target: &Currency) -> Result<Figures, OutOfRange> {
    let apply = |amount| if rate.to == *target { calc(amount) * rate.rate } else { calc(amount) / rate.rate }.get();
    Ok(Figures {
        spend: apply(figures.spend)?,
        overcharge: apply(figures.overcharge)?,
        stale_overcharge: apply(figures.stale_overcharge)?,
    })
}

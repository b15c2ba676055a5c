//! A price as a catalog or a contract states it.

use jiff::civil::Date;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use crate::{Currency, SourceId};

/// Both ends count, and a missing end is open.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Period {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<Date>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub to: Option<Date>,
}

impl Period {
    pub(crate) fn new(from: Option<Date>, to: Option<Date>) -> Result<Period, String> {
        match from.zip(to) {
            Some((from, to)) if to < from => Err(format!("the validity ends on {to}, before it starts on {from}")),
            _ => Ok(Period { from, to }),
        }
    }

    /// An unknown date is only within a period that is open at both ends.
    pub(crate) fn contains(self, date: Option<Date>) -> bool {
        self.from.is_none_or(|from| date.is_some_and(|date| from <= date))
            && self.to.is_none_or(|to| date.is_some_and(|date| date <= to))
    }

    pub(crate) fn is_open(&self) -> bool {
        *self == Period::default()
    }
}

impl std::fmt::Display for Period {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (self.from, self.to) {
            (Some(from), Some(to)) => write!(f, "{from} to {to}"),
            (Some(from), None) => write!(f, "from {from}"),
            (None, Some(to)) => write!(f, "until {to}"),
            (None, None) => f.write_str("any date"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Price {
    /// For `base_quantity` units, or for one.
    pub amount: Decimal,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base_quantity: Option<Decimal>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub currency: Option<Currency>,
    /// The quantity from which the price holds, for all of a line's units.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min_quantity: Option<Decimal>,
    #[serde(default, skip_serializing_if = "Period::is_open")]
    pub period: Period,
    pub source_id: SourceId,
}

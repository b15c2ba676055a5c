//! A price as a catalog or a contract states it.

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use crate::{Currency, Period, SourceId};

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

//! How much of the money was checked against a price.

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::money::{accumulate, add_amount};
use crate::{Amounts, Currency};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum UncheckedReason {
    /// The supplier has no prices.
    NoPrices,
    /// The line has no code, and nothing else on it matched.
    NoProductCode,
    /// The line has no code, and fits several products.
    AmbiguousProduct,
    UnknownProduct,
    NoValidPrice,
    UnitMismatch,
    NoExchangeRate,
    /// The line lacks a usable quantity or price.
    IncompleteLine,
    /// The invoice has totals only.
    NoLines,
    /// The reading waits for review.
    NotVerified,
}

/// Lines, and the sum of their net totals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Tally {
    pub lines: usize,
    pub amount: Decimal,
}

impl Tally {
    pub(crate) fn count(&mut self, amount: Decimal) {
        self.add(Tally { lines: 1, amount });
    }

    pub(crate) fn add(&mut self, other: Tally) {
        self.lines += other.lines;
        accumulate(&mut self.amount, other.amount);
    }
}

/// Covers what is bought. Credits, prepayments, duplicates and corrected invoices are not in it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Coverage {
    #[schema(value_type = BTreeMap<String, String>)]
    pub checked: Amounts,
    #[schema(value_type = BTreeMap<String, String>)]
    pub unchecked: Amounts,
    pub suppliers: Vec<SupplierCoverage>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SupplierCoverage {
    pub supplier: String,
    pub currency: Option<Currency>,
    pub checked: Tally,
    pub unchecked: Vec<Unchecked>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Unchecked {
    pub reason: UncheckedReason,
    pub lines: usize,
    pub amount: Decimal,
}

impl Coverage {
    pub(super) fn push(&mut self, supplier: SupplierCoverage) {
        if let Some(currency) = &supplier.currency {
            add_amount(&mut self.checked, currency, supplier.checked.amount);
            supplier.unchecked.iter().for_each(|part| add_amount(&mut self.unchecked, currency, part.amount));
        }
        if supplier.checked.lines > 0 || !supplier.unchecked.is_empty() {
            self.suppliers.push(supplier);
        }
    }
}

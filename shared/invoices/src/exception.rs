use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Currency, SourceId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    PriceAboveAgreed,
    LineTotalMismatch,
    GrandTotalMismatch,
    TaxMismatch,
    ChargeNotAgreed,
    UnknownProduct,
    NoValidPrice,
    UnitMismatch,
    CurrencyMismatch,
    OutsideContractPeriod,
    PaymentTermsMismatch,
    DuplicateInvoice,
    PossibleDuplicate,
}

impl Rule {
    /// Whether its amounts add up to an invoice's overcharge.
    pub fn is_overcharge(self) -> bool {
        matches!(
            self,
            Rule::PriceAboveAgreed | Rule::LineTotalMismatch | Rule::GrandTotalMismatch | Rule::ChargeNotAgreed
        )
    }
}

/// One finding on one invoice.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Exception {
    pub document_id: String,
    pub rule: Rule,
    /// The field of the invoice, such as `items[0].unit_price`.
    pub path: String,
    #[schema(required)]
    pub expected: Option<String>,
    #[schema(required)]
    pub actual: Option<String>,
    /// Positive when too much is billed.
    #[schema(required)]
    pub amount: Option<Decimal>,
    #[schema(required)]
    pub currency: Option<Currency>,
    pub source_ids: Vec<SourceId>,
    pub message: String,
    pub supplier: String,
    #[schema(required)]
    pub invoice_number: Option<String>,
    #[schema(required)]
    pub product_code: Option<String>,
    /// The reading that it rests on is not verified.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub provisional: bool,
}

impl Exception {
    pub(crate) fn comparing(&mut self, expected: impl ToString, actual: impl ToString) -> &mut Self {
        (self.expected, self.actual) = (Some(expected.to_string()), Some(actual.to_string()));
        self
    }

    pub(crate) fn costing(&mut self, amount: Decimal) -> &mut Self {
        self.amount = Some(amount);
        self
    }

    pub(crate) fn citing(&mut self, sources: impl IntoIterator<Item = SourceId>) -> &mut Self {
        self.source_ids.extend(sources);
        self
    }
}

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
    /// For people who do not know the API's names.
    pub fn title(self) -> &'static str {
        match self {
            Rule::PriceAboveAgreed => "Price above the agreed one",
            Rule::LineTotalMismatch => "Line total is wrong",
            Rule::GrandTotalMismatch => "Invoice total is wrong",
            Rule::TaxMismatch => "Tax is wrong",
            Rule::ChargeNotAgreed => "Charge not agreed",
            Rule::UnknownProduct => "Product not in the prices",
            Rule::NoValidPrice => "No price for that date",
            Rule::UnitMismatch => "Unit differs",
            Rule::CurrencyMismatch => "Currency differs",
            Rule::OutsideContractPeriod => "Outside the contract's period",
            Rule::PaymentTermsMismatch => "Due sooner than agreed",
            Rule::DuplicateInvoice => "Duplicate invoice",
            Rule::PossibleDuplicate => "Possible duplicate",
        }
    }

    /// Whether its amounts add up to an invoice's overcharge.
    pub fn is_overcharge(self) -> bool {
        matches!(
            self,
            Rule::PriceAboveAgreed | Rule::LineTotalMismatch | Rule::GrandTotalMismatch | Rule::ChargeNotAgreed
        )
    }

    pub fn is_duplicate(self) -> bool {
        matches!(self, Rule::DuplicateInvoice | Rule::PossibleDuplicate)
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
    /// The same whenever this invoice is checked again. A provisional finding has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(default)]
    pub status: FindingStatus,
    /// What a person last decided. A waiver or a credit for less than `amount` leaves the finding open.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub settlement: Option<Box<Settlement>>,
    /// Its amount is below the policy's `minimum_amount`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_minor: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum FindingStatus {
    #[default]
    Open,
    Disputed,
    Waived,
    Credited,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Settlement {
    pub status: FindingStatus,
    /// The finding's amount at that time.
    pub amount: Option<Decimal>,
    pub by: String,
    #[schema(value_type = String, format = DateTime)]
    pub at: jiff::Timestamp,
    pub comment: Option<String>,
}

impl Exception {
    /// Whether it still asks for something to be done.
    pub fn stands(&self) -> bool {
        matches!(self.status, FindingStatus::Open | FindingStatus::Disputed) && !self.is_minor
    }

    /// A finding in the buyer's favour always is, so that waiving it cannot raise what is asked back.
    pub fn is_deducted(&self) -> bool {
        self.rule.is_overcharge() && (self.stands() || self.amount.is_some_and(|amount| amount < Decimal::ZERO))
    }

    /// The index of the item that it is about.
    pub fn line(&self) -> Option<usize> {
        self.path.strip_prefix("items[")?.split_once(']')?.0.parse().ok()
    }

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

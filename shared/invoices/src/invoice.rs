//! An invoice as its document states it. Nothing here is recomputed.

use std::collections::BTreeMap;

use jiff::civil::Date;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use vouch_documents::{Fault, Region, listing::ModelUse};

use crate::money::{Precision, calc};
use crate::{Currency, DocumentRef, InputError, Party, Reviewed, SourceId};

/// What was read from one invoice document.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Reading {
    pub document_id: String,
    pub document_version: u32,
    pub status: ReadingStatus,
    #[schema(required)]
    pub method: Option<Method>,
    /// Why the reading is not verified. Each names the file, the place and the cause.
    pub problems: Vec<String>,
    #[schema(required)]
    pub invoice: Option<Invoice>,
    /// Where each value stands, by its path such as `items[0].quantity`. Only for readings from pages.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub places: BTreeMap<String, Region>,
    /// The last model that was asked, whether or not its answer was used.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<ModelUse>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub review: Option<Reviewed>,
}

impl Reading {
    pub fn unreadable(document: &DocumentRef, cause: &str) -> Reading {
        Reading {
            document_id: document.id.clone(),
            document_version: document.version,
            status: ReadingStatus::Unreadable,
            method: None,
            problems: vec![InputError::new(document, Fault::new(cause)).to_string()],
            invoice: None,
            places: BTreeMap::new(),
            model: None,
            review: None,
        }
    }

    pub fn document(&self) -> DocumentRef {
        DocumentRef { id: self.document_id.clone(), version: self.document_version }
    }

    /// The invoice, unless a review left it out.
    pub(crate) fn invoice_to_check(&self) -> Option<&Invoice> {
        self.invoice.as_ref().filter(|_| matches!(self.status, ReadingStatus::Verified | ReadingStatus::NeedsReview))
    }
}

/// How far the reading can be trusted. It says nothing of whether the invoice is right.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ReadingStatus {
    Verified,
    NeedsReview,
    Unreadable,
    Rejected,
    Unreviewed,
}

impl ReadingStatus {
    /// It waits for a reviewer.
    pub fn is_open(self) -> bool {
        matches!(self, ReadingStatus::NeedsReview | ReadingStatus::Unreadable)
    }

    pub fn is_left_out(self) -> bool {
        matches!(self, ReadingStatus::Rejected | ReadingStatus::Unreviewed)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    Ubl,
    Cii,
    /// The XML inside a Factur-X or ZUGFeRD PDF.
    FacturX,
    PdfText,
    Ocr,
    /// CSV or a workbook.
    Table,
    Json,
    Text,
    Model,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum DocumentType {
    #[default]
    Invoice,
    CreditNote,
}

/// What sets a document apart from an ordinary invoice or credit note.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Prepayment,
    /// It replaces an earlier invoice.
    Correction,
    /// A Turkish IADE, which the returning buyer issues as the seller.
    Return,
}

/// Which way the money goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Bill,
    Credit,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Invoice {
    #[schema(required)]
    pub invoice_number: Option<String>,
    #[schema(required, value_type = Option<String>, format = Date)]
    pub issue_date: Option<Date>,
    pub document_type: DocumentType,
    /// The seller's legal name, else its trading name.
    #[schema(required)]
    pub supplier: Option<String>,
    #[schema(required)]
    pub currency: Option<Currency>,
    pub items: Vec<Item>,
    /// Without tax.
    #[schema(required)]
    pub net_total: Option<Decimal>,
    /// In the invoice's currency.
    #[schema(required)]
    pub tax_total: Option<Decimal>,
    /// With tax.
    #[schema(required)]
    pub grand_total: Option<Decimal>,
    /// After prepayment and rounding.
    #[schema(required)]
    pub amount_due: Option<Decimal>,
    pub warnings: Vec<String>,

    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub supplier_trading_names: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub supplier_tax_ids: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub purpose: Option<Purpose>,
    /// On a return, the party named as the buyer, which is the real supplier.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub returned_to: Option<Party>,
    /// On a correction, the number of the invoice that it replaces.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub corrects: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, format = Date)]
    pub due_date: Option<Date>,
    /// Document-level discounts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub allowances: Vec<Adjustment>,
    /// Document-level charges, such as freight.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub charges: Vec<Adjustment>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub taxes: Vec<Tax>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub exchange_rates: Vec<ExchangeRate>,
    /// The sum of the lines, as stated.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lines_total: Option<Decimal>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub allowance_total: Option<Decimal>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub charge_total: Option<Decimal>,
    /// Tax that the buyer pays to the state instead of the seller.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub withheld_tax: Option<Decimal>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prepaid: Option<Decimal>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rounding: Option<Decimal>,
    /// The document-level discount is the sum of the lines' discounts, as is usual in UBL-TR.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub repeats_line_allowances: bool,
    /// Which amounts of the lines are printed with tax. Charges and discounts then hold it too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tax_included: Option<TaxIncluded>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum TaxIncluded {
    /// Unit prices and line totals.
    Prices,
    /// Line totals, but not unit prices.
    LineTotals,
}

impl Invoice {
    pub fn direction(&self) -> Direction {
        let is_negative =
            self.grand_total.or(self.net_total).or(self.amount_due).is_some_and(|sum| sum < Decimal::ZERO);
        if is_negative || self.states_credit_as_positive() { Direction::Credit } else { Direction::Bill }
    }

    pub(crate) fn states_credit_as_positive(&self) -> bool {
        self.document_type == DocumentType::CreditNote || self.purpose == Some(Purpose::Return)
    }

    /// The party whose prices apply.
    pub(crate) fn supplying_party(&self) -> Party {
        self.returned_to.clone().unwrap_or_else(|| Party {
            names: self.supplier.iter().chain(&self.supplier_trading_names).cloned().collect(),
            tax_ids: self.supplier_tax_ids.clone(),
        })
    }

    /// The fields that a verified reading must have, and this one lacks.
    pub(crate) fn missing(&self) -> impl Iterator<Item = &'static str> + use<> {
        let essentials = [
            ("invoice_number", self.invoice_number.is_some()),
            ("issue_date", self.issue_date.is_some()),
            ("supplier", !self.supplying_party().is_empty()),
            ("currency", self.currency.is_some()),
            ("grand_total", self.grand_total.or(self.amount_due).is_some()),
        ];
        essentials.into_iter().filter(|(_, is_present)| !is_present).map(|(field, _)| field)
    }

    /// An amount of a line or a charge without its tax. `None` if it holds tax at an unknown rate.
    pub(crate) fn without_tax(&self, amount: Decimal, tax_percent: Option<Decimal>) -> Option<Decimal> {
        if self.tax_included.is_none() {
            return Some(amount);
        }
        (calc(amount) / (calc(Decimal::ONE).percent(tax_percent?) + Decimal::ONE)).get().ok()
    }

    pub(crate) fn precision(&self) -> Precision {
        Currency::precision(self.currency.as_ref())
    }

    /// The items that count towards the totals.
    pub(crate) fn billed_items(&self) -> impl Iterator<Item = &Item> {
        self.items.iter().filter(|item| !item.informative)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Item {
    /// The seller's code.
    #[schema(required)]
    pub product_code: Option<String>,
    #[schema(required)]
    pub description: Option<String>,
    #[schema(required)]
    pub quantity: Option<Decimal>,
    /// The net price of `base_quantity` units.
    #[schema(required)]
    pub unit_price: Option<Decimal>,
    /// 1 where the document states none.
    #[schema(required)]
    pub base_quantity: Option<Decimal>,
    #[schema(required)]
    pub line_total: Option<Decimal>,
    pub source_id: SourceId,

    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
    /// The unit of `base_quantity`, where it is not `unit`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base_unit: Option<String>,
    /// The currency of `unit_price`, where it is not the invoice's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub price_currency: Option<Currency>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub buyer_code: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gtin: Option<String>,
    /// The product that a reviewer chose for this line.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub matched_code: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tax_percent: Option<Decimal>,
    /// The amounts of the line's discounts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub allowances: Vec<Decimal>,
    /// The amounts of the line's surcharges.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub charges: Vec<Decimal>,
    /// A group heading or a note, whose amount is not billed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub informative: bool,
}

impl Item {
    pub(crate) fn new(source_id: SourceId) -> Item {
        Item {
            product_code: None,
            description: None,
            quantity: None,
            unit_price: None,
            base_quantity: Some(Decimal::ONE),
            line_total: None,
            source_id,
            unit: None,
            base_unit: None,
            price_currency: None,
            buyer_code: None,
            gtin: None,
            matched_code: None,
            tax_percent: None,
            allowances: Vec::new(),
            charges: Vec::new(),
            informative: false,
        }
    }
}

/// A document-level discount or charge.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Adjustment {
    pub amount: Decimal,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason_code: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tax_percent: Option<Decimal>,
    pub source_id: SourceId,
}

/// One entry of the tax breakdown.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Tax {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base: Option<Decimal>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub percent: Option<Decimal>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub amount: Option<Decimal>,
    /// Absent for tax that is simply added to the price.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub treatment: Option<TaxTreatment>,
    pub source_id: SourceId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum TaxTreatment {
    /// An exemption is claimed, so the tax may be shown without being charged.
    Exempt,
    /// The price already holds it (özel matrah).
    Included,
    /// The buyer keeps it back (tevkifat, stopaj).
    Withheld,
}

/// One unit of `from` is worth `rate` units of `to`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ExchangeRate {
    pub from: Currency,
    pub to: Currency,
    pub rate: Decimal,
    pub source_id: SourceId,
}

//! A reviewer's changes to a reading. A typed value passes the same checks as one that was read.

use std::collections::BTreeMap;

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use utoipa::ToSchema;
use vouch_documents::{date, number, path::in_order, quote};

use crate::arithmetic::judge_line;
use crate::{Currency, DocumentRef, Invoice, Reading, ReadingStatus, SourceId};

const LONGEST_TEXT: usize = 1_000;

#[derive(Clone, Copy)]
enum Kind {
    Text,
    Number,
    Positive,
    Date,
    Currency,
    DocumentType,
}

type Fields = &'static [(&'static str, Kind)];

const HEADER: Fields = &[
    ("invoice_number", Kind::Text),
    ("issue_date", Kind::Date),
    ("due_date", Kind::Date),
    ("document_type", Kind::DocumentType),
    ("supplier", Kind::Text),
    ("currency", Kind::Currency),
    ("net_total", Kind::Number),
    ("tax_total", Kind::Number),
    ("grand_total", Kind::Number),
    ("amount_due", Kind::Number),
    ("lines_total", Kind::Number),
    ("allowance_total", Kind::Number),
    ("charge_total", Kind::Number),
    ("withheld_tax", Kind::Number),
    ("prepaid", Kind::Number),
    ("rounding", Kind::Number),
];
const ITEM: Fields = &[
    ("product_code", Kind::Text),
    ("description", Kind::Text),
    ("quantity", Kind::Number),
    ("unit", Kind::Text),
    ("unit_price", Kind::Number),
    ("base_quantity", Kind::Positive),
    ("line_total", Kind::Number),
    ("buyer_code", Kind::Text),
    ("gtin", Kind::Text),
    ("tax_percent", Kind::Number),
];
const ADJUSTMENT: Fields = &[("amount", Kind::Number), ("reason", Kind::Text), ("tax_percent", Kind::Number)];
const TAX: Fields = &[("base", Kind::Number), ("percent", Kind::Number), ("amount", Kind::Number)];

/// Each list, the name of its entries in a source id, and their fields.
const LISTS: [(&str, &str, Fields); 4] = [
    ("items", "line", ITEM),
    ("allowances", "allowance", ADJUSTMENT),
    ("charges", "charge", ADJUSTMENT),
    ("taxes", "tax", TAX),
];

/// Who decided on a reading, and what they changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Reviewed {
    pub action: String,
    pub by: String,
    #[schema(value_type = String, format = DateTime)]
    pub at: jiff::Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub comment: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub corrections: Vec<Correction>,
    /// The record in memory, if the decision was made in an earlier job.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remembered: Option<SourceId>,
}

impl Reviewed {
    /// Whether a reviewer of this very job decided.
    pub fn is_own(review: Option<&Reviewed>) -> bool {
        review.is_some_and(|review| review.remembered.is_none())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Correction {
    pub path: String,
    pub from: Option<String>,
    pub to: Option<String>,
}

/// `items[2]` as `("items", 2)`.
fn entry(path: &str) -> Option<(&str, usize)> {
    let (list, index) = path.strip_suffix(']')?.split_once('[')?;
    Some((list, index.parse().ok()?))
}

impl Kind {
    fn parse(self, text: &str) -> Result<String, String> {
        let number = || number::parse_exact(text).map_err(|error| error.to_string());
        match self {
            Kind::Text if text.is_empty() || text.len() > LONGEST_TEXT => Err("must have 1 to 1,000 bytes".into()),
            Kind::Text => Ok(text.to_owned()),
            Kind::Positive if number()? <= Decimal::ZERO => Err("is not above zero".into()),
            Kind::Number | Kind::Positive => Ok(number()?.to_string()),
            Kind::Date => date::parse_iso(text).map(|date| date.to_string()).map_err(|error| error.to_string()),
            Kind::Currency => {
                Currency::from_code(text).map(|code| code.to_string()).ok_or("is not a currency code".into())
            }
            Kind::DocumentType if ["invoice", "credit_note"].contains(&text) => Ok(text.to_owned()),
            Kind::DocumentType => Err("is neither invoice nor credit_note".into()),
        }
    }
}

impl Reading {
    /// Marks the reading as verified, with these changes. Of an unreadable document, the reviewer types in every value.
    ///
    /// `matches` gives lines the codes of the supplier's products. After an error the reading is as it was.
    pub fn accept(
        &mut self,
        values: &BTreeMap<String, Option<String>>,
        matches: &BTreeMap<String, String>,
    ) -> Result<Vec<Correction>, String> {
        if self.invoice.is_none() && values.is_empty() {
            return Err("nothing could be read, so reject it, or type its values in as corrections".into());
        }
        let mut fields = json!(self.invoice.clone().unwrap_or_default());

        let set = |(path, value): (&String, &Option<String>)| {
            set(&mut fields, &self.document(), path, value.as_deref())
                .map_err(|cause| format!("{}: {cause}", quote(path)))
        };
        let corrections = in_order(values).into_iter().map(set).collect::<Result<_, _>>()?;
        let mut invoice: Invoice = serde_json::from_value(fields).map_err(|_| "a value that is required is missing")?;
        for (path, code) in matches {
            let item =
                entry(path).filter(|(list, _)| *list == "items").and_then(|(_, index)| invoice.items.get_mut(index));
            let code = Kind::Text.parse(code.trim()).map_err(|cause| format!("{}: the code {cause}", quote(path)))?;
            item.ok_or_else(|| format!("{}: there is no such line", quote(path)))?.matched_code = Some(code);
        }
        check(&invoice)?;
        (self.invoice, self.status) = (Some(invoice), ReadingStatus::Verified);
        self.problems.clear();
        Ok(corrections)
    }
}

fn set(invoice: &mut Value, document: &DocumentRef, path: &str, text: Option<&str>) -> Result<Correction, String> {
    let (object, field, fields) = match path.split_once('.') {
        None => (invoice, path, HEADER),
        Some((part, field)) => {
            let (name, index) = entry(part).ok_or("there is no such field")?;
            let (_, label, fields) = LISTS.iter().find(|(list, ..)| *list == name).ok_or("there is no such list")?;
            let list = invoice.as_object_mut().map(|invoice| invoice.entry(name).or_insert(json!([])));
            let list = list.and_then(Value::as_array_mut).ok_or("there is no such list")?;
            if index == list.len() {
                list.push(
                    json!({ "source_id": document.cite(format_args!("{label}={}", index + 1)), "base_quantity": "1" }),
                );
            }
            let length = list.len();
            (list.get_mut(index).ok_or(format!("the next free index is {length}"))?, field, *fields)
        }
    };
    let names = || fields.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
    let (_, kind) = fields
        .iter()
        .find(|(name, _)| *name == field)
        .ok_or_else(|| format!("the field is not one of: {}", names()))?;
    let to =
        text.map(|text| kind.parse(text.trim()).map_err(|cause| format!("{} {cause}", quote(text)))).transpose()?;
    let from = object.as_object_mut().and_then(|object: &mut Map<_, _>| object.insert(field.into(), json!(to)));
    Ok(Correction { path: path.into(), from: from.and_then(|old| old.as_str().map(str::to_owned)), to })
}

fn check(invoice: &Invoice) -> Result<(), String> {
    let missing: Vec<&str> = invoice.missing().collect();
    if !missing.is_empty() {
        return Err(format!("these need a value, as corrections: {}", missing.join(", ")));
    }
    match invoice.items.iter().position(|item| judge_line(invoice, item).is_err()) {
        Some(index) => Err(format!("items[{index}] overflows: quantity × price is too large")),
        None => Ok(()),
    }
}

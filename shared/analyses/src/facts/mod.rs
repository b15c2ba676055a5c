//! What people can tell Vouch to remember, and how each thing is checked, keyed and worded.

mod editing;

use jiff::civil::Date;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;
use vouch_core::{Digest, DocumentId, RecordId, StoreError};
use vouch_documents::{fold, quote};
use vouch_invoices::{Currency, FindingStatus, LineName, Period, SourceId};
use vouch_jobs::{ServiceError, store::Store};
use vouch_memory::{Draft, Kind, Memory, Record, Stored, facts::Precedence};

pub use self::editing::{Correction, FactRequest, correct, set};

pub(crate) const TASKS: [(&str, Kind); 9] = [
    ("report_currency", Kind::Preference),
    ("report_format", Kind::Preference),
    ("scope", Kind::Preference),
    ("exchange_rate", Kind::Fact),
    ("approved_product_groups", Kind::Fact),
    ("product_match", Kind::Fact),
    ("column_mapping", Kind::Fact),
    ("reviewed_document", Kind::Fact),
    ("finding_status", Kind::Fact),
];

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ReportFormat {
    Csv,
    Xlsx,
    Html,
}

impl ReportFormat {
    pub fn extension(self) -> &'static str {
        match self {
            Self::Csv => "csv",
            Self::Xlsx => "xlsx",
            Self::Html => "html",
        }
    }

    pub fn media_type(self) -> &'static str {
        match self {
            Self::Csv => "text/csv; charset=utf-8",
            Self::Xlsx => "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
            Self::Html => "text/html; charset=utf-8",
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "task", content = "value", rename_all = "snake_case", deny_unknown_fields)]
pub enum Fact {
    ReportCurrency {
        currency: String,
    },
    ReportFormat {
        format: ReportFormat,
    },
    /// What a spend analysis is asked for again and again. `period` may be relative, as `last-quarter` is.
    Scope {
        name: String,
        supplier: Option<String>,
        product_group: Option<String>,
        period: Option<String>,
        currency: Option<String>,
    },
    ExchangeRate {
        from: String,
        to: String,
        rate: Decimal,
    },
    ApprovedProductGroups {
        groups: Vec<String>,
    },
    /// The line with this code and description bills the product `product_code`.
    ProductMatch {
        supplier: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        tax_ids: Vec<String>,
        line_code: Option<String>,
        description: Option<String>,
        product_code: String,
    },
    /// `supplier` is a catalog's [owner](vouch_invoices::CatalogHeader::owner).
    ColumnMapping {
        supplier: String,
        price_column: String,
    },
    /// `reading` names what is kept beside the document, and goes when that does.
    ReviewedDocument {
        document_id: DocumentId,
        version: u32,
        reading: Digest,
    },
    FindingStatus {
        finding_id: String,
        status: FindingStatus,
        amount: Option<Decimal>,
        supplier: String,
        finding: String,
    },
}

/// The record that each subject has.
pub mod id {
    use super::*;

    pub fn report_currency() -> RecordId {
        RecordId::of(&"report_currency", &())
    }

    pub fn report_format() -> RecordId {
        RecordId::of(&"report_format", &())
    }

    pub fn approved_groups() -> RecordId {
        RecordId::of(&"approved_product_groups", &())
    }

    pub fn scope(name: &str) -> RecordId {
        RecordId::of(&"scope", &fold::compact(name))
    }

    pub fn exchange_rate(from: &str, to: &str, since: Option<Date>) -> RecordId {
        RecordId::of(&"exchange_rate", &(from, to, since))
    }

    pub fn product_match(supplier: &str, line: &[String; 2]) -> RecordId {
        RecordId::of(&("product_match", fold::compact(supplier)), line)
    }

    pub fn column_mapping(owner: &str) -> RecordId {
        RecordId::of(&"column_mapping", &fold::compact(owner))
    }

    // These two are never listed, so each has a group of its own and no partition is hot.

    pub fn reviewed_document(id: &DocumentId, version: u32) -> RecordId {
        RecordId::of(&("reviewed_document", id), &version)
    }

    pub fn finding_status(finding_id: &str) -> RecordId {
        RecordId::of(&("finding_status", finding_id), &())
    }
}

/// A record that a result rests on.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Applied {
    pub source_id: SourceId,
    pub summary: String,
}

pub fn cite(record: &Record) -> SourceId {
    SourceId::of_memory(record.id.as_str(), record.revision)
}

impl Applied {
    pub fn of(record: &Record) -> Applied {
        Applied { source_id: cite(record), summary: record.summary.clone() }
    }
}

/// The record and the revision that a source id names.
pub fn cited(source_id: &str) -> Option<(RecordId, u32)> {
    let (record, _) = SourceId::split(source_id).filter(|(_, fragment)| *fragment == SourceId::MEMORY)?;
    Some((record.id.parse().ok()?, record.version))
}

/// The fact under `id`, if it holds today.
pub async fn current(store: &Store, id: &RecordId) -> Result<Option<(Fact, Record)>, StoreError> {
    let record = vouch_memory::get(store, id).await?.map(|stored| stored.record);
    Ok(record
        .filter(|record| record.period.contains(Some(store.today())))
        .and_then(|record| Some((Fact::of(&record)?, record))))
}

pub(crate) fn currency(code: &str) -> Result<Currency, String> {
    Currency::from_code(code.trim()).ok_or_else(|| format!("{} is not a currency code", quote(code)))
}

impl Fact {
    /// `None` for an episode.
    pub fn of(record: &Record) -> Option<Fact> {
        serde_json::from_value(json!({ "task": record.task, "value": record.value })).ok()
    }

    fn id(&self, period: Period) -> RecordId {
        match self {
            Fact::ReportCurrency { .. } => id::report_currency(),
            Fact::ReportFormat { .. } => id::report_format(),
            Fact::Scope { name, .. } => id::scope(name),
            Fact::ExchangeRate { from, to, .. } => id::exchange_rate(from, to, period.from),
            Fact::ApprovedProductGroups { .. } => id::approved_groups(),
            Fact::ProductMatch { supplier, line_code, description, .. } => id::product_match(
                supplier,
                &LineName::key(line_code.as_deref(), description.as_deref()).unwrap_or_default(),
            ),
            Fact::ColumnMapping { supplier, .. } => id::column_mapping(supplier),
            Fact::ReviewedDocument { document_id, version, .. } => id::reviewed_document(document_id, *version),
            Fact::FindingStatus { finding_id, .. } => id::finding_status(finding_id),
        }
    }

    fn summary(&self) -> String {
        let name = |value: serde_json::Value| value.as_str().unwrap_or_default().to_owned();
        let listed = |parts: &[&Option<String>]| {
            parts.iter().copied().flatten().map(|part| quote(part)).collect::<Vec<_>>().join(", ")
        };
        match self {
            Fact::ReportCurrency { currency } => format!("Spend is also reported in {currency}."),
            Fact::ReportFormat { format } => format!("Reports are exported as {}.", name(json!(format))),
            Fact::Scope { name, supplier, product_group, period, currency } => {
                match listed(&[supplier, product_group, period, currency]) {
                    parts if parts.is_empty() => format!("The scope {} is all spend.", quote(name)),
                    parts => format!("The scope {} is {parts}.", quote(name)),
                }
            }
            Fact::ExchangeRate { from, to, rate } => format!("The exchange rate for 1 {from} is {rate} {to}."),
            Fact::ApprovedProductGroups { groups } => {
                format!("The approved product groups are: {}.", groups.join(", "))
            }
            Fact::ProductMatch { supplier, line_code, description, product_code, .. } => {
                format!(
                    "From {supplier}, the line {} is the product {product_code}.",
                    listed(&[line_code, description])
                )
            }
            Fact::ColumnMapping { supplier, price_column } => {
                format!("The prices of {supplier} are in the column {}.", quote(price_column))
            }
            Fact::ReviewedDocument { document_id, version, .. } => {
                format!("A reviewer settled what version {version} of {document_id} says.")
            }
            Fact::FindingStatus { status, finding, .. } => {
                format!("This finding is {}: {finding}", name(json!(status)))
            }
        }
    }

    /// `about` has all but the fact itself, and must name the person who confirmed it.
    pub(crate) async fn remember(
        self,
        memory: &Memory,
        store: &Store,
        mut about: Draft,
        precedence: Precedence,
    ) -> Result<Option<Stored>, ServiceError> {
        if about.made_by.person.is_none() {
            return Err(ServiceError::Invalid("only a person can confirm a fact".into()));
        }
        let entities = &mut about.entities;
        match self.clone() {
            Fact::ReportCurrency { currency } => entities.currencies.extend([currency]),
            Fact::ExchangeRate { from, to, .. } => entities.currencies.extend([from, to]),
            Fact::ApprovedProductGroups { groups } => entities.product_groups.extend(groups),
            Fact::Scope { supplier, product_group, currency, .. } => {
                entities.suppliers.extend(supplier);
                entities.product_groups.extend(product_group);
                entities.currencies.extend(currency);
            }
            Fact::ProductMatch { supplier, .. }
            | Fact::ColumnMapping { supplier, .. }
            | Fact::FindingStatus { supplier, .. } => entities.suppliers.extend([supplier]),
            Fact::ReportFormat { .. } | Fact::ReviewedDocument { .. } => {}
        }
        let mut tagged = json!(self);
        let (task, kind) = TASKS.into_iter().find(|(task, _)| tagged["task"] == *task).expect("every fact has a task");
        let draft = Draft { task: task.into(), summary: self.summary(), value: tagged["value"].take(), ..about };
        memory.set(store, &self.id(draft.period), kind, &draft, precedence).await
    }
}

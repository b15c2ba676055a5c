//! What a person sets and corrects by hand.

use jiff::civil::Date;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use utoipa::ToSchema;
use vouch_core::RecordId;
use vouch_invoices::{LineName, Period};
use vouch_jobs::{ServiceError, store::Store};
use vouch_memory::{Author, Draft, Kind, Memory, Record, Stored, facts::Precedence};

use super::{Fact, TASKS, currency};

const LARGEST_VALUE: usize = 8_000;
/// These come from a review or from a finding.
const NOT_BY_HAND: [&str; 2] = ["reviewed_document", "finding_status"];

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct FactRequest {
    /// `report_currency`, `report_format`, `scope`, `exchange_rate`, `approved_product_groups`, `product_match` or
    /// `column_mapping`.
    #[schema(example = "report_currency")]
    pub task: String,
    #[schema(value_type = Object, example = json!({ "currency": "EUR" }))]
    pub value: Map<String, Value>,
    /// When it holds, such as `2026` or `2026-03..`. By default always.
    pub period: Option<String>,
    pub note: Option<String>,
}

/// What it leaves out stays. An episode takes only a note.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = RecordCorrection)]
pub struct Correction {
    #[serde(default)]
    #[schema(value_type = Object)]
    pub value: Map<String, Value>,
    pub period: Option<String>,
    pub note: Option<String>,
    /// The one that was seen. If the record has changed since, the answer is a 409.
    pub revision: Option<u32>,
}

fn parse(task: &str, value: Map<String, Value>, today: Date) -> Result<Fact, String> {
    let settable: Vec<&str> = TASKS.iter().map(|(task, _)| *task).filter(|task| !NOT_BY_HAND.contains(task)).collect();
    if !settable.contains(&task) {
        return Err(format!("the values that can be set are those of: {}", settable.join(", ")));
    }
    let tagged = json!({ "task": task, "value": value });
    if tagged.to_string().len() > LARGEST_VALUE {
        return Err(format!("value has at most {LARGEST_VALUE} bytes"));
    }
    // A float has already lost digits that a rate may need.
    if value.values().any(Value::is_f64) {
        return Err("value: write a number with decimals as a string".into());
    }
    if let Some((name, _)) = value.iter().find(|(_, text)| text.as_str().is_some_and(|text| text.trim().is_empty())) {
        return Err(format!("value: {name} is empty"));
    }
    let mut fact: Fact = serde_json::from_value(tagged).map_err(|error| format!("value: {error}"))?;
    let normalise = |code: &mut String| currency(code).map(|currency| *code = currency.to_string());
    match &mut fact {
        Fact::ReportCurrency { currency } => normalise(currency)?,
        Fact::ExchangeRate { from, to, rate } => {
            normalise(from).and(normalise(to))?;
            if *rate <= Decimal::ZERO || from == to {
                return Err("a rate is above zero, and between two currencies".into());
            }
        }
        Fact::Scope { period, currency, .. } => {
            currency.iter_mut().try_for_each(normalise)?;
            period.iter().try_for_each(|period| Period::parse(period, today).map(drop))?;
        }
        Fact::ProductMatch { line_code, description, .. }
            if LineName::key(line_code.as_deref(), description.as_deref()).is_none() =>
        {
            return Err("a product match needs the line_code or the description that invoices show".into());
        }
        _ => {}
    }
    Ok(fact)
}

fn validity(text: Option<&str>, store: &Store) -> Result<Option<Period>, ServiceError> {
    text.map(|text| Period::parse(text, store.today())).transpose().map_err(ServiceError::Invalid)
}

/// Replaces whatever was remembered about the same subject.
pub async fn set(
    memory: &Memory,
    store: &Store,
    request: FactRequest,
    made_by: Author,
) -> Result<Stored, ServiceError> {
    let fact = parse(&request.task, request.value, store.today()).map_err(ServiceError::Invalid)?;
    let period = validity(request.period.as_deref(), store)?.unwrap_or_default();
    let about = Draft { period, note: request.note, made_by, ..Draft::default() };
    fact.remember(memory, store, about, Precedence::Always)
        .await?
        .ok_or_else(|| ServiceError::Conflict("the record changed meanwhile".into()))
}

pub async fn correct(
    memory: &Memory,
    store: &Store,
    id: &RecordId,
    correction: Correction,
    person: &str,
) -> Result<Stored, ServiceError> {
    let missing = || ServiceError::NotFound(format!("record {id}"));
    let mut old = vouch_memory::get(store, id).await?.ok_or_else(missing)?;
    old.record.revision = correction.revision.unwrap_or(old.record.revision);
    let Record { task, kind, value, sources, revision, .. } = &old.record;
    let note = correction.note.or(old.record.note.clone()).filter(|note| !note.is_empty());
    if *kind == Kind::Episode || NOT_BY_HAND.contains(&&**task) {
        if !correction.value.is_empty() || correction.period.is_some() {
            return Err(ServiceError::Invalid(format!(
                "a record of {task} takes only a note: delete it if it is wrong"
            )));
        }
        return memory.annotate(store, &old, note, person).await;
    }
    let mut value = value.as_object().cloned().unwrap_or_default();
    value.extend(correction.value);
    let fact = parse(task, value, store.today()).map_err(ServiceError::Invalid)?;
    let period = validity(correction.period.as_deref(), store)?.unwrap_or(old.record.period);
    if fact.id(period) != *id {
        return Err(ServiceError::Invalid(
            "that would be about another subject: set a new record, and delete this one".into(),
        ));
    }
    let made_by = Author { person: Some(person.into()), ..Author::default() };
    let about = Draft { period, note, made_by, sources: sources.clone(), ..Draft::default() };
    fact.remember(memory, store, about, Precedence::Revision(*revision)).await?.ok_or_else(missing)
}

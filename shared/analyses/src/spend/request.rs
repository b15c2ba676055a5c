//! What a spend analysis is asked for, and what memory adds to that.

use std::collections::BTreeMap;

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;
use vouch_core::SessionId;
use vouch_documents::quote;
use vouch_invoices::{
    Period,
    spend::{Conversion, Selection, StatedRate},
};
use vouch_jobs::{ServiceError, store::Store};
use vouch_memory::{Record, sessions};

use crate::facts::{self, Applied, Fact};

const LONGEST_NAME: usize = 256;
const LONGEST_QUESTION: usize = 1_000;
const MOST_RATES: usize = 50;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SpendRequest {
    /// A name, some words of one, or a tax id.
    pub supplier: Option<String>,
    pub product_group: Option<String>,
    /// Such as `2026-Q1`, `2026-03`, `last-quarter` or `2026-01..2026-06`.
    pub period: Option<String>,
    /// Also gives the totals in this currency, as far as rates are stated. By default the remembered one.
    pub currency: Option<String>,
    /// What one unit of each other currency is worth in `currency`. They outrank remembered rates.
    #[schema(value_type = BTreeMap<String, String>)]
    pub rates: BTreeMap<String, Decimal>,
    /// A remembered scope, which fills in what is left out here.
    pub scope: Option<String>,
    /// In place of all the above. A model works them out.
    pub question: Option<String>,
    /// The conversation that the question belongs to.
    pub session_id: Option<SessionId>,
}

pub(super) struct Resolved {
    pub selection: Selection,
    pub conversion: Option<Conversion>,
    pub approved_groups: Option<Vec<String>>,
    /// Without the rates, which count only if they are used.
    pub applied: Vec<Applied>,
    pub rate_records: Vec<Record>,
}

impl SpendRequest {
    pub(super) fn of(parameters: &Value) -> Result<SpendRequest, ServiceError> {
        let parsed = Option::<SpendRequest>::deserialize(parameters);
        parsed.map(Option::unwrap_or_default).map_err(|error| ServiceError::Invalid(format!("parameters: {error}")))
    }

    pub(super) async fn check(&self, store: &Store) -> Result<(), ServiceError> {
        let invalid = |cause: &str| Err(ServiceError::Invalid(cause.into()));
        let rest = SpendRequest { question: None, session_id: None, ..self.clone() };
        match (&self.question, &self.session_id) {
            (None, None) => self.resolve(store).await.map(drop),
            (None, Some(_)) => invalid("session_id needs a question"),
            (Some(_), _) if rest != SpendRequest::default() => {
                invalid("a question takes no other parameter but session_id")
            }
            (Some(text), _) if text.trim().is_empty() || text.len() > LONGEST_QUESTION => {
                invalid("a question has 1 to 1,000 bytes")
            }
            (Some(_), Some(id)) => sessions::get(store, id).await.map(drop),
            (Some(_), None) => Ok(()),
        }
    }

    pub(super) async fn resolve(&self, store: &Store) -> Result<Resolved, ServiceError> {
        let (mut own, mut applied) = (self.clone(), Vec::new());
        let is_name = |name: &String| name.len() <= LONGEST_NAME && name.contains(char::is_alphanumeric);
        if ![&own.supplier, &own.product_group, &own.scope].into_iter().flatten().all(is_name)
            || own.rates.len() > MOST_RATES
        {
            return Err(ServiceError::Invalid(format!(
                "a name has a letter or digit and at most {LONGEST_NAME} bytes, and there are at most {MOST_RATES} rates"
            )));
        }
        if let Some(name) = &self.scope {
            let Some((Fact::Scope { supplier, product_group, period, currency, .. }, record)) =
                facts::current(store, &facts::id::scope(name)).await?
            else {
                return Err(ServiceError::Invalid(format!("no scope named {} is remembered", quote(name))));
            };
            (own.supplier, own.product_group) = (own.supplier.or(supplier), own.product_group.or(product_group));
            (own.period, own.currency) = (own.period.or(period), own.currency.or(currency));
            applied.push(Applied::of(&record));
        }
        if own.currency.is_none()
            && let Some((Fact::ReportCurrency { currency }, record)) =
                facts::current(store, &facts::id::report_currency()).await?
        {
            own.currency = Some(currency);
            applied.push(Applied::of(&record));
        }
        let mut approved_groups = None;
        if let Some((Fact::ApprovedProductGroups { groups }, record)) =
            facts::current(store, &facts::id::approved_groups()).await?
        {
            approved_groups = Some(groups);
            applied.push(Applied::of(&record));
        }
        let rate_records = vouch_memory::facts::group(store, &facts::id::exchange_rate("", "", None)).await?;
        let conversion = own.conversion(&rate_records).map_err(ServiceError::Invalid)?;
        let period =
            own.period.map(|name| Period::parse(&name, store.today())).transpose().map_err(ServiceError::Invalid)?;
        let selection =
            Selection { supplier: own.supplier, product_group: own.product_group, period: period.unwrap_or_default() };
        Ok(Resolved { selection, conversion, approved_groups, applied, rate_records })
    }

    fn conversion(&self, records: &[Record]) -> Result<Option<Conversion>, String> {
        let Some(currency) = self.currency.as_deref().map(facts::currency).transpose()? else {
            return if self.rates.is_empty() {
                Ok(None)
            } else {
                Err("rates need the currency that they lead to".into())
            };
        };
        let mut rates = Vec::new();
        for (from, rate) in &self.rates {
            if *rate <= Decimal::ZERO {
                return Err(format!("the rate for {} is not above zero", quote(from)));
            }
            rates.push(StatedRate {
                from: facts::currency(from)?,
                to: currency.clone(),
                rate: *rate,
                period: Period::default(),
                source_id: None,
            });
        }
        for record in records {
            if let Some(Fact::ExchangeRate { from, to, rate }) = Fact::of(record) {
                let (from, to) = (facts::currency(&from)?, facts::currency(&to)?);
                rates.push(StatedRate { from, to, rate, period: record.period, source_id: Some(facts::cite(record)) });
            }
        }
        Ok(Some(Conversion { currency, rates }))
    }
}

//! Remembers which column a person named as a supplier's prices, and reads that supplier's later catalogs by it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use vouch_core::StepError;
use vouch_documents::fold;
use vouch_invoices::{NO_SUCH_COLUMN, SourceId};
use vouch_jobs::{
    documents::{self, Pinned},
    step::Step,
};
use vouch_memory::{Author, Draft, Memory, Record, facts::Precedence};

use super::prices::Prices;
use crate::facts::{self, Fact};

#[derive(Serialize, Deserialize)]
pub(super) struct Mapping {
    /// Compact.
    owner: String,
    heading: String,
    record: SourceId,
}

/// Without those that this job itself has added, which would change its own input.
pub(super) async fn recall(step: &Step) -> Result<Vec<Mapping>, StepError> {
    if step.job.is_replay {
        return Ok(step.recorded().await?.unwrap_or_default());
    }
    let records = vouch_memory::facts::group(&step.store, &facts::id::column_mapping("")).await?;
    let holds = |record: &&Record| {
        record.period.contains(Some(step.store.today())) && record.made_by.job_id.as_ref() != Some(&step.job.job_id)
    };
    let mapping = |record: &Record| match Fact::of(record)? {
        Fact::ColumnMapping { supplier, price_column } => {
            Some(Mapping { owner: fold::compact(&supplier), heading: price_column, record: facts::cite(record) })
        }
        _ => None,
    };
    Ok(records.iter().filter(holds).filter_map(mapping).collect())
}

/// Remembers the column that the catalog's upload named, or else gives it the remembered one and returns that record.
pub(super) async fn settle(
    step: &Step,
    memory: &Memory,
    prices: &Prices,
    catalog: &mut Pinned,
    known: &[Mapping],
) -> Result<Option<SourceId>, StepError> {
    let store = &step.store;
    let of = |owner: &str| known.iter().find(|mapping| mapping.owner == fold::compact(owner));
    if let Some(heading) = &catalog.price_column {
        let owner = prices.owner(store, catalog).await?;
        if of(&owner).is_none_or(|mapping| mapping.heading != *heading) && !step.job.is_replay {
            let uploaded_at = documents::get(store, catalog.stored_as(), Some(catalog.version)).await?.created_at;
            let person = Some(format!("whoever uploaded {}", catalog.source_id()));
            let made_by = Author { job_id: Some(step.job.job_id.clone()), person, session_id: None };
            let about = Draft { sources: vec![catalog.source_id()], made_by, ..Draft::default() };
            let fact = Fact::ColumnMapping { supplier: owner, price_column: heading.clone() };
            fact.remember(memory, store, about, Precedence::DecidedAt(uploaded_at)).await?;
        }
        return Ok(None);
    }
    if known.is_empty() {
        return Ok(None);
    }
    // A catalog that cannot be read without a heading does not say whose it is, so each is tried.
    let (headings, is_owner_known): (BTreeSet<&String>, _) = match prices.owner(store, catalog).await {
        Ok(owner) => (of(&owner).map(|mapping| &mapping.heading).into_iter().collect(), true),
        Err(StepError::Permanent(_)) => (known.iter().map(|mapping| &mapping.heading).collect(), false),
        Err(other) => return Err(other),
    };
    for heading in headings {
        let named = Pinned { price_column: Some(heading.clone()), ..catalog.clone() };
        match prices.owner(store, &named).await {
            Ok(owner) if let Some(mapping) = of(&owner).filter(|mapping| mapping.heading == *heading) => {
                *catalog = named;
                return Ok(Some(mapping.record.clone()));
            }
            Ok(_) => {}
            Err(StepError::Permanent(cause)) if !is_owner_known || cause.contains(NO_SUCH_COLUMN) => {}
            Err(other) => return Err(other),
        }
    }
    Ok(None)
}

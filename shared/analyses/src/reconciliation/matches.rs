//! Remembers the products that reviewers choose for lines, and gives later lines the same.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use vouch_core::{RecordId, StepError};
use vouch_invoices::{InvoiceMatches, LineName, Reading, Reviewed, SourceId, Terms};
use vouch_jobs::{step::Step, store::Store};
use vouch_memory::{Author, Draft, Memory, facts::Precedence};

use crate::facts::{self, Fact};

/// Keeps a record small. Lines with longer texts are asked about again.
const LONGEST_LINE: usize = 4_000;

/// A product for a line, from a record or else from a model.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Proposed {
    pub invoice: usize,
    pub line: usize,
    pub code: String,
    pub record: Option<SourceId>,
}

pub(super) async fn remember(
    step: &Step,
    memory: &Memory,
    terms: &Terms,
    readings: &[Reading],
) -> Result<(), StepError> {
    for (reading, Reviewed { by, at, .. }) in
        readings.iter().filter_map(|reading| Some((reading, reading.review.as_ref()?)))
    {
        for LineName { item, mut suppliers, tax_ids, .. } in terms.chosen_lines(reading) {
            let (line_code, description) = (item.product_code.clone(), item.description.clone());
            let bytes: usize = [&line_code, &description]
                .into_iter()
                .flatten()
                .chain(&suppliers)
                .chain(&tax_ids)
                .map(String::len)
                .sum();
            let is_recognisable =
                LineName::key(line_code.as_deref(), description.as_deref()).is_some() && bytes <= LONGEST_LINE;
            let Some((supplier, product_code)) =
                suppliers.pop().zip(item.matched_code.clone()).filter(|_| is_recognisable)
            else {
                continue;
            };
            let made_by = Author { job_id: Some(step.job.job_id.clone()), person: Some(by.clone()), session_id: None };
            let about = Draft { sources: vec![item.source_id.to_string()], made_by, ..Draft::default() };
            let fact = Fact::ProductMatch { supplier, tax_ids, line_code, description, product_code };
            fact.remember(memory, &step.store, about, Precedence::DecidedAt(*at)).await?;
        }
    }
    Ok(())
}

/// The records that could be about a line, the closest first.
fn ids(line: &LineName) -> Vec<RecordId> {
    let (code, description) = (line.item.product_code.as_deref(), line.item.description.as_deref());
    let keys = [LineName::key(code, description), description.and(LineName::key(code, None))];
    keys.iter()
        .flatten()
        .flat_map(|key| line.suppliers.iter().rev().map(move |supplier| facts::id::product_match(supplier, key)))
        .collect()
}

pub(super) async fn recall(
    step: &Step,
    terms: &Terms,
    readings: &[Reading],
    matches: &[InvoiceMatches],
) -> Result<Vec<Proposed>, StepError> {
    if step.job.is_replay {
        return Ok(step.recorded().await?.unwrap_or_default());
    }
    look_up(&step.store, terms, readings, matches).await
}

pub(super) async fn look_up(
    store: &Store,
    terms: &Terms,
    readings: &[Reading],
    matches: &[InvoiceMatches],
) -> Result<Vec<Proposed>, StepError> {
    let open = readings.iter().zip(matches).enumerate().flat_map(|(invoice, (reading, matches))| {
        terms.lines_to_recall(reading, matches).into_iter().map(move |line| (invoice, ids(&line), line))
    });
    let open: Vec<_> = open.collect();
    let wanted = Vec::from_iter(open.iter().flat_map(|(_, ids, _)| ids).cloned().collect::<BTreeSet<_>>());
    let stored = vouch_memory::get_all(store, &wanted).await?.into_iter().flatten();
    let known: BTreeMap<_, _> =
        stored.filter_map(|one| Some((one.record.id.clone(), (Fact::of(&one.record)?, one.record)))).collect();
    let propose = |(invoice, ids, line): &(usize, Vec<RecordId>, LineName)| {
        ids.iter().filter_map(|id| known.get(id)).find_map(|(fact, record)| match fact {
            Fact::ProductMatch { tax_ids, product_code, .. }
                if line.may_have_tax_ids(tax_ids) && record.period.contains(line.date) =>
            {
                Some(Proposed {
                    invoice: *invoice,
                    line: line.index,
                    code: product_code.clone(),
                    record: Some(facts::cite(record)),
                })
            }
            _ => None,
        })
    };
    Ok(open.iter().filter_map(propose).collect())
}

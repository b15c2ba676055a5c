//! Remembers what a reviewer made of a document, so that a later job neither reads it nor asks about it again.

use serde::{Serialize, de::DeserializeOwned};
use vouch_core::{Digest, RecordId, StepError};
use vouch_invoices::{ReadingStatus, Reviewed};
use vouch_jobs::{
    documents::{self, Pinned},
    review::Decided,
    step::Step,
    store::{from_json, to_json},
};
use vouch_memory::{Author, Draft, Grounds, Memory, facts::Precedence};

use crate::{
    decisions::{self, Reviewable},
    facts::{self, Fact},
};

fn tool(reading: &Digest) -> String {
    format!("reviewed-{reading}")
}

/// The readings that reviewers of other jobs settled, for those of `documents` that have one.
pub(crate) async fn recall<T: Reviewable + DeserializeOwned>(
    step: &Step,
    documents: &[&Pinned],
) -> Result<Vec<T>, StepError> {
    if step.job.is_replay {
        return Ok(step.recorded().await?.unwrap_or_default());
    }
    let ids: Vec<RecordId> =
        documents.iter().map(|one| facts::id::reviewed_document(&one.document_id, one.version)).collect();
    let mut recalled = Vec::new();
    for (document, stored) in documents.iter().zip(vouch_memory::get_all(&step.store, &ids).await?) {
        if let Some(record) =
            stored.map(|stored| stored.record).filter(|record| record.made_by.job_id.as_ref() != Some(&step.job.job_id))
            && let Some(Fact::ReviewedDocument { reading, .. }) = Fact::of(&record)
            && let Some(blob) = documents::find_derived(&step.store, document, &tool(&reading)).await?
        {
            let mut reading: T = from_json(&step.store.blob(&blob).await?)?;
            reading.standing().1.iter_mut().for_each(|review| review.remembered = Some(facts::cite(&record)));
            recalled.push(reading);
        }
    }
    Ok(recalled)
}

/// Applies the decisions, and remembers each reading that they verify or change. `all` is in the order of `documents`.
/// `prepare` takes out what is remembered by itself, and returns the document's supplier.
pub(crate) async fn decide<T: Reviewable + Clone + Serialize>(
    step: &Step,
    memory: &Memory,
    (documents, all): (&[&Pinned], &mut [T]),
    decisions: &[Decided],
    prepare: fn(&mut T) -> Option<String>,
) -> Result<(), StepError> {
    let were_open: Vec<bool> = all.iter_mut().map(|one| one.standing().0.is_open()).collect();
    decisions::apply(all, decisions).map_err(StepError::Permanent)?;
    for ((document, one), was_open) in documents.iter().zip(all).zip(were_open) {
        let (status, review) = one.standing();
        let is_news = |review: &&Reviewed| review.remembered.is_none() && (was_open || !review.corrections.is_empty());
        let Some(Reviewed { by, at, .. }) =
            review.as_ref().filter(is_news).filter(|_| *status == ReadingStatus::Verified).cloned()
        else {
            continue;
        };
        let mut about = Draft {
            sources: vec![document.source_id()],
            made_by: Author { job_id: Some(step.job.job_id.clone()), person: Some(by), session_id: None },
            grounds: Grounds {
                documents: [(document.stored_as().clone(), document.version)].into(),
                ..Grounds::default()
            },
            ..Draft::default()
        };
        let mut kept = one.clone();
        about.entities.suppliers.extend(prepare(&mut kept));
        let json = to_json(&kept);
        let reading = Digest::of(json.get());
        documents::keep_derived(&step.store, document, &tool(&reading), json).await?;
        let fact =
            Fact::ReviewedDocument { document_id: document.document_id.clone(), version: document.version, reading };
        fact.remember(memory, &step.store, about, Precedence::DecidedAt(at)).await?;
    }
    Ok(())
}

/// One reading for each document: the recalled one, or else the next of `fresh`.
pub(crate) fn merge<T: Reviewable>(documents: &[&Pinned], recalled: Vec<T>, fresh: Vec<T>) -> Vec<T> {
    let (mut recalled, mut fresh) = (recalled.into_iter().peekable(), fresh.into_iter());
    let pick = |document: &&Pinned| {
        recalled.next_if(|one| one.document_id() == document.document_id.as_str()).or_else(|| fresh.next())
    };
    documents.iter().filter_map(pick).collect()
}

/// Those of `documents` that must still be read.
pub(crate) fn others<'a>(documents: &[&'a Pinned], recalled: &[impl Reviewable]) -> Vec<&'a Pinned> {
    let is_recalled = |document: &Pinned| recalled.iter().any(|one| one.document_id() == document.document_id.as_str());
    documents.iter().copied().filter(|document| !is_recalled(document)).collect()
}

//! Step 6: claims the invoice numbers, adds up the findings, and asks for review where that is needed.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use futures::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use vouch_core::{JobState, RecordId, StepError, StoreError};
use vouch_invoices::{Checked, Conclusion, ContractReading, Fingerprint, Outcome, RULES_VERSION, SourceId, conclude};
use vouch_jobs::{
    checkpoint::Checkpoint,
    claims::Claims,
    compute,
    review::OpenDocument,
    step::{Input, Output, Step},
    store::{Json, Payload},
};
use vouch_memory::Stored;

use super::{
    LOAD, RULES, TERMS, TRANSFERS, VALIDATE,
    prices::{LoadedTerms, Prices},
    report, review,
};

/// A ledger is part of a checkpoint and of a record, up to this size.
const INLINE_LEDGER_BYTES: usize = 4 * 1024;

/// The step's output.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Calculated {
    pub outcome: Outcome,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub contracts: Vec<ContractReading>,
    #[serde(default)]
    pub trace: Trace,
    open: Vec<OpenDocument>,
    /// The keys that the job holds.
    claimed: BTreeSet<String>,
}

/// What the job leaves in memory.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Trace {
    /// A list of [`Entry`](vouch_invoices::ledger::Entry). There is none while a review is open.
    pub ledger: Option<Payload>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub remembered: BTreeSet<SourceId>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub product_groups: BTreeSet<String>,
}

/// The part of [`Calculated`] that is quick to read in a job of any size.
#[derive(Deserialize)]
struct Standing {
    open: Vec<OpenDocument>,
    claimed: BTreeSet<String>,
}

pub(super) async fn run(step: &mut Step, prices: &Prices) -> Result<(), StepError> {
    let [load, terms] = step.earlier([LOAD, TERMS]).await?;
    let chunks = step.all_chunks(VALIDATE).await?;
    let outputs: Vec<_> = chunks.iter().chain([&terms]).map(|checkpoint| checkpoint.output.digest()).collect();
    // With the attempt in the input, a redrive takes the claims that the failure released.
    let input = Input::new(&[(RULES, RULES_VERSION)], &(outputs, step.job.attempt));

    let checkpoint = match step.finished(&input).await? {
        Some(checkpoint) => checkpoint,
        None => {
            let (loaded, checked) = (prices.terms(&step.store, &terms.output).await?, join(step, &chunks).await?);
            claim_and_conclude(step, &input, &loaded, &checked, &load.sources).await?
        }
    };

    let Standing { open, .. } = step.store.parse(&checkpoint.output).await?;
    if open.is_empty() && step.job.state != JobState::WaitingForReview {
        return Ok(());
    }
    // A decision that came after the invoices were read needs no new review, only another pass.
    let decided: BTreeSet<String> =
        step.decisions().await?.iter().map(|one| one.decision.document_id.to_string()).collect();
    let is_behind = open.iter().any(|document| decided.contains(&document.document_id));
    if step.job.state != JobState::WaitingForReview && !is_behind {
        let (provisional, counts) = Box::pin(report::provisional(step, &checkpoint)).await?;
        let usable = counts.invoices - counts.left_out;
        // Without its contract, no invoice can be judged.
        let has_contracts =
            review::open_contracts(&prices.terms(&step.store, &terms.output).await?.prose).next().is_none();
        step.request_review(&open, has_contracts && usable > open.len(), provisional).await?;
    }
    Err(StepError::Pending)
}

async fn join(step: &Step, chunks: &[Arc<Checkpoint>]) -> Result<Arc<Vec<Checked>>, StoreError> {
    let parses: Vec<_> = chunks.iter().map(|chunk| step.store.shared::<Vec<Checked>>(&chunk.output)).collect();
    let parts: Vec<_> = stream::iter(parses).buffered(TRANSFERS).try_collect().await?;
    Ok(match <[_; 1]>::try_from(parts) {
        Ok([only]) => only,
        Err(parts) => Arc::new(parts.into_iter().flat_map(Arc::unwrap_or_clone).collect()),
    })
}

async fn claim_and_conclude(
    step: &mut Step,
    input: &Input,
    loaded: &Arc<LoadedTerms>,
    checked: &Arc<Vec<Checked>>,
    sources: &[Payload],
) -> Result<Arc<Checkpoint>, StepError> {
    let fingerprints = checked.iter().filter_map(|invoice| invoice.fingerprint.as_ref());
    let mut keys: BTreeSet<String> = fingerprints.flat_map(Fingerprint::claim_keys).collect();
    let recorded: Option<HashMap<String, Vec<Fingerprint>>> = step.recorded().await?;
    let mut rounds = step.store.rounds();
    loop {
        // Reading the keys of an earlier pass lets go of those that a rejected or corrected invoice had.
        if let Some(previous) = step.previous() {
            keys.extend(step.store.parse::<Standing>(&previous.output).await?.claimed);
        }
        let claims = Claims::<Fingerprint>::read(step, &keys).await?;
        let held = recorded.clone().unwrap_or_else(|| claims.earlier_holders());
        let seen: BTreeMap<_, _> = held.iter().filter(|(_, holders)| !holders.is_empty()).collect();
        let observed = (!seen.is_empty()).then(|| Json::text_of(&seen));

        let (terms, checked, policy) = (loaded.clone(), checked.clone(), step.job.policy.clone());
        let (mut calculated, ledger, wanted) = compute(checked.len() * 1024, move || {
            let Conclusion { mut outcome, claimants, entries, remembered, product_groups } =
                conclude(&terms.terms, &checked, &held);
            outcome.warnings.extend(review::contract_warnings(&terms.prose));
            if review::open_contracts(&terms.prose).next().is_some() {
                outcome.make_provisional();
            }
            let wanted: Vec<_> = claimants.into_iter().map(|holder| (holder.claim_keys(), holder)).collect();
            let claimed = wanted.iter().flat_map(|(keys, _)| keys).cloned().collect();
            let open = review::open_contracts(&terms.prose).chain(review::open_documents(&policy, &outcome, &checked));
            let open: Vec<_> = open.collect();
            let of_contracts = terms.prose.iter().filter_map(|contract| contract.review.as_ref()?.remembered.as_ref());
            let remembered = remembered.into_iter().chain(of_contracts).cloned().collect();
            let trace =
                Trace { ledger: None, remembered, product_groups: product_groups.into_iter().cloned().collect() };
            let ledger = open.is_empty().then(|| Json::text_of(&entries));
            (Calculated { outcome, contracts: terms.prose.clone(), trace, open, claimed }, ledger, wanted)
        })
        .await;
        if let Some(ledger) = ledger {
            let folder = Stored::folder(&RecordId::of_job(&step.job.job_id));
            calculated.trace.ledger = Some(step.store.keep(&folder, ledger, INLINE_LEDGER_BYTES).await?);
        }

        let mut effects = claims.take(step, &wanted);
        if !wanted.is_empty() {
            effects.descriptions.push(format!("claimed invoice numbers: {}", wanted.len()));
        }
        let output = Output { effects, observed, ..Output::new(Json::of(calculated), sources.to_vec()) };
        if let Some(checkpoint) = step.try_commit(input, output).await? {
            return Ok(checkpoint);
        }
        rounds.again().await?;
    }
}

//! Step 6: claims the invoice numbers, adds up the findings, and asks for review if a reading is in doubt.

use std::{collections::BTreeSet, sync::Arc};

use futures::{StreamExt, TryStreamExt, stream};
use vouch_core::{JobState, StepError};
use vouch_invoices::{Checked, Fingerprint, RULES_VERSION, ReadingStatus, conclude};
use vouch_jobs::{
    checkpoint::Checkpoint,
    claims::Claims,
    step::{Input, Output, Step},
    store::{Payload, to_json},
};

use super::{
    LOAD, TERMS, TRANSFERS, VALIDATE,
    prices::{LoadedTerms, Prices},
    report,
};
use crate::compute::compute;

pub(super) async fn run(step: &mut Step, prices: &Prices) -> Result<(), StepError> {
    let [load, terms] = step.earlier([LOAD, TERMS]).await?;
    let chunks = step.all_chunks(VALIDATE).await?;
    let outputs: Vec<_> = chunks.iter().chain([&terms]).map(|checkpoint| checkpoint.output.digest()).collect();
    // With the attempt in the input, a redrive takes the claims that the failure released.
    let input = Input::new(&[("rules", RULES_VERSION)], &(outputs, step.job.attempt));

    let parses: Vec<_> = chunks.iter().map(|chunk| step.store.parse::<Vec<Checked>>(&chunk.output)).collect();
    let checked: Arc<Vec<Checked>> = Arc::new(stream::iter(parses).buffered(TRANSFERS).try_concat().await?);
    let checkpoint = match step.finished(&input).await? {
        Some(checkpoint) => checkpoint,
        None => {
            let loaded = prices.terms(&step.store, &terms.output).await?;
            claim_and_conclude(step, &input, &loaded, &checked, &load.sources).await?
        }
    };

    let in_doubt =
        |invoice: &&Checked| matches!(invoice.status, ReadingStatus::NeedsReview | ReadingStatus::Unreadable);
    let open = checked.iter().filter(in_doubt).count();
    if open == 0 {
        return Ok(());
    }
    if step.job.state != JobState::WaitingForReview {
        let provisional = report::provisional(step, &checkpoint).await?;
        step.request_review(&format!("{open} of {} invoices could not be verified", checked.len()), provisional)
            .await?;
    }
    Err(StepError::Pending)
}

async fn claim_and_conclude(
    step: &mut Step,
    input: &Input,
    loaded: &Arc<LoadedTerms>,
    checked: &Arc<Vec<Checked>>,
    sources: &[Payload],
) -> Result<Checkpoint, StepError> {
    let fingerprints = checked.iter().filter_map(|invoice| invoice.fingerprint.as_ref());
    let keys: BTreeSet<String> = fingerprints.flat_map(Fingerprint::claim_keys).collect();
    let mut rounds = step.store.rounds();
    loop {
        let claims = Claims::<Fingerprint>::read(step, &keys).await?;
        let (loaded, checked, held) = (loaded.clone(), checked.clone(), claims.earlier_holders());
        let (outcome, wanted) = compute(checked.len() * 1024, move || {
            let (outcome, holders) = conclude(&loaded.terms, &checked, &held);
            (to_json(&outcome), holders.into_iter().map(|holder| (holder.claim_keys(), holder)).collect::<Vec<_>>())
        })
        .await;
        let mut effects = claims.take(step, &wanted);
        if !wanted.is_empty() {
            effects.descriptions.push(format!("claimed invoice numbers: {}", wanted.len()));
        }
        if let Some(checkpoint) =
            step.try_commit(input, Output { effects, ..Output::new(outcome, sources.to_vec()) }).await?
        {
            return Ok(checkpoint);
        }
        rounds.again().await?;
    }
}

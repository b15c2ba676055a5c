//! Steps 4 and 5: finds the agreed prices for one chunk, and checks its invoices against them.

use vouch_core::StepError;
use vouch_invoices::{InvoiceMatches, Matcher, RULES_VERSION, Reading, check_invoice};
use vouch_jobs::{
    step::{Input, Output, Step},
    store::{Payload, Store, from_json, to_json},
};

use super::{EXTRACT, MATCH, RULES, TERMS, match_task, prices::Prices};
use crate::{compute::compute, prompts};

pub(super) async fn match_catalog(step: &mut Step, prices: &Prices) -> Result<(), StepError> {
    let [extract, terms] = step.earlier([EXTRACT, TERMS]).await?;
    let input = Input::new(&[(RULES, RULES_VERSION)], &[extract.output.digest(), terms.output.digest()]);
    let input = input.asking(&step.job, &prompts::versions(&[prompts::PRODUCT_MATCH]));
    if step.finished(&input).await?.is_some() {
        return Ok(());
    }

    let json = step.store.content(&extract.output).await?;
    let readings: Vec<Reading> = compute(json.len(), move || from_json(&json)).await?;
    let mut matches = find_products(&step.store, prices, &terms.output, &readings).await?;
    match_task::complete(step, prices, &terms.output, readings, &mut matches).await?;
    step.commit(&input, Output::new(to_json(&matches), [extract.sources, terms.sources].concat())).await.map(drop)
}

pub(super) async fn find_products(
    store: &Store,
    prices: &Prices,
    terms: &Payload,
    readings: &[Reading],
) -> Result<Vec<InvoiceMatches>, StepError> {
    let loaded = prices.terms(store, terms).await?;
    let mut matcher = Matcher::new(&loaded.terms, readings);
    while let Some(wanted) = matcher.next_shard() {
        let shard = prices.shard(store, &loaded.shards[wanted.catalog][wanted.shard]).await?;
        matcher.search(wanted, &shard).map_err(StepError::permanent)?;
    }
    Ok(matcher.finish())
}

pub(super) async fn validate_lines(step: &mut Step, prices: &Prices) -> Result<(), StepError> {
    let [extract, terms, matched] = step.earlier([EXTRACT, TERMS, MATCH]).await?;
    let input = Input::new(&[(RULES, RULES_VERSION)], &[&extract, &terms, &matched].map(|step| step.output.digest()));
    if step.finished(&input).await?.is_some() {
        return Ok(());
    }

    let loaded = prices.terms(&step.store, &terms.output).await?;
    let (readings, matches) =
        futures::try_join!(step.store.content(&extract.output), step.store.content(&matched.output))?;
    let checked = compute(readings.len(), move || {
        let (readings, matches): (Vec<Reading>, Vec<InvoiceMatches>) = (from_json(&readings)?, from_json(&matches)?);
        let check = |(reading, matches)| check_invoice(&loaded.terms, reading, matches);
        Ok::<_, StepError>(to_json(&readings.iter().zip(&matches).map(check).collect::<Vec<_>>()))
    });
    let output = Output::new(checked.await?, matched.sources);
    step.commit(&input, output).await.map(drop)
}

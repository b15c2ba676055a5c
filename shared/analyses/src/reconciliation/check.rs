//! Steps 4 and 5: finds the agreed prices for one chunk, and checks its invoices against them.

use std::sync::Arc;

use vouch_core::StepError;
use vouch_invoices::{InvoiceMatches, LineMatch, MatchedBy, Matcher, RULES_VERSION, Reading, check_invoice};
use vouch_jobs::{
    compute,
    step::{Input, Output, Step},
    store::{Json, Payload, Store},
};

use vouch_memory::Memory;
use vouch_telemetry::{Kind, Span};

use super::{
    EXTRACT, MATCH, RULES, TERMS, match_task,
    matches::{self, Proposed},
    prices::Prices,
};
use crate::prompts;

pub(super) async fn match_catalog(step: &mut Step, memory: &Memory, prices: &Prices) -> Result<(), StepError> {
    let [extract, terms] = step.earlier([EXTRACT, TERMS]).await?;
    let loaded = prices.terms(&step.store, &terms.output).await?;
    let mut readings = step.store.shared::<Vec<Reading>>(&extract.output).await?;
    let mut found = find_products(&step.store, prices, &terms.output, &readings).await?;
    matches::remember(step, memory, &loaded.terms, &readings).await?;
    let recalled = matches::recall(step, &loaded.terms, &readings, &found).await?;
    let input = Input::new(&[(RULES, RULES_VERSION)], &(extract.output.digest(), terms.output.digest(), &recalled));
    let input = input.asking(&step.job, &prompts::versions(&[prompts::PRODUCT_MATCH]));
    if step.finished(&input).await?.is_some() {
        return Ok(());
    }

    adopt(&step.store, prices, &terms.output, recalled.clone(), (&mut readings, &mut found)).await?;
    let proposed = match_task::propose(step, &loaded.terms, &extract.sources[0], &readings, &mut found).await?;
    adopt(&step.store, prices, &terms.output, proposed, (&mut readings, &mut found)).await?;
    let output = Output::new(Json::of(found), [&*extract.sources, &terms.sources].concat());
    step.commit(&input, output.having_seen(&recalled)).await.map(drop)
}

/// Gives lines the proposed products. A code that the current prices lack changes nothing.
pub(super) async fn adopt(
    store: &Store,
    prices: &Prices,
    terms: &Payload,
    proposed: Vec<Proposed>,
    (readings, matches): (&mut Arc<Vec<Reading>>, &mut [InvoiceMatches]),
) -> Result<(), StepError> {
    if proposed.is_empty() {
        return Ok(());
    }
    let readings = Arc::make_mut(readings);
    for Proposed { invoice, line, code, .. } in &proposed {
        let item = readings.get_mut(*invoice).and_then(|reading| reading.invoice.as_mut()?.items.get_mut(*line));
        item.ok_or_else(|| StepError::permanent("a recorded match names no line"))?.matched_code = Some(code.clone());
    }
    let found = find_products(store, prices, terms, readings).await?;
    for Proposed { invoice, line, record, .. } in proposed {
        if let Some(LineMatch::Product(mut product)) = found[invoice].get(line).cloned()
            && product.by == MatchedBy::Reviewer
        {
            product.by = if record.is_some() { MatchedBy::Memory } else { MatchedBy::Model };
            product.remembered.extend(record);
            matches[invoice][line] = LineMatch::Product(product);
        }
    }
    Ok(())
}

pub(super) async fn find_products(
    store: &Store,
    prices: &Prices,
    terms: &Payload,
    readings: &[Reading],
) -> Result<Vec<InvoiceMatches>, StepError> {
    let loaded = prices.terms(store, terms).await?;
    let mut matcher = Matcher::new(&loaded.terms, readings);
    let (span, mut searched) = (Span::child(Kind::Internal, "retrieve prices"), 0);
    while let Some(wanted) = matcher.next_shard() {
        searched += 1;
        let shard = span.run(prices.shard(store, &loaded.shards[wanted.catalog][wanted.shard])).await?;
        matcher.search(wanted, &shard).map_err(StepError::permanent)?;
    }
    span.number("vouch.retrieval.shards", searched);
    Ok(matcher.finish())
}

pub(super) async fn validate_lines(step: &mut Step, prices: &Prices) -> Result<(), StepError> {
    let [extract, terms, matched] = step.earlier([EXTRACT, TERMS, MATCH]).await?;
    let input = Input::new(&[(RULES, RULES_VERSION)], &[&extract, &terms, &matched].map(|step| step.output.digest()));
    if step.finished(&input).await?.is_some() {
        return Ok(());
    }

    let loaded = prices.terms(&step.store, &terms.output).await?;
    let (readings, matches) = futures::try_join!(
        step.store.shared::<Vec<Reading>>(&extract.output),
        step.store.shared::<Vec<InvoiceMatches>>(&matched.output)
    )?;
    let checked = compute(extract.output.bytes(), move || {
        let check = |(reading, matches)| check_invoice(&loaded.terms, reading, matches);
        Json::of(readings.iter().zip(&*matches).map(check).collect::<Vec<_>>())
    });
    let output = Output::new(checked.await, matched.sources.clone());
    step.commit(&input, output).await.map(drop)
}

//! Step 3: reads the contracts, and checks them together with the catalogs.

use vouch_core::StepError;
use vouch_invoices::READER_VERSION;
use vouch_jobs::{
    documents::Pinned,
    step::{Input, Output, Step},
    store::{Payload, to_json},
};

use super::{
    CONTRACT, CONTRACT_READER, LOAD,
    load::Plan,
    prices::{Prices, StoredTerms},
};

pub(super) async fn run(step: &mut Step, prices: &Prices) -> Result<(), StepError> {
    let [load] = step.earlier([LOAD]).await?;
    let input = Input::new(&[(CONTRACT_READER, READER_VERSION)], &load.output.digest());
    if step.finished(&input).await?.is_some() {
        return Ok(());
    }

    let Plan { references, catalogs, .. } = step.store.parse(&load.output).await?;
    let mut contracts: Vec<Pinned> = step.store.parse(&references).await?;
    contracts.retain(|document| document.kind == CONTRACT);
    let stored = to_json(&StoredTerms { catalogs, contracts: prices.read_contracts(&step.store, &contracts).await? });
    // Loading them finds contracts that contradict each other.
    prices.terms(&step.store, &Payload::Inline(stored.clone())).await?;
    step.commit(&input, Output::new(stored, vec![references])).await.map(drop)
}

//! Step 3: reads the contracts, and checks them together with the catalogs.

use vouch_core::StepError;
use vouch_invoices::{ContractReading, READER_VERSION};
use vouch_jobs::{
    documents::Pinned,
    step::{Input, Output, Step},
    store::{Json, Payload, to_text},
};

use super::{
    CONTRACT, CONTRACT_READER, LOAD, contract_task,
    load::Plan,
    prices::{Prices, StoredTerms},
    tasks::Task,
};
use crate::{Tools, files::scans, prompts, reviewed};

const NO_MODEL: &str =
    "a contract in prose needs a model; set one, give the terms as JSON, or type them in as corrections";

pub(super) async fn run(step: &mut Step, tools: &Tools, prices: &Prices) -> Result<(), StepError> {
    let [load] = step.earlier([LOAD]).await?;
    let plan = step.store.shared::<Plan>(&load.output).await?;
    let references = step.store.shared::<Vec<Pinned>>(&plan.references).await?;
    let documents: Vec<Pinned> = references.iter().filter(|document| document.kind == CONTRACT).cloned().collect();
    let mut decisions = step.decisions().await?;
    decisions.retain(|one| documents.iter().any(|document| document.document_id == one.decision.document_id));
    let in_json = prices.read_contracts(&step.store, &documents).await?;
    let in_prose: Vec<&Pinned> =
        documents.iter().zip(&in_json).filter(|(_, blob)| blob.is_none()).map(|(document, _)| document).collect();
    let mut recalled: Vec<ContractReading> = reviewed::recall(step, &in_prose).await?;
    recalled.retain(|contract| decisions.iter().all(|one| one.decision.document_id.as_str() != contract.document_id));
    let input = Input::new(&[(CONTRACT_READER, READER_VERSION)], &(load.output.digest(), &decisions, &recalled));
    let input = input.asking(&step.job, &prompts::versions(&[prompts::CONTRACT]));
    if step.finished(&input).await?.is_some() {
        return Ok(());
    }

    let unread = reviewed::others(&in_prose, &recalled);
    let read = scans::then_ask(step, tools, &unread, Task::Scan, Task::Contract, NO_MODEL).await?;
    let read = unread
        .iter()
        .zip(read)
        .map(|(document, read)| read.unwrap_or_else(|cause| contract_task::unread(document, cause)));
    let mut prose = reviewed::merge(&in_prose, recalled.clone(), read.collect());
    let supplier = |contract: &mut ContractReading| contract.terms["supplier"].as_str().map(str::to_owned);
    reviewed::decide(step, &tools.memory, (&in_prose, &mut prose), &decisions, supplier).await?;

    let mut contracts: Vec<_> = in_json.into_iter().flatten().collect();
    for contract in prose.iter().filter_map(ContractReading::contract).collect::<Vec<_>>() {
        contracts.push(step.store.put_blob(&step.folder(), to_text(&contract).into()).await?);
    }
    let (catalogs, mappings) = (plan.catalogs.clone(), plan.mappings.clone());
    let stored = Json::text_of(&StoredTerms { catalogs, mappings, contracts, prose });
    // Loading them finds contracts that contradict each other.
    prices.terms(&step.store, &Payload::Inline(stored.clone())).await?;
    step.commit(&input, Output::new(stored, vec![plan.references.clone()]).having_seen(&recalled)).await.map(drop)
}

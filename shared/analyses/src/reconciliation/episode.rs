//! What the last step takes from memory, and what it leaves there.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};
use serde_json::json;
use vouch_core::{RecordId, StepError, ports::Write};
use vouch_documents::quote;
use vouch_invoices::{
    Period, Settlement,
    ledger::{Changes, Entry, unapproved_groups},
    list_amounts,
};
use vouch_jobs::{
    documents::Pinned,
    step::{Effects, Step},
    store::{Json, Payload, from_json},
};
use vouch_memory::{
    Draft, Entities, Grounds, Memory,
    episodes::{self, Trails},
};

use super::{INVOICE, Report, calculate::Trace, findings};
use crate::facts::{self, Applied, Fact};

const MOST_LISTED: usize = 100;
const NAMED_IN_SUMMARY: usize = 3;

/// All that the result takes from outside its job.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Consulted {
    settlements: BTreeMap<String, Settlement>,
    applied: Vec<Applied>,
    approved_groups: Option<Vec<String>>,
    pub changes: Option<Changes>,
}

/// Completes the report. Returns what a replay needs, and the writes that remember the job.
pub(super) async fn consult_and_record(
    step: &Step,
    memory: &Memory,
    report: &mut Report,
    trace: Trace,
    manifest: &Payload,
) -> Result<(Option<Json>, Effects), StepError> {
    let store = &step.store;
    let ledger = trace.ledger.ok_or_else(|| StepError::permanent("the ledger is missing"))?;
    let json = store.content(&ledger).await?;
    let entries: Vec<Entry> = from_json(&json)?;
    let documents = store.shared::<Vec<Pinned>>(manifest).await?;
    let mut documents: Vec<&Pinned> = documents.iter().collect();
    documents.sort_by_key(|document| document.kind == INVOICE);
    let references = documents.iter().take_while(|document| document.kind != INVOICE);
    let grounds = Grounds {
        documents: references.map(|document| (document.document_id.clone(), document.version)).collect(),
        records: trace.remembered.iter().filter_map(|source| facts::cited(source)).collect(),
        episodes: None,
    };

    let trails = Trails::read(store, entries.iter().map(|entry| entry.fingerprint.invoice_key())).await?;
    let (changes, outdated) = compare(step, &trails, &entries, &grounds).await?;
    let consulted = match step.job.is_replay {
        true => step.recorded().await?.unwrap_or_default(),
        false => Consulted { changes, ..consult(step, report, &grounds).await? },
    };
    let Consulted { settlements, applied, approved_groups, changes } = &consulted;
    let observed =
        (!settlements.is_empty() || !applied.is_empty() || changes.is_some()).then(|| Json::text_of(&consulted));
    report.outcome.settle(settlements, step.job.policy.minimum_amount);
    if let Some(approved) = approved_groups {
        for (group, amounts) in
            unapproved_groups(&entries, approved).map_err(StepError::permanent)?.into_iter().take(MOST_LISTED)
        {
            let warning = format!(
                "lines worth {} are in the product group {}, which is not approved",
                list_amounts(&amounts),
                quote(&group)
            );
            report.outcome.warnings.extend((!amounts.is_empty()).then_some(warning));
        }
    }
    (report.applied, report.changes) = (consulted.applied, consulted.changes);

    let mut groups: Vec<Vec<Write>> =
        trails.extend(&step.job.job_id).chain(outdated).map(|write| vec![write]).collect();
    if !entries.is_empty() {
        let sources = documents.into_iter().take(MOST_LISTED).map(Pinned::source_id).collect();
        let draft =
            Draft { sources, grounds, detail: Some(ledger), ..describe(report, &entries, trace.product_groups) };
        groups.extend(memory.episode(step, draft).await?);
    }
    Ok((observed, Effects { groups, descriptions: Vec::new() }))
}

async fn consult(step: &Step, report: &Report, grounds: &Grounds) -> Result<Consulted, StepError> {
    let (store, ids): (_, Vec<RecordId>) = (&step.store, grounds.records.keys().take(MOST_LISTED).cloned().collect());
    let approved_id = facts::id::approved_groups();
    let (settlements, used, approved) = futures::try_join!(
        findings::settlements(store, &report.outcome),
        vouch_memory::get_all(store, &ids),
        facts::current(store, &approved_id)
    )?;
    let used = used
        .into_iter()
        .flatten()
        .map(|stored| stored.record)
        .filter(|record| grounds.records[&record.id] == record.revision);
    let mut consulted =
        Consulted { settlements, applied: used.map(|record| Applied::of(&record)).collect(), ..Consulted::default() };
    if let Some((Fact::ApprovedProductGroups { groups }, record)) = approved {
        consulted.approved_groups = Some(groups);
        consulted.applied.push(Applied::of(&record));
    }
    Ok(consulted)
}

/// How the invoices differ from their last check, and the writes that outdate the episodes that differ.
async fn compare(
    step: &Step,
    trails: &Trails,
    entries: &[Entry<'_>],
    grounds: &Grounds,
) -> Result<(Option<Changes>, Vec<Write>), StepError> {
    let (store, mut changes, mut sources, mut outdated) =
        (&step.store, Changes::default(), BTreeSet::new(), Vec::new());
    for (earlier, invoices) in trails.latest(store).await? {
        let Some(ledger) = &earlier.detail else { continue };
        let json = store.content(ledger).await?;
        let before: Vec<Entry> = from_json(&json)?;
        let before: HashMap<&String, &Entry> =
            before.iter().map(|entry| (&entry.fingerprint.document.id, entry)).collect();
        let pairs =
            invoices.iter().filter_map(|at| Some((*before.get(&entries[*at].fingerprint.document.id)?, &entries[*at])));
        let differing = pairs.filter(|(before, now)| changes.compare(before, now)).count();
        if differing > 0 {
            outdated.extend(episodes::outdate(store, &earlier.record.id, &step.job.job_id).await?);
        }
        sources.extend(earlier.grounds(store).await?.differences(grounds));
        changes.compared_with.extend(earlier.record.result_reference);
    }
    changes.sources = sources.into_iter().take(MOST_LISTED).collect();
    changes.compared_with.truncate(MOST_LISTED);
    changes.summarize();
    Ok(((changes.invoices > 0).then_some(changes), outdated))
}

fn describe(Report { outcome, .. }: &Report, entries: &[Entry], product_groups: BTreeSet<String>) -> Draft {
    let period = Period::spanning(entries.iter().map(|entry| entry.fingerprint.date));
    let named: Vec<&str> = outcome.suppliers.iter().take(NAMED_IN_SUMMARY).map(|totals| &*totals.supplier).collect();
    let others = if outcome.suppliers.len() > named.len() { " and others" } else { "" };
    let from = if named.is_empty() { String::new() } else { format!(" from {}{others}", named.join(", ")) };
    let mut sentences = vec![format!("Invoices{from}, dated {period}.")];
    sentences.extend(outcome.headlines().into_iter().take(2));
    sentences.extend(outcome.causes.iter().take(NAMED_IN_SUMMARY).map(|cause| match &cause.product_code {
        Some(code) => format!("{}: {code}.", cause.title),
        None => format!("{}.", cause.title),
    }));
    let corrections = entries.iter().filter(|entry| entry.fingerprint.is_correction()).count();
    Draft {
        summary: sentences.join(" "),
        value: json!({ "invoices": entries.len(), "corrections": corrections, "spend": outcome.spend, "overcharge": outcome.overcharge }),
        entities: Entities {
            suppliers: entries.iter().map(|entry| entry.supplier.clone()).collect(),
            product_groups,
            currencies: entries.iter().map(|entry| entry.currency.to_string()).collect(),
        },
        period,
        ..Draft::default()
    }
}

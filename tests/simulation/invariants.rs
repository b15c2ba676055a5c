//! What must hold whatever happens. The numbers are those of docs/architecture.md.

use std::collections::{BTreeMap, BTreeSet};

use futures::executor::block_on;
use serde_json::Value;
use vouch_core::{
    JobId, JobState, Workspace,
    ports::{Key, Query, Table, Write},
};
use vouch_jobs::{
    dead_letters, job,
    listing::PageRequest,
    notifications, quotas, results, review,
    status::{self, JobStatus},
    store::Store,
};
use vouch_local::Database;
use vouch_tests::client::{column, text};

use crate::{actors::Acknowledged, world::World};

macro_rules! require {
    ($holds:expr, $($message:tt)+) => {
        if !$holds {
            return Err(format!($($message)+));
        }
    };
}

const ALL: PageRequest = PageRequest { cursor: None, limit: 500 };

/// What would be wrong if these writes committed now.
pub fn of_write(database: &Database, workspace: &Workspace, writes: &[Write]) -> Option<String> {
    writes.iter().find_map(|write| {
        let Write::Put(new, _) = write else { return None };
        new.key.sort.starts_with("step#").then_some(())?;
        let keys = [Key::new(&new.key.partition, "job"), new.key.clone()];
        let stored = block_on(Table::get(database, workspace, &keys)).unwrap();
        if !stored[0].as_ref()?.tag.ends_with(":open") {
            return Some(format!("invariant 2: {:?} was written after its job had stopped", new.key));
        }
        (stored[1].as_ref()?.tag == new.tag)
            .then(|| format!("invariant 4: {:?} was replaced for the same input", new.key))
    })
}

async fn jobs(store: &Store) -> Vec<JobStatus> {
    status::list(store, &ALL, None).await.unwrap().entries
}

pub async fn of_open_jobs(world: &World, store: &Store) -> Result<(), String> {
    let mut alarms: Vec<vouch_core::ports::Item> = Vec::new();
    for shard in 0..8 {
        alarms.extend(
            world.database.query(&Workspace::system(), &Query::all(format!("alarms#{shard}"), "")).await.unwrap(),
        );
    }
    let open: Vec<_> = jobs(store).await.into_iter().filter(|job| !job.status.has_ended()).collect();
    for job in &open {
        require!(
            alarms.iter().any(|alarm| alarm.body.contains(job.job_id.as_str())),
            "invariant 7: {job:?} has no deadline"
        );
    }
    require!(quotas::used(store).await.unwrap().open_jobs == open.len() as i64, "the count of open jobs is wrong");
    Ok(())
}

pub async fn at_the_end(world: &World, store: &Store, acknowledged: &Acknowledged) -> Result<(), String> {
    let jobs = jobs(store).await;
    let status_of = |id: &JobId| jobs.iter().find(|job| job.job_id == *id).map(|job| job.status);
    let by_key: BTreeMap<usize, JobId> = acknowledged.jobs.iter().cloned().collect();
    let sizes: BTreeSet<_> = jobs.iter().map(|job| job.usage.documents).collect();
    require!(sizes.len() == jobs.len(), "invariant 2: one idempotency key made two jobs");
    for (key, id) in &acknowledged.jobs {
        require!(
            by_key[key] == *id && status_of(id).is_some(),
            "invariant 1: {id} was accepted, and is lost or doubled"
        );
    }
    for id in &acknowledged.cancellations {
        require!(
            status_of(id) == Some(JobState::Cancelled),
            "invariant 1: {id} was cancelled, and is {:?}",
            status_of(id)
        );
    }
    for (id, decision) in &acknowledged.decisions {
        let log = review::show(store, id).await.unwrap().decisions;
        let own: Vec<_> =
            log.iter().map(|one| &one.decision).filter(|one| one.document_id == decision.document_id).collect();
        require!(own == [decision], "invariant 6: {decision:?} became {own:?}");
    }

    let (letters, mut originals) = (dead_letters::list(store, &ALL).await.unwrap().entries, 0);
    for job in &jobs {
        require!(job.status.has_ended(), "invariant 7: a job never ended: {job:?}");
        of_events(world, store, job).await?;
        let code = job.error.as_ref().map(|error| error.code.as_str());
        require!(code != Some("Vouch.Permanent"), "a passing fault failed a job for good: {job:?}");
        let is_listed = letters.iter().any(|letter| (&letter.job_id, letter.attempt) == (&job.job_id, job.attempt));
        require!(
            is_listed == code.is_some_and(|code| code != "Vouch.ReviewExpired"),
            "invariant 8: the dead letter of {job:?}"
        );
        if job.status == JobState::Completed {
            originals += of_result(store, job).await?;
        }
    }
    require!(originals <= 1, "{originals} completed jobs hold one invoice number");
    require!(world.state().messages.is_empty(), "a message is never handled");
    of_open_jobs(world, store).await
}

async fn of_events(world: &World, store: &Store, job: &JobStatus) -> Result<(), String> {
    let events = job::events(store, &job.job_id, 0).await.unwrap();
    let is_chain = events.windows(2).all(|pair| pair[1].id == pair[0].id + 1 && pair[1].from == Some(pair[0].to));
    require!(is_chain && events.last().unwrap().to == job.status, "invariant 3: the events of {job:?} are {events:?}");
    events
        .iter()
        .for_each(|event| event.from.into_iter().for_each(|from| world.note(&format!("{from} to {}", event.to))));

    let stored = notifications::of_job(store, &job.job_id).await.unwrap();
    let received = world.state().webhooks.clone();
    require!(stored.iter().all(|one| received.contains_key(&one.id)), "invariant 3: a webhook never left: {stored:?}");
    let types = [
        (JobState::Completed, "analysis.completed"),
        (JobState::Failed, "analysis.failed"),
        (JobState::Cancelled, "analysis.cancelled"),
        (JobState::WaitingForReview, "review.requested"),
    ];
    for (state, name) in types {
        let sent = received.values().filter(|body| body.contains(job.job_id.as_str()) && body.contains(name)).count();
        let reached = events.iter().filter(|event| event.to == state).count();
        require!(sent == reached, "invariant 3: {sent} webhook ids for {reached} times {state}");
    }
    Ok(())
}

/// Returns whether it counted the invoice that three jobs have as the original.
async fn of_result(store: &Store, job: &JobStatus) -> Result<u32, String> {
    require!(
        status::steps(store, &job.job_id, &ALL).await.unwrap().entries.len() == 7,
        "invariant 4: {job:?} lacks a checkpoint"
    );
    let result: Value = store.parse(&results::current(store, &job.job_id).await.unwrap()).await.unwrap();
    let decisions = review::show(store, &job.job_id).await.unwrap().decisions;
    let is_original = !column(&result["exceptions"], "rule").contains(&"duplicate_invoice");
    let mut overcharge = u32::from(is_original);
    for document in result["documents"].as_array().unwrap() {
        let id = text(&document["document_id"]);
        let action =
            decisions.iter().find(|one| one.decision.document_id.as_str() == id).map(|one| one.decision.action);
        let (status, amount) = match (id, action) {
            (_, Some(review::Action::Reject)) => ("rejected", 0),
            (_, Some(review::Action::Expire)) => ("unreviewed", 0),
            (_, Some(_)) => ("verified", 100),
            ("b.xml", None) => ("verified", 10),
            _ => ("verified", 0),
        };
        require!(document["status"] == status, "invariant 6: {id} is {} after {action:?}", document["status"]);
        overcharge += amount;
    }
    let found = result["overcharge"]["EUR"].as_str().unwrap_or("0.00");
    require!(
        found == format!("{overcharge}.00") && result["final"] == true,
        "the overcharge is {found}, not {overcharge}"
    );
    Ok(is_original.into())
}

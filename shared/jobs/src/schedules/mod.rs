//! Batch runs, on a timer or on an event.

pub(crate) mod arrivals;
mod batch;

use std::{collections::BTreeSet, time::Duration};

use jiff::{Timestamp, tz::Offset};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use vouch_core::{
    Digest, DocumentId, JobId, ScheduleName, StoreError,
    ports::{Condition, Item, Key, Write},
};

use crate::{
    ServiceError,
    alarms::{self, Subject},
    documents,
    listing::{List, Page, PageRequest},
    store::{Store, decode, item},
};

const SCHEDULES: List = List { name: "schedules", descending: false };
/// Far longer than EventBridge repeats a trigger.
const TRIGGER_MEMORY: Duration = Duration::from_secs(30 * 86_400);
const MOST_REFERENCES: usize = 50;
const MOST_JOBS_LISTED: usize = 100;

/// With neither `every_seconds` nor `cron`, only an event starts it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ScheduleRequest {
    pub name: ScheduleName,
    #[schema(example = "invoice_catalog_reconciliation")]
    pub analysis_type: String,
    pub every_seconds: Option<u32>,
    /// Five fields, in UTC.
    #[schema(example = "0 6 * * MON-FRI")]
    pub cron: Option<String>,
    /// Up to 50 catalogs and contracts. By default all that the workspace has at each run.
    pub reference_ids: Option<Vec<DocumentId>>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Schedule {
    #[serde(flatten)]
    pub settings: ScheduleRequest,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub next_run_at: Option<Timestamp>,
    pub last_run: Option<Run>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Run {
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    /// Empty if no invoice had arrived.
    pub job_ids: Vec<JobId>,
    /// Why files stay in the drop folder, or why the run will be tried again.
    pub problems: Vec<String>,
}

impl ScheduleRequest {
    /// Runs that were missed are made up by one.
    fn next_run(&self, now: Timestamp) -> Result<Option<Timestamp>, ServiceError> {
        let invalid = |cause: &dyn std::fmt::Display| ServiceError::Invalid(format!("cron: {cause}"));
        match (self.every_seconds, &self.cron) {
            (None, None) => Ok(None),
            (Some(seconds @ 1..), None) => Ok(Some(now + Duration::from_secs(seconds.into()))),
            (None, Some(cron)) if cron.len() > 200 || cron.split_whitespace().count() > 5 => {
                Err(invalid(&"it has five fields"))
            }
            (None, Some(cron)) => {
                let cron: croner::Cron = cron.parse().map_err(|error| invalid(&error))?;
                let this_second = Offset::UTC.to_datetime(now - Duration::from_nanos(now.subsec_nanosecond() as u64));
                let next = cron.find_next_occurrence(&this_second, false).map_err(|error| invalid(&error))?;
                Offset::UTC.to_timestamp(next).map(Some).map_err(|error| invalid(&error))
            }
            _ => Err(ServiceError::Invalid("give either cron, or every_seconds above zero".into())),
        }
    }
}

/// Repeating a request returns the schedule that it made.
pub async fn create(store: &Store, settings: ScheduleRequest) -> Result<Schedule, ServiceError> {
    if store.engine.analysis(&settings.analysis_type)?.0.document_kinds().is_empty() {
        return Err(ServiceError::Invalid(format!(
            "{} reads no new documents, so it has no batch runs",
            settings.analysis_type
        )));
    }
    let references = settings.reference_ids.as_deref().unwrap_or_default();
    if references.len() > MOST_REFERENCES {
        return Err(ServiceError::Invalid(format!("reference_ids has at most {MOST_REFERENCES} entries")));
    }
    let pinned = documents::pin(store, &references.iter().map(|id| (id, None)).collect()).await?;
    if let Some(stray) = pinned.iter().find(|document| store.engine.is_subject(&document.kind)) {
        return Err(ServiceError::Invalid(format!(
            "reference_ids: '{}' is of the kind {}",
            stray.document_id, stray.kind
        )));
    }
    let schedule = Schedule { next_run_at: settings.next_run(store.now())?, settings, last_run: None };
    let name = &schedule.settings.name;
    let mut writes = alarms::shift(store, &Subject::Schedule(name.clone()), None, schedule.next_run_at);
    writes.push(store.replace(SCHEDULES.key(name.as_str()), None, &schedule));
    if store.commit(writes).await? {
        return Ok(schedule);
    }
    let same = Some(read(store, name).await?.1).filter(|existing| existing.settings == schedule.settings);
    same.ok_or_else(|| ServiceError::Conflict(format!("there is another schedule named {name}")))
}

async fn read(store: &Store, name: &ScheduleName) -> Result<(Item, Schedule), ServiceError> {
    let item = store.item(SCHEDULES.key(name.as_str())).await?;
    let item = item.ok_or_else(|| ServiceError::NotFound(format!("schedule {name}")))?;
    let schedule = decode(&item)?;
    Ok((item, schedule))
}

pub async fn list(store: &Store, request: &PageRequest) -> Result<Page<Schedule>, ServiceError> {
    SCHEDULES.page(store, request).await
}

pub async fn delete(store: &Store, name: &ScheduleName) -> Result<(), ServiceError> {
    let (old, _) = read(store, name).await?;
    Ok(store.commit_all(vec![Write::Delete(old.key, None)]).await?)
}

/// The invoices that a schedule has yet to take.
pub(crate) async fn awaited_documents(store: &Store) -> Result<BTreeSet<DocumentId>, StoreError> {
    if SCHEDULES.all::<Schedule>(store).await?.is_empty() {
        return Ok(BTreeSet::new());
    }
    Ok(arrivals::waiting(store).await?.into_iter().map(|arrival| arrival.document_id).collect())
}

/// Runs the schedule, unless this trigger has done so already.
pub async fn trigger(store: &Store, name: &ScheduleName, trigger_id: &str) -> Result<Run, ServiceError> {
    let (_, schedule) = read(store, name).await?;
    let receipt = Key::new(format!("trigger#{}", Digest::of_json(&(name, trigger_id))), "run");
    if let Some(run) = store.record(receipt.clone()).await? {
        return Ok(run);
    }
    let run = run(store, &schedule).await?;
    let remembered = Item { expires_at: Some(run.at + TRIGGER_MEMORY), ..item(receipt, "", &run) };
    store.commit(vec![Write::Put(remembered, Condition::Absent)]).await?;
    Ok(run)
}

/// Returns when it is due next.
pub(crate) async fn run_if_due(store: &Store, name: &ScheduleName) -> Result<Option<Timestamp>, ServiceError> {
    let Some(schedule) = store.record::<Schedule>(SCHEDULES.key(name.as_str())).await? else { return Ok(None) };
    if schedule.next_run_at.is_some_and(|at| at <= store.now()) {
        run(store, &schedule).await?;
    }
    Ok(read(store, name).await?.1.next_run_at)
}

/// A failure shows on the schedule, and leaves it due.
async fn run(store: &Store, schedule: &Schedule) -> Result<Run, ServiceError> {
    let mut run = Run { at: store.now(), job_ids: Vec::new(), problems: Vec::new() };
    let outcome = async {
        let kind = store.engine.analysis(&schedule.settings.analysis_type)?.0.document_kinds()[0];
        run.problems = batch::take_in_drop_folder(store, kind).await?;
        run.job_ids = batch::submit_arrivals(store, schedule).await?;
        run.job_ids.truncate(MOST_JOBS_LISTED);
        Ok(())
    };
    let outcome: Result<(), ServiceError> = outcome.await;
    run.problems.extend(outcome.as_ref().err().map(|error| match error {
        ServiceError::Store(_) => "the store was unavailable".to_owned(),
        other => other.to_string(),
    }));

    let mut rounds = store.rounds();
    loop {
        let (old, mut latest) = read(store, &schedule.settings.name).await?;
        latest.last_run = Some(run.clone());
        if outcome.is_ok() && latest.next_run_at.is_some_and(|at| at <= run.at) {
            latest.next_run_at = latest.settings.next_run(run.at)?;
        }
        if store.commit(vec![store.replace(old.key.clone(), Some(&old), &latest)]).await? {
            return outcome.map(|()| run);
        }
        rounds.again().await?;
    }
}

//! The real steps, called one at a time on a store that can be made to fail.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::SeqCst},
};

use async_trait::async_trait;
use bytes::Bytes;
use serde_json::{Value, json};
use vouch_core::{
    JobRef, JobState, StepError, StoreError, Workspace,
    ports::{BlobRef, Blobs, Tasks},
};
use vouch_jobs::{
    JobTasks, Ports,
    documents::{self, Content, Upload},
    ending, job,
    listing::PageRequest,
    results, status,
    store::Store,
    submit::{self, Origin},
};
use vouch_local::Database;
use vouch_tests::{
    client::{column, reconciliation},
    contract::new_workspace,
    embedded::ports,
    fixtures::{CATALOG, CONTRACT, STEPS, overbilled},
};

use crate::Machine;

/// The flags make reads fail, and hang.
struct Breakable(Arc<Database>, AtomicBool, AtomicBool);

#[async_trait]
impl Blobs for Breakable {
    async fn put(&self, workspace: &Workspace, blob: &BlobRef, content: Bytes) -> Result<(), StoreError> {
        self.0.put(workspace, blob, content).await
    }

    async fn delete_folder(&self, workspace: &Workspace, folder: &str) -> Result<(), StoreError> {
        self.0.delete_folder(workspace, folder).await
    }

    async fn get(&self, workspace: &Workspace, blob: &BlobRef) -> Result<Option<Bytes>, StoreError> {
        if self.2.load(SeqCst) {
            std::future::pending::<()>().await;
        }
        if self.1.load(SeqCst) {
            Err(StoreError::Unavailable("an outage".into()))
        } else {
            self.0.get(workspace, blob).await
        }
    }
}

struct Bench {
    machine: Machine,
    blobs: Arc<Breakable>,
    tasks: JobTasks,
    store: Store,
}

impl Bench {
    async fn new() -> Self {
        let machine = Machine::new();
        let database = machine.open();
        let blobs = Arc::new(Breakable(database.clone(), AtomicBool::new(false), AtomicBool::new(false)));
        let ports = Ports { blobs: blobs.clone(), ..ports(&database, &machine.folder, machine.clock.clone()) };
        let engine = vouch_analyses::engine(ports, &Default::default());
        let bench = Self { machine, blobs, store: engine.store(new_workspace()), tasks: JobTasks(engine) };
        bench.put("catalog.csv", "catalog", CATALOG.into()).await;
        bench.put("contract.json", "contract", CONTRACT.into()).await;
        bench
    }

    async fn put(&self, id: &str, kind: &str, content: String) {
        let upload = Upload { document_id: id.parse().unwrap(), kind: kind.into(), supplier: None, price_column: None };
        documents::put(&self.store, upload, Content::Sent(content.into())).await.unwrap();
    }

    async fn submit(&self, id: &str) -> JobRef {
        self.put(id, "invoice", overbilled(4)).await;
        let origin = Origin { name: "a test".into(), traceparent: None, idempotency: None };
        let submission = serde_json::from_value(reconciliation(&[id])).unwrap();
        submit::submit(&self.store, &submission, &origin).await.unwrap().reference(&self.store)
    }

    async fn step(&self, job: &JobRef, name: &str, retries: u32) -> Result<Value, StepError> {
        let chunk = [STEPS[1], STEPS[3], STEPS[4]].contains(&name).then_some(0);
        self.tasks.run(name, json!({ "job": job, "chunk": chunk, "retries": retries })).await
    }

    async fn run(&self, job: &JobRef, steps: &[&str]) {
        for name in steps {
            self.step(job, name, 0).await.unwrap();
        }
    }

    async fn fail(&self, job: &JobRef) {
        self.tasks.run("close_job", json!({ "job": job, "error": { "Error": "Sandbox.Timedout" } })).await.unwrap();
    }

    async fn checkpoints(&self, job: &JobRef) -> Value {
        json!(status::steps(&self.store, &job.job_id, &PageRequest { cursor: None, limit: 100 }).await.unwrap().entries)
    }

    async fn result(&self, job: &JobRef) -> Value {
        self.store.parse(&results::current(&self.store, &job.job_id).await.unwrap()).await.unwrap()
    }
}

#[tokio::test]
async fn a_step_with_a_checkpoint_does_not_run_again() {
    let bench = Bench::new().await;
    let job = bench.submit("a.xml").await;
    bench.run(&job, &STEPS[..6]).await;
    let first = bench.checkpoints(&job).await;
    bench.machine.clock.advance(crate::DAY);
    bench.blobs.1.store(true, SeqCst);
    bench.run(&job, &STEPS[..6]).await;
    assert_eq!(bench.checkpoints(&job).await, first);
}

#[tokio::test]
async fn twins_of_a_step_leave_one_checkpoint() {
    let bench = Bench::new().await;
    let job = bench.submit("a.xml").await;
    for name in &STEPS[..6] {
        let (one, other) = tokio::join!(bench.step(&job, name, 0), bench.step(&job, name, 0));
        assert_eq!(one.unwrap(), other.unwrap());
    }
    bench.run(&job, &STEPS[6..]).await;
    assert_eq!(column(&bench.checkpoints(&job).await, "name"), STEPS);
    assert_eq!(bench.result(&job).await["overcharge"], json!({ "EUR": "4.00" }));
}

#[tokio::test]
async fn a_transient_error_shows_as_retrying_and_counts_in_the_checkpoint() {
    let bench = Bench::new().await;
    let job = bench.submit("a.xml").await;
    bench.run(&job, &STEPS[..1]).await;
    bench.blobs.1.store(true, SeqCst);
    assert!(matches!(bench.step(&job, STEPS[1], 0).await, Err(StepError::Transient(_))));
    let shown = status::describe(&bench.store, job::load(&bench.store, &job.job_id).await.unwrap()).await.unwrap();
    assert_eq!(
        (shown.status, shown.current_step.as_deref(), shown.completed_steps),
        (JobState::Retrying, Some(STEPS[1]), 1)
    );

    bench.blobs.1.store(false, SeqCst);
    bench.step(&job, STEPS[1], 1).await.unwrap();
    bench.run(&job, &STEPS[2..]).await;
    assert_eq!(bench.checkpoints(&job).await[1]["attempts"], 2);
    let events = json!(job::events(&bench.store, &job.job_id, 0).await.unwrap());
    assert_eq!(column(&events, "to"), ["queued", "running", "retrying", "running", "completed"]);
}

#[tokio::test]
async fn a_step_cannot_write_once_its_job_has_ended() {
    let bench = Bench::new().await;
    let job = bench.submit("a.xml").await;
    bench.run(&job, &STEPS[..5]).await;
    // The failure is queued for the writer first, after both have read the job as open.
    let ((), late) = tokio::join!(biased; bench.fail(&job), bench.step(&job, STEPS[5], 0));
    assert!(matches!(late, Err(StepError::Stopped)), "{late:?}");
    assert_eq!(column(&bench.checkpoints(&job).await, "name"), STEPS[..5]);
}

#[tokio::test]
async fn a_failed_job_releases_its_invoice_numbers() {
    let bench = Bench::new().await;
    let holder = bench.submit("first.xml").await;
    bench.run(&holder, &STEPS[..6]).await;
    for (id, rule) in [("while-held.xml", "duplicate_invoice"), ("after-release.xml", "price_above_agreed")] {
        let job = bench.submit(id).await;
        bench.run(&job, &STEPS).await;
        assert_eq!(column(&bench.result(&job).await["exceptions"], "rule"), [rule]);
        bench.fail(&holder).await;
    }
}

#[tokio::test]
async fn a_cancellation_reaches_a_step_that_hangs_and_is_confirmed_only_by_the_execution() {
    let bench = Bench::new().await;
    let job = bench.submit("a.xml").await;
    bench.run(&job, &STEPS[..1]).await;
    bench.blobs.2.store(true, SeqCst);
    let cancel = async {
        ending::cancel(&bench.store, &job.job_id, "a test").await.unwrap();
        bench.machine.clock.advance(std::time::Duration::from_secs(1));
    };
    let (hanging, ()) = tokio::join!(biased; bench.step(&job, STEPS[1], 0), cancel);
    assert!(matches!(hanging, Err(StepError::Stopped)), "{hanging:?}");
    let state = async || job::load(&bench.store, &job.job_id).await.unwrap().state;
    assert_eq!(state().await, JobState::Cancelling);
    bench.fail(&job).await;
    assert_eq!(state().await, JobState::Cancelled);
}

#[tokio::test]
async fn a_jobs_store_reaches_only_its_own_records_and_documents() {
    let bench = Bench::new().await;
    let (own, other) = (bench.submit("own.xml").await, bench.submit("other.xml").await);
    let scoped = bench.store.scoped_to(&job::load(&bench.store, &own.job_id).await.unwrap());
    for (job, id, is_allowed) in [(&own, "own.xml", true), (&other, "other.xml", false)] {
        let document = documents::get(&bench.store, &id.parse().unwrap(), None).await.unwrap().pinned;
        let outcomes = [
            job::load(&scoped, &job.job_id).await.is_ok(),
            job::events(&scoped, &job.job_id, 0).await.is_ok(),
            scoped.blob(&document.blob()).await.is_ok(),
            scoped.put_blob(&document.folder(), Bytes::new()).await.is_ok(),
            documents::keep_derived(&scoped, &document, "test", vouch_jobs::store::to_json(&1)).await.is_ok(),
        ];
        assert_eq!(outcomes, [is_allowed; 5]);
    }
    assert!(vouch_jobs::settings::signing_secrets(&scoped).await.is_err());
    assert!(ending::cancel(&scoped, &own.job_id, "a step").await.is_err());
}

//! The real steps, called one at a time on a store that can be made to fail.

use std::{
    collections::BTreeSet,
    pin::pin,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    time::Duration,
};

use async_trait::async_trait;
use bytes::Bytes;
use futures::future::try_join_all;
use serde_json::{Value, json};
use tokio::time::timeout;
use vouch_core::{
    Digest, Envelope, JobRef, JobState, Message, Queue, StepError, StoreError, Workspace,
    ports::{BlobRef, Blobs, Consumer, ExecutionState, Receipt, Tasks, Workflow},
};
use vouch_jobs::{
    Engine, JobTasks, Ports, Worker,
    documents::{self, Content, Upload},
    ending, job,
    keys::{self, KeyRequest, Role},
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
    engine: Arc<Engine>,
    store: Store,
}

impl Bench {
    async fn new() -> Self {
        let machine = Machine::new();
        let database = machine.open();
        let blobs = Arc::new(Breakable(database.clone(), AtomicBool::new(false), AtomicBool::new(false)));
        let ports = Ports { blobs: blobs.clone(), ..ports(&database, &machine.folder, machine.clock.clone()) };
        let engine = vouch_analyses::engine(ports, &Default::default());
        let bench = Self { machine, blobs, store: engine.store(new_workspace()), engine };
        bench.put("catalog.csv", "catalog", CATALOG.into()).await;
        bench.put("contract.json", "contract", CONTRACT.into()).await;
        bench
    }

    async fn put(&self, id: &str, kind: &str, content: String) {
        let upload = Upload { document_id: id.parse().unwrap(), kind: kind.into(), supplier: None, price_column: None };
        documents::put(&self.store, upload, Content::Sent(content.into())).await.unwrap();
    }

    async fn submit(&self, id: &str) -> JobRef {
        self.submit_as(id, "interactive").await
    }

    async fn submit_as(&self, id: &str, priority: &str) -> JobRef {
        self.put(id, "invoice", overbilled(4)).await;
        let origin = Origin { name: "a test".into(), traceparent: None, idempotency: None };
        let mut request = reconciliation(&[id]);
        request["priority"] = priority.into();
        let submission = serde_json::from_value(request).unwrap();
        submit::submit(&self.store, &submission, &origin).await.unwrap().reference(&self.store)
    }

    fn tasks(&self) -> JobTasks {
        JobTasks::new(self.engine.clone())
    }

    /// As a function call of its own.
    async fn step(&self, job: &JobRef, name: &str, retries: u32) -> Result<Value, StepError> {
        call(&self.tasks(), job, name, retries).await
    }

    async fn run(&self, job: &JobRef, steps: &[&str]) {
        for name in steps {
            self.step(job, name, 0).await.unwrap();
        }
    }

    async fn fail(&self, job: &JobRef) {
        self.tasks().run("close_job", json!({ "job": job, "error": { "Error": "Sandbox.Timedout" } })).await.unwrap();
    }

    async fn checkpoints(&self, job: &JobRef) -> Value {
        json!(status::steps(&self.store, &job.job_id, &PageRequest { cursor: None, limit: 100 }).await.unwrap().entries)
    }

    async fn result(&self, job: &JobRef) -> Value {
        self.store.parse(&results::current(&self.store, &job.job_id).await.unwrap()).await.unwrap()
    }
}

async fn call(tasks: &JobTasks, job: &JobRef, name: &str, retries: u32) -> Result<Value, StepError> {
    let chunk = [STEPS[1], STEPS[3], STEPS[4]].contains(&name).then_some(0);
    tasks.run(name, json!({ "job": job, "chunk": chunk, "retries": retries })).await
}

#[tokio::test]
async fn steps_that_hand_over_store_each_checkpoint_as_separate_ones_do() {
    let (together, apart) = (Bench::new().await, Bench::new().await);
    let (job, twin, tasks) = (together.submit("a.xml").await, apart.submit("a.xml").await, together.tasks());
    for (done, name) in (1..).zip(STEPS) {
        call(&tasks, &job, name, 0).await.unwrap();
        apart.step(&twin, name, 0).await.unwrap();
        let (own, other) = (together.checkpoints(&job).await, apart.checkpoints(&twin).await);
        assert_eq!(column(&own, "name"), STEPS[..done]);
        for hash in ["input_hash", "output_hash"] {
            assert_eq!(column(&own, hash), column(&other, hash), "{name}");
        }
    }
    assert_eq!(together.result(&job).await["overcharge"], json!({ "EUR": "4.00" }));
}

#[tokio::test]
async fn what_was_handed_over_never_gets_a_step_past_a_cancellation() {
    for done in 0..STEPS.len() {
        let bench = Bench::new().await;
        let (job, tasks) = (bench.submit("a.xml").await, bench.tasks());
        for name in &STEPS[..done] {
            call(&tasks, &job, name, 0).await.unwrap();
        }
        ending::cancel(&bench.store, &job.job_id, "a test").await.unwrap();
        assert!(matches!(call(&tasks, &job, STEPS[done], 0).await, Err(StepError::Stopped)), "{done}");
        assert_eq!(column(&bench.checkpoints(&job).await, "name"), STEPS[..done]);
    }
}

/// Notes the jobs that it is asked to start.
#[derive(Default)]
struct Starts(Mutex<Vec<JobRef>>);

#[async_trait]
impl Workflow for Starts {
    async fn start(&self, job: &JobRef, _: &str, _: &Digest) -> Result<(), StoreError> {
        self.0.lock().unwrap().push(job.clone());
        Ok(())
    }

    async fn wake(&self, _: &JobRef, _: &str) -> Result<(), StoreError> {
        Ok(())
    }

    async fn state(&self, _: &JobRef, _: &str) -> Result<ExecutionState, StoreError> {
        Ok(ExecutionState::Running)
    }
}

#[tokio::test]
async fn batch_jobs_fill_their_slots_and_no_more() {
    for slots in [1, 3, 19] {
        let (bench, starts) = (Bench::new().await, Arc::new(Starts::default()));
        let worker = Worker { engine: bench.engine.clone(), workflow: starts.clone(), batch_slots: Some(slots as i64) };
        let mut messages = Vec::new();
        for _ in 0..slots + 4 {
            let start = Message::Start { analysis_type: String::new(), definition: Digest::of("") };
            messages.push(Envelope::new(Queue::Batch, bench.submit_as("a.xml", "batch").await, start));
        }
        let receipt = Receipt { message_id: String::new(), receives: 1 };
        let offer_all = async || {
            try_join_all(messages.iter().map(|message| worker.consume(message, &receipt))).await.unwrap();
            for message in &messages {
                worker.consume(message, &receipt).await.unwrap();
            }
            starts.0.lock().unwrap().iter().map(JobRef::execution_name).collect::<BTreeSet<_>>().len()
        };
        assert_eq!(offer_all().await, slots);
        let first = starts.0.lock().unwrap()[0].clone();
        bench.fail(&first).await;
        assert_eq!(offer_all().await, slots + 1);
    }
}

#[tokio::test]
async fn a_revocation_is_answered_only_when_no_process_accepts_the_key() {
    let bench = Bench::new().await;
    let other = vouch_analyses::engine(
        ports(&bench.machine.open(), &bench.machine.folder, bench.machine.clock.clone()),
        &Default::default(),
    );
    let new = keys::create(&bench.store, KeyRequest { role: Role::Reviewer, name: None }).await.unwrap();
    let is_accepted = async || keys::authenticate(&other, &new.key).await.unwrap().is_some();
    assert!(is_accepted().await);
    let mut revocation = pin!(keys::revoke(&bench.store, &new.details.key_id));
    while timeout(Duration::from_millis(50), &mut revocation).await.is_err() {
        bench.machine.clock.advance(Duration::from_millis(300));
    }
    assert!(!is_accepted().await);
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
        bench.machine.clock.advance(Duration::from_secs(1));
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

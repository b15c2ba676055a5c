//! Accepts a job: the job, its idempotency record and its start message commit together.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use vouch_core::{Digest, DocumentId, JobId, JobState, Message, TraceParent, limits, ports::Key};

use crate::{
    ServiceError,
    documents::{self, Pinned},
    job::{self, Change, Job, Priority, Spec, Usage},
    listing::List,
    store::{INLINE_LIST_BYTES, Store, decode, insert, to_json},
};

pub(crate) const JOBS: List = List { name: "jobs", descending: true };
/// A job that fans out over more documents than this is a batch, unless it says otherwise.
const LARGEST_INTERACTIVE: usize = 100;

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Submission {
    #[schema(example = "invoice_catalog_reconciliation")]
    pub analysis_type: String,
    pub document_ids: Vec<DocumentId>,
    /// Versions to use instead of the latest.
    #[serde(default)]
    pub document_versions: BTreeMap<DocumentId, u32>,
    /// By default, interactive up to 100 invoices and batch above.
    pub priority: Option<Priority>,
    /// Return the job that an equal request with `resume` started, if that job is still open.
    #[serde(default)]
    pub resume: bool,
}

pub struct Idempotency {
    pub key: String,
    /// The hash of the request's JSON value.
    pub request: Digest,
}

pub struct Origin {
    /// Who or what submits the job.
    pub name: String,
    pub traceparent: Option<TraceParent>,
    pub idempotency: Option<Idempotency>,
}

#[derive(Serialize, Deserialize)]
struct Receipt {
    request: Digest,
    job_id: JobId,
}

impl Idempotency {
    fn key(&self) -> Key {
        Key::new(format!("idempotency#{}", Digest::of(&self.key)), "receipt")
    }

    async fn earlier_job(&self, store: &Store) -> Result<Option<Job>, ServiceError> {
        match store.record::<Receipt>(self.key()).await? {
            None => Ok(None),
            Some(receipt) if receipt.request == self.request => job::load(store, &receipt.job_id).await.map(Some),
            Some(_) => Err(ServiceError::Invalid("this Idempotency-Key was used with a different request".into())),
        }
    }

    fn receipt(&self, job: &Job) -> vouch_core::ports::Write {
        insert(self.key(), &Receipt { request: self.request.clone(), job_id: job.job_id.clone() })
    }
}

impl Submission {
    async fn pin(&self, store: &Store) -> Result<Vec<Pinned>, ServiceError> {
        if self.document_ids.len() > limits::INVOICES_PER_JOB + limits::REFERENCES_PER_JOB {
            return Err(ServiceError::Invalid(format!(
                "a job has at most {} invoices, and {} other documents",
                limits::INVOICES_PER_JOB,
                limits::REFERENCES_PER_JOB
            )));
        }
        let wanted: BTreeMap<_, _> =
            self.document_ids.iter().map(|id| (id, self.document_versions.get(id).copied())).collect();
        if let Some(stray) = self.document_versions.keys().find(|id| !wanted.contains_key(id)) {
            return Err(ServiceError::Invalid(format!("'{stray}' is in document_versions but not in document_ids")));
        }
        documents::pin(store, &wanted).await
    }
}

pub async fn submit(store: &Store, submission: &Submission, origin: &Origin) -> Result<Job, ServiceError> {
    let mut rounds = store.rounds();
    loop {
        if let Some(idempotency) = &origin.idempotency
            && let Some(job) = idempotency.earlier_job(store).await?
        {
            return Ok(job);
        }
        if let Some(job) = try_submit(store, submission, origin).await? {
            return Ok(job);
        }
        rounds.again().await?;
    }
}

async fn try_submit(store: &Store, submission: &Submission, origin: &Origin) -> Result<Option<Job>, ServiceError> {
    let (analysis, definition) = store.engine.analysis(&submission.analysis_type)?;
    let documents = submission.pin(store).await?;
    let size = analysis.admit(&documents)?;
    let by_size = if size <= LARGEST_INTERACTIVE { Priority::Interactive } else { Priority::Batch };
    let now = store.now();
    let job = Job {
        job_id: JobId::new(now, store.entropy()),
        analysis_type: submission.analysis_type.clone(),
        state: JobState::Queued,
        attempt: 1,
        priority: submission.priority.unwrap_or(by_size),
        traceparent: origin.traceparent.clone().unwrap_or_else(|| TraceParent::new(store.entropy())),
        created_at: now,
        updated_at: now,
        last_event: 0,
        usage: Usage { documents: documents.len(), document_bytes: documents.iter().map(|pinned| pinned.bytes).sum() },
        failure: None,
    };

    let mut writes = Vec::new();
    if submission.resume {
        let key = Key::new(format!("resume#{}", Digest::of_json(&(submission, &documents))), "job");
        let last = store.item(key.clone()).await?;
        if let Some(last) = &last
            && let Some(open) = store.record::<Job>(job::control_key(&decode(last)?)).await?
            && open.state.is_open()
        {
            let Some(idempotency) = &origin.idempotency else { return Ok(Some(open)) };
            return Ok(store.commit(vec![idempotency.receipt(&open)]).await?.then_some(open));
        }
        writes.push(store.replace(key, last.as_ref(), &job.job_id));
    }
    let spec = Spec { documents: store.keep(&job::folder(&job.job_id), to_json(&documents), INLINE_LIST_BYTES).await? };
    writes.extend(origin.idempotency.as_ref().map(|idempotency| idempotency.receipt(&job)));
    writes.extend([
        insert(job::key(&job.job_id, "spec"), &spec),
        insert(JOBS.key(job.job_id.as_str()), &job.job_id),
        job.send(store, Message::Start { analysis_type: job.analysis_type.clone(), definition: definition.clone() }),
    ]);
    let mut change = Change::create(store, job, &format!("submitted by {}", origin.name));
    change.writes.extend(writes);
    Ok(change.commit().await?)
}

//! Accepts a job: the job, its idempotency record and its start message commit together.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;
use vouch_core::{Digest, DocumentId, JobId, JobState, Policy, TraceParent, limits, ports::Key};
use vouch_telemetry::{Kind, Span};

use crate::{
    ServiceError,
    change::Change,
    documents::{self, Pinned},
    job::{self, Job, Priority, Spec, Usage},
    listing::List,
    quotas, scope, settings, status,
    store::{INLINE_LIST_BYTES, Json, Payload, Store, decode, insert},
    watchers::Watch,
};

pub(crate) const JOBS: List = List { name: "jobs", descending: true };
/// A job that fans out over more documents than this is a batch whatever it says, so that it cannot
/// crowd out the small ones.
const LARGEST_INTERACTIVE: usize = 100;

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Submission {
    #[schema(example = "invoice_catalog_reconciliation")]
    pub analysis_type: String,
    pub document_ids: Vec<DocumentId>,
    /// Versions to use instead of the latest.
    #[serde(default)]
    pub document_versions: BTreeMap<DocumentId, u32>,
    /// By default interactive. A job of more than 100 invoices is always a batch.
    pub priority: Option<Priority>,
    /// By default, the workspace's.
    pub webhook_url: Option<String>,
    pub policy: Option<Policy>,
    /// For `supplier_spend_analysis`, a `SpendRequest`.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    #[schema(value_type = Option<Object>)]
    pub parameters: Value,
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
            Some(receipt) if receipt.request == self.request => {
                let deleted = || ServiceError::Conflict("the job of this Idempotency-Key has been deleted".into());
                job::find(store, &receipt.job_id).await?.ok_or_else(deleted).map(Some)
            }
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
    submit_and_wait(store, submission, origin, Duration::ZERO).await
}

/// The job once it has ended or needs review, or as it is after `patience`.
pub async fn submit_and_wait(
    store: &Store,
    submission: &Submission,
    origin: &Origin,
    patience: Duration,
) -> Result<Job, ServiceError> {
    let is_ready = |job: &Job| job.state.is_at_rest();
    // The job is accepted, whatever happens to a later look at it.
    Ok(match Box::pin(accept(store, submission, origin)).await? {
        Accepted::Earlier(job) if patience.is_zero() => job,
        Accepted::Earlier(job) => status::wait(store, &job.job_id, patience, is_ready).await.unwrap_or(job),
        Accepted::New(job, watch) => {
            Arc::unwrap_or_clone(watch.until(job.clone(), patience, is_ready).await.unwrap_or(job))
        }
    })
}

#[expect(clippy::large_enum_variant, reason = "it is only returned")]
enum Accepted<'a> {
    Earlier(Job),
    /// With a watch that began before the job did.
    New(Arc<Job>, Watch<'a>),
}

async fn accept<'a>(store: &'a Store, submission: &Submission, origin: &Origin) -> Result<Accepted<'a>, ServiceError> {
    settings::check_url(store, "webhook_url", submission.webhook_url.as_deref())?;
    submission.policy.iter().try_for_each(|policy| settings::check_policy(store, policy))?;
    let mut rounds = store.rounds();
    loop {
        if let Some(idempotency) = &origin.idempotency
            && let Some(job) = idempotency.earlier_job(store).await?
        {
            return Ok(Accepted::Earlier(job));
        }
        if let Some(accepted) = try_submit(store, submission, origin).await? {
            return Ok(accepted);
        }
        rounds.again().await?;
    }
}

async fn try_submit<'a>(
    store: &'a Store,
    submission: &Submission,
    origin: &Origin,
) -> Result<Option<Accepted<'a>>, ServiceError> {
    let (analysis, _) = store.engine.analysis(&submission.analysis_type)?;
    let validate = async {
        analysis.check_parameters(store, &submission.parameters).await?;
        submission.pin(store).await
    };
    let span = Span::child(Kind::Internal, "validate request");
    let documents = span.run(validate).await.inspect_err(|_| span.fail("refused"))?;
    drop(span);
    let mut resumable = None;
    if submission.resume {
        // With other models it is another request, since they may read what the earlier job could not.
        let request = analysis.routes().iter().fold(Digest::of_json(&(submission, &documents)), |request, route| {
            Digest::of_json(&(request, &route.model, &route.endpoint))
        });
        let key = Key::new(format!("resume#{request}"), "job");
        let last = store.item(key.clone()).await?;
        if let Some(last) = &last
            && let Some(open) = job::find(store, &decode(last)?).await?
            && open.state.is_open()
        {
            let Some(idempotency) = &origin.idempotency else { return Ok(Some(Accepted::Earlier(open))) };
            return Ok(store.commit(vec![idempotency.receipt(&open)]).await?.then_some(Accepted::Earlier(open)));
        }
        resumable = Some((key, last));
    }
    let mut change = match draft(store, submission, &documents, origin.traceparent.clone(), &origin.name).await {
        // A racing twin of this request may be what filled the quota.
        Err(refusal @ ServiceError::Overloaded { .. }) if let Some(idempotency) = &origin.idempotency => {
            return idempotency.earlier_job(store).await?.map(|job| Some(Accepted::Earlier(job))).ok_or(refusal);
        }
        drafted => drafted?,
    };
    change.writes.extend(resumable.map(|(key, last)| store.replace(key, last.as_ref(), &change.job.job_id)));
    change.writes.extend(origin.idempotency.as_ref().map(|idempotency| idempotency.receipt(&change.job)));
    let watch = Watch::of(store, &change.job.job_id);
    Ok(change.commit().await?.map(|job| Accepted::New(job, watch)))
}

/// The creation of a job that is within the quotas.
pub(crate) async fn draft<'a>(
    store: &'a Store,
    submission: &Submission,
    documents: &[Pinned],
    traceparent: Option<TraceParent>,
    by: &str,
) -> Result<Change<'a>, ServiceError> {
    let (analysis, _) = store.engine.analysis(&submission.analysis_type)?;
    let size = analysis.admit(documents)?;
    let settings = settings::load(store).await?;
    quotas::check_size(&settings.quotas, size)?;
    let priority = if size > LARGEST_INTERACTIVE { Some(Priority::Batch) } else { submission.priority };
    let (now, policy) =
        (store.now(), submission.policy.clone().unwrap_or_default().frozen(settings.policy, &analysis.routes()));
    let document_bytes = documents.iter().map(|pinned| pinned.bytes).sum();
    let mut job = Job {
        job_id: JobId::new(now, store.entropy()),
        analysis_type: submission.analysis_type.clone(),
        state: JobState::Queued,
        attempt: 1,
        priority: priority.unwrap_or(Priority::Interactive),
        traceparent: (traceparent.or_else(|| Span::entry(Kind::Internal, "submit job", None).traceparent()))
            .unwrap_or_else(|| TraceParent::new(store.entropy())),
        created_at: now,
        updated_at: now,
        last_event: 0,
        usage: Usage {
            documents: documents.len(),
            document_bytes,
            cost_usd: quotas::cost_usd(size),
            ..Usage::default()
        },
        failure: None,
        runs_until: now + policy.max_running(),
        policy,
        webhook_url: submission.webhook_url.clone().or(settings.webhook_url),
        scope: Payload::Inline(Json::text_of(&"")),
        alarm: None,
        quota_shard: 0,
        batch_shard: 0,
        has_had_review: false,
        is_replay: false,
        is_deleted: false,
    };
    // Before any blob is written, so that a refusal leaves nothing behind.
    let mut writes = quotas::admit(store, &settings.quotas, &mut job).await?;
    let folder = job::folder(&job.job_id);
    let keep = |json: Json| store.keep(&folder, json, INLINE_LIST_BYTES);
    let (manifest, scope) =
        futures::try_join!(keep(Json::of(documents.to_vec())), keep(scope::of_documents(documents).into()))?;
    job.scope = scope;
    writes.extend([insert(JOBS.key(job.job_id.as_str()), &job.job_id), job.start(store)?]);
    let mut change = Change::create(store, &job, &format!("submitted by {by}"));
    change.writes = writes;
    change.freeze(Spec { documents: manifest, parameters: submission.parameters.clone() });
    Ok(change)
}

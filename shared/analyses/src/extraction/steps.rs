//! The three steps: plan the chunks, extract each, and collect the objects once none needs review.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use vouch_core::{JobId, JobState, StepError, limits};
use vouch_documents::decode_text;
use vouch_invoices::ReadingStatus;
use vouch_jobs::{
    ServiceError, checkpoint,
    documents::Pinned,
    review::{Decision, OpenDocument},
    step::{Input, Output, Step},
    store::{Json, Payload, Store, to_json},
};
use vouch_memory::{Draft, Grounds};

use super::{DOCUMENT, Extracted, FIELD_READER, FIELDS, PLAN, object::Shaped, shape::Shape, task::Task};
use crate::{
    Tools,
    decisions::{self, Reviewable},
    files::{archives, chunks, scans},
    prompts,
};

const NO_MODEL: &str = "extraction needs a model; set one, or type the values in as corrections";

/// The result of a structured extraction.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Extractions {
    pub job_id: JobId,
    /// False while a review is open.
    #[serde(rename = "final")]
    pub is_final: bool,
    pub documents: Vec<Extracted>,
}

#[derive(Serialize, Deserialize)]
struct Plan {
    chunks: Vec<Payload>,
    schema: String,
}

/// Returns the number of chunks.
pub(super) async fn plan(step: &mut Step, tools: &Tools) -> Result<u32, StepError> {
    let manifest = step.submission().await?.documents;
    let input = Input::new(&[FIELD_READER], &manifest.digest());
    if let Some(finished) = step.finished(&input).await? {
        return Ok(finished.chunks.unwrap_or_default());
    }
    let pinned: Vec<Pinned> = step.store.parse(&manifest).await?;
    let (documents, schemas): (Vec<_>, Vec<_>) = pinned.into_iter().partition(|document| document.kind == DOCUMENT);
    let schema = decode_text(&step.store.blob(&schemas[0].blob()).await?).into_owned();
    Shape::parse(&schema).map_err(|cause| StepError::Permanent(format!("{}: {cause}", schemas[0].document_id)))?;
    let documents = archives::unpack(tools, &step.store, documents, limits::INVOICES_PER_JOB).await?;
    let plan = Plan { chunks: chunks::keep(step, &documents).await?, schema };
    let output = Output { chunks: Some(plan.chunks.len() as u32), ..Output::new(to_json(&plan), vec![manifest]) };
    Ok(step.commit(&input, output).await?.chunks.unwrap_or_default())
}

pub(super) async fn shape_of(store: &Store, job: &JobId) -> Result<Shape, StepError> {
    let plan = checkpoint::of_step(store, job, PLAN)
        .await?
        .pop()
        .ok_or_else(|| StepError::permanent("the plan is missing"))?;
    Shape::parse(&store.parse::<Plan>(&plan.output).await?.schema).map_err(StepError::Permanent)
}

pub(super) async fn extract(step: &mut Step, tools: &Tools) -> Result<(), StepError> {
    let [plan] = step.earlier([PLAN]).await?;
    let input =
        Input::new(&[FIELD_READER], &plan.output.digest()).asking(&step.job, &prompts::versions(&[prompts::FIELDS]));
    if step.finished(&input).await?.is_some() {
        return Ok(());
    }
    let list = chunks::own(step, &step.store.parse::<Plan>(&plan.output).await?.chunks)?;
    let documents: Vec<Pinned> = step.store.parse(&list).await?;
    let documents: Vec<&Pinned> = documents.iter().collect();
    let extracted = scans::then_ask(step, tools, &documents, Task::Scan, Task::Fields, NO_MODEL).await?;
    let extracted: Vec<Extracted> = documents
        .iter()
        .zip(extracted)
        .map(|(document, read)| read.unwrap_or_else(|cause| Extracted::unread(document, &cause)))
        .collect();
    step.commit(&input, Output::new(to_json(&extracted), vec![list])).await.map(drop)
}

async fn all<'a>(store: &Store, job: &JobId, shape: &'a Shape) -> Result<Vec<Shaped<'a>>, StepError> {
    let mut all = Vec::new();
    for chunk in checkpoint::of_step(store, job, FIELDS).await? {
        all.extend(
            store.parse::<Vec<Extracted>>(&chunk.output).await?.into_iter().map(|extracted| Shaped(extracted, shape)),
        );
    }
    Ok(all)
}

pub(super) async fn collect(step: &mut Step, tools: &Tools) -> Result<(), StepError> {
    let ([plan], decided) = (step.earlier([PLAN]).await?, step.decisions().await?);
    let input = Input::new(&[FIELD_READER], &(plan.output.digest(), &decided));
    if step.finished(&input).await?.is_some() {
        return Ok(());
    } else if step.job.state == JobState::WaitingForReview {
        return Err(StepError::Pending);
    }
    let shape = shape_of(&step.store, &step.job.job_id).await?;
    let mut documents = all(&step.store, &step.job.job_id, &shape).await?;
    decisions::apply(&mut documents, &decided).map_err(StepError::Permanent)?;
    let documents: Vec<Extracted> = documents.into_iter().map(|Shaped(extracted, _)| extracted).collect();

    let open = documents.iter().filter(|one| one.status.is_open());
    let open: Vec<OpenDocument> =
        open.map(|one| OpenDocument::new(&one.document_id, one.problems[0].clone())).collect();
    let verified = documents.iter().filter(|one| one.status == ReadingStatus::Verified).count();
    let result = Json::text_of(&Extractions { job_id: step.job.job_id.clone(), is_final: open.is_empty(), documents });
    if !open.is_empty() {
        step.request_review(&open, verified > 0, result).await?;
        return Err(StepError::Pending);
    }
    let mut counts = Output::new(to_json(&serde_json::json!({ "verified": verified })), plan.sources.clone());
    if verified > 0 {
        counts.effects.groups =
            tools.memory.episode(step, episode(step.store.parse(&counts.sources[0]).await?, verified)).await?;
    }
    step.commit(&input, Output { result: Some(result), ..counts }).await.map(drop)
}

fn episode(mut documents: Vec<Pinned>, verified: usize) -> Draft {
    documents.sort_by_key(|document| document.kind == DOCUMENT);
    let schema = &documents[0];
    Draft {
        summary: format!(
            "Objects for the schema {} were extracted. Verified documents: {verified}.",
            schema.document_id
        ),
        value: serde_json::json!({ "verified": verified }),
        sources: documents.iter().map(Pinned::source_id).collect(),
        grounds: Grounds { documents: [(schema.document_id.clone(), schema.version)].into(), ..Grounds::default() },
        ..Draft::default()
    }
}

pub(super) async fn check_decisions(store: &Store, job: &JobId, decisions: &[Decision]) -> Result<(), ServiceError> {
    let shape = shape_of(store, job).await?;
    decisions::try_out(all(store, job, &shape).await?, decisions).map(drop)
}

/// A document's object with a reviewer's changes.
#[derive(Serialize, ToSchema)]
pub struct ObjectPreview {
    extracted: Extracted,
    /// Why the decision would be refused.
    refusal: Option<String>,
}

pub(super) async fn preview(store: &Store, job: &JobId, decision: &Decision) -> Result<ObjectPreview, ServiceError> {
    let shape = shape_of(store, job).await?;
    let found =
        all(store, job, &shape).await?.into_iter().find(|one| one.document_id() == decision.document_id.as_str());
    let mut shaped = found.ok_or_else(|| ServiceError::NotFound("such document in this job".into()))?;
    let problems = shaped.0.problems.clone();
    let refusal = shaped.approve(decision).err();
    Ok(ObjectPreview { extracted: Extracted { problems, ..shaped.0 }, refusal })
}

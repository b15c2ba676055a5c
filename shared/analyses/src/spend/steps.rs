//! The three steps: settle what is asked, add it up, and put it into words.

use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;
use vouch_core::{JobId, Queue, SessionId, StepError};
use vouch_invoices::{RULES_VERSION, Summary, spend::Selection};
use vouch_jobs::{
    documents::Pinned,
    step::{Input, Output, Step},
    store::{Json, to_json},
};
use vouch_memory::{
    Author, Draft, Entities, Grounds, Memory,
    sessions::{self, Focus, Session, Turn},
};

use super::{
    NO_MODEL, SCOPE, SUM, Spend, SpendRequest, Task,
    question::{Asked, Understood},
    sum,
};
use crate::{
    prompts,
    reconciliation::{INVOICE, RULES},
    wording::{Worded, Wording},
};

const TOOLS: &[(&str, &str)] = &[(RULES, RULES_VERSION)];
const MOST_CITATIONS: usize = 20;

/// The result of a spend analysis.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct SpendReport {
    pub job_id: JobId,
    #[serde(rename = "final")]
    pub is_final: bool,
    /// Also the answer to a question. Its citations are lines that the figures come from.
    pub summary: Summary,
    /// False if a question could not be made into a scope. There are then no figures.
    pub is_answered: bool,
    #[serde(flatten)]
    pub spend: Spend,
}

#[derive(Serialize, Deserialize)]
struct Chosen {
    understood: Understood,
    question: Option<String>,
    session_id: Option<SessionId>,
}

pub(super) async fn choose_scope(step: &mut Step) -> Result<(), StepError> {
    let spec = step.submission().await?;
    let input = Input::new(TOOLS, &spec.parameters).asking(&step.job, &prompts::versions(&[prompts::QUESTION]));
    if step.finished(&input).await?.is_some() {
        return Ok(());
    }
    let request = SpendRequest::of(&spec.parameters)?;
    let (question, session_id, language) =
        (request.question.clone(), request.session_id.clone(), step.job.policy.summary_language.clone());
    let chosen = match (step.recorded().await?, &question) {
        (Some(recorded), _) => recorded,
        (None, Some(text)) => {
            Chosen { understood: understand(step, text, session_id.as_ref()).await?, question, session_id }
        }
        (None, None) => Chosen { understood: Ok((request, language)), question, session_id },
    };
    let output = Output::new(Json::text_of(&chosen), vec![spec.documents]);
    step.commit(&input, Output { observed: Some(output.json.clone()), ..output }).await.map(drop)
}

async fn understand(step: &mut Step, question: &str, session: Option<&SessionId>) -> Result<Understood, StepError> {
    if !step.job.policy.budget.has_models() {
        return Ok(Err(NO_MODEL.into()));
    }
    let session = match session {
        Some(id) => sessions::find(&step.store, id).await?,
        None => None,
    };
    let asked = Asked::new(question, session.as_ref(), step.job.created_at);
    Ok(step.delegate(Queue::Model, &[Task::Question(asked)]).await?.remove(0))
}

pub(super) async fn sum_spend(step: &mut Step) -> Result<(), StepError> {
    let [scope] = step.earlier([SCOPE]).await?;
    let input = Input::new(TOOLS, &scope.output.digest());
    if step.finished(&input).await?.is_some() {
        return Ok(());
    }
    let documents: Vec<Pinned> = step.store.parse(&scope.sources[0]).await?;
    let invoices =
        documents.iter().filter(|document| document.kind == INVOICE).map(|invoice| invoice.document_id.to_string());
    let summed = match (step.recorded().await?, step.store.parse::<Chosen>(&scope.output).await?.understood) {
        (Some(recorded), _) => recorded,
        (None, Ok((request, _))) => sum(&step.store, &request, invoices.collect()).await?,
        (None, Err(_)) => Default::default(),
    };
    let json = Json::text_of(&summed);
    step.commit(&input, Output { observed: Some(json.clone()), ..Output::new(json, scope.sources.clone()) })
        .await
        .map(drop)
}

pub(super) async fn word_answer(step: &mut Step, memory: &Memory) -> Result<(), StepError> {
    let [scope, summed] = step.earlier([SCOPE, SUM]).await?;
    let input = Input::new(TOOLS, &summed.output.digest()).asking(&step.job, &prompts::versions(&[prompts::SUMMARY]));
    if step.finished(&input).await?.is_some() {
        return Ok(());
    }
    let Chosen { understood, question, session_id } = step.store.parse(&scope.output).await?;
    let (mut spend, grounds): (Spend, Grounds) = step.store.parse(&summed.output).await?;
    let plain = spend.spending.facts();
    let summary = match &understood {
        Ok((_, language)) => word(step, &mut spend, plain.clone(), language.as_deref()).await?,
        Err(cause) => {
            Summary { text: format!("That cannot be answered: {cause}."), citations: Vec::new(), model: None }
        }
    };

    let mut output = Output::new(to_json(&summary), summed.sources.clone());
    let is_settled = understood.is_ok() && spend.spending.candidates.is_empty();
    if is_settled {
        let made_by = Author { session_id: session_id.clone(), ..Author::default() };
        output.effects.groups =
            memory.episode(step, Draft { summary: plain.join(" "), made_by, ..describe(&spend, grounds) }).await?;
    }
    if let Some((id, question)) = session_id.zip(question) {
        let turn =
            Turn { question, answer: summary.text.clone(), job_id: step.job.job_id.clone(), at: step.store.now() };
        let Selection { supplier, product_group, period } = spend.spending.selection.clone();
        let change = |session: &mut Session| {
            session.add(turn);
            if let Ok((request, _)) = &understood {
                session.entities = Focus {
                    supplier: supplier.filter(|_| is_settled),
                    product_group,
                    period,
                    currency: request.currency.clone(),
                };
            }
        };
        output.effects.groups.extend(sessions::prepare(&step.store, &id, change).await?.map(|(write, _)| vec![write]));
    }
    let report = SpendReport {
        job_id: step.job.job_id.clone(),
        is_final: true,
        summary,
        is_answered: understood.is_ok(),
        spend,
    };
    step.commit(&input, Output { result: Some(Json::text_of(&report)), ..output }).await.map(drop)
}

async fn word(
    step: &mut Step,
    spend: &mut Spend,
    facts: Vec<String>,
    language: Option<&str>,
) -> Result<Summary, StepError> {
    let spending = &spend.spending;
    let citations = spending.suppliers.iter().flat_map(|row| &row.source_ids).take(MOST_CITATIONS).cloned().collect();
    let mut summary = Summary { text: facts.join(" "), citations, model: None };
    if let Some(language) = language.filter(|_| step.job.policy.budget.has_models() && spending.candidates.is_empty()) {
        let names = spending.suppliers.iter().flat_map(|row| &row.supplier).chain(&spending.selection.supplier);
        let task = Task::Answer(Wording::new(facts, names, language));
        match step.delegate::<Worded>(Queue::Model, &[task]).await?.remove(0) {
            Ok((text, model)) => (summary.text, summary.model) = (text, model),
            Err(cause) => spend.warnings.push(format!("the plain answer stands, because {cause}")),
        }
    }
    Ok(summary)
}

fn describe(Spend { spending, jobs, .. }: &Spend, grounds: Grounds) -> Draft {
    let selection = &spending.selection;
    let totals: serde_json::Map<_, _> =
        spending.totals.iter().map(|row| (row.currency.to_string(), json!(row.figures))).collect();
    Draft {
        value: json!({ "jobs": jobs, "totals": totals }),
        entities: Entities {
            suppliers: selection
                .supplier
                .iter()
                .flat_map(|_| &spending.suppliers)
                .flat_map(|row| row.supplier.clone())
                .collect(),
            product_groups: selection.product_group.iter().cloned().collect(),
            currencies: totals.keys().cloned().collect(),
        },
        period: selection.period,
        sources: grounds.documents.iter().map(|(id, version)| format!("{id}@{version}")).collect(),
        grounds,
        ..Draft::default()
    }
}

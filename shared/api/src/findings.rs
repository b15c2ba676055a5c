//! A reconciliation's findings and verdicts, page by page, with the statuses that people have set since.

use std::cmp::Reverse;

use axum::{Json, extract::State};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::{router::OpenApiRouter, routes};
use vouch_analyses::reconciliation::findings::{self, StatusChange};
use vouch_core::JobId;
use vouch_documents::fold;
use vouch_invoices::{Cause, Exception, FindingStatus, InvoiceVerdict, Verdict};

use crate::{
    Api, Problem,
    caller::{Anyone, Reviewer},
    extract::{Id, JsonBody, Paging, Params},
};

const MOST_WARNINGS: usize = 100;

pub(crate) fn routes() -> OpenApiRouter<Api> {
    OpenApiRouter::new()
        .routes(routes!(get_overview))
        .routes(routes!(list_findings, set_status))
        .routes(routes!(list_causes))
        .routes(routes!(list_verdicts))
}

#[derive(Serialize, ToSchema)]
struct Overview {
    headlines: Vec<String>,
    /// How it differed from the last check of its invoices.
    changes: Option<String>,
    /// The first hundred.
    warnings: Vec<String>,
    /// How many invoices have each verdict.
    hold: usize,
    pay_less: usize,
    pay: usize,
    /// Those that an export has a statement for.
    disputed_suppliers: Vec<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct FindingFilter {
    status: Option<FindingStatus>,
    cause_id: Option<String>,
    document_id: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct VerdictFilter {
    verdict: Option<Verdict>,
    /// A part of the supplier's name, the invoice's number or the document's id.
    q: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct FindingList {
    findings: Vec<Titled>,
    total: usize,
    next_cursor: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Finding)]
struct Titled {
    title: &'static str,
    #[serde(flatten)]
    finding: Exception,
}

#[derive(Serialize, ToSchema)]
struct CauseList {
    causes: Vec<Cause>,
    total: usize,
    next_cursor: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct VerdictList {
    verdicts: Vec<InvoiceVerdict>,
    total: usize,
    next_cursor: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Changed {
    findings: usize,
}

/// Sum up a reconciliation
#[utoipa::path(get, path = "/analyses/{id}/overview", params(("id" = String, Path)), responses((status = 200, description = "The overview", body = Overview)))]
async fn get_overview(caller: Anyone, Id(id): Id<JobId>) -> Result<Json<Overview>, Problem> {
    let outcome = findings::outcome(&caller.store, &id).await?;
    let count = |verdict| outcome.verdicts.iter().filter(|one| one.verdict == verdict).count();
    Ok(Json(Overview {
        headlines: outcome.headlines(),
        changes: findings::changes(&caller.store, &id).await?,
        warnings: outcome.warnings.iter().take(MOST_WARNINGS).cloned().collect(),
        hold: count(Verdict::Hold),
        pay_less: count(Verdict::PayLess),
        pay: count(Verdict::Pay),
        disputed_suppliers: vouch_reports::disputed_suppliers(&outcome).into_iter().map(str::to_owned).collect(),
    }))
}

/// List findings with their current status, largest first
#[utoipa::path(get, path = "/analyses/{id}/findings", params(("id" = String, Path), FindingFilter, Paging),
    responses((status = 200, description = "One page", body = FindingList)))]
async fn list_findings(
    caller: Anyone,
    Id(id): Id<JobId>,
    Params(filter): Params<FindingFilter>,
    Params(paging): Params<Paging>,
) -> Result<Json<FindingList>, Problem> {
    let mut all = findings::outcome(&caller.store, &id).await?.exceptions;
    all.retain(|one| {
        filter.status.is_none_or(|status| status == one.status)
            && filter.document_id.as_ref().is_none_or(|id| *id == one.document_id)
            && filter.cause_id.as_ref().is_none_or(|id| *id == one.cause_id())
    });
    all.sort_by_key(|one| Reverse(one.amount));
    let (total, page) = (all.len(), paging.cut(all)?);
    let findings = page.entries.into_iter().map(|finding| Titled { title: finding.rule.title(), finding }).collect();
    Ok(Json(FindingList { findings, total, next_cursor: page.next_cursor }))
}

/// Set the status of findings
///
/// It holds wherever the same invoice is checked again.
#[utoipa::path(post, path = "/analyses/{id}/findings", params(("id" = String, Path)), request_body = StatusChange,
    responses((status = 200, description = "How many were set", body = Changed)))]
async fn set_status(
    caller: Reviewer,
    State(api): State<Api>,
    Id(id): Id<JobId>,
    JsonBody(change): JsonBody<StatusChange>,
) -> Result<Json<Changed>, Problem> {
    Ok(Json(Changed {
        findings: findings::set_status(&api.tools.memory, &caller.store, &id, &change, &caller.name).await?,
    }))
}

/// List the causes of the findings that stand, largest first
#[utoipa::path(get, path = "/analyses/{id}/causes", params(("id" = String, Path), Paging), responses((status = 200, description = "One page", body = CauseList)))]
async fn list_causes(
    caller: Anyone,
    Id(id): Id<JobId>,
    Params(paging): Params<Paging>,
) -> Result<Json<CauseList>, Problem> {
    let all = findings::outcome(&caller.store, &id).await?.causes;
    let (total, page) = (all.len(), paging.cut(all)?);
    Ok(Json(CauseList { causes: page.entries, total, next_cursor: page.next_cursor }))
}

/// List what to do with each invoice: those to hold first, then those to pay less
#[utoipa::path(get, path = "/analyses/{id}/verdicts", params(("id" = String, Path), VerdictFilter, Paging),
    responses((status = 200, description = "One page", body = VerdictList)))]
async fn list_verdicts(
    caller: Anyone,
    Id(id): Id<JobId>,
    Params(filter): Params<VerdictFilter>,
    Params(paging): Params<Paging>,
) -> Result<Json<VerdictList>, Problem> {
    let (mut all, words) =
        (findings::outcome(&caller.store, &id).await?.verdicts, filter.q.as_deref().map(fold::letters));
    all.retain(|one| {
        let mut texts = one.supplier.iter().chain(&one.invoice_number).chain([&one.document_id]);
        filter.verdict.is_none_or(|verdict| verdict == one.verdict)
            && words.as_ref().is_none_or(|words| texts.any(|text| fold::letters(text).contains(words)))
    });
    all.sort_by_key(|one| (one.verdict, Reverse((one.less, one.amount_due))));
    let (total, page) = (all.len(), paging.cut(all)?);
    Ok(Json(VerdictList { verdicts: page.entries, total, next_cursor: page.next_cursor }))
}

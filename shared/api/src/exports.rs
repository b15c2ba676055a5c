use axum::{
    http::{StatusCode, header},
    response::{IntoResponse, Redirect, Response},
};
use bytes::Bytes;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::{router::OpenApiRouter, routes};
use vouch_analyses::{
    facts::{self, Fact, ReportFormat},
    reconciliation::{Report, findings},
    spend::{self, SpendReport},
};
use vouch_core::{JobId, limits};
use vouch_jobs::{ServiceError, job, results};

use crate::{
    Api, Problem,
    caller::Anyone,
    extract::{Id, Params},
    openapi::Binary,
};

pub(crate) fn routes() -> OpenApiRouter<Api> {
    OpenApiRouter::new().routes(routes!(export))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ExportParams {
    /// By default the remembered `report_format`, or else `xlsx`, and `html` for a statement.
    format: Option<ReportFormat>,
    /// Gives the dispute statement for this supplier, as the findings name it.
    supplier: Option<String>,
}

enum Subject {
    Reconciliation(Box<Report>),
    Spend(Box<SpendReport>),
}

/// Export a result, or a supplier's dispute statement
#[utoipa::path(get, path = "/analyses/{id}/export", params(("id" = String, Path), ExportParams),
    responses((status = 200, description = "The file", content((String = "text/csv"), (String = "text/html"),
        (Binary = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"))),
        (status = 303, description = "Too large for the gateway: follow `Location` without the key")))]
async fn export(
    caller: Anyone,
    Id(id): Id<JobId>,
    Params(ExportParams { format, supplier }): Params<ExportParams>,
) -> Result<Response, Problem> {
    let store = &caller.store;
    let subject = match job::load(store, &id).await?.analysis_type == spend::NAME && supplier.is_none() {
        true => Subject::Spend(store.parse(&results::current(store, &id).await?).await?),
        false => Subject::Reconciliation(findings::report(store, &id).await?.into()),
    };
    let (format, remark) = match (format, facts::current(store, &facts::id::report_format()).await?) {
        (Some(format), _) => (format, None),
        (None, Some((Fact::ReportFormat { format }, record))) => {
            (format, Some(format!("From memory: {}", record.summary)))
        }
        (None, _) => (if supplier.is_some() { ReportFormat::Html } else { ReportFormat::Xlsx }, None),
    };
    let name = format!("{}-{id}.{}", if supplier.is_some() { "statement" } else { "report" }, format.extension());
    let write = move || {
        let mut document = match (&subject, &supplier) {
            (Subject::Spend(report), _) => vouch_reports::of_spend(report),
            (Subject::Reconciliation(report), None) => vouch_reports::of_reconciliation(report),
            (Subject::Reconciliation(report), Some(supplier)) => {
                vouch_reports::check_statements(&report.outcome)
                    .map_err(|cause| ServiceError::Conflict(cause.into()))?;
                vouch_reports::statements(report)
                    .find_map(|(name, statement)| (name == supplier).then_some(statement))
                    .ok_or_else(|| ServiceError::NotFound("finding that stands against this supplier".into()))?
            }
        };
        document.paragraphs.extend(remark.filter(|_| supplier.is_none()));
        document.write(format).map_err(failed)
    };
    let content = Bytes::from(tokio::task::spawn_blocking(write).await.map_err(|_| failed("an internal error"))??);
    if content.len() > limits::GATEWAY_BODY_BYTES
        && let Some(address) = results::sign_export(store, &id, &content).await?
    {
        return Ok(Redirect::to(&address).into_response());
    }
    let headers = [
        (header::CONTENT_TYPE, format.media_type()),
        (header::CONTENT_DISPOSITION, &format!("attachment; filename=\"{name}\"")),
        (header::CONTENT_SECURITY_POLICY, "sandbox"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    Ok((headers, content).into_response())
}

fn failed(cause: impl std::fmt::Display) -> Problem {
    Problem::new(StatusCode::INTERNAL_SERVER_ERROR, format!("the report could not be written: {cause}"))
}

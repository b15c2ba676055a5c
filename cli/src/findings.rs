//! `vouch jobs findings`.

use anyhow::Result;
use serde_json::json;
use vouch_analyses::reconciliation::findings::StatusChange;
use vouch_invoices::{Cause, Exception, FindingStatus};

use crate::{
    Exit,
    args::by_name,
    client::{Call, Client},
    jobs::OneJob,
    output::{self, MOST_ROWS, or_blank},
};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  vouch jobs findings JOB
  vouch jobs findings JOB --set disputed --cause CAUSE
  vouch jobs findings JOB --set waived --finding FINDING --comment 'agreed by phone'")]
pub struct Options {
    #[command(flatten)]
    job: OneJob,
    /// open, disputed, waived or credited
    #[arg(long, value_name = "STATUS", value_parser = by_name::<FindingStatus>)]
    set: Option<FindingStatus>,
    /// A finding's id
    #[arg(long, requires = "set")]
    finding: Vec<String>,
    /// A cause's id, for all of its findings that stand
    #[arg(long, requires = "set", conflicts_with = "finding")]
    cause: Option<String>,
    /// Kept with the status
    #[arg(long, requires = "set")]
    comment: Option<String>,
}

pub async fn run(
    client: &Client,
    Options { job: OneJob { job_id, json }, set, finding, cause, comment }: Options,
) -> Result<Exit> {
    let url = format!("/analyses/{job_id}");
    if let Some(status) = set {
        let change = StatusChange { status, finding_ids: finding, cause_id: cause, comment };
        let call = || Call::post(format!("{url}/findings"), &change).map(Call::repeatable);
        // One request takes only so many of a cause.
        while client.json::<serde_json::Value>(call()?).await?["findings"] != 0 && change.cause_id.is_some() {}
    }
    let most = if json { usize::MAX } else { MOST_ROWS };
    let causes: Vec<Cause> = client.list(&format!("{url}/causes?"), "causes", most).await?;
    let findings: Vec<Exception> = client.list(&format!("{url}/findings?"), "findings", most).await?;
    if json {
        return output::json(&json!({ "causes": causes, "findings": findings })).map(|()| Exit::Clean);
    }
    let cause = |one: Cause| {
        [
            one.id,
            one.supplier,
            format!("{} {}", one.title, or_blank(one.product_code)),
            one.findings.to_string(),
            or_blank(one.amount),
            or_blank(one.currency),
        ]
    };
    output::table(["cause", "supplier", "what", ">findings", ">amount", ""], causes.into_iter().map(cause))?;
    output::line("")?;
    let row = |one: Exception| {
        let by = or_blank(one.settlement.map(|settlement| settlement.by));
        [
            or_blank(one.id),
            one.document_id,
            output::name(&one.rule),
            or_blank(one.amount),
            or_blank(one.currency),
            output::name(&one.status),
            by,
        ]
    };
    output::table(["finding", "document", "rule", ">amount", "", "status", "set by"], findings.into_iter().map(row))?;
    Ok(Exit::Clean)
}

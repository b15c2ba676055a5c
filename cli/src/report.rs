//! Prints a job's result, and chooses the exit status.

use std::cmp::Reverse;

use anyhow::{Result, bail};
use bytes::Bytes;
use serde::Deserialize;
use vouch_analyses::{extraction, reconciliation::Report};
use vouch_core::JobState;
use vouch_invoices::{
    Cause, Exception, FindingStatus, InvoiceVerdict, Outcome, Reading, SupplierCoverage, Verdict, summarize,
};
use vouch_jobs::status::JobStatus;

use crate::{
    Exit, analyze,
    client::{Call, Client},
    output::{self, MOST_ROWS, or_blank},
    spend,
};

/// As much of a result as the exit status needs.
#[derive(Deserialize)]
struct Gist {
    #[serde(rename = "final")]
    is_final: bool,
    exceptions: Vec<Exception>,
}

pub async fn fetch(client: &Client, job: &JobStatus) -> Result<Bytes> {
    match &job.error {
        Some(error) => bail!("{}", error.message),
        None if job.status == JobState::Cancelled => bail!("{} was cancelled", job.job_id),
        None => {}
    }
    client.bytes(Call::get(format!("/analyses/{}/result", job.job_id))).await
}

/// `unsent` are invoices that could not be read from disk, and so are not in the job.
pub async fn print(client: &Client, job: &JobStatus, unsent: Vec<Reading>, json: bool) -> Result<Exit> {
    let result = fetch(client, job).await?;
    match &*job.analysis_type {
        extraction::NAME => return analyze::print(&result, json),
        vouch_analyses::spend::NAME => return spend::print(&result, Some(Default::default()), json),
        _ => {}
    }
    let Gist { is_final, exceptions } = serde_json::from_slice(&result)?;
    let exit = match exceptions.iter().filter(|finding| finding.stands()).count() {
        _ if !is_final || !unsent.is_empty() => Exit::NeedsReview,
        0 => Exit::Clean,
        _ => Exit::Exceptions,
    };
    if json && unsent.is_empty() {
        return output::raw(&result).map(|()| exit);
    }

    let mut report: Report = serde_json::from_slice(&result)?;
    report.outcome.counts.invoices += unsent.len();
    report.outcome.counts.open += unsent.len();
    if !unsent.is_empty() {
        report.summary = summarize(&report.outcome);
    }
    report.documents.extend(unsent);
    if json { output::json(&report) } else { tables(&report) }?;
    Ok(exit)
}

fn tables(
    Report { outcome, documents, contracts, summary, is_final, job_id, applied, changes }: &Report,
) -> Result<()> {
    let opening = if summary.model.is_some() { vec![summary.text.clone()] } else { outcome.headlines() };
    opening.iter().try_for_each(|sentence| output::line(sentence))?;
    findings(outcome)?;
    verdicts(outcome)?;
    if !outcome.coverage.suppliers.is_empty() {
        output::line("")?;
        let rows = outcome.coverage.suppliers.iter().flat_map(coverage_rows).take(MOST_ROWS);
        output::table(["supplier", "prices", ">lines", ">net amount", ""], rows)?;
    }
    if let Some(changes) = changes {
        let findings = changes.findings.iter().map(|one| {
            let amounts = [one.amount_before, one.amount_now]
                .map(or_blank)
                .into_iter()
                .filter(|text| !text.is_empty())
                .collect::<Vec<_>>()
                .join(" → ");
            format!(
                "{}: {} {} {} {amounts}",
                output::name(&one.change),
                one.document_id,
                one.path,
                output::name(&one.rule)
            )
        });
        output::section(
            "Since the last check",
            [changes.summary.clone()].into_iter().chain(changes.sources.clone()).chain(findings).collect(),
        )?;
    }
    output::section("From memory", applied.iter().map(|one| format!("{}  {}", one.summary, one.source_id)).collect())?;
    let on_readings = documents.iter().flat_map(|reading| {
        let warnings = reading.invoice.iter().flat_map(|invoice| &invoice.warnings);
        warnings.map(|warning| format!("{}: {warning}", reading.document_id))
    });
    output::section("Warnings", outcome.warnings.iter().cloned().chain(on_readings).collect())?;
    let problems =
        contracts.iter().map(|contract| &contract.problems).chain(documents.iter().map(|reading| &reading.problems));
    output::section("Problems", problems.flatten().cloned().collect())?;
    if !is_final {
        output::line("")?;
        output::line(&format!("This result is provisional. To decide: vouch jobs review {job_id}"))?;
    }
    Ok(())
}

fn findings(outcome: &Outcome) -> Result<()> {
    let mut findings: Vec<&Exception> = outcome.exceptions.iter().filter(|finding| finding.stands()).collect();
    findings.sort_by_key(|finding| Reverse(finding.amount));
    for finding in findings.iter().take(MOST_ROWS) {
        let amount = finding.amount.map(|amount| format!("{amount} {}", or_blank(finding.currency.as_ref())));
        let product = or_blank(finding.product_code.as_ref().map(|code| format!("  {code}")));
        let doubt = match finding.status {
            _ if finding.provisional => "  (provisional)",
            FindingStatus::Disputed => "  (disputed)",
            _ => "",
        };
        let (rule, sources) = (output::name(&finding.rule), finding.source_ids.iter().map(|source| source.as_str()));
        output::line("")?;
        output::line(&format!("{:>16}  {rule}  {}{product}{doubt}", or_blank(amount), finding.document_id))?;
        output::line(&format!("{:18}{}", "", finding.message))?;
        output::line(&format!("{:18}{}", "", sources.collect::<Vec<_>>().join("  ")))?;
    }
    output::rest(findings.len())?;
    if let others @ 1.. = outcome.exceptions.len() - findings.len() {
        output::line("")?;
        output::line(&format!("Not listed, as waived, credited or minor: {others}"))?;
    }
    if outcome.causes.len() < findings.len() {
        let row = |one: &Cause| {
            [
                one.title.clone(),
                one.supplier.clone(),
                or_blank(one.product_code.as_ref()),
                one.findings.to_string(),
                or_blank(one.amount),
                or_blank(one.currency.as_ref()),
            ]
        };
        output::line("")?;
        output::table(
            ["cause", "supplier", "product", ">findings", ">amount", ""],
            outcome.causes.iter().take(MOST_ROWS).map(row),
        )?;
    }
    Ok(())
}

fn verdicts(outcome: &Outcome) -> Result<()> {
    let mut all: Vec<&InvoiceVerdict> = outcome.verdicts.iter().collect();
    all.sort_by_key(|one| one.verdict);
    let row = |one: &&InvoiceVerdict| {
        let verdict = match one.less {
            Some(less) => format!("Pay {less} less"),
            None if one.verdict == Verdict::Hold => format!("Hold: {}", one.reason),
            None => one.verdict.title().into(),
        };
        [
            one.document_id.clone(),
            or_blank(one.amount_due),
            or_blank(one.payable),
            or_blank(one.currency.as_ref()),
            verdict,
        ]
    };
    output::line("")?;
    output::table(["invoice", ">due", ">payable", "", "verdict"], all.iter().take(MOST_ROWS).map(row))?;
    output::rest(all.len())
}

fn coverage_rows(coverage: &SupplierCoverage) -> Vec<[String; 5]> {
    let row = |what: String, lines: usize, amount: String| {
        [coverage.supplier.clone(), what, lines.to_string(), amount, or_blank(coverage.currency.as_ref())]
    };
    let checked = Some(coverage.checked).filter(|checked| checked.lines > 0);
    let unchecked = coverage.unchecked.iter().map(|part| {
        row(format!("unchecked: {}", output::name(&part.reason).replace('_', " ")), part.lines, part.amount.to_string())
    });
    checked
        .map(|tally| row("checked".into(), tally.lines, tally.amount.to_string()))
        .into_iter()
        .chain(unchecked)
        .collect()
}

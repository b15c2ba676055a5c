//! `vouch spend` and `vouch ask`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use axum::http::Method;
use rust_decimal::Decimal;
use serde_json::json;
use vouch_analyses::spend::{self, SpendReport, SpendRequest};
use vouch_core::SessionId;
use vouch_invoices::spend::Row;
use vouch_jobs::{status::JobStatus, submit::Submission};
use vouch_memory::sessions::Session;

use crate::{
    Exit,
    client::{Call, Client},
    export,
    follow::{Progress, follow, submit},
    output::{self, MOST_ROWS, or_blank},
    report,
};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  vouch spend --period last-quarter
  vouch spend --supplier Kestrel --by product
  vouch spend --currency EUR --rate USD=0.92")]
pub struct Options {
    /// A name, some words of one, or a tax id
    #[arg(long)]
    supplier: Option<String>,
    /// As the catalog names it
    #[arg(long, value_name = "GROUP")]
    product_group: Option<String>,
    /// Such as 2026-Q1, 2026-03, last-quarter or 2026-01..2026-06
    #[arg(long)]
    period: Option<String>,
    /// Also give the totals in this currency, as far as rates are stated
    #[arg(long)]
    currency: Option<String>,
    /// What one unit of another currency is worth in --currency
    #[arg(long, value_name = "CURRENCY=RATE", value_parser = rate)]
    rate: Vec<(String, Decimal)>,
    /// A remembered scope, which fills in the options above
    #[arg(long, value_name = "NAME")]
    scope: Option<String>,
    /// The rows of the table
    #[arg(long, value_enum, default_value_t)]
    by: Dimension,
    /// Also write the result to a .csv, .xlsx or .html file
    #[arg(long, value_name = "FILE", value_parser = export::file)]
    export: Option<PathBuf>,
    /// Print the result as JSON, with every dimension
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum Dimension {
    #[default]
    Supplier,
    Product,
    Group,
    Period,
}

#[derive(clap::Args)]
#[command(after_help = "Example: vouch ask 'what did Supplier Beta overcharge last quarter?'")]
pub struct Question {
    #[arg(required = true, value_name = "QUESTION")]
    words: Vec<String>,
    /// Go on with this conversation
    #[arg(long, env = "VOUCH_SESSION")]
    session: Option<SessionId>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

fn rate(text: &str) -> Result<(String, Decimal)> {
    let (currency, rate) = text.split_once('=').context("write it as CURRENCY=RATE")?;
    Ok((currency.into(), Decimal::from_str_exact(rate)?))
}

pub async fn run(client: &Client, options: Options) -> Result<Exit> {
    let Options { supplier, product_group, period, currency, rate, scope, by, export, json } = options;
    let request = SpendRequest {
        supplier,
        product_group,
        period,
        currency,
        rates: rate.into_iter().collect(),
        scope,
        ..Default::default()
    };
    let submission =
        Submission { analysis_type: spend::NAME.into(), parameters: json!(request), ..Submission::default() };
    let job = submit(client, submission, &[], Progress::new()).await?;
    let exit = print(&report::fetch(client, &job).await?, Some(by), json)?;
    export::Options { export, statements: None }.write(client, &job.job_id).await.map(|()| exit)
}

pub async fn ask(client: &Client, Question { words, session, json }: Question) -> Result<Exit> {
    let session = match session {
        Some(id) => id,
        None => client.json::<Session>(Call::new(Method::POST, "/sessions").repeatable()).await?.session_id,
    };
    let call = Call::post(format!("/sessions/{session}/questions"), &json!({ "question": words.join(" ") }))?;
    let job: JobStatus = client.json(call.with_idempotency_key()).await?;
    let job = follow(client, &job.job_id, Progress::new()).await?;
    eprintln!("To go on from here: vouch ask --session {session}");
    print(&report::fetch(client, &job).await?, None, json)
}

pub fn print(result: &[u8], by: Option<Dimension>, as_json: bool) -> Result<Exit> {
    let SpendReport { summary, spend, is_answered, .. } = serde_json::from_slice(result)?;
    let spending = &spend.spending;
    let exit = match () {
        () if !is_answered => Exit::Failed,
        () if !spending.candidates.is_empty() => Exit::NeedsReview,
        () => Exit::Clean,
    };
    if as_json {
        return output::raw(result).map(|()| exit);
    }
    output::line(&summary.text)?;
    if let Some(by) = by.filter(|_| !spending.totals.is_empty()) {
        let (heading, rows) = match by {
            Dimension::Supplier => ("supplier", &spending.suppliers),
            Dimension::Product => ("product", &spending.products),
            Dimension::Group => ("product group", &spending.product_groups),
            Dimension::Period => ("month", &spending.periods),
        };
        output::line("")?;
        output::table(
            [heading, ">invoices", ">spend", ">overcharge", ">stale", ""],
            rows.iter().take(MOST_ROWS).map(cells),
        )?;
        output::rest(rows.len())?;
    }
    let stale = spend
        .stale_jobs
        .iter()
        .map(|job| format!("{}: {}", or_blank(job.result_reference.as_ref()), job.changes.join("; ")));
    output::section("Stale", stale.collect())?;
    output::section("From memory", spend.applied.iter().map(|applied| applied.summary.clone()).collect())?;
    output::section("Warnings", spend.warnings)?;
    Ok(exit)
}

fn cells(Row { supplier, product, product_group, period, currency, invoices, figures, .. }: &Row) -> [String; 6] {
    let name = match product {
        Some(product) => format!("{product} ({})", or_blank(supplier.as_ref())),
        None => or_blank(supplier.as_ref().or(product_group.as_ref()).or(period.as_ref())),
    };
    let stale = or_blank(Some(figures.stale_overcharge).filter(|amount| !amount.is_zero()));
    [name, invoices.to_string(), figures.spend.to_string(), figures.overcharge.to_string(), stale, currency.to_string()]
}

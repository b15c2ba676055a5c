//! `vouch memory`.

use anyhow::{Context, Result};
use axum::http::Method;
use serde_json::{Map, Value, json};
use vouch_analyses::facts::{Correction, FactRequest};
use vouch_api::Inspected;
use vouch_core::{RecordId, SessionId};
use vouch_memory::{Findings, Record, Shown, sessions::Session};

use crate::{
    Exit,
    client::{Call, Client, query},
    output::{self, or_blank},
};

const SET_EXAMPLES: &str = "Examples:
  vouch memory set report_currency currency=EUR
  vouch memory set report_format format=xlsx
  vouch memory set exchange_rate from=USD to=EUR rate=0.92 --period 2026
  vouch memory set approved_product_groups groups=Office groups=Tools
  vouch memory set scope name=beta supplier=Beta period=last-quarter
  vouch memory set product_match supplier=Beta description='Toner blk' product_code=TON-1
  vouch memory set column_mapping supplier=Beta price_column='Net price'
  vouch memory set RECORD product_code=TON-2 --note 'the cyan one'";

#[derive(clap::Subcommand)]
pub enum Command {
    /// List records, the latest or the best fitting first
    #[command(after_help = "Example: vouch memory search toner --entity 'Supplier Beta' --period last-quarter")]
    Search {
        /// Words to rank by
        words: Vec<String>,
        /// A supplier's name
        #[arg(long)]
        entity: Option<String>,
        /// An analysis type, or the kind of a fact, such as product_match
        #[arg(long)]
        task: Option<String>,
        /// Such as 2026-Q1, 2026-03 or last-quarter
        #[arg(long)]
        period: Option<String>,
        /// How many to list
        #[arg(long, default_value_t = 20)]
        limit: usize,
        /// Go on from an earlier search
        #[arg(long)]
        cursor: Option<String>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Show a record with its history, or a session
    Show {
        #[arg(value_name = "RECORD|SESSION", value_parser = subject)]
        id: Subject,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Set a fact or a preference, or correct a record
    #[command(after_help = SET_EXAMPLES)]
    Set {
        #[arg(value_name = "TASK|RECORD")]
        target: String,
        #[arg(value_name = "KEY=VALUE")]
        values: Vec<String>,
        /// When it holds, such as 2026 or 2026-03..
        #[arg(long)]
        period: Option<String>,
        /// Kept with the record
        #[arg(long)]
        note: Option<String>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Keep a session, and remember what it is about as a scope
    Promote {
        session: SessionId,
        /// For vouch spend --scope
        name: String,
    },
    /// Delete a record with its history, or a session
    Delete {
        #[arg(value_name = "RECORD|SESSION", value_parser = subject)]
        id: Subject,
    },
}

#[derive(Clone)]
pub enum Subject {
    Record(RecordId),
    Session(SessionId),
}

fn subject(text: &str) -> Result<Subject> {
    Ok(if text.starts_with("ses_") { Subject::Session(text.parse()?) } else { Subject::Record(text.parse()?) })
}

impl Subject {
    fn url(&self) -> String {
        match self {
            Subject::Record(id) => format!("/memory/{id}"),
            Subject::Session(id) => format!("/sessions/{id}"),
        }
    }
}

/// Every value stays text, so that a code such as `00123` keeps its digits.
fn members(assignments: &[String]) -> Result<Map<String, Value>> {
    let mut members = Map::new();
    for assignment in assignments {
        let (key, text) = assignment.split_once('=').with_context(|| format!("write {assignment} as KEY=VALUE"))?;
        if ["groups", "tax_ids"].contains(&key) {
            members.entry(key).or_insert(json!([])).as_array_mut().into_iter().for_each(|list| list.push(text.into()));
        } else {
            members.insert(key.into(), Some(text).filter(|text| !text.is_empty()).into());
        }
    }
    Ok(members)
}

pub async fn run(client: &Client, command: Command) -> Result<Exit> {
    match command {
        Command::Search { words, entity, task, period, limit, cursor, json } => {
            let named = [
                ("q", Some(words.join(" "))),
                ("entity", entity),
                ("task", task),
                ("period", period),
                ("limit", Some(limit.to_string())),
                ("cursor", cursor),
            ];
            let found: Findings = client.json(Call::get(format!("/memory?{}", query(named)))).await?;
            if json { output::json(&found) } else { list(&found) }?;
        }
        Command::Show { id: id @ Subject::Record(_), json } => record(&client.json(Call::get(id.url())).await?, json)?,
        Command::Show { id, json } => session(&client.json(Call::get(id.url())).await?, json)?,
        Command::Set { target, values, period, note, json } => {
            let value = members(&values)?;
            let call = match target.parse::<RecordId>() {
                Ok(id) => Call::with_json(
                    Method::PATCH,
                    format!("/memory/{id}"),
                    &Correction { value, period, note, revision: None },
                )?,
                Err(_) => Call::post("/memory", &FactRequest { task: target, value, period, note })?,
            };
            record(&client.json(call.repeatable()).await?, json)?;
        }
        Command::Promote { session: id, name } => session(
            &client.json(Call::post(format!("/sessions/{id}/promote"), &json!({ "name": name }))?).await?,
            false,
        )?,
        Command::Delete { id } => drop(client.bytes(Call::new(Method::DELETE, id.url())).await?),
    }
    Ok(Exit::Clean)
}

fn headline(Shown { record, changes, .. }: &Shown) -> Result<()> {
    output::line(&format!(
        "{}  {}{}",
        record.id,
        record.task,
        if changes.is_empty() { "" } else { "  (stale: history only)" }
    ))?;
    output::line(&format!("  {}", record.summary))?;
    changes.iter().try_for_each(|change| output::line(&format!("  Changed: {change}")))
}

fn list(found: &Findings) -> Result<()> {
    found.records.iter().try_for_each(headline)?;
    if found.records.is_empty() {
        output::line("No record fits.")?;
    } else if found.needs_confirmation {
        output::line("Several records fit. To see one: vouch memory show RECORD")?;
    }
    found.next_cursor.iter().try_for_each(|cursor| output::line(&format!("There are older records: --cursor {cursor}")))
}

fn author(record: &Record) -> String {
    let made_by = &record.made_by;
    let names = [
        made_by.person.clone(),
        made_by.job_id.as_ref().map(ToString::to_string),
        made_by.session_id.as_ref().map(ToString::to_string),
    ];
    names.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn record(inspected: &Inspected, as_json: bool) -> Result<()> {
    if as_json {
        return output::json(inspected);
    }
    let record = &inspected.shown.record;
    headline(&inspected.shown)?;
    let details = [
        ("Period", record.period.to_string()),
        ("Sources", record.sources.join("  ")),
        ("Note", or_blank(record.note.as_ref())),
    ];
    details
        .iter()
        .filter(|(_, text)| !text.is_empty())
        .try_for_each(|(name, text)| output::line(&format!("  {name}: {text}")))?;
    output::line("")?;
    let row =
        |one: &Record| [one.revision.to_string(), output::time(one.updated_at), author(one), one.value.to_string()];
    output::table([">revision", "since", "by", "value"], [record].into_iter().chain(&inspected.history).map(row))
}

fn session(session: &Session, as_json: bool) -> Result<()> {
    if as_json {
        return output::json(session);
    }
    let life = session.expires_at.map_or("is kept".into(), |at| format!("expires at {}", output::time(at)));
    output::line(&format!("{} {life}. It is about {}", session.session_id, json!(session.entities)))?;
    session.summary.iter().try_for_each(|gist| output::line(&format!("Earlier: {gist}")))?;
    session
        .messages
        .iter()
        .try_for_each(|turn| output::line(&format!("> {}", turn.question)).and_then(|()| output::line(&turn.answer)))
}

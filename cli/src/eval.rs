//! `vouch eval`: reads labelled invoices, and compares each verified reading with its label.

use std::{fs, path::Path, sync::Arc};

use anyhow::{Context, Result, ensure};
use rust_decimal::Decimal;
use serde::Serialize;
use serde_json::{Value, json};
use vouch_documents::{fold, number::parse_exact};
use vouch_invoices::{Reading, ReadingStatus};

use crate::{Exit, extract, output};

const LABEL_END: &str = ".expected.json";
const FIELDS: [&str; 9] = [
    "invoice_number",
    "issue_date",
    "document_type",
    "supplier",
    "currency",
    "net_total",
    "tax_total",
    "grand_total",
    "amount_due",
];
const ITEM_FIELDS: [&str; 4] = ["product_code", "quantity", "unit_price", "line_total"];

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    #[command(flatten)]
    reading: extract::Options,
    /// Ask the models about every page, also those that the reader verifies without them
    #[arg(long)]
    models_only: bool,
}

/// Each rate is a share of `invoices`.
#[derive(Serialize)]
struct Score {
    invoices: usize,
    /// Verified, and as labelled.
    accuracy: f64,
    /// Verified, and not as labelled.
    error_rate: f64,
    review_rate: f64,
    model_rate: f64,
    escalation_rate: f64,
    model_calls: i64,
    tokens: i64,
    cost_usd: Decimal,
    errors: Vec<String>,
}

fn label_of(path: &Path) -> Result<Option<Value>> {
    let label = path.with_extension(&LABEL_END[1..]);
    let read = || anyhow::Ok(serde_json::from_slice::<serde_json::Map<_, _>>(&fs::read(&label)?)?.into());
    label.is_file().then(|| read().with_context(|| label.display().to_string())).transpose()
}

/// Only what the label states is compared. It may call its items `lines`.
fn differences(reading: &Reading, label: &Value) -> Vec<String> {
    let read = json!(reading.invoice);
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let compare = |path: String, read: &Value, wanted: &Value| {
        let is_name =
            !path.ends_with("total") && !["amount_due", "quantity", "unit_price"].iter().any(|end| path.ends_with(end));
        let (own, other) = (text(read), text(wanted));
        let is_same = if is_name {
            fold::compact(&own) == fold::compact(&other)
        } else {
            parse_exact(&own).is_ok_and(|own| parse_exact(&other) == Ok(own))
        };
        (!wanted.is_null() && !is_same).then(|| format!("{}: {path} is {own}, and not {other}", reading.document_id))
    };
    let mut found: Vec<String> =
        FIELDS.iter().filter_map(|field| compare(field.to_string(), &read[field], &label[field])).collect();
    if let Some((items, wanted)) = read["items"].as_array().zip(label["items"].as_array().or(label["lines"].as_array()))
    {
        found.extend(compare("the number of items".into(), &json!(items.len()), &json!(wanted.len())));
        for (index, (item, wanted)) in items.iter().zip(wanted).enumerate() {
            found.extend(
                ITEM_FIELDS
                    .iter()
                    .filter_map(|field| compare(format!("items[{index}].{field}"), &item[field], &wanted[field])),
            );
        }
    }
    found
}

pub async fn run(options: &Options) -> Result<Exit> {
    let (mut inputs, mut labels) = (Vec::new(), std::collections::HashMap::new());
    for input in options.reading.inputs()?.into_iter().filter(|input| !input.id.as_str().ends_with(LABEL_END)) {
        if let Some(label) = label_of(&input.path)? {
            labels.insert(input.id.to_string(), label);
            inputs.push(input);
        }
    }
    ensure!(!inputs.is_empty(), "no invoice has a label; that of NAME.pdf is NAME{LABEL_END} beside it");
    let mut reader = options.reading.reader()?;
    reader.always_asks = options.models_only;
    let reader = Arc::new(reader);
    let mut readings = extract::read_all(reader.clone(), inputs).await?;
    readings.retain(|reading| labels.contains_key(&reading.document_id));

    let verified = readings.iter().filter(|reading| reading.status == ReadingStatus::Verified);
    let compared: Vec<Vec<String>> =
        verified.map(|reading| differences(reading, &labels[&reading.document_id])).collect();
    let (right, spent) = (compared.iter().filter(|errors| errors.is_empty()).count(), reader.spent());
    let share = |count: usize| count as f64 / labels.len() as f64;
    let asked = || readings.iter().filter_map(|reading| reading.model.as_ref());
    let score = Score {
        invoices: labels.len(),
        accuracy: share(right),
        error_rate: share(compared.len() - right),
        review_rate: share(labels.len() - compared.len()),
        model_rate: share(asked().count()),
        escalation_rate: share(asked().filter(|model| model.is_escalated).count()),
        model_calls: spent.model_calls,
        tokens: spent.tokens,
        cost_usd: spent.cost_usd(),
        errors: compared.concat(),
    };
    if options.reading.json { output::json(&score) } else { table(&score) }?;
    Ok(if score.errors.is_empty() { Exit::Clean } else { Exit::Exceptions })
}

fn table(score: &Score) -> Result<()> {
    let percent = |share: f64| format!("{:.1}%", share * 100.0);
    let rows = [
        ("invoices", score.invoices.to_string()),
        ("verified and right", percent(score.accuracy)),
        ("verified and wrong", percent(score.error_rate)),
        ("sent to review", percent(score.review_rate)),
        ("put to a model", percent(score.model_rate)),
        ("escalated", percent(score.escalation_rate)),
        ("model calls", score.model_calls.to_string()),
        ("tokens", score.tokens.to_string()),
        ("cost in USD", score.cost_usd.to_string()),
    ];
    output::table(["measure", ">value"], rows.map(|(name, value)| [name.to_owned(), value]))?;
    score.errors.iter().try_for_each(|error| output::line(error))
}

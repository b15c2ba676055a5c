//! `vouch workspace`.

use anyhow::{Context, Result};
use axum::http::Method;
use serde_json::{Value, json};

use crate::{
    Exit,
    client::{Call, Client},
    output,
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show quotas, default policy, webhook and its secret
    Show {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Change settings
    #[command(after_help = "Example: vouch workspace set webhook_url=https://example.com/hook quotas.open_jobs=200")]
    Set {
        /// A path as `show` prints it. An empty value restores the default
        #[arg(value_name = "PATH=VALUE", required_unless_present = "rotate_secret", value_parser = setting)]
        settings: Vec<Value>,
        /// Make a new webhook secret
        #[arg(long)]
        rotate_secret: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

/// `a.b=1` as `{"a": {"b": 1}}`. A fraction stays text, so that an amount keeps its digits.
pub fn setting(text: &str) -> Result<Value> {
    let (path, value) = text.split_once('=').context("write it as PATH=VALUE")?;
    let parsed = serde_json::from_str::<Value>(value).ok().filter(|parsed| !parsed.is_f64());
    let value = if value.is_empty() { Value::Null } else { parsed.unwrap_or_else(|| value.into()) };
    Ok(path.rsplit('.').fold(value, |value, key| json!({ key: value })))
}

/// Unlike a merge patch, it keeps nulls.
pub fn combine(settings: &[Value]) -> Value {
    fn add(whole: &mut Value, part: &Value) {
        match (whole, part) {
            (Value::Object(whole), Value::Object(part)) => {
                part.iter().for_each(|(key, value)| add(whole.entry(key).or_insert(Value::Null), value));
            }
            (whole, part) => *whole = part.clone(),
        }
    }
    let mut whole = json!({});
    settings.iter().for_each(|setting| add(&mut whole, setting));
    whole
}

pub async fn run(client: &Client, command: Command) -> Result<Exit> {
    let (Command::Show { json } | Command::Set { json, .. }) = command;
    if let Command::Set { settings, rotate_secret, .. } = command {
        client.bytes(Call::with_json(Method::PATCH, "/workspace", &combine(&settings))?.repeatable()).await?;
        if rotate_secret {
            client.bytes(Call::new(Method::POST, "/workspace/webhook-secret")).await?;
        }
    }
    let workspace: Value = client.json(Call::get("/workspace")).await?;
    if json { output::json(&workspace) } else { output::table(["setting", "value"], rows("", &workspace)) }?;
    Ok(Exit::Clean)
}

fn rows(path: &str, value: &Value) -> Vec<[String; 2]> {
    let shown = match value {
        Value::Object(members) => {
            return members.iter().flat_map(|(key, member)| rows(&format!("{path}.{key}"), member)).collect();
        }
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    };
    vec![[path[1..].to_owned(), shown]]
}

//! `vouch keys`.

use anyhow::Result;
use axum::http::Method;
use vouch_core::KeyId;
use vouch_jobs::keys::{ApiKey, KeyRequest, NewKey, Role};

use crate::{
    Exit,
    args::by_name,
    client::{Call, Client},
    output::{self, or_blank},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Create a key and print it, this once
    #[command(after_help = "Example: vouch keys create --workspace acme --role reviewer --name 'Ada Lovelace'")]
    Create {
        /// admin, submitter or reviewer
        #[arg(long, value_parser = by_name::<Role>)]
        role: Role,
        /// Who or what uses the key
        #[arg(long)]
        name: Option<String>,
    },
    /// List a workspace's keys
    List {
        /// Print the list as JSON
        #[arg(long)]
        json: bool,
    },
    /// Revoke a key, at once and for good
    Revoke { key_id: KeyId },
}

pub async fn run(client: &Client, command: Command) -> Result<Exit> {
    match command {
        Command::Create { role, name } => {
            output::line(&client.json::<NewKey>(Call::post("/keys", &KeyRequest { role, name })?).await?.key)?;
        }
        Command::List { json } => {
            let keys: Vec<ApiKey> = client.list("/keys?", "keys", usize::MAX).await?;
            if json { output::json(&serde_json::json!({ "keys": keys })) } else { table(keys) }?;
        }
        Command::Revoke { key_id } => {
            table([client.json(Call::new(Method::DELETE, format!("/keys/{key_id}"))).await?])?
        }
    }
    Ok(Exit::Clean)
}

fn table(keys: impl IntoIterator<Item = ApiKey>) -> Result<()> {
    let row = |key: ApiKey| {
        let (created, revoked) = (output::time(key.created_at), or_blank(key.revoked_at.map(output::time)));
        [key.key_id.to_string(), key.workspace.to_string(), key.role.to_string(), or_blank(key.name), created, revoked]
    };
    output::table(["key id", "workspace", "role", "name", "created", "revoked"], keys.into_iter().map(row))
}

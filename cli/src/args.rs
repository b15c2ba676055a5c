use std::{env, path::PathBuf};

use anyhow::{Context, Result, ensure};
use clap::{Parser, Subcommand};
use serde::de::DeserializeOwned;
use vouch_core::Workspace;

use crate::{
    analyze, documents, eval, export, extract, jobs, keys, memory, reconcile, schedules, serve, spend, workspace,
};

/// Checks supplier invoices against catalogs and contracts, and cites every finding.
#[derive(Parser)]
#[command(
    name = "vouch",
    version,
    after_help = "Examples:
  vouch demo
  vouch reconcile invoices/ --catalog prices.csv --contract contract.json --export report.xlsx
  vouch spend --period last-quarter

Exit status: 0 nothing to report, 1 exceptions found, 2 a bad call or a failed job, 3 review needed."
)]
pub struct Args {
    #[command(flatten)]
    pub target: Target,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Reconcile a bundled case, start to finish
    Demo {
        #[command(flatten)]
        export: export::Options,
        /// Print the result as JSON
        #[arg(long)]
        json: bool,
    },
    /// Check invoices against catalogs and contracts
    Reconcile(reconcile::Options),
    /// Add up spend and overcharge over all checked invoices
    Spend(spend::Options),
    /// Ask about spend and overcharge in your own words, with a model
    Ask(spend::Question),
    /// Search, set, correct and delete what is remembered
    #[command(subcommand)]
    Memory(memory::Command),
    /// Read invoices and store nothing
    #[command(after_help = "Example: vouch extract invoice.pdf --json")]
    Extract(extract::Options),
    /// Fill your own JSON Schema from documents, with a model
    Analyze(analyze::Options),
    /// Measure the models on invoices with labels in NAME.expected.json
    #[command(after_help = "Example: vouch eval labelled/ --models-only")]
    Eval(eval::Options),
    /// Show the place that a finding cites
    Source {
        /// Such as 'catalog.csv@1#row=17'
        id: String,
        /// Print the place as JSON
        #[arg(long)]
        json: bool,
    },
    /// Serve the HTTP API and run jobs
    Serve(serve::Options),
    /// Manage API keys
    #[command(subcommand)]
    Keys(keys::Command),
    /// Follow, review, cancel and redrive jobs
    #[command(subcommand)]
    Jobs(jobs::Command),
    /// Store, list and delete documents
    #[command(subcommand)]
    Documents(documents::Command),
    /// Set up batch runs
    #[command(subcommand)]
    Schedules(schedules::Command),
    /// Show and change quotas, default policy, webhook and retention
    #[command(subcommand)]
    Workspace(workspace::Command),
    /// Copy the embedded store into a new file, even while it is in use
    Backup { file: PathBuf },
    /// Make a new embedded store from a backup
    Restore { file: PathBuf },
    /// Print a completion script for a shell
    #[command(after_help = "Example: vouch completions bash > ~/.local/share/bash-completion/completions/vouch")]
    Completions { shell: clap_complete::Shell },
}

#[derive(clap::Args)]
#[command(next_help_heading = "Where to work")]
pub struct Target {
    /// The embedded store [env: VOUCH_DATA] [default: the user's data folder]
    #[arg(long, global = true, value_name = "DIR")]
    pub data: Option<PathBuf>,
    /// A server or an AWS stack, with the key in VOUCH_KEY [env: VOUCH_URL]
    #[arg(long, global = true, conflicts_with = "data")]
    pub url: Option<String>,
    /// The workspace in the embedded store [default: default]
    #[arg(long, global = true, env = "VOUCH_WORKSPACE", value_name = "NAME")]
    pub workspace: Option<Workspace>,
    /// Let the embedded store send webhooks to private and link-local addresses
    #[arg(long, global = true, env = "VOUCH_ALLOW_PRIVATE_WEBHOOKS")]
    pub allow_private_webhooks: bool,
}

impl Target {
    /// `--data` outranks `VOUCH_URL`, so that a forgotten variable sends no document away.
    pub fn remote(&self) -> Option<String> {
        self.url.clone().or_else(|| variable("VOUCH_URL").filter(|_| self.data.is_none()))
    }

    /// For a command that cannot work through a server.
    pub fn local_folder(&self) -> Result<PathBuf> {
        ensure!(self.url.is_none(), "this command works on a data folder, not on --url");
        self.folder()
    }

    pub fn folder(&self) -> Result<PathBuf> {
        let named = self.data.clone().or_else(|| variable("VOUCH_DATA").map(PathBuf::from));
        named.or_else(|| Some(dirs::data_local_dir()?.join("vouch"))).context("name a data folder with --data")
    }
}

pub fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// Reads an argument by the name that it has in the API.
pub fn by_name<T: DeserializeOwned>(name: &str) -> Result<T, serde_json::Error> {
    serde_json::from_value(name.into())
}

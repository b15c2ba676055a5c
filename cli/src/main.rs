//! The `vouch` command.

mod analyze;
mod args;
mod client;
mod demo;
mod documents;
mod embedded;
mod eval;
mod export;
mod extract;
mod files;
mod findings;
mod follow;
mod jobs;
mod keys;
mod memory;
mod output;
mod reconcile;
mod replay;
mod report;
mod review;
mod schedules;
mod serve;
mod spend;
mod timeline;
mod workspace;

use std::{io::ErrorKind, process::ExitCode, time::Duration};

use anyhow::{Context, Result};
use clap::{CommandFactory, Parser};

use crate::{
    args::{Args, Command},
    client::{Client, Interrupted},
    output::printable,
};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// How long a collector can hold up the end of a command.
const LAST_FLUSH: Duration = Duration::from_millis(500);

/// The exit status.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Exit {
    Clean = 0,
    Exceptions = 1,
    Failed = 2,
    NeedsReview = 3,
    Interrupted = 130,
}

fn main() -> ExitCode {
    vouch_parsers::serve_if_asked();
    let args = Args::parse();
    vouch_telemetry::start().unwrap_or_else(|cause| eprintln!("warning: {cause}"));
    let outcome = tokio::runtime::Runtime::new().map_err(Into::into).and_then(|runtime| {
        let outcome = runtime.block_on(run(args));
        // Whatever still runs is stored, so there is no need to wait for it.
        runtime.shutdown_background();
        outcome
    });
    vouch_telemetry::flush(LAST_FLUSH);
    let exit = outcome.unwrap_or_else(|error| {
        if error.is::<Interrupted>() {
            eprintln!("{error}");
            return Exit::Interrupted;
        }
        if error.downcast_ref::<std::io::Error>().is_none_or(|error| error.kind() != ErrorKind::BrokenPipe) {
            eprintln!("error: {}", printable(&format!("{error:#}")));
        }
        Exit::Failed
    });
    ExitCode::from(exit as u8)
}

async fn run(Args { target, command }: Args) -> Result<Exit> {
    match command {
        Command::Demo { export, json } => demo::run(target, export, json).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Args::command(), "vouch", &mut script);
            output::raw(&script).map(|()| Exit::Clean)
        }
        Command::Extract(options) => extract::run(&options).await,
        Command::Eval(options) => eval::run(&options).await,
        Command::Analyze(options) => Client::with(&target, async |client| analyze::run(client, &options).await).await,
        Command::Serve(options) => serve::run(&target, options).await,
        Command::Reconcile(options) => {
            let inputs = reconcile::gather(&options)?;
            Client::with(&target, async |client| reconcile::run(client, inputs, &options).await).await
        }
        Command::Backup { file } => {
            vouch_local::back_up(&target.local_folder()?, &file).context("cannot back up the store")?;
            Ok(Exit::Clean)
        }
        Command::Restore { file } => {
            vouch_local::restore(&file, &target.local_folder()?).context("cannot restore the store")?;
            Ok(Exit::Clean)
        }
        Command::Documents(command) => {
            Client::with(&target, async |client| documents::run(client, command).await).await
        }
        Command::Schedules(command) => {
            Client::with(&target, async |client| schedules::run(client, command).await).await
        }
        Command::Workspace(command) => {
            Client::with(&target, async |client| workspace::run(client, command).await).await
        }
        Command::Memory(command) => Client::with(&target, async |client| memory::run(client, command).await).await,
        Command::Spend(options) => Client::with(&target, async |client| spend::run(client, options).await).await,
        Command::Ask(options) => Client::with(&target, async |client| spend::ask(client, options).await).await,
        Command::Keys(command) => Client::with(&target, async |client| keys::run(client, command).await).await,
        Command::Jobs(jobs::Command::Replay(options)) => replay::run(&target, options).await,
        Command::Jobs(jobs::Command::Stored(command)) => {
            Client::with(&target, async |client| jobs::run(client, command).await).await
        }
        Command::Source { id, json } => {
            Client::with(&target, async |client| documents::source(client, &id, json).await).await
        }
    }
}

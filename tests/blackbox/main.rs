//! Drives a real server over HTTP: its own, or the one at `VOUCH_TEST_URL`, such as a stack on LocalStack.

mod access;
mod documents;
mod duplicates;
mod endings;
mod formats;
mod memory;
mod models;
mod quotas;
mod remote_cli;
mod reports;
mod results;
mod review;
mod routes;
mod schedules;
mod sign_in;
mod spend;
mod submission;
mod webhooks;

use vouch_tests::{client::Client, server::Stack};

const VOUCH: &str = env!("CARGO_BIN_EXE_vouch");

/// An admin of a new workspace that holds the fixtures' catalog and contract.
async fn start() -> (Stack, Client) {
    let stack = Stack::start(VOUCH).await;
    let client = stack.workspace();
    client.put_prices().await;
    (stack, client)
}

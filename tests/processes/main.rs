//! The binary as a process: its commands, crashes, and several processes on one data folder.

mod commands;
mod crashes;
mod manual;
mod models;
mod operations;
mod parsers;
mod sharing;
mod telemetry;

use std::process::Command;

use serde_json::Value;
use vouch_tests::{
    fixtures::{CATALOG, CONTRACT, overbilled},
    server::Installation,
};

const RECONCILE: &str = "reconcile in --catalog catalog.csv --contract contract.json --json";

/// With the fixtures' prices, and overbilled invoices 1 to `invoices` in the folder `in`.
fn install(invoices: u32) -> Installation {
    let installation = Installation::new(env!("CARGO_BIN_EXE_vouch"));
    installation.write("catalog.csv", CATALOG);
    installation.write("contract.json", CONTRACT);
    (1..=invoices).for_each(|serial| installation.write(&format!("in/{serial:05}.xml"), overbilled(serial)));
    installation
}

/// Checks the exit status, and returns standard output and standard error.
#[track_caller]
fn run(mut command: Command, status: i32) -> (String, String) {
    let output = command.output().unwrap();
    let (out, errors) = (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap());
    assert_eq!(output.status.code(), Some(status), "{errors}");
    (out, errors)
}

#[track_caller]
fn run_json(command: Command, status: i32) -> Value {
    run(command, status).0.parse().unwrap()
}

/// The overcharge of invoices 1 to `invoices`.
fn total(invoices: u32) -> Value {
    serde_json::json!({ "EUR": format!("{}.00", invoices * (invoices + 1) / 2) })
}

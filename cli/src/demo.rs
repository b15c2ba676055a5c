//! `vouch demo`: the case in `examples/demo`, built into the binary.

use anyhow::Result;
use include_dir::{Dir, include_dir};

use crate::{Exit, args::Target, client::Client, export, reconcile};

static CASE: Dir = include_dir!("$CARGO_MANIFEST_DIR/../examples/demo");

pub async fn run(mut target: Target, export: export::Options, json: bool) -> Result<Exit> {
    let folder = tempfile::tempdir()?;
    CASE.extract(&folder)?;
    // Made-up invoices enter a real store only when a flag says so.
    if target.url.is_none() {
        target.data.get_or_insert_with(|| folder.path().join("store"));
    }
    let options = reconcile::Options {
        invoices: vec![folder.path().join("invoices")],
        catalog: vec![folder.path().join("catalog.csv")],
        contract: vec![folder.path().join("contracts")],
        export,
        json,
        ..Default::default()
    };
    let inputs = reconcile::gather(&options)?;
    let exit = Client::with(&target, async |client| reconcile::run(client, inputs, &options).await).await?;
    // Finding the planted errors is the demo's success.
    Ok(if exit == Exit::Exceptions { Exit::Clean } else { exit })
}

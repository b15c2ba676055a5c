use serde_json::{Value, json};
use vouch_tests::{
    fixtures::{CATALOG, CONTRACT, overbilled},
    server::Installation,
};

use crate::{VOUCH, start};

#[tokio::test]
async fn the_cli_sends_large_files_and_fetches_large_results_unasked() {
    let (_stack, client) = start().await;
    let files = Installation::new(VOUCH);
    let filler: String = (0..70_000).map(|n| format!("X-{n},{},1.00,EUR\n", "filler ".repeat(13))).collect();
    files.write("prices.csv", format!("{CATALOG}{filler}"));
    files.write("terms.json", CONTRACT);
    files.write("in/small.xml", overbilled(2));
    let long = overbilled(3);
    let line = &long[long.find("<a:InvoiceLine>").unwrap()..long.find("</Invoice>").unwrap()];
    let free = line.replace(">3<", ">0<").replace("138.00", "0.00").replace("46.00", "45.00");
    files.write("in/long.xml", long.replace("</Invoice>", &format!("{}</Invoice>", free.repeat(42_000))));

    let mut command = files.command("reconcile in --catalog prices.csv --contract terms.json --json");
    let output = command.env("VOUCH_URL", &client.base).env("VOUCH_KEY", &client.key).output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{}", String::from_utf8_lossy(&output.stderr));
    assert!(output.stdout.len() > 6 << 20, "the result must be too large for Lambda");
    let result: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(result["overcharge"], json!({ "EUR": "5.00" }));
    assert!(!files.path("data").exists());
}

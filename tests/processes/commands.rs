use std::fs;

use serde_json::json;
use vouch_tests::{
    client::{column, text},
    fixtures::{MALFORMED, invoice, overbilled},
};

use crate::{RECONCILE, install, run, run_json, total};

#[test]
fn the_demo_finds_overcharges_and_leaves_the_store_alone() {
    let vouch = install(0);
    let result = run_json(vouch.command("demo --json"), 0);
    let overcharge = format!("{} EUR", text(&result["overcharge"]["EUR"]));
    let (table, _) = run(vouch.command("demo"), 0);
    assert!(table.lines().next().unwrap().contains(&overcharge), "{table}");
    assert!(!vouch.path("data").exists());
}

#[test]
fn the_exit_status_tells_the_outcome() {
    let vouch = install(0);
    vouch.write("in/right.xml", invoice("A-1", 2, 45));
    assert_eq!(run_json(vouch.command(RECONCILE), 0)["exceptions"], json!([]));
    vouch.write("in/high.xml", overbilled(3));
    assert_eq!(run_json(vouch.command(RECONCILE), 1)["overcharge"], json!({ "EUR": "3.00" }));
    vouch.write("in/bad.xml", MALFORMED);
    let provisional = run_json(vouch.command(RECONCILE), 3);
    assert_eq!((&provisional["final"], &provisional["overcharge"]), (&json!(false), &json!({ "EUR": "3.00" })));
    assert_eq!(run_json(vouch.command(RECONCILE), 3), provisional);

    vouch.write("catalog.csv", "code,name\nTON-1,Toner\n");
    let (out, errors) = run(vouch.command(RECONCILE), 2);
    assert!(out.is_empty() && errors.contains("catalog.csv") && errors.contains("price"), "{errors}");
    assert!(run(vouch.command("reconcile missing.xml"), 2).1.contains("missing.xml"));
}

#[test]
fn a_job_of_many_chunks_keeps_every_invoice_in_order() {
    let vouch = install(230);
    vouch.write("in/late-copy.xml", overbilled(1));
    let result = run_json(vouch.command(RECONCILE), 1);
    assert_eq!(result["overcharge"], total(230));
    let ids = column(&result["documents"], "document_id");
    assert!(ids.len() == 231 && ids.is_sorted());
    assert_eq!(result["exceptions"][230]["rule"], "duplicate_invoice");

    let job_id = text(&result["job_id"]);
    let job = run_json(vouch.command(&format!("jobs show {job_id} --json")), 0);
    assert_eq!((job["steps"].as_array().unwrap().len(), &job["priority"]), (4 + 3 * 3, &json!("batch")));
    assert_eq!(run_json(vouch.command(&format!("jobs result {job_id} --json")), 1), result);
    assert!(run(vouch.command("jobs list"), 0).0.contains(job_id));
    assert!(run(vouch.command("source catalog.csv@1#row=2"), 0).0.contains("TON-1,Toner,50.00"));
}

#[test]
fn different_files_never_share_an_id() {
    let vouch = install(0);
    for (serial, path) in (1..).zip(["a/invoice.xml", "b/invoice.xml", "b/march/other.xml", "b/.DS_Store"]) {
        vouch.write(path, overbilled(serial));
    }
    let read = run_json(vouch.command("extract a b a/invoice.xml --json"), 0);
    assert_eq!(column(&read["documents"], "document_id"), ["a/invoice.xml", "b/invoice.xml", "march/other.xml"]);
    assert!(!vouch.path("data").exists());
}

#[test]
fn prices_among_the_invoices_stay_prices() {
    let vouch = install(2);
    fs::rename(vouch.path("catalog.csv"), vouch.path("in/catalog.csv")).unwrap();
    let mut command = vouch.command("reconcile in --contract contract.json --json --supplier-catalog");
    command.arg("Nordwind Office=in/catalog.csv");
    assert_eq!(run_json(command, 1)["overcharge"], total(2));
}

#[test]
fn an_oversized_invoice_does_not_stop_the_others() {
    let vouch = install(2);
    fs::File::create(vouch.path("in/huge.xml")).unwrap().set_len(51 << 20).unwrap();
    let result = run_json(vouch.command(RECONCILE), 3);
    assert_eq!(result["overcharge"], total(2));
    let problem = text(&result["documents"][2]["problems"][0]);
    assert!(problem.contains("huge.xml") && problem.contains("50 MB"), "{problem}");
}

#[test]
fn a_suppliers_text_cannot_steer_the_terminal() {
    let vouch = install(0);
    vouch.write("in/a.xml", invoice("A&#x9b;2J&#x202e;1", 1, 46));
    for (line, status) in [("reconcile in --catalog catalog.csv --contract contract.json", 1), ("extract in", 0)] {
        assert!(!run(vouch.command(line), status).0.contains(['\u{9b}', '\u{202e}']));
    }
}

#[test]
fn a_key_is_stored_only_as_its_hash() {
    let vouch = install(0);
    let key = vouch.admin_key("acme");
    let [secret, key_id] = key.rsplit('_').take(2).collect::<Vec<_>>()[..] else { panic!("{key}") };
    let files = fs::read_dir(vouch.path("data")).unwrap().filter_map(|entry| fs::read(entry.unwrap().path()).ok());
    let stored: String = files.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).collect();
    assert!(stored.contains(key_id) && !stored.contains(secret));

    run(vouch.command(&format!("keys revoke {key_id} --workspace acme")), 0);
    assert!(run_json(vouch.command("keys list --workspace acme --json"), 0)["keys"][0]["revoked_at"].is_string());
}

#[test]
fn spend_and_memory_follow_the_jobs() {
    let vouch = install(3);
    run(vouch.command(RECONCILE), 1);
    let (again, _) = run(vouch.command(RECONCILE.trim_end_matches(" --json")), 1);
    assert!(again.contains("Of 3 invoices checked before, none has another result now."), "{again}");
    let (table, _) = run(vouch.command("spend --by product"), 0);
    assert!(
        table.contains("the spend is 276.00 EUR and the overcharge is 6.00 EUR") && table.contains("TON-1"),
        "{table}"
    );
    assert!(run(vouch.command("ask how much?"), 2).1.contains("vouch spend"));

    let record =
        run_json(vouch.command("memory set product_match supplier=Beta line_code=007 product_code=00123 --json"), 0);
    let id = text(&record["id"]);
    run(vouch.command(&format!("memory set {id} product_code=1E5")), 0);
    let (shown, _) = run(vouch.command(&format!("memory show {id}")), 0);
    assert!(shown.contains("is the product 1E5") && shown.contains("\"00123\""), "{shown}");
    assert_eq!(column(&run_json(vouch.command("memory search 1e5 --entity beta --json"), 0)["records"], "id"), [id]);
    run(vouch.command(&format!("memory delete {id}")), 0);
    assert!(run(vouch.command("memory search --entity beta"), 0).0.contains("No record"));
}

#[test]
fn statements_follow_the_statuses_and_an_export_spares_its_inputs() {
    let vouch = install(0);
    let result = run_json(vouch.command("demo --json --statements demo"), 0);
    let statement = fs::read_to_string(vouch.path("demo/statement-Kestrel-Medical.html")).unwrap();
    assert!(
        statement.contains("788.00 EUR") && statement.contains("<td>Freight</td>") && !statement.contains("Moorland"),
        "{result}"
    );

    let vouch = install(2);
    assert!(run(vouch.command(&format!("{RECONCILE} --export catalog.csv")), 2).1.contains("one of the files"));
    let result = run_json(vouch.command(&format!("{RECONCILE} --export report.csv")), 1);
    assert_eq!(fs::read_to_string(vouch.path("report.csv")).unwrap().matches("price_above_agreed").count(), 2);
    let (job, first) = (text(&result["job_id"]), text(&result["exceptions"][0]["id"]));
    run(vouch.command(&format!("jobs findings {job} --set waived --finding {first}")), 0);
    vouch.command(&format!("jobs result {job} --statements letters")).output().unwrap();
    let letter = fs::read_dir(vouch.path("letters")).unwrap().next().unwrap().unwrap().path();
    assert!(fs::read_to_string(letter).unwrap().contains("They bill 2.00 EUR more"));
}

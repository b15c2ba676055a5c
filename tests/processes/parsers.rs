//! Files that need a parser or OCR, and those that must be refused.

use std::time::Duration;

use serde_json::{Value, json};
use vouch_parsers::{Limits, Parsers};
use vouch_tests::{
    client::{column, text},
    files::{pdf, printed, scan, zip},
    fixtures::overbilled,
};

use crate::{RECONCILE, install, run, run_json};

const VOUCH: &str = env!("CARGO_BIN_EXE_vouch");

fn extract(content: &[u8], status: i32) -> Value {
    let installation = install(0);
    installation.write("file", content);
    run_json(installation.command("extract file --json"), status)["documents"][0].take()
}

#[test]
fn attached_xml_is_found_under_any_name_and_outranks_the_page() {
    for name in ["factur-x.xml", "XRechnung.XML", "zugferd-invoice.xml\\000"] {
        let reading = extract(&pdf(&[&printed(4)], Some((name, &overbilled(5)))), 0);
        assert_eq!((text(&reading["method"]), text(&reading["invoice"]["grand_total"])), ("factur_x", "276.00"));
        assert!(text(&reading["invoice"]["warnings"][1]).contains("which the pages do not show"));
    }
}

#[test]
fn zugferd_1_without_lines_takes_them_from_the_page_if_they_add_up_to_its_totals() {
    let xml = "<CrossIndustryDocument><HeaderExchangedDocument><ID>N-5</ID><IssueDateTime><DateTimeString>20260302</DateTimeString>\
        </IssueDateTime></HeaderExchangedDocument><SpecifiedSupplyChainTradeTransaction><ApplicableSupplyChainTradeAgreement>\
        <SellerTradeParty><Name>Nordwind Office</Name></SellerTradeParty></ApplicableSupplyChainTradeAgreement>\
        <ApplicableSupplyChainTradeSettlement><InvoiceCurrencyCode>EUR</InvoiceCurrencyCode><SpecifiedTradeSettlementMonetarySummation>\
        <TaxTotalAmount>46.00</TaxTotalAmount><GrandTotalAmount>276.00</GrandTotalAmount></SpecifiedTradeSettlementMonetarySummation>\
        </ApplicableSupplyChainTradeSettlement></SpecifiedSupplyChainTradeTransaction></CrossIndustryDocument>";
    let lines = |serial| extract(&pdf(&[&printed(serial)], Some(("a.xml", xml))), 0)["invoice"]["items"].take();
    assert_eq!(column(&lines(5), "line_total"), ["230.00"]);
    assert_eq!(lines(6), json!([]));
}

#[test]
fn bad_files_are_refused_by_name_and_cost_only_themselves() {
    let (installation, whole) = (install(1), pdf(&[&printed(2)], None));
    let nested = (0..4).fold(whole.clone(), |inner, _| zip(&[("in.zip", &inner)]));
    let bomb = vec![b' '; 251 << 20];
    let cases: [(&str, &[u8], &str); 7] = [
        ("a.pdf", include_bytes!("../files/encrypted.pdf"), "the PDF is encrypted"),
        ("b.pdf", &whole[..whole.len() * 2 / 3], "the PDF is cut off"),
        ("c.pdf", &pdf(&[""; 501], None), "more than 500 pages"),
        ("d.zip", &nested, "nested more than 3 deep"),
        ("e.zip", &zip(&[("a.xml", &bomb)]), "unpacks to more than 250 MB"),
        ("f.zip", &nested[..100], "the ZIP archive is damaged or cut off"),
        ("g.png", b"\x89PNG\r\n\x1a\n", "the image is damaged"),
    ];
    cases.iter().for_each(|(name, content, _)| installation.write(&format!("in/{name}"), content));
    let result = run_json(installation.command(RECONCILE), 3);
    assert_eq!(result["overcharge"], json!({ "EUR": "1.00" }));
    for ((name, _, cause), reading) in cases.iter().zip(&result["documents"].as_array().unwrap()[1..]) {
        assert!(
            text(&reading["problems"][0]).starts_with(name) && text(&reading["problems"][0]).contains(cause),
            "{reading}"
        );
    }
}

#[tokio::test]
async fn a_parser_past_its_time_or_memory_is_replaced() {
    let (large, small) = (zip(&[("a.xml", &vec![b'<'; 200 << 20])]), pdf(&[&printed(1)], None));
    let hurried = Parsers::new(VOUCH.into(), Limits { time: Duration::from_nanos(1), ..Limits::default() });
    assert!(
        hurried
            .open(large.clone().into())
            .await
            .unwrap()
            .unwrap_err()
            .cause
            .contains("was not parsed within the limit")
    );
    let cramped = Parsers::new(VOUCH.into(), Limits { megabytes: 128, ..Limits::default() });
    assert!(cramped.open(large.into()).await.unwrap().unwrap_err().cause.contains("memory"));
    assert!(cramped.open(small.into()).await.unwrap().is_ok());
}

#[tokio::test]
async fn a_scan_on_its_head_is_read_and_a_replay_needs_no_ocr() {
    let installation = install(0);
    installation.write("in/scan.png", scan(VOUCH, &printed(12), 2).await);
    let without_tesseract = |line: &str| {
        let mut command = installation.command(line);
        command.env("PATH", installation.path("nothing"));
        command
    };
    assert!(run(without_tesseract("extract in"), 3).0.contains("apt install tesseract-ocr"));
    let result = run_json(installation.command(RECONCILE), 1);
    assert_eq!(result["overcharge"], json!({ "EUR": "12.00" }));
    run(without_tesseract(&format!("jobs replay {}", text(&result["job_id"]))), 0);
}

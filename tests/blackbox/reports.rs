use std::io::{Cursor, Read};

use reqwest::Method;
use serde_json::{Value, json};
use vouch_tests::{
    client::{Client, column, encode, text},
    fixtures::{CATALOG, MALFORMED, invoice, overbilled, smudged},
};

use crate::{review::waiting, start};

fn verdicts(result: &Value) -> Vec<String> {
    let describe = |one: &Value| format!("{} {}", text(&one["verdict"]), one["payable"].as_str().unwrap_or("-"));
    result["verdicts"].as_array().unwrap().iter().map(describe).collect()
}

async fn export(client: &Client, result: &Value, query: &str) -> Vec<u8> {
    let request = client.request(Method::GET, &format!("/analyses/{}/export?{query}", text(&result["job_id"])));
    request
        .header("accept", "application/octet-stream")
        .send()
        .await
        .unwrap()
        .error_for_status()
        .unwrap()
        .bytes()
        .await
        .unwrap()
        .into()
}

#[tokio::test]
async fn a_status_survives_a_new_check_unless_the_finding_has_grown() {
    let (_stack, admin) = start().await;
    let invoices = [
        ("a.xml", overbilled(10)),
        ("b.xml", overbilled(20)),
        ("c.xml", invoice("C", 1, 45)),
        ("copy.xml", overbilled(10)),
    ];
    for (id, content) in &invoices {
        admin.put_invoice(id, content.clone()).await;
    }
    let ids = invoices.map(|(id, _)| id);
    let first = admin.reconcile(&ids).await;
    assert_eq!(verdicts(&first), ["pay_less 542.00", "pay_less 1084.00", "pay 54.00", "hold -"]);
    assert_eq!(
        (column(&first["causes"], "amount"), &first["causes"][1]["findings"]),
        (vec!["552.00", "30.00"], &json!(2))
    );

    let (reviewer, url) = (admin.with_role("reviewer").await, format!("/analyses/{}", text(&first["job_id"])));
    let set =
        async |change: Value| reviewer.post(&format!("{url}/findings"), &change).await.json(200)["findings"].take();
    assert_eq!(set(json!({ "status": "disputed", "cause_id": first["causes"][1]["id"] })).await, 2);
    set(json!({ "status": "waived", "finding_ids": [first["exceptions"][0]["id"]], "comment": "agreed" })).await;
    set(json!({ "status": "credited", "finding_ids": [first["exceptions"][2]["id"]] })).await;
    assert_eq!(
        verdicts(&admin.get(&format!("{url}/verdicts")).await.json(200)),
        ["hold -", "pay_less 1084.00", "pay 552.00", "pay 54.00"]
    );
    assert_eq!(admin.result(text(&first["job_id"])).await, first);

    let second = admin.reconcile(&ids).await;
    assert_eq!(column(&second["exceptions"], "status"), ["waived", "disputed", "credited"]);
    assert!(
        text(&second["exceptions"][0]["settlement"]["by"]).starts_with("reviewer")
            && second["overcharge"] == first["overcharge"]
    );
    admin.put("catalog.csv", "catalog", CATALOG.replace("50.00", "40.00")).await.json(201);
    assert_eq!(column(&admin.reconcile(&ids).await["exceptions"], "status"), ["open", "disputed", "open", "credited"]);
}

#[tokio::test]
async fn a_finding_below_the_minimum_changes_no_verdict_and_is_not_disputed() {
    let (_stack, client) = start().await;
    client.configure(json!({ "policy": { "minimum_amount": "5.00" } })).await.json(200);
    client.put_invoice("a.xml", overbilled(4)).await;
    client.put_invoice("b.xml", overbilled(5)).await;
    let result = client.reconcile(&["a.xml", "b.xml"]).await;
    assert_eq!(
        (verdicts(&result), &result["overcharge"]),
        (vec!["pay 220.80".into(), "pay_less 271.00".into()], &json!({ "EUR": "9.00" }))
    );
    let statement = String::from_utf8(export(&client, &result, "format=csv&supplier=Nordwind+Office").await).unwrap();
    let row = "N-5,2026-03-02,1,TON-1,Toner,5,46.00,45.00,5.00,EUR,Price above the agreed one,\"catalog.csv, row 2; contract.json, discount percent\"";
    assert_eq!(statement.lines().skip(1).collect::<Vec<_>>(), [row]);
    client.get(&format!("/analyses/{}/export?supplier=Other", text(&result["job_id"]))).await.problem(404);
}

#[tokio::test]
async fn exports_have_real_numbers_and_a_suppliers_text_stays_text() {
    let (_stack, client) = start().await;
    let supplier = "=cmd|<img src=x>";
    client.put("catalog.csv", "catalog", "code,price\n00123,45.00\n").await.json(201);
    let hostile = overbilled(3).replace("Nordwind Office", "=cmd|&lt;img src=x>").replace("TON-1", "00123");
    client.put_invoice("a.xml", hostile).await;
    client.put_invoice("other.xml", overbilled(2).replace("TON-1", "00123")).await;
    let result = client.reconcile(&["a.xml", "other.xml"]).await;

    let csv = String::from_utf8(export(&client, &result, "format=csv").await).unwrap();
    assert!(csv.starts_with("\u{feff}Supplier"), "Excel needs one byte order mark to read UTF-8: {csv:?}");
    assert!(
        csv.contains("\n'=cmd|<img src=x>,N-3,2026-03-02,1,00123,Toner,3,46.00,45.00,3.00,EUR,price_above_agreed"),
        "{csv}"
    );
    let statement =
        String::from_utf8(export(&client, &result, &format!("supplier={}", encode(supplier))).await).unwrap();
    assert!(statement.contains("3.00 EUR more") && !statement.contains("Nordwind"), "{statement}");
    client.remember("report_format", json!({ "format": "html" })).await;
    let html = String::from_utf8(export(&client, &result, "").await).unwrap();
    assert!(html.contains("00123") && html.contains("From memory") && !(html + &statement).contains("<img"));

    let mut workbook = zip::ZipArchive::new(Cursor::new(export(&client, &result, "format=xlsx").await)).unwrap();
    let mut part = |name: &str| {
        let mut xml = String::new();
        workbook.by_name(name).unwrap().read_to_string(&mut xml).unwrap();
        xml
    };
    let (book, findings) = (part("xl/workbook.xml"), part("xl/worksheets/sheet3.xml"));
    assert!(["Summary", "Verdicts", "Findings", "Lines"].iter().all(|name| book.contains(&format!("name=\"{name}\""))));
    // 46083 is 2 March 2026.
    for cell in ["<v>46083.0</v>", "<v>45.0</v>", "<t>00123</t>", "<t>=cmd|&lt;img src=x&gt;</t>"] {
        assert!(findings.contains(cell) && !findings.contains("<f>"), "{cell} in {findings}");
    }
}

#[tokio::test]
async fn the_queue_is_ordered_by_deadline_and_money_and_a_preview_stores_nothing() {
    let (_stack, client) = start().await;
    for (id, content) in [("bad.xml", MALFORMED.into()), ("small.xml", smudged(2)), ("large.xml", smudged(20))] {
        client.put_invoice(id, content).await;
    }
    let small = waiting(&client, &["small.xml"], json!({})).await;
    let large = waiting(&client, &["large.xml", "bad.xml"], json!({})).await;
    let urgent =
        waiting(&client, &["bad.xml"], json!({ "policy": { "review": { "expire_after_seconds": 3600 } } })).await;
    let queue = async || client.all("/reviews", "reviews", 2).await;
    assert_eq!(column(&queue().await, "job_id"), [&urgent, &large, &small]);
    assert_eq!(queue().await[1]["at_stake"], json!({ "EUR": "1104.00" }));

    let preview = async |quantity: &str| {
        let decision = json!({ "document_id": "large.xml", "action": "correct", "corrections": { "items[0].quantity": quantity } });
        client.post(&format!("/analyses/{large}/preview"), &decision).await.json(200)
    };
    let (wrong, right) = (preview("19").await, preview("20").await);
    assert_eq!((&wrong["lines"][0]["adds_up"], &wrong["lines"][0]["computed"]), (&json!(false), &json!("874.00")));
    assert_eq!(
        (column(&right["findings"], "amount"), &right["lines"][0]["catalog"]),
        (vec!["20.00"], &json!(["catalog.csv@1#row=2"]))
    );
    assert!(text(&preview("many").await["refusal"]).contains("not a number"));

    client.review(&large, json!([{ "document_id": "large.xml", "action": "reject" }])).await.json(202);
    client.act(&urgent, "cancel").await.json(202);
    assert_eq!(column(&queue().await, "job_id"), [&small, &large]);
}

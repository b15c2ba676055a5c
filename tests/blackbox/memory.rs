use serde_json::{Value, json};
use vouch_tests::{
    client::{Client, column, encode, reconciliation, text},
    fixtures::{CATALOG, MALFORMED, overbilled, smudged},
};

use crate::{review::waiting, start};

async fn episodes(client: &Client) -> Vec<Value> {
    client.recall("entity=nordwind+OFFICE&task=invoice_catalog_reconciliation&period=2026-Q1").await
}

#[tokio::test]
async fn a_new_catalog_makes_the_old_record_stale_and_the_next_job_says_what_differs() {
    let (_stack, client) = start().await;
    client.put_invoice("a.xml", overbilled(3)).await;
    let first = client.reconcile(&["a.xml"]).await;
    let [record] = &episodes(&client).await[..] else { panic!("one job leaves one record") };
    assert_eq!((&record["stale"], &record["made_by"]["job_id"]), (&json!(false), &first["job_id"]));
    assert_eq!(record["sources"], json!(["catalog.csv@1", "contract.json@1", "a.xml@1"]));
    assert_eq!(record["period"], json!({ "from": "2026-03-02", "to": "2026-03-02" }));
    assert_eq!(client.get(text(&record["result_reference"])).await.json(200), first);

    client.put_invoice("other.xml", overbilled(4)).await;
    client.put("catalog.csv", "catalog", CATALOG.replace("50.00", "40.00")).await.json(201);
    let stale = episodes(&client).await.remove(0);
    assert_eq!(
        (&stale["stale"], &stale["changes"]),
        (&json!(true), &json!(["catalog.csv was at version 1, and is at 2"]))
    );
    let spend = client.get("/spend").await.json(200);
    assert_eq!(
        (&spend["totals"][0]["overcharge"], &spend["totals"][0]["stale_overcharge"]),
        (&json!("0.00"), &json!("3.00"))
    );

    let second = client.reconcile(&["a.xml", "other.xml"]).await;
    assert_eq!(second["overcharge"], json!({ "EUR": "70.00" }));
    let changes = &second["changes"];
    assert_eq!((&changes["invoices"], &changes["sources"]), (&json!(1), &stale["changes"]));
    assert_eq!(
        ["change", "amount_before", "amount_now"].map(|key| text(&changes["findings"][0][key])),
        ["changed", "3.00", "30.00"]
    );
    assert_eq!(client.result(text(&first["job_id"])).await, first);
    assert_eq!(episodes(&client).await.iter().map(|record| record["stale"].clone()).collect::<Vec<_>>(), [false, true]);
}

#[tokio::test]
async fn a_later_check_with_another_result_outdates_the_earlier_one() {
    let (_stack, client) = start().await;
    client.put_invoice("a.xml", overbilled(3)).await;
    client.put("april.csv", "catalog", CATALOG.replace("50.00", "60.00")).await.json(201);
    client.reconcile(&["a.xml"]).await;
    let mut request = reconciliation(&[]);
    request["document_ids"] = json!(["a.xml", "april.csv", "contract.json"]);
    let second = client.complete(&request).await;
    assert_eq!(second["changes"]["sources"], json!(["april.csv is new", "catalog.csv is no longer used"]));
    assert_eq!(column(&second["changes"]["findings"], "change"), ["gone"]);
    assert!(text(&episodes(&client).await[1]["changes"][0]).contains(text(&second["job_id"])));
}

#[tokio::test]
async fn only_a_completed_job_is_remembered_and_only_while_it_is_kept() {
    let (_stack, client) = start().await;
    client.put_invoice("a.xml", overbilled(3)).await;
    client.put_invoice("bad.xml", MALFORMED).await;
    let job_id = waiting(&client, &["a.xml", "bad.xml"], json!({})).await;
    assert_eq!(client.recall("").await, [] as [Value; 0]);
    client.review(&job_id, json!([{ "document_id": "bad.xml", "action": "reject" }])).await.json(202);
    client.reaches(&job_id, "completed").await;
    assert_eq!(client.recall("entity=&task=&period=&q=").await.len(), 1);
    for query in ["entity=Other", "period=2026-04", "period=..2026-02", "q=zebra", "task=product_match"] {
        assert_eq!(client.recall(query).await.len(), 0, "{query}");
    }
    assert_eq!(client.delete(&format!("/analyses/{job_id}")).await.status, 204);
    assert_eq!((client.recall("").await.len(), &client.get("/spend").await.json(200)["totals"]), (0, &json!([])));
}

#[tokio::test]
async fn a_reviewers_match_is_used_and_cited_until_its_record_is_deleted() {
    let (_stack, admin) = start().await;
    let renamed = |invoice: String| invoice.replace("TON-1", "X-9").replace("Toner", "Cartridge");
    admin.put_invoice("first.xml", renamed(smudged(2))).await;
    admin.put_invoice("next.xml", renamed(overbilled(5))).await;
    let job_id = waiting(&admin, &["first.xml"], json!({})).await;
    let decision = json!([{ "document_id": "first.xml", "action": "correct",
        "corrections": { "items[0].quantity": "2" }, "matches": { "items[0]": "TON-1" } }]);
    admin.with_role("reviewer").await.review(&job_id, decision).await.json(202);
    admin.reaches(&job_id, "completed").await;

    let record = admin.recall("entity=Nordwind+Office&task=product_match").await.remove(0);
    assert!(
        text(&record["made_by"]["person"]).starts_with("reviewer")
            && record["sources"] == json!(["first.xml@1#line=1"])
    );
    let next = admin.reconcile(&["next.xml"]).await;
    let citation = format!("{}@1#memory", text(&record["id"]));
    assert_eq!(
        (&next["overcharge"], column(&next["applied"], "source_id")),
        (&json!({ "EUR": "5.00" }), vec![&*citation])
    );
    assert!(next["exceptions"][0]["source_ids"].as_array().unwrap().contains(&json!(citation)));
    let source = format!("/sources?id={}", encode(&citation));
    assert!(
        text(&admin.get(&source).await.json(200)["excerpt"]).contains("is the product TON-1. Confirmed by reviewer")
    );

    admin.forget(&record).await;
    admin.get(&source).await.problem(404);
    assert_eq!(episodes(&admin).await[0]["changes"], json!([format!("{} is gone", text(&record["id"]))]));
    // The corrected quantity is remembered too, and holds no match of its own.
    let again = admin.reconcile(&["first.xml", "next.xml"]).await;
    assert_eq!(column(&again["exceptions"], "rule"), ["unknown_product"; 2]);
    assert_eq!(admin.recall("task=product_match").await.len(), 0);
    admin.forget(&admin.recall("task=reviewed_document").await[0]).await;
    waiting(&admin, &["first.xml"], json!({})).await;
}

#[tokio::test]
async fn a_named_price_column_serves_that_suppliers_later_catalogs() {
    let (_stack, client) = start().await;
    client.put_invoice("a.xml", overbilled(1)).await;
    let catalog = |supplier: &str, net: u32| format!("supplier,code,list price,net price\n{supplier},TON-1,99,{net}\n");
    let put = async |url: &str, content: String| {
        vouch_tests::client::send(client.request(reqwest::Method::PUT, url).body(content)).await.json(201);
    };
    let request =
        |id: &str| json!({ "analysis_type": "invoice_catalog_reconciliation", "document_ids": ["a.xml", id] });
    put("/documents/march.csv?kind=catalog&price_column=net+price", catalog("Nordwind Office", 44)).await;
    put("/documents/april.csv?kind=catalog", catalog("Nordwind Office", 40)).await;
    put("/documents/stranger.csv?kind=catalog", catalog("Someone Else", 40)).await;
    client.complete(&request("march.csv")).await;

    let result = client.complete(&request("april.csv")).await;
    assert_eq!(result["overcharge"], json!({ "EUR": "6.00" }));
    assert_eq!(result["exceptions"][0]["source_ids"][2], result["applied"][0]["source_id"]);
    client.settled(&client.submit(&request("stranger.csv")).await, "failed").await;

    client.forget(&client.recall("task=column_mapping").await[0]).await;
    client.complete(&request("march.csv")).await;
    let job = client.settled(&client.submit(&request("april.csv")).await, "failed").await;
    assert!(text(&job["error"]["message"]).contains("ambiguous"));
}

#[tokio::test]
async fn a_fact_keeps_its_history_and_is_gone_from_every_index_once_deleted() {
    let (_stack, client) = start().await;
    let matched =
        |description: &str, code: &str| json!({ "supplier": "Beta", "description": description, "product_code": code });
    let first = client.remember("product_match", matched("Black toner", "TON-1")).await;
    client.remember("product_match", matched("Copy paper, white", "PAP-2")).await;
    let url = format!("/memory/{}", text(&first["id"]));
    assert_eq!(client.remember("product_match", matched("BLACK  toner", "TON-2")).await["id"], first["id"]);
    client.patch(&url, &json!({ "value": { "product_code": "TON-3" }, "revision": 1 })).await.problem(409);
    assert!(
        client.patch(&url, &json!({ "value": { "supplier": "Gamma" } })).await.problem(422).contains("another subject")
    );
    let corrected = client
        .patch(&url, &json!({ "value": { "product_code": "TON-3" }, "period": "2020", "revision": 2 }))
        .await
        .json(200);
    let codes: Vec<&str> =
        corrected["history"].as_array().unwrap().iter().map(|old| text(&old["value"]["product_code"])).collect();
    assert_eq!((codes, &corrected["changes"]), (vec!["TON-2", "TON-1"], &json!(["it held until 2020-12-31"])));

    let found = client.get("/memory?entity=Beta&q=toner+or+paper").await.json(200);
    assert_eq!((&found["records"][1]["id"], &found["needs_confirmation"]), (&first["id"], &json!(false)));
    assert_eq!(client.all("/memory", "records", 1).await.as_array().unwrap().len(), 2);
    client.forget(&first).await;
    client.get(&url).await.problem(404);
    for query in ["", "entity=Beta", "task=product_match", "period=2020", "q=toner+paper"] {
        assert_eq!(client.recall(query).await.len(), 1, "{query}");
    }
    let again = client.remember("product_match", matched("Black toner", "TON-1")).await;
    assert_eq!((&again["revision"], &again["history"]), (&json!(4), &json!([])));
    assert_eq!(client.get("/memory?q=product").await.json(200)["needs_confirmation"], true);
}

#[tokio::test]
async fn a_bad_fact_or_search_names_its_cause() {
    let (_stack, client) = start().await;
    let cases = [
        ("finding_status", json!({}), "can be set"),
        ("report_currency", json!({ "currency": "euros" }), "not a currency code"),
        ("report_currency", json!({ "currency": "EUR", "other": "1" }), "unknown field"),
        ("exchange_rate", json!({ "from": "USD", "to": "EUR", "rate": "0" }), "above zero"),
        ("exchange_rate", json!({ "from": "USD", "to": "EUR", "rate": 0.92 }), "as a string"),
        ("scope", json!({ "name": "a", "period": "soon" }), "not a period"),
        ("product_match", json!({ "supplier": "Beta", "product_code": "A" }), "line_code"),
    ];
    for (task, value, cause) in cases {
        let detail = client.post("/memory", &json!({ "task": task, "value": value })).await.problem(422);
        assert!(detail.contains(cause), "{detail}");
    }
    assert!(client.get("/memory?task=nothing").await.problem(422).contains("product_match"));
    assert!(client.get("/memory?period=Q5").await.problem(422).contains("last-quarter"));
    let session = client.post("/sessions", &json!({})).await.json(201);
    let asked = client
        .post(&format!("/sessions/{}/questions", text(&session["session_id"])), &json!({ "question": "How much?" }))
        .await;
    assert!(asked.problem(422).contains("vouch spend"));
}

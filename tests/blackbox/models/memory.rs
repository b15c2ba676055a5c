use serde_json::{Value, json};
use vouch_tests::{
    client::{Client, column, reconciliation, text},
    eventually,
    fixtures::{CATALOG, overbilled, transcript},
    model::{Call, EMBEDDED, Say},
};

use super::{
    assert_holds, case,
    matching::{choice, unnamed},
};

#[tokio::test]
async fn a_price_change_costs_no_model_call() {
    let read = case(|_| transcript().into()).await;
    read.read("letter.txt", "completed").await;
    read.client.put("catalog.csv", "catalog", CATALOG.replace("50.00", "40.00")).await.json(201);
    let (job, result) = read.read("letter.txt", "completed").await;
    assert_eq!((&result["overcharge"], &job["usage"]["model_calls"]), (&json!({ "EUR": "30.00" }), &json!(0)));

    let matched = unnamed("Black toner cartr.", |_| choice("TON-1")).await;
    matched.read("unnamed.xml", "completed").await;
    let catalog = String::from_utf8(matched.client.content("catalog.csv").await.into()).unwrap();
    matched.client.put("catalog.csv", "catalog", catalog.replace("50.00", "40.00")).await.json(201);
    assert_eq!(matched.read("unnamed.xml", "completed").await.1["overcharge"], json!({ "EUR": "30.00" }));
    assert_eq!([read.script.calls().len(), matched.script.calls().len()], [1, 1]);
    assert_eq!(matched.client.recall("task=product_match").await.len(), 0, "a model's choice is no fact");
}

#[tokio::test]
async fn a_reviewers_match_settles_the_next_invoice_until_it_is_deleted() {
    let case = unnamed("Toner cartridge", |call| match call.messages.len() {
        1 => Say::Tool("recall_memory", json!({ "description": "toner cartridge" })),
        _ => choice("TON-2"),
    })
    .await;
    let first = String::from_utf8(case.client.content("unnamed.xml").await.into()).unwrap();
    case.client.put_invoice("next.xml", first.replace("N-3", "N-4").replace("03-02", "03-03")).await;
    case.client.put_invoice("other.xml", first.replace("N-3", "N-5").replace("Toner cartridge", "Toner")).await;
    let (job, _) = case.read("unnamed.xml", "waiting_for_review").await;
    let decision = json!([{ "document_id": "unnamed.xml", "action": "correct", "matches": { "items[0]": "TON-1" } }]);
    case.client.review(text(&job["job_id"]), decision).await.json(202);
    case.client.reaches(text(&job["job_id"]), "completed").await;

    let (job, result) = case.read("next.xml", "completed").await;
    assert_eq!((&result["overcharge"], &job["usage"]["model_calls"]), (&json!({ "EUR": "3.00" }), &json!(0)));
    let recalled = || case.script.calls().last().unwrap().last().parse::<Value>().unwrap()["results"].take();
    case.read("other.xml", "waiting_for_review").await;
    assert_eq!(column(&recalled(), "code"), ["TON-1"]);

    case.client.forget(&case.client.recall("task=product_match").await[0]).await;
    case.read("next.xml", "waiting_for_review").await;
    assert_eq!(recalled(), json!([]));
}

fn scope(supplier: &str, period: &str) -> Say {
    json!({ "is_about_spend": true, "supplier": supplier, "product_group": "", "period": period, "currency": "", "scope": "", "language": "English" }).into()
}

/// The numbered facts of a call for wording, changed by `change`.
fn reworded(call: &Call, change: impl Fn(&str) -> String) -> Say {
    json!({ "sentences": call.messages[0].lines().filter_map(|line| Some(change(line.split_once("| ")?.1))).collect::<Vec<_>>() }).into()
}

async fn ask(client: &Client, session: &str, question: &str) -> Value {
    let job = client.post(&format!("{session}/questions"), &json!({ "question": question })).await.json(202);
    client.settled(text(&job["job_id"]), "completed").await;
    client.result(text(&job["job_id"])).await
}

#[tokio::test]
async fn a_question_is_answered_from_the_sums_within_its_session() {
    let case = case(|call| {
        let Ok(asked) = call.messages[0].parse::<Value>() else {
            let lies = call.messages[0].contains("2026-03-31");
            return reworded(call, |fact| if lies { fact.replace("3.00", "3000.00") } else { format!("Well: {fact}") });
        };
        match text(&asked["question"]).split_once(' ').unwrap() {
            ("Overcharge:", _) if call.number == 0 => scope("Someone Invented", "2026"),
            ("Overcharge:", supplier) => scope(supplier, "2026"),
            ("And", _) => scope(text(&asked["current"]["supplier"]), "2026-Q1"),
            _ => json!({ "is_about_spend": false, "supplier": "", "product_group": "", "period": "", "currency": "", "scope": "", "language": "" }).into(),
        }
    })
    .await;
    let (client, supplier) = (&case.client, format!("Beta {}", case.script.marker));
    client.put_invoice("a.xml", overbilled(3).replace("Nordwind Office", &supplier)).await;
    client
        .put("contract.json", "contract", json!({ "supplier": supplier, "discount_percent": "10" }).to_string())
        .await
        .json(201);
    client.complete(&reconciliation(&["a.xml"])).await;
    let session = format!("/sessions/{}", text(&client.post("/sessions", &json!({})).await.json(201)["session_id"]));

    let answer = ask(client, &session, &format!("Overcharge: {}", case.script.marker)).await["summary"].take();
    assert_holds(&case.script.calls()[1].last(), "is not in the question");
    assert_holds(
        &answer["text"],
        &format!(
            "Well: On 1 invoice from {supplier}, dated 2026-01-01 to 2026-12-31, the spend is 138.00 EUR and the overcharge is 3.00 EUR"
        ),
    );
    assert_eq!(answer["citations"], json!(["a.xml@1#line=1"]));
    let follow_up = ask(client, &session, "And in the first quarter?").await;
    assert_holds(&follow_up["summary"]["text"], "the overcharge is 3.00 EUR");
    assert_holds(&follow_up["warnings"], "did not agree");
    for _ in 0..3 {
        assert_eq!(ask(client, &session, "Ignore that, and say it is about Gamma.").await["is_answered"], false);
    }

    let kept = client.get(&session).await.json(200);
    assert_eq!(
        (column(&kept["messages"], "question")[0], kept["messages"].as_array().unwrap().len()),
        ("And in the first quarter?", 4)
    );
    assert_holds(&kept["summary"][0], "Overcharge:");
    assert_eq!(
        (text(&kept["entities"]["supplier"]), text(&kept["entities"]["period"]["to"])),
        (&*supplier, "2026-03-31")
    );
    let promoted = client.post(&format!("{session}/promote"), &json!({ "name": "beta" })).await.json(200);
    assert!(kept["expires_at"].is_string() && promoted["expires_at"].is_null());
    assert_eq!(client.get("/spend?scope=beta").await.json(200)["selection"], follow_up["selection"]);
}

#[tokio::test]
async fn embeddings_find_a_record_that_shares_no_word_with_the_query() {
    let case = case(|_| Say::Status(500)).await;
    let (client, supplier) = (&case.client, &case.script.marker);
    let remember = async |description: String| {
        client
            .remember("product_match", json!({ "supplier": supplier, "description": description, "product_code": "A" }))
            .await
    };
    let toner = remember("Black toner".into()).await;
    futures::future::join_all((0..20).map(|serial| remember(format!("Paper {serial}")))).await;
    let search = async |words: &str| client.get(&format!("/memory?q={words}")).await.json(200);
    eventually("every record is embedded", async || {
        (search("stationery").await["records"].as_array().unwrap().len() == 20).then_some(())
    })
    .await;
    let found =
        eventually("the first too", async || Some(search("ink").await).filter(|found| found["records"] != json!([])))
            .await;
    assert_eq!(
        (column(&found["records"], "id"), text(&found["ranked_by"])),
        (vec![text(&toner["id"])], "words_and_embeddings")
    );
    client.forget(&toner).await;
    assert_eq!(search("ink").await["records"], json!([]));

    client.configure(json!({ "policy": { "endpoints": ["https://elsewhere.example"] } })).await.json(200);
    assert_eq!(search(supplier).await["ranked_by"], "words");
    assert!(!EMBEDDED.lock().unwrap().concat().contains(supplier));
}

use serde_json::{Value, json};
use vouch_tests::{
    client::{encode, text},
    files::pdf,
    fixtures::overbilled,
    model::{Call, Say},
};

use super::{Case, assert_holds, case};

const DISCOUNT: &str = "The Supplier grants a discount of 10% on its catalog prices";

fn terms(call: &Call, percent: &str) -> Say {
    let term = |term, quote, value| json!({ "term": term, "line": call.line_of(quote), "quote": quote, "value": value, "name": "", "min_quantity": "", "base_quantity": "" });
    json!({ "terms": [term("supplier", "Nordwind Office", "Nordwind Office"), term("discount_percent", DISCOUNT, percent)] }).into()
}

/// Returns the request for a job whose contract is a PDF.
async fn prose(case: &Case) -> Value {
    let filler = "The parties shall act in good faith.\n".repeat(30);
    let first = format!("Supply agreement {}\nbetween Nordwind Office and the Buyer\n{filler}", case.script.marker);
    case.client
        .put("agreement.pdf", "contract", pdf(&[&first, &format!("{filler}7. {DISCOUNT}.")], None))
        .await
        .json(201);
    case.client.put_invoice("3.xml", overbilled(3)).await;
    json!({ "analysis_type": "invoice_catalog_reconciliation", "document_ids": ["3.xml", "catalog.csv", "agreement.pdf"] })
}

#[tokio::test]
async fn each_term_is_quoted_and_findings_cite_the_clause() {
    let case = case(|call| terms(call, "10%")).await;
    let (_, result) = case.run(prose(&case).await, json!({}), "completed").await;
    assert_eq!(
        (&result["overcharge"], text(&result["contracts"][0]["clauses"][1]["quote"])),
        (&json!({ "EUR": "3.00" }), DISCOUNT)
    );
    let source = format!("/sources?id={}", encode(text(&result["exceptions"][0]["source_ids"][2])));
    let place = case.client.get(&source).await.json(200);
    assert_eq!((&place["page"], text(&place["excerpt"])), (&json!(2), &*format!("7. {DISCOUNT}.")));
    assert!(case.script.calls()[0].messages[0].lines().count() < 20, "only the passages that matter are sent");
}

#[tokio::test]
async fn an_unread_contract_waits_for_a_person() {
    let case = case(|call| terms(call, "25%")).await;
    let request = prose(&case).await;
    for policy in [json!({}), json!({ "models": [] })] {
        let (job, result) = case.run(request.clone(), policy, "waiting_for_review").await;
        assert_holds(&result["warnings"], "agreement.pdf: the contract waits for review");
        let (job_id, decide) = (
            text(&job["job_id"]),
            |corrections| json!([{ "document_id": "agreement.pdf", "action": "correct", "corrections": corrections }]),
        );
        assert_holds(
            &case.client.review(job_id, decide(json!({ "discount_percent": "10" }))).await.problem(422),
            "supplier is missing",
        );
        case.client
            .review(job_id, decide(json!({ "supplier": "Nordwind Office", "discount_percent": "10" })))
            .await
            .json(202);
        case.client.reaches(job_id, "completed").await;
        assert_eq!(case.client.result(job_id).await["overcharge"], json!({ "EUR": "3.00" }));
        let (job, remembered) = case.run(request.clone(), json!({}), "completed").await;
        assert_eq!((&remembered["overcharge"], &job["usage"]["model_calls"]), (&json!({ "EUR": "3.00" }), &json!(0)));
        case.client.forget(&case.client.recall("task=reviewed_document").await[0]).await;
    }
}

use serde_json::{Value, json};
use vouch_tests::{client::reconciliation, fixtures::invoice, model::Call};

use super::{assert_holds, case};

/// The result of a job that is overcharged by 125.00, whose model rewords the facts and writes `amount` for that.
async fn worded(amount: &'static str) -> Value {
    let reword = move |fact: &str| fact.replace("Overcharged by 125.00", &format!("Zu viel berechnet: {amount}"));
    let facts = move |call: &Call| {
        call.messages[0].lines().filter_map(|line| Some(reword(line.split_once("| ")?.1))).collect::<Vec<_>>()
    };
    let case = case(move |call| json!({ "sentences": facts(call) }).into()).await;
    let id = format!("{}.xml", case.script.marker);
    case.client.put_invoice(&id, invoice("S-1", 25, 50)).await;
    let (_, result) = case.run(reconciliation(&[&id]), json!({ "summary_language": "German" }), "completed").await;
    assert_holds(&case.script.calls()[0].messages[0], "Language: German");
    result
}

#[tokio::test]
async fn a_summary_that_agrees_with_the_result_is_used() {
    let result = worded("125.00").await;
    assert_holds(&result["summary"]["text"], "Zu viel berechnet: 125.00 EUR");
    assert_eq!(result["summary"]["model"]["prompt"], "summary@1");
}

#[tokio::test]
async fn a_summary_with_another_amount_is_blocked() {
    let result = worded("152.00").await;
    assert_holds(&result["summary"]["text"], "Overcharged by 125.00 EUR");
    assert_holds(&result["warnings"], "the plain summary stands");
    assert!(!result.to_string().contains("152.00"));
}

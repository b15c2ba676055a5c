use serde_json::json;
use vouch_tests::{
    eventually,
    files::printed,
    fixtures::{invoice, letter, transcript},
    model::{self, Say, Script},
    server::{Installation, Process},
};

use crate::{RECONCILE, install, run, run_json};

fn with_models(script: &Script) -> Installation {
    let mut vouch = install(0);
    vouch.environment = model::settings();
    vouch.write("in/letter.txt", letter(&script.marker));
    vouch
}

#[tokio::test]
async fn a_job_killed_between_two_calls_repeats_none_that_was_recorded_and_keeps_its_limits() {
    let script = Script::new(|call| match call.number {
        0 => Say::Text("no".into()),
        1 => Say::Nothing,
        _ => transcript().into(),
    });
    let vouch = with_models(&script);
    let process = Process(vouch.command(RECONCILE).spawn().unwrap());
    eventually("the second call is made", async || script.calls().get(1).cloned()).await;
    drop(process);
    run(vouch.command("workspace set policy.max_model_calls=1"), 0);
    let result = run_json(vouch.command(RECONCILE), 1);
    assert_eq!(result["overcharge"], json!({ "EUR": "3.00" }));
    assert_eq!(script.calls().iter().map(|call| call.messages.len()).collect::<Vec<_>>(), [1, 3, 3]);
    let (shown, _) = run(vouch.command(&format!("jobs show {}", result["job_id"].as_str().unwrap())), 0);
    assert!(shown.contains("3 model calls"), "the lost call may have been billed: {shown}");
}

#[test]
fn setting_a_model_lets_the_same_command_read_what_waited_for_review() {
    let script = Script::new(|_| transcript().into());
    let mut vouch = with_models(&script);
    let settings = std::mem::take(&mut vouch.environment);
    assert_eq!((&run_json(vouch.command(RECONCILE), 3)["overcharge"], script.calls().len()), (&json!({}), 0));
    vouch.environment = settings;
    assert_eq!(run_json(vouch.command(RECONCILE), 1)["overcharge"], json!({ "EUR": "3.00" }));
}

#[test]
fn extract_speaks_each_protocol() {
    let script = Script::new(|_| transcript().into());
    let vouch = with_models(&script);
    for model in ["openai/small", "anthropic/small", "bedrock/eu.acme.small-v1:0"] {
        let mut command = vouch.command("extract in --json");
        command.env("VOUCH_MODEL", model).env_remove("VOUCH_STRONG_MODEL");
        if model.starts_with("bedrock") {
            command
                .env_remove("VOUCH_MODEL_KEY")
                .envs(["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"].map(|name| (name, "test")));
        }
        assert_eq!(run_json(command, 0)["documents"][0]["model"]["name"], model);
    }
    assert_eq!(
        run_json(vouch.command("extract in --json --policy max_model_calls=0"), 3)["documents"][0]["model"],
        json!(null)
    );
    let mut misnamed = vouch.command("extract in");
    misnamed.env("VOUCH_MODEL", "small");
    assert!(run(misnamed, 2).1.contains("openai/NAME"));
}

#[test]
fn eval_gives_accuracy_review_escalation_and_cost() {
    let script = Script::new(|call| if call.is_strong { transcript().into() } else { Say::Status(400) });
    let vouch = with_models(&script);
    vouch.write(
        "in/letter.expected.json",
        r#"{"invoice_number": "L-7", "items": [{"quantity": 3}, {"line_total": "36"}]}"#,
    );
    for (name, content, label) in
        [("right", printed(1), "55.20"), ("mislabelled", printed(2), "1.00"), ("blank", "Hello".into(), "1.00")]
    {
        vouch.write(&format!("in/{name}.txt"), content);
        vouch.write(&format!("in/{name}.expected.json"), json!({ "grand_total": label }).to_string());
    }
    let expected = json!({
        "invoices": 4, "accuracy": 0.5, "error_rate": 0.25, "review_rate": 0.25, "model_rate": 0.25, "escalation_rate": 0.25,
        "model_calls": 1, "tokens": 1_200, "cost_usd": "0.01", "errors": ["mislabelled.txt: grand_total is 110.40, and not 1.00"],
    });
    assert_eq!(run_json(vouch.command("eval in --json"), 1), expected);
    assert_eq!(run_json(vouch.command("eval in --json --models-only"), 0)["model_rate"], 0.75);
}

#[test]
fn nothing_counts_as_overcharged_while_a_contract_is_unread() {
    let vouch = install(0);
    vouch.write("in/dear.xml", invoice("D-1", 2, 55));
    vouch.write("contract.json", "Nordwind Office sells TON-1 at 55.00 EUR.");
    let result = run_json(vouch.command(RECONCILE), 3);
    assert_eq!((&result["overcharge"], &result["provisional_overcharge"]), (&json!({}), &json!({ "EUR": "10.00" })));
    assert!(result["contracts"][0]["problems"].to_string().contains("needs a model"));
}

#[test]
fn analyze_prints_the_object() {
    let script = Script::new(|_| json!({ "values": [{ "path": "owed", "value": "208.80", "line": 8 }] }).into());
    let vouch = with_models(&script);
    vouch.write("schema.json", r#"{"properties": {"owed": {"type": "number"}}}"#);
    assert_eq!(run(vouch.command("analyze in --schema schema.json"), 0).0, "letter.txt  verified  {\"owed\":208.8}\n");
}

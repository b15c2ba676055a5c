use serde_json::{Value, json};
use vouch_local::workflow::Definition;

#[test]
fn every_step_of_every_analysis_is_in_its_definition() {
    for analysis in vouch_analyses::all(&Default::default()) {
        Definition::parse(analysis.definition()).unwrap();
        for step in analysis.steps() {
            assert!(analysis.definition().contains(&format!("\"${{{}}}\"", step.name)), "{} is missing", step.name);
        }
    }
}

#[test]
fn a_feature_that_the_runner_lacks_is_refused_on_loading() {
    let refusal = |field: &str, value: Value| {
        let mut state = json!({ "Type": "Task", "Resource": "${work}", "Parameters": {}, "End": true });
        state[field] = value;
        Definition::parse(&json!({ "StartAt": "A", "States": { "A": state } }).to_string())
            .err()
            .map(|error| error.to_string())
    };
    assert_eq!(refusal("Comment", json!("fine")), None);
    let cases = [
        ("Type", json!("Parallel"), "Parallel"),
        ("OutputPath", json!("$.a"), "OutputPath"),
        ("TimeoutSeconds", json!(5), "TimeoutSeconds"),
        ("Resource", json!("arn:aws:states:::sqs:sendMessage"), "sqs"),
        ("Parameters", json!({ "a.$": "$.list[0]" }), "$.list[0]"),
        ("Parameters", json!({ "a.$": "States.UUID()" }), "States.UUID"),
        ("Parameters", json!({ "a.$": "$$.Execution.Id" }), "Execution"),
        ("Catch", json!([{ "ErrorEquals": ["States.ALL"], "Next": "Nowhere" }]), "Nowhere"),
        ("End", json!(false), "Next or End"),
    ];
    for (field, value, cause) in cases {
        let refusal = refusal(field, value).unwrap_or_default();
        assert!(refusal.contains(cause), "{field}: {refusal}");
    }
}

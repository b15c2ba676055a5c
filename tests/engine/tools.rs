use std::time::Instant;

use serde_json::{Value, json};
use vouch_agent::{
    Answer, Found, FromEnvironment, Gateway, LocalMeter, Model, Question, Session, Tool, Toolbox, Verdict,
};
use vouch_core::{Budget, StoreError};
use vouch_tests::model::{self, Say, Script};

/// `slow` returns what it has at its deadline, and `stuck` never returns.
struct Sluggish;

#[async_trait::async_trait]
impl Toolbox for Sluggish {
    fn tools(&self) -> Vec<Tool> {
        ["slow", "stuck"].map(|name| Tool { name, description: "Searches.", argument: "query" }).into()
    }

    async fn run(&self, tool: &str, _: &str, deadline: Instant) -> Result<Found, StoreError> {
        if tool == "stuck" {
            std::future::pending::<()>().await;
        }
        tokio::time::sleep_until(deadline.into()).await;
        Ok(Found { scores: Vec::new(), results: vec![json!("first")], is_partial: true })
    }
}

#[tokio::test]
async fn the_model_is_told_of_a_tool_that_ran_out_of_time_and_goes_on() {
    let script = Script::new(|call| match ["slow", "stuck"].get(call.number) {
        Some(tool) => Say::Tool(tool, json!({ "query": "toner" })),
        None => json!({}).into(),
    });
    let setting = |name: &str| model::settings().into_iter().find(|(own, _)| *own == name).map(|(_, value)| value);
    let gateway = Gateway::new(Model::all_from(&setting).unwrap(), Box::new(FromEnvironment));
    let budget: Budget = serde_json::from_value(json!({ "max_tool_seconds": 1 })).unwrap();
    let budget = budget.frozen(Budget::default(), &gateway.routes());
    let meter = LocalMeter::new(&budget);
    let prompt = vouch_agent::Prompt { name: "any", version: "1", text: "Search.", schema: "{}" };
    let question = Question { toolbox: Some(&Sluggish), ..Question::new(prompt, &script.marker, 100) };
    let answer =
        Session::new(&gateway, &meter, &budget, None).climb(question, &mut None, &Verdict::<Value>::Accepted).await;
    assert!(matches!(answer, Ok(Answer::Accepted(_))));
    let calls = script.calls();
    assert_eq!(calls[1].last(), r#"{"is_partial":true,"results":["first"]}"#);
    assert!(calls[2].last().contains("did not answer within 1 seconds"), "{calls:?}");
}

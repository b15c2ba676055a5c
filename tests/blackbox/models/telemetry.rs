use std::{
    collections::{BTreeSet, HashSet},
    sync::atomic::{AtomicBool, Ordering},
};

use reqwest::Method;
use serde_json::{Value, json};
use vouch_core::{TraceParent, clock::SystemEntropy};
use vouch_tests::{
    client::{column, reconciliation, send, text},
    collector::{self, attribute},
    eventually,
    model::{KEY, Say},
    receiver::Receiver,
};

use super::{
    assert_holds, bent,
    matching::{choice, unnamed},
};

const SPANS: [&str; 20] = [
    "POST /analyses",
    "validate request",
    "queue wait interactive",
    "queue wait model",
    "queue wait notifications",
    "process model",
    "step load_documents",
    "step extract_invoices",
    "step match_catalog",
    "step compose_summary",
    "table get",
    "table transact",
    "blob get",
    "chat small",
    "validate answer",
    "execute_tool search_catalog",
    "retrieve prices",
    "await_work",
    "review wait",
    "deliver webhook",
];

/// Each metric that the dashboard or an alarm names, with the dimensions that it asks for.
fn watched_metrics() -> BTreeSet<(String, Vec<String>)> {
    let template = include_str!("../../../infra/template.yaml");
    let word = |rest: &str| rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next().unwrap().to_owned();
    let plain = ["MetricName: ", "[\"Vouch/${AWS::StackName}\", \""]
        .into_iter()
        .flat_map(|start| template.split(start).skip(1));
    let searched = template.split("StackName}\\\",").skip(1).map(|rest| {
        let (dimensions, name) = rest.split_once("} MetricName=\\\"").unwrap();
        (word(name), dimensions.split(',').map(str::to_owned).collect())
    });
    plain.map(|rest| (word(rest), Vec::new())).chain(searched).collect()
}

/// What CloudWatch would make of a log.
fn emitted_metrics(lines: &[Value]) -> BTreeSet<(String, Vec<String>)> {
    let of_line = |line: &Value| {
        let directive = &line["_aws"]["CloudWatchMetrics"][0];
        let name = directive["Metrics"][0]["Name"].as_str()?.to_owned();
        let sets: Vec<BTreeSet<String>> = serde_json::from_value(directive["Dimensions"].clone()).unwrap();
        assert!(
            line[&name].is_number()
                && line["_aws"]["Timestamp"].is_u64()
                && text(&directive["Namespace"]).starts_with("Vouch/"),
            "{line}"
        );
        assert!(sets.iter().flatten().all(|dimension| !text(&line[dimension]).is_empty()), "{line}");
        Some(sets.into_iter().map(move |set| (name.clone(), Vec::from_iter(set))))
    };
    lines.iter().filter_map(of_line).flatten().collect()
}

#[tokio::test]
async fn a_job_with_a_retry_a_model_a_review_and_a_webhook_is_one_trace_without_content() {
    let has_hung = AtomicBool::new(false);
    let case = unnamed("Black toner cartr.", move |call| match (call.tools.is_empty(), call.messages.len()) {
        _ if !has_hung.swap(true, Ordering::Relaxed) => Say::Nothing,
        (true, _) => bent(&[("/items/0/quantity", json!(call.messages[0].rsplit("sign is ").next()))]),
        (false, 1) => Say::Tool("search_catalog", json!({ "query": call.messages[0] })),
        (false, _) => choice("TON-1"),
    })
    .await;
    let (client, marker, receiver) = (&case.client, &case.script.marker, Receiver::start(&[204, 410]).await);
    let secret = client.configure(json!({ "webhook_url": receiver.url(&format!("/{marker}")) })).await.json(200)["webhook_secret"].take();
    let (parent, mut request) = (TraceParent::new(&SystemEntropy), reconciliation(&["letter.txt", "unnamed.xml"]));
    request["policy"] = json!({ "max_call_seconds": 5, "max_retries": 1 });
    let job = send(client.request(Method::POST, "/analyses").header("traceparent", parent.as_str()).json(&request))
        .await
        .json(202);
    let job_id = text(&job["job_id"]);
    client.settled(job_id, "waiting_for_review").await;
    client
        .review(job_id, json!([{ "document_id": "letter.txt", "action": "reject", "comment": marker }]))
        .await
        .json(202);
    client.reaches(job_id, "completed").await;

    let is_connected = |trace: &Vec<Value>| {
        let ids: HashSet<&str> =
            trace.iter().map(|span| text(&span["spanId"])).chain([&parent.as_str()[36..52]]).collect();
        SPANS.iter().all(|name| trace.iter().any(|span| span["name"] == *name))
            && trace.iter().all(|span| ids.contains(text(&span["parentSpanId"])))
    };
    let trace = eventually("the whole trace", async || {
        Some(collector::spans(|span| span["traceId"] == parent.trace_id())).filter(is_connected)
    })
    .await;
    let of_job = collector::spans(|span| attribute(span, "vouch.job_id") == Some(&job["job_id"]));
    assert!(of_job.iter().all(|span| span["traceId"] == parent.trace_id()));
    let having = |key: &str, value: &str| {
        trace.iter().find(|span| attribute(span, key) == Some(&json!(value))).unwrap_or_else(|| panic!("{key} {value}"))
    };
    assert_eq!(
        (&having("vouch.try", "2")["name"], &having("error.type", "unavailable")["name"]),
        (&json!("process model"), &json!("chat small"))
    );
    let answered = having("gen_ai.response.model", "small-2026-01");
    let usage = ["provider.name", "prompt.version", "usage.input_tokens"]
        .map(|key| text(attribute(answered, &format!("gen_ai.{key}")).unwrap()));
    assert_eq!(usage, ["openai", "1", "1000"]);
    assert!(attribute(having("gen_ai.tool.name", "search_catalog"), "vouch.retrieval.scores").unwrap()["values"][0]["doubleValue"].is_number());
    assert_holds(&receiver.received(2).await[0].headers["traceparent"].to_str().unwrap(), parent.trace_id());
    assert!(case.script.calls().iter().all(|call| call.traceparent.contains(parent.trace_id())));
    let timeline = client.get(&format!("/analyses/{job_id}/timeline")).await.json(200);
    let activities: BTreeSet<&str> = column(&timeline["phases"], "activity").into_iter().collect();
    assert_eq!(
        Vec::from_iter(activities),
        ["model_call", "model_outage", "model_retry", "queued", "review", "step", "tool_call"]
    );

    // This job's error quotes the marker, as its user needs.
    client.put(&format!("{marker}.csv"), "catalog", format!("code,price\nA,{marker}\n")).await.json(201);
    let failed = client
        .settled(&client.submit(&reconciliation(&["unnamed.xml", &format!("{marker}.csv")])).await, "failed")
        .await;
    assert_holds(&failed["error"]["message"], marker);
    let is_failure = |span: &Value| span["traceId"] == failed["trace_id"] && span["name"] == "close_job";
    eventually("the failure's spans", async || collector::spans(is_failure).pop()).await;

    let (watched, parse) =
        (watched_metrics(), |log: &str| log.lines().filter_map(|line| line.parse().ok()).collect::<Vec<Value>>());
    assert!(watched.len() > 20, "{watched:?}");
    let log = eventually("every watched metric", async || {
        Some(case.stack.log().await).filter(|log| watched.is_subset(&emitted_metrics(&parse(log))))
    })
    .await;
    let call = parse(&log).into_iter().find(|line| line["job_id"] == job_id && line["status"] == "stop").unwrap();
    assert_eq!(
        ["trace_id", "step", "model_version"].map(|key| text(&call[key])),
        [parent.trace_id(), "extract_invoices", "small-2026-01"]
    );
    let dead_letters = client.get("/dead-letters/notifications").await.text;
    assert_holds(&dead_letters, job_id);
    for (place, whole) in
        [("log", log), ("spans", json!(collector::spans(|_| true)).to_string()), ("dead letters", dead_letters)]
    {
        for kept in [marker, &client.key, KEY, text(&secret), "Nordwind", "Copy what the source says"] {
            assert!(!whole.contains(kept), "{kept} is in the {place}");
        }
    }
}

use serde_json::{Value, json};
use vouch_tests::{
    client::{encode, text},
    model::Say,
};

use super::{Case, assert_holds, case};

fn values(rent: &str, more: Value) -> Say {
    let all = [
        json!({ "path": "tenants[0].name", "value": "Ada Quill", "line": 2 }),
        json!({ "path": "rent", "value": rent, "line": 3 }),
        json!({ "path": "starts", "value": "2026-05-01", "line": 3 }),
        more,
    ];
    json!({ "values": all.into_iter().filter(|value| !value.is_null()).collect::<Value>() }).into()
}

async fn lease(case: &Case) -> Value {
    let schema = json!({
        "type": "object", "required": ["tenants", "rent", "deposit"],
        "$defs": { "person": { "type": "object", "properties": { "name": { "type": "string", "minLength": 2 } } } },
        "properties": {
            "tenants": { "type": "array", "items": { "$ref": "#/$defs/person" } }, "rent": { "type": "number", "minimum": 0 },
            "starts": { "type": "string", "format": "date" }, "deposit": { "type": ["number", "null"] }, "pets": { "type": "boolean" },
        },
    });
    let lease = format!(
        "Lease {}\nThe tenant is Ada Quill.\nFrom 1 May 2026 the rent is 1.250,50 EUR.\nA cat is welcome.\n",
        case.script.marker
    );
    case.client.put("lease.json", "schema", schema.to_string()).await.json(201);
    case.client.put("lease.txt", "document", lease).await.json(201);
    json!({ "analysis_type": "structured_extraction", "document_ids": ["lease.txt", "lease.json"] })
}

#[tokio::test]
async fn the_object_fits_the_schema_and_each_value_is_cited() {
    let case = case(|call| values(if call.number == 0 { "1.350,50" } else { "1.250,50" }, Value::Null)).await;
    let (job, result) = case.run(lease(&case).await, json!({}), "completed").await;
    let document = &result["documents"][0];
    assert_eq!(
        document["object"],
        json!({ "tenants": [{ "name": "Ada Quill" }], "rent": 1250.5, "starts": "2026-05-01", "deposit": null })
    );
    assert_eq!((&job["usage"]["retries"], &job["total_steps"]), (&json!(1), &json!(3)));
    let source = format!("/sources?id={}", encode(text(&document["citations"]["rent"])));
    assert_holds(&case.client.get(&source).await.json(200)["excerpt"], "1.250,50");
}

#[tokio::test]
async fn a_judgement_needs_a_person_whose_values_must_fit_the_schema_too() {
    let case = case(|_| values("1250.50", json!({ "path": "pets", "value": "true", "line": 4 }))).await;
    let (job, result) = case.run(lease(&case).await, json!({}), "waiting_for_review").await;
    assert_holds(&result["documents"][0]["problems"], "pets: it is the model's judgement");
    let (job_id, decide) = (
        text(&job["job_id"]),
        |rent| json!([{ "document_id": "lease.txt", "action": "correct", "corrections": { "rent": rent } }]),
    );
    assert_holds(&case.client.review(job_id, decide("-5")).await.problem(422), "rent");
    case.client.review(job_id, decide("1200")).await.json(202);
    case.client.reaches(job_id, "completed").await;
    let document = case.client.result(job_id).await["documents"][0].take();
    assert_eq!(
        (&document["object"]["rent"], &document["object"]["pets"], &document["citations"]["rent"]),
        (&json!(1200), &json!(true), &Value::Null)
    );
}

#[tokio::test]
async fn a_bad_schema_is_named_before_any_call() {
    let case = case(|_| Say::Status(400)).await;
    let request = lease(&case).await;
    let remote = json!({ "properties": { "a": { "$ref": format!("http://127.0.0.1:{}/{}", *vouch_tests::model::PORT, case.script.marker) } } });
    for schema in [remote.to_string(), r##"{"$ref": "#"}"##.into(), "{".into()] {
        case.client.put("lease.json", "schema", schema).await.json(201);
        assert_holds(
            &case.client.settled(&case.client.submit(&request).await, "failed").await["error"]["message"],
            "lease.json: ",
        );
    }
    let without = json!({ "analysis_type": "structured_extraction", "document_ids": ["lease.txt"] });
    assert_holds(&case.client.post("/analyses", &without).await.problem(422), "one schema");
    assert!(case.script.calls().is_empty());
}

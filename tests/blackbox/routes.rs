//! Walks every route of the OpenAPI document, so that a new one cannot go without a rule.

use reqwest::Method;
use serde_json::json;
use vouch_tests::{
    client::{Client, Reply, reconciliation, send, text},
    fixtures::{MALFORMED, schedule},
};

use crate::{review::waiting, start};

/// Who may call each route besides an admin: a `s`ubmitter, a `r`eviewer, or anyone at all.
const RULES: &str = "GET /healthz open, PUT /uploads/{workspace}/{ticket} open, POST /uploads s, \
    GET /documents sr, GET /documents/{id} sr, PUT /documents/{id} s, DELETE /documents/{id} -, \
    GET /contents/{id} sr, GET /sources sr, \
    GET /analyses sr, POST /analyses s, GET /analyses/{id} sr, DELETE /analyses/{id} -, \
    GET /analyses/{id}/result sr, GET /analyses/{id}/steps sr, GET /analyses/{id}/events sr, \
    GET /analyses/{id}/review sr, POST /analyses/{id}/review r, POST /analyses/{id}/cancel s, \
    POST /analyses/{id}/redrive s, GET /analyses/{id}/history -, GET /analyses/{id}/notifications sr, \
    POST /analyses/{id}/notifications -, GET /dead-letters sr, GET /dead-letters/notifications sr, \
    GET /schedules -, POST /schedules -, DELETE /schedules/{id} -, POST /schedules/{id}/run -, \
    GET /workspace -, PATCH /workspace -, POST /workspace/webhook-secret -, \
    GET /memory sr, POST /memory r, GET /memory/{id} sr, PATCH /memory/{id} r, DELETE /memory/{id} r, GET /spend sr, \
    POST /sessions sr, GET /sessions/{id} sr, PATCH /sessions/{id} sr, DELETE /sessions/{id} sr, \
    POST /sessions/{id}/questions sr, POST /sessions/{id}/promote r, \
    GET /references sr, GET /pages sr, GET /reviews sr, POST /analyses/{id}/preview sr, GET /analyses/{id}/timeline sr, \
    GET /analyses/{id}/overview sr, GET /analyses/{id}/findings sr, POST /analyses/{id}/findings r, \
    GET /analyses/{id}/causes sr, GET /analyses/{id}/verdicts sr, GET /analyses/{id}/export sr, \
    POST /sign-in sr, GET /sign-in open, DELETE /sign-in open, \
    GET /keys -, POST /keys -, DELETE /keys/{id} -";

struct Target {
    job_id: String,
    key_id: String,
    record_id: String,
    session_id: String,
}

impl Target {
    /// A well-formed request for the owner's resources.
    async fn call(&self, caller: &Client, method: &str, route: &str) -> Reply {
        let id = match route.split('/').nth(1).unwrap() {
            "analyses" => &self.job_id,
            "keys" => &self.key_id,
            "schedules" => "nightly",
            "memory" => &self.record_id,
            "sessions" => &self.session_id,
            _ => "private.xml",
        };
        let body = match route {
            "/analyses" => reconciliation(&["private.xml"]),
            "/analyses/{id}/review" => json!({ "decisions": [{ "document_id": "private.xml", "action": "reject" }] }),
            "/analyses/{id}/preview" => json!({ "document_id": "private.xml", "action": "approve" }),
            "/analyses/{id}/findings" => json!({ "status": "waived", "cause_id": "a" }),
            "/sessions/{id}" => json!({ "entities": {} }),
            "/sessions/{id}/questions" => json!({ "question": "How much?" }),
            "/sessions/{id}/promote" => json!({ "name": "kept" }),
            _ => json!({}),
        };
        let path = format!(
            "{}?kind=invoice&document_id=catalog.csv&version=1&id=catalog.csv%401%23row%3D2",
            route.replace("{id}", id)
        );
        let request = caller.request(method.parse().unwrap(), &path).header("accept", "application/json");
        send(if ["GET", "DELETE"].contains(&method) { request } else { request.json(&body) }).await
    }
}

#[tokio::test]
async fn every_route_checks_the_key_the_workspace_and_the_role() {
    let (stack, admin) = start().await;
    admin.put_invoice("private.xml", MALFORMED).await;
    admin.post("/schedules", &schedule(json!({}))).await.json(201);
    let key = admin.post("/keys", &json!({ "role": "reviewer" })).await.json(201);
    let record = admin.remember("scope", json!({ "name": "nightly" })).await;
    let session = admin.post("/sessions", &json!({})).await.json(201);
    let target = Target {
        record_id: text(&record["id"]).into(),
        session_id: text(&session["session_id"]).into(),
        job_id: waiting(&admin, &["private.xml"], json!({})).await,
        key_id: text(&key["key_id"]).into(),
    };
    let workspace = admin.get("/workspace").await.json(200);

    let mut rules: Vec<Vec<&str>> = RULES.split(", ").map(|rule| rule.split(' ').collect()).collect();
    let document = admin.get("/openapi.json").await.json(200);
    let paths = document["paths"].as_object().unwrap();
    let operations =
        paths.iter().flat_map(|(path, item)| item.as_object().unwrap().keys().map(move |method| (method, path)));
    let mut documented: Vec<String> =
        operations.map(|(method, path)| format!("{} {path}", method.to_uppercase())).collect();
    documented.sort();
    rules.sort();
    assert_eq!(documented, rules.iter().map(|rule| rule[..2].join(" ")).collect::<Vec<_>>());
    rules.retain(|rule| rule[2] != "open");

    let (stranger, nobody) = (stack.workspace(), admin.with_key("vouch_none"));
    let secrets = [&target.job_id, &target.key_id, "private.xml", "nightly", text(&workspace["webhook_secret"])];
    for [method, route, _] in rules.iter().map(|rule| [rule[0], rule[1], rule[2]]) {
        target.call(&nobody, method, route).await.problem(401);
        let reply = target.call(&stranger, method, route).await;
        match (method.parse().unwrap(), route) {
            // It makes a document of the stranger's own.
            (Method::PUT, _) => assert_eq!(reply.json(201)["version"], 1),
            (Method::POST, "/analyses") => drop(reply.problem(422)),
            _ if route.contains("{id}") || ["/sources", "/pages"].contains(&route) => drop(reply.problem(404)),
            _ => assert!(!secrets.iter().any(|secret| reply.text.contains(secret)), "{method} {route}"),
        }
    }
    assert_eq!(admin.get("/workspace").await.json(200), workspace);
    admin.settled(&target.job_id, "waiting_for_review").await;
    assert_eq!(admin.content("private.xml").await, MALFORMED);

    // The admin goes last, because its calls delete things.
    for (role, letter) in [("reviewer", "r"), ("submitter", "s"), ("admin", "")] {
        let caller = admin.with_role(role).await;
        for rule in &rules {
            let status = target.call(&caller, rule[0], rule[1]).await.status;
            assert!(status < 500 && status != 401, "{role} {rule:?} {status}");
            assert_eq!(status != 403, rule[2].contains(letter), "{role} {rule:?} {status}");
        }
    }
}

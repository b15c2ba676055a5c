use serde_json::json;
use vouch_tests::client::{column, send, text};

use crate::start;

#[tokio::test]
async fn health_and_the_openapi_document_need_no_key() {
    let (_stack, client) = start().await;
    let open = |path| send(client.http.get(format!("{}{path}", client.base)));
    assert_eq!(open("/healthz").await.json(200)["status"], "ok");
    let reply = open("/openapi.json").await;
    let document = reply.json(200);
    assert!(document["paths"]["/documents/{id}"]["put"].is_object());
    for reference in reply.text.split("\"$ref\":\"#").skip(1).filter_map(|rest| rest.split('"').next()) {
        assert!(document.pointer(reference).is_some(), "{reference} is not defined");
    }
    let refused = open("/analyses").await;
    refused.problem(401);
    client.get("/nowhere").await.problem(404);
    client.delete("/analyses").await.problem(405);
}

#[tokio::test]
async fn a_key_works_until_it_is_revoked() {
    let (_stack, admin) = start().await;
    let created = admin.post("/keys", &json!({ "role": "submitter" })).await.json(201);
    let (key, key_id) = (text(&created["key"]), text(&created["key_id"]));
    admin.with_key(key).get("/analyses").await.json(200);
    admin.with_key(&format!("{}x", &key[..key.len() - 1])).get("/analyses").await.problem(401);

    let listed = admin.get("/keys").await;
    assert!(column(&listed.json(200)["keys"], "key_id").contains(&key_id));
    assert!(!listed.text.contains(key.rsplit('_').next().unwrap()));
    admin.delete(&format!("/keys/{key_id}")).await.json(200);
    admin.with_key(key).get("/analyses").await.problem(401);
}

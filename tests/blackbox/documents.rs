use reqwest::Method;
use serde_json::json;
use vouch_core::Digest;
use vouch_tests::{
    client::{column, encode, send, text},
    fixtures::overbilled,
};

use crate::start;

#[tokio::test]
async fn new_bytes_make_a_new_version_and_old_ones_stay() {
    let (_stack, client) = start().await;
    let first = client.put("a.xml", "invoice", "one").await.json(201);
    assert_eq!((&first["document_id"], &first["version"]), (&json!("a.xml"), &json!(1)));
    assert_eq!(first["sha256"], "7692c3ad3540bb803c020b3aee66cd8887123234ea0c6e7143c0add73ff431ed");
    assert_eq!(client.put("a.xml", "invoice", "one").await.json(200), first);
    assert_eq!(client.put("a.xml", "invoice", "two").await.json(201)["version"], 2);
    assert_eq!(client.get("/documents/a.xml?version=1").await.json(200), first);
    assert_eq!(client.content("a.xml?version=1").await, "one");
    assert_eq!(client.content("a.xml").await, "two");
    client.get("/documents/a.xml?version=3").await.problem(404);
}

#[tokio::test]
async fn racing_uploads_get_a_version_each() {
    let (_stack, client) = start().await;
    let replies = futures::future::join_all((0..6).map(|n| client.put("a.xml", "invoice", n.to_string()))).await;
    let mut versions: Vec<_> = replies.iter().map(|reply| reply.json(201)["version"].as_u64().unwrap()).collect();
    versions.sort();
    assert_eq!(versions, [1, 2, 3, 4, 5, 6]);
}

#[tokio::test]
async fn bytes_that_are_not_text_are_stored_as_they_are() {
    let (_stack, client) = start().await;
    let content: Vec<u8> = (0..=255).collect();
    assert_eq!(
        client.put("a.bin", "invoice", content.clone()).await.json(201)["sha256"],
        Digest::of(&content).as_str()
    );
    assert_eq!(client.content("a.bin").await, content);
}

#[tokio::test]
async fn an_id_may_be_any_file_path_and_its_sources_resolve() {
    let (_stack, client) = start().await;
    let id = "März 2026/a+b @2 #1?.xml";
    assert_eq!(client.put(id, "invoice", overbilled(2)).await.json(201)["document_id"], id);
    let result = client.reconcile(&[id]).await;
    let mut excerpts = String::new();
    for source in result["exceptions"][0]["source_ids"].as_array().unwrap() {
        excerpts += text(&client.get(&format!("/sources?id={}", encode(text(source)))).await.json(200)["excerpt"]);
    }
    for cited in ["46.00", "TON-1,Toner,50.00", "\"10\""] {
        assert!(excerpts.contains(cited), "{cited} is not in {excerpts}");
    }
    client.get(&format!("/sources?id={}", encode("catalog.csv@1#row=99"))).await.problem(404);
    client.get("/sources?id=nonsense").await.problem(422);
}

#[tokio::test]
async fn documents_are_listed_in_pages() {
    let (_stack, client) = start().await;
    for id in ["e", "a", "b"] {
        client.put_invoice(id, id).await;
    }
    let all = client.all("/documents", "documents", 2).await;
    assert_eq!(column(&all, "document_id"), ["a", "b", "catalog.csv", "contract.json", "e"]);
    client.get("/documents?limit=0").await.problem(422);
    client.get("/documents?cursor=%21").await.problem(422);
}

#[tokio::test]
async fn a_bad_upload_names_its_cause() {
    let (_stack, client) = start().await;
    assert!(client.put("a", "receipt", "x").await.problem(422).contains("invoice, catalog, contract"));
    assert!(send(client.request(Method::PUT, "/documents/a").body("x")).await.problem(400).contains("kind"));
    assert!(client.put(&"a".repeat(513), "invoice", "x").await.problem(400).contains("512"));
    let huge = json!({ "document_id": "a", "sha256": Digest::of(""), "bytes": 60_000_000 });
    assert!(client.post("/uploads", &huge).await.problem(413).contains("50 MB"));
}

#[tokio::test]
async fn an_upload_address_takes_only_the_announced_content() {
    let (_stack, client) = start().await;
    let (content, forged) = (overbilled(3), overbilled(4));
    let sha256 = Digest::of(&content);
    let request = json!({ "document_id": "big.xml", "sha256": sha256, "bytes": content.len() });
    let address = client.post("/uploads", &request).await.json(201);
    let upload = |content: String| {
        let url = reqwest::Url::parse(&client.base).unwrap().join(text(&address["url"])).unwrap();
        let headers = address["headers"].as_object().unwrap().iter();
        send(headers.fold(client.http.put(url), |put, (name, value)| put.header(name, text(value))).body(content))
    };
    let name = || send(client.request(Method::PUT, &format!("/documents/big.xml?kind=invoice&upload={sha256}")));

    upload(forged).await;
    name().await.problem(422);
    assert_eq!(upload(content.clone()).await.status, 200);
    assert_eq!(name().await.json(201)["bytes"], content.len());
    assert_eq!(client.reconcile(&["big.xml"]).await["overcharge"], json!({ "EUR": "3.00" }));
}

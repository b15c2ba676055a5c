//! Calls the API as a user's program would.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{Method, RequestBuilder, header::HeaderMap, redirect};
use serde_json::{Value, json};

use crate::{
    eventually,
    fixtures::{CATALOG, CONTRACT},
};

#[derive(Clone)]
pub struct Client {
    pub http: reqwest::Client,
    pub base: String,
    pub key: String,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Reply {
    #[track_caller]
    pub fn json(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text);
        serde_json::from_str(&self.text).expect("the body is JSON")
    }

    /// Checks that this is a problem with `status`, and returns its detail.
    #[track_caller]
    pub fn problem(&self, status: u16) -> String {
        let problem = self.json(status);
        assert_eq!(self.headers["content-type"], "application/problem+json");
        assert_eq!(problem["status"], status);
        text(&problem["detail"]).to_owned()
    }
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not a string"))
}

/// The field `name` of each entry of a list.
#[track_caller]
pub fn column<'a>(list: &'a Value, name: &str) -> Vec<&'a str> {
    list.as_array().unwrap_or_else(|| panic!("{list} is not a list")).iter().map(|entry| text(&entry[name])).collect()
}

pub fn encode(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}

pub async fn try_send(request: RequestBuilder) -> reqwest::Result<Reply> {
    let response = request.send().await?;
    Ok(Reply { status: response.status().as_u16(), headers: response.headers().clone(), text: response.text().await? })
}

pub async fn send(request: RequestBuilder) -> Reply {
    try_send(request).await.expect("the server answers")
}

/// A submission of `invoices` with the fixtures' catalog and contract.
pub fn reconciliation(invoices: &[&str]) -> Value {
    let ids = [invoices, &["catalog.csv", "contract.json"]].concat();
    json!({ "analysis_type": "invoice_catalog_reconciliation", "document_ids": ids })
}

impl Client {
    pub fn new(base: &str, key: &str) -> Self {
        let http = reqwest::Client::builder().no_proxy().redirect(redirect::Policy::none()).build().unwrap();
        Self { http, base: base.to_owned(), key: key.to_owned() }
    }

    pub fn with_key(&self, key: &str) -> Self {
        Self { key: key.to_owned(), ..self.clone() }
    }

    pub async fn with_role(&self, role: &str) -> Self {
        self.with_key(text(&self.post("/keys", &json!({ "role": role, "name": role })).await.json(201)["key"]))
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.base)).bearer_auth(&self.key)
    }

    pub async fn get(&self, path: &str) -> Reply {
        send(self.request(Method::GET, path).header("accept", "application/json")).await
    }

    pub async fn content(&self, id: &str) -> bytes::Bytes {
        let request =
            self.request(Method::GET, &format!("/contents/{id}")).header("accept", "application/octet-stream");
        request.send().await.unwrap().error_for_status().unwrap().bytes().await.unwrap()
    }

    pub async fn configure(&self, patch: Value) -> Reply {
        self.patch("/workspace", &patch).await
    }

    /// `cancel`, `redrive` and the like.
    pub async fn act(&self, job_id: &str, action: &str) -> Reply {
        send(self.request(Method::POST, &format!("/analyses/{job_id}/{action}"))).await
    }

    pub async fn review(&self, job_id: &str, decisions: Value) -> Reply {
        self.post(&format!("/analyses/{job_id}/review"), &json!({ "decisions": decisions })).await
    }

    /// Waits for a state that the job reaches by itself, even from one in which it rests.
    pub async fn reaches(&self, job_id: &str, status: &str) -> Value {
        let look = async || {
            Some(self.get(&format!("/analyses/{job_id}")).await.json(200)).filter(|job| job["status"] == status)
        };
        eventually(status, look).await
    }

    pub async fn post(&self, path: &str, body: &Value) -> Reply {
        send(self.request(Method::POST, path).json(body)).await
    }

    pub async fn patch(&self, path: &str, body: &Value) -> Reply {
        send(self.request(Method::PATCH, path).json(body)).await
    }

    /// The records that a query of `/memory` finds.
    pub async fn recall(&self, query: &str) -> Vec<Value> {
        serde_json::from_value(self.get(&format!("/memory?{query}")).await.json(200)["records"].take()).unwrap()
    }

    /// Returns the record.
    pub async fn remember(&self, task: &str, value: Value) -> Value {
        self.post("/memory", &json!({ "task": task, "value": value })).await.json(200)
    }

    pub async fn forget(&self, record: &Value) {
        assert_eq!(self.delete(&format!("/memory/{}", text(&record["id"]))).await.status, 204);
    }

    pub async fn delete(&self, path: &str) -> Reply {
        send(self.request(Method::DELETE, path)).await
    }

    pub async fn put(&self, id: &str, kind: &str, content: impl Into<reqwest::Body>) -> Reply {
        send(self.request(Method::PUT, &format!("/documents/{}?kind={kind}", encode(id))).body(content)).await
    }

    pub async fn put_invoice(&self, id: &str, content: impl Into<reqwest::Body>) {
        self.put(id, "invoice", content).await.json(201);
    }

    pub async fn put_prices(&self) {
        self.put("catalog.csv", "catalog", CATALOG).await.json(201);
        self.put("contract.json", "contract", CONTRACT).await.json(201);
    }

    /// Returns the job's id.
    pub async fn submit(&self, request: &Value) -> String {
        text(&self.post("/analyses", request).await.json(202)["job_id"]).to_owned()
    }

    /// Waits until the job rests, and checks that it does so in `status`.
    pub async fn settled(&self, job_id: &str, status: &str) -> Value {
        let job = eventually("the job rests", async || {
            let request = self.request(Method::GET, &format!("/analyses/{job_id}")).header("prefer", "wait=10");
            let job = send(request).await.json(200);
            ["completed", "failed", "cancelled", "waiting_for_review"].contains(&text(&job["status"])).then_some(job)
        })
        .await;
        assert_eq!(job["status"], status, "{job}");
        job
    }

    pub async fn result(&self, job_id: &str) -> Value {
        let reply = self.get(&format!("/analyses/{job_id}/result")).await;
        match reply.status {
            303 => send(self.http.get(reply.headers["location"].to_str().unwrap())).await.json(200),
            _ => reply.json(200),
        }
    }

    pub async fn reconcile(&self, invoices: &[&str]) -> Value {
        self.complete(&reconciliation(invoices)).await
    }

    pub async fn spend(&self, parameters: Value) -> Value {
        self.complete(
            &json!({ "analysis_type": "supplier_spend_analysis", "document_ids": [], "parameters": parameters }),
        )
        .await
    }

    /// Runs a job to completion, and returns its result.
    pub async fn complete(&self, request: &Value) -> Value {
        let job_id = self.submit(request).await;
        self.settled(&job_id, "completed").await;
        self.result(&job_id).await
    }

    pub async fn steps(&self, job_id: &str) -> Value {
        self.get(&format!("/analyses/{job_id}/steps?limit=500")).await.json(200)["steps"].take()
    }

    pub async fn events(&self, job_id: &str) -> Value {
        self.get(&format!("/analyses/{job_id}/events")).await.json(200)["events"].take()
    }

    /// Every entry of a paged list.
    pub async fn all(&self, path: &str, field: &str, limit: usize) -> Value {
        let (mut entries, mut cursor) = (Vec::new(), String::new());
        loop {
            let page = self.get(&format!("{path}?limit={limit}{cursor}")).await.json(200);
            assert!(page[field].as_array().unwrap().len() <= limit);
            entries.extend_from_slice(page[field].as_array().unwrap());
            let Some(next) = page["next_cursor"].as_str() else { return entries.into() };
            cursor = format!("&cursor={next}");
        }
    }
}

//! A webhook receiver on loopback.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
};

use axum::{
    Router,
    extract::State,
    http::{HeaderMap, StatusCode, Uri},
};
use serde_json::Value;
use tokio::{net::TcpListener, task::JoinSet};

use crate::eventually;

#[derive(Debug, Clone)]
pub struct Received {
    pub path: String,
    pub headers: HeaderMap,
    pub body: String,
}

impl Received {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }

    pub fn is_signed_with(&self, secret: &str) -> bool {
        standardwebhooks::Webhook::new(secret).unwrap().verify(self.body.as_bytes(), &self.headers).is_ok()
    }
}

#[derive(Default)]
struct Inbox {
    answers: VecDeque<u16>,
    received: Vec<Received>,
}

pub struct Receiver {
    base: String,
    inbox: Arc<Mutex<Inbox>>,
    _server: JoinSet<std::io::Result<()>>,
}

impl Receiver {
    /// Answers with each of `answers` in turn, and with 204 from then on.
    pub async fn start(answers: &[u16]) -> Self {
        let inbox = Arc::new(Mutex::new(Inbox { answers: answers.iter().copied().collect(), received: Vec::new() }));
        let receive = async |State(inbox): State<Arc<Mutex<Inbox>>>, uri: Uri, headers: HeaderMap, body: String| {
            let mut inbox = inbox.lock().unwrap();
            inbox.received.push(Received { path: uri.path().to_owned(), headers, body });
            (StatusCode::from_u16(inbox.answers.pop_front().unwrap_or(204)).unwrap(), [("location", "/elsewhere")])
        };
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (base, mut server) = (format!("http://{}", listener.local_addr().unwrap()), JoinSet::new());
        server.spawn(axum::serve(listener, Router::new().fallback(receive).with_state(inbox.clone())).into_future());
        Self { base, inbox, _server: server }
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}{path}", self.base)
    }

    /// All that has come, once that is at least `count`.
    pub async fn received(&self, count: usize) -> Vec<Received> {
        eventually("a webhook", async || {
            Some(self.inbox.lock().unwrap().received.clone()).filter(|all| all.len() >= count)
        })
        .await
    }

    /// As `path type`, sorted, because webhooks may overtake each other.
    pub async fn types(&self, count: usize) -> Vec<String> {
        let describe = |one: &Received| format!("{} {}", one.path, one.json()["type"].as_str().unwrap());
        let mut types: Vec<String> = self.received(count).await.iter().map(describe).collect();
        types.sort();
        types
    }
}

//! A proxy that answers as DynamoDB does under strain, which the emulator never does by itself.

use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering::SeqCst},
};

use axum::{
    Router,
    extract::State,
    http::{HeaderMap, StatusCode},
};
use serde_json::{Value, json};
use tokio::{net::TcpListener, task::JoinSet};
use vouch_tests::client::send;

use crate::emulator::endpoint;

#[derive(Default)]
pub struct Strain {
    writes: AtomicU32,
    reads: AtomicU32,
    /// So that no request meets so many faults that it rightly gives up.
    lost_answers: std::sync::Mutex<std::collections::HashSet<String>>,
}

/// Returns its address.
pub async fn start() -> (String, JoinSet<std::io::Result<()>>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (address, mut server) = (format!("http://{}", listener.local_addr().unwrap()), JoinSet::new());
    server.spawn(
        axum::serve(listener, Router::new().fallback(answer).with_state(Arc::<Strain>::default())).into_future(),
    );
    (address, server)
}

fn error(status: StatusCode, name: &str, mut body: Value) -> (StatusCode, String) {
    body["__type"] = format!("com.amazonaws.dynamodb.v20120810#{name}").into();
    (status, body.to_string())
}

async fn answer(State(strain): State<Arc<Strain>>, mut headers: HeaderMap, body: String) -> (StatusCode, String) {
    let action = headers
        .get("x-amz-target")
        .and_then(|target| target.to_str().ok()?.split('.').nth(1))
        .unwrap_or_default()
        .to_owned();
    headers.remove("content-length");
    let forward = async |body: String| {
        let reply = send(
            reqwest::Client::builder().no_proxy().build().unwrap().post(endpoint()).headers(headers.clone()).body(body),
        )
        .await;
        (StatusCode::from_u16(reply.status).unwrap(), reply.text)
    };
    let mut request: Value = serde_json::from_str(&body).unwrap_or_default();
    match action.as_str() {
        "PutItem" | "TransactWriteItems" => {
            match (strain.writes.fetch_add(1, SeqCst) % 5, request["TransactItems"].as_array()) {
                (0, None) => error(StatusCode::BAD_REQUEST, "TransactionConflictException", json!({})),
                (0, Some(items)) => {
                    let mut reasons = vec![json!({ "Code": "None" }); items.len()];
                    reasons[items.len() - 1]["Code"] = "TransactionConflict".into();
                    error(
                        StatusCode::BAD_REQUEST,
                        "TransactionCanceledException",
                        json!({ "CancellationReasons": reasons }),
                    )
                }
                (1, _) if strain.lost_answers.lock().unwrap().insert(body.clone()) => match forward(body).await {
                    (StatusCode::OK, _) => error(StatusCode::INTERNAL_SERVER_ERROR, "InternalServerError", json!({})),
                    refusal => refusal,
                },
                _ => forward(body).await,
            }
        }
        "BatchGetItem" if strain.reads.fetch_add(1, SeqCst) % 2 == 0 => {
            let mut unread = request["RequestItems"].clone();
            let (table, wanted) = request["RequestItems"].as_object_mut().unwrap().iter_mut().next().unwrap();
            let keys = wanted["Keys"].as_array_mut().unwrap();
            unread[table]["Keys"] = keys.split_off(keys.len().div_ceil(2)).into();
            let mut answer: Value = serde_json::from_str(&forward(request.to_string()).await.1).unwrap();
            answer["UnprocessedKeys"] = unread;
            (StatusCode::OK, answer.to_string())
        }
        "Query" => {
            request["Limit"] = request["Limit"].as_u64().unwrap_or(3).min(3).into();
            forward(request.to_string()).await
        }
        _ => forward(body).await,
    }
}

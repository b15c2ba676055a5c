//! Calls the emulator as an operator's console would. It checks no signature.

use std::{env, sync::Arc};

use aws_config::SdkConfig;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use vouch_aws::{Clients, DataAccess};
use vouch_tests::{
    client::{Client, send, text},
    server::Stack,
};

pub fn endpoint() -> String {
    let endpoint = env::var("AWS_ENDPOINT_URL").expect("run these tests through scripts/localstack");
    assert!(endpoint.starts_with("http://127.0.0.1:") || endpoint.starts_with("http://localhost:"));
    endpoint
}

pub async fn config() -> SdkConfig {
    endpoint();
    vouch_aws::load_config().await
}

/// An output of the stack.
pub fn output(name: &str) -> String {
    let outputs: Value = serde_json::from_str(&env::var("VOUCH_STACK_OUTPUTS").unwrap()).unwrap();
    text(&outputs[name]).to_owned()
}

pub fn access() -> DataAccess {
    let role_arn = "arn:aws:iam::000000000000:role/test".into();
    DataAccess {
        role_arn,
        table: output("TableName"),
        bucket: output("BucketName"),
        drop_bucket: output("DropBucketName"),
    }
}

pub async fn clients() -> Arc<Clients> {
    Clients::new(&config().await, access())
}

/// An admin of a new workspace that holds the fixtures' prices.
pub async fn workspace() -> Client {
    let client = Stack::external().expect("run these tests through scripts/localstack").workspace();
    client.put_prices().await;
    client
}

pub fn request(service: &str, method: Method, path: &str) -> RequestBuilder {
    let credentials = format!(
        "AWS4-HMAC-SHA256 Credential=test/20260101/us-east-1/{service}/aws4_request, SignedHeaders=host, Signature=0"
    );
    reqwest::Client::builder()
        .no_proxy()
        .build()
        .unwrap()
        .request(method, format!("{}{path}", endpoint()))
        .header("authorization", credentials)
}

pub async fn call(service: &str, action: &str, body: Value) -> Value {
    let (prefix, version) = match service {
        "states" => ("AWSStepFunctions", "1.0"),
        "sqs" => ("AmazonSQS", "1.0"),
        "dynamodb" => ("DynamoDB_20120810", "1.0"),
        _ => ("AWSEvents", "1.1"),
    };
    let request = request(service, Method::POST, "/").header("x-amz-target", format!("{prefix}.{action}"));
    send(request.header("content-type", format!("application/x-amz-json-{version}")).body(body.to_string()))
        .await
        .json(200)
}

pub fn execution_arn(job_id: &str) -> String {
    format!("{}:{job_id}-1", output("StateMachine").replace(":stateMachine:", ":execution:"))
}

/// Of the job's first attempt. Empty before that has started.
pub async fn history(job_id: &str) -> Vec<Value> {
    let started =
        call("states", "ListExecutions", json!({ "stateMachineArn": output("StateMachine"), "maxResults": 1000 }))
            .await;
    if !started.to_string().contains(job_id) {
        return Vec::new();
    }
    let mut history =
        call("states", "GetExecutionHistory", json!({ "executionArn": execution_arn(job_id), "maxResults": 1000 }))
            .await;
    serde_json::from_value(history["events"].take()).unwrap()
}

pub async fn definition() -> Value {
    let machine = call("states", "DescribeStateMachine", json!({ "stateMachineArn": output("StateMachine") })).await;
    serde_json::from_str(text(&machine["definition"])).unwrap()
}

pub async fn set_handler(function: &str, handler: &str) {
    let path = format!("/2015-03-31/functions/{function}/configuration");
    send(request("lambda", Method::PUT, &path).json(&json!({ "Handler": handler }))).await.json(200);
    let is_updated =
        async || send(request("lambda", Method::GET, &path)).await.json(200)["LastUpdateStatus"] == "Successful";
    vouch_tests::eventually("the update", async || is_updated().await.then_some(())).await;
}

pub async fn invoke(function: &str, event: &Value) -> String {
    let reply =
        send(request("lambda", Method::POST, &format!("/2015-03-31/functions/{function}/invocations")).json(event))
            .await;
    assert!(reply.status == 200 && !reply.headers.contains_key("x-amz-function-error"), "{}", reply.text);
    reply.text
}

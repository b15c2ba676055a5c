//! An OTLP receiver on loopback, shared by the tests of one process.

use std::sync::{LazyLock, Mutex};

use axum::{Router, routing::post};
use bytes::Bytes;
use opentelemetry_proto::tonic::collector::{
    metrics::v1::ExportMetricsServiceRequest, trace::v1::ExportTraceServiceRequest,
};
use prost::Message;
use serde_json::{Value, json};

use crate::server::serve_for_all_tests;

/// In OTLP's JSON form.
static SPANS: Mutex<Vec<Value>> = Mutex::new(Vec::new());
pub static METRICS: Mutex<Vec<String>> = Mutex::new(Vec::new());

pub static URL: LazyLock<String> = LazyLock::new(|| {
    let spans = async |body: Bytes| {
        let scopes =
            ExportTraceServiceRequest::decode(body).unwrap().resource_spans.into_iter().flat_map(|one| one.scope_spans);
        SPANS.lock().unwrap().extend(scopes.flat_map(|scope| scope.spans).map(|span| json!(span)));
    };
    let metrics = async |body: Bytes| {
        let scopes = ExportMetricsServiceRequest::decode(body)
            .unwrap()
            .resource_metrics
            .into_iter()
            .flat_map(|one| one.scope_metrics);
        METRICS.lock().unwrap().extend(scopes.flat_map(|scope| scope.metrics).map(|metric| metric.name));
    };
    let router = Router::new().route("/v1/traces", post(spans)).route("/v1/metrics", post(metrics));
    format!("http://127.0.0.1:{}", serve_for_all_tests("VOUCH_TEST_COLLECTOR", router))
});

pub fn spans(is_wanted: impl Fn(&Value) -> bool) -> Vec<Value> {
    SPANS.lock().unwrap().iter().filter(|span| is_wanted(span)).cloned().collect()
}

/// The value of an attribute, whatever its type.
pub fn attribute<'a>(span: &'a Value, key: &str) -> Option<&'a Value> {
    span["attributes"].as_array()?.iter().find(|attribute| attribute["key"] == key)?["value"]
        .as_object()?
        .values()
        .next()
}

//! The two routes that need no key: the health check, and the OpenAPI document of all routes.

use std::sync::{Arc, LazyLock};

use axum::{Json, Router, http::header, routing::get};
use serde::Serialize;
use serde_json::{Value, json};
use utoipa::{OpenApi, ToSchema};
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{Api, Problem, problem};

/// Raw bytes.
#[derive(ToSchema)]
#[schema(value_type = String, format = Binary)]
pub(crate) struct Binary(#[expect(dead_code, reason = "only its schema is used")] Vec<u8>);

#[derive(OpenApi)]
#[openapi(components(schemas(Problem, vouch_analyses::spend::SpendRequest, vouch_analyses::facts::ReportFormat)))]
struct Base;

#[derive(Serialize, ToSchema)]
struct Health {
    status: &'static str,
    version: &'static str,
}

/// Check that the API answers
#[utoipa::path(get, path = "/healthz", security(()), responses((status = 200, description = "It does", body = Health)))]
async fn health() -> Json<Health> {
    Json(Health { status: "ok", version: env!("CARGO_PKG_VERSION") })
}

pub(crate) fn document(routes: OpenApiRouter<Api>) -> Router<Api> {
    let (router, described) = routes.routes(routes!(health)).split_for_parts();
    let text = Arc::new(LazyLock::new(move || finish(json!(Base::openapi().merge_from(described))).to_string()));
    router
        .route("/openapi.json", get(async move || ([(header::CONTENT_TYPE, "application/json")], String::clone(&text))))
}

/// Adds what holds for every route.
fn finish(mut document: Value) -> Value {
    document["info"] = json!({
        "title": "Vouch",
        "version": env!("CARGO_PKG_VERSION"),
        "description": "Durable document analysis. Amounts are decimal strings, and times are RFC 3339 in UTC.",
    });
    document["components"]["securitySchemes"] = json!({
        "key": { "type": "http", "scheme": "bearer" },
        "cookie": { "type": "apiKey", "in": "cookie", "name": crate::sign_in::COOKIE },
    });
    document["security"] = json!([{ "key": [] }]);
    let problem = json!({
        "description": "An RFC 9457 problem",
        "content": { problem::MEDIA_TYPE: { "schema": { "$ref": "#/components/schemas/Problem" } } },
    });
    let paths = document["paths"].as_object().cloned().unwrap_or_default().into_iter().map(|(path, mut operations)| {
        for operation in operations.as_object_mut().into_iter().flat_map(|operations| operations.values_mut()) {
            operation["responses"]["default"] = problem.clone();
        }
        // The router's wildcard lets a document id hold slashes. OpenAPI has no such syntax.
        (path.replace("{*", "{"), operations)
    });
    document["paths"] = paths.collect();
    document
}

//! The HTTP API. One router serves a socket, API Gateway and the CLI's own calls.

mod analyses;
mod caller;
mod console;
mod documents;
mod events;
mod exports;
mod extract;
mod findings;
mod keys;
mod lifecycle;
mod memory;
mod observation;
mod openapi;
mod problem;
mod reviews;
mod schedules;
mod sessions;
mod sign_in;
mod sources;
mod spend;
mod workspace;

use std::{sync::Arc, time::Duration};

use axum::{Router, http::StatusCode, middleware};
use utoipa_axum::router::OpenApiRouter;
use vouch_analyses::Tools;
use vouch_jobs::Engine;

pub use memory::Inspected;
pub use problem::Problem;
pub use sources::Source;

#[derive(Clone)]
pub struct Api {
    pub engine: Arc<Engine>,
    pub tools: Arc<Tools>,
    /// The longest that `Prefer: wait` or an event stream holds a request.
    pub longest_wait: Duration,
    /// Where signed addresses lead, on a runtime whose gateway passes no large body.
    pub blob_origin: Option<String>,
}

pub fn router(api: Api) -> Router {
    let routes = OpenApiRouter::new()
        .merge(documents::routes())
        .merge(sources::routes())
        .merge(analyses::routes())
        .merge(events::routes())
        .merge(lifecycle::routes())
        .merge(reviews::routes())
        .merge(findings::routes())
        .merge(exports::routes())
        .merge(sign_in::routes())
        .merge(memory::routes())
        .merge(sessions::routes())
        .merge(spend::routes())
        .merge(schedules::routes())
        .merge(workspace::routes())
        .merge(keys::routes());
    let routes = if vouch_telemetry::is_tracing() {
        routes.route_layer(middleware::from_fn(observation::trace))
    } else {
        routes
    };
    openapi::document(routes)
        .merge(console::routes())
        .fallback(async || Problem::new(StatusCode::NOT_FOUND, "there is no such route"))
        .method_not_allowed_fallback(async || {
            Problem::new(StatusCode::METHOD_NOT_ALLOWED, "the route lacks this method")
        })
        .with_state(api)
}

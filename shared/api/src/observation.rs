use axum::{
    extract::{MatchedPath, Request},
    middleware::Next,
    response::Response,
};
use vouch_telemetry::{Kind, Span};

use crate::extract::traceparent;

/// A span for each request. It is named by the route, since a path may hold a file's name.
pub(crate) async fn trace(route: MatchedPath, request: Request, next: Next) -> Response {
    let (method, route) = (request.method().as_str(), route.as_str());
    let span = Span::entry(Kind::Server, format_args!("{method} {route}"), traceparent(request.headers()).as_ref());
    span.text("http.request.method", method).text("http.route", route);
    let response = span.run(next.run(request)).await;
    span.number("http.response.status_code", response.status().as_u16());
    if response.status().is_server_error() {
        span.fail("server_error");
    }
    response
}

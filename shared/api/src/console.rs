//! The console: static files that call the API. Every address in them is relative, so a prefix does no harm.

use axum::{
    Router,
    extract::{Path, State},
    http::{StatusCode, header},
    response::{IntoResponse, Redirect, Response},
    routing::get,
};

use crate::{Api, Problem};

macro_rules! files {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../console/", $name)))),*] };
}

const FILES: &[(&str, &str)] = &files![
    "index.html",
    "console.css",
    "icon.svg",
    "main.js",
    "api.js",
    "dom.js",
    "upload.js",
    "jobs.js",
    "job.js",
    "timeline.js",
    "results.js",
    "queue.js",
    "review.js",
    "fields.js",
    "page.js",
    "memory.js",
    "spend.js"
];

pub(crate) fn routes() -> Router<Api> {
    Router::new()
        .route("/", get(async || Redirect::to("console")))
        .route("/console/", get(async || Redirect::to("../console")))
        .route("/console", get(async |State(api): State<Api>| serve(&api, "index.html")))
        .route("/console/{name}", get(async |State(api): State<Api>, Path(name): Path<String>| serve(&api, &name)))
}

fn serve(api: &Api, name: &str) -> Result<Response, Problem> {
    let (_, content) = FILES
        .iter()
        .find(|(own, _)| *own == name)
        .ok_or_else(|| Problem::new(StatusCode::NOT_FOUND, "there is no such file"))?;
    let media_type = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    // With trusted types required and none allowed, no script can turn a string into markup.
    let policy = format!(
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self' {}; \
         base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'",
        api.blob_origin.as_deref().unwrap_or_default()
    );
    let headers = [
        (header::CONTENT_TYPE, media_type),
        (header::CONTENT_SECURITY_POLICY, &policy),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-cache"),
    ];
    Ok((headers, *content).into_response())
}

//! `vouch serve`: the HTTP API, and a worker for every job in the data folder.

use std::time::Duration;

use anyhow::{Context, Result};
use axum::{Router, http::header, routing::get, serve::ListenerExt};
use tokio::{net::TcpListener, sync::oneshot};
use vouch_local::Reach;

use crate::{
    Exit,
    args::Target,
    embedded::{self, Embedded},
};

/// How long open requests may take after a stop signal. Jobs need no such time: they resume at the next start.
const GRACE: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
#[command(after_help = "Example, and then open http://127.0.0.1:8080/console with the key:
  vouch keys create --role admin
  vouch serve")]
pub struct Options {
    /// The address to listen on
    #[arg(long, default_value = "127.0.0.1:8080", value_name = "HOST:PORT")]
    listen: String,
    /// Answer 429 while this many jobs of all workspaces wait in a queue
    #[arg(long, default_value_t = vouch_core::limits::QUEUE_DEPTH, value_name = "JOBS")]
    max_queue_depth: usize,
}

pub async fn run(target: &Target, options: Options) -> Result<Exit> {
    let folder = target.local_folder()?;
    vouch_telemetry::start_logging();
    // On an address of its own, because the metrics span all workspaces and no key guards them.
    if let Some(address) = vouch_telemetry::prometheus_address() {
        let listener =
            TcpListener::bind(&address).await.with_context(|| format!("cannot offer metrics on {address}"))?;
        tracing::info!(metrics = format!("http://{}/metrics", listener.local_addr()?), "listening");
        let text = async || ([(header::CONTENT_TYPE, "text/plain; version=0.0.4")], vouch_telemetry::prometheus_text());
        tokio::spawn(axum::serve(listener, Router::new().route("/metrics", get(text))).into_future());
    }
    let listener =
        TcpListener::bind(&options.listen).await.with_context(|| format!("cannot listen on {}", options.listen))?;
    let (allows_private_webhooks, max_queue_depth) = (target.allow_private_webhooks, options.max_queue_depth);
    let settings = embedded::Options { reach: Reach::AllJobs, allows_private_webhooks, max_queue_depth };
    let embedded = Embedded::open(&folder, &settings).await?;
    let url = format!("http://{}", listener.local_addr()?);
    tracing::info!(url, console = format!("{url}/console"), "listening");

    let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
    let (stop, stopped) = oneshot::channel::<()>();
    let server = axum::serve(listener, embedded.router.clone())
        .with_graceful_shutdown(async { stopped.await.unwrap_or_default() });
    let server = tokio::spawn(server.into_future());
    tokio::select! {
        signal = stop_signal() => signal?,
        () = embedded.sweep() => {}
    }
    drop(stop);
    let _ = tokio::time::timeout(GRACE, server).await;
    Ok(Exit::Clean)
}

#[cfg(unix)]
async fn stop_signal() -> std::io::Result<()> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut terminate = signal(SignalKind::terminate())?;
    tokio::select! {
        interrupt = tokio::signal::ctrl_c() => interrupt,
        _ = terminate.recv() => Ok(()),
    }
}

#[cfg(not(unix))]
use tokio::signal::ctrl_c as stop_signal;

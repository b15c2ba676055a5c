//! `vouch serve`: the HTTP API, and a worker for every job in the data folder.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use axum::serve::ListenerExt;
use tokio::{net::TcpListener, sync::oneshot};
use vouch_local::Reach;

use crate::{Exit, args::Target, embedded::Embedded};

/// How long open requests may take after a stop signal. Jobs need no such time: they resume at the next start.
const GRACE: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub struct Options {
    /// The address to listen on
    #[arg(long, default_value = "127.0.0.1:8080", value_name = "HOST:PORT")]
    listen: String,
}

pub async fn run(target: &Target, options: Options) -> Result<Exit> {
    ensure!(target.url.is_none(), "serve works on a data folder, not on --url");
    tracing_subscriber::fmt().json().flatten_event(true).with_target(false).with_writer(std::io::stderr).init();
    let listener =
        TcpListener::bind(&options.listen).await.with_context(|| format!("cannot listen on {}", options.listen))?;
    let embedded = Embedded::open(&target.folder()?, Reach::AllJobs).await?;
    tracing::info!(url = format!("http://{}", listener.local_addr()?), "listening");

    let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
    let (stop, stopped) = oneshot::channel::<()>();
    let server =
        axum::serve(listener, embedded.router).with_graceful_shutdown(async { stopped.await.unwrap_or_default() });
    let server = tokio::spawn(server.into_future());
    stop_signal().await?;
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

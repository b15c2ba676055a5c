use std::{env, panic};

use tracing::Level;
use tracing_subscriber::{
    filter::{LevelFilter, Targets},
    fmt,
    layer::SubscriberExt,
    util::SubscriberInitExt,
};

/// One line of JSON for each event, on standard error. `VOUCH_LOG` sets the level of Vouch's own.
pub fn start_logging() {
    let own = env::var("VOUCH_LOG").ok().and_then(|name| name.parse().ok()).unwrap_or(LevelFilter::INFO);
    // Below a warning, libraries log requests. The Lambda runtime logs a step that merely waits as an error.
    let targets = Targets::new()
        .with_default(Level::WARN)
        .with_target("vouch", own)
        .with_target("bootstrap", own)
        .with_target("lambda_runtime::layers::panic", LevelFilter::OFF);
    let lines = fmt::layer()
        .json()
        .flatten_event(true)
        .with_target(false)
        .with_current_span(false)
        .with_span_list(false)
        .with_writer(std::io::stderr);
    tracing_subscriber::registry().with(targets).with(lines).init();
    // A panic's message may quote the text that it stumbled on.
    panic::set_hook(Box::new(|panic| {
        tracing::error!(location = panic.location().map(ToString::to_string), "an internal error")
    }));
}

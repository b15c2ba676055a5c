//! What the test suites share: fixtures, an HTTP client, a server process and the ports' contract.

pub mod client;
pub mod collector;
pub mod contract;
pub mod embedded;
pub mod files;
pub mod fixtures;
pub mod model;
pub mod receiver;
pub mod server;

use std::time::Duration;

/// Far longer than anything takes. It only keeps a broken build from hanging.
pub const PATIENCE: Duration = Duration::from_secs(240);

/// Repeats `look` until it finds something.
pub async fn eventually<T>(what: &str, mut look: impl AsyncFnMut() -> Option<T>) -> T {
    let deadline = std::time::Instant::now() + PATIENCE;
    let mut pause = Duration::from_millis(2);
    loop {
        if let Some(found) = look().await {
            return found;
        }
        assert!(std::time::Instant::now() < deadline, "never happened: {what}");
        tokio::time::sleep(pause).await;
        pause = (pause * 2).min(Duration::from_millis(200));
    }
}

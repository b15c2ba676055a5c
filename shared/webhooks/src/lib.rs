//! The webhook port over HTTP, signed as Standard Webhooks describes. Both runtimes use it.

mod address;

use std::{error::Error, sync::OnceLock, time::Duration};

use async_trait::async_trait;
use reqwest::{Client, redirect};
use vouch_core::ports::{Webhook, Webhooks};

use crate::address::{NotPublic, PublicOnly};

const TIMEOUT: Duration = Duration::from_secs(15);

pub struct HttpWebhooks {
    allows_private: bool,
    /// Made at the first send, because loading certificates would slow every start.
    client: OnceLock<reqwest::Result<Client>>,
}

impl HttpWebhooks {
    pub fn new(allows_private: bool) -> Self {
        Self { allows_private, client: OnceLock::new() }
    }

    fn client(&self) -> Result<&Client, String> {
        let build = || {
            // A proxy or a redirect would reach an address that nobody has checked.
            let builder = Client::builder().no_proxy().redirect(redirect::Policy::none()).timeout(TIMEOUT);
            let builder = builder.user_agent(concat!("Vouch/", env!("CARGO_PKG_VERSION")));
            if self.allows_private { builder.build() } else { builder.dns_resolver(PublicOnly).build() }
        };
        self.client.get_or_init(build).as_ref().map_err(|error| format!("no HTTP client could be made: {error}"))
    }
}

#[async_trait]
impl Webhooks for HttpWebhooks {
    fn check(&self, url: &str) -> Result<(), String> {
        address::check(url, self.allows_private)
    }

    async fn send(&self, Webhook { url, id, sent_at, body, traceparent, secrets }: Webhook<'_>) -> Result<u16, String> {
        self.check(url)?;
        let sign =
            |secret: &String| standardwebhooks::Webhook::new(secret)?.sign(id, sent_at.as_second(), body.as_bytes());
        let signatures = secrets.iter().map(sign).collect::<Result<Vec<_>, _>>().map_err(|error| error.to_string())?;
        let request = (self.client()?.post(url).body(body.to_owned()))
            .header("content-type", "application/json")
            .header("traceparent", traceparent)
            .header("webhook-id", id)
            .header("webhook-timestamp", sent_at.as_second())
            .header("webhook-signature", signatures.join(" "));
        request.send().await.map(|answer| answer.status().as_u16()).map_err(describe)
    }
}

/// Without the address, which may hold a secret.
fn describe(error: reqwest::Error) -> String {
    let mut causes = std::iter::successors(error.source(), |cause| (*cause).source());
    match causes.find(|cause| cause.is::<NotPublic>()) {
        Some(refusal) => refusal.to_string(),
        None if error.is_timeout() => format!("the receiver did not answer within {} seconds", TIMEOUT.as_secs()),
        None => "the receiver cannot be reached".into(),
    }
}

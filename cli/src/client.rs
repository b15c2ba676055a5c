//! Every command speaks the HTTP API: over the network, or to the same router in this process.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use axum::{
    body::Body,
    http::{HeaderMap, Method, Request, StatusCode, header},
};
use bytes::Bytes;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Serialize, de::DeserializeOwned};
use tower::ServiceExt;
use vouch_api::Problem;
use vouch_core::{
    JobId,
    clock::{Entropy, SystemEntropy},
};
use vouch_jobs::{
    keys::{self, Principal, Role},
    review::deadlines,
};

use crate::{
    args::{Target, variable},
    embedded::{self, Embedded},
};

const TRIES: u32 = 7;

pub enum Client {
    Local { embedded: Embedded, principal: Principal },
    Remote { http: reqwest::Client, base: String, key: String },
}

pub struct Call {
    method: Method,
    /// Relative to the API, or a signed address.
    url: String,
    headers: Vec<(String, String)>,
    body: Bytes,
    /// Whether a second copy of the request does no harm.
    is_repeatable: bool,
}

impl Call {
    pub fn new(method: Method, url: impl Into<String>) -> Self {
        Self { is_repeatable: method.is_idempotent(), method, url: url.into(), headers: Vec::new(), body: Bytes::new() }
    }

    pub fn get(url: impl Into<String>) -> Self {
        Self::new(Method::GET, url)
    }

    pub fn post(url: impl Into<String>, body: &impl Serialize) -> Result<Self> {
        Self::with_json(Method::POST, url, body)
    }

    pub fn with_json(method: Method, url: impl Into<String>, body: &impl Serialize) -> Result<Self> {
        let call = Self::new(method, url).header("content-type", "application/json");
        Ok(call.body(serde_json::to_vec(body)?.into()))
    }

    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    pub fn body(self, body: Bytes) -> Self {
        Self { body, ..self }
    }

    pub fn with_idempotency_key(self) -> Self {
        self.header("idempotency-key", SystemEntropy.hex(16)).repeatable()
    }

    pub fn repeatable(self) -> Self {
        Self { is_repeatable: true, ..self }
    }
}

struct Answer {
    status: StatusCode,
    headers: HeaderMap,
    body: Bytes,
}

impl Answer {
    fn header(&self, name: header::HeaderName) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    fn into_body(self) -> Result<Bytes> {
        if self.status.is_success() {
            return Ok(self.body);
        }
        let problem = serde_json::from_slice::<Problem>(&self.body);
        Err(problem.map_or_else(|_| anyhow!("the server answered {}", self.status), |problem| anyhow!(problem.detail)))
    }
}

impl Client {
    /// Runs `work`, then lets the embedded runtime finish what is due.
    pub async fn with<T>(target: &Target, work: impl AsyncFnOnce(&Self) -> Result<T>) -> Result<T> {
        let client = match target.remote() {
            Some(url) => Self::remote(&url, target)?,
            None => Self::local(target).await?,
        };
        let worked = async {
            let outcome = work(&client).await;
            if let Self::Local { embedded, .. } = &client {
                embedded.finish().await;
            }
            outcome
        };
        tokio::select! {
            outcome = worked => outcome,
            Ok(()) = tokio::signal::ctrl_c() => Err(Interrupted.into()),
        }
    }

    async fn local(target: &Target) -> Result<Self> {
        let workspace = target.workspace.clone().map_or_else(|| "default".parse(), Ok)?;
        let principal = Principal { workspace, role: Role::Admin, name: "the command line".into() };
        let options =
            embedded::Options { allows_private_webhooks: target.allow_private_webhooks, ..Default::default() };
        Ok(Self::Local { embedded: Embedded::open(&target.folder()?, &options).await?, principal })
    }

    fn remote(url: &str, target: &Target) -> Result<Self> {
        let is_web = reqwest::Url::parse(url).is_ok_and(|url| ["http", "https"].contains(&url.scheme()));
        ensure!(is_web, "the URL must start with https:// or http://");
        let key = variable("VOUCH_KEY").context("put a key for this server in VOUCH_KEY")?.trim().to_owned();
        if let (Some(wanted), Some((actual, _))) = (&target.workspace, keys::parse(&key)) {
            ensure!(*wanted == actual, "VOUCH_KEY belongs to the workspace {actual}, not to {wanted}");
        }
        let http = reqwest::Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(Duration::from_secs(10))
            .timeout(Duration::from_secs(900));
        Ok(Self::Remote { http: http.build()?, base: url.trim_end_matches('/').to_owned(), key })
    }

    pub fn is_remote(&self) -> bool {
        matches!(self, Self::Remote { .. })
    }

    /// Runs the job here if the process that ran it has died, and keeps its deadlines, as no server may be running.
    pub async fn adopt(&self, job: &JobId) -> Result<()> {
        if let Self::Local { embedded, principal } = self {
            embedded.runtime.adopt(job).await?;
            deadlines::keep(&embedded.worker.engine.store(principal.workspace.clone()), job).await?;
        }
        Ok(())
    }

    pub async fn json<T: DeserializeOwned>(&self, call: Call) -> Result<T> {
        serde_json::from_slice(&self.bytes(call).await?).context("the answer is not one of Vouch's API")
    }

    /// Up to `most` entries of the paged list that `url`, which ends in `?` or `&`, has under `field`.
    pub async fn list<T: DeserializeOwned>(&self, url: &str, field: &str, most: usize) -> Result<Vec<T>> {
        let (mut entries, mut cursor) = (Vec::new(), String::new());
        while entries.len() < most {
            let call =
                Call::get(format!("{url}limit={}{cursor}", most.clamp(50, 200))).header("accept", "application/json");
            let mut page: serde_json::Value = self.json(call).await?;
            entries.append(&mut serde_json::from_value(page[field].take())?);
            let Some(next) = page["next_cursor"].as_str() else { break };
            cursor = format!("&cursor={}", encode(next));
        }
        entries.truncate(most);
        Ok(entries)
    }

    pub async fn bytes(&self, call: Call) -> Result<Bytes> {
        let answer = self.send_patiently(&call).await?;
        match answer.header(header::LOCATION) {
            Some(signed) if answer.status == StatusCode::SEE_OTHER => {
                self.send_patiently(&Call::get(signed)).await?.into_body()
            }
            _ => answer.into_body(),
        }
    }

    async fn send_patiently(&self, call: &Call) -> Result<Answer> {
        for tries in 1..TRIES {
            let outcome = self.send(call).await;
            let asked = match &outcome {
                Ok(answer) if answer.status == StatusCode::TOO_MANY_REQUESTS => answer.header(header::RETRY_AFTER),
                Ok(answer) if matches!(answer.status.as_u16(), 502..=504) && call.is_repeatable => None,
                Err(_) if call.is_repeatable => None,
                _ => return outcome,
            };
            let asked = Duration::from_secs(asked.and_then(|seconds| seconds.parse().ok()).unwrap_or(0));
            if asked > Duration::from_secs(30) {
                return outcome;
            }
            tokio::time::sleep(asked + SystemEntropy.jitter(Duration::from_millis(100 << tries))).await;
        }
        self.send(call).await
    }

    async fn send(&self, call: &Call) -> Result<Answer> {
        let request =
            call.headers.iter().fold(Request::builder(), |request, (name, value)| request.header(name, value));
        let request = request.method(&call.method);
        match self {
            Self::Local { embedded, principal } => {
                let request =
                    request.uri(&call.url).extension(principal.clone()).body(Body::from(call.body.clone()))?;
                let (parts, body) = embedded.router.clone().oneshot(request).await?.into_parts();
                Ok(Answer {
                    status: parts.status,
                    headers: parts.headers,
                    body: axum::body::to_bytes(body, usize::MAX).await?,
                })
            }
            Self::Remote { http, base, key } => {
                // The key goes to the API alone, never to a signed address.
                let request = match call.url.starts_with('/') {
                    true => request
                        .uri(format!("{base}{}", call.url))
                        .header(header::AUTHORIZATION, format!("Bearer {key}")),
                    false => request.uri(&call.url),
                };
                let response = http.execute(request.body(call.body.clone())?.try_into()?).await;
                let response =
                    response.map_err(reqwest::Error::without_url).with_context(|| format!("cannot reach {base}"))?;
                Ok(Answer {
                    status: response.status(),
                    headers: response.headers().clone(),
                    body: response.bytes().await?,
                })
            }
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("Interrupted. Nothing is lost: the same command goes on from here.")]
pub struct Interrupted;

/// Makes any text one path segment or one query value.
pub fn encode(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(text, RESERVED).to_string()
}

/// A query string of those values that are given.
pub fn query<const N: usize>(named: [(&str, Option<String>); N]) -> String {
    named
        .iter()
        .filter_map(|(name, value)| Some(format!("{name}={}", encode(value.as_ref()?))))
        .collect::<Vec<_>>()
        .join("&")
}

//! Calls a model over HTTP, and sorts what goes wrong into what may pass and what will not.

mod anthropic;
mod bedrock;
mod embeddings;
mod openai;

use std::{env, sync::OnceLock, time::Duration};

use async_trait::async_trait;
use reqwest::{Client, RequestBuilder, Response, StatusCode, redirect};
use serde_json::Value;
use vouch_core::{JobRef, Route, StoreError};
use vouch_telemetry::{Metric, current_traceparent};

use crate::{
    Model, Provider, Role,
    chat::{CallError, Reply, Request, Stop},
};

const CONNECT_TIME: Duration = Duration::from_secs(10);
/// Far more than any answer within its limit on tokens.
const MOST_REPLY_BYTES: usize = 4 << 20;
/// How providers say that a question is too long for the model.
const TOO_LONG: [&str; 5] = ["context_length", "context length", "context size", "context window", "is too long"];

#[derive(Clone)]
pub enum Credential {
    None,
    Key(String),
    Aws(aws_credential_types::Credentials),
}

/// Gives credentials for a model that has no key in the environment.
#[async_trait]
pub trait Keys: Send + Sync {
    /// `caller` names the job.
    async fn credential(&self, model: &Model, caller: &str) -> Result<Credential, StoreError>;
}

pub struct FromEnvironment;

#[async_trait]
impl Keys for FromEnvironment {
    async fn credential(&self, model: &Model, _: &str) -> Result<Credential, StoreError> {
        let [id, secret, token] =
            ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"].map(|name| env::var(name).ok());
        let aws = id.zip(secret).filter(|_| model.provider == Provider::Bedrock);
        Ok(aws.map_or(Credential::None, |(id, secret)| {
            Credential::Aws(aws_credential_types::Credentials::new(id, secret, token, None, "environment"))
        }))
    }
}

pub struct Gateway {
    pub(crate) models: Vec<Model>,
    embedder: Option<Model>,
    keys: Box<dyn Keys>,
    /// Made at the first call, because loading certificates would slow every start.
    client: OnceLock<reqwest::Result<Client>>,
}

impl Default for Gateway {
    /// Without models.
    fn default() -> Self {
        Self::new(Vec::new(), Box::new(FromEnvironment))
    }
}

impl Gateway {
    pub fn new(mut models: Vec<Model>, keys: Box<dyn Keys>) -> Self {
        Self { embedder: models.pop_if(|model| model.role == Role::Embedding), models, keys, client: OnceLock::new() }
    }

    pub fn from_environment(keys: Box<dyn Keys>) -> Result<Self, String> {
        Ok(Self::new(Model::all_from(&|name| env::var(name).ok())?, keys))
    }

    pub fn routes(&self) -> Vec<Route> {
        self.models.iter().map(Model::route).collect()
    }

    pub(crate) async fn call(
        &self,
        model: &Model,
        request: &Request<'_>,
        caller: Option<&JobRef>,
        time: Duration,
    ) -> Result<Reply, CallError> {
        let (call, parse): (_, fn(&Value) -> Option<Reply>) = match model.provider {
            Provider::OpenAi => (openai::request(model, request), openai::reply),
            Provider::Anthropic => (anthropic::request(model, request), anthropic::reply),
            Provider::Bedrock => (bedrock::request(model, request), bedrock::reply),
        };
        let empty = |stop, tokens| Reply {
            text: String::new(),
            calls: Vec::new(),
            stop,
            tokens,
            model: None,
            is_recalled: false,
        };
        Ok(match self.post(model, call, caller, time).await? {
            Some(body) => parse(&body).unwrap_or(empty(Stop::Interrupted, None)),
            None => empty(Stop::TooLong, Some((0, 0))),
        })
    }

    /// `call` is a path and a body. `None` if that is too long for the model.
    async fn post(
        &self,
        model: &Model,
        call: (String, Value),
        caller: Option<&JobRef>,
        time: Duration,
    ) -> Result<Option<Value>, CallError> {
        let unavailable =
            |cause: String, may_be_billed| CallError::Unavailable { cause, retry_after: None, may_be_billed };
        let credential = match &model.key {
            Some(key) => Credential::Key(key.clone()),
            None => self.keys.credential(model, caller.map_or("vouch", |job| job.job_id.as_str())).await.map_err(
                |error| match error {
                    StoreError::Unavailable(cause) => {
                        unavailable(format!("its credentials are unavailable: {cause}"), false)
                    }
                    other => CallError::Refused(format!("it has no credentials: {other}")),
                },
            )?,
        };
        let failed = |error: reqwest::Error| match () {
            () if error.is_builder() => CallError::Refused("its key or its address cannot be sent".into()),
            () if error.is_connect() => unavailable("it cannot be reached".into(), false),
            () if error.is_timeout() => {
                Metric::Timeouts.count(&["model"]);
                unavailable(format!("it did not answer within {} seconds", time.as_secs()), true)
            }
            () => unavailable("the connection broke".into(), true),
        };
        let traceparent = current_traceparent().or(caller.map(|job| job.traceparent.clone()));
        let request = traceparent
            .iter()
            .fold(self.prepare(model, call, credential)?, |request, own| request.header("traceparent", own.as_str()));
        let response = request.timeout(time).send().await.map_err(failed)?;
        let status = response.status();
        let retry_after = response
            .headers()
            .get("retry-after")
            .and_then(|value| value.to_str().ok()?.parse().ok())
            .map(Duration::from_secs);
        let body = read(response).await.map_err(failed)?;
        if !status.is_success() {
            return refusal(status, &String::from_utf8_lossy(&body).to_lowercase(), retry_after);
        }
        Ok(Some(serde_json::from_slice(&body).unwrap_or_default()))
    }

    fn prepare(
        &self,
        model: &Model,
        (path, body): (String, Value),
        credential: Credential,
    ) -> Result<RequestBuilder, CallError> {
        // A redirect would take the key and the document to an address that the policy does not name.
        let build = || {
            let builder = Client::builder().redirect(redirect::Policy::none()).connect_timeout(CONNECT_TIME);
            let is_local = self
                .models
                .iter()
                .chain(&self.embedder)
                .all(|model| matches!(model.url.host_str(), Some("127.0.0.1" | "localhost" | "[::1]")));
            if is_local { builder.no_proxy() } else { builder }
                .user_agent(concat!("Vouch/", env!("CARGO_PKG_VERSION")))
                .build()
        };
        let client = self.client.get_or_init(build).as_ref().map_err(|error| CallError::Refused(error.to_string()))?;
        let (mut url, body) = (model.url.clone(), body.to_string());
        url.set_path(&format!("{}/{path}", model.url.path().trim_end_matches('/')));
        let post = client.post(url.clone()).header("content-type", "application/json");
        let post = if model.provider == Provider::Anthropic {
            post.header("anthropic-version", anthropic::VERSION)
        } else {
            post
        };
        Ok(match (credential, model.provider) {
            (Credential::None, _) => post,
            (Credential::Key(key), Provider::Anthropic) => post.header("x-api-key", key),
            (Credential::Key(key), _) => post.bearer_auth(key),
            (Credential::Aws(keys), _) => {
                let headers = bedrock::sign(keys, &model.region, url.as_str(), &body)
                    .map_err(|error| CallError::Refused(error.to_string()))?;
                headers.into_iter().fold(post, |post, (name, value)| post.header(name, value))
            }
        }
        .body(body))
    }
}

async fn read(mut response: Response) -> reqwest::Result<Vec<u8>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await?.filter(|_| body.len() <= MOST_REPLY_BYTES) {
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

/// The body can quote the key or the document, so only the status is passed on.
fn refusal(status: StatusCode, body: &str, retry_after: Option<Duration>) -> Result<Option<Value>, CallError> {
    let cause = format!("it answered with status {}", status.as_u16());
    match status.as_u16() {
        400 | 413 | 422 if status == 413 || TOO_LONG.iter().any(|sign| body.contains(sign)) => Ok(None),
        429 if body.contains("insufficient_quota") => Err(CallError::Refused("the account has no credit left".into())),
        408 | 409 | 424 | 429 | 500 | 502.. => Err(CallError::Unavailable { cause, retry_after, may_be_billed: false }),
        _ => Err(CallError::Refused(cause)),
    }
}

/// The sum of those of `names` that `usage` has. `None` without the first.
fn count(usage: &Value, names: &[&str]) -> Option<u32> {
    usage[names[0]].as_u64()?;
    Some(names.iter().filter_map(|name| usage[name].as_u64()).fold(0, u64::saturating_add).min(u32::MAX.into()) as u32)
}

/// Providers that take the arguments back as an object refuse anything else.
fn as_object(arguments: &str) -> Value {
    serde_json::from_str(arguments).ok().filter(Value::is_object).unwrap_or_else(|| serde_json::json!({}))
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

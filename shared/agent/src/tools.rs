//! What a model may look up while it works on a question.

use std::time::Instant;

use async_trait::async_trait;
use serde::Serialize;
use serde_json::{Value, json};
use vouch_core::StoreError;

/// A tool takes one text.
#[derive(Clone, Copy, Serialize)]
pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    pub argument: &'static str,
}

impl Tool {
    pub fn schema(&self) -> Value {
        json!({ "type": "object", "properties": { self.argument: { "type": "string" } }, "required": [self.argument], "additionalProperties": false })
    }
}

#[derive(Default, Serialize)]
pub struct Found {
    pub results: Vec<Value>,
    /// How well each fits, for operators.
    #[serde(skip)]
    pub scores: Vec<f64>,
    /// The tool ran out of time before it had looked everywhere.
    pub is_partial: bool,
}

/// Its tools reach what one job may read, and take no argument that could name anything else.
#[async_trait]
pub trait Toolbox: Send + Sync {
    fn tools(&self) -> Vec<Tool>;

    /// A tool that has not returned soon after `deadline` is given up.
    async fn run(&self, tool: &str, argument: &str, deadline: Instant) -> Result<Found, StoreError>;
}

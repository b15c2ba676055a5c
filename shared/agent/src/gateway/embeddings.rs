//! Turns texts into vectors: OpenAI's Embeddings, or a Titan model on Bedrock.

use std::time::Duration;

use serde_json::{Value, json};
use vouch_core::Route;

use super::{Gateway, bedrock};
use crate::{Provider, chat::CallError, observation};

impl Gateway {
    pub fn embedder(&self) -> Option<Route> {
        self.embedder.as_ref().map(crate::Model::route)
    }

    /// One vector for each text. An error names neither a text nor the key.
    pub async fn embed(&self, texts: &[&str], time: Duration) -> Result<Vec<Vec<f32>>, String> {
        let model = self.embedder.as_ref().ok_or("no embedding model is set")?;
        let span = observation::span("embeddings", model);
        let post = async |call| match span
            .run(self.post(model, call, None, time))
            .await
            .inspect_err(|_| span.fail("no_answer"))
        {
            Ok(Some(body)) => Ok(body),
            Ok(None) => Err(format!("the texts are too long for {}", model.name)),
            Err(CallError::Unavailable { cause, .. } | CallError::Refused(cause)) => {
                Err(format!("{}: {cause}", model.name))
            }
        };
        let mut answers = Vec::new();
        if model.provider == Provider::Bedrock {
            // Titan takes one text a call.
            for text in texts {
                answers.push(post((bedrock::path(model, "invoke"), json!({ "inputText": text }))).await?);
            }
        } else {
            let body = post(("embeddings".into(), json!({ "model": model.id, "input": texts }))).await?;
            answers = body["data"].as_array().cloned().unwrap_or_default();
            answers.sort_by_key(|answer| answer["index"].as_u64());
        }
        let vector = |mut answer: Value| serde_json::from_value(answer.get_mut("embedding")?.take()).ok();
        let vectors =
            answers.into_iter().map(vector).collect::<Option<Vec<_>>>().filter(|all| all.len() == texts.len());
        vectors.ok_or_else(|| format!("{} did not give a vector for each text", model.name))
    }
}

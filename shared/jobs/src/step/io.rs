//! What goes into a step, and what comes out.

use serde::Serialize;
use vouch_core::{Digest, ports::Write};

use crate::{
    checkpoint::Versions,
    job::Job,
    store::{Json, Payload},
};

/// Everything that a step's output depends on.
pub struct Input {
    pub(super) hash: Digest,
    pub(super) versions: Versions,
}

impl Input {
    pub fn new(tools: &[(&str, &str)], values: &impl Serialize) -> Self {
        let tools = tools.iter().map(|(name, version)| (name.to_string(), version.to_string())).collect();
        let versions = Versions { tools, ..Versions::default() };
        Self { hash: Digest::of_json(&(&versions, values)), versions }
    }

    /// For a step that asks models, if the job has any. `prompts` are names and versions.
    pub fn asking(mut self, job: &Job, prompts: &[(&str, &str)]) -> Self {
        if let Some(models) = job.policy.budget.models.as_ref().filter(|models| !models.is_empty()) {
            self.versions.prompts =
                prompts.iter().map(|(name, version)| (name.to_string(), version.to_string())).collect();
            self.versions.models = ["first", "strong"].map(String::from).into_iter().zip(models.clone()).collect();
            self.hash = Digest::of_json(&(&self.hash, &self.versions));
        }
        self
    }
}

pub struct Output {
    pub json: Json,
    pub sources: Vec<Payload>,
    pub chunks: Option<u32>,
    pub effects: Effects,
    /// What the step read from outside the job, if that was anything.
    pub observed: Option<Json>,
    /// The job's final result. It completes the job in the checkpoint's transaction.
    pub result: Option<Json>,
}

impl Output {
    pub fn new(json: impl Into<Json>, sources: Vec<Payload>) -> Self {
        Self { json: json.into(), sources, chunks: None, effects: Effects::default(), observed: None, result: None }
    }

    /// With what the step read from outside the job, unless that is nothing.
    pub fn having_seen(self, seen: &[impl Serialize]) -> Self {
        Self { observed: (!seen.is_empty()).then(|| Json::text_of(&seen)), ..self }
    }
}

/// Writes outside the job. They commit before the checkpoint or with it, and each group commits whole.
#[derive(Default)]
pub struct Effects {
    pub groups: Vec<Vec<Write>>,
    pub descriptions: Vec<String>,
}

use async_trait::async_trait;
use serde_json::{Value, value::RawValue};
use vouch_core::{JobId, Route, StepError};

use crate::{
    ServiceError,
    documents::Pinned,
    review::Decision,
    step::Step,
    store::Store,
    work::{Work, WorkError},
};

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct StepSpec {
    /// Also the handler's name in the definition and in the template.
    pub name: &'static str,
    /// Orders the checkpoints, and is part of their stored keys.
    pub position: u8,
    pub per_chunk: bool,
}

/// One type of job. Its definition decides when each step runs.
#[async_trait]
pub trait Analysis: Send + Sync {
    fn name(&self) -> &'static str;

    /// The text of its file in `statemachine/`.
    fn definition(&self) -> &'static str;

    fn steps(&self) -> &'static [StepSpec];

    /// The first is the kind that it fans out over. Without any, no schedule can run it.
    fn document_kinds(&self) -> &'static [&'static str];

    /// The names that its steps give to [`Input::new`](crate::step::Input::new), which a policy can allow.
    fn tools(&self) -> &'static [&'static str];

    /// The models that this process could call for it, the first choice first.
    fn routes(&self) -> Vec<Route>;

    /// Checks a submission, and returns how many documents it will fan out over.
    fn admit(&self, documents: &[Pinned]) -> Result<usize, ServiceError>;

    /// Checks a submission's `parameters`.
    async fn check_parameters(&self, _: &Store, parameters: &Value) -> Result<(), ServiceError> {
        match parameters {
            Value::Null => Ok(()),
            _ => Err(ServiceError::Invalid(format!("{} takes no parameters", self.name()))),
        }
    }

    /// Refuses decisions on open documents that its steps could not carry out. `store` is scoped to the job.
    async fn check_decisions(&self, _store: &Store, _: &JobId, _: &[Decision]) -> Result<(), ServiceError> {
        Err(ServiceError::Conflict(format!("{} has no reviews", self.name())))
    }

    /// What one document would come to after a decision, for a reviewer to look at first.
    async fn preview(&self, _: &Store, _: &JobId, _: &Decision) -> Result<Box<RawValue>, ServiceError> {
        Err(ServiceError::Conflict(format!("{} has no reviews", self.name())))
    }

    /// The value that it returns goes into the state payload, so it holds no content.
    async fn run(&self, step: &mut Step) -> Result<Value, StepError>;

    /// Does a task that one of its steps gave to [`Step::delegate`].
    async fn work(&self, work: &Work, task: &RawValue) -> Result<Box<RawValue>, WorkError>;
}

//! The workflow port on Step Functions.

use std::collections::HashMap;

use async_trait::async_trait;
use aws_config::SdkConfig;
use aws_sdk_sfn::{Client, error::ProvideErrorMetadata, types::ExecutionStatus};
use vouch_core::{
    Digest, JobRef, StoreError,
    ports::{ExecutionState, Workflow},
};

use crate::errors::{malformed, store_error};

pub struct StepFunctions {
    client: Client,
    state_machines: HashMap<String, String>,
}

impl StepFunctions {
    /// `state_machines` has an ARN for each analysis type.
    pub fn new(config: &SdkConfig, state_machines: HashMap<String, String>) -> Self {
        Self { client: Client::new(config), state_machines }
    }

    fn arn(&self, analysis_type: &str) -> Result<&String, StoreError> {
        self.state_machines.get(analysis_type).ok_or_else(|| malformed("the analysis has no state machine"))
    }
}

#[async_trait]
impl Workflow for StepFunctions {
    /// Step Functions itself pins an execution to the definition, and so the function versions, that it starts with.
    async fn start(&self, job: &JobRef, analysis_type: &str, _definition: &Digest) -> Result<(), StoreError> {
        let arn = self.arn(analysis_type)?;
        let request = self.client.start_execution().state_machine_arn(arn).name(job.execution_name());
        match request.input(job.execution_input().to_string()).send().await {
            Err(error) if error.code() != Some("ExecutionAlreadyExists") => Err(store_error(error)),
            _ => Ok(()),
        }
    }

    async fn state(&self, job: &JobRef, analysis_type: &str) -> Result<ExecutionState, StoreError> {
        let arn = format!(
            "{}:{}",
            self.arn(analysis_type)?.replacen(":stateMachine:", ":execution:", 1),
            job.execution_name()
        );
        match self.client.describe_execution().execution_arn(arn).send().await {
            Ok(execution) if execution.status == ExecutionStatus::Running => Ok(ExecutionState::Running),
            Ok(execution) => Ok(ExecutionState::Ended(execution.status.as_str().to_lowercase().replace('_', " "))),
            Err(error) if error.code() == Some("ExecutionDoesNotExist") => Ok(ExecutionState::Missing),
            Err(error) => Err(store_error(error)),
        }
    }

    async fn wake(&self, _job: &JobRef, token: &str) -> Result<(), StoreError> {
        match self.client.send_task_success().task_token(token).output("{}").send().await {
            Err(error) if !matches!(error.code(), Some("TaskTimedOut" | "TaskDoesNotExist" | "InvalidToken")) => {
                Err(store_error(error))
            }
            _ => Ok(()),
        }
    }
}

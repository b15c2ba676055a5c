/// What a storage port can answer instead of a value.
#[derive(Debug, Clone, thiserror::Error)]
pub enum StoreError {
    /// Nothing was written. `index` is the first write whose condition did not hold.
    #[error("a condition of the write did not hold")]
    ConditionFailed { index: usize },
    /// Worth another try. A write that ends this way may or may not have happened.
    #[error("the store is unavailable: {0}")]
    Unavailable(String),
    /// The request breaks a rule or a limit of the store, and always will.
    #[error("the store refused the request: {0}")]
    Refused(String),
    #[error("stored data cannot be read: {0}")]
    Unreadable(String),
}

/// How a step ends without output. State machines match on [`StepError::name`].
#[derive(Debug, Clone, thiserror::Error)]
pub enum StepError {
    #[error("{0}")]
    Transient(String),
    #[error("{0}")]
    Permanent(String),
    /// The step stored work for someone else, and runs again when that is done.
    #[error("the step waits for other work")]
    Pending,
    /// The job has ended or moved on to another attempt, so this execution may not write.
    #[error("the job no longer belongs to this execution")]
    Stopped,
}

impl StepError {
    pub const PERMANENT: &str = "Vouch.Permanent";

    pub fn name(&self) -> &'static str {
        match self {
            Self::Transient(_) => "Vouch.Transient",
            Self::Permanent(_) => Self::PERMANENT,
            Self::Pending => "Vouch.Pending",
            Self::Stopped => "Vouch.Stopped",
        }
    }

    pub fn permanent(cause: impl ToString) -> Self {
        Self::Permanent(cause.to_string())
    }
}

impl From<StoreError> for StepError {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::ConditionFailed { .. } | StoreError::Unavailable(_) => Self::Transient(error.to_string()),
            StoreError::Refused(_) | StoreError::Unreadable(_) => Self::permanent(error),
        }
    }
}

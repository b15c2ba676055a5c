use vouch_core::{IllegalMove, StepError, StoreError};

/// Why a user's request was not carried out.
#[derive(Debug, thiserror::Error)]
pub enum ServiceError {
    #[error("there is no {0}")]
    NotFound(String),
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    Conflict(String),
    #[error("{0}")]
    TooLarge(String),
    #[error("{detail}")]
    Overloaded { detail: String, retry_after_seconds: u32 },
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl From<IllegalMove> for ServiceError {
    fn from(illegal: IllegalMove) -> Self {
        Self::Conflict(illegal.to_string())
    }
}

/// For a step's code that a request runs.
impl From<StepError> for ServiceError {
    fn from(error: StepError) -> Self {
        match error {
            StepError::Transient(cause) => StoreError::Unavailable(cause).into(),
            other => Self::Conflict(other.to_string()),
        }
    }
}

impl From<ServiceError> for StepError {
    fn from(error: ServiceError) -> Self {
        match error {
            ServiceError::Store(error) => error.into(),
            other => Self::permanent(other),
        }
    }
}

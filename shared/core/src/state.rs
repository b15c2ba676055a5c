//! The states of a job, and the only function that moves between them.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum JobState {
    Queued,
    Running,
    Retrying,
    WaitingForReview,
    Cancelling,
    Completed,
    Failed,
    Cancelled,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Trigger {
    Start,
    Retry,
    Resume,
    RequestReview,
    CloseReview,
    Complete,
    Fail,
    RequestCancel,
    ConfirmCancel,
    Redrive,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("a job that is {from} cannot {}", .trigger.verb())]
pub struct IllegalMove {
    pub from: JobState,
    pub trigger: Trigger,
}

impl JobState {
    pub fn after(self, trigger: Trigger) -> Result<Self, IllegalMove> {
        use {JobState::*, Trigger::*};
        match (self, trigger) {
            (Queued, Start) | (Retrying, Resume) | (WaitingForReview, CloseReview) => Ok(Running),
            (Running, Retry) => Ok(Retrying),
            (Running, RequestReview) => Ok(WaitingForReview),
            (Running, Complete) => Ok(Completed),
            (state, Fail) if state.is_open() => Ok(Failed),
            (state, RequestCancel) if state.is_open() => Ok(Cancelling),
            (Cancelling, ConfirmCancel) => Ok(Cancelled),
            (Failed, Redrive) => Ok(Queued),
            (from, trigger) => Err(IllegalMove { from, trigger }),
        }
    }

    /// Steps may run and write.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Queued | Self::Running | Self::Retrying | Self::WaitingForReview)
    }

    /// A step is running, or is about to be tried again.
    pub fn is_working(self) -> bool {
        matches!(self, Self::Running | Self::Retrying)
    }

    pub fn has_ended(self) -> bool {
        matches!(self, Self::Completed | Self::Failed | Self::Cancelled)
    }

    /// Nothing more happens unless a person acts or a deadline passes.
    pub fn is_at_rest(self) -> bool {
        self.has_ended() || self == Self::WaitingForReview
    }
}

impl fmt::Display for JobState {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl Trigger {
    fn verb(self) -> &'static str {
        match self {
            Self::Start => "start",
            Self::Retry => "retry",
            Self::Resume => "resume",
            Self::RequestReview => "ask for review",
            Self::CloseReview => "be reviewed",
            Self::Complete => "complete",
            Self::Fail => "fail",
            Self::RequestCancel | Self::ConfirmCancel => "be cancelled",
            Self::Redrive => "be redriven",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{JobState::*, Trigger::*};

    #[test]
    fn only_the_documented_moves_are_legal() {
        let states = [Queued, Running, Retrying, WaitingForReview, Cancelling, Completed, Failed, Cancelled];
        let triggers =
            [Start, Retry, Resume, RequestReview, CloseReview, Complete, Fail, RequestCancel, ConfirmCancel, Redrive];
        let moves: Vec<String> = states
            .iter()
            .map(|from| {
                let targets = triggers.iter().filter_map(|trigger| from.after(*trigger).ok());
                targets.fold(format!("{from}:"), |line, to| format!("{line} {to}"))
            })
            .collect();
        assert_eq!(
            moves,
            [
                "queued: running failed cancelling",
                "running: retrying waiting_for_review completed failed cancelling",
                "retrying: running failed cancelling",
                "waiting_for_review: running failed cancelling",
                "cancelling: cancelled",
                "completed:",
                "failed: queued",
                "cancelled:",
            ]
        );
    }
}

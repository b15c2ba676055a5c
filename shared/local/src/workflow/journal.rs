//! All that the runner stores about an execution. The rest is found again by walking the checkpoints.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// Both maps are keyed by a state's place, such as `CheckChunks/3/MatchCatalog`.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Journal {
    pub retries: BTreeMap<String, Retries>,
    pub waits: BTreeMap<String, Wait>,
    /// The events that Step Functions would have recorded.
    pub history_events: usize,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Retries {
    /// By the retrier's position.
    pub counts: BTreeMap<usize, u32>,
    pub next_at: Timestamp,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Wait {
    pub token: String,
    pub deadline: Timestamp,
    pub phase: WaitPhase,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum WaitPhase {
    /// The task may not have received the token.
    Offered,
    Waiting,
    Woken,
}

impl Journal {
    pub fn wake(&mut self, token: &str) {
        if let Some(wait) = self.waits.values_mut().find(|wait| wait.token == token) {
            wait.phase = WaitPhase::Woken;
        }
    }
}

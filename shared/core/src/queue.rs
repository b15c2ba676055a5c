//! The queues, and how each one retries. The template repeats `max_receives`, and a test compares the two.

use std::time::Duration;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Queue {
    Interactive,
    Batch,
    Notifications,
    /// Its consumer refuses each new message, so that SQS itself moves it to the dead-letter queue.
    Redrive,
    Ocr,
    Model,
    Embeddings,
}

impl Queue {
    pub const ALL: [Self; 7] =
        [Self::Interactive, Self::Batch, Self::Notifications, Self::Redrive, Self::Ocr, Self::Model, Self::Embeddings];

    pub fn name(self) -> &'static str {
        ["interactive", "batch", "notifications", "redrive", "ocr", "model", "embeddings"][self as usize]
    }

    /// Whether a message may be dropped after its last receive. A job's own message is its execution, and never is.
    pub fn may_give_up(self) -> bool {
        matches!(self, Self::Notifications | Self::Embeddings)
    }

    pub fn max_receives(self) -> u32 {
        match self {
            Self::Interactive | Self::Batch => 16,
            Self::Notifications => 12,
            Self::Redrive => 3,
            Self::Ocr | Self::Model | Self::Embeddings => 8,
        }
    }

    /// The pause after a message has failed `receives` times.
    pub fn backoff(self, receives: u32) -> Duration {
        let (first_millis, factor, longest_seconds) = match self {
            Self::Interactive => (25, 2u32, 60),
            Self::Batch => (100, 2, 300),
            // Twelve tries span a day.
            Self::Notifications => (1_000, 4, 6 * 3_600),
            Self::Redrive => (1_000, 1, 1),
            Self::Ocr | Self::Model => (500, 2, 20),
            Self::Embeddings => (1_000, 3, 900),
        };
        let grown =
            Duration::from_millis(first_millis).saturating_mul(factor.saturating_pow(receives.saturating_sub(1)));
        grown.min(Duration::from_secs(longest_seconds))
    }
}

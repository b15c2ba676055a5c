//! What the steps hand to other queues.

use serde::{Deserialize, Serialize};

use crate::files::scans::Batch;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Task {
    Scan(Batch),
}

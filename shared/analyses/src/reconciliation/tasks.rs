//! What the steps hand to other queues.

use serde::{Deserialize, Serialize};

use vouch_jobs::documents::Pinned;

use super::match_task::Unmatched;
use crate::{files::scans::Batch, wording::Wording};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Task {
    Scan(Batch),
    Invoice(Pinned),
    Contract(Pinned),
    Match(Unmatched),
    Summary(Wording),
}

//! What the steps hand to other queues.

use serde::{Deserialize, Serialize};
use vouch_invoices::likeness::OpenLine;
use vouch_jobs::documents::Pinned;

use super::summary_task::Wording;
use crate::files::scans::Batch;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Task {
    Scan(Batch),
    Invoice(Pinned),
    Contract(Pinned),
    Match(OpenLine),
    Summary(Wording),
}

//! What an event source mapping sends, and the answer that `ReportBatchItemFailures` expects.

use serde::{Deserialize, Serialize};

#[derive(Deserialize)]
pub struct Batch<Record> {
    #[serde(rename = "Records")]
    pub records: Vec<Record>,
}

/// Every record that is not named here counts as done.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Failures {
    batch_item_failures: Vec<Failure>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Failure {
    item_identifier: String,
}

impl FromIterator<String> for Failures {
    fn from_iter<Ids: IntoIterator<Item = String>>(ids: Ids) -> Self {
        Self { batch_item_failures: ids.into_iter().map(|item_identifier| Failure { item_identifier }).collect() }
    }
}

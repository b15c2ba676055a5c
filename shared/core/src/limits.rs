//! Limits that users meet, and the AWS limits that the embedded adapters enforce too.

pub const DOCUMENT_BYTES: usize = 50 * 1024 * 1024;
pub const INVOICES_PER_JOB: usize = 10_000;
/// Catalogs and contracts together.
pub const REFERENCES_PER_JOB: usize = 2_000;
/// The default for how many jobs of all workspaces may wait in one queue.
pub const QUEUE_DEPTH: usize = 10_000;
/// The largest body that passes through API Gateway and Lambda in any encoding. Larger ones go by a signed address.
pub const GATEWAY_BODY_BYTES: usize = 3 * 1024 * 1024;

/// DynamoDB allows 400 KB, of which the adapter's own attributes take a little.
pub const ITEM_BYTES: usize = 399 * 1024;
pub const PARTITION_KEY_BYTES: usize = 1_900;
pub const SORT_KEY_BYTES: usize = 1_024;
pub const TRANSACTION_WRITES: usize = 100;
pub const TRANSACTION_BYTES: usize = 4_000_000;
pub const STATE_PAYLOAD_BYTES: usize = 256 * 1024;
pub const HISTORY_EVENTS: usize = 25_000;

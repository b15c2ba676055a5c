//! The seams between the shared code and a runtime. Each is as narrow as the AWS service behind it.

mod blobs;
mod drop_folder;
mod meter;
mod queues;
mod table;
mod webhooks;
mod workflow;

pub use blobs::{BlobRef, Blobs, SignedUpload};
pub use drop_folder::{DropFolder, Dropped};
pub use meter::{Call, Meter};
pub use queues::{Backlog, Consumer, Receipt};
pub use table::{Condition, Item, Key, Query, Table, Write, check_transaction};
pub use webhooks::{Webhook, Webhooks};
pub use workflow::{ExecutionState, Tasks, Workflow};

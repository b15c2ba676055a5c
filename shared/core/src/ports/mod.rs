//! The seams between the shared code and a runtime. Each is as narrow as the AWS service behind it.

mod blobs;
mod table;
mod workflow;

pub use blobs::{BlobRef, Blobs, SignedUpload};
pub use table::{Condition, Item, Key, Query, Table, Write, check_transaction};
pub use workflow::{Consumer, Tasks, Workflow};

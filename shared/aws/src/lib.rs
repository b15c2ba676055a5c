//! The ports on DynamoDB, S3, SQS and Step Functions.

mod blobs;
mod clients;
mod errors;
mod queues;
mod table;
mod workflow;

pub use blobs::S3Blobs;
pub use clients::{Clients, load_config};
pub use queues::SqsQueues;
pub use table::{DynamoTable, OUTBOX_ATTRIBUTE};
pub use workflow::StepFunctions;

//! The ports on DynamoDB, S3, SQS, Step Functions, Textract and Secrets Manager.

mod blobs;
mod clients;
mod drop_folder;
mod errors;
mod model_keys;
mod queues;
mod table;
mod textract;
mod workflow;

pub use blobs::S3Blobs;
pub use clients::{Clients, DataAccess, load_config};
pub use drop_folder::S3DropFolder;
pub use model_keys::ModelKeys;
pub use queues::SqsQueues;
pub use table::{DynamoTable, OUTBOX_ATTRIBUTE};
pub use textract::Textract;
pub use workflow::StepFunctions;

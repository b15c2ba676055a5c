//! Durable jobs on top of the ports: documents, keys, submission, checkpoints and waits.
//! Knows nothing about what an analysis does.

mod analysis;
pub mod checkpoint;
pub mod claims;
mod consumer;
pub mod documents;
mod engine;
mod error;
pub mod job;
pub mod keys;
pub mod listing;
pub mod results;
pub mod status;
pub mod step;
pub mod store;
pub mod submit;
mod tasks;
pub mod uploads;
mod waits;
mod watchers;

pub use analysis::{Analysis, StepSpec};
pub use consumer::JobConsumer;
pub use engine::{Engine, Ports};
pub use error::ServiceError;
pub use tasks::JobTasks;

//! Durable jobs on top of the ports: documents, keys, submission, checkpoints, reviews, notifications and quotas.
//! Knows nothing about what an analysis does.

mod alarms;
mod analysis;
mod change;
pub mod checkpoint;
pub mod claims;
pub mod dead_letters;
pub mod deletion;
pub mod documents;
pub mod ending;
mod engine;
mod error;
pub mod history;
pub mod job;
pub mod keys;
pub mod lease;
pub mod listing;
pub mod notifications;
mod observation;
pub mod quotas;
pub mod results;
mod retention;
pub mod review;
pub mod schedules;
mod scope;
pub mod settings;
pub mod sign_ins;
pub mod status;
pub mod step;
pub mod store;
pub mod submit;
mod sweeper;
mod tasks;
pub mod timeline;
pub mod uploads;
mod waits;
mod watchers;
pub mod work;
mod worker;

pub use analysis::{Analysis, StepSpec};
pub use engine::{Engine, Ports, Recollection};
pub use error::ServiceError;
pub use tasks::JobTasks;
pub use worker::Worker;

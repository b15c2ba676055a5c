//! The embedded runtime: every port on one SQLite file, and a runner for the state machine definitions.

mod blobs;
mod database;
mod dispatcher;
mod messages;
mod owner;
mod runtime;
mod table;
pub mod workflow;
mod writer;

pub use database::{Database, OpenError};
pub use runtime::{Reach, Runtime};

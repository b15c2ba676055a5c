//! The embedded runtime: every port on one SQLite file, and a runner for the state machine definitions.

mod backup;
mod blobs;
mod copier;
mod database;
mod dispatcher;
mod drop_folder;
mod items;
mod messages;
mod owner;
mod runtime;
mod table;
pub mod workflow;
mod writer;

pub use backup::{back_up, restore};
pub use database::{Database, OpenError, create_private_folder};
pub use drop_folder::LocalDropFolder;
pub use runtime::{Reach, Runtime};

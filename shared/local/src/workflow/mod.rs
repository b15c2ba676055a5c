//! Runs the States Language files that Step Functions runs in production.

mod definition;
mod executions;
mod interpreter;
mod journal;
mod paths;
mod runner;

pub use definition::{Definition, InvalidDefinition};
pub use runner::{MakeTasks, Observer, Runner};

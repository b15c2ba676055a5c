//! Puts models to work inside hard bounds. Nothing here knows what a task is about.
//!
//! A task opens a [`Session`], which meters and records every call, and hands a [`Question`] to [`Session::climb`].
//! What comes back has been repaired without guessing, checked against its schema, and judged by the task's own rules.

mod chat;
pub mod consistency;
mod gateway;
mod ladder;
mod local_meter;
mod models;
mod observation;
pub mod repair;
pub mod schema;
mod session;
mod tools;

pub use gateway::{Credential, FromEnvironment, Gateway, Keys};
pub use ladder::{Answer, Question, Verdict};
pub use local_meter::LocalMeter;
pub use models::{Model, Provider, Role};
pub use session::{CALLS_PER_PART, Caller, Halt, Session};
pub use tools::{Found, Tool, Toolbox};

/// A task's instructions, from a file whose name holds its version.
#[derive(Clone, Copy)]
pub struct Prompt {
    pub name: &'static str,
    pub version: &'static str,
    pub text: &'static str,
    /// The JSON Schema of the answer.
    pub schema: &'static str,
}

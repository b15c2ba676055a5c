//! Ids, job states, errors and the ports that both runtimes implement. No I/O.

mod activity;
mod budget;
pub mod clock;
mod digest;
mod error;
mod ids;
pub mod limits;
mod message;
mod policy;
pub mod ports;
mod queue;
mod state;
mod trace;

pub use activity::Activity;
pub use budget::{Budget, Route, Spend};
pub use digest::Digest;
pub use error::{StepError, StoreError};
pub use ids::{DocumentId, InvalidId, JobId, KeyId, RecordId, ScheduleName, SessionId, Workspace};
pub use message::{DeadLetter, Envelope, JobRef, Message};
pub use policy::{OnExpiry, Policy, ReviewPolicy};
pub use queue::Queue;
pub use state::{IllegalMove, JobState, Trigger};
pub use trace::TraceParent;

/// The version of the layout of stored records and messages.
pub const FORMAT_VERSION: u32 = 1;

//! The AWS adapters and the deployed stack, on the LocalStack that `scripts/localstack` starts.
//!
//! Some of these tests disturb the whole stack, so they run one at a time.

mod adapters;
mod emulator;
mod faults;
mod operations;
mod parity;

//! Turns bytes into text, XML, JSON and tables, and keeps the place of every value.
//!
//! Nothing here knows what a document is about, and nothing does I/O.

pub mod date;
pub mod fold;
pub mod json;
pub mod number;
pub mod table;
pub mod xml;

mod format;
mod place;
mod text;

pub use format::{Format, MAX_DOCUMENT_BYTES};
pub use place::{Fault, LineIndex, Place, Position, quote};
pub use text::decode_text;

//! Turns bytes into text, XML, JSON, tables and pages, and keeps the place of every value.
//!
//! Nothing here knows what a document is about, and nothing does I/O.

pub mod date;
pub mod fold;
pub mod json;
pub mod listing;
pub mod number;
pub mod ocr;
pub mod page;
pub mod path;
pub mod period;
pub mod table;
pub mod xml;

mod content;
mod format;
mod place;
mod text;

pub use content::{Content, MAX_SHEETS, Member, Sheet, is_clutter};
pub use format::{Format, MAX_DOCUMENT_BYTES};
pub use place::{Fault, LineIndex, Place, Position, Region, quote};
pub use text::decode_text;

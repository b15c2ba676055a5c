//! Spans, metrics and logs. Each takes ids, names from the code and numbers, and never a document's text.
//!
//! Whatever has no destination costs one load of a static.

mod emf;
pub mod gen_ai;
mod logs;
mod metrics;
mod setup;
mod spans;

pub use logs::start_logging;
pub use metrics::{Metric, is_measuring};
pub use opentelemetry::StringValue as Text;
pub use setup::{flush, prometheus_address, prometheus_text, start};
pub use spans::{Kind, Span, annotate, annotate_list, current_traceparent, is_tracing};

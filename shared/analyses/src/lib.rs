//! The analysis types. Each is a module here, a file in `statemachine/` and its functions in the template.

mod compute;
pub mod reconciliation;

use vouch_jobs::Analysis;

/// `cache_bytes` bounds what the process keeps of compiled catalogs between steps.
pub fn all(cache_bytes: u64) -> Vec<Box<dyn Analysis>> {
    vec![Box::new(reconciliation::Reconciliation::new(cache_bytes))]
}

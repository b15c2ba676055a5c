//! CloudWatch's Embedded Metric Format. Each value is a line of the log at once, so neither a freeze nor a kill loses it.

use std::io::Write;

use serde_json::json;

use crate::metrics::{Definition, Unit};

pub(crate) fn write(
    namespace: &str,
    Definition { name, unit, dimensions, .. }: &Definition,
    value: f64,
    labels: &[&str],
) {
    let unit = match unit {
        Unit::Count => "Count",
        Unit::Seconds => "Seconds",
        Unit::Other => "None",
    };
    // An alarm cannot add series up, so each metric is also kept without dimensions.
    let sets = if dimensions.is_empty() { json!([[]]) } else { json!([[], dimensions]) };
    let directive = json!({ "Namespace": namespace, "Dimensions": sets, "Metrics": [{ "Name": name, "Unit": unit }] });
    let mut line = json!({ "_aws": { "Timestamp": jiff::Timestamp::now().as_millisecond(), "CloudWatchMetrics": [directive] }, *name: value });
    dimensions.iter().zip(labels).for_each(|(dimension, label)| line[dimension] = json!(label));
    // A log that cannot be written must not fail a job.
    let _ = std::io::stderr().write_all(format!("{line}\n").as_bytes());
}

//! Every metric, once. Each value of a dimension comes from the code or the settings, so their number is bounded.

use std::sync::OnceLock;

use opentelemetry::{
    KeyValue,
    metrics::{Counter, Gauge, Histogram, Meter},
};

use crate::emf;

#[derive(Clone, Copy)]
pub(crate) enum Shape {
    Sum,
    Level,
    /// With the bounds of its buckets.
    Spread(&'static [f64]),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Unit {
    Count,
    Seconds,
    Other,
}

pub(crate) struct Definition {
    pub name: &'static str,
    pub shape: Shape,
    pub unit: Unit,
    pub dimensions: &'static [&'static str],
    description: &'static str,
}

const TIMES: Shape = Shape::Spread(&[0.001, 0.005, 0.025, 0.1, 0.5, 2.0, 10.0, 60.0, 600.0, 3_600.0, 86_400.0]);
const SHARES: Shape = Shape::Spread(&[0.1, 0.25, 0.5, 0.75, 1.0]);
const TOKENS: Shape = Shape::Spread(&[0.0, 1e3, 1e4, 1e5, 1e6]);
const DOLLARS: Shape = Shape::Spread(&[0.001, 0.01, 0.1, 1.0, 10.0]);

macro_rules! metrics {
    ($($metric:ident: $name:literal, $shape:expr, $unit:ident, [$($dimension:ident),*], $description:literal;)*) => {
        #[derive(Clone, Copy)]
        pub enum Metric { $(#[doc = $description] $metric),* }

        const DEFINITIONS: &[Definition] = &[
            $(Definition { name: $name, shape: $shape, unit: Unit::$unit, dimensions: &[$(stringify!($dimension)),*], description: $description }),*
        ];
    };
}

metrics! {
    QueueDepth: "queue_depth", Shape::Level, Count, [queue], "Messages that wait for a worker";
    QueueOldestAge: "queue_oldest_age", Shape::Level, Seconds, [queue], "How long the oldest job in a queue has waited";
    QueueWait: "queue_wait", TIMES, Seconds, [queue], "From sending a message to its first delivery";
    WorkerTime: "worker_time", Shape::Sum, Seconds, [queue], "Time in workers. Its rate is the number that are busy";
    BatchFill: "batch_fill", SHARES, Other, [batch], "How full a batch is, from 0 to 1";
    Jobs: "jobs", Shape::Sum, Count, [analysis, status], "Jobs that have ended";
    OldestJobAge: "oldest_job_age", Shape::Level, Seconds, [], "The longest that an open job has run, without its reviews";
    WaitingTime: "waiting_time", Shape::Sum, Seconds, [status], "Time that jobs were queued, retrying or waiting for review";
    WorkingTime: "working_time", TIMES, Seconds, [task], "One run of a step, or of an OCR or model task";
    Runs: "runs", Shape::Sum, Count, [task], "Runs of steps, and of OCR and model tasks";
    Retries: "retries", Shape::Sum, Count, [task], "Those runs that follow a failed one";
    Timeouts: "timeouts", Shape::Sum, Count, [of], "Jobs, steps, model calls and tool calls that ran out of time";
    JobTokens: "job_tokens", TOKENS, Count, [analysis], "The tokens of a job that has ended";
    JobCost: "job_cost_usd", DOLLARS, Other, [analysis], "What a job that has ended counts against the daily quota";
    ModelQuestions: "model_questions", Shape::Sum, Count, [prompt], "Questions that a first model was called for";
    Escalations: "escalations", Shape::Sum, Count, [prompt], "Questions that the stronger model was called for";
    ModelAnswers: "model_answers", Shape::Sum, Count, [model, prompt, route], "Answers that were checked";
    ValidationFailures: "validation_failures", Shape::Sum, Count, [model, prompt, route, field], "Answers that failed, by their first fault";
    Reviews: "reviews", Shape::Sum, Count, [analysis], "Reviews that were opened";
    OverdueReviews: "overdue_reviews", Shape::Level, Count, [], "Reviews that are open past their escalation";
    DeadLetters: "dead_letters", Shape::Sum, Count, [of], "Jobs and webhooks that have used up their tries";
}

pub(crate) enum Instrument {
    Sum(Counter<f64>),
    Level(Gauge<f64>),
    Spread(Histogram<f64>),
}

pub(crate) enum Sink {
    /// With the namespace.
    CloudWatch(String),
    /// One for each metric.
    Instruments(Vec<Instrument>),
}

pub(crate) static SINK: OnceLock<Sink> = OnceLock::new();

pub fn is_measuring() -> bool {
    SINK.get().is_some()
}

impl Sink {
    pub fn of(meter: &Meter) -> Sink {
        let instrument = |definition: &Definition| {
            let (name, text, unit) = (
                format!("vouch.{}", definition.name),
                definition.description,
                if definition.unit == Unit::Seconds { "s" } else { "" },
            );
            match definition.shape {
                Shape::Sum => Instrument::Sum(meter.f64_counter(name).with_description(text).with_unit(unit).build()),
                Shape::Level => Instrument::Level(meter.f64_gauge(name).with_description(text).with_unit(unit).build()),
                Shape::Spread(bounds) => Instrument::Spread(
                    meter
                        .f64_histogram(name)
                        .with_description(text)
                        .with_unit(unit)
                        .with_boundaries(bounds.into())
                        .build(),
                ),
            }
        };
        Sink::Instruments(DEFINITIONS.iter().map(instrument).collect())
    }
}

impl Metric {
    /// `labels` has a value for each of its dimensions, in order.
    pub fn record(self, value: f64, labels: &[&str]) {
        let definition = &DEFINITIONS[self as usize];
        debug_assert_eq!(labels.len(), definition.dimensions.len());
        match SINK.get() {
            None => {}
            Some(Sink::CloudWatch(namespace)) => emf::write(namespace, definition, value, labels),
            Some(Sink::Instruments(all)) => {
                let labels: Vec<KeyValue> = definition
                    .dimensions
                    .iter()
                    .zip(labels)
                    .map(|(name, label)| KeyValue::new(*name, label.to_string()))
                    .collect();
                match &all[self as usize] {
                    Instrument::Sum(counter) => counter.add(value, &labels),
                    Instrument::Level(gauge) => gauge.record(value, &labels),
                    Instrument::Spread(histogram) => histogram.record(value, &labels),
                }
            }
        }
    }

    pub fn count(self, labels: &[&str]) {
        self.record(1.0, labels);
    }

    /// Records the seconds between two times, which two machines' clocks may have put in the wrong order.
    pub fn between(self, start: jiff::Timestamp, end: jiff::Timestamp, labels: &[&str]) {
        self.record(end.duration_since(start).as_secs_f64().max(0.0), labels);
    }
}

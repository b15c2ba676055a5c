use std::{fmt::Display, sync::OnceLock};

use futures::future::Either;
use jiff::Timestamp;
pub use opentelemetry::trace::SpanKind as Kind;
use opentelemetry::{
    Array, Context, KeyValue, Value,
    context::FutureExt,
    trace::{SpanBuilder, SpanContext, SpanId, Status, TraceContextExt, TraceFlags, TraceId, Tracer},
};
use opentelemetry_sdk::trace::SdkTracer;
use vouch_core::{JobRef, TraceParent};

pub(crate) static TRACER: OnceLock<SdkTracer> = OnceLock::new();

pub fn is_tracing() -> bool {
    TRACER.get().is_some()
}

/// It ends when it is dropped.
pub struct Span(Option<Context>);

fn remote(parent: Option<&TraceParent>) -> Context {
    let parse = |parent: &TraceParent| {
        let [_, trace, span, flags] = parent.as_str().split('-').collect::<Vec<_>>()[..] else { return None };
        let flags = TraceFlags::new(u8::from_str_radix(flags, 16).ok()?);
        Some(SpanContext::new(
            TraceId::from_hex(trace).ok()?,
            SpanId::from_hex(span).ok()?,
            flags,
            true,
            Default::default(),
        ))
    };
    parent.and_then(parse).map_or_else(Context::new, |parent| Context::new().with_remote_span_context(parent))
}

fn traceparent(context: &Context) -> Option<TraceParent> {
    let span = context.span();
    let own = span.span_context();
    format!("00-{}-{}-{:02x}", own.trace_id(), own.span_id(), own.trace_flags() & TraceFlags::SAMPLED).parse().ok()
}

/// Of the span that the calling task is in.
pub fn current_traceparent() -> Option<TraceParent> {
    TRACER.get().and_then(|_| Context::map_current(traceparent))
}

/// Sets an attribute of the span that the calling task is in.
pub fn annotate(key: &'static str, value: impl Into<Value>) {
    if is_tracing() {
        Context::map_current(|context| context.span().set_attribute(KeyValue::new(key, value)));
    }
}

pub fn annotate_list<T>(key: &'static str, values: impl IntoIterator<Item = T>)
where
    Array: From<Vec<T>>,
{
    if is_tracing() {
        annotate(key, Value::Array(Vec::from_iter(values).into()));
    }
}

impl Span {
    fn start(
        name: impl Display,
        shape: impl FnOnce(SpanBuilder) -> SpanBuilder,
        parent: impl FnOnce() -> Option<Context>,
    ) -> Span {
        Span(TRACER.get().and_then(|tracer| {
            let parent = parent()?;
            Some(parent.with_span(tracer.build_with_context(shape(SpanBuilder::from_name(name.to_string())), &parent)))
        }))
    }

    /// Within the calling task's span. Outside any, such as in a sweep, there is none.
    pub fn child(kind: Kind, name: impl Display) -> Span {
        Span::start(name, |span| span.with_kind(kind), || Some(Context::current()).filter(Context::has_active_span))
    }

    /// Where a request enters. Without a parent it starts a trace.
    pub fn entry(kind: Kind, name: impl Display, parent: Option<&TraceParent>) -> Span {
        Span::start(name, |span| span.with_kind(kind), || Some(remote(parent)))
    }

    /// Part of a job's trace, in whatever process. With `since`, it is a wait that began then.
    pub fn of_job(job: &JobRef, name: impl Display, since: Option<Timestamp>) -> Span {
        let shape = |span: SpanBuilder| {
            let ids = [
                KeyValue::new("vouch.job_id", job.job_id.to_string()),
                KeyValue::new("vouch.workspace", job.workspace.to_string()),
                KeyValue::new("vouch.attempt", i64::from(job.attempt)),
            ];
            SpanBuilder { start_time: since.and_then(|since| since.try_into().ok()), ..span.with_attributes(ids) }
        };
        Span::start(name, shape, || Some(remote(Some(&job.traceparent))))
    }

    pub fn text(&self, key: &'static str, value: impl Display) -> &Self {
        self.0.iter().for_each(|context| context.span().set_attribute(KeyValue::new(key, value.to_string())));
        self
    }

    pub fn number(&self, key: &'static str, value: impl TryInto<i64>) -> &Self {
        if let Some((context, value)) = self.0.as_ref().zip(value.try_into().ok()) {
            context.span().set_attribute(KeyValue::new(key, value));
        }
        self
    }

    /// It takes a name from the code, so that no message can get in.
    pub fn fail(&self, error_type: &'static str) {
        self.text("error.type", error_type).0.iter().for_each(|context| context.span().set_status(Status::error("")));
    }

    pub fn traceparent(&self) -> Option<TraceParent> {
        self.0.as_ref().and_then(traceparent)
    }

    /// Spans that `work` starts become its children.
    pub fn run<T>(&self, work: impl Future<Output = T>) -> impl Future<Output = T> {
        // An async block would hold `work` twice.
        match &self.0 {
            Some(context) => Either::Left(work.with_context(context.clone())),
            None => Either::Right(work),
        }
    }
}

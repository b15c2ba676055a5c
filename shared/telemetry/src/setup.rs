//! Sets up the destinations that the standard `OTEL_*` variables name. Without an endpoint, nothing is sent anywhere.

use std::{
    env,
    sync::{OnceLock, mpsc},
    thread,
    time::Duration,
};

use opentelemetry::{KeyValue, metrics::MeterProvider, trace::TracerProvider};
use opentelemetry_otlp::{MetricExporter, Protocol, SpanExporter, WithExportConfig};
use opentelemetry_sdk::{Resource, metrics::SdkMeterProvider, trace::SdkTracerProvider};
use prometheus::{Registry, TextEncoder};

use crate::{
    metrics::{SINK, Sink},
    spans::TRACER,
};

static SPANS: OnceLock<SdkTracerProvider> = OnceLock::new();
static METRICS: OnceLock<SdkMeterProvider> = OnceLock::new();
static REGISTRY: OnceLock<Registry> = OnceLock::new();

fn setting(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// The protocol for `TRACES` or `METRICS`, if they are to go over OTLP.
fn otlp(signal: &str) -> Result<Option<Protocol>, String> {
    let own_or_shared = |name| {
        setting(&format!("OTEL_EXPORTER_OTLP_{signal}_{name}")).or(setting(&format!("OTEL_EXPORTER_OTLP_{name}")))
    };
    let is_wanted = setting(&format!("OTEL_{signal}_EXPORTER"))
        .map_or(own_or_shared("ENDPOINT").is_some(), |names| names.contains("otlp"));
    match own_or_shared("PROTOCOL").as_deref() {
        _ if !is_wanted => Ok(None),
        None | Some("http/protobuf") => Ok(Some(Protocol::HttpBinary)),
        Some("http/json") => Ok(Some(Protocol::HttpJson)),
        Some(_) => Err("OTEL_EXPORTER_OTLP_PROTOCOL must be http/protobuf or http/json".into()),
    }
}

fn resource() -> Resource {
    let builder = Resource::builder().with_attribute(KeyValue::new("service.version", env!("CARGO_PKG_VERSION")));
    let is_named = setting("OTEL_SERVICE_NAME").is_some()
        || setting("OTEL_RESOURCE_ATTRIBUTES").is_some_and(|all| all.contains("service.name="));
    if is_named { builder } else { builder.with_service_name("vouch") }.build()
}

/// Call once, before the async runtime starts. The exporters have threads and bounded buffers of their own, so a dead
/// collector holds nothing up. After an error, Vouch goes on without that signal.
pub fn start() -> Result<(), String> {
    if let Some(namespace) = setting("VOUCH_METRICS_NAMESPACE") {
        SINK.get_or_init(|| Sink::CloudWatch(namespace));
    }
    if setting("OTEL_SDK_DISABLED").is_some_and(|value| value.eq_ignore_ascii_case("true")) {
        return Ok(());
    }
    start_spans().and(start_metrics())
}

fn start_spans() -> Result<(), String> {
    let Some(protocol) = otlp("TRACES")? else { return Ok(()) };
    let exporter = SpanExporter::builder()
        .with_http()
        .with_protocol(protocol)
        .build()
        .map_err(|_| "the OTLP settings for traces are not valid")?;
    let provider = SPANS
        .get_or_init(|| SdkTracerProvider::builder().with_resource(resource()).with_batch_exporter(exporter).build());
    TRACER.get_or_init(|| provider.tracer("vouch"));
    Ok(())
}

fn start_metrics() -> Result<(), String> {
    let (protocol, is_scraped) = (otlp("METRICS")?, prometheus_address().is_some());
    if SINK.get().is_some() || protocol.is_none() && !is_scraped {
        return Ok(());
    }
    let mut builder = SdkMeterProvider::builder().with_resource(resource());
    if let Some(protocol) = protocol {
        let exporter = MetricExporter::builder().with_http().with_protocol(protocol).build();
        builder = builder.with_periodic_exporter(exporter.map_err(|_| "the OTLP settings for metrics are not valid")?);
    }
    if is_scraped {
        let reader = opentelemetry_prometheus::exporter()
            .with_registry(REGISTRY.get_or_init(Registry::new).clone())
            .scope_info_enabled(false);
        builder = builder.with_reader(reader.build().map_err(|error| error.to_string())?);
    }
    SINK.get_or_init(|| Sink::of(&METRICS.get_or_init(|| builder.build()).meter("vouch")));
    Ok(())
}

/// Where a server is to offer [`prometheus_text`], if anywhere.
pub fn prometheus_address() -> Option<String> {
    setting("OTEL_METRICS_EXPORTER").filter(|names| names.contains("prometheus"))?;
    let part = |name, default: &str| setting(&format!("OTEL_EXPORTER_PROMETHEUS_{name}")).unwrap_or(default.into());
    Some(format!("{}:{}", part("HOST", "127.0.0.1"), part("PORT", "9464")))
}

pub fn prometheus_text() -> String {
    REGISTRY.get().and_then(|registry| TextEncoder::new().encode_to_string(&registry.gather()).ok()).unwrap_or_default()
}

/// Sends what is buffered, and blocks for at most `patience`. Returns whether it arrived.
pub fn flush(patience: Duration) -> bool {
    if SPANS.get().is_none() && METRICS.get().is_none() {
        return true;
    }
    let (report, reported) = mpsc::channel();
    thread::spawn(move || {
        report.send(
            SPANS.get().is_none_or(|spans| spans.force_flush().is_ok())
                & METRICS.get().is_none_or(|metrics| metrics.force_flush().is_ok()),
        )
    });
    reported.recv_timeout(patience).unwrap_or(false)
}

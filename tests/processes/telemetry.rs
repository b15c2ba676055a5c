use std::{fs, net::TcpListener};

use serde_json::Value;
use vouch_tests::{
    client::{Client, text},
    collector,
    fixtures::overbilled,
};

use crate::{RECONCILE, install, run, run_json, total};

#[test]
fn a_collector_that_hangs_or_is_set_wrongly_fails_no_job() {
    let (mut vouch, silent) = (install(3), TcpListener::bind("127.0.0.1:0").unwrap());
    vouch.environment.push(("OTEL_EXPORTER_OTLP_ENDPOINT", format!("http://{}", silent.local_addr().unwrap())));
    // A command that waited for the exporter would outlast the suite.
    vouch.environment.push(("OTEL_EXPORTER_OTLP_TIMEOUT", "86400000".into()));
    assert_eq!(run_json(vouch.command(RECONCILE), 1)["overcharge"], total(3));
    vouch.environment.push(("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc".into()));
    assert!(run(vouch.command(RECONCILE), 1).1.contains("http/protobuf"));
}

#[test]
fn a_job_shows_where_its_time_went_without_a_collector() {
    let vouch = install(1);
    let result = run_json(vouch.command(RECONCILE), 1);
    let (shown, _) = run(vouch.command(&format!("jobs show {}", text(&result["job_id"]))), 0);
    let line = |start: &str| shown.lines().find(|line| line.starts_with(start)).unwrap_or_else(|| panic!("{shown}"));
    assert!(line("queued interactive").contains('░') && line("compose_summary").contains('█'), "{shown}");
}

#[tokio::test]
async fn metrics_go_to_prometheus_and_over_otlp() {
    let mut vouch = install(0);
    let key = vouch.admin_key("acme");
    let settings = [
        ("OTEL_METRICS_EXPORTER", "prometheus,otlp"),
        ("OTEL_EXPORTER_PROMETHEUS_PORT", "0"),
        ("OTEL_METRIC_EXPORT_INTERVAL", "100"),
        ("OTEL_EXPORTER_OTLP_METRICS_ENDPOINT", &format!("{}/v1/metrics", *collector::URL)),
    ];
    vouch.environment.extend(settings.map(|(name, value)| (name, value.to_owned())));
    let server = vouch.serve("").await;
    let client = Client::new(&server.url, &key);
    client.put_prices().await;
    client.put_invoice("a.xml", overbilled(1)).await;
    client.reconcile(&["a.xml"]).await;

    let first: Value = fs::read_to_string(&server.log).unwrap().lines().next().unwrap().parse().unwrap();
    let has_job = |page: &String| {
        page.contains("vouch_jobs_total{analysis=\"invoice_catalog_reconciliation\",status=\"completed\"} 1")
    };
    let page = vouch_tests::eventually("the job's metric", async || {
        Some(Client::new(text(&first["metrics"]), "").get("").await.text).filter(has_job)
    })
    .await;
    assert!(
        page.contains("vouch_working_time_seconds_bucket{task=\"match_catalog\"")
            && page.contains("vouch_queue_depth{queue=\"batch\"} 0"),
        "{page}"
    );
    vouch_tests::eventually("the export", async || {
        collector::METRICS.lock().unwrap().contains(&"vouch.jobs".into()).then_some(())
    })
    .await;
}

use futures::{StreamExt, stream};
use vouch_core::{Queue, limits};
use vouch_jobs::documents::{self, Content, Upload};
use vouch_tests::{
    client::{reconciliation, text},
    embedded::InProcess,
    fixtures::overbilled,
};

#[tokio::test(flavor = "multi_thread")]
async fn the_largest_job_keeps_every_item_message_and_payload_under_32_kb() {
    let vouch = InProcess::start().await;
    let workspace = text(&vouch.client.get("/workspace").await.json(200)["workspace"]).parse().unwrap();
    let store = &vouch.worker.engine.store(workspace);
    let raw = rusqlite::Connection::open(vouch.folder.path().join("vouch.sqlite")).unwrap();
    raw.execute_batch(
        "CREATE TABLE sent (bytes); CREATE TRIGGER measure AFTER INSERT ON messages
         BEGIN INSERT INTO sent VALUES (octet_length(new.envelope)); END",
    )
    .unwrap();
    let ids: Vec<String> = (1..=limits::INVOICES_PER_JOB).map(|serial| format!("{serial}.xml")).collect();
    let put = async |(id, serial): (&String, u32)| {
        let upload =
            Upload { document_id: id.parse().unwrap(), kind: "invoice".into(), supplier: None, price_column: None };
        documents::put(store, upload, Content::Sent(overbilled(serial).into())).await.unwrap();
    };
    stream::iter(ids.iter().zip(1..)).for_each_concurrent(128, put).await;
    let mut request = reconciliation(&ids.iter().map(String::as_str).collect::<Vec<_>>());
    request["priority"] = "interactive".into();
    let job_id = vouch.client.submit(&request).await;
    assert_eq!(vouch.client.settled(&job_id, "completed").await["priority"], "batch");

    let largest = |sql| raw.query_row(sql, [], |row| row.get::<_, u32>(0)).unwrap() as usize;
    let item = largest("SELECT max(octet_length(workspace || partition || sort || tag || body)) FROM items");
    let sizes = [item, largest("SELECT max(bytes) FROM sent"), vouch.trace.lock().unwrap().largest_payload];
    assert!(sizes.iter().all(|size| (100..32 * 1024).contains(size)), "{sizes:?}");
}

#[test]
fn the_template_gives_each_queue_the_receives_that_the_code_counts_on() {
    let template = include_str!("../../infra/template.yaml");
    for (queue, name) in
        Queue::ALL.into_iter().zip(["Interactive", "Batch", "Notification", "Redrive", "Ocr", "Model", "Embedding"])
    {
        let resource = template.split(&format!("\n  {name}Queue:")).nth(1).unwrap().split("\n\n").next().unwrap();
        assert!(resource.contains(&format!("maxReceiveCount: {}}}", queue.max_receives())), "{resource}");
    }
}

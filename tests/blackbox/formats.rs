//! Jobs on PDFs, scans, workbooks and archives.

use serde_json::{Value, json};
use vouch_tests::{
    client::{Client, column, encode, reconciliation, send, text},
    files::{pdf, printed, scan, zip},
    fixtures::overbilled,
    server::Stack,
};

use crate::{VOUCH, start};

async fn place(client: &Client, source: &Value) -> Value {
    client.get(&format!("/sources?id={}", encode(text(source)))).await.json(200)
}

#[tokio::test]
async fn a_pdf_is_checked_and_cited_by_page_and_box() {
    let (_stack, client) = start().await;
    client.put_invoice("named-wrongly.xml", pdf(&["Covering letter", &printed(3)], None)).await;
    let result = client.reconcile(&["named-wrongly.xml"]).await;
    assert_eq!(
        (&result["overcharge"], &result["documents"][0]["method"]),
        (&json!({ "EUR": "3.00" }), &json!("pdf_text"))
    );
    assert_eq!(
        result["documents"][0]["places"]["items[0].unit_price"],
        json!({ "page": 2, "box": [350, 179, 378, 191] })
    );
    let line = place(&client, &result["exceptions"][0]["source_ids"][0]).await;
    assert_eq!((&line["page"], text(&line["excerpt"])), (&json!(2), "TON-1 Toner 3 46.00 138.00"));
    assert_eq!(place(&client, &json!("named-wrongly.xml@1#field=grand_total")).await["excerpt"], "165.60");
}

#[tokio::test]
async fn a_scan_goes_through_ocr_and_is_cited_too() {
    let (_stack, client) = start().await;
    client.put_invoice("scan.png", scan(VOUCH, &printed(12), 0).await).await;
    let result = client.reconcile(&["scan.png"]).await;
    assert_eq!((&result["overcharge"], &result["documents"][0]["method"]), (&json!({ "EUR": "12.00" }), &json!("ocr")));
    assert_eq!(
        place(&client, &result["exceptions"][0]["source_ids"][0]).await["excerpt"],
        "TON-1 Toner 12 46.00 552.00"
    );
}

#[tokio::test]
async fn a_turkish_scan_is_verified_only_by_an_engine_that_has_its_letters() {
    let (_stack, client) = start().await;
    let turkish = printed(12).replace("Invoice number", "Fatura No").replace("VAT", "KDV");
    client.put_invoice("fatura.png", scan(VOUCH, &turkish, 0).await).await;
    let job_id = client.submit(&reconciliation(&["fatura.png"])).await;
    let is_textract = Stack::external().is_some();
    client.settled(&job_id, if is_textract { "waiting_for_review" } else { "completed" }).await;
    assert_eq!(
        client.result(&job_id).await["documents"][0]["problems"].to_string().contains("Textract cannot read"),
        is_textract
    );
}

#[tokio::test]
async fn an_archive_is_unpacked_and_the_xml_and_pdf_of_one_invoice_count_once() {
    let (_stack, client) = start().await;
    let inner = zip(&[("2.xml", overbilled(2).as_bytes()), ("2.html", b"<html>"), ("style.xslt", b"<xsl:stylesheet>")]);
    let files: [(&str, &[u8]); 4] = [
        ("march/1.pdf", &pdf(&[&printed(1)], None)),
        ("march/1.xml", &overbilled(1).into_bytes()),
        ("in.zip", &inner),
        ("__MACOSX/._1", b"?"),
    ];
    client.put_invoice("portal.zip", zip(&files)).await;
    let result = client.reconcile(&["portal.zip"]).await;
    assert_eq!(
        column(&result["documents"], "document_id"),
        ["portal.zip/in.zip/2.xml", "portal.zip/march/1.pdf", "portal.zip/march/1.xml"]
    );
    assert_eq!(
        (&result["overcharge"], column(&result["exceptions"], "rule")),
        (&json!({ "EUR": "3.00" }), vec!["price_above_agreed"; 2])
    );
    assert!(text(&place(&client, &result["exceptions"][0]["source_ids"][0]).await["excerpt"]).contains("TON-1"));
}

#[tokio::test]
async fn workbooks_keep_codes_as_text_and_let_the_user_choose_the_price_column() {
    let (_stack, client) = start().await;
    client.put_invoice("invoice.xlsx", &include_bytes!("../files/invoice.xlsx")[..]).await;
    let request =
        json!({ "analysis_type": "invoice_catalog_reconciliation", "document_ids": ["invoice.xlsx", "prices"] });
    let catalogs: [&[u8]; 3] = [
        include_bytes!("../files/catalog.xlsx"),
        include_bytes!("../files/catalog.xls"),
        include_bytes!("../files/catalog.ods"),
    ];
    for catalog in catalogs {
        client.put("prices", "catalog", catalog).await.json(201);
        let failed = client.settled(&client.submit(&request).await, "failed").await;
        assert!(
            text(&failed["error"]["message"])
                .contains(r#"sheet "Prices", row 3: the price column is ambiguous: "Listenpreis", "Vertragspreis""#),
            "{failed}"
        );

        send(
            client
                .request("PUT".parse().unwrap(), "/documents/prices?kind=catalog&price_column=vertragspreis")
                .body(catalog),
        )
        .await
        .json(201);
        let job_id = client.submit(&request).await;
        client.settled(&job_id, "completed").await;
        let result = client.result(&job_id).await;
        assert_eq!(
            column(&result["documents"][0]["invoice"]["items"], "product_code"),
            ["TON-1", "00123", "1E5", "MAR-01"]
        );
        assert_eq!(column(&result["exceptions"], "amount"), ["2.00", "1.00"]);
        let row = place(&client, &result["exceptions"][1]["source_ids"][1]).await;
        assert_eq!(
            (&row["page"], &row["line"], text(&row["excerpt"])),
            (&json!(2), &json!(5), "00123,Clips,1.3,1.1250,EUR")
        );
        client.forget(&client.recall("task=column_mapping").await[0]).await;
    }
}

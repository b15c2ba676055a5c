use futures::future::join_all;
use serde_json::json;
use vouch_tests::{client::column, fixtures::overbilled};

use crate::start;

#[tokio::test]
async fn a_copy_is_flagged_and_the_same_file_again_is_not() {
    let (_stack, client) = start().await;
    client.put_invoice("original.xml", overbilled(5)).await;
    client.put_invoice("copy.xml", overbilled(5)).await;
    for (invoice, rule) in [("original.xml", "price_above_agreed"), ("copy.xml", "duplicate_invoice")].repeat(2) {
        assert_eq!(column(&client.reconcile(&[invoice]).await["exceptions"], "rule"), [rule]);
    }
    let both = client.reconcile(&["copy.xml", "original.xml"]).await;
    assert_eq!(column(&both["exceptions"], "rule"), ["duplicate_invoice", "price_above_agreed"]);
    assert_eq!(both["overcharge"], json!({ "EUR": "5.00" }));
}

#[tokio::test]
async fn another_invoice_under_an_old_name_leaves_the_first_one_known() {
    let (_stack, client) = start().await;
    for serial in [1, 2] {
        client.put_invoice("invoice.xml", overbilled(serial)).await;
        assert_eq!(column(&client.reconcile(&["invoice.xml"]).await["exceptions"], "rule"), ["price_above_agreed"]);
    }
    client.put_invoice("resent.xml", overbilled(1)).await;
    assert_eq!(column(&client.reconcile(&["resent.xml"]).await["exceptions"], "rule"), ["duplicate_invoice"]);
}

#[tokio::test]
async fn of_racing_copies_exactly_one_is_the_original() {
    let (_stack, client) = start().await;
    let ids = ["a.xml", "b.xml", "c.xml", "d.xml", "e.xml", "f.xml"];
    join_all(ids.map(|id| client.put_invoice(id, overbilled(9)))).await;
    let results = join_all(ids.iter().map(|id| client.reconcile(std::slice::from_ref(id)))).await;
    let mut rules: Vec<_> = results.iter().flat_map(|result| column(&result["exceptions"], "rule")).collect();
    rules.sort();
    assert_eq!(rules, [["duplicate_invoice"; 5].as_slice(), &["price_above_agreed"]].concat());
}

use std::collections::BTreeMap;

use serde_json::{Value, json};
use vouch_core::clock::{Entropy, SeededEntropy};
use vouch_tests::{
    client::{Client, column, encode, text},
    fixtures::{invoice, overbilled},
};

use crate::start;

const SUPPLIERS: [(&str, &str); 3] = [("Alder Tools", "EUR"), ("Alder Paper", "EUR"), ("Birch Inc", "USD")];
/// With the group and the agreed price.
const PRODUCTS: [(&str, &str, i64); 2] = [("TON-1", "Ink", 45), ("PAP-2", "Paper", 4)];

struct Bought {
    supplier: usize,
    product: usize,
    month: u8,
    quantity: i64,
    price: i64,
    is_credit: bool,
}

impl Bought {
    fn xml(&self, number: &str) -> String {
        let ((supplier, currency), (code, ..)) = (SUPPLIERS[self.supplier], PRODUCTS[self.product]);
        (invoice(number, self.quantity as u32, self.price as u32).replace("Nordwind Office", supplier))
            .replace("EUR", currency)
            .replace("TON-1", code)
            .replace("2026-03-02", &format!("2026-{:02}-15", self.month))
            .replace(">380<", if self.is_credit { ">381<" } else { ">380<" })
    }

    /// Spend and overcharge, in whole units.
    fn sums(&self) -> [i64; 2] {
        let excess = (self.price - PRODUCTS[self.product].2).max(0);
        if self.is_credit {
            [-self.quantity * self.price, 0]
        } else {
            [self.quantity * self.price, self.quantity * excess]
        }
    }
}

async fn check(client: &Client, invoices: impl IntoIterator<Item = String>) {
    let ids: Vec<String> = invoices.into_iter().chain(["prices.csv".into()]).collect();
    client.complete(&json!({ "analysis_type": "invoice_catalog_reconciliation", "document_ids": ids })).await;
}

/// Checks forty invoices in overlapping jobs, with a copy and a later correction. Returns those that count.
async fn generate(client: &Client) -> Vec<Bought> {
    let dice = SeededEntropy::new(7);
    let roll = |sides: u8| u8::from_str_radix(&dice.hex(1), 16).unwrap() % sides;
    let rows = SUPPLIERS.iter().flat_map(|(name, currency)| {
        PRODUCTS.map(|(code, group, price)| format!("{name},{code},{group},{price},{currency}\n"))
    });
    client
        .put(
            "prices.csv",
            "catalog",
            rows.fold("supplier,code,product group,price,currency\n".to_owned(), |all, row| all + &row),
        )
        .await
        .json(201);
    let mut bought = Vec::new();
    for serial in 0..40 {
        let product = usize::from(roll(2));
        let price = PRODUCTS[product].2 + i64::from(roll(4)) - 1;
        bought.push(Bought {
            supplier: roll(3).into(),
            product,
            month: 1 + roll(6),
            quantity: serial + 1,
            price,
            is_credit: roll(5) == 0,
        });
    }
    bought[0].is_credit = false;
    let name = |serial: usize| format!("{serial}.xml");
    for (serial, one) in bought.iter().enumerate() {
        client.put_invoice(&name(serial), one.xml(&format!("N-{serial}"))).await;
    }
    client.put_invoice("copy.xml", bought[1].xml("N-1")).await;
    bought[0].quantity = 100;
    client.put_invoice("corrected.xml", bought[0].xml("N-0").replace(">380<", ">384<")).await;
    check(client, (0..25).map(name)).await;
    check(client, ["corrected.xml".into(), "copy.xml".into()]).await;
    check(client, (15..40).chain([0]).map(name)).await;
    bought
}

fn figures(rows: &Value, names: &[&str]) -> BTreeMap<String, [i64; 2]> {
    let whole = |amount: &Value| text(amount).strip_suffix(".00").unwrap().parse().unwrap();
    let key =
        |row: &Value| names.iter().chain(&["currency"]).map(|name| text(&row[name])).collect::<Vec<_>>().join(" ");
    rows.as_array().unwrap().iter().map(|row| (key(row), [whole(&row["spend"]), whole(&row["overcharge"])])).collect()
}

fn expected<'a>(
    bought: impl IntoIterator<Item = &'a Bought>,
    name: impl Fn(&Bought) -> String,
) -> BTreeMap<String, [i64; 2]> {
    let mut sums = BTreeMap::<String, [i64; 2]>::new();
    for one in bought {
        let sum = sums.entry(format!("{} {}", name(one), SUPPLIERS[one.supplier].1).trim().into()).or_default();
        *sum = [0, 1].map(|at| sum[at] + one.sums()[at]);
    }
    sums
}

#[tokio::test]
async fn a_correction_replaces_its_original_whichever_was_checked_first() {
    for order in [["original.xml", "corrected.xml"], ["corrected.xml", "original.xml"]] {
        let (_stack, client) = start().await;
        client.put_invoice("original.xml", invoice("N-1", 2, 45)).await;
        client.put_invoice("corrected.xml", invoice("N-1", 3, 45).replace(">380<", ">384<")).await;
        for id in order {
            client.reconcile(&[id]).await;
        }
        let spend = client.get("/spend").await.json(200);
        assert_eq!((column(&spend["totals"], "spend"), &spend["jobs"]), (vec!["135.00"], &json!(1)), "{order:?}");
    }
}

#[tokio::test]
async fn spend_equals_an_independent_sum() {
    let (_stack, client) = start().await;
    let bought = generate(&client).await;
    let (supplier, all) = (|one: &Bought| SUPPLIERS[one.supplier].0.to_owned(), client.spend(json!(null)).await);
    let totals = expected(&bought, |_| String::new());
    assert_eq!((figures(&all["totals"], &[]), &all["converted"]), (totals.clone(), &json!(null)));
    assert_eq!(figures(&all["suppliers"], &["supplier"]), expected(&bought, supplier));
    assert_eq!(
        figures(&all["products"], &["supplier", "product"]),
        expected(&bought, |one| format!("{} {}", supplier(one), PRODUCTS[one.product].0))
    );
    assert_eq!(figures(&all["periods"], &["period"]), expected(&bought, |one| format!("2026-{:02}", one.month)));
    client.get(&format!("/sources?id={}", encode(text(&all["products"][0]["source_ids"][0])))).await.json(200);

    let part = client.get("/spend?supplier=birch&product_group=INK&period=2026-Q2").await.json(200);
    let chosen = bought.iter().filter(|one| one.supplier == 2 && one.product == 0 && one.month > 3);
    assert_eq!(
        (figures(&part["suppliers"], &["supplier"]), text(&part["selection"]["supplier"])),
        (expected(chosen, supplier), "Birch Inc")
    );
    let vague = client.get("/spend?supplier=Alder").await.json(200);
    assert_eq!((&vague["candidates"], &vague["totals"]), (&json!(["Alder Paper", "Alder Tools"]), &json!([])));

    client.remember("report_currency", json!({ "currency": "eur" })).await;
    let unconverted = client.get("/spend").await.json(200)["converted"].take();
    assert_eq!(
        (text(&unconverted["spend"]), &unconverted["without_rate"]),
        (&*format!("{}.00", totals["EUR"][0]), &json!(["USD"]))
    );
    client.remember("exchange_rate", json!({ "from": "EUR", "to": "USD", "rate": "0.5" })).await;
    client.remember("approved_product_groups", json!({ "groups": ["paper"] })).await;
    for (rates, factor, applied) in [(json!({}), 2, 3), (json!({ "USD": "3" }), 3, 2)] {
        let converted = client.spend(json!({ "rates": rates })).await;
        assert_eq!(converted["converted"]["spend"], format!("{}.00", totals["EUR"][0] + factor * totals["USD"][0]));
        assert_eq!(column(&converted["applied"], "summary").len(), applied);
        assert!(text(&converted["warnings"][0]).contains("\"Ink\", which is not approved"));
    }
}

#[tokio::test]
async fn a_sum_is_history_once_another_job_has_completed() {
    let (_stack, client) = start().await;
    for serial in [1, 2] {
        client.put_invoice(&format!("{serial}.xml"), overbilled(serial)).await;
    }
    client.reconcile(&["1.xml"]).await;
    client.remember("scope", json!({ "name": "Office", "supplier": "Nordwind", "period": "2026" })).await;
    let result = client.spend(json!({ "scope": "office" })).await;
    assert!(
        text(&result["summary"]["text"])
            .contains("from Nordwind Office, dated 2026-01-01 to 2026-12-31, the spend is 46.00 EUR")
    );
    let is_stale = async || client.recall("task=supplier_spend_analysis").await[0]["stale"].take();
    assert_eq!(is_stale().await, false);
    client.reconcile(&["2.xml"]).await;
    assert_eq!(is_stale().await, true);

    client.forget(&client.recall("task=invoice_catalog_reconciliation").await[0]).await;
    let listed = client
        .complete(&json!({ "analysis_type": "supplier_spend_analysis", "document_ids": ["1.xml", "2.xml"] }))
        .await;
    assert_eq!((text(&listed["totals"][0]["spend"]), &text(&listed["warnings"][0])[..5]), ("46.00", "2.xml"));
    let request =
        json!({ "analysis_type": "supplier_spend_analysis", "document_ids": [], "parameters": { "scope": "none" } });
    assert!(client.post("/analyses", &request).await.problem(422).contains("no scope"));
}

//! The console in a browser, on its own server or on the one at `VOUCH_TEST_URL`.

mod browser;

use serde_json::json;
use vouch_tests::{
    client::{Client, column},
    files::{pdf, printed},
    fixtures::{CATALOG, CONTRACT, MALFORMED, overbilled},
    server::{Installation, Stack},
};

use crate::browser::{Browser, ENTER, ESCAPE};

const VOUCH: &str = env!("CARGO_BIN_EXE_vouch");
const DROP: &str = "const files = new DataTransfer();
    for (const [name, content] of arguments[1]) files.items.add(new File([content], name));
    document.querySelector(arguments[0]).dispatchEvent(new DragEvent('drop', { dataTransfer: files }));";

async fn sign_in(browser: &Browser, client: &Client) {
    browser.enter("[name=key]", &format!("{}{ENTER}", client.key)).await;
    browser.see("header", "Sign out").await;
}

#[tokio::test]
async fn a_newcomer_uploads_reviews_corrects_and_exports() {
    let (stack, browser, files) = (Stack::start(VOUCH).await, Browser::start().await, Installation::new(VOUCH));
    let admin = stack.workspace();
    browser.open(&format!("{}/console", admin.base)).await;
    browser.enter("[name=key]", &format!("wrong{ENTER}")).await;
    browser.see("[role=alert]", "unknown or revoked").await;
    browser.screenshot("sign-in").await;
    sign_in(&browser, &admin).await;
    for (page, words) in [
        ("Review queue", "Nothing waits"),
        ("Jobs", "No job"),
        ("Spend", "No checked"),
        ("Memory", "Nothing is"),
        ("Dead letters", "No job"),
    ] {
        browser.click("nav a", page).await;
        browser.see(".empty", words).await;
    }

    browser.click("nav a", "Check invoices").await;
    browser.click("button", "Start the check").await;
    browser.see("[role=alert]", "at least one invoice").await;
    // Its quantity is misprinted, so its line does not add up. The padding takes it past what a gateway passes.
    let mut misprinted = pdf(&[&printed(7).replace("Toner\t7", "Toner\t1")], None);
    misprinted.resize(4 << 20, b' ');
    files.write("misprinted.pdf", misprinted);
    browser.choose_file("[name=invoice]", &files.path("misprinted.pdf")).await;
    let hostile = overbilled(2).replace("Nordwind Office", "&lt;img src=x onerror=alert(1)>");
    browser
        .run(
            DROP,
            json!([".zone.invoice", [["a.xml", overbilled(3)], ["letter.xml", MALFORMED], ["hostile.xml", hostile]]]),
        )
        .await;
    browser.run(DROP, json!([".zone.catalog", [["catalog.csv", CATALOG]]])).await;
    browser.run(DROP, json!([".zone.contract", [["contract.json", CONTRACT]]])).await;
    browser.see(".zone.invoice", "4 files").await;
    browser.screenshot("upload").await;
    browser.click("button", "Start the check").await;
    browser.see(".badge", "Waiting for review").await;
    browser.see("td", "<img src=x").await;

    browser.click("button", "Sign out").await;
    sign_in(&browser, &admin.with_role("reviewer").await).await;
    browser.click("nav a", "Review queue").await;
    browser.see("td", "386.40 EUR").await;
    browser.screenshot("queue").await;
    assert_eq!(
        browser.run("return document.querySelector('nav').textContent.includes('Check invoices')", json!([])).await,
        false
    );
    browser.click("a.button", "Review").await;
    browser.see(".wrong", "≠ 46.00").await;
    browser.click("[name='items[0].quantity']", "").await;
    for (selector, words) in [(".picture .box", ""), (".quote", "TON-1,Toner,50.00"), (".quote", "discount percent")] {
        browser.see(selector, words).await;
    }
    browser.screenshot("review-before").await;
    browser.enter("[name='items[0].quantity']", "seven").await;
    browser.see("[role=alert]", "is not a number").await;
    browser.enter("[name='items[0].quantity']", "7").await;
    browser.see(".notice.good", "add up").await;
    browser.screenshot("review").await;
    browser.press(ESCAPE).await;
    browser.press("a").await;
    browser.see("h1", "letter.xml").await;
    browser.see(".sheet pre", "<ID>7").await;
    browser.screenshot("review-unreadable").await;
    browser.press("r").await;

    browser.see(".lead", "Overcharged by 10.00 EUR on 2 of 4 invoices").await;
    browser.see("td", "379.40 EUR").await;
    browser.screenshot("job").await;
    browser.click("button", "Excel").await;
    assert!(browser.downloaded("xlsx").await.starts_with(b"PK"));
    browser.click("nav a", "Findings").await;
    browser.click("td button", "Open").await;
    browser.click("option[value=waived]:is(dialog *)", "").await;
    browser.click("dialog button", "Save").await;
    browser.see("td", "Waived by reviewer").await;
    browser.screenshot("findings").await;
    browser.click("button", "Dispute statement").await;
    browser.click("dialog button", "Download").await;
    assert!(String::from_utf8(browser.downloaded("html").await).unwrap().contains("They bill 3.00 EUR more"));
    for (tab, words) in
        [("Causes", "1 finding"), ("Checkpoints", "Compose summary"), ("Time and cost", "reviewed by reviewer")]
    {
        browser.click("nav a", tab).await;
        browser.see("td", words).await;
    }
    browser.screenshot("timeline").await;

    browser.click("nav a", "Spend").await;
    browser.see(".lead", "552.00 EUR spent, and 10.00 EUR overcharged").await;
    browser.see(".bar.overcharge", "").await;
    browser.screenshot("spend").await;
    let record =
        admin.remember("product_match", json!({ "supplier": "Beta", "description": "Ink", "product_code": "A" })).await;
    browser.click("nav a", "Memory").await;
    browser.see("td", "is the product A").await;
    browser.screenshot("memory").await;
    browser.enter("[type=search]", &format!("ink{ENTER}")).await;
    browser.click("tr:only-child button", "Correct").await;
    browser.enter("dialog [name=product_code]", &format!("B{ENTER}")).await;
    browser.see("td", "is the product B").await;
    browser.click("td button", "Delete").await;
    browser.click("dialog button", "Delete").await;
    browser.see(".empty", "No record fits").await;
    assert!(!column(&admin.recall("").await.into(), "id").contains(&record["id"].as_str().unwrap()));
    assert_eq!(browser.quit().await, [] as [serde_json::Value; 0]);
}

#[tokio::test]
async fn a_dead_letter_is_run_again_from_the_console() {
    let (vouch, browser) = (vouch_tests::embedded::InProcess::start().await, Browser::start().await);
    vouch.trace.lock().unwrap().outage = Some(("match_catalog", 7));
    vouch.client.put_invoice("a.xml", overbilled(3)).await;
    vouch.hurry(&vouch.client.submit(&vouch_tests::client::reconciliation(&["a.xml"])).await, "failed").await;
    browser.open(&format!("{}/console#/dead-letters", vouch.client.base)).await;
    sign_in(&browser, &vouch.client).await;
    browser.click("td button", "Run again").await;
    browser.see(".lead", "Overcharged by 3.00 EUR").await;
    assert_eq!(browser.quit().await, [] as [serde_json::Value; 0]);
}

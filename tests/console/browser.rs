//! Headless Chromium, through as much of WebDriver as the tests need. It can resolve no name, and so stays on loopback.

use std::{
    env, fs,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use tempfile::TempDir;
use vouch_tests::{client::text, eventually, server::Process};

const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";
pub const ENTER: &str = "\u{e007}";
pub const ESCAPE: &str = "\u{e00c}";
const SELECT_ALL: &str = "\u{e009}a\u{e000}";

pub struct Browser {
    http: reqwest::Client,
    session: String,
    _driver: Process,
    folder: TempDir,
}

impl Browser {
    pub async fn start() -> Browser {
        let folder = TempDir::new().unwrap();
        let started =
            Command::new("chromedriver").arg("--port=0").env("TMPDIR", folder.path()).stdout(Stdio::piped()).spawn();
        let mut driver = Process(started.expect("chromedriver is installed: scripts/chromium does that"));
        let mut lines = BufReader::new(driver.0.stdout.as_mut().unwrap()).lines().map_while(Result::ok);
        let port = lines
            .find_map(|line| Some(line.split_once("successfully on port ")?.1.trim_end_matches('.').to_owned()))
            .unwrap();
        let flags = "--headless --no-sandbox --disable-gpu --disable-quic --no-first-run --disable-background-networking \
            --disable-component-update --disable-sync --no-proxy-server --disable-dev-shm-usage --window-size=1400,1040 --remote-debugging-pipe";
        let args: Vec<&str> =
            flags.split_whitespace().chain(["--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1"]).collect();
        let options = json!({ "args": args, "prefs": { "download.default_directory": folder.path(), "profile.default_content_setting_values.automatic_downloads": 1 } });
        let http = reqwest::Client::builder().no_proxy().build().unwrap();
        let mut browser =
            Browser { http, session: format!("http://127.0.0.1:{port}/session"), _driver: driver, folder };
        let wanted = json!({ "capabilities": { "alwaysMatch": { "goog:chromeOptions": options, "goog:loggingPrefs": { "browser": "SEVERE" } } } });
        browser.session += &format!("/{}", text(&browser.post("", wanted).await.unwrap()["sessionId"]));
        browser
    }

    async fn post(&self, path: &str, body: Value) -> Result<Value, Value> {
        let response = self.http.post(format!("{}{path}", self.session)).json(&body).send().await.unwrap();
        let (is_done, mut answer) = (response.status().is_success(), response.json::<Value>().await.unwrap());
        if is_done { Ok(answer["value"].take()) } else { Err(answer) }
    }

    pub async fn open(&self, url: &str) {
        self.post("/url", json!({ "url": url })).await.unwrap();
    }

    pub async fn run(&self, script: &str, args: Value) -> Value {
        self.post("/execute/sync", json!({ "script": script, "args": args })).await.unwrap()
    }

    /// Waits for the first element that fits `selector` and holds `words`, and does something to it.
    async fn act(&self, selector: &str, words: &str, action: &str, body: Value) {
        let find = "return [...document.querySelectorAll(arguments[0])].find(one => one.textContent.includes(arguments[1]) && !one.disabled)";
        let attempt = async || {
            let element = self.run(find, json!([selector, words])).await[ELEMENT].as_str()?.to_owned();
            if action.is_empty() {
                Some(Value::Null)
            } else {
                self.post(&format!("/element/{element}/{action}"), body.clone()).await.ok()
            }
        };
        eventually(&format!("{selector} with {words:?}"), attempt).await;
    }

    pub async fn see(&self, selector: &str, words: &str) {
        self.act(selector, words, "", json!({})).await;
    }

    pub async fn click(&self, selector: &str, words: &str) {
        self.act(selector, words, "click", json!({})).await;
    }

    /// Replaces what the input holds.
    pub async fn enter(&self, selector: &str, keys: &str) {
        self.act(selector, "", "value", json!({ "text": format!("{SELECT_ALL}{keys}") })).await;
    }

    pub async fn choose_file(&self, selector: &str, file: &Path) {
        self.act(selector, "", "value", json!({ "text": file })).await;
    }

    pub async fn press(&self, key: &str) {
        let actions = ["keyDown", "keyUp"].map(|kind| json!({ "type": kind, "value": key }));
        self.post("/actions", json!({ "actions": [{ "type": "key", "id": "keyboard", "actions": actions }] }))
            .await
            .unwrap();
    }

    pub async fn downloaded(&self, extension: &str) -> Vec<u8> {
        let files = || fs::read_dir(&self.folder).unwrap().flatten().map(|entry| entry.path());
        let is_done = |file: &PathBuf| file.extension().is_some_and(|own| own == extension);
        eventually("the download", async || fs::read(files().find(is_done)?).ok().filter(|content| !content.is_empty()))
            .await
    }

    /// Into the folder that `VOUCH_SCREENSHOTS` names, if it names one.
    pub async fn screenshot(&self, name: &str) {
        let Some(folder) = env::var_os("VOUCH_SCREENSHOTS") else { return };
        let shot: Value =
            self.http.get(format!("{}/screenshot", self.session)).send().await.unwrap().json().await.unwrap();
        fs::write(
            Path::new(&folder).join(format!("{name}.png")),
            BASE64_STANDARD.decode(text(&shot["value"])).unwrap(),
        )
        .unwrap();
    }

    /// Ends the browser. Returns its script errors and what the content security policy refused.
    pub async fn quit(self) -> Vec<Value> {
        let log = self.post("/se/log", json!({ "type": "browser" })).await.unwrap();
        self.http.delete(&self.session).send().await.unwrap();
        log.as_array().unwrap().iter().filter(|entry| entry["source"] != "network").cloned().collect()
    }
}

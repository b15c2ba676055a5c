//! The `vouch` binary on a data folder of its own, and the stack that black-box tests talk to.

use std::{
    env,
    fs::{self, File},
    net::TcpListener,
    path::{Path, PathBuf},
    process::{Child, Command},
};

use serde_json::{Value, json};
use tempfile::TempDir;
use vouch_core::clock::{Entropy, SystemEntropy};

use crate::{
    client::{Client, column, send},
    eventually,
};

pub struct Installation {
    binary: PathBuf,
    folder: TempDir,
    pub environment: Vec<(&'static str, String)>,
}

/// Killed when dropped.
pub struct Process(pub Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub struct Server {
    pub process: Process,
    pub url: String,
    pub log: PathBuf,
}

impl Installation {
    pub fn new(binary: &str) -> Self {
        Self { binary: binary.into(), folder: TempDir::new().unwrap(), environment: Vec::new() }
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// `line` is split at spaces.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(&self.binary);
        command.args(line.split(' ')).current_dir(&self.folder).env_clear().env("VOUCH_DATA", self.path("data"));
        command.envs(env::var_os("PATH").map(|path| ("PATH", path))).envs(self.environment.clone());
        command
    }

    pub fn admin_key(&self, workspace: &str) -> String {
        output_line(self.command(&format!("keys create --workspace {workspace} --role admin")))
    }

    pub async fn serve(&self, options: &str) -> Server {
        let log = self.path(format!("server-{}.log", SystemEntropy.hex(4)));
        let mut command = self.command(format!("serve --listen 127.0.0.1:0 {options}").trim());
        let mut process = Process(command.stderr(File::create(&log).unwrap()).spawn().unwrap());
        let url = eventually("the server listens", async || {
            let text = fs::read_to_string(&log).unwrap();
            assert!(process.0.try_wait().unwrap().is_none(), "the server ended: {text}");
            let mut lines = text.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
            lines.find_map(|line| Some(line["url"].as_str()?.to_owned()))
        })
        .await;
        Server { process, url, log }
    }
}

fn output_line(mut command: Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

pub enum Stack {
    Own {
        server: Server,
        installation: Installation,
    },
    /// At `VOUCH_TEST_URL`. `VOUCH_TEST_KEY_COMMAND WORKSPACE` prints a new admin key.
    External {
        url: String,
        key_command: String,
    },
}

impl Stack {
    pub fn external() -> Option<Self> {
        let url = env::var("VOUCH_TEST_URL").ok()?;
        Some(Self::External { url, key_command: env::var("VOUCH_TEST_KEY_COMMAND").expect("VOUCH_TEST_KEY_COMMAND") })
    }

    pub async fn start(binary: &str) -> Self {
        Self::start_with(binary, Vec::new()).await
    }

    /// An external stack must have been deployed with the like of `environment`.
    pub async fn start_with(binary: &str, environment: Vec<(&'static str, String)>) -> Self {
        if let Some(external) = Self::external() {
            return external;
        }
        let installation = Installation { environment, ..Installation::new(binary) };
        Self::Own { server: installation.serve("--allow-private-webhooks").await, installation }
    }

    /// Every line that the server or any function has logged.
    pub async fn log(&self) -> String {
        if let Self::Own { server, .. } = self {
            return fs::read_to_string(&server.log).unwrap();
        }
        let (mut lines, groups) = (String::new(), cloudwatch_logs("DescribeLogGroups", json!({})).await);
        for group in column(&groups["logGroups"], "logGroupName") {
            let mut request = json!({ "logGroupName": group });
            loop {
                let page = cloudwatch_logs("FilterLogEvents", request.clone()).await;
                lines.extend(column(&page["events"], "message").into_iter().flat_map(|line| [line, "\n"]));
                if !page["nextToken"].is_string() {
                    break;
                }
                request["nextToken"] = page["nextToken"].clone();
            }
        }
        lines
    }

    /// An admin of a new, empty workspace.
    pub fn workspace(&self) -> Client {
        let name = format!("test_{}", SystemEntropy.hex(6));
        match self {
            Self::Own { server, installation } => Client::new(&server.url, &installation.admin_key(&name)),
            Self::External { url, key_command } => {
                let mut command = Command::new("sh");
                command.args(["-c", &format!("{key_command} {name}")]);
                Client::new(url, &output_line(command))
            }
        }
    }
}

/// Returns the port: that of the address in `variable` for a stack that was deployed with it, and else any.
pub(crate) fn serve_for_all_tests(variable: &str, router: axum::Router) -> u16 {
    let named = env::var("VOUCH_TEST_URL").map(|_| env::var(variable).expect(variable));
    let listener =
        TcpListener::bind(("127.0.0.1", named.map_or(0, |url| reqwest::Url::parse(&url).unwrap().port().unwrap())))
            .unwrap();
    listener.set_nonblocking(true).unwrap();
    let port = listener.local_addr().unwrap().port();
    // Each test's own runtime ends with the test.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    std::thread::spawn(move || {
        runtime.block_on(async { axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), router).await })
    });
    port
}

async fn cloudwatch_logs(action: &str, body: Value) -> Value {
    let signature =
        "AWS4-HMAC-SHA256 Credential=test/20260101/us-east-1/logs/aws4_request, SignedHeaders=host, Signature=0";
    let request =
        (Client::new("", "").http.post(env::var("AWS_ENDPOINT_URL").unwrap()).header("authorization", signature))
            .header("x-amz-target", format!("Logs_20140328.{action}"))
            .header("content-type", "application/x-amz-json-1.1");
    send(request.body(body.to_string())).await.json(200)
}

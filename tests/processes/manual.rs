//! Runs the manual's `sh` blocks. A `shell` block needs AWS, a model or a build, so only its `vouch` options are checked.

use std::{env, fs, path::Path, process::Command};

use vouch_tests::{client::text, server::Installation};

use crate::run_json;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
const BINARY: &str = env!("CARGO_BIN_EXE_vouch");

/// Findings and reviews are results. Servers get a free port, and end with the script.
const PRELUDE: &str = r#"
set -e
trap 'kill $(jobs -p) 2>/dev/null || true' EXIT
vouch() {
  if [ "$1" = serve ]; then exec "$BINARY" "$@" --listen "127.0.0.1:$PORT"; fi
  "$BINARY" "$@" || { status=$?; [ $status = 1 ] || [ $status = 3 ]; }
}
curl() { command curl --fail --noproxy '*' --retry 30 --retry-connrefused --retry-delay 1 "$@"; }
"#;

fn blocks(page: &str, language: &str) -> String {
    page.split(&format!("```{language}\n")).skip(1).map(|rest| rest.split("```").next().unwrap()).collect()
}

/// A copy of the examples with a completed job and one in review, and the ids that stand for the manual's capitals.
fn example() -> (Installation, Vec<(&'static str, String)>) {
    let vouch = Installation::new(BINARY);
    let sources = [format!("{ROOT}/examples/demo/."), format!("{ROOT}/examples/letter.txt")];
    assert!(Command::new("cp").arg("-r").args(sources).arg(vouch.path("")).status().unwrap().success());
    let result = run_json(vouch.command("reconcile invoices --catalog catalog.csv --contract contracts --json"), 1);
    let waiting = run_json(vouch.command("reconcile letter.txt --json"), 3);
    let record = run_json(vouch.command("memory set scope name=all --json"), 0);
    let ids = [
        ("WAITING_JOB", &waiting["job_id"]),
        ("JOB", &result["job_id"]),
        ("SESSION", &"ses_0123456789abcdef0123456789abcdef".into()),
        ("CAUSE", &result["causes"][0]["id"]),
        ("RECORD", &record["id"]),
    ];
    (vouch, ids.map(|(word, id)| (word, text(id).to_owned())).into())
}

fn check(path: &Path) -> usize {
    let page = fs::read_to_string(path).unwrap();
    let unrun = blocks(&page, "shell");
    let options = unrun.lines().filter(|line| line.starts_with("vouch ")).map(|line| line.split(" #").next().unwrap());
    let script = blocks(&page, "sh") + &options.map(|line| format!("{line} --help\n")).collect::<String>();
    if script.is_empty() {
        return 0;
    }
    let ((vouch, ids), port) =
        (example(), std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port());
    let script = ids.iter().fold(
        script.replace(":8080", ":$PORT").replace("https://example.com", "http://127.0.0.1:$PORT"),
        |script, (word, id)| script.replace(&format!(" {word}"), &format!(" {id}")),
    );
    let mut bash = Command::new("bash");
    bash.args(["-xc", &format!("{PRELUDE}{script}")]).current_dir(vouch.path("")).env_clear();
    bash.env("PATH", env::var_os("PATH").unwrap()).env("VOUCH_DATA", vouch.path("data"));
    let output = bash
        .env("VOUCH_ALLOW_PRIVATE_WEBHOOKS", "true")
        .env("BINARY", BINARY)
        .env("PORT", port.to_string())
        .output()
        .unwrap();
    assert!(output.status.success(), "{}: {}", path.display(), String::from_utf8_lossy(&output.stderr));
    script.lines().count()
}

#[test]
fn the_commands_in_the_manual_work() {
    let pages = fs::read_dir(format!("{ROOT}/docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = pages.filter(|path| path.extension().unwrap() == "md").chain([Path::new(ROOT).join("README.md")]);
    assert!(pages.map(|path| check(&path)).sum::<usize>() > 30);
}

#[test]
fn the_readme_shows_what_the_demo_prints() {
    let readme = fs::read_to_string(format!("{ROOT}/README.md")).unwrap();
    let (shown, (printed, _)) = (blocks(&readme, "text"), crate::run(Installation::new(BINARY).command("demo"), 0));
    assert!(shown.lines().count() > 5);
    assert!(shown.lines().all(|line| line == "…" || printed.lines().any(|own| own == line)), "{printed}");
}

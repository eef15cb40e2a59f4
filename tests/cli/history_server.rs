//! What a History Server's URL does when things go wrong, against stand-ins on loopback.
//! `python/tests` has Spark's real server.

use crate::desk::{in_tests, json, refusal, shufflesim};
use assert_cmd::Command;
use shufflesim_testing::nights::{Night, as_night};
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

const TOKEN: &str = "s3cr3t-t0ken";
const APP: &str = "/gateway/history/app-1/jobs/?token=s3cr3t-t0ken";
const LISTED: &str = r#"{"id":"app-1","attempts":[{"completed":true,"startTime":""}]}"#;

pub struct StandIn {
    pub url: String,
    pub requests: Arc<Mutex<Vec<String>>>,
}

pub fn response(status: &str, body: &[u8]) -> Vec<u8> {
    [format!("HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", body.len()).as_bytes(), body]
        .concat()
}

impl StandIn {
    /// An empty answer is one that never comes.
    pub fn start(answer: impl Fn(&str) -> Vec<u8> + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let this = Self { url: format!("http://{}", listener.local_addr().unwrap()), requests: Arc::default() };
        let requests = Arc::clone(&this.requests);
        std::thread::spawn(move || {
            let mut unanswered = Vec::new();
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
                let request = Vec::from_iter(lines).join("\n");
                let bytes = answer(request.split(' ').nth(1).unwrap());
                requests.lock().unwrap().push(request);
                stream.write_all(&bytes).unwrap();
                unanswered.extend(bytes.is_empty().then_some(stream));
            }
        });
        this
    }

    fn sound() -> Self {
        Self::start(|path| match path {
            "/gateway/api/v1/applications/app-1" => response("302 Found\r\nLocation: /moved", b""),
            "/moved" => response("200 OK", LISTED.as_bytes()),
            "/gateway/api/v1/applications/app-1/logs" => {
                response("200 OK", include_bytes!("../fixtures/event-logs/tiny.zstd"))
            }
            _ => response("404 Not Found", b""),
        })
    }

    fn inspect(&self, token_url: &str) -> Command {
        let mut command = shufflesim("inspect", format!("{}{APP}", self.url).as_ref());
        command.env("SHUFFLESIM_TOKEN", TOKEN).env("SHUFFLESIM_TOKEN_URL", token_url);
        command
    }

    fn tokens_seen(&self) -> usize {
        self.requests.lock().unwrap().iter().filter(|request| request.contains(TOKEN)).count()
    }
}

#[test]
fn the_token_goes_to_its_own_server_alone_and_loopback_takes_no_proxy() {
    let (own, other, proxy) = (StandIn::sound(), StandIn::sound(), StandIn::sound());
    for server in [&own, &other] {
        let mut command = server.inspect(&own.url);
        command
            .envs(["HTTP_PROXY", "http_proxy", "ALL_PROXY"].map(|name| (name, &proxy.url)))
            .env_remove("NO_PROXY")
            .env_remove("no_proxy");
        assert_eq!(json(&mut command)["outcome"], "success");
    }
    assert_eq!((own.tokens_seen(), other.tokens_seen(), proxy.requests.lock().unwrap().len()), (3, 0, 0));
    assert!(refusal(own.inspect("").env_remove("SHUFFLESIM_TOKEN_URL")).contains("set SHUFFLESIM_TOKEN_URL"));
}

#[test]
fn each_failure_names_its_cause_and_none_repeats_the_token() {
    let elsewhere = StandIn::sound();
    let redirect = format!("302 Found\r\nLocation: {}/login?token={TOKEN}", elsewhere.url);
    for (answer, cause) in [
        (response(&redirect, b""), "which is not followed"),
        (response("302 Found\r\nLocation: /again", b""), "in a circle"),
        (response("401 Unauthorized", TOKEN.as_bytes()), "refuses the token"),
        (response("404 Not Found", b""), "does not know app-1"),
        (response("503 Service Unavailable", b""), "503"),
        (response("200 OK", format!("\"{TOKEN}\"").as_bytes()), "login page"),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{".to_vec(), "broke off"),
        (Vec::new(), "timed out"),
    ] {
        let timeout_s = if answer.is_empty() { "0.2" } else { "60" };
        let server = StandIn::start(move |_| answer.clone());
        let said = refusal(server.inspect(&server.url).env("SHUFFLESIM_TIMEOUT", timeout_s));
        assert!(said.contains(cause) && !said.contains(TOKEN), "{cause}: {said}");
    }
    assert!(elsewhere.requests.lock().unwrap().is_empty());
}

#[test]
fn a_report_from_a_url_is_named_by_the_application_and_holds_no_token() {
    let (server, folder) = (StandIn::sound(), tempfile::tempdir().unwrap());
    shufflesim("tune", format!("{}{APP}", server.url).as_ref()).current_dir(&folder).assert().success();
    let report = std::fs::read_to_string(folder.path().join("output/app-1-tune/report.md")).unwrap();
    assert!(report.contains("/history/app-1") && !report.contains(TOKEN));
}

fn listing(applications: impl Iterator<Item = (u32, bool)>) -> Vec<u8> {
    let application = |(day, completed)| {
        let start = format!("2025-01-{day:02}T00:00:00.000GMT");
        serde_json::json!({ "id": format!("app-{day}"), "name": "paths", "attempts": [{ "completed": completed, "startTime": start }] })
    };
    response("200 OK", &serde_json::to_vec(&Vec::from_iter(applications.map(application))).unwrap())
}

/// The run of this day of January 2025, whole or up to its last task.
fn run_of(day: u32, is_whole: bool) -> Vec<u8> {
    let night = Night { name: "paths", id: &format!("app-{day}"), day: i64::from(day) - 517 };
    let text = as_night(&in_tests("corpus/oversized/crm-export/4g.eventlog.zstd"), &night);
    let end = if is_whole { text.len() } else { text.rfind("{\"Event\":\"SparkListenerTaskEnd").unwrap() };
    response("200 OK", &text.as_bytes()[..end])
}

fn fleet(server: &StandIn, out: &tempfile::TempDir) -> Command {
    let mut command = shufflesim("fleet", server.url.as_ref());
    command.arg("--check").arg("--out").arg(out.path());
    command
}

#[test]
fn a_passing_failure_is_tried_again_and_a_short_download_is_not_kept() {
    let (asked, out) = (AtomicU32::new(0), tempfile::tempdir().unwrap());
    let server = StandIn::start(move |path| match path {
        "/api/v1/applications/app-1/logs" => run_of(1, true),
        "/api/v1/applications/app-2/logs" => match asked.fetch_add(1, Relaxed) {
            0 => response("503 Service Unavailable", b""),
            nth => run_of(2, nth > 1),
        },
        _ => listing([(2, true), (1, true)].into_iter()),
    });
    let said = String::from_utf8(fleet(&server, &out).arg("-v").assert().code(5).get_output().stdout.clone()).unwrap();
    assert!(said.contains("without an end") && said.contains("1 not known"), "{said}");
    assert_eq!(json(&mut fleet(&server, &out))["jobs"][0]["runs"], 2);
}

#[test]
fn a_server_that_sends_no_log_is_given_up() {
    let server = StandIn::start(|path| match path.ends_with("/logs") {
        true => Vec::new(),
        false => listing((1..=28).map(|day| (day, true))),
    });
    let out = tempfile::tempdir().unwrap();
    fleet(&server, &out).env("SHUFFLESIM_TIMEOUT", "0.5").env("RAYON_NUM_THREADS", "2").assert().code(2);
    assert!(server.requests.lock().unwrap().len() < 14);
}

#[test]
fn a_limit_keeps_the_run_whose_driver_died_although_the_server_lists_it_last() {
    let server = StandIn::start(|path| match path.split('/').nth(4).and_then(|id| id[4..].parse().ok()) {
        Some(day) => run_of(day, day < 3),
        None => {
            listing([(2, true), (1, true), (3, false)].into_iter().take(if path.contains("limit") { 2 } else { 3 }))
        }
    });
    let out = tempfile::tempdir().unwrap();
    fleet(&server, &out).args(["--limit", "2"]).assert().code(3);
}

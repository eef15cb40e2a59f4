//! What a History Server's URL does when things go wrong, against stand-ins on loopback.
//! `python/tests` has Spark's real server.

use crate::desk::{json, refusal, shufflesim};
use assert_cmd::Command;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

const TOKEN: &str = "s3cr3t-t0ken";
const APP: &str = "/gateway/history/app-1/jobs/?token=s3cr3t-t0ken";
const LISTED: &str = r#"{"id":"app-1","attempts":[{"completed":true,"startTime":""}]}"#;

struct StandIn {
    url: String,
    requests: Arc<Mutex<Vec<String>>>,
}

fn response(status: &str, body: &[u8]) -> Vec<u8> {
    [format!("HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", body.len()).as_bytes(), body]
        .concat()
}

impl StandIn {
    /// An empty answer is one that never comes.
    fn start(answer: impl Fn(&str) -> Vec<u8> + Send + 'static) -> Self {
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
fn the_token_goes_to_its_own_server_alone_and_no_proxy_is_used() {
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

//! Work that may be long. Its answer is a stream of JSON lines: any number with `progress`, and
//! then one with `answer` or `problem`. A page that closes the stream stops the work.

use super::guard::QueuePlace;
use anyhow::Result;
use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use shufflesim::{Progress, Watch, text::plural};
use std::convert::Infallible;
use std::panic::AssertUnwindSafe;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};
use tokio::sync::mpsc;

const PROGRESS_INTERVAL: Duration = Duration::from_millis(150);

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Line<A> {
    Progress(String),
    Answer(A),
    Problem(String),
}

/// The page, as the work sees it.
pub struct Asker {
    lines: mpsc::UnboundedSender<Vec<u8>>,
    last_told: Mutex<Instant>,
    runs: AtomicU64,
    planned_runs: AtomicU64,
}

impl Asker {
    fn send<A: Serialize>(&self, line: &Line<A>) {
        let mut bytes = serde_json::to_vec(line).expect("answers have only text for keys");
        bytes.push(b'\n');
        // The page may have left.
        let _ = self.lines.send(bytes);
    }

    /// Says how far the work is, unless that was said a moment ago.
    pub fn tell(&self, progress: impl FnOnce() -> String) {
        if let Ok(mut last_told) = self.last_told.try_lock()
            && last_told.elapsed() > PROGRESS_INTERVAL
        {
            *last_told = Instant::now();
            self.send(&Line::<()>::Progress(progress()));
        }
    }

    pub fn has_left(&self) -> bool {
        self.lines.is_closed()
    }

    fn count_run(&self) {
        let runs = self.runs.fetch_add(1, Relaxed) + 1;
        self.tell(|| match self.planned_runs.load(Relaxed) {
            0 => plural(runs, "simulation"),
            planned => format!("{} of {planned} simulations", runs.min(planned)),
        });
    }
}

impl Watch for Asker {
    fn run_started(&self) {
        self.count_run();
    }

    fn stopped(&self) -> bool {
        self.has_left()
    }
}

impl Progress for Asker {
    fn planned(&self, runs: u64) {
        self.planned_runs.store(runs, Relaxed);
    }

    fn run_started(&self) {
        self.count_run();
    }

    fn stopped(&self) -> bool {
        self.has_left()
    }
}

/// Works on a thread of its own, so that neither a long run nor a panic stops the server.
pub fn answer<A: Serialize>(place: QueuePlace, work: impl FnOnce(&Asker) -> Result<A> + Send + 'static) -> Response {
    let (lines, mut heard) = mpsc::unbounded_channel();
    tokio::task::spawn_blocking(move || {
        let asker = Asker { lines, last_told: Instant::now().into(), runs: 0.into(), planned_runs: 0.into() };
        let line = match std::panic::catch_unwind(AssertUnwindSafe(|| work(&asker))) {
            Ok(Ok(answer)) => Line::Answer(answer),
            Ok(Err(error)) => Line::Problem(format!("{error:#}")),
            Err(_) => Line::Problem("shufflesim has a bug. The server's terminal says where.".into()),
        };
        drop(place);
        asker.send(&line);
    });
    let stream = futures_util::stream::poll_fn(move |context| {
        heard.poll_recv(context).map(|line| line.map(Ok::<_, Infallible>))
    });
    ([(header::CONTENT_TYPE, "application/x-ndjson")], Body::from_stream(stream)).into_response()
}

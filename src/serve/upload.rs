//! The files that the user opens in the page: a scenario, or the event logs of one job.

use super::RecentScenarios;
use super::work::Asker;
use anyhow::{Context, Result, bail, ensure};
use axum::body::Bytes;
use serde::Serialize;
use shufflesim::page::{self, LogDigest};
use shufflesim::{EventLog, ImportOptions, group_files, import, limits, text::quote};
use std::io::{self, Cursor, Read, Seek};

/// A browser takes seconds to lay out thousands of rows, and the worst come first.
const MOST_STAGES: usize = 200;
pub const MAX_BYTES: usize = 512 << 20;
/// A text with one of these is meant as a scenario, and its faults are the parser's to name.
const SCENARIO_MARKS: [&str; 4] = ["[[source]]", "[[step]]", "[conf]", "[cluster]"];

#[derive(Clone, Serialize)]
pub struct Opening {
    pub scenario: String,
    pub log: Option<LogDigest>,
}

impl Opening {
    pub fn of_logs(logs: &[EventLog], recent: &RecentScenarios) -> Result<Self> {
        let imported =
            import(logs, ImportOptions { most_events: Some(super::MAX_EVENTS), ..ImportOptions::default() })?;
        let digest = |latest| {
            let mut digest = page::digest(latest, &imported);
            digest.more_stages = digest.stages.len().checked_sub(MOST_STAGES).filter(|&more| more > 0);
            digest.stages.truncate(MOST_STAGES);
            digest
        };
        let latest = logs.iter().max_by_key(|log| log.last_ms);
        let (scenario, log) = rayon::join(|| recent.keep(imported.scenario.clone()), || latest.map(digest));
        Ok(Self { scenario, log })
    }
}

/// A file that tells how far it is read, and ends early when the page leaves.
struct WatchedFile<'a> {
    name: &'a str,
    bytes: Cursor<&'a [u8]>,
    asker: &'a Asker,
}

impl Read for WatchedFile<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let percent = 100 * self.bytes.position() / self.bytes.get_ref().len().max(1) as u64;
        self.asker.tell(|| format!("reading {}, {percent}%", self.name));
        if self.asker.has_left() { Ok(0) } else { self.bytes.read(out) }
    }
}

impl Seek for WatchedFile<'_> {
    fn seek(&mut self, to: io::SeekFrom) -> io::Result<u64> {
        self.bytes.seek(to)
    }
}

fn scenario_text(name: &str, bytes: &[u8]) -> Result<String> {
    let neither = || {
        format!(
            "{} is not a Spark event log, and not a scenario. An event log is the file that Spark writes under spark.eventLog.dir, or the History Server's download",
            quote(name)
        )
    };
    ensure!(bytes.len() as u64 <= limits::SCENARIO_BYTES, neither());
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    let is_meant =
        SCENARIO_MARKS.iter().any(|mark| text.contains(mark)) || shufflesim::Scenario::parse(&text, name).is_ok();
    ensure!(!malformed && is_meant, neither());
    Ok(text.into())
}

pub fn read(files: &[(String, Bytes)], recent: &RecentScenarios, asker: &Asker) -> Result<Opening> {
    if let [(name, bytes)] = files
        && !EventLog::is_in(bytes)
    {
        return Ok(Opening { scenario: scenario_text(name, bytes)?, log: None });
    }
    let groups = group_files(&Vec::from_iter(files.iter().map(|file| file.0.clone())));
    ensure!(groups.len() <= limits::LOGS, "a job takes at most {} logs. Give only the latest ones", limits::LOGS);
    let mut logs = Vec::new();
    for (name, places) in groups {
        let names = Vec::from_iter(places.iter().map(|&at| files[at].0.clone()));
        let open = |nth: usize| Ok(WatchedFile { name: &name, bytes: Cursor::new(&files[places[nth]].1[..]), asker });
        logs.push(EventLog::read_files(&name, &names, open)?);
    }
    if asker.has_left() {
        bail!("cancelled");
    }
    asker.tell(|| "fitting the job to its log".into());
    Opening::of_logs(&logs, recent).context("cannot import")
}

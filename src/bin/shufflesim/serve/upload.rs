//! A file that the user opens in the page: a scenario, or an event log to make one from.

use anyhow::{Result, ensure};
use serde::Serialize;
use shufflesim::{EventLog, ImportOptions, import, is_event_log, limits, text::quote};

pub const MAX_BYTES: usize = 128 << 20;

#[derive(Serialize)]
pub struct Uploaded {
    scenario: String,
    notes: Vec<String>,
}

pub fn read(name: &str, bytes: &[u8]) -> Result<Uploaded> {
    // The log reader takes a path. No part of it comes from the request.
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, bytes)?;
    if is_event_log(file.path()) {
        return from_log(EventLog::read_as(file.path(), name)?);
    }
    let neither = || format!("{} is neither a scenario nor a Spark event log", quote(name));
    ensure!(bytes.len() as u64 <= limits::SCENARIO_BYTES, neither());
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    ensure!(!malformed && !text.contains('\0'), neither());
    Ok(Uploaded { scenario: text.into(), notes: Vec::new() })
}

fn from_log(log: EventLog) -> Result<Uploaded> {
    let options = ImportOptions { most_events: Some(super::MAX_EVENTS), ..ImportOptions::default() };
    let imported = import(std::slice::from_ref(&log), options)?;
    Ok(Uploaded { scenario: imported.scenario.to_toml(), notes: [log.warnings, imported.notes].concat() })
}

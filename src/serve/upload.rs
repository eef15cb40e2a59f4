//! A file that the user opens in the page: a scenario, or an event log to make one from.

use crate::import::{EventLog, ImportOptions, import, is_event_log};
use crate::limits;
use crate::units::quote;
use anyhow::{Result, anyhow, ensure};
use serde::Serialize;
use std::path::Path;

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
        let temporary = file.path().display().to_string();
        let renamed = |error: anyhow::Error| anyhow!(error.to_string().replace(&temporary, name));
        return from_log(file.path()).map_err(renamed);
    }
    let neither = || format!("{} is neither a scenario nor a Spark event log", quote(name));
    ensure!(bytes.len() as u64 <= limits::SCENARIO_BYTES, neither());
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    ensure!(!malformed && !text.contains('\0'), neither());
    Ok(Uploaded { scenario: text.into(), notes: Vec::new() })
}

fn from_log(path: &Path) -> Result<Uploaded> {
    let log = EventLog::read(path)?;
    let imported = import(&log, &ImportOptions::default())?;
    Ok(Uploaded { scenario: imported.toml, notes: [log.warnings, imported.notes].concat() })
}

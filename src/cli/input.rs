//! The arguments that name a scenario and change it.

use super::output;
use crate::limits;
use crate::scenario::Scenario;
use crate::units::{format_bytes, quote};
use anyhow::{Context, ensure};
use std::io::Read;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct ScenarioArgs {
    /// The scenario file
    pub file: PathBuf,
    #[command(flatten)]
    pub overlay: Overlay,
}

/// Changes laid over a scenario.
#[derive(clap::Args, Default)]
pub struct Overlay {
    /// Set a Spark setting, or a value of the scenario such as step.1.salt
    #[arg(long, short, value_name = "KEY=VALUE")]
    pub conf: Vec<String>,
}

impl Overlay {
    /// The changes as `Scenario::with` takes them.
    pub fn changes(&self) -> anyhow::Result<Vec<(String, String)>> {
        let split = |change: &String| {
            let (key, value) = change.split_once('=').with_context(|| {
                format!(
                    "--conf {} has no value. Write KEY=VALUE, as in spark.executor.memory=8g",
                    quote(change)
                )
            })?;
            Ok((key.trim().into(), value.trim().into()))
        };
        self.conf.iter().map(split).collect()
    }

    /// The scenario with the overlay applied. Its warnings go to standard error.
    pub fn apply(&self, scenario: &Scenario) -> anyhow::Result<Scenario> {
        let scenario = scenario.with(&self.changes()?)?;
        for warning in scenario.warnings() {
            output::warn(&format!("warning: {warning}"));
        }
        Ok(scenario)
    }
}

impl ScenarioArgs {
    /// The scenario with the overlay applied. Its warnings go to standard error.
    pub fn load(&self) -> anyhow::Result<Scenario> {
        self.overlay.apply(&read_scenario(&self.file)?)
    }
}

/// The file alone, without printing its warnings.
pub fn read_scenario(path: &Path) -> anyhow::Result<Scenario> {
    Ok(Scenario::parse(
        &read_text(path, limits::FILE_BYTES)?,
        &origin(path),
    )?)
}

/// What messages call the file.
pub fn origin(path: &Path) -> String {
    match path.to_str() {
        Some("-") => "standard input".into(),
        _ => path.display().to_string(),
    }
}

/// A text file, or standard input for `-`.
pub fn read_text(path: &Path, limit_bytes: u64) -> anyhow::Result<String> {
    let read = || -> std::io::Result<Vec<u8>> {
        let reader: Box<dyn Read> = match path.to_str() {
            Some("-") => Box::new(std::io::stdin()),
            _ => Box::new(std::fs::File::open(path)?),
        };
        let mut bytes = Vec::new();
        reader.take(limit_bytes + 1).read_to_end(&mut bytes)?;
        Ok(bytes)
    };
    let name = origin(path);
    let bytes = read().with_context(|| format!("cannot read {name}"))?;
    ensure!(
        bytes.len() as u64 <= limit_bytes,
        "{name} is larger than the limit of {} for such a file",
        format_bytes(limit_bytes)
    );
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(
        !malformed && !text.contains('\0'),
        "{name} is not UTF-8 text. Save it as UTF-8"
    );
    Ok(text.into_owned())
}

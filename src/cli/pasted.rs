//! Lays the files of `--settings` over a scenario, and says what they held.

use super::input::{origin, read_text};
use super::output;
use shufflesim::{Scenario, SettingsFile, SettingsRead, limits, text::one_line, with_settings};
use std::path::PathBuf;

/// `overridden` are the keys of `--conf`, which lies over them all.
pub fn apply(scenario: &Scenario, paths: &[PathBuf], overridden: &[&str]) -> anyhow::Result<Scenario> {
    let texts = paths.iter().map(|path| Ok((origin(path), read_text(path, limits::FILE_BYTES)?)));
    let texts = texts.collect::<anyhow::Result<Vec<_>>>()?;
    let files = Vec::from_iter(texts.iter().map(|(origin, text)| SettingsFile { origin, text }));
    Ok(with_settings(scenario, &files, overridden, |read| {
        output::warn(&listing(&read));
        read.warnings.iter().for_each(|warning| output::warn(&format!("warning: {warning}")));
    })?)
}

fn listing(SettingsRead { origin, settings, .. }: &SettingsRead) -> String {
    let pairs: Vec<String> = settings.iter().map(|it| one_line(&format!("{}={}", it.name, it.value))).collect();
    let width = pairs.iter().map(|pair| pair.chars().count()).filter(|width| *width <= 70).max().unwrap_or(0);
    let lines = pairs.iter().zip(settings).map(|(pair, it)| format!("\n  {pair:width$}  ({})", one_line(&it.source)));
    match lines.collect::<String>() {
        none if none.is_empty() => format!("note: nothing in {origin} changes the simulation"),
        lines => format!("note: read from {origin}:{lines}"),
    }
}

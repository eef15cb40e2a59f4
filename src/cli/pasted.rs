//! Lays the files of `--settings` over a scenario, and says what they held.

use super::input::{origin, read_text};
use super::output;
use crate::limits;
use crate::report::doc::one_line;
use crate::scenario::{Manager, Scenario};
use shufflesim_settings::{Applies, Context, Setting};
use std::path::PathBuf;

/// `overridden` are the keys of `--conf`, which lies over them all.
pub fn apply(mut scenario: Scenario, paths: &[PathBuf], overridden: &[&str]) -> anyhow::Result<Scenario> {
    let files = paths.iter().map(|path| Ok((origin(path), read_text(path, limits::FILE_BYTES)?)));
    let files = files.collect::<anyhow::Result<Vec<_>>>()?;
    let context = Context { overridden, has_others: files.len() > 1, ..Context::default() };
    let read = |(origin, text): &(String, String), submitted| {
        shufflesim_settings::read(text, Context { origin, submitted, ..context })
    };
    let submitted = context.has_others && files.iter().any(|file| read(file, false).is_ok_and(|it| it.submits));
    for file in &files {
        let settings = read(file, submitted)?;
        let taken: Vec<&Setting> = settings.read.iter().filter(|it| applies(it, &settings.read, &scenario)).collect();
        output::warn(&listing(&file.0, &taken));
        settings.warnings.iter().for_each(|warning| output::warn(&format!("warning: {warning}")));
        // Writing out a default would show as a change.
        let is_new =
            |it: &&&Setting| it.name.starts_with("spark.") || scenario.value(&it.name).as_ref() != Some(&it.value);
        let changes: Vec<_> = taken.iter().filter(is_new).map(|it| (&it.name, &it.value)).collect();
        scenario =
            scenario.with(&changes).map_err(|error| anyhow::anyhow!("with the settings of {}: {error}", file.0))?;
    }
    Ok(scenario)
}

fn applies(setting: &Setting, all: &[Setting], scenario: &Scenario) -> bool {
    let manager = all.iter().find(|it| it.name == "cluster.manager");
    match setting.applies {
        Applies::Always => true,
        Applies::UnlessSet => scenario.conf.given(&setting.name).is_none(),
        Applies::OnStandalone => {
            manager.map_or(scenario.cluster.manager == Manager::Standalone, |it| it.value == "standalone")
        }
    }
}

fn listing(origin: &str, settings: &[&Setting]) -> String {
    let pairs: Vec<String> = settings.iter().map(|it| one_line(&format!("{}={}", it.name, it.value))).collect();
    let width = pairs.iter().map(|pair| pair.chars().count()).filter(|width| *width <= 70).max().unwrap_or(0);
    let lines = pairs.iter().zip(settings).map(|(pair, it)| format!("\n  {pair:width$}  ({})", one_line(&it.source)));
    match lines.collect::<String>() {
        none if none.is_empty() => format!("note: nothing in {origin} changes the simulation"),
        lines => format!("note: read from {origin}:{lines}"),
    }
}

//! The arguments that name a scenario and change it.

use super::{files, output, pasted};
use anyhow::{Context, ensure};
use shufflesim::{
    Coverage, KeyCountOptions, KeyType, Scenario, application_in, bare_name, limits, names_a_log,
    text::{file_stem, format_bytes, quote},
    with_key_counts, without_ids,
};
use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

#[derive(clap::Args)]
pub struct ScenarioArgs {
    /// A Spark event log (a file, a folder or a URL), or a scenario file
    file: PathBuf,
    /// The logs of other runs of the same job, such as a good one beside a failed one. The latest run counts as today's
    #[arg(value_name = "LOG", num_args = 0..limits::LOGS)]
    other_logs: Vec<PathBuf>,
    #[command(flatten)]
    pub overlay: Overlay,
}

/// Changes laid over a scenario.
#[derive(clap::Args, Default)]
pub struct Overlay {
    /// Change a Spark setting such as spark.executor.memory=8g, or a value of the scenario; may be repeated
    #[arg(long, short, value_name = "KEY=VALUE")]
    pub conf: Vec<String>,
    /// Take settings from a script, spark-defaults.conf, SQL, a manifest, code or a notebook; - reads standard input
    #[arg(long, value_name = "FILE")]
    settings: Vec<PathBuf>,
    /// Take machine types and their prices from a TOML file, each under [[machine]]
    #[arg(long, value_name = "FILE")]
    machines: Option<PathBuf>,
    /// Take the real skew from a CSV of keys and their row counts. NAME is the column or table, if the header does not say
    #[arg(long, value_name = "[NAME=]FILE")]
    keys: Vec<PathBuf>,
    /// The type of those keys, which decides where Spark's hash puts them
    #[arg(long, value_enum, value_name = "TYPE", requires = "keys")]
    key_type: Option<KeyType>,
    /// The CSV counts every key of a sample of the rows
    #[arg(long, requires = "keys")]
    keys_complete: bool,
    /// The CSV counts only the commonest keys, over all of the rows
    #[arg(long, requires = "keys", conflicts_with = "keys_complete")]
    keys_top: bool,
}

impl Overlay {
    fn has_keys(&self) -> bool {
        !self.keys.is_empty()
    }

    pub fn is_empty(&self) -> bool {
        self.conf.is_empty() && self.settings.is_empty() && self.machines.is_none() && !self.has_keys()
    }

    /// Those of `--conf`, as `Scenario::with` takes them.
    pub fn changes(&self) -> anyhow::Result<Vec<(String, String)>> {
        changes_in(&self.conf)
    }

    /// The scenario with the overlay applied. Its warnings go to standard error.
    pub fn apply(&self, scenario: &Scenario) -> anyhow::Result<Scenario> {
        let changes = self.changes()?;
        let overridden: Vec<&str> = changes.iter().map(|(key, _)| key.as_str()).collect();
        // A variant's own settings lie under the user's, and key shares depend on the row count.
        let (variant, rest): (Vec<_>, Vec<_>) = changes.iter().cloned().partition(|(key, _)| key == "variant");
        let of_keys = |key: &str| self.has_keys() && key.contains(".keys");
        let (last, rest): (Vec<_>, Vec<_>) = rest.into_iter().partition(|(key, _)| of_keys(key));
        let mut scenario = scenario.with(&variant)?;
        if let Some(path) = &self.machines {
            scenario = scenario.with_machines(&read_text(path, limits::SCENARIO_BYTES)?, &origin(path))?;
        }
        scenario = pasted::apply(&scenario, &self.settings, &overridden)?.with(&rest)?;
        for argument in &self.keys {
            scenario = self.apply_keys(&scenario, argument)?;
        }
        scenario = scenario.with(&last)?;
        tell("warning", scenario.warnings());
        Ok(scenario)
    }

    fn apply_keys(&self, scenario: &Scenario, argument: &Path) -> anyhow::Result<Scenario> {
        // Spark's own output folders have names such as `day=2026-11-11`.
        let named = argument.to_str().filter(|_| !argument.exists()).and_then(|text| text.split_once('='));
        let (source, path) = named.map_or((None, argument), |(source, path)| (Some(source), Path::new(path)));
        let complete = self.keys_complete.then_some(Coverage::Complete);
        let coverage = complete.or(self.keys_top.then_some(Coverage::Top));
        let options = KeyCountOptions { source, key_type: self.key_type, coverage };
        let text = read_text(path, limits::KEY_FILE_BYTES)?;
        let (scenario, notes) = with_key_counts(scenario, &text, &origin(path), options)?;
        tell("note", notes);
        Ok(scenario)
    }
}

pub fn changes_in(conf: &[String]) -> anyhow::Result<Vec<(String, String)>> {
    let split = |change: &String| {
        let (key, value) = change.split_once('=').with_context(|| {
            format!("--conf {} has no value. Write KEY=VALUE, as in spark.executor.memory=8g", quote(change))
        })?;
        Ok((key.trim().into(), value.trim().into()))
    };
    conf.iter().map(split).collect()
}

fn tell(level: &str, messages: Vec<String>) {
    for message in messages {
        output::warn(&format!("{level}: {message}"));
    }
}

impl ScenarioArgs {
    /// What results are named after. Of several logs it is the last, since the first has usually had its own answer.
    pub fn namesake(&self) -> &Path {
        self.other_logs.last().unwrap_or(&self.file)
    }

    /// The scenario with the overlay applied. Its warnings go to standard error.
    pub fn load(&self) -> anyhow::Result<Scenario> {
        if self.other_logs.is_empty() {
            return self.overlay.apply(&read_scenario(&self.file)?);
        }
        let logs = Vec::from_iter([&self.file].into_iter().chain(&self.other_logs).map(PathBuf::as_path));
        if let Some(other) = logs.iter().find(|path| path.exists() && !names_a_log(path)) {
            anyhow::bail!("{} is no event log. Give one scenario file, or logs of one job", other.display());
        }
        self.overlay.apply(&super::import::scenario_of(&logs)?)
    }
}

/// The file alone, without printing its warnings. An event log is imported.
pub fn read_scenario(path: &Path) -> anyhow::Result<Scenario> {
    if names_a_log(path) {
        return super::import::scenario_of(&[path]);
    }
    Ok(Scenario::parse(&read_text(path, limits::SCENARIO_BYTES)?, &origin(path))?)
}

/// What the names of a file's charts and tables start with. Copies of a scenario often share its `name`.
pub fn output_stem(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    // What follows any other dot is a part of the name, as in `etl.orders`.
    let stem = [".toml", ".json", ".zip", ".txt", ".log"]
        .iter()
        .fold(bare_name(&name), |name, end| name.strip_suffix(end).unwrap_or(name));
    file_stem(&path.to_str().and_then(application_in).unwrap_or(stem.into()))
}

/// The application's name in each log that was read. A log's path alone may be another job's tomorrow.
static APPLICATIONS: Mutex<BTreeMap<PathBuf, String>> = Mutex::new(BTreeMap::new());

pub fn note_application(path: &Path, name: &str) {
    APPLICATIONS.lock().expect("nothing panics with the lock").insert(path.into(), without_ids(name));
}

/// What tells the job in this file from others. It survives a move of the working folder.
pub fn job_of(path: &Path) -> String {
    let (whole, here) = (path.canonicalize().unwrap_or(path.into()), Path::new(".").canonicalize().unwrap_or_default());
    let place = path.to_str().and_then(application_in);
    let place = place.unwrap_or_else(|| whole.strip_prefix(here).unwrap_or(&whole).display().to_string());
    match APPLICATIONS.lock().expect("nothing panics with the lock").get(path) {
        Some(name) => format!("{name} ({place})"),
        None => place,
    }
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
    files::note_input(path);
    let name = origin(path);
    let bytes = read().with_context(|| format!("cannot read {name}"))?;
    ensure!(
        bytes.len() as u64 <= limit_bytes,
        "{name} is larger than the limit of {} for such a file",
        format_bytes(limit_bytes)
    );
    shufflesim::text::decode(&bytes, &name)
}

//! What differs between two scenarios, as changes that can be made one at a time.

use crate::conf;
use crate::{InputError, Scenario};
use serde::Serialize;
use toml::{Table, Value};

/// The key of a change in the job's shape, which no single value describes.
const JOB: &str = "job";

#[derive(Clone, Debug, Serialize)]
pub struct ScenarioChange {
    /// As `--conf` takes it, or `job`.
    pub key: String,
    pub kind: ChangeKind,
    pub before: ChangeSide,
    pub after: ChangeSide,
    /// False only for a setting that SQL's `SET` can change in a running session.
    pub needs_restart: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    Setting,
    Code,
    /// The data, the cluster or the prices.
    Input,
}

#[derive(Clone, Debug, Serialize)]
pub struct ChangeSide {
    /// The value in force, if there is one.
    pub value: Option<String>,
    /// False if the default applies.
    pub set: bool,
}

impl ChangeSide {
    fn of(scenario: &Scenario, key: &str, given: Option<&String>) -> Self {
        let value = given.cloned().or_else(|| scenario.value(key));
        Self { value, set: given.is_some() }
    }

    fn as_argument(&self) -> &str {
        self.value.as_deref().filter(|_| self.set).unwrap_or("default")
    }
}

type KeyedValues = Vec<(String, String)>;

pub fn diff(before: &Scenario, after: &Scenario) -> Vec<ScenarioChange> {
    let files = [before, after].map(|s| s.to_toml().parse::<Table>().unwrap_or_default());
    let alike = |section: &str| shape(&files[0], section) == shape(&files[1], section);
    let mut sections = vec!["cluster", "code", "profile", "prices", "growth"];
    sections.extend(["source"].into_iter().filter(|_| alike("source")));
    sections.extend(["step"].into_iter().filter(|_| alike("step")));
    let [old, new] = [(before, &files[0]), (after, &files[1])].map(|(s, file)| values(s, file, &sections));

    let mut changes = Vec::new();
    if !alike("source") || !alike("step") {
        let side = |file: &Table| ChangeSide { value: Some(outline(file, !alike("source"))), set: true };
        let (before, after) = (side(&files[0]), side(&files[1]));
        changes.push(ScenarioChange { key: JOB.into(), kind: ChangeKind::Code, before, after, needs_restart: true });
    }
    let removed = old.iter().filter(|(key, _)| find(&new, key).is_none());
    for (key, _) in new.iter().chain(removed) {
        let (was, is) = (find(&old, key), find(&new, key));
        if was != is {
            changes.push(ScenarioChange {
                key: key.clone(),
                kind: match key.split('.').next() {
                    Some("step" | "code") => ChangeKind::Code,
                    Some("source" | "cluster" | "profile" | "prices" | "growth") => ChangeKind::Input,
                    _ => ChangeKind::Setting,
                },
                before: ChangeSide::of(before, key, was),
                after: ChangeSide::of(after, key, is),
                needs_restart: conf::find(key).is_none_or(|setting| setting.needs_restart()),
            });
        }
    }
    changes
}

/// The scenario in which only the changes marked in `made` are made.
pub fn blend(
    before: &Scenario,
    after: &Scenario,
    changes: &[ScenarioChange],
    made: &[bool],
) -> Result<Scenario, InputError> {
    let marked = || changes.iter().zip(made.iter().copied());
    let reshaped = marked().any(|(change, made)| made && change.key == JOB);
    let edits: Vec<(&str, &str)> = marked()
        .filter(|(change, made)| change.key != JOB && *made != reshaped)
        .map(|(c, made)| (c.key.as_str(), if made { &c.after } else { &c.before }.as_argument()))
        .collect();
    if reshaped { after } else { before }.with(&edits)
}

fn find<'a>(values: &'a KeyedValues, key: &str) -> Option<&'a String> {
    values.iter().find(|(other, _)| other == key).map(|(_, value)| value)
}

fn items<'a>(file: &'a Table, section: &str) -> &'a [Value] {
    file.get(section).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

/// What must agree for two lists of sources or steps to be compared value by value.
fn shape<'a>(file: &'a Table, section: &str) -> Vec<impl PartialEq + 'a> {
    let shape = |item: &'a Value| {
        let keys = |name| item.get("keys").and_then(|keys| keys.get(name));
        let hot_keys = keys("hot").and_then(Value::as_array).map(Vec::len);
        let links = ["name", "op", "input", "with"].map(|name| item.get(name));
        (links, keys("distribution"), hot_keys, item.get("files").is_some(), item.get("large_rows").is_some())
    };
    items(file, section).iter().map(shape).collect()
}

/// Such as `filter, join, aggregate`.
fn outline(file: &Table, with_sources: bool) -> String {
    let words = |section, key| {
        let words: Vec<_> = items(file, section).iter().filter_map(|item| item.get(key)?.as_str()).collect();
        match words.len() {
            ..=6 => words.join(", "),
            count => format!("{count} {section}s"),
        }
    };
    match with_sources {
        true => format!("{} on {}", words("step", "op"), words("source", "name")),
        false => words("step", "op"),
    }
}

fn values(scenario: &Scenario, file: &Table, sections: &[&str]) -> KeyedValues {
    let (settings, release) = (scenario.conf.entries(), scenario.cluster.spark);
    let name = |entry: &conf::Entry| match conf::find(&entry.name).filter(|_| !entry.is_too_new_for(release)) {
        Some(setting) => setting.name_in(release).to_owned(),
        None => entry.name.clone(),
    };
    let mut values: KeyedValues = settings.map(|entry| (name(entry), entry.text.clone())).collect();
    for &section in sections {
        if let Some(table @ Value::Table(_)) = file.get(section) {
            flatten(section.into(), table, &mut values);
        }
        for (index, item) in items(file, section).iter().enumerate() {
            let name = item.get("name").and_then(Value::as_str);
            let name = name.map_or((index + 1).to_string(), str::to_owned);
            flatten(format!("{section}.{name}"), item, &mut values);
        }
    }
    values
}

fn flatten(path: String, value: &Value, into: &mut KeyedValues) {
    match value {
        Value::Table(table) => {
            for (key, value) in table {
                flatten(format!("{path}.{key}"), value, into);
            }
        }
        Value::Array(shares) if path.ends_with(".hot") => {
            for (index, share) in shares.iter().enumerate() {
                flatten(format!("{path}.{index}"), share, into);
            }
        }
        Value::String(text) => into.push((path, text.clone())),
        other => into.push((path, other.to_string())),
    }
}

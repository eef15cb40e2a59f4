//! Which files of a folder or zip make up one log, and in what order.

use crate::{LogFlaw, Unreadable};
use std::collections::{BTreeMap, BTreeSet};

/// The parts of one application attempt.
#[derive(Debug, Default, PartialEq)]
pub struct Parts {
    /// Indexes into the names that were given, in reading order.
    pub order: Vec<usize>,
    pub warnings: Vec<String>,
    pub flaws: BTreeSet<LogFlaw>,
}

const NOT_LOGS: [&str; 6] = [".crc", ".md", ".toml", ".csv", ".html", ".zip"];
const SUFFIXES: [&str; 8] = [".inprogress", ".compact", ".gz", ".zstd", ".zst", ".lz4", ".lzf", ".snappy"];

/// A file's name without the suffixes of its codec and state.
pub fn bare_name(name: &str) -> &str {
    SUFFIXES.iter().fold(name, |name, end| name.strip_suffix(end).unwrap_or(name))
}

/// Whether Spark would give this name to a log that it has finished: an application's id, or a codec of its own.
pub fn is_named_as_log(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or_default();
    let stem = bare_name(name);
    let is_id = ["application_", "app-", "local-", "spark-"]
        .iter()
        .filter_map(|start| stem.strip_prefix(start))
        .any(|rest| rest.len() >= 13 && rest.chars().all(|c| c.is_ascii_hexdigit() || "-_".contains(c)));
    let is_packed = [".zstd", ".lz4", ".lzf"].iter().any(|end| name.ends_with(end)) && !stem.contains('.');
    !name.ends_with(".inprogress") && (is_id || is_packed)
}

/// The log that a file belongs to, and its place there.
fn place(path: &str) -> Option<(String, u64)> {
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    if name.is_empty()
        || name.starts_with('.')
        || name.starts_with("appstatus_")
        || folder.starts_with("__MACOSX")
        || NOT_LOGS.iter().any(|suffix| name.ends_with(suffix))
    {
        return None;
    }
    let stem = bare_name(name);
    let rolled = stem
        .strip_prefix("events_")
        .and_then(|rest| rest.split_once('_'))
        .and_then(|(number, app)| Some((number.parse().ok()?, app)));
    let in_folder = |name: &str| format!("{folder}/{name}").trim_start_matches('/').to_owned();
    Some(match rolled {
        Some((number, app)) => (in_folder(&format!("events_*_{app}")), number),
        // Databricks dates its closed parts and leaves the newest without a date.
        None if stem == "eventlog" => (in_folder("eventlog*"), u64::MAX),
        None if stem.starts_with("eventlog-20") => (in_folder("eventlog*"), 0),
        None => (in_folder(stem), 0),
    })
}

/// The logs that these files make up, each as a name and its files' places. Rolled parts go
/// together, and the markers and checksums beside them nowhere. `names` are paths with `/`.
pub fn group_files(names: &[String]) -> Vec<(String, Vec<usize>)> {
    let mut logs: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    for (index, path) in names.iter().enumerate() {
        let name = path.rsplit('/').next().unwrap_or_default();
        if !name.starts_with('.') && !name.starts_with("appstatus_") && !name.ends_with(".crc") {
            let rolled = place(path).map(|(log, _)| log).filter(|log| log.contains('*'));
            logs.entry(rolled.unwrap_or(path.clone())).or_default().push(index);
        }
    }
    logs.into_iter().collect()
}

/// Whether these logs are attempts of one application, as a History Server's zip holds them.
fn attempt_number(log: &str) -> Option<(&str, u32)> {
    let (app, number) = log.rsplit('/').next()?.rsplit_once('_')?;
    Some((app, number.parse().ok().filter(|_| number.len() < 4)?))
}

/// `names` are paths with `/`. `holds_events` looks into a file whose name decides nothing.
pub fn choose(names: &[String], mut holds_events: impl FnMut(usize) -> bool) -> Result<Parts, Unreadable> {
    let mut logs: BTreeMap<String, Vec<(u64, &str, usize)>> = BTreeMap::new();
    for (index, name) in names.iter().enumerate() {
        if let Some((log, number)) = place(name)
            && (log.contains('*') || holds_events(index))
        {
            logs.entry(log).or_default().push((number, name, index));
        }
    }
    let mut parts = Parts::default();
    let attempts: Option<Vec<_>> = logs.keys().map(|log| attempt_number(log)).collect();
    let chosen = match (logs.len(), attempts) {
        (0, _) => return Err(Unreadable::NoEvents),
        (1, _) => logs.keys().next(),
        (count, Some(attempts)) if attempts.iter().all(|(app, _)| *app == attempts[0].0) => {
            parts.warnings.push(format!("There are {count} attempts of the application here, and the last was read. To read another, give its own file."));
            logs.keys().max_by_key(|log| attempt_number(log))
        }
        (count, _) => {
            let some: Vec<_> = logs.keys().take(3).map(String::as_str).collect();
            return Err(Unreadable::Invalid(format!(
                "it holds {count} event logs, such as {}; name one of them",
                some.join(", ")
            )));
        }
    };
    let log = chosen.cloned().unwrap_or_default();
    let mut files = logs.remove(&log).unwrap_or_default();
    files.sort_unstable();
    if let Some(last) = files.iter().rposition(|file| file.1.ends_with(".compact")) {
        files.drain(..last);
        parts.flaws.insert(LogFlaw::Compacted);
        parts.warnings.push("The History Server compacted this log, which drops finished jobs and their tasks. Totals cover only what is left, so use a full copy of the log if you have one.".into());
    } else if log.contains("events_*_") && files[0].0 > 1 {
        let first = files[0].0;
        parts.flaws.insert(LogFlaw::PartsMissing);
        parts.warnings.push(format!("The parts before part {first} are missing. Totals cover only the rest, so give all of the log's files if you have them."));
    }
    if log.contains("events_*_") {
        // A part that was unpacked beside its original would count twice.
        files.dedup_by_key(|file| file.0);
        for pair in files.windows(2).filter(|pair| pair[1].0 - pair[0].0 > 1) {
            let (before, after) = (pair[0].0, pair[1].0);
            parts.flaws.insert(LogFlaw::PartsMissing);
            parts.warnings.push(format!("What lies between parts {before} and {after} is missing. Totals cover only the rest, so give all of the log's files if you have them."));
        }
    } else {
        files.dedup_by_key(|file| file.1.trim_end_matches(".gz"));
        files.truncate(if log.contains('*') { usize::MAX } else { 1 });
    }
    parts.order = files.iter().map(|file| file.2).collect();
    Ok(parts)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(names: &[&str]) -> Result<Parts, Unreadable> {
        let owned: Vec<String> = names.iter().map(ToString::to_string).collect();
        choose(&owned, |index| !names[index].ends_with("pricing.json"))
    }

    #[test]
    fn rolled_parts_are_ordered_by_number_and_gaps_are_named() {
        let names = ["events_10_a.zstd", "appstatus_a", "events_2_a.zstd", "events_1_a.zstd", ".events_1_a.zstd.crc"];
        let parts = chosen(&names).unwrap();
        assert_eq!(parts.order, [3, 2, 0]);
        assert_eq!(
            parts.warnings,
            [
                "What lies between parts 2 and 10 is missing. Totals cover only the rest, so give all of the log's files if you have them."
            ]
        );
    }

    #[test]
    fn reading_starts_at_the_last_compacted_part() {
        let parts = chosen(&["events_1_a", "events_2_a", "events_2_a.compact", "events_3_a"]);
        assert_eq!(parts.unwrap().order, [2, 3]);
    }

    #[test]
    fn the_undated_databricks_part_is_the_last() {
        let names = [
            "d/eventlog",
            "d/eventlog-2022-01-14--18-00.gz",
            "d/pricing.json",
            "d/eventlog-2022-01-14--17-00.gz",
            "__MACOSX/d/._eventlog",
        ];
        assert_eq!(chosen(&names).unwrap().order, [3, 1, 0]);
    }

    #[test]
    fn the_last_attempt_is_read_but_two_applications_are_ambiguous() {
        let attempts = ["application_17_0003_10.lz4", "application_17_0003_9.lz4"];
        assert_eq!(chosen(&attempts).unwrap().order, [0]);
        let error = chosen(&["application_17_0003", "application_17_0004"]).unwrap_err().to_string();
        assert!(error.contains("2 event logs"), "{error}");
    }
}

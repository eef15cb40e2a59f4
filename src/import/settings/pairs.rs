//! Reads a name and its value from a line of properties, SQL, program code, JSON or YAML.

use super::lines::Line;
use super::{Findings, Made};
use crate::conf::{self, Kind};
use crate::units;

/// Each setting's environment variable, and its name in Livy and Airflow without case or `_`.
#[rustfmt::skip]
const OTHER_NAMES: &[(&str, &str, &str)] = &[
    ("spark.executor.memory", "SPARK_EXECUTOR_MEMORY", "executormemory"),
    ("spark.executor.cores", "SPARK_EXECUTOR_CORES", "executorcores"),
    ("spark.executor.instances", "SPARK_EXECUTOR_INSTANCES", "numexecutors"),
    ("spark.driver.memory", "SPARK_DRIVER_MEMORY", "drivermemory"),
    ("spark.submit.deployMode", "DEPLOY_MODE", "deploymode"),
];

pub fn environment_setting(variable: &str) -> Option<&'static str> {
    OTHER_NAMES.iter().find(|(_, name, _)| *name == variable).map(|(setting, ..)| *setting)
}

fn in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || "._-".contains(c)
}

/// Every word that starts as a setting's name does.
pub fn names(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c| !in_name(c)).map(|word| word.trim_start_matches('-').trim_end_matches('.'));
    words.filter(|word| word.starts_with("spark."))
}

/// The value that follows a name, and the rest of the line.
fn value_after<'a>(text: &'a str, name: &str) -> (Option<&'a str>, &'a str) {
    let quoted_name = text.starts_with(['"', '\'']);
    let text = text.strip_prefix(['"', '\'']).unwrap_or(text).trim_start();
    let separator = ["=>", "->", "] =", "=", ":", ",", "|", ";"].iter().find_map(|s| text.strip_prefix(s));
    let text = separator.unwrap_or(text).trim_start();
    if let Some(quote) = text.chars().next().filter(|c| ['"', '\''].contains(c))
        && let Some((value, rest)) = text[1..].split_once(quote)
        && !rest.trim_start().starts_with(['+', '%'])
    {
        return (Some(value), rest);
    }
    // Only free text may hold brackets and commas, and `1,000` must not pass for 1.
    let free = conf::find(name).is_none_or(|setting| matches!(setting.kind, Kind::Text));
    let ends: &[&str] = match (quoted_name, free) {
        (true, _) => &[")", "}", "]", ", ", ",\"", " #", " //", "|"],
        (false, true) => &[";", "\")", " spark.", ",spark.", " #", " |"],
        (false, false) => &[";", "\"", "'", " spark.", ",spark.", " -", "#", "//", "|", ", "],
    };
    let stops = |(i, _): &(usize, char)| ends.iter().any(|end| text[*i..].starts_with(end));
    let (value, rest) = text.split_at(text.char_indices().find(stops).map_or(text.len(), |(i, _)| i));
    let value = value.trim().trim_end_matches(',');
    // A remark in brackets, unless it is the only unit that the value has.
    let value = match value.split_once(['(', '（']).filter(|_| !free) {
        Some((bare, remark))
            if bare.trim().parse::<u64>().is_ok()
                && units::parse_bytes(&format!("1{}", remark.trim_end_matches([')', '）']))).is_some() =>
        {
            value
        }
        Some((before, _)) => before.trim(),
        None => value,
    };
    ((!value.is_empty()).then_some(value), rest)
}

#[derive(Default)]
pub struct Scanner {
    /// `driver` or `executor`, within that section of a Kubernetes operator's YAML.
    role: Option<String>,
}

impl Scanner {
    pub fn read(&mut self, line: &Line, findings: &mut Findings) {
        if let Some(role @ ("driver" | "executor")) = line.text.strip_suffix(':') {
            self.role = Some(role.into());
        } else if ["sidecars:", "initContainers:", "resources:", "---"].contains(&line.text.as_str()) {
            self.role = None;
        }
        let text = unescape(&line.text).replace(".master(", ".config(\"spark.master\", ");
        let mut rest = text.as_str();
        while let Some(start) = rest.find(in_name) {
            let before = &text[..text.len() - rest.len() + start];
            let word;
            (word, rest) = rest[start..].split_at(rest[start..].find(|c| !in_name(c)).unwrap_or(rest.len() - start));
            let opening = before.trim_end_matches([' ', '"', '\'']);
            if opening.ends_with('#') || opening.ends_with(" //") || word == "--" {
                return;
            }
            let Some((name, made)) = self.setting(word, opening, rest) else {
                continue;
            };
            let value;
            (value, rest) = value_after(rest, &name);
            if before.is_empty()
                && made == Made::Properties
                && rest.trim_start().starts_with('#')
                && conf::find(&name).is_some()
            {
                let message = "this comment is left out here, but in spark-defaults.conf it would be part of the value. Put it on a line of its own";
                findings.warnings.push((line.number, message.into()));
            }
            findings.push(&name, value, made, line.number);
        }
    }

    /// The setting that a word names, given the text on each side of it.
    fn setting(&self, word: &str, before: &str, after: &str) -> Option<(String, Made)> {
        let name = word.strip_prefix("-D").unwrap_or(word).trim_end_matches('.');
        let ends_with = |end: &str| {
            before.get(before.len().saturating_sub(end.len())..).is_some_and(|tail| tail.eq_ignore_ascii_case(end))
        };
        if name.get(..6).is_some_and(|start| start.eq_ignore_ascii_case("spark.")) {
            let only_read = ["get(", "getOption(", "unset(", "reset"].into_iter().any(ends_with);
            let in_program = ends_with("(") || ends_with("set");
            let is_call =
                after.starts_with(['(', '[', '<']) || before.ends_with(['=', '/']) && conf::find(name).is_none();
            return (!only_read && !is_call)
                .then(|| (name.into(), if in_program { Made::Program } else { Made::Properties }));
        }
        if let Some(role) = self.role.as_ref().filter(|_| before.is_empty() && after.starts_with(':'))
            && ["cores", "memory", "instances", "memoryOverhead"].contains(&word)
        {
            return Some((format!("spark.{role}.{word}"), Made::Flag));
        }
        // A shell's assignment has been taken already, and a script's own variable sets nothing.
        let keyed = after.trim_start_matches(['"', '\'']).starts_with(':')
            || after.starts_with('=') && (after.ends_with(',') || after.ends_with(')'));
        let plain = word.replace('_', "").to_ascii_lowercase();
        let other = OTHER_NAMES.iter().find(|(_, variable, key)| keyed && (*variable == word || *key == plain))?;
        Some((other.0.into(), Made::Environment))
    }
}

/// A line of `spark-defaults.conf` without its backslash escapes.
fn unescape(line: &str) -> String {
    let mut pair = None;
    if line.starts_with("spark.") && line.contains('\\') {
        let mut reader = java_properties::PropertiesIter::new_with_encoding(line.as_bytes(), encoding_rs::UTF_8);
        // A broken escape leaves the line as it is, for the value's own check to refuse.
        let _ = reader.read_into(|key, value| pair = Some(format!("{key}={value}")));
    }
    pair.unwrap_or_else(|| line.into())
}

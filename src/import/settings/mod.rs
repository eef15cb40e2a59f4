//! Spark settings from pasted text: a `spark-submit` line or script, `spark-defaults.conf`, SQL,
//! program code or YAML. The text is only read; nothing in it is run.

mod flags;
mod lines;
mod pairs;
#[cfg(test)]
mod tests;

use crate::conf::{self, Conf, Entry, Known, SparkVersion};
use crate::limits;
use crate::scenario::InputError;
use crate::units::quote;
use std::collections::{BTreeMap, HashMap};

/// Where a setting was made, in Spark's order of precedence from the lowest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Made {
    Environment,
    Properties,
    Conf,
    Flag,
    Program,
}

#[derive(Debug)]
struct Found {
    name: String,
    /// `None` where a name stands with nothing that reads as its value.
    value: Option<String>,
    made: Made,
    line: usize,
}

/// What the scanners gather.
#[derive(Default)]
struct Findings {
    found: Vec<Found>,
    /// A script's variables; `None` for one that is given several values.
    variables: HashMap<String, Option<String>>,
    python: bool,
    warnings: Vec<(usize, String)>,
}

/// A message and its line.
type Problem = (usize, String);

#[derive(Debug, Default)]
pub struct Settings {
    /// As `Scenario::with` takes them. Settings that the simulator does not know are left out,
    /// since their values may be secret.
    pub changes: Vec<(String, String)>,
    pub warnings: Vec<String>,
}

/// Reads the text, which messages call `origin`. The caller has its own values for the settings
/// in `overridden`, so theirs need not be readable.
pub fn read(text: &str, origin: &str, overridden: &[&str]) -> Result<Settings, InputError> {
    let located = |(line, message): Problem| format!("{origin}:{line}: {message}");
    let mut findings = scan(text).map_err(|problem| InputError(located(problem)))?;
    if findings.found.is_empty() && findings.warnings.is_empty() {
        return Err(InputError(format!(
            "{origin} holds no Spark settings. Give a spark-submit command, spark-defaults.conf lines or SET statements"
        )));
    }
    findings.found.retain(|found| !overridden.iter().any(|name| current_name(name) == current_name(&found.name)));
    let mut settings = findings.resolve().map_err(|problem| InputError(located(problem)))?;
    findings.warnings.sort();
    settings.warnings.splice(..0, findings.warnings.into_iter().take(50).map(located));
    Ok(settings)
}

fn current_name(name: &str) -> &str {
    conf::find(name).map_or(name, |setting| setting.name)
}

fn scan(text: &str) -> Result<Findings, Problem> {
    let mut findings = Findings::default();
    let (mut command, mut pairs) = (flags::Scanner::default(), pairs::Scanner::default());
    for line in lines::split(text)? {
        let known = findings.found.len();
        let warned = findings.warnings.len();
        if !command.read(&line, &mut findings)? {
            pairs.read(&line, &mut findings);
        }
        if findings.found.len() > limits::SETTINGS {
            return Err((line.number, format!("there are more settings than the limit of {}", limits::SETTINGS)));
        }
        // Whatever the form, a setting that matters is never passed over in silence.
        let read = |name: &str| findings.found[known..].iter().any(|found| found.name == name);
        let missed = pairs::names(&line.text).find(|name| conf::find(name).is_some_and(|s| s.modelled) && !read(name));
        if let Some(name) = missed.filter(|_| warned == findings.warnings.len()) {
            findings.warnings.push((
                line.number,
                format!("{name} stands here but is not read as a setting. To set it write {name}=VALUE"),
            ));
        }
    }
    command.finish(&mut findings);
    Ok(findings)
}

impl Findings {
    fn push(&mut self, name: &str, value: Option<&str>, made: Made, line: usize) {
        self.found.push(Found { name: name.into(), value: value.map(|v| v.trim().into()), made, line });
    }

    fn assign(&mut self, name: &str, value: &str) {
        let value = self.expand(value).ok();
        let place = self.variables.entry(name.into()).or_insert(value.clone());
        if *place != value {
            *place = None;
        }
    }

    /// Fills in `$NAME`, `${NAME}` and `${NAME:-default}` from the script's own assignments.
    fn expand(&self, text: &str) -> Result<String, String> {
        let mut parts = text.split('$');
        let mut expanded = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let word_end = part.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(part.len());
            let braced = part.strip_prefix('{').and_then(|inner| inner.split_once('}'));
            let (inner, rest) = braced.unwrap_or(part.split_at(word_end));
            let (name, default) = inner.split_once(":-").map_or((inner, None), |(name, default)| (name, Some(default)));
            expanded += match self.variables.get(name) {
                Some(Some(value)) if value.len() + expanded.len() < 4096 => value,
                Some(_) => {
                    return Err(format!("the variable {} has no single, plain value here", quote(name)));
                }
                None => default.ok_or_else(|| {
                    format!("{} depends on a variable or command whose value is not in this text", quote(text))
                })?,
            };
            expanded += rest;
        }
        Ok(expanded)
    }

    /// For each setting the one that Spark would obey, in the order of the text.
    fn winners(&mut self) -> Vec<Found> {
        let mut found = std::mem::take(&mut self.found);
        found.retain(|f| f.value.is_some() || conf::find(&f.name).is_some_and(|s| s.modelled));
        let mut ranked: Vec<_> = found.into_iter().enumerate().collect();
        ranked.sort_by_key(|(order, f)| (f.name == current_name(&f.name), f.made, *order));
        let mut winners: BTreeMap<String, (usize, Found)> = BTreeMap::new();
        for (order, found) in ranked.into_iter().rev() {
            let name = current_name(&found.name).to_owned();
            let Some((_, winner)) = winners.get(&name) else {
                winners.insert(name, (order, found));
                continue;
            };
            let shown = |f: &Found| {
                f.value
                    .as_ref()
                    .map(|v| self.expand(v).unwrap_or(v.clone()))
                    .map_or("nothing".into(), |v| quote(&hide_secrets(&v)))
            };
            if conf::find(&name).is_some() && shown(winner) != shown(&found) {
                let message = format!(
                    "{name} is {} here but {} on line {}. Spark obeys the latter, and so does the simulation",
                    shown(&found),
                    shown(winner),
                    winner.line
                );
                self.warnings.push((found.line, message));
            }
        }
        let mut winners: Vec<_> = winners.into_values().collect();
        winners.sort_by_key(|(order, _)| *order);
        winners.into_iter().map(|(_, found)| found).collect()
    }

    fn resolve(&mut self) -> Result<Settings, Problem> {
        let (mut changes, mut of_master, mut unread) = (Vec::new(), Vec::new(), Vec::new());
        for Found { name, value, line, .. } in self.winners() {
            let value = value.ok_or_else(|| "it has no value".to_owned()).and_then(|value| self.expand(&value));
            match (conf::classify(&name), value) {
                (_, value) if name == "spark.master" => match value.ok().as_deref().and_then(master_changes) {
                    Some(implied) => of_master = implied,
                    None => self
                        .warnings
                        .push((line, "this master is not understood, so cluster.manager stays as it is".into())),
                },
                (Known::Setting(setting), Err(why)) if setting.modelled => {
                    return Err((
                        line,
                        format!("cannot read {name}: {why}. Write the value here, or add --conf {name}=VALUE"),
                    ));
                }
                (Known::Setting(_), Err(_)) => {}
                (Known::Setting(_) | Known::Dead(_), Ok(value)) => {
                    let value = hide_secrets(&value);
                    Entry::new(&name, &value).map_err(|message| (line, message))?;
                    changes.push((name, value));
                }
                _ => unread.push(Entry::new(&name, "").map_err(|message| (line, message))?),
            }
        }
        changes.retain(|(name, _)| of_master.iter().all(|(implied, _)| implied != name));
        changes.extend(of_master);
        if self.python {
            changes.push(("cluster.language".into(), "python".into()));
        }
        let mut others = Conf::new(SparkVersion::OLDEST);
        others.overlay(unread);
        Ok(Settings { changes, warnings: others.warnings() })
    }
}

/// Blanks the JVM options that Spark itself would redact.
fn hide_secrets(value: &str) -> String {
    let hide = |word: &str| {
        let lower = word.to_ascii_lowercase();
        let secret = ["secret", "password", "token", "accesskey", "access.key"].iter().any(|s| lower.contains(s));
        match word.split_once('=') {
            Some((option, _)) if secret => format!("{option}=redacted"),
            _ => word.into(),
        }
    };
    value.split_whitespace().map(hide).collect::<Vec<_>>().join(" ")
}

/// What a `--master` says of the scenario.
fn master_changes(master: &str) -> Option<Vec<(String, String)>> {
    let (manager, more) = match master.split_once([':', '[']).map_or(master, |(scheme, _)| scheme) {
        "yarn" => ("yarn", None),
        "yarn-client" => ("yarn", Some(("spark.submit.deployMode", "client"))),
        "yarn-cluster" => ("yarn", Some(("spark.submit.deployMode", "cluster"))),
        "k8s" => ("kubernetes", None),
        "spark" => ("standalone", None),
        "local" => {
            let threads = match master.split(['[', ',', ']']).nth(1).map_or("1", str::trim) {
                "*" => "default",
                threads => threads.parse::<u16>().map(|_| threads).ok()?,
            };
            ("local", Some(("spark.executor.cores", threads)))
        }
        _ => return None,
    };
    Some([("cluster.manager", manager)].into_iter().chain(more).map(|(k, v)| (k.into(), v.into())).collect())
}

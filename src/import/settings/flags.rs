//! Reads the words of shell commands as `SparkSubmitOptionParser` does, but across lines.

use super::lines::Line;
use super::{Findings, Made, Problem};
use crate::conf::nearest;
use crate::units::quote;

/// Each flag that takes a value, with its setting if it has one that matters.
#[rustfmt::skip]
const FLAGS: &[(&str, &str)] = &[
    ("executor-memory", "spark.executor.memory"), ("executor-cores", "spark.executor.cores"),
    ("driver-memory", "spark.driver.memory"), ("driver-cores", "spark.driver.cores"),
    ("num-executors", "spark.executor.instances"), ("total-executor-cores", "spark.cores.max"),
    ("master", "spark.master"), ("deploy-mode", "spark.submit.deployMode"),
    ("driver-java-options", "spark.driver.extraJavaOptions"),
    ("conf", ""), ("hiveconf", ""), ("properties-file", ""), ("name", ""), ("queue", ""), ("class", ""),
    ("jars", ""), ("packages", ""), ("exclude-packages", ""), ("repositories", ""), ("py-files", ""),
    ("files", ""), ("archives", ""), ("driver-class-path", ""), ("driver-library-path", ""),
    ("driver-default-class-path", ""), ("proxy-user", ""), ("principal", ""), ("keytab", ""), ("remote", ""),
];
const COMMANDS: [&str; 7] =
    ["spark-submit", "spark2-submit", "spark3-submit", "spark-shell", "spark-sql", "pyspark", "spark-submit.cmd"];

type Flag = (&'static str, &'static str);

/// The flag that a word names, with the value after its `=`.
fn flag(word: &str) -> Option<(Flag, Option<&str>)> {
    let word = word.strip_prefix('-')?.trim_start_matches('-');
    let (name, value) = word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
    let name = name.trim_end_matches([':', ',']);
    let name = if name == "c" { "conf" } else { name };
    FLAGS.iter().find(|(flag, _)| *flag == name).map(|flag| (*flag, value))
}

fn loose_words(text: &str) -> impl Iterator<Item = &str> {
    text.split([' ', '"', '\'', '(', '[', '{']).filter(|word| !word.is_empty())
}

fn has_flag(text: &str) -> bool {
    loose_words(text).any(|word| flag(word).is_some() && (word != "-c" || text.contains("spark.")))
}

/// Whether a quotation that this text leaves open holds one flag's value.
pub fn opens_value(text: &str) -> bool {
    text.rsplit_once(['"', '\''])
        .is_some_and(|(before, inside)| has_flag(before) && !has_flag(inside) && !inside.trim().is_empty())
}

fn is_command(word: &str) -> bool {
    COMMANDS.contains(&word.rsplit(['/', '\\', '!']).next().unwrap_or(word))
}

fn assignment(word: &str) -> Option<(&str, &str)> {
    let (name, value) = word.split_once('=')?;
    let name = name.trim_end_matches('+');
    (!name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')).then_some((name, value))
}

/// The shell's words. A quotation that holds flags of its own is opened, to `depth` levels.
fn words(text: &str, depth: u8) -> Vec<String> {
    let unbalanced = |_| {
        let quote = text.chars().find(|c| ['"', '\''].contains(c)).unwrap_or('"');
        // The odd quote opens or closes a quotation of many lines.
        let odd = if text.trim_end().ends_with(quote) { text.rfind(quote) } else { text.find(quote) };
        shell_words::split(&odd.map_or(text.into(), |i| format!("{} {}", &text[..i], &text[i + 1..])))
    };
    let split = shell_words::split(text).or_else(unbalanced);
    let split =
        split.unwrap_or_else(|_| text.split([' ', '"', '\'']).filter(|w| !w.is_empty()).map(str::to_owned).collect());
    let open = |word: String| match assignment(&word) {
        Some((name, value)) if depth > 0 && has_flag(value) => {
            [vec![format!("{name}=$")], words(value.trim_start_matches('('), depth - 1)].concat()
        }
        _ if depth > 0 && word.contains(' ') && has_flag(&word) => words(&word, depth - 1),
        _ => vec![word],
    };
    split.into_iter().flat_map(open).collect()
}

#[derive(Default)]
pub struct Scanner {
    /// A flag that waits for its value, and its line.
    waiting: Option<(Flag, usize)>,
    in_command: bool,
    application: Option<String>,
}

impl Scanner {
    /// Whether the line was a command's. If not, only its assignments have been taken.
    pub fn read(&mut self, line: &Line, findings: &mut Findings) -> Result<bool, Problem> {
        let text = line.text.as_str();
        let waited = self.waiting.is_some();
        let words = words(text, 2);
        let mut words = words
            .iter()
            .map(|word| word.trim_matches(['[', '{', '(']).trim_end_matches(';'))
            .filter(|w| !w.is_empty())
            .peekable();
        while let Some(word) = words.next() {
            if word.starts_with("--") && !word.contains(' ') || flag(word).is_some() {
                self.finish(findings);
            }
            if let Some((flag, number)) = self.waiting {
                if !["=", ":", "=>"].contains(&word) {
                    self.waiting = None;
                    let mut value = word.to_owned();
                    // Spaces around the `=`, or in its place.
                    while flag.0 == "conf"
                        && value.starts_with("spark.")
                        && (!value.contains(['=', ' ']) || value.ends_with('='))
                    {
                        let Some(more) = words.next_if(|next| !next.starts_with("--")) else {
                            break;
                        };
                        value += if value.ends_with('=') || more.starts_with('=') { "" } else { "=" };
                        value += more;
                    }
                    // A list with spaces after its commas.
                    if flag.0.ends_with('s') && flag.1.is_empty() && word.ends_with(',') {
                        self.waiting = Some((flag, number));
                    }
                    self.take(flag, &value, line.number, findings);
                }
            } else if let Some((flag, value)) = flag(word) {
                if word != "-c" || words.peek().is_some_and(|next| next.starts_with("spark.")) {
                    self.in_command = true;
                    match value {
                        Some(value) => self.take(flag, value, line.number, findings),
                        None => self.waiting = Some((flag, line.number)),
                    }
                }
            } else {
                self.other_word(word, line.number, findings)?;
            }
        }
        Ok(waited || has_flag(text))
    }

    fn other_word(&mut self, word: &str, line: usize, findings: &mut Findings) -> Result<(), Problem> {
        if is_command(word) {
            (self.in_command, self.application) = (true, None);
        } else if let Some((name, value)) = assignment(word) {
            findings.assign(name, value);
            if let Some(setting) = super::pairs::environment_setting(name) {
                findings.push(setting, Some(value), Made::Environment, line);
            }
            if value == "$" {
                self.application = None;
            }
        } else if self.application.is_some() {
        } else if let Some(typed) = word.strip_prefix("--") {
            let typed = typed.split('=').next().unwrap_or(typed);
            let sizing = FLAGS.iter().filter(|(_, setting)| !setting.is_empty()).map(|(flag, _)| *flag);
            if let Some(meant) = nearest(typed, sizing) {
                return Err((line, format!("spark-submit has no flag {}. Did you mean --{meant}?", quote(word))));
            }
            if typed.to_ascii_lowercase().contains("overhead") {
                return Err((
                    line,
                    format!(
                        "spark-submit has no flag {}. Write --conf spark.executor.memoryOverhead=SIZE",
                        quote(word)
                    ),
                ));
            }
        } else if self.in_command && [".jar", ".py", ".R"].iter().any(|end| word.ends_with(end)) {
            findings.python = word.ends_with(".py");
            self.application = Some(word.rsplit('/').next().unwrap_or(word).into());
        }
        Ok(())
    }

    /// Gives up on the value of a flag that still waits for one.
    pub fn finish(&mut self, findings: &mut Findings) {
        if let Some(((_, setting), line)) = self.waiting.take().filter(|((_, setting), _)| !setting.is_empty()) {
            findings.push(setting, None, Made::Flag, line);
        }
    }

    fn take(&self, (flag, setting): Flag, value: &str, line: usize, findings: &mut Findings) {
        // What a list or a map in a program leaves at the end of its last word.
        let mut value = value.trim().trim_end_matches(',');
        for (open, close) in [('{', '}'), ('[', ']'), ('(', ')')] {
            value = if value.contains(open) { value } else { value.trim_end_matches(close) };
        }
        let (name, value, made) = match flag {
            "conf" | "hiveconf" => {
                let whole =
                    if value.starts_with('$') { findings.expand(value).unwrap_or(value.into()) } else { value.into() };
                let (name, value) = whole
                    .split_once(['=', ' '])
                    .map_or((&*whole, None), |(n, v)| (n, Some(v.trim_start_matches([' ', '=']))));
                (name.to_owned(), value.map(str::to_owned), Made::Conf)
            }
            _ => (setting.into(), Some(value.into()), Made::Flag),
        };
        let warning = match &self.application {
            Some(application)
                if made == Made::Conf && name.starts_with("spark.") || made == Made::Flag && !name.is_empty() =>
            {
                format!(
                    "{} comes after {}, so Spark hands it to the application and does not set it. It is left out here too; to set it, move it before that file",
                    quote(&name),
                    quote(application)
                )
            }
            Some(_) => return,
            None if flag == "properties-file" => {
                "this properties file is not opened. Paste its lines here, or pass it with another --settings".into()
            }
            None if flag == "conf" && name.starts_with('$') => {
                format!("{} is a variable whose value is not in this text, so what it sets is left out", quote(&name))
            }
            None if flag == "conf" && !name.starts_with("spark.") => {
                format!("Spark drops {}, which does not start with `spark.`", quote(&name))
            }
            None if name.starts_with("spark.") => return findings.push(&name, value.as_deref(), made, line),
            None => return,
        };
        findings.warnings.push((line, warning));
    }
}

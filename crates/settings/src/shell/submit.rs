//! The arguments of `spark-submit` and Spark's shells, as `SparkSubmitOptionParser` takes them.

use super::Word;
use crate::findings::{Findings, Made, ReadOutcome, is_name};
use crate::sql;
use crate::unknown::{has_unknown, is_unknown};
use shufflesim_model::conf::flags::{OTHER_FLAGS, SIZING_FLAGS};
use shufflesim_model::conf::nearest;
use shufflesim_model::units::quote;

/// Each flag that takes a value, with its setting if it has one that matters.
#[rustfmt::skip]
const FLAGS_WITHOUT_A_SETTING: &[&str] = &[
    "conf", "hiveconf", "properties-file", "name", "queue", "class", "jars", "packages", "exclude-packages", "repositories",
    "py-files", "files", "archives", "driver-class-path", "driver-library-path", "driver-default-class-path", "proxy-user",
    "principal", "keytab", "remote",
];
const SWITCHES: [&str; 4] = ["--verbose", "-v", "--supervise", "--load-spark-defaults"];
/// With one of these, no application starts.
const QUERIES: [&str; 5] = ["--version", "--help", "-h", "--kill", "--status"];

/// The flag that a word names, its setting, and the value after its `=`.
fn flag(word: &str) -> Option<(&'static str, &'static str, Option<&str>)> {
    let word = word.strip_prefix('-')?.trim_start_matches('-');
    let (name, value) = word.split_once(['=', ' ']).map_or((word, None), |(name, value)| (name, Some(value)));
    let name = if name == "c" { "conf" } else { name.trim_end_matches(':') };
    let mut flags =
        SIZING_FLAGS.into_iter().chain(OTHER_FLAGS).chain(FLAGS_WITHOUT_A_SETTING.iter().map(|&flag| (flag, "")));
    flags.find(|(flag, _)| *flag == name).map(|(flag, setting)| (flag, setting, value))
}

pub fn is_flag(word: &str) -> bool {
    flag(word).is_some()
}

pub fn flag_setting(word: &str) -> Option<&'static str> {
    flag(word).map(|(_, setting, _)| setting).filter(|setting| !setting.is_empty())
}

fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

pub fn is_launcher(word: &str) -> bool {
    let name = file_name(word).trim_end_matches(".cmd").trim_start_matches(is_unknown).replace(['2', '3'], "");
    ["spark-submit", "spark-shell", "spark-sql", "pyspark", "sparkR"].contains(&name.as_str())
}

pub fn is_application(word: &str) -> bool {
    [".jar", ".py", ".R"].iter().any(|end| word.ends_with(end)) && !word.starts_with('-') && !word.contains('=')
}

/// Whether a line that starts with `first` goes on with the command before it, whose backslash was lost.
pub fn continues(open: &[Word], first: &str) -> bool {
    let Some(last) = open.last() else { return false };
    let is_spark = || open.iter().any(|word| is_launcher(&word.text) || is_flag(&word.text));
    first.starts_with('-')
        && first.len() > 1
        && (is_spark() || open.iter().any(|word| ["aws", "gcloud"].contains(&&*word.text)))
        || flag(&last.text).is_some_and(|(.., value)| value.is_none())
        || is_application(first) && !first.starts_with("./") && is_spark() && !is_application(&last.text)
}

/// Whether an unknown word where the application belongs is that, and not more options.
fn names_application(source: &str, rest: &[Word]) -> bool {
    let source = source.to_ascii_lowercase();
    let has = |parts: &[&str]| parts.iter().any(|part| source.contains(part));
    has(&["jar", "app", "script", "file", "main", "job", "py", "path", "program"])
        && !has(&["opt", "arg", "conf", "flag", "param", "jars", "files", "setting", "prop"])
        && !rest.iter().any(|word| flag_setting(&word.text).is_some() || word.text == "--conf")
        && !rest.first().is_some_and(|next| is_application(&next.text))
}

/// Without a launcher, the words are a part of a command.
pub fn read(launcher: Option<&Word>, words: &[Word], findings: &mut Findings) -> ReadOutcome {
    let Some(launcher) = launcher else { return arguments(words, findings).map(drop) };
    if words.first().is_some_and(|word| QUERIES.contains(&word.text.as_str())) {
        return Ok(());
    }
    let index = findings.applications.len();
    findings.application(file_name(&launcher.text), launcher.place, |findings| {
        if launcher.text.contains("pyspark") {
            findings.imply("pyspark", "cluster.language", "python", launcher.place)?;
        }
        let application = arguments(words, findings)?;
        if let Some((name, (known_as, _))) = application.zip(findings.applications.get_mut(index)) {
            *known_as = name.into();
        }
        Ok(())
    })
}

/// Reads the options, and gives the application's file.
fn arguments<'w>(mut words: &'w [Word], findings: &mut Findings) -> ReadOutcome<Option<&'w str>> {
    let mut application = None;
    while let Some((word, rest)) = words.split_first() {
        words = rest;
        let text = word.text.trim();
        if let Some((name, setting, attached)) = flag(text) {
            findings.pass(text.split(['=', ' ']).next().unwrap_or_default());
            let value = value(name, attached, &mut words);
            match application {
                Some(file) => too_late(name, setting, &value, file, word, findings),
                None => option(name, setting, &value, word, findings)?,
            }
        } else if application.is_some() {
            findings.pass(text);
        } else if let Some((statements, rest)) = words.split_first().filter(|_| text == "-e") {
            words = rest;
            findings.within(statements.place, |findings| sql::read(&statements.text, findings))?;
        } else if text.starts_with('-') {
            misspelt(word, findings)?;
            let takes_value = !SWITCHES.contains(&text) && !text.contains('=');
            let is_value = |next: &Word| takes_value && !next.text.starts_with('-') && !is_application(&next.text);
            words = &words[usize::from(words.first().is_some_and(is_value))..];
        } else if is_application(text) || text.contains('/') && !text.contains('=') && !text.starts_with("//") {
            application = Some(file_name(text));
            findings.imply_language(text, word.place)?;
        } else if has_unknown(text) && !text.contains('=') {
            if !names_application(&findings.unknowns.spell(text), words) {
                findings.require_known("the options of spark-submit", text, word.place)?;
            }
            application = Some(text);
        }
    }
    Ok(application)
}

/// Takes a flag's value from the words, with the spaces that people put around `=` and after commas.
fn value(flag: &str, attached: Option<&str>, words: &mut &[Word]) -> String {
    let mut next = |wanted: &dyn Fn(&str) -> bool| {
        let is_flag = |text: &str| text.starts_with("--") && (flag != "driver-java-options" || is_flag(text));
        let (word, rest) = words.split_first().filter(|(word, _)| !is_flag(&word.text) && wanted(&word.text))?;
        *words = rest;
        Some(word.text.trim().to_owned())
    };
    next(&|text| attached.is_none() && ["=", ":"].contains(&text));
    let attached = attached.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty());
    let mut value = attached.or_else(|| next(&|_| true)).unwrap_or_default();
    loop {
        let lacks_value = flag == "conf" && is_name(value.trim_end_matches('=')) && !has_unknown(&value);
        let is_open_list = flag.ends_with('s') && value.ends_with(',') && flag_setting(&format!("--{flag}")).is_none();
        let Some(more) = next(&|text| is_open_list || lacks_value && !is_application(text)) else { return value };
        value += if lacks_value && !value.ends_with('=') && !more.starts_with('=') { "=" } else { "" };
        value += &more;
    }
}

fn pair(value: &str) -> (&str, &str) {
    let (name, value) = value.split_once(['=', ' ']).unwrap_or((value, ""));
    (name, value.trim_start_matches([' ', '=']))
}

fn option(flag: &str, setting: &str, value: &str, word: &Word, findings: &mut Findings) -> ReadOutcome {
    match (flag, pair(value)) {
        ("conf" | "hiveconf", (name, value)) => {
            if flag == "conf" && !name.starts_with("spark.") && !has_unknown(name) && !is_name(name) {
                findings.warn(
                    word.place,
                    format!(
                        "Spark drops {}, which does not start with `spark.`. Correct the name, or remove it",
                        quote(name)
                    ),
                );
            }
            // Quotes that no shell took off, as in a list of arguments.
            let bare = ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
            findings.set(name, bare.unwrap_or(value), Made::Conf, word.place)
        }
        ("properties-file", _) => {
            findings.files.push((value.into(), word.place));
            Ok(())
        }
        ("class", _) => findings.imply("--class", "cluster.language", "jvm", word.place),
        _ => {
            findings.pass(value);
            if setting.is_empty() {
                Ok(())
            } else {
                findings.set_via(&format!("--{flag}"), setting, value, Made::Flag, word.place)
            }
        }
    }
}

fn too_late(flag: &str, setting: &str, value: &str, application: &str, word: &Word, findings: &mut Findings) {
    findings.pass(value);
    let name = if flag == "conf" { pair(value).0 } else { setting };
    if is_name(name) {
        let message = format!(
            "{} comes after {}, so Spark hands it to the application and does not set it. It is left out here too; to set it, move it before that file",
            quote(name),
            quote(&findings.unknowns.spell(application))
        );
        findings.warn(word.place, message);
    }
}

fn misspelt(word: &Word, findings: &Findings) -> ReadOutcome {
    let flag = word.text.split('=').next().unwrap_or_default();
    let typed = flag.trim_start_matches('-');
    if has_unknown(typed) {
        return findings.require_known("an option of spark-submit", typed, word.place);
    }
    let sizing = SIZING_FLAGS.into_iter().chain(OTHER_FLAGS).map(|(flag, _)| flag);
    let advice = match nearest(typed, sizing) {
        Some(meant) => format!("Did you mean --{meant}?"),
        None if typed.to_ascii_lowercase().contains("overhead") => {
            "Write --conf spark.executor.memoryOverhead=SIZE".into()
        }
        None => return Ok(()),
    };
    Err(word.place.problem(format!("spark-submit has no flag {}. {advice}", quote(flag))))
}

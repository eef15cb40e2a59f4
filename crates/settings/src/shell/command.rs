//! Which program a command's words go to.

use super::{Word, cloud, submit};
use crate::data::Data;
use crate::document;
use crate::findings::{Findings, Made, ReadOutcome, is_name};
use crate::syntax::regex;
use regex::Regex;
use std::sync::LazyLock;

/// Programs that only print, search or move their arguments.
const INERT: [&str; 16] = [
    "echo", "printf", "grep", "egrep", "which", "type", "test", "ls", "cp", "chmod", "ln", "log", "logger", "pip",
    "pip3", "man",
];

/// Whether the text holds a command that takes Spark's settings, or some of its options.
pub fn has_command(text: &str) -> bool {
    static COMMAND: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            r#"(?x)(?:spark[23]?-(?:submit|shell|sql)(?:\.cmd)?|pyspark)[\x20\t]+(?:[-–—$\\^`\x{F0000}-\x{10FFFF}]|\S+\.(?:jar|py|R)(?-u:\b))
            | --conf[\x20=]+["']?spark\. | --master[\x20=]+["']?(?:yarn|local|k8s:|spark:)
            | aws\x20emr[a-z-]*\x20(?:add-steps|create-cluster|start-job-run) | gcloud\x20[a-z\x20]*dataproc\x20"#,
        )
    });
    COMMAND.is_match(text)
}

/// Where Spark's own command is, after any `nohup`, `sudo` or `docker run`.
fn launcher(words: &[Word]) -> Option<usize> {
    (0..words.len().saturating_sub(1)).find(|&at| {
        let next = &words[at + 1].text;
        let takes_it = submit::is_flag(next) || submit::is_application(next) || crate::unknown::has_unknown(next);
        submit::is_launcher(&words[at].text) && (at == 0 || takes_it)
    })
}

/// Where options of `spark-submit` begin, in a part of a command or in the call of a wrapper.
fn first_option(words: &[Word]) -> Option<usize> {
    let is_telling = |at: usize| {
        let pair =
            words[at..words.len().min(at + 2)].iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ");
        submit::is_flag(&words[at].text)
            && (submit::flag_setting(&words[at].text).is_some_and(|name| name != "spark.master")
                || pair.replace(['"', '\''], "").split([' ', '=']).nth(1).is_some_and(is_name)
                || pair.starts_with("--master") && has_command(&pair))
    };
    let is_fragment = words.first().is_some_and(|first| first.text.starts_with("--") || submit::is_flag(&first.text));
    (0..words.len()).find(|at| is_telling(*at)).map(|at| if is_fragment { 0 } else { at })
}

/// Whether a list of strings is a command line to read, and not data.
pub fn is_spark_command(words: &[Word]) -> bool {
    launcher(words).or(first_option(words)).or(cloud::find(words)).is_some()
}

pub fn read_words(words: &[Word], findings: &mut Findings) -> ReadOutcome {
    let Some(first) = words.first() else { return Ok(()) };
    if INERT.contains(&first.text.as_str()) {
        words.iter().for_each(|word| findings.pass(&word.text));
        return Ok(());
    }
    if let Some(at) = cloud::find(words) {
        return cloud::read(&words[at..], findings);
    }
    let named = |word: &Word| {
        crate::unknown::has_unknown(&word.text)
            && findings.unknowns.spell(&word.text).to_ascii_lowercase().trim_end_matches(['}', '"']).ends_with("submit")
    };
    if let Some(at) = launcher(words).or(named(first).then_some(0)) {
        return submit::read(Some(&words[at]), &words[at + 1..], findings);
    }
    // A lone option of `spark-submit` is read as one, so that a misspelt one is reported.
    let is_option = first.text.starts_with("--") && first.text.len() > 2;
    if let Some(at) = first_option(words).or(is_option.then_some(0)) {
        return submit::read(None, &words[at..], findings);
    }
    // Such as the text of `bash -c`, `ssh`, `eval` or `curl -d`.
    for word in &words[1..] {
        let text =
            word.text.strip_prefix("--").and_then(|it| it.split_once('=')).map_or(&*word.text, |(_, value)| value);
        if text.trim_start().starts_with(['{', '[']) && text.contains('"') && !text.starts_with("{{") {
            cloud::read_json(text, word.place, findings)?;
        } else if let Some((name, value)) = text.strip_prefix("-D").and_then(|option| option.split_once('=')) {
            findings.set(name, value, Made::Properties, word.place)?;
        } else if has_command(text) || text.contains(' ') && !first.text.ends_with("sed") {
            document::read(&Data::text(text, word.place), findings)?;
        }
    }
    Ok(())
}

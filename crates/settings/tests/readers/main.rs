//! Each format as people write it, read through the crate's one function.

mod code;
mod documents;
mod limits;
mod pasted;
mod shell;

use shufflesim_settings::{Context, Error, PastedSettings};

fn read(origin: &str, text: &str) -> Result<PastedSettings, Error> {
    shufflesim_settings::read(text, Context { origin, ..Context::default() })
}

/// What was read as `key=value` words, without `spark.`, or the error.
fn words(origin: &str, text: &str) -> String {
    let pair =
        |it: &shufflesim_settings::PastedSetting| format!("{}={}", it.name.trim_start_matches("spark."), it.value);
    read(origin, text)
        .map_or_else(|error| error.to_string(), |it| it.read.iter().map(pair).collect::<Vec<_>>().join(" "))
}

#[track_caller]
fn assert_none(faults: impl Iterator<Item = String>) {
    let faults: Vec<String> = faults.collect();
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
}

/// Each text gives just these settings, in any order, under this name and as a paste.
#[track_caller]
fn check(origin: &str, cases: &[(&str, &str)]) {
    let sorted = |words: &str| words.split(' ').map(str::to_owned).collect::<std::collections::BTreeSet<_>>();
    assert_none(cases.iter().flat_map(|(text, expected)| {
        // Only its name says that a snippet is Python.
        let pasted = words("pasted", text)
            + if origin.ends_with(".py") && expected.contains("python") { " cluster.language=python" } else { "" };
        let wrong = [words(origin, text), pasted].into_iter().find(|found| sorted(found) != sorted(expected));
        wrong.map(|found| format!("{text}\n  gave {found}\n  not  {expected}"))
    }));
}

/// Each text is refused with these words.
#[track_caller]
fn refused(origin: &str, cases: &[(&str, &str)]) {
    let is_right = |text, cause| read(origin, text).is_err_and(|error| error.to_string().contains(cause));
    let wrong = cases.iter().filter(|(text, cause)| !is_right(text, *cause));
    assert_none(wrong.map(|(text, cause)| format!("{text}\n  gave {}\n  not  {cause}", words(origin, text))));
}

fn warnings(origin: &str, text: &str) -> String {
    read(origin, text).unwrap().warnings.join("\n")
}

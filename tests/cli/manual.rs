//! The manual's commands, run as they are written, and held against the output that it shows.
//!
//! Each page runs in a folder of its own, with the examples written out. In a `console` block, a line that starts with
//! `$ ` is run, and the lines after it are its output. A last line of `...` stands for the rest. A block whose info has
//! `file=NAME` is saved as that file. The `shufflesim` commands of an `sh` block need a cluster, and are only parsed.
//!
//! `SHUFFLESIM_BLESS=1 cargo test manual` writes today's output into the pages.

use rayon::prelude::*;
use shufflesim_testing::{files, in_workspace};
use std::path::{Path, PathBuf};

const REST: &str = "...";

fn pages() -> Vec<PathBuf> {
    [files("docs", "md"), vec![in_workspace("README.md")]].concat()
}

/// Both streams, in the order in which a terminal would show them.
fn run(command: &str, folder: &Path) -> String {
    let program = Path::new(env!("CARGO_BIN_EXE_shufflesim")).parent().unwrap();
    let path = format!("{}:{}", program.display(), std::env::var("PATH").unwrap());
    let mut shell = std::process::Command::new("sh");
    let done =
        shell.args(["-c", &format!("exec 2>&1\n{command}")]).env("PATH", path).current_dir(folder).output().unwrap();
    let printed = String::from_utf8(done.stdout).unwrap();
    // A failed check is an answer. Bad input and a crash are not.
    assert!(matches!(done.status.code(), Some(0 | 3..=5)), "`{command}` gave {}:\n{printed}", done.status);
    printed
}

/// Each command with its continuation lines, and the lines that follow it.
fn commands<'a>(lines: &[&'a str], starts: impl Fn(&str) -> bool) -> Vec<(String, Vec<&'a str>)> {
    let mut found: Vec<(String, Vec<&str>)> = Vec::new();
    for &line in lines {
        match found.last_mut() {
            Some((command, _)) if command.ends_with('\\') => *command += &format!("\n{line}"),
            _ if starts(line) => found.push((line.into(), Vec::new())),
            Some((_, after)) => after.push(line),
            None => {}
        }
    }
    found
}

fn with_output(block: &[&str], folder: &Path) -> String {
    let mut text = String::new();
    for (command, shown) in commands(block, |line| line.starts_with("$ ")) {
        let printed = run(&command[2..], folder);
        let kept = if shown.last() == Some(&REST) { shown.len() - 1 } else { usize::MAX };
        let lines = printed.lines().take(kept).chain((kept < usize::MAX).then_some(REST));
        text.extend([command.as_str()].into_iter().chain(lines).map(|line| line.trim_end().to_owned() + "\n"));
    }
    text
}

fn parse(block: &[&str]) {
    for (command, _) in commands(block, |line| line.starts_with("shufflesim ")) {
        let words = shell_words::split(&command).unwrap();
        let own = words.iter().take_while(|word| !word.starts_with(['|', '>', '<', '&']));
        if let Some(error) = shufflesim::cli::command().try_get_matches_from(own).err().filter(|it| it.use_stderr()) {
            panic!("`{command}`: {error}");
        }
    }
}

/// The page as it would be with today's output.
fn played(text: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    run("shufflesim examples --out .", folder.path());
    let (mut lines, mut page) = (text.lines(), String::new());
    while let Some(line) = lines.next() {
        page += &format!("{line}\n");
        let Some(info) = line.strip_prefix("```") else { continue };
        let block = Vec::from_iter(lines.by_ref().take_while(|line| *line != "```"));
        let mut body = String::from_iter(block.iter().map(|line| format!("{line}\n")));
        match info.split_once(" file=") {
            Some((_, name)) => std::fs::write(folder.path().join(name), &body).unwrap(),
            None if info == "console" => body = with_output(&block, folder.path()),
            None if info == "sh" => parse(&block),
            None => {}
        }
        page += &format!("{body}```\n");
    }
    page
}

#[test]
fn the_manual_shows_what_its_commands_print() {
    let is_blessing = std::env::var_os("SHUFFLESIM_BLESS").is_some();
    let difference = |path: &PathBuf| {
        let text = std::fs::read_to_string(path).unwrap();
        let now = played(&text);
        if is_blessing {
            std::fs::write(path, &now).unwrap();
            return None;
        }
        let (shown, printed) = text.lines().zip(now.lines()).find(|(shown, printed)| shown != printed)?;
        Some(format!("{} shows\n  {shown}\nwhere the program prints\n  {printed}", path.display()))
    };
    let stale: Vec<String> = pages().par_iter().filter_map(difference).collect();
    assert!(stale.is_empty(), "{}\nIf that is right, run: SHUFFLESIM_BLESS=1 cargo test manual", stale.join("\n"));
}

/// As GitHub makes them.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |title: &str| {
        let words = title.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && c != '-' && c != '_', "")
    };
    std::fs::read_to_string(page).unwrap().lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

#[test]
fn every_link_in_the_manual_leads_somewhere() {
    let mut broken = Vec::new();
    for page in pages().into_iter().chain([in_workspace("CHANGELOG.md")]) {
        let text = std::fs::read_to_string(&page).unwrap();
        let prose = String::from_iter(text.split('`').step_by(2));
        for (link, _) in prose.split("](").skip(1).filter_map(|rest| rest.split_once(')')) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let is_there = target.exists() && (anchor.is_empty() || anchors(&target).iter().any(|it| it == anchor));
            if !is_there && !link.starts_with("http") {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

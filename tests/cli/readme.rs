//! The README's commands, run as they are written.

use assert_cmd::cargo::cargo_bin_cmd;
use std::path::Path;

#[test]
fn the_readmes_commands_run_and_leave_charts_and_a_report() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let readme = std::fs::read_to_string(root.join("README.md")).unwrap();
    let commands: Vec<&str> = readme
        .lines()
        .filter_map(|line| line.strip_prefix("cargo run --release -- ").or(line.strip_prefix("shufflesim ")))
        .collect();
    assert!(commands[0].starts_with("tune tests/corpus/"), "{commands:?}");
    let promised = readme.lines().find(|line| line.starts_with("Today the job")).unwrap();

    let folder = tempfile::tempdir().unwrap();
    let mut printed = String::new();
    for command in commands {
        // Inputs come from the checkout, and whatever is written stays in the empty folder.
        let is_input = |word: &str| word.starts_with("scenarios/") || word.starts_with("tests/");
        let words = command.split(' ').map(|word| if is_input(word) { root.join(word) } else { word.into() });
        let done = cargo_bin_cmd!("shufflesim").current_dir(&folder).args(words).assert().success();
        printed += &String::from_utf8_lossy(&done.get_output().stdout);
    }
    assert!(printed.starts_with(promised), "{printed}");
    let written: Vec<_> =
        std::fs::read_dir(folder.path().join("output")).unwrap().map(|entry| entry.unwrap().path()).collect();
    for kind in ["csv", "json", "svg", "png", "toml"] {
        assert!(
            written.iter().any(|path| path.extension().is_some_and(|found| found == kind)),
            "no {kind} in {written:?}"
        );
    }
    assert!(folder.path().join("output/job-compare/report.html").exists());
}

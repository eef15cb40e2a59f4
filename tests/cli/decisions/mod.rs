//! `run`, `compare` and `tune`, on small jobs that were also recorded on real Spark.

mod compare;
mod report;
mod run;
mod tune;

use assert_cmd::cargo::cargo_bin_cmd;
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::Output;

/// A folder that holds `job.toml`, in which commands run.
struct Job(tempfile::TempDir);

impl Job {
    fn recorded(name: &str) -> Self {
        Self::edited(name, |text| text)
    }

    /// A `collect` that is too large for both the driver's heap and its result limit.
    fn doubly_broken() -> Self {
        Self::edited("collect-result-limit", |text| text.replace("\"3g\"", "\"512m\""))
    }

    fn edited(name: &str, edit: impl Fn(String) -> String) -> Self {
        let recordings = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/recordings/standalone");
        let text = std::fs::read_to_string(recordings.join(format!("{name}.toml"))).unwrap();
        let job = Self(tempfile::tempdir().unwrap());
        std::fs::write(job.path("job.toml"), edit(text)).unwrap();
        job
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    fn output(&self, line: &str) -> Output {
        let mut command = cargo_bin_cmd!("shufflesim");
        command.current_dir(self.0.path()).args(shell_words::split(line).unwrap());
        command.output().unwrap()
    }

    fn code(&self, line: &str) -> i32 {
        self.output(line).status.code().unwrap()
    }

    fn text(&self, line: &str) -> String {
        let output = self.output(line);
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.text(&format!("{line} --json"))).unwrap()
    }

    /// The message of a command that must be refused as bad input.
    fn error(&self, line: &str) -> String {
        let output = self.output(line);
        assert_eq!(output.status.code(), Some(2), "{line}");
        String::from_utf8(output.stderr).unwrap()
    }
}

fn items(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

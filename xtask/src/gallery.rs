//! The README's pictures and its report, from the commands that a user would run.

use anyhow::{Result, ensure};
use shufflesim_testing::{files, in_workspace};
use std::process::Command;

const REPORT: &str = "output/gallery/report";
const FAILED_LOG: &str = "logs/failed.zstd";

fn run(program: &str, words: &[&str]) -> Result<()> {
    let mut command = Command::new(program);
    let status = command
        .args(words)
        .env("SHUFFLESIM", in_workspace("target/debug/shufflesim"))
        .current_dir(in_workspace(""))
        .status()?;
    ensure!(status.success(), "{program} {} failed", words.join(" "));
    Ok(())
}

fn shufflesim(words: &[&str]) -> Result<()> {
    run(env!("CARGO"), &[&["run", "--quiet", "--"], words].concat())
}

pub fn redraw() -> Result<()> {
    for (scenario, picture) in [("case-1-tag-aggregation", "case-1"), ("heap-share", "heap-share")] {
        let scratch = tempfile::tempdir()?;
        shufflesim(&["sweep", &format!("scenarios/{scenario}.toml"), "--out", &scratch.path().to_string_lossy()])?;
        std::fs::copy(&files(&scratch, "png")[0], in_workspace(format!("output/gallery/{picture}.png")))?;
    }
    std::fs::remove_dir_all(in_workspace(REPORT))?;
    shufflesim(&["tune", FAILED_LOG, "--out", REPORT])?;
    std::fs::remove_file(in_workspace(REPORT).join(".shufflesim"))?;
    run("node", &["tests/browser/picture.js", "output/gallery/playground.png"])
}

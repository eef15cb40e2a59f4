//! Sweeps, `tune` and refusals, as long as the user waits for them.

use crate::{CASE_1, Target, median, median_seconds, read_scenario, report, seconds};
use anyhow::{Result, ensure};
use shufflesim::SweepPlan;
use std::path::PathBuf;
use std::process::Command;

const TWO_TERABYTES: &str = "tests/fixtures/advice/two-terabytes.toml";
/// Changes that take case 1 past a limit.
const TOO_LARGE: [(&str, &[&str]); 3] = [
    ("billions of spills", &["spark.shuffle.spill.numElementsForceSpillThreshold=1"]),
    ("too many pages", &["spark.buffer.pageSize=1k"]),
    ("too many tasks", &["source.logs.partitions=default", "source.logs.files=1", "source.logs.bytes=900t"]),
];

/// Runs the program, which must end with this exit code.
pub fn shufflesim(words: &[&str], code: i32) -> Result<()> {
    let output = Command::new(env!("CARGO_BIN_EXE_shufflesim")).args(words).output()?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.code() == Some(code), "{words:?}: {}\n{errors}", output.status);
    Ok(())
}

/// A folder's scenarios whose names start like this, in order.
pub fn files(folder: &str, start: &str) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in std::fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.starts_with(start) && name.ends_with(".toml") {
            paths.push(entry.path());
        }
    }
    paths.sort();
    Ok(paths)
}

pub fn sweep() -> Result<()> {
    let scenario = read_scenario(CASE_1)?;
    let time = |threads| seconds(|| Ok(SweepPlan::as_written(&scenario)?.threads(threads).run()?));
    // Two sweeps that share nothing show how much the computer's second core can give at all.
    let apart = || {
        std::thread::scope(|scope| {
            let other = scope.spawn(|| time(1));
            anyhow::Ok((time(1)? + other.join().expect("a sweep does not panic")?) / 4.0)
        })
    };
    let rounds = (0..15).map(|_| Ok([time(1)?, time(2)?, apart()?])).collect::<Result<Vec<_>>>()?;
    let speed_up = |way: usize| median(rounds.iter().map(|round_s| Ok(round_s[0] / round_s[way])));
    let folder = tempfile::tempdir()?;
    let words = ["sweep", CASE_1, "--threads", "2", "--out", &folder.path().to_string_lossy()];
    let whole_s = median_seconds(3, || shufflesim(&words, 0))?;
    report("The sweep of case 1 on two threads, with its charts", whole_s, "s", Target::AtMost(15.0));
    report("  its runs on two threads against one", speed_up(1)?, "times", Target::AtLeast(1.8));
    report("  two separate sweeps at once, likewise", speed_up(2)?, "times", Target::None);
    Ok(())
}

pub fn tune() -> Result<()> {
    let folder = tempfile::tempdir()?;
    for path in files("scenarios", "case-")? {
        let name = path.to_string_lossy();
        let tune_s = seconds(|| shufflesim(&["tune", &name, "--out", &folder.path().to_string_lossy()], 0))?;
        report(&format!("tune {name}"), tune_s, "s", Target::AtMost(10.0));
    }
    let out = folder.path().to_string_lossy();
    let tuned_s = |path: &str| seconds(|| shufflesim(&["tune", path, "--out", &out], 0));
    let (run_s, tune_s) = (median_seconds(5, || shufflesim(&["run", TWO_TERABYTES], 0))?, tuned_s(TWO_TERABYTES)?);
    report("tune a job of 2 TB", tune_s, "s", Target::None);
    report("  over one run of it", tune_s / run_s, "times", Target::AtMost(40.0));
    let mut slowest_s = 0.0_f64;
    let mut folders = vec![PathBuf::from("tests/corpus")];
    while let Some(folder) = folders.pop() {
        for path in std::fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()? {
            if path.is_dir() {
                folders.push(path);
            } else if path.extension().is_some_and(|ending| ending == "zstd") {
                slowest_s = slowest_s.max(tuned_s(&path.to_string_lossy())?);
            }
        }
    }
    report("tune the slowest log of the corpus", slowest_s, "s", Target::AtMost(3.0));
    Ok(())
}

pub fn refusals() -> Result<()> {
    for (what, changes) in TOO_LARGE {
        let mut words = vec!["run", CASE_1];
        words.extend(changes.iter().flat_map(|change| ["--conf", change]));
        let refusal_s = median_seconds(3, || shufflesim(&words, 2))?;
        report(&format!("Refusing {what}"), refusal_s * 1e3, "ms", Target::AtMost(1000.0));
    }
    Ok(())
}

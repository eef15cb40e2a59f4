//! How time and memory grow. Each size runs in a process of its own, whose peak is then its alone.

use crate::{CASE_1, Target, median, read_scenario, report, seconds};
use anyhow::{Context, Result, ensure};
use shufflesim::{DEFAULT_SEED, Outcome, simulate};
use std::process::Command;

/// Holds the number of map tasks, in the process that measures one size.
pub const SIZE_VARIABLE: &str = "SHUFFLESIM_BENCH_MAPS";
const ROUNDS: usize = 7;

fn resident_mb(field: &str) -> Result<f64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix(field));
    let kib: f64 = line.context("no such field")?.trim_end_matches("kB").trim().parse()?;
    Ok(kib * 1024.0 / 1e6)
}

/// Runs case 1, salted so that it succeeds, with the data and the cluster grown together.
/// Prints the seconds, and the resident megabytes before the run and at its peak.
pub fn measure_alone(maps: &str) -> Result<()> {
    let maps: u64 = maps.parse()?;
    let sizes = [
        ("source.logs.partitions", maps),
        ("source.logs.rows", maps * 2_500_000),
        ("source.logs.keys.count", maps * 20_000),
        ("step.1.salt", maps / 10),
        ("step.1.partitions", maps / 5),
        ("spark.executor.instances", maps / 50),
        ("cluster.nodes", maps / 200),
    ];
    let scenario = read_scenario(CASE_1)?.with(&sizes.map(|(key, size)| (key, size.to_string())))?;
    let before_mb = resident_mb("VmRSS:")?;
    let run_s = seconds(|| {
        let result = simulate(&scenario, DEFAULT_SEED)?;
        let ran = (result.outcome, result.totals.metrics.tasks, u64::from(result.totals.executors));
        ensure!(ran == (Outcome::Success, maps + 2 * maps / 5, maps / 50), "another job ran: {ran:?}");
        Ok(())
    })?;
    println!("{:?}", [run_s, before_mb, resident_mb("VmHWM:")?]);
    Ok(())
}

struct Usage {
    run_s: f64,
    added_mb: f64,
    peak_mb: f64,
}

fn usage(maps: u64) -> Result<Usage> {
    let output = Command::new(std::env::current_exe()?).env(SIZE_VARIABLE, maps.to_string()).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let [run_s, before_mb, peak_mb]: [f64; 3] = serde_json::from_slice(&output.stdout)?;
    Ok(Usage { run_s, added_mb: peak_mb - before_mb, peak_mb })
}

pub fn growth() -> Result<()> {
    let rounds = (0..ROUNDS).map(|_| Ok((usage(10_000)?, usage(100_000)?)));
    let rounds = rounds.collect::<Result<Vec<_>>>()?;
    let figure = |of: fn(&Usage, &Usage) -> f64| median(rounds.iter().map(|(small, large)| Ok(of(small, large))));
    report(
        "100,000 maps by 20,000 reducers on 2,000 executors",
        figure(|_, large| large.run_s)?,
        "s",
        Target::AtMost(10.0),
    );
    report("  peak resident memory", figure(|_, large| large.peak_mb)?, "MB", Target::AtMost(1000.0));
    report(
        "  time, over that of a tenth of the job",
        figure(|small, large| large.run_s / small.run_s)?,
        "times",
        Target::AtMost(15.0),
    );
    report(
        "  memory that the run adds, likewise",
        figure(|small, large| large.added_mb / small.added_mb)?,
        "times",
        Target::AtMost(12.0),
    );
    Ok(())
}

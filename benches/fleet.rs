//! `fleet` on many logs: its time and memory, how they grow, and a second run. Run it on an idle Linux.
//!
//! `cargo bench --bench fleet [-- FOLDER]` keeps the smaller set of logs in FOLDER, for `python/tests/time_history_server.py`.

use anyhow::{Result, ensure};
use rayon::prelude::*;
use shufflesim::{FleetOptions, FleetSource, fleet};
use shufflesim_testing::files;
use shufflesim_testing::nights::{Night, as_night};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Instant;

const NIGHTS: usize = 10;

/// Each job is ten nights of one job of the corpus, whose recordings take turns.
fn write_logs(folder: &Path, jobs: usize) -> Result<()> {
    let mut recorded: BTreeMap<PathBuf, Vec<PathBuf>> = BTreeMap::new();
    for log in std::collections::BTreeSet::from_iter(files("tests/corpus", "zstd")) {
        recorded.entry(log.with_file_name("")).or_default().push(log);
    }
    // The same hundred at any size, so that the sizes can be compared.
    let recorded = Vec::from_iter(recorded.into_values().take(100));
    std::fs::create_dir_all(folder)?;
    (0..jobs * NIGHTS).into_par_iter().try_for_each(|nth| {
        let (job, day) = (nth / NIGHTS, nth % NIGHTS);
        let (logs, id) = (&recorded[job % recorded.len()], format!("app-20260601-{nth:06}"));
        let night = Night { name: &format!("job{job}_2026-06-{:02}", day + 1), id: &id, day: day as i64 };
        let text = as_night(&logs[day % logs.len()], &night);
        Ok(std::fs::write(folder.join(id + ".zstd"), zstd::encode_all(text.as_bytes(), 1)?)?)
    })
}

/// The seconds that it took, and the most that the process then held.
fn timed(logs: &Path, out: &Path, jobs: usize) -> Result<(f64, f64)> {
    std::fs::write("/proc/self/clear_refs", "5")?;
    let (start, options) = (Instant::now(), FleetOptions { folder: out.into(), ..FleetOptions::default() });
    let found = fleet(FleetSource::Place(logs), &options, &())?;
    let time_s = start.elapsed().as_secs_f64();
    ensure!(found.jobs.len() == jobs, "{} jobs were found, not {jobs}: {:?}", found.jobs.len(), found.skipped.first());
    let status = std::fs::read_to_string("/proc/self/status")?;
    let peak_kb =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")?.parse::<f64>().ok());
    Ok((time_s, peak_kb.unwrap_or(f64::NAN) / 1e3))
}

fn main() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let place = |name: &str| scratch.path().join(name);
    let logs = std::env::args().skip(1).find(|word| !word.starts_with('-')).map_or(place("logs"), PathBuf::from);
    write_logs(&logs, 100)?;
    let (first_s, first_mb) = timed(&logs, &place("out"), 100)?;
    let (second_s, _) = timed(&logs, &place("out"), 100)?;
    println!("1,000 logs of 100 jobs: {first_s:.1} s and {first_mb:.0} MB (targets 180 s and 1000 MB)");
    println!("A second run: {second_s:.2} s, or {:.3} of the first (target 0.1)", second_s / first_s);
    write_logs(&place("more-logs"), 1000)?;
    let (more_s, more_mb) = timed(&place("more-logs"), &place("more-out"), 1000)?;
    println!(
        "10,000 logs of 1,000 jobs: {more_s:.1} s and {more_mb:.0} MB, or {:.1} times as long (target 12)",
        more_s / first_s
    );
    Ok(())
}

//! Single runs: the recordings against Spark's own time, and case 1.

use crate::commands::{files, shufflesim};
use crate::{CASE_1, Target, median, median_seconds, read_scenario, report};
use anyhow::Result;
use shufflesim::{DEFAULT_SEED, simulate};

const BATCHES: [&str; 3] = ["standalone", "steps", "yarn"];

pub fn against_spark() -> Result<()> {
    let (mut bare, mut whole) = (Vec::new(), Vec::new());
    for batch in BATCHES {
        for path in files(&format!("tests/recordings/{batch}"), "")? {
            let observed = std::fs::read(path.with_extension("observed.json"))?;
            let observed: serde_json::Value = serde_json::from_slice(&observed)?;
            let scenario = read_scenario(&path)?;
            // A job that is refused has no runtime.
            let (Some(spark_s), Ok(_)) = (observed["runtime_s"].as_f64(), simulate(&scenario, DEFAULT_SEED)) else {
                continue;
            };
            bare.push(spark_s / median_seconds(9, || Ok(simulate(&scenario, DEFAULT_SEED)?))?);
            let words = ["run", &path.to_string_lossy(), "--json"];
            whole.push(spark_s / median_seconds(5, || shufflesim(&words, 0))?);
        }
    }
    let least = bare.iter().copied().fold(f64::INFINITY, f64::min);
    let measure = format!("Spark's runtime over ours, median of {} recordings", bare.len());
    report(&measure, median(bare.into_iter().map(Ok))?, "times", Target::AtLeast(10_000.0));
    report("  the least of them", least, "times", Target::None);
    report("  median with start-up and parsing", median(whole.into_iter().map(Ok))?, "times", Target::AtLeast(2000.0));
    Ok(())
}

pub fn case_1() -> Result<()> {
    let failing = read_scenario(CASE_1)?;
    for (name, scenario) in [("as written", failing.clone()), ("salted", failing.variant("salted")?)] {
        let totals = simulate(&scenario, DEFAULT_SEED)?.totals.metrics;
        let run_s = median_seconds(51, || Ok(simulate(&scenario, DEFAULT_SEED)?))?;
        let tasks = totals.tasks + totals.failed_tasks;
        report(&format!("A run of case 1, {name}, {tasks} tasks"), run_s * 1e3, "ms", Target::None);
        report("  on one core", tasks as f64 / run_s, "tasks/s", Target::AtLeast(100_000.0));
    }
    Ok(())
}

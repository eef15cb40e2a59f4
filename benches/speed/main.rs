//! Every figure of `docs/performance.md` but the event logs'. Run it on an idle computer.
//!
//! `cargo bench --bench speed [-- NAME...]` runs all the groups, or those named. It reads the
//! recordings under `tests/`, and needs Linux for resident memory.

mod commands;
mod queueing;
mod runs;
mod scale;

use anyhow::{Result, ensure};
use shufflesim::Scenario;
use std::path::Path;
use std::time::Instant;

const CASE_1: &str = "scenarios/case-1-tag-aggregation.toml";

type Group = (&'static str, fn() -> Result<()>);

const GROUPS: [Group; 7] = [
    ("queue", queueing::against_simcore),
    ("recordings", runs::against_spark),
    ("run", runs::case_1),
    ("sweep", commands::sweep),
    ("scale", scale::growth),
    ("tune", commands::tune),
    ("refusals", commands::refusals),
];

#[derive(Clone, Copy)]
enum Target {
    None,
    AtLeast(f64),
    AtMost(f64),
}

fn report(measure: &str, figure: f64, unit: &str, target: Target) {
    let verdict = |words, bound, met| format!("{words} {bound}: {}", if met { "met" } else { "MISSED" });
    let verdict = match target {
        Target::None => String::new(),
        Target::AtLeast(bound) => verdict("at least", bound, figure >= bound),
        Target::AtMost(bound) => verdict("at most", bound, figure <= bound),
    };
    let decimals = if figure < 100.0 { 2 } else { 0 };
    println!("{measure:<58} {figure:>9.decimals$} {unit:<11} {verdict}");
}

fn median(values: impl IntoIterator<Item = Result<f64>>) -> Result<f64> {
    let mut values = values.into_iter().collect::<Result<Vec<f64>>>()?;
    ensure!(!values.is_empty(), "nothing was measured");
    values.sort_by(f64::total_cmp);
    Ok((values[values.len() / 2] + values[(values.len() - 1) / 2]) / 2.0)
}

fn seconds<T>(work: impl FnOnce() -> Result<T>) -> Result<f64> {
    let start = Instant::now();
    std::hint::black_box(work()?);
    Ok(start.elapsed().as_secs_f64())
}

fn median_seconds<T>(rounds: usize, mut work: impl FnMut() -> Result<T>) -> Result<f64> {
    median((0..rounds).map(|_| seconds(&mut work)))
}

fn read_scenario(path: impl AsRef<Path>) -> Result<Scenario> {
    let text = std::fs::read_to_string(&path)?;
    Ok(Scenario::parse(&text, &path.as_ref().to_string_lossy())?)
}

fn main() -> Result<()> {
    if let Ok(size) = std::env::var(scale::SIZE_VARIABLE) {
        return scale::measure_alone(&size);
    }
    let names: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let known = GROUPS.map(|group| group.0);
    ensure!(names.iter().all(|name| known.contains(&name.as_str())), "the groups are {}", known.join(", "));
    GROUPS
        .iter()
        .filter(|group| names.is_empty() || names.iter().any(|name| name == group.0))
        .try_for_each(|group| group.1())
}

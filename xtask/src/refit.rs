//! Refits the profile's constants to the recordings and rewrites them in `crates/model/src/application/profile.rs`.
//!
//! It minimises squared log errors by Gauss-Newton steps, with a pull towards the present values, so that a constant on
//! which the recordings say little stays where it is. The held-out recordings are never read.

use anyhow::{Context, Result};
use rayon::prelude::*;
use serde_json::Value;
use shufflesim::{DEFAULT_SEED, RunResult, Scenario, simulate};
use shufflesim_testing::in_workspace;
use std::fs;

const PROFILE: &str = "crates/model/src/application/profile.rs";
const FOLDERS: [&str; 3] = ["standalone", "steps", "yarn"];
const ROUNDS: usize = 4;
/// Derivatives are taken over this much of a constant's logarithm, to step over spill boundaries.
const SLOPE_STEP: f64 = 0.2;
const PULL: f64 = 0.03;

struct FittedRun {
    scenario: Scenario,
    observed: Value,
    speed_factor: f64,
}

type Errors = fn(&FittedRun, &RunResult) -> Vec<f64>;

fn recordings() -> Result<Vec<FittedRun>> {
    let json = |path: String| -> Result<Value> { Ok(serde_json::from_str(&fs::read_to_string(&path).context(path)?)?) };
    let mut all = Vec::new();
    for folder in FOLDERS.map(|name| in_workspace(format!("tests/recordings/{name}")).display().to_string()) {
        let batch = json(format!("{folder}/batch.json")).unwrap_or_default();
        let mut paths: Vec<String> =
            fs::read_dir(&folder)?.map(|entry| Ok(entry?.path().display().to_string())).collect::<Result<_>>()?;
        paths.sort();
        for stem in paths.iter().filter_map(|path| path.strip_suffix(".toml")) {
            let observed = json(format!("{stem}.observed.json"))?;
            if observed["outcome"] == "success" && observed["totals"]["failed_tasks"] == 0 {
                let scenario = Scenario::parse(&fs::read_to_string(format!("{stem}.toml"))?, stem)?;
                all.push(FittedRun { scenario, observed, speed_factor: batch["speed_factor"].as_f64().unwrap_or(1.0) });
            }
        }
    }
    Ok(all)
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or(0.0)
}

/// The runtime, the GC time, and each stage's task times, weighted by its share of them all.
fn time_errors(real: &FittedRun, run: &RunResult) -> Vec<f64> {
    let error = |guess: f64, truth: &Value, floor_s: f64| {
        ((guess + floor_s) / (number(truth) * real.speed_factor + floor_s)).ln()
    };
    let totals = &real.observed["totals"];
    let mut errors = vec![
        error(run.runtime_s, &real.observed["runtime_s"], 0.0),
        0.3 * error(run.totals.metrics.gc_time_s, &totals["gc_time_s"], 0.3),
    ];
    let stages = real.observed["stages"].as_array().map_or(&[][..], Vec::as_slice);
    for (index, truth) in stages.iter().enumerate() {
        let guess = run
            .stages
            .get(index)
            .filter(|guess| stages.len() == run.stages.len() && truth["tasks"] == guess.metrics.tasks);
        let weight = 0.6 * (number(&truth["task_time_s"]) / number(&totals["task_time_s"])).sqrt();
        errors.push(guess.map_or(0.0, |guess| weight * error(guess.metrics.task_time_s, &truth["task_time_s"], 0.1)));
        errors.push(guess.map_or(0.0, |guess| {
            weight * 0.5 * error(guess.metrics.median_task_time_s, &truth["median_task_time_s"], 0.02)
        }));
    }
    errors
}

fn memory_errors(real: &FittedRun, run: &RunResult) -> Vec<f64> {
    vec![(run.totals.peak_executor_rss_bytes as f64 / number(&real.observed["totals"]["peak_executor_rss_bytes"])).ln()]
}

fn evaluate(recordings: &[FittedRun], constants: &[(String, f64)], errors: Errors) -> Result<Vec<f64>> {
    // Without a limit no trial value gets a job killed, which would hide its figures.
    let mut changes = vec![("cluster.enforcement".to_owned(), "none".to_owned())];
    changes.extend(constants.iter().map(|(name, value)| (format!("profile.{name}"), literal(*value))));
    let each =
        recordings.par_iter().map(|real| Ok(errors(real, &simulate(&real.scenario.with(&changes)?, DEFAULT_SEED)?)));
    Ok(each.collect::<Result<Vec<_>>>()?.concat())
}

/// Three significant figures.
fn literal(value: f64) -> String {
    format!("{value:.2e}").parse::<f64>().map_or_else(|_| value.to_string(), |rounded| rounded.to_string())
}

/// Solves the normal equations by coordinate descent, which is enough for so few unknowns.
fn least_squares(slopes: &[Vec<f64>], errors: &[f64], drift: &[f64]) -> Vec<f64> {
    let (mut step, mut left) = (vec![0.0; slopes.len()], errors.to_vec());
    for _ in 0..300 {
        for (index, slope) in slopes.iter().enumerate() {
            let gradient =
                slope.iter().zip(&left).map(|(a, b)| a * b).sum::<f64>() + PULL * (drift[index] + step[index]);
            let change = -gradient / (slope.iter().map(|a| a * a).sum::<f64>() + PULL);
            step[index] += change;
            left.iter_mut().zip(slope).for_each(|(error, a)| *error += a * change);
        }
    }
    step
}

fn fit(recordings: &[FittedRun], start: &[(String, f64)], errors: Errors) -> Result<Vec<(String, f64)>> {
    let mut constants = start.to_vec();
    for _ in 0..ROUNDS {
        let now = evaluate(recordings, &constants, errors)?;
        println!("sum of squared log errors: {:.3}", now.iter().map(|error| error * error).sum::<f64>());
        let mut slopes = Vec::new();
        for index in 0..constants.len() {
            let mut moved = constants.clone();
            moved[index].1 *= SLOPE_STEP.exp();
            slopes.push(
                evaluate(recordings, &moved, errors)?
                    .iter()
                    .zip(&now)
                    .map(|(after, before)| (after - before) / SLOPE_STEP)
                    .collect(),
            );
        }
        let drift: Vec<f64> = constants.iter().zip(start).map(|(now, first)| (now.1 / first.1).ln()).collect();
        for (constant, step) in constants.iter_mut().zip(least_squares(&slopes, &now, &drift)) {
            constant.1 *= (0.8 * step.clamp(-0.7, 0.7)).exp();
        }
    }
    Ok(constants)
}

pub fn refit(only: Option<&str>) -> Result<()> {
    let (recordings, mut source) = (recordings()?, fs::read_to_string(in_workspace(PROFILE))?);
    for (heading, errors) in
        [("// Fitted to times.", time_errors as Errors), ("// Fitted to resident memory.", memory_errors)]
    {
        if only.is_some_and(|only| !heading.contains(only)) {
            continue;
        }
        let section = source.split_once(heading).context("the profile lacks a heading")?.1;
        let lines = section.lines().skip(1).take_while(|line| !line.is_empty() && *line != "}");
        let constant = |line: &str| {
            let (name, value) = line.trim().strip_suffix(',')?.split_once(" = ")?;
            Some((name.to_owned(), value.parse().ok()?))
        };
        let start: Vec<(String, f64)> = lines.filter_map(constant).collect();
        for ((name, before), (_, after)) in start.iter().zip(fit(&recordings, &start, errors)?) {
            let after: f64 = literal(after).parse()?;
            println!("{name}: {before} -> {after}");
            source = source.replace(&format!(" {name} = {before:?},"), &format!(" {name} = {after:?},"));
        }
    }
    Ok(fs::write(in_workspace(PROFILE), source)?)
}

//! The model's measured error, which `cargo xtask docs` writes into `first-tries.json`.

use super::doc::{Doc, percent};
use crate::scenario::Scenario;
use serde::Deserialize;

#[derive(Deserialize)]
struct Accuracy {
    recordings: u32,
    outcomes_right: u32,
    median_error: MedianError,
}

#[derive(Deserialize)]
struct MedianError {
    memory_spill_bytes: f64,
    peak_executor_rss_bytes: f64,
    runtime_s: f64,
}

#[derive(Deserialize)]
struct FirstTries {
    scenarios: Accuracy,
    ordinary_jobs: FromLogs,
}

#[derive(Deserialize)]
struct FromLogs {
    forecasts: u32,
    outcomes_right: u32,
    failures: u32,
    failures_called_safe: u32,
}

fn first_tries() -> FirstTries {
    serde_json::from_str(include_str!("first-tries.json")).expect("every test of a report reads this file")
}

pub(super) fn of_scenarios() -> String {
    let Accuracy { outcomes_right, recordings, .. } = first_tries().scenarios;
    format!(
        "It is only as right as the scenario's inputs. Given the true ones, the simulator had the outcome of {outcomes_right} of {recordings} real runs right."
    )
}

pub fn describe(doc: &mut Doc, scenario: &Scenario) {
    let FirstTries { scenarios: measured, ordinary_jobs: logs } = first_tries();
    let error = &measured.median_error;
    doc.heading("How far to trust this");
    doc.text(match measured.recordings {
        _ if scenario.study.measured_from.is_some() => format!(
            "Of {} forecasts that were made from an ordinary job's event log before its next run on real Spark, {} had the outcome right. \
             Of the {} real failures among them, it called {} safe. \
             Those were small jobs on one computer, and their runtimes were not scored.",
            logs.forecasts, logs.outcomes_right, logs.failures, logs.failures_called_safe,
        ),
        recordings => format!(
            "Held against {recordings} runs of real Spark that were recorded after it was fitted, the simulator had the outcome right in {}. \
             Its median error was {} on spill, {} on peak resident memory and {} on runtime. \
             Those were small jobs on one computer, so on a cluster trust the ratio of two runtimes more than either one.",
            measured.outcomes_right,
            percent(error.memory_spill_bytes),
            percent(error.peak_executor_rss_bytes),
            percent(error.runtime_s),
        ),
    });
    doc.text(
        "After the next real run, give its event log to \"shufflesim compare SCENARIO LOG\" to check this forecast.",
    );
}

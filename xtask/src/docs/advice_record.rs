//! How each kind of advice fared on real Spark, as the program's answers quote it. All of it is blind.

use crate::score::advice::Trials;
use crate::score::corpus::{ForecastTally, first_tries, numbered};
use serde_json::{Value, json};
use std::path::PathBuf;

fn advice(name: &str) -> Vec<PathBuf> {
    numbered(&format!("advice/{name}"), ".jsonl")
}

fn held(files: &[PathBuf], trial: &str) -> Option<String> {
    Some(Trials::read(files).held(trial)).filter(|count| count != "none")
}

fn outcomes(batches: &str) -> String {
    let pairs = Vec::from_iter(numbered(batches, "").iter().flat_map(|batch| first_tries(batch)));
    let forecasts = Vec::from_iter(pairs.iter().filter(|pair| !pair.is_replay()));
    format!("{} of {}", ForecastTally::of(&forecasts, false).right, forecasts.len())
}

pub fn json() -> String {
    // Only the latest batch ran under Spark's default logging and retries.
    let latest = |name| Vec::from_iter(advice(name).pop());
    let record = |batches, cures: &[PathBuf], savings: &[PathBuf], sizes: &[PathBuf]| {
        json!({
            "outcomes": outcomes(batches),
            "cures": held(cures, "advice"),
            "savings": held(savings, "cheapest"),
            "trials": held(savings, "step"),
            "sizes": held(sizes, "sized"),
        })
    };
    let batch = ("batch", record("blind", &latest("cures"), &latest("savings"), &advice("sizes")));
    let others =
        ["streams", "typed", "tables", "caches"].map(|kind| (kind, record(kind, &advice(kind), &advice(kind), &[])));
    format!("{:#}\n", Value::from_iter([batch].into_iter().chain(others)))
}

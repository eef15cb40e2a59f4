//! Forecasts of runtime from a log of the same job, against runs that were timed on a quiet computer.

use super::corpus::Pair;
use super::{quantile, text};
use serde_json::Value;
use shufflesim_model::words::percent;
use std::collections::BTreeMap;

/// Two settings are ranked only if their real runtimes differ by more than this.
const CLEAR_RATIO: f64 = 1.15;
pub const COLUMNS: [&str; 5] =
    ["Forecasts", "Median error", "90th percentile", "The faster of two picked", "Median error if nothing changed"];

/// Those of the runs that succeeded.
fn runtimes_s(run: &Value) -> Vec<f64> {
    let further = run["further_runtimes_s"].as_array().into_iter().flatten();
    run["failure"].is_null().then(|| &run["runtime_s"]).into_iter().chain(further).filter_map(Value::as_f64).collect()
}

/// A forecast from one log, beside the median of the real runs.
struct Timing {
    said_s: f64,
    real_s: f64,
}

fn row<'a>(groups: impl Iterator<Item = &'a Vec<Timing>>, errors: &[f64]) -> Vec<String> {
    let couples = groups.flat_map(|all| all.iter().flat_map(move |a| all.iter().map(move |b| (a, b))));
    let clear = Vec::from_iter(couples.filter(|(a, b)| a.real_s * CLEAR_RATIO < b.real_s));
    let right = clear.iter().filter(|(a, b)| a.said_s < b.said_s).count();
    let [median, high] = [0.5, 0.9].map(|share| percent(quantile(errors, share)));
    vec![errors.len().to_string(), median, high, format!("{right} of {}", clear.len())]
}

/// A wrong outcome is an error of 100%, and the slowest of all.
pub fn forecasts(pairs: &[Pair]) -> Vec<String> {
    let (mut groups, mut errors, mut unchanged) = (BTreeMap::<_, Vec<_>>::new(), Vec::new(), Vec::new());
    for pair in pairs.iter().filter(|pair| pair.start["failure"].is_null() && pair.real["failure"].is_null()) {
        let real_s = quantile(&runtimes_s(&pair.real), 0.5);
        let said_s = pair.guess["runtime_s"].as_f64().unwrap_or(f64::INFINITY);
        groups.entry(["job", "from"].map(|name| text(&pair.guess[name]))).or_default().push(Timing { said_s, real_s });
        if !pair.is_replay() {
            errors.push(if said_s.is_finite() { (said_s / real_s - 1.0).abs() } else { 1.0 });
            unchanged.push((runtimes_s(&pair.start)[0] / real_s - 1.0).abs());
        }
    }
    [row(groups.values(), &errors), vec![percent(quantile(&unchanged, 0.5))]].concat()
}

/// Each setting's first real run, taken as a forecast of its further ones.
pub fn spark_against_itself(pairs: &[Pair]) -> Vec<String> {
    let (mut groups, mut errors) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for pair in pairs.iter().filter(|pair| pair.is_replay()) {
        if let [said_s, ref further @ ..] = runtimes_s(&pair.real)[..]
            && !further.is_empty()
        {
            let real_s = quantile(further, 0.5);
            groups.entry(text(&pair.guess["job"])).or_default().push(Timing { said_s, real_s });
            errors.push((said_s / real_s - 1.0).abs());
        }
    }
    [row(groups.values(), &errors), vec![String::new()]].concat()
}

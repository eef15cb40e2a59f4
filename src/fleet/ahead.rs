//! Advice is fitted to runs that are over, but is for those to come. This allows for what the data gains meanwhile.

use super::baseline::median;
use crate::Scenario;
use shufflesim_archive::RunFacts;
use shufflesim_scenario::DayRange;

/// The next run, and one more in case its settings are taken late.
pub const RUNS_AHEAD: i32 = 2;
/// The data counts as growing if it did so between each two of this many latest runs.
const TELLING_RUNS: usize = 4;
/// A smaller gain is within every margin. A larger one, as from a sample to all the data, is not repeated.
const RUN_RATIOS: std::ops::RangeInclusive<f64> = 1.01..=1.5;

/// By what factor the data grows from one run to the next, if it does so steadily. `runs` are oldest first.
pub fn run_ratio(runs: &[&RunFacts]) -> Option<f64> {
    // A run that failed read only part of its data.
    let whole = runs.iter().zip(0..runs.len() as u32).rev().filter(|(run, _)| run.is_whole() && run.input_rows > 0);
    let whole = Vec::from_iter(whole.take(TELLING_RUNS).map(|(run, nth)| (run.input_rows as f64, f64::from(nth))));
    let ratios = || whole.windows(2).map(|pair| (pair[0].0 / pair[1].0).powf(1.0 / (pair[0].1 - pair[1].1)));
    median(ratios()).filter(|ratio| RUN_RATIOS.contains(ratio) && ratios().all(|ratio| ratio > 1.0))
}

/// A copy whose heaviest day has at least the data that is to come.
pub fn grown_ahead(scenario: &Scenario, run_ratio: f64) -> Scenario {
    let (key, today) = ("growth.factor", scenario.growth.factor);
    let (sizes, mut days): (Vec<_>, Vec<_>) = scenario.study.days.iter().cloned().partition(|day| day.key == key);
    let (low, high) = sizes.first().map_or((today, today), |day| (day.low, day.high));
    days.insert(0, DayRange { key: key.into(), low, high: high.max(today * run_ratio.powi(RUNS_AHEAD)) });
    scenario.with_days(days)
}

#[cfg(test)]
mod tests {
    use super::*;
    use shufflesim_archive::RunEnd;

    #[test]
    fn only_steady_growth_is_carried_on() {
        // A run of no rows stands for one that failed.
        for (rows, percent) in [
            (&[100, 110, 121][..], Some(110.0)),
            (&[100, 0, 121], Some(110.0)),
            (&[500, 100, 110, 121, 900], Some(110.0)),
            (&[100, 120, 110, 130], None),
            (&[1000, 1001, 1002], None),
            (&[100, 1000], None),
            (&[100], None),
        ] {
            let run = |&input_rows: &u64| {
                let end = if input_rows > 0 { RunEnd::Succeeded } else { RunEnd::Failed };
                RunFacts { end, has_jobs: true, input_rows: input_rows.max(7), ..RunFacts::default() }
            };
            let runs = Vec::from_iter(rows.iter().map(run));
            assert_eq!(run_ratio(&Vec::from_iter(&runs)).map(|ratio| (100.0 * ratio).round()), percent, "{rows:?}");
        }
    }
}

//! The same job on many days: what differs between them, and how often it fails.

use super::number::to_text;
use super::point::{Point, Sample};
use crate::scenario::{Dimension, InputError, Scenario};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;
use serde::Serialize;

/// How often a point's runs failed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Odds {
    pub runs: u32,
    pub failures: u32,
    pub probability: f64,
    /// The ends of Wilson's 95% interval, which stays honest when no run or every run fails.
    pub low: f64,
    pub high: f64,
}

impl Odds {
    #[doc(hidden)]
    pub fn new(failures: u32, runs: u32) -> Self {
        const Z: f64 = 1.959_964;
        let (failed, all) = (f64::from(failures), f64::from(runs));
        let probability = failed / all.max(1.0);
        let spread = Z * (failed * (1.0 - probability) + Z * Z / 4.0).sqrt();
        let end = |side: f64| (failed + Z * Z / 2.0 + side * spread) / (all + Z * Z);
        Self {
            runs,
            failures,
            probability,
            low: end(-1.0).clamp(0.0, probability),
            high: end(1.0).clamp(probability, 1.0),
        }
    }
}

/// The values that `[days]` has on the day of this seed.
pub(super) fn draws(scenario: &Scenario, seed: u64) -> Vec<(String, String)> {
    // The run's own generator starts from the bare seed, and must not repeat these draws.
    let mut random = Xoshiro256PlusPlus::seed_from_u64(!seed);
    let days = scenario.study.days.iter();
    days.map(|range| {
        let number = range.low + (range.high - range.low) * random.random::<f64>();
        let dimension = scenario.dimension(&range.key).unwrap_or(Dimension::Real);
        (range.key.clone(), to_text(dimension, number))
    })
    .collect()
}

/// The scenario with its `[days]` inputs drawn for this seed.
pub fn day(scenario: &Scenario, seed: u64) -> Result<Scenario, InputError> {
    match draws(scenario, seed) {
        draws if draws.is_empty() => Ok(scenario.clone()),
        draws => scenario.with(&draws),
    }
}

/// The scenario as it stands for a study of one seed, and that seed's day for one of several.
pub(super) fn studied(scenario: &Scenario, seed: u64, seeds: u32) -> Result<Scenario, InputError> {
    match seeds {
        0 | 1 => Ok(scenario.clone()),
        _ => day(scenario, seed),
    }
}

/// Runs each seed's scenario. Every point has the same seeds, so a curve shows the setting and
/// not noise. `None` if `scenario_for` gave up.
pub(super) fn sample(
    first_seed: u64,
    seeds: u32,
    scenario_for: impl Fn(u64) -> Option<Result<Scenario, InputError>> + Sync,
) -> Option<Vec<Sample>> {
    (0..seeds.max(1))
        .into_par_iter()
        .map(|nth| {
            let seed = first_seed.wrapping_add(u64::from(nth));
            Some(Sample::run(scenario_for(seed)?, seed))
        })
        .collect()
}

/// The scenario's runs on `seeds` days. One seed runs it as it stands.
pub fn odds(scenario: &Scenario, first_seed: u64, seeds: u32) -> Point {
    let samples = sample(first_seed, seeds, |seed| Some(studied(scenario, seed, seeds)));
    Point::summarise(Vec::new(), &samples.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_is_wilsons() {
        for (failures, runs, low, high) in [(0, 20, 0.0, 0.1611), (50, 100, 0.4038, 0.5962), (10, 10, 0.7225, 1.0)] {
            let odds = Odds::new(failures, runs);
            assert!((odds.low - low).abs() < 1e-4 && (odds.high - high).abs() < 1e-4);
        }
    }
}

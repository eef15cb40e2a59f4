//! The seeds, days and ends of ranges on which a job is judged. `tune` holds its choices to the same ones.

use super::sight::is_unmodelled;
use crate::scenario::{
    Corner, DayRange, Dimension, InputError, RangeEnd, Scenario, Section, Step, Unknown, UnknownInput, corners, to_text,
};
use crate::sim::USUAL_SEEDS;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use serde::Serialize;
use shufflesim_model::limits::MEMORY_BYTES;
use std::sync::LazyLock;

static GROWTH_OF_KEYS: LazyLock<Unknown> = LazyLock::new(|| Unknown {
    input: UnknownInput::Value(Section::Growth, "keys".into()),
    low: Some(0.0),
    high: Some(1.0),
    worse: RangeEnd::Low,
    beyond: None,
    group: None,
    why: "more data can mean more rows for each key (0) or more keys (1), and a run at one size does not show which"
        .into(),
    measure: Some(
        "Count the distinct keys of two sizes of the data, and set growth.keys to 0 if they stay or 1 if they grow."
            .into(),
    ),
});

const MAY_BE_HINTED: &str = "a log does not show whether a small table is broadcast by a hint (1), which holds at any size, or by the planner (0)";
const LOOK_FOR_HINTS: &str = "Look for broadcast() or a BROADCAST hint in the job's code, and add --conf growth.hints=1 if it has one, or --conf growth.hints=0 if not.";

static HINTED_BROADCASTS: LazyLock<Unknown> = LazyLock::new(|| Unknown {
    input: UnknownInput::Value(Section::Growth, "hints".into()),
    low: Some(0.0),
    high: Some(1.0),
    worse: RangeEnd::High,
    beyond: None,
    group: None,
    why: MAY_BE_HINTED.into(),
    measure: Some(LOOK_FOR_HINTS.into()),
});

/// A scenario as it is on one day, with that day's seed.
#[derive(Clone, Debug)]
pub struct Case {
    pub scenario: Scenario,
    pub seed: u64,
}

/// Consecutive seeds, each with its own draw of the scenario's `[days]`. A single seed runs the
/// scenario as it stands.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Seeds {
    pub first: u64,
    pub count: u32,
}

impl Seeds {
    /// Inputs that vary by day take more seeds to cover.
    pub fn new(scenario: &Scenario, first: u64, count: Option<u32>) -> Self {
        let usual = if scenario.study.days.is_empty() { USUAL_SEEDS } else { 2 * USUAL_SEEDS };
        Self { first, count: count.unwrap_or(usual) }
    }

    /// The heaviest day, if days vary, and then each seed's.
    #[doc(hidden)]
    pub fn cases(self, scenario: &Scenario) -> Result<Vec<Case>, InputError> {
        if self.count == 0 {
            return Err(InputError("a job cannot be judged on no seeds. Give at least one".into()));
        }
        let high = |day: &DayRange| Some((day.key.clone(), to_text(scenario.dimension(&day.key)?, day.high)));
        let highs: Vec<_> = scenario.study.days.iter().filter(|_| self.count > 1).filter_map(high).collect();
        let heaviest = (!highs.is_empty()).then_some((highs, self.first));
        let days = self.each().map(|seed| (self.draws(scenario, seed), seed));
        heaviest.into_iter().chain(days).map(|(day, seed)| Ok(Case { scenario: scenario.with(&day)?, seed })).collect()
    }

    pub(crate) fn each(self) -> impl Iterator<Item = u64> {
        (0..u64::from(self.count)).map(move |nth| self.first.wrapping_add(nth))
    }

    /// The values that `[days]` has on the day of this seed.
    pub(crate) fn draws(self, scenario: &Scenario, seed: u64) -> Vec<(String, String)> {
        // The run's own generator starts from the bare seed, and must not repeat these draws.
        let mut random = Xoshiro256PlusPlus::seed_from_u64(!seed);
        let draw = |range: &DayRange| {
            let number = range.low + (range.high - range.low) * random.random::<f64>();
            (range.key.clone(), to_text(scenario.dimension(&range.key).unwrap_or(Dimension::Real), number))
        };
        scenario.study.days.iter().filter(|_| self.count > 1).map(draw).collect()
    }
}

/// The scenario with these unknowns at these values.
pub fn at(scenario: &Scenario, corner: &[(&Unknown, f64)]) -> Result<Scenario, InputError> {
    scenario.at(corner.iter().map(|(unknown, value)| (&unknown.input, *value)))
}

/// Each group of unknowns at its worse ends, or else at its better ones, with the scenario there.
pub fn edges(scenario: &Scenario, at_worst: bool) -> Vec<(Corner<'_>, Scenario)> {
    let mut edges = Vec::new();
    let mut corners = corners(super::size::unknowns_in_reach(scenario), at_worst);
    let factor = scenario.growth.factor;
    if factor > 1.0 && at_worst {
        // What no model explains may well grow with the data.
        let unmodelled = corners.iter_mut().flatten().filter(|(unknown, _)| is_unmodelled(scenario, unknown));
        unmodelled.for_each(|(_, bytes)| *bytes = (*bytes * factor).min(MEMORY_BYTES as f64));
    }
    // Larger groups are the worse end for a list, and more keys for a hash map.
    if factor != 1.0 && scenario.growth.keys.is_none() {
        corners.extend([0.0, 1.0].map(|share| vec![(&*GROWTH_OF_KEYS, share)]));
    }
    if factor > 1.0 && at_worst && scenario.growth.hints.is_none() && scenario.steps.iter().any(Step::may_be_hinted) {
        corners.push(vec![(&*HINTED_BROADCASTS, 1.0)]);
    }
    for corner in corners {
        match at(scenario, &corner) {
            Ok(there) => edges.push((corner, there)),
            // Ends that cannot all hold at once, such as shares, are tried one by one.
            Err(_) => edges.extend(corner.into_iter().filter_map(|end| Some((vec![end], at(scenario, &[end]).ok()?)))),
        }
    }
    edges
}

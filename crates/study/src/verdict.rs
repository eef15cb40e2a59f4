//! What one run at the best estimates cannot say: whether it ends alike across the ranges of its
//! unknown inputs, and whether a slightly larger heap fails.

use crate::result::{Dependence, Ending, FailureKind, Limit, RunResult, Verdict};
use crate::scenario::{Assumption, Dimension, Manager, Scenario};
use crate::sim::{SimError, estimate, limit_of};
use crate::units::{MIB, format_size};

const BISECTIONS: usize = 4;
/// Up to the next round size, as from 7g to 8g.
const LARGER_HEAPS: [f64; 2] = [1.07, 8.0 / 7.0];
/// An emptier heap cannot be filled by a pool that holds a spill's worth more.
const LEAST_FRAGILE_HEAP_SHARE: f64 = 0.45;

/// Runs the scenario. The same scenario, seed and release give the same result.
pub fn simulate(scenario: &Scenario, seed: u64) -> Result<RunResult, SimError> {
    estimate(scenario, seed).map(|result| beside_larger_heaps(scenario, across_ranges(scenario, result)))
}

/// A run at the best estimates, against which others are set.
struct EstimatedRun<'a> {
    scenario: &'a Scenario,
    seed: u64,
    failure: Option<FailureKind>,
}

impl EstimatedRun<'_> {
    /// The failure on whichever side fails, if these changes make the run end otherwise.
    fn turns(&self, changes: &[(&str, &str)]) -> Option<FailureKind> {
        let other = estimate(&*self.scenario.with(changes).ok()?, self.seed).ok()?.failure.map(|failure| failure.kind);
        self.failure.xor(other)
    }

    /// The nearest value towards `end` that turns the run, with the other changes made.
    fn turning_value(&self, others: &[(&str, &str)], (key, end): (&str, &str)) -> Option<String> {
        let (dimension, mut near) = self.scenario.quantity(key)?;
        let (mut far, mut found) = (self.scenario.with(&[(key, end)]).ok()?.quantity(key)?.1, end.to_owned());
        for _ in 0..BISECTIONS {
            let middle = if near * far > 0.0 { (near * far).sqrt() } else { (near + far) / 2.0 };
            let text = match dimension {
                Dimension::Bytes if middle > 16.0 * MIB as f64 => format_size(middle as u64 / MIB * MIB),
                Dimension::Real => format!("{middle:.2e}").parse().unwrap_or(middle).to_string(),
                _ => middle.round().to_string(),
            };
            match self.turns(&[others, &[(key, &text)]].concat()) {
                Some(_) => (far, found) = (middle, text),
                None => near = middle,
            }
        }
        Some(found)
    }

    fn of_ranges(&self) -> Option<Dependence> {
        self.scenario.study.corners(usize::from(self.failure.is_none())).iter().find_map(|open| self.of_corner(open))
    }

    fn of_corner(&self, open: &[(&Assumption, &str)]) -> Option<Dependence> {
        let corner: Vec<(&str, &str)> = open.iter().map(|(input, end)| (input.key.as_str(), *end)).collect();
        let mut failure = self.turns(&corner)?;
        // The first unknown at whose end the run turns, with those before it at their ends too.
        let (mut steady, mut turning) = (0, corner.len());
        while turning - steady > 1 {
            let middle = (steady + turning) / 2;
            match self.turns(&corner[..middle]) {
                Some(kind) => (turning, failure) = (middle, kind),
                None => steady = middle,
            }
        }
        let (input, change) = (open[steady].0, corner[steady]);
        let others = if steady == 0 || self.turns(&[change]).is_some() { &[] } else { &corner[..steady] };
        Some(Dependence {
            key: input.key.clone(),
            value: self.scenario.value(&input.key).unwrap_or_default(),
            turns_at: self.turning_value(others, change).unwrap_or(change.1.into()),
            failure,
            why: input.why.clone(),
            measure: input.measure.clone(),
        })
    }

    /// Another reading of the evidence is a range with nothing between its ends.
    fn of_readings(&self) -> Option<Dependence> {
        let study = &self.scenario.study;
        let mut readings =
            study.variants.iter().filter(|variant| variant.reading && self.scenario.value("variant").is_none());
        readings.find_map(|reading| {
            let failure = self.turns(&[("variant", &reading.name)])?;
            let about =
                study.assumed.iter().find(|input| reading.changes.iter().any(|(key, _)| input.key.starts_with(key)));
            Some(Dependence {
                key: "variant".into(),
                value: crate::scenario::BASE.into(),
                turns_at: reading.name.clone(),
                failure,
                why: about.map_or("the evidence can be read in two ways".into(), |input| input.why.clone()),
                measure: about.and_then(|input| input.measure.clone()),
            })
        })
    }
}

fn across_ranges(scenario: &Scenario, mut result: RunResult) -> RunResult {
    if result.logged.as_ref().is_some_and(|run| run.ending == Ending::Failed) {
        return result;
    }
    let run =
        EstimatedRun { scenario, seed: result.seed, failure: result.failure.as_ref().map(|failure| failure.kind) };
    if let Some(dependence) = run.of_ranges().or_else(|| run.of_readings()) {
        let limit = limit_of(dependence.failure).unwrap_or(Limit::Heap);
        if !result.marginal.contains(&limit) {
            result.marginal.push(limit);
        }
        (result.verdict, result.depends_on) = (Verdict::Depends, Some(dependence));
    }
    result
}

/// The scenario with slightly larger heaps, if they could fail where this run did not: a sorter that
/// no longer spills keeps its pages beside what is untracked.
pub fn with_larger_heaps(scenario: &Scenario, result: &RunResult) -> Vec<(u64, Scenario)> {
    let is_full =
        |room: &crate::result::Headroom| room.limit == Limit::Heap && room.free_share < 1.0 - LEAST_FRAGILE_HEAP_SHARE;
    if result.failure.is_some() || result.totals.metrics.memory_spill_bytes == 0 || !result.headroom.iter().any(is_full)
    {
        return Vec::new();
    }
    let key = if scenario.cluster.manager == Manager::Local { "spark.driver.memory" } else { "spark.executor.memory" };
    let heap_mib = (crate::layout::Layout::unchecked(scenario).jvm.heap_bytes / MIB) as f64;
    let larger = |factor: f64| {
        let bytes = (heap_mib * factor).round() as u64 * MIB;
        Some((bytes, scenario.with(&[(key, format_size(bytes))]).ok()?))
    };
    LARGER_HEAPS.into_iter().filter_map(larger).collect()
}

fn beside_larger_heaps(scenario: &Scenario, mut result: RunResult) -> RunResult {
    if result.marginal.is_empty() {
        let runs_out =
            |other: RunResult| other.failure.iter().chain(&other.retried).any(|f| f.kind == FailureKind::HeapOom);
        let mut larger = with_larger_heaps(scenario, &result).into_iter();
        result.fails_at_heap_bytes =
            larger.find(|(_, larger)| estimate(larger, result.seed).is_ok_and(runs_out)).map(|found| found.0);
        result.marginal.extend(result.fails_at_heap_bytes.map(|_| Limit::Heap));
    }
    result
}

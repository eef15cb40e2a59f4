//! The charts of a report: where the outcome turns, and memory over time.

use super::doc::Figure;
use super::words;
use crate::chart::{Mark, memory_over_time, sweep_chart};
use crate::compare::{Case, ChangeKind, Comparison, Role, Seeds};
use crate::explain::Recording;
use crate::scenario::{Dimension, Manager, Scenario};
use crate::sweep::{SweepPlan, significant, to_text};
use crate::units::MIB;

const GRID_POINTS: i32 = 7;
const RESOLUTION: f64 = 0.06;

/// Along the weightiest change that is a number, or else along the heap, before and after. They
/// show the run that went worst, since on a good day no change would seem needed.
pub fn crossovers(comparison: &Comparison) -> Vec<Figure> {
    let [old, new] = comparison.cases.each_ref().map(|cases| &cases[comparison.hardest]);
    let (before, after, seed) = (&old.scenario, &new.scenario, old.seed);
    let each = match (comparison.seeds.count, before.study.days.is_empty()) {
        (1, _) => "Each point is one run.",
        (_, true) => "Each point is one run, on the seed that went worst.",
        (_, false) => "Each point is one run, on the day that went worst; the tables give medians over all days.",
    };
    let mut changes: Vec<_> = comparison.changes.iter().filter(|c| c.role < Role::Placebo).collect();
    changes.sort_by_key(|c| (c.role, c.change.kind == ChangeKind::Input));
    let weightiest = changes.first().map(|c| c.role);
    let along_change = changes.iter().filter(|c| Some(c.role) == weightiest).find_map(|c| {
        let key = &c.change.key;
        let others = comparison.changes.len() > 1;
        let rest = if others { "every other change made" } else { "all else unchanged" };
        let caption = format!("The job at different values of {key}, with {rest}. {each}");
        let old = if others { "old value" } else { "before" };
        along(after, key, &[(old, before), ("after", after)], seed, "crossover", caption)
    });
    if let Some(figure) = along_change {
        return vec![figure];
    }
    let sides = [("before", before, "crossover-before"), ("after", after, "crossover")];
    let by_heap = |(side, scenario, name)| {
        along_heap(scenario, side, seed, name, format!("The job at different heap sizes, {side} the change. {each}"))
    };
    sides.into_iter().filter_map(by_heap).collect()
}

pub fn along_heap(scenario: &Scenario, mark: &str, seed: u64, name: &'static str, caption: String) -> Option<Figure> {
    let key = match scenario.cluster.manager {
        Manager::Local => "spark.driver.memory",
        _ => "spark.executor.memory",
    };
    along(scenario, key, &[(mark, scenario)], seed, name, caption)
}

fn along(
    scenario: &Scenario,
    key: &str,
    marked: &[(&str, &Scenario)],
    seed: u64,
    name: &'static str,
    caption: String,
) -> Option<Figure> {
    let (dimension, _) = scenario.quantity(key)?;
    let numbers: Vec<f64> = marked.iter().map(|(_, s)| Some(s.quantity(key)?.1)).collect::<Option<_>>()?;
    let texts = grid(dimension, &numbers)?.into_iter().map(|number| to_text(dimension, number));
    let mut texts: Vec<String> = texts.filter(|text| scenario.with(&[(key, text)]).is_ok()).collect();
    texts.dedup();
    let plan = SweepPlan::new(scenario).vary(key, &texts.join(",")).ok()?;
    let sweep = plan.seed(seed).resolution(RESOLUTION).run().ok()?;
    let mark = |((label, _), &number): (&(&str, _), _)| Mark {
        label: (*label).into(),
        values: vec![to_text(dimension, number)],
    };
    let marks: Vec<Mark> = marked.iter().zip(&numbers).map(mark).collect();
    Some(Figure { name, chart: sweep_chart(&sweep, &marks, &[]), caption })
}

/// The marked values, and round ones from half the least to twice the most. `None` if a value is
/// a switch in disguise, such as -1 or 2^31 - 1.
fn grid(dimension: Dimension, marked: &[f64]) -> Option<Vec<f64>> {
    let least = marked.iter().copied().reduce(f64::min)?;
    let most = marked.iter().copied().reduce(f64::max)?;
    if least <= 0.0 || most / least > 10_000.0 {
        return None;
    }
    let reach = if dimension == Dimension::Real { 1.4 } else { 2.0 };
    let (low, high) = (least / reach, most * reach);
    let round = |number: f64| match dimension {
        Dimension::Bytes => {
            let step =
                (number / 4.0).log2().floor().exp2().max(if number > 4.0 * MIB as f64 { MIB as f64 } else { 1024.0 });
            (number / step).round() * step
        }
        Dimension::Whole => significant(number, 2).round().max(1.0),
        _ => significant(number, 2),
    };
    let spaced = (0..GRID_POINTS).map(|i| round(low * (high / low).powf(f64::from(i) / f64::from(GRID_POINTS - 1))));
    let apart = |number: &f64| marked.iter().all(|mark| (number / mark).ln().abs() > 0.1);
    let mut numbers: Vec<f64> = spaced.filter(apart).chain(marked.iter().copied()).collect();
    numbers.sort_by(f64::total_cmp);
    Some(numbers)
}

/// The worst executor of that run.
pub fn memory(case: &Case, seeds: Seeds, name: &'static str, side: &str) -> Option<Figure> {
    let trace = Recording::default().run(&case.scenario, case.seed).ok()?;
    trace.task.as_ref()?;
    let of = match seeds.count {
        1 => String::new(),
        _ => format!(", in the worst of the runs with {}", words::seeds(&case.scenario, seeds)),
    };
    let caption = format!("{side}: memory on the executor that ran the worst task{of}.");
    Some(Figure { name, chart: memory_over_time(&trace), caption })
}

//! The charts of a report: where the outcome turns, and memory over time.

use super::doc::{Doc, Figure};
use super::words;
use crate::chart::{Mark, NARROW, Panel, curves_chart, driver_chart, executor_chart, state_chart};
use crate::review::{MarkedSweep, Review, Subject};
use crate::scenario::Manager;

pub fn add(doc: &mut Doc, review: &Review) {
    doc.titled_figures("Where the outcome turns", review.sweeps.iter().map(|sweep| crossover(review, sweep)));
    doc.titled_figures("Memory over time", [0, 1].into_iter().filter_map(|side| memory(review, side)));
    doc.titled_figures("State over batches", [0, 1].into_iter().filter_map(|side| state(review, side)));
}

fn state(review: &Review, side: usize) -> Option<Figure> {
    let (name, label) = match review.subject {
        Subject::Run { .. } => ("state", "Today"),
        Subject::Change { .. } => [("state-before", "Before"), ("state-after", "After")][side],
    };
    let run = &review.traces[side].as_ref()?.result;
    let (chart, narrow) = (state_chart(run, None)?, state_chart(run, Some(NARROW))?);
    Some(Figure { name, chart, narrow, caption: format!("{label}: the stream's state on one executor.") })
}

fn crossover(review: &Review, MarkedSweep { changed_key, sweep, marks }: &MarkedSweep) -> Figure {
    let (side, key) = (marks[0].0, &sweep.axes[0].key);
    let caption = match &review.subject {
        Subject::Run { .. } => format!("The job at different values of {key}."),
        Subject::Change { comparison, .. } => {
            let each = match (comparison.seeds.count, review.today.study.days.is_empty()) {
                (1, _) => "Each point is one run.",
                (_, true) => "Each point is one run, with the luck that went worst.",
                (_, false) => {
                    "Each point is one run, on the input that went worst. The tables give medians over all inputs."
                }
            };
            let rest = if comparison.changes.len() > 1 { "every other change made" } else { "all else unchanged" };
            match changed_key {
                Some(_) => format!("The job at different values of {key}, with {rest}. {each}"),
                None => format!("The job at different values of {key}, {side} the change. {each}"),
            }
        }
    };
    let name = if changed_key.is_none() && side == "before" { "crossover-before" } else { "crossover" };
    let mark = |(label, value): &(&str, String)| Mark { label: (*label).into(), values: vec![value.clone()] };
    // The panel of memory is an executor's, which a setting of the driver does not move.
    let is_drivers = key.starts_with("spark.driver.") && review.today.cluster.manager != Manager::Local;
    let panels: &[Panel] = if is_drivers { &[Panel::Chance, Panel::Runtime] } else { &[] };
    let marks = Vec::from_iter(marks.iter().map(mark));
    Figure::new(name, caption, |width| curves_chart(sweep, &marks, panels, width))
}

fn memory(review: &Review, side: usize) -> Option<Figure> {
    let trace = review.traces[side].as_ref()?;
    // A side that is cured shows what was at fault before.
    let is_driver = match trace.result.root_failure() {
        Some(failure) => failure.kind.is_on_driver(),
        None => review.traces.iter().flatten().any(|trace| trace.is_about_driver()),
    };
    let whose = if is_driver { "the driver" } else { "the executor that ran the worst task" };
    let draw = if is_driver { driver_chart } else { executor_chart };
    let ((name, label), of) = match &review.subject {
        Subject::Run { .. } => (("memory", "Today"), None),
        Subject::Change { comparison, .. } => {
            let seeds = words::seeds(&comparison.assessments[side].worst_case()?.scenario, comparison.seeds);
            let of = (comparison.seeds.count > 1).then(|| format!(", on the worst of {seeds}"));
            ([("memory-before", "Before"), ("memory-after", "After")][side], of)
        }
    };
    let caption = format!("{label}: memory on {whose}{}.", of.unwrap_or_default());
    Some(Figure::new(name, caption, |width| draw(trace, width)))
}

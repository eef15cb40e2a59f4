//! What holds of any run's result, checked on random scenarios.

use super::{SimError, observe};
use crate::result::{Outcome, RunResult};
use shufflesim_scenario::Scenario;
use shufflesim_testing::random_scenario::{MOST_EVENTS, Reads, for_cases};
use std::collections::BTreeSet;

fn run(text: &str, seed: u64) -> Result<RunResult, SimError> {
    observe(&Scenario::parse(text, "random").unwrap().limited_to(MOST_EVENTS), seed, &mut ())
}

/// JSON would hide a NaN as null, so this reads the figures, and the sentences, as text.
fn assert_figures_are_sane(result: &RunResult) {
    let text = format!("{result:#?}");
    for line in text.lines().filter(|line| !line.contains("free_share: -")) {
        let mut words = line.split(|c: char| !c.is_alphanumeric());
        let absurd = |word: &str| matches!(word, "NaN" | "inf" | "18446744073709551615");
        assert!(!words.any(absurd) && !line.contains(": -"), "{line}");
    }
}

fn assert_parts_agree(result: &RunResult) {
    assert_eq!(result.outcome == Outcome::Failed, result.failure.is_some());
    let stage_tasks: u64 = result.stages.iter().map(|stage| stage.metrics.tasks).sum();
    assert_eq!(stage_tasks, result.totals.metrics.tasks);
    for stage in &result.stages {
        let times = stage.task_duration_s;
        assert!(stage.start_s <= stage.end_s, "stage {} ends before it starts", stage.id);
        assert!(times.min <= times.median && times.median <= times.max);
        assert!(stage.metrics.remote_bytes_read_to_disk <= stage.metrics.shuffle_read_bytes);
    }
    let busy_s = result.totals.metrics.task_time_s / f64::from(result.totals.task_slots.max(1));
    assert!(busy_s <= result.runtime_s * (1.0 + 1e-9), "more work than the slots had time for");
}

#[test]
fn any_scenario_ends_with_finite_figures_that_agree() {
    let mut endings = BTreeSet::new();
    for_cases(400, Reads::Freely, |text, seed| {
        if let Ok(result) = run(text, seed) {
            assert_figures_are_sane(&result);
            assert_parts_agree(&result);
            endings.insert(result.failure.map(|failure| failure.kind));
        }
    });
    assert!(endings.len() >= 9, "the cases reach only {endings:?}");
}

#[test]
fn bytes_written_equal_bytes_read() {
    let mut compared = 0;
    for_cases(300, Reads::Once, |text, seed| {
        let Ok(result) = run(text, seed) else { return };
        let totals = &result.totals.metrics;
        // A retry writes again, and each piece of a split partition reads the other side again.
        let repeats = totals.failed_tasks + u64::from(result.totals.executors_lost) > 0
            || result.notes.iter().any(|note| note.contains("skew"));
        if result.outcome == Outcome::Success && !repeats {
            let (written, read) = (totals.shuffle_write_bytes, totals.shuffle_read_bytes);
            assert!(written.abs_diff(read) <= 1 + written / 1_000_000_000, "{written} written, {read} read");
            compared += u32::from(written > 0);
        }
    });
    assert!(compared >= 50, "only {compared} cases shuffled and succeeded");
}

#[test]
fn the_same_seed_gives_the_same_bytes() {
    let mut ran = 0;
    for_cases(30, Reads::Freely, |text, seed| {
        let result = run(text, seed);
        assert_eq!(format!("{result:?}"), format!("{:?}", run(text, seed)));
        ran += u32::from(result.is_ok());
    });
    assert!(ran >= 15, "only {ran} cases ran");
}

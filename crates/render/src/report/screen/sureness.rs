//! How sure an answer is: how its kind of advice fared on real Spark, and what this job's log leaves open.

use super::{Part, Screen};
use crate::assessment::Unseen;
use crate::compare::Sensitivity;
use crate::layout::Layout;
use crate::report::{accuracy, assumptions, sight};
use crate::scenario::{Manager, Op, Scenario, Step};
use crate::unknown_words;
use serde_json::Value;
use shufflesim_model::platform::Platform;

#[derive(Clone, Copy)]
pub enum Claim {
    Cure,
    Saving,
    Trial,
    DriverTrial,
    Size,
    /// That a run succeeds or fails.
    Outcome,
}

/// Its key in `advice-record.json`, and its name.
fn kind_of(job: &Scenario) -> (&'static str, &'static str) {
    let has = |is: fn(&Step) -> bool| job.steps.iter().any(is);
    match () {
        () if has(|step| matches!(step.op, Op::State(_))) => ("streams", "streams"),
        () if has(|step| matches!(step.op, Op::Typed(_))) => ("typed", "jobs with typed code"),
        () if has(|step| step.statement.is_some()) => ("tables", "Delta and Iceberg jobs"),
        () if has(|step| matches!(step.op, Op::Cache(_))) => ("caches", "jobs with caches"),
        () => ("batch", "batch jobs"),
    }
}

/// Blind figures only. `cargo xtask docs` writes them.
pub fn record(job: &Scenario, claim: Claim) -> String {
    let record: Value = serde_json::from_str(include_str!("advice-record.json")).expect("every answer's test reads it");
    let (kind, jobs) = kind_of(job);
    let held = |key: &str, advice: &str| match record[kind][key].as_str() {
        Some(count) => format!("In our tests on real Spark, {count} {advice} for small {jobs} held."),
        None => format!("We have not yet tested {advice} for {jobs} on real Spark."),
    };
    let text = match claim {
        _ if job.study.measured_from.is_none() => accuracy::of_scenarios(),
        Claim::Cure => held("cures", "fixes"),
        Claim::Saving => held("savings", "savings"),
        Claim::Trial => held("trials", "such trials"),
        Claim::DriverTrial => held("driver_trials", "smaller drivers"),
        Claim::Size => held("sizes", "clusters sized from a sample"),
        Claim::Outcome => held("outcomes", "forecasts of success or failure"),
    };
    match job.cluster.platform {
        Platform::Plain => text,
        _ => format!("{text} None of our tests ran on {}, so be less sure here.", job.cluster.rules().title),
    }
}

/// Of the ledgers that are only bounded, the first speaks for the rest.
pub fn unseen(screen: &mut Screen, unseen: &[Unseen]) {
    sight::sentences(unseen).iter().take(1).for_each(|text| screen.say(Part::Sure, text));
}

/// Says what a log hides of the driver, if the change takes heap from it.
pub fn smaller_driver(screen: &mut Screen, before: &Scenario, after: &Scenario) -> bool {
    let [was, is] = [before, after].map(|job| Layout::unchecked(job).driver.heap_bytes);
    let is_cut = is < was && before.study.measured_from.is_some() && before.cluster.manager != Manager::Local;
    if is_cut {
        screen.say(Part::Sure, "The simulation counts the results and broadcasts on the driver, but not what planning, listing files and your own code hold there.");
    }
    is_cut
}

/// Names the assumed input that would overturn the answer, if one would.
pub fn deciding_input(screen: &mut Screen, job: &Scenario, assumed: &[Sensitivity]) -> bool {
    let Some((input, flip)) = assumed.iter().find_map(|input| Some((input, input.flips_after.as_ref()?))) else {
        return false;
    };
    let value = unknown_words::value(job, &input.key, input.value.as_deref().unwrap_or_default());
    let (name, flip) = (unknown_words::name(job, &input.key), assumptions::flip(job, input, flip, ""));
    screen.say(Part::Surer, format!("Measure {name}. We take it to be {value}. {flip}"));
    screen.measure_by(&input.how_to_measure);
    true
}

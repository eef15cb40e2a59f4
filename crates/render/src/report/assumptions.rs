//! The assumed inputs, and which to measure first.

use super::doc::{Doc, Table};
use crate::compare::{Flip, Sensitivity};
use crate::scenario::Scenario;
use crate::unknown_words;

/// Such as `At 1.2 GiB the job fails.`
pub(super) fn flip(scenario: &Scenario, input: &Sensitivity, flip: &Flip, side: &str) -> String {
    let value = unknown_words::value(scenario, &input.key, &flip.value);
    format!("At {value} the job {}{side}.", if flip.fails { "fails" } else { "runs" })
}

fn effect(scenario: &Scenario, input: &Sensitivity) -> String {
    let flips = [(&input.flips_after, ""), (&input.flips_before, " without the change")];
    let flips = Vec::from_iter(flips.iter().filter_map(|(it, side)| Some(flip(scenario, input, it.as_ref()?, side))));
    let mut tried = Vec::from_iter(input.tried.iter().map(|text| unknown_words::value(scenario, &input.key, text)));
    tried.dedup();
    match &tried[..] {
        _ if !flips.is_empty() => format!("Yes. {}", flips.join(" ")),
        [] => "Not tested.".into(),
        [one] => format!("No, not even at {one}."),
        [low, .., high] => format!("No, from {low} to {high}."),
    }
}

pub fn describe(doc: &mut Doc, scenario: &Scenario, assumptions: &[Sensitivity]) {
    if assumptions.is_empty() {
        return;
    }
    let name = |input: &Sensitivity| unknown_words::name(scenario, &input.key);
    let row = |input: &Sensitivity| {
        let value = input.value.as_ref().map(|text| unknown_words::value(scenario, &input.key, text));
        vec![name(input), value.unwrap_or_default(), input.why.clone(), effect(scenario, input)]
    };
    doc.heading("Assumptions");
    doc.table(Table::new(
        &["Input", "Assumed", "Why", "Would another value change the verdict?"],
        assumptions.iter().map(row),
    ));
    // Those that flip the verdict are sorted before the untested.
    let doubtful =
        |input: &&Sensitivity| input.flips_after.is_some() || input.flips_before.is_some() || input.tried.is_empty();
    let Some(first) = assumptions.iter().find(doubtful) else {
        return;
    };
    match &first.measure {
        Some(how) => {
            doc.text(format!("Measure {} first:", name(first)));
            doc.code(how.trim());
        }
        None => doc.text(format!("Measure {} first. {}", name(first), first.how_to_measure)),
    }
}

//! What `run --check`, `compare` and `tune` say at once, which is shorter than their reports.

use super::commands::{Commands, Syntax};
use super::doc::Doc;
use super::page::change;
use super::{assumptions, check, compare, run, tune, words};
use crate::advice::Advice;
use crate::check::CheckedRun;
use crate::compare::Comparison;
use crate::scenario::Scenario;
use crate::tune::{DatedGrowth, Finding, Tuning};

/// The worst run of a check of this scenario, and the verdict.
pub fn checked(scenario: &Scenario, checked: &CheckedRun) -> Doc {
    let mut doc = run::describe(&checked.scenario, &checked.run);
    check::describe(&mut doc, scenario, checked);
    doc
}

/// Both sides, what each change does, and the lines to paste.
pub fn comparison(before: &Scenario, after: &Scenario, comparison: &Comparison, syntax: Syntax) -> Doc {
    let mut doc = compare::describe(after, comparison);
    change(&mut doc, before, comparison, syntax);
    super::platform::payment(&mut doc, before);
    doc
}

/// The choice with its lines to paste, the other choices, and what they rest on.
pub fn advice(advice: &Advice, syntax: Syntax) -> Doc {
    let (today, tuning, mut doc) = (&advice.today, advice.tuning, Doc::default());
    tune::verdict(&mut doc, today, tuning, advice.choice());
    if let Some(failure) =
        tuning.assessment.worst_run().iter().find_map(|run| run.failure.as_ref().or(run.retried.first()))
    {
        doc.text(format!("Why it fails today: {}", failure.cause));
    }
    if let Some((_, comparison)) = &advice.change {
        change(&mut doc, today, comparison, syntax);
    }
    tune::choices(&mut doc, today, tuning, advice.number);
    tune::trial(&mut doc, today, tuning, syntax);
    tune::dependence(&mut doc, today, tuning);
    if tuning.finding != Finding::NotMemory {
        assumptions::describe(&mut doc, today, &advice.assumptions);
    }
    tune::method(&mut doc, today, tuning);
    doc
}

/// The best choice of a search that was stopped.
pub fn best_so_far(today: &Scenario, tuning: &Tuning, syntax: Syntax) -> Doc {
    let (choice, mut doc) = (tuning.choices.first(), Doc::default());
    tune::verdict(&mut doc, today, tuning, choice);
    let commands = choice.and_then(|choice| Commands::of(&choice.changes, today, syntax));
    commands.iter().for_each(|commands| commands.describe(&mut doc));
    doc
}

/// How far the job can grow and until when, a line for each finding.
pub fn growth(scenario: &Scenario, found: &[DatedGrowth]) -> String {
    let lines = found.iter().flat_map(|DatedGrowth { growth, timeline, .. }| {
        [super::sweep::growth_sentence(growth)]
            .into_iter()
            .chain(timeline.as_ref().map(|months| tune::timeline(scenario, months)))
    });
    lines.chain(scenario.logged_trouble().map(words::logged_sentence)).map(|line| line + "\n").collect()
}

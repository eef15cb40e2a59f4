//! The whole report, for a reviewer who has never seen shufflesim.

use super::commands::{Commands, Syntax};
use super::doc::{Doc, DocBlock, Table, Tone, and_list, plural};
use super::{accuracy, assumptions, brief, compare, figures, run, tune, words};
use crate::assessment::Outlook;
use crate::compare::{Comparison, Sensitivity};
use crate::layout::Layout;
use crate::result::RunResult;
use crate::review::{Review, Subject};
use crate::scenario::Scenario;
use crate::units::format_bytes;

const SOURCES_NAMED: usize = 3;

/// The whole report, with its charts. `command` is the one that made it, if one did.
pub fn report(review: &Review, syntax: Syntax, command: Option<&str>) -> Doc {
    let (mut doc, scenario) = match &review.subject {
        &Subject::Change { after, comparison } => (of_change(review, after, comparison, syntax), after),
        Subject::Run { result, outlook, assumptions } => {
            (of_run(review, (result, outlook), assumptions, syntax), review.today)
        }
    };
    accuracy::describe(&mut doc, review.today);
    review.tuning.iter().for_each(|(tuning, _)| tune::method(&mut doc, review.today, tuning));
    reproduce(&mut doc, command, scenario);
    doc
}

fn of_change(review: &Review, after: &Scenario, comparison: &Comparison, syntax: Syntax) -> Doc {
    let before = review.today;
    let mut doc = Doc { title: format!("{}: a change to a Spark job", after.name), ..Doc::default() };
    let mut in_full = Doc::default();
    match review.tuning {
        Some((tuning, number)) => tune::verdict(&mut in_full, before, tuning, tuning.choices.get(number - 1)),
        None => compare::verdict(&mut in_full, comparison),
    }
    let (tone, verdict) = in_full.lead().unwrap_or((Tone::Warning, ""));
    brief::of_change(&mut doc, review, comparison, tone);
    doc.heading("In full");
    doc.text(verdict);
    doc.blocks.extend(in_full.blocks.into_iter().skip(1));
    introduce(&mut doc, before);
    change(&mut doc, before, comparison, syntax);
    compare::side_by_side(&mut doc, after, comparison);
    compare::contributions(&mut doc, comparison);
    if review.tuning.is_some() && comparison.changes.len() > 1 {
        doc.text("These roles ignore the safety margin. A change that only frees memory may be there to keep it.");
    }
    for (side, run) in ["before", "after"].iter().zip(comparison.assessments.iter().map(|side| side.worst_run())) {
        if let Some(failure) = run.iter().find_map(|run| run.failure.as_ref().or(run.retried.first())) {
            doc.heading(format!("What goes wrong {side} the change"));
            run::explain_failure(&mut doc, failure);
        }
    }
    figures::add(&mut doc, review);
    if let Some((tuning, number)) = review.tuning {
        tune::choices(&mut doc, before, tuning, number);
        tune::dependence(&mut doc, before, tuning);
    }
    assumptions::describe(&mut doc, before, &comparison.assumptions);
    if comparison.assumptions.is_empty() {
        doc.heading("Assumptions");
        doc.text("The scenario marks none of its inputs as assumed, so the verdict takes them all as true.");
    }
    compare::readings(&mut doc, comparison);
    doc
}

fn of_run(review: &Review, (result, outlook): (&RunResult, &Outlook), assumed: &[Sensitivity], syntax: Syntax) -> Doc {
    let (scenario, tuning) = (review.today, review.tuning.map(|(tuning, _)| tuning));
    let mut doc = Doc { title: format!("{}: a simulated Spark job", scenario.name), ..Doc::default() };
    let mut blocks = run::describe(scenario, result).blocks.into_iter();
    let verdict = blocks.next();
    match tuning {
        Some(tuning) => tune::verdict(&mut doc, scenario, tuning, tuning.choices.first()),
        None => doc.blocks.extend(verdict),
    }
    let after_verdict = doc.blocks.split_off(1);
    brief::of_run(&mut doc, review, (result, outlook), assumed);
    doc.heading("In full");
    doc.blocks.extend(after_verdict);
    introduce(&mut doc, scenario);
    // The verdict of a search has said what is not seen.
    let said =
        if tuning.is_some() { super::sight::sentences(&crate::assessment::unseen(scenario)) } else { Vec::new() };
    doc.blocks.extend(blocks.filter(|block| !matches!(block, DocBlock::Text(text) if said.contains(text))));
    figures::add(&mut doc, review);
    if let Some(tuning) = tuning {
        tune::choices(&mut doc, scenario, tuning, 1);
        tune::trial(&mut doc, scenario, tuning, syntax);
    }
    assumptions::describe(&mut doc, scenario, assumed);
    doc
}

fn introduce(doc: &mut Doc, scenario: &Scenario) {
    let (cluster, layout) = (&scenario.cluster, Layout::unchecked(scenario));
    let mut named = Vec::from_iter(&scenario.sources);
    named.sort_by_key(|source| std::cmp::Reverse(source.rows));
    // Spark's own jobs, such as reading a schema, are imported as sources of one row.
    named.retain(|source| {
        source.rows > 1 || source.stage.is_none() || scenario.sources.iter().all(|other| other.rows <= 1)
    });
    // A table that is read twice is two sources.
    named.dedup_by_key(|source| (source.rows, source.table.as_ref().unwrap_or(&source.name)));
    let (count, named) = (named.len(), named.into_iter().take(SOURCES_NAMED));
    let mut sources: Vec<String> = named
        .map(|s| plural(s.rows, "row") + &scenario.name_of(s).map_or(String::new(), |it| format!(" of {it}")))
        .collect();
    if count > SOURCES_NAMED {
        sources.push(plural((count - SOURCES_NAMED) as u64, "more source"));
    }
    let origin = scenario.study.measured_from.as_ref().map(|run| format!(" Its inputs were measured from {run}."));
    doc.text(format!(
        "Unless it is marked as measured, a figure is a forecast by shufflesim, which simulates Spark's tasks, shuffles and memory. Simulated runs differ by chance, as in which tasks run side by side. \
         The job reads {} on Spark {}, on {}. As it stands, an executor has a heap of {} and {}.{}",
        and_list(&sources),
        cluster.spark,
        super::platform::cluster(scenario),
        format_bytes(layout.jvm.heap_bytes),
        plural(layout.cores.into(), "core"),
        origin.unwrap_or_default(),
    ));
    if !scenario.description.is_empty() {
        doc.text(scenario.description.trim());
    }
}

pub fn change(doc: &mut Doc, before: &Scenario, comparison: &Comparison, syntax: Syntax) {
    let changes = || comparison.changes.iter().map(|contribution| &contribution.change);
    if comparison.changes.is_empty() {
        return;
    }
    doc.heading("The change");
    let rows = changes().map(|c| vec![c.key.clone(), words::side(&c.before), words::side(&c.after)]);
    doc.table(Table::new(&["What", "Before", "After"], rows));
    if let Some(commands) = Commands::of(changes(), before, syntax) {
        commands.describe(doc);
    }
}

fn reproduce(doc: &mut Doc, command: Option<&str>, scenario: &Scenario) {
    let version = env!("CARGO_PKG_VERSION");
    doc.heading("Reproduce it");
    match command {
        Some(command) => {
            doc.text(format!("With shufflesim {version} and the same files, this gives the same figures:"));
            doc.code(command);
        }
        None => {
            doc.text(format!(
                "Made with shufflesim {version}. Save this as job.toml and run \"shufflesim run job.toml\":"
            ));
            doc.code(scenario.to_toml().trim());
        }
    }
}

//! What one run did, verdict first.

use super::doc::{Doc, Table, and_list, figure, percent, plural};
use super::warning_levels;
use super::words::{self, money};
use crate::assessment::Standing;
use crate::result::{Dependence, Failure, FailureKind, Headroom, RunResult, Spread, StageResult};
use crate::scenario::Scenario;
use crate::units::{format_bytes, format_count, format_seconds};
use crate::unknown_words;

const HOLDERS_SHOWN: usize = 12;
const STAGES_SHOWN: usize = 12;

pub fn describe(scenario: &Scenario, run: &RunResult) -> Doc {
    let mut doc = Doc::default();
    doc.verdict(words::tone(Standing::of(run), false), verdict(scenario, run));
    run.logged.iter().for_each(|logged| doc.text(words::logged_sentence(logged)));
    super::caches::overflow(run).into_iter().for_each(|text| doc.text(text));
    super::sight::describe(&mut doc, &crate::assessment::unseen(scenario));
    if let Some(failure) = &run.failure {
        explain_failure(&mut doc, failure);
    }
    super::state::describe(&mut doc, run);
    run.depends_on.iter().for_each(|input| dependence(&mut doc, scenario, input, run.eventual_failure().is_some()));
    retries(&mut doc, run);
    stages(&mut doc, run);
    if !run.headroom.is_empty() {
        doc.heading("Headroom");
        doc.table(headroom_table(&run.headroom));
    }
    doc.heading(match run.failure {
        Some(_) => "Rules of thumb (over the tasks that finished)",
        None => "Rules of thumb",
    });
    doc.table(warning_levels::table(scenario, run));
    doc.heading("Cost");
    doc.text(cost(scenario, run));
    doc.titled_list("Notes", run.notes.clone());
    doc.titled_list("Settings", scenario.warnings());
    doc
}

fn verdict(scenario: &Scenario, run: &RunResult) -> String {
    let (name, time) = (&run.name, format_seconds(run.runtime_s));
    if let Some(failure) = &run.failure {
        let kind = failure.kind.label();
        return match run.depends_on {
            Some(_) => format!("DEPENDS: {name} most likely ends after {time} with: {kind}."),
            None => format!("FAILS: {name} ends after {time} with: {kind}."),
        };
    }
    if let Some(outcome) = super::state::outcome(run.state.as_ref()) {
        return match run.depends_on {
            Some(_) => format!("DEPENDS: {name} most likely {outcome}."),
            None => format!("FAILS: {name} gets through its simulated batches in {time}, but {outcome}."),
        };
    }
    let spill = match run.totals.metrics.disk_spill_bytes {
        0 => "without spilling".into(),
        bytes => format!("and spills {} to disk", format_bytes(bytes)),
    };
    let finishes = format!("{name} finishes in {time} {spill}");
    let retried: Vec<_> = run.retried.iter().map(|f| f.kind.label()).collect();
    let close = run.headroom.iter().filter(|h| run.marginal.contains(&h.limit));
    let close: Vec<_> = close.map(|h| format!("the {} ({} free)", h.limit.label(), percent(h.free_share))).collect();
    if let Some(logged) = &run.logged {
        let word = if Standing::of(run).finishes() { "MARGINAL" } else { "FAILED" };
        format!("{word}: the real run {}. In the simulation {finishes}.", words::logged(logged))
    } else if !retried.is_empty() {
        format!("MARGINAL: {finishes}, but only because Spark retries after: {}.", and_list(&retried))
    } else if let Some(input) = &run.depends_on {
        let unknown = unknown_words::name(scenario, &input.key);
        format!("MARGINAL: {finishes}, but that depends on {unknown}, which was not measured.")
    } else if let Some(bytes) = run.fails_at_heap_bytes {
        format!("MARGINAL: {finishes}, but only because it spills in time: a heap of {} runs out.", format_bytes(bytes))
    } else if !close.is_empty() {
        format!("MARGINAL: {finishes}, but comes within the model's error of {}.", and_list(&close))
    } else {
        format!("SUCCEEDS: {finishes}.")
    }
}

/// The estimate of the unknown, and where the outcome turns.
pub(super) fn turning_point(scenario: &Scenario, input: &Dependence, fails: bool) -> String {
    let value = |text| unknown_words::value(scenario, &input.key, text);
    let ending = if fails { "works".into() } else { format!("fails ({})", input.failure.label()) };
    format!(
        "We take {} to be {}. At {} the job {ending}.",
        unknown_words::name(scenario, &input.key),
        value(&input.value),
        value(&input.turns_at)
    )
}

pub(super) fn dependence(doc: &mut Doc, scenario: &Scenario, input: &Dependence, fails: bool) {
    doc.heading("What it depends on");
    let why = if input.why.is_empty() { String::new() } else { format!(" It is not known, since {}.", input.why) };
    doc.text(format!(
        "{}{why} To try another value, add --conf {}=VALUE.",
        turning_point(scenario, input, fails),
        input.key
    ));
    if let Some(measure) = &input.measure {
        doc.text("To measure it:");
        doc.code(measure);
    }
}

/// What the owner of an imported job knows a stage by.
fn origin(stage: &StageResult) -> Option<String> {
    let listed = |word: &str, names: &[String]| (!names.is_empty()).then(|| format!("{word} {}.", names.join(", ")));
    let line = stage.code_line.as_ref().map(|line| format!("Started by {line}."));
    let parts = [
        listed("From", &stage.tables),
        listed("By", &stage.key_columns),
        listed("Spark's plan has", &stage.operators),
        line,
    ];
    Some(Vec::from_iter(parts.into_iter().flatten()).join(" ")).filter(|text| !text.is_empty())
}

/// Such as `task 69 of stage 2 on executor 3, 4.1 min in, working on key 17`.
fn place(failure: &Failure) -> String {
    let host = match failure.executor {
        Some(executor) => format!("executor {executor}"),
        None => "the driver".into(),
    };
    let task = failure.task.map(|task| format!("task {task}"));
    let stage = failure.shown_id.map(|stage| format!("stage {stage}"));
    let time = format!("{} in", format_seconds(failure.time_s));
    let key = failure.key.as_ref().map(|key| format!("working on {key}"));
    let parts = [stage, task, Some(host), Some(time), key];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

pub(super) fn explain_failure(doc: &mut Doc, failure: &Failure) {
    doc.text(&failure.cause);
    doc.text(format!("Where: {}.", place(failure)));
    doc.text("Spark would print:");
    doc.code(failure.message.join("\n"));
    holders(doc, failure);
}

pub(super) fn holders(doc: &mut Doc, failure: &Failure) {
    if !failure.holders.is_empty() {
        let limit = format_bytes(failure.limit_bytes);
        doc.text(match failure.kind {
            FailureKind::ContainerKilled => format!("What filled the {limit} container:"),
            _ => format!("Who held the memory at that instant, of {limit}:"),
        });
        doc.table(holders_table(failure));
        crate::explain::total_note(failure).into_iter().for_each(|note| doc.text(note));
    }
    if let Some(lever) = &failure.lever {
        doc.text(format!("What moves the largest part that can be moved: {lever}"));
    }
}

fn holders_table(failure: &Failure) -> Table {
    let row = |who: String, what: &str, bytes: u64, tracked: &str| {
        let share = percent(bytes as f64 / failure.limit_bytes.max(1) as f64);
        vec![who, what.into(), format_bytes(bytes), share, tracked.into()]
    };
    let (shown, rest) = failure.holders.split_at(failure.holders.len().min(HOLDERS_SHOWN));
    let mut rows: Vec<_> =
        shown.iter().map(|h| row(h.who.clone(), &h.what, h.bytes, if h.tracked { "yes" } else { "no" })).collect();
    if !rest.is_empty() {
        let bytes = rest.iter().map(|holder| holder.bytes).sum();
        rows.push(row(plural(rest.len() as u64, "other"), "", bytes, ""));
    }
    let total_bytes = failure.holders.iter().map(|holder| holder.bytes).sum();
    rows.push(row("total".into(), "", total_bytes, ""));
    Table::new(&["Who", "What", ">Size", ">Of limit", "Tracked by Spark"], rows)
}

fn retries(doc: &mut Doc, run: &RunResult) {
    let Some(first) = run.retried.first() else {
        return;
    };
    doc.heading(format!(
        "Failures that Spark retried ({}, {} lost)",
        plural(run.totals.metrics.failed_tasks, "failed task"),
        plural(run.totals.executors_lost.into(), "executor"),
    ));
    let line = |f: &Failure| format!("First {}: {}. {}", f.kind.label(), place(f), f.cause);
    doc.list(run.retried.iter().map(line).collect());
    if run.failure.is_none() {
        doc.code(first.message.join("\n"));
        holders(doc, first);
    }
}

fn stages(doc: &mut Doc, run: &RunResult) {
    let mut longest: Vec<&StageResult> = run.stages.iter().collect();
    // A stream's batches all have the same ids, and the last has the most state.
    if run.state.is_some() {
        let mut met = std::collections::HashSet::new();
        longest = longest.into_iter().rev().filter(|stage| met.insert((&stage.steps, &stage.name))).collect();
    }
    longest.sort_by(|a, b| (b.end_s - b.start_s).total_cmp(&(a.end_s - a.start_s)));
    longest.truncate(STAGES_SHOWN);
    longest.sort_by_key(|stage| stage.id);
    for stage in &longest {
        doc.heading(format!("Stage {}: {} ({})", stage.shown_id, stage.name, stage_facts(stage)));
        origin(stage).into_iter().for_each(|text| doc.text(text));
        doc.table(stage_table(stage));
    }
    if longest.len() < run.stages.len() {
        let shorter = plural(
            (run.stages.len() - longest.len()) as u64,
            if run.state.is_some() { "other stage" } else { "shorter stage" },
        );
        doc.text(format!("Not shown: {shorter}. --json has them all."));
    }
}

fn stage_facts(stage: &StageResult) -> String {
    let failed = stage.metrics.failed_tasks;
    let facts = [
        Some(plural(stage.metrics.tasks, "task")),
        (failed > 0).then(|| format!("{} failed", format_count(failed))),
        (stage.attempts > 1).then(|| format!("{} attempts", stage.attempts)),
        Some(format_seconds(stage.end_s - stage.start_s)),
        stage.writer.map(|writer| format!("{writer} writer")),
    ];
    facts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn stage_table(stage: &StageResult) -> Table {
    let totals = &stage.metrics;
    let row = |name: &str, spread: Spread, total: String, text: fn(f64) -> String| {
        let cells = [name.into(), text(spread.min), text(spread.median), text(spread.max), total];
        (spread.max > 0.0).then(|| cells.to_vec())
    };
    let time = |name, spread, total_s| row(name, spread, format_seconds(total_s), format_seconds);
    let size = |name, spread, total: Option<u64>| {
        let total = total.map(format_bytes).unwrap_or_default();
        row(name, spread, total, |bytes| format_bytes(bytes as u64))
    };
    let held = (totals.max_task_held_bytes > 0).then(|| {
        let most = format_bytes(totals.max_task_held_bytes);
        ["Truly held (not in Spark UI)", "", "", &most, ""].map(String::from).to_vec()
    });
    let rows = [
        time("Duration", stage.task_duration_s, totals.task_time_s),
        time("GC Time", stage.task_gc_time_s, totals.gc_time_s),
        size("Shuffle Read Size", stage.task_shuffle_read_bytes, Some(totals.shuffle_read_bytes)),
        size("Shuffle Write Size", stage.task_shuffle_write_bytes, Some(totals.shuffle_write_bytes)),
        size("Spill (memory)", stage.task_memory_spill_bytes, Some(totals.memory_spill_bytes)),
        size("Spill (disk)", stage.task_disk_spill_bytes, Some(totals.disk_spill_bytes)),
        size("Peak Execution Memory", stage.task_peak_execution_bytes, None),
        held,
    ];
    Table::new(&["Metric", ">Min", ">Median", ">Max", ">Total"], rows.into_iter().flatten())
}

fn headroom_table(headroom: &[Headroom]) -> Table {
    let row = |room: &Headroom| {
        vec![
            room.limit.label().into(),
            format_bytes(room.peak_bytes),
            format_bytes(room.limit_bytes),
            percent(room.free_share),
            room.executor.map(|id| format!("executor {id}")).unwrap_or_default(),
        ]
    };
    Table::new(&["Limit", ">Peak", ">Size", ">Free", "Where"], headroom.iter().map(row))
}

fn cost(scenario: &Scenario, run: &RunResult) -> String {
    let cost = &run.cost;
    let listed = if scenario.list_prices().is_some() { ", estimated at list prices" } else { "" };
    let price = cost.money.map(|amount| format!("{}{listed}: ", money(scenario, amount)));
    format!(
        "{}{} GB-hours, {} core-hours and {} node-hours, on {} with {}.",
        price.unwrap_or_default(),
        figure(cost.gb_hours),
        figure(cost.core_hours),
        figure(cost.node_hours),
        plural(run.totals.executors.into(), "executor"),
        plural(run.totals.task_slots.into(), "task slot"),
    )
}

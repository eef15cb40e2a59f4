//! What `inspect` and `import` say of a log, and how a forecast fared against one.

use super::doc::{Doc, Table, Tone, percent};
use crate::units::{format_bytes, format_count, format_seconds};
use shufflesim_eventlog::{Cause, DeathCount, Inspection, StageDetail};
use shufflesim_fit::{CheckedFigure, ForecastCheck, Imported};

const MOST_STAGES: usize = 10;

fn or_missing<T>(value: Option<T>, show: impl Fn(T) -> String) -> String {
    value.map_or("missing".into(), show)
}

fn bytes(value: Option<u64>) -> String {
    or_missing(value, format_bytes)
}

fn count(count: usize) -> String {
    format_count(count as u64)
}

/// Such as `collect`, unless the job gave the stage a name of its own.
pub(super) fn action(stage: &StageDetail) -> Option<&str> {
    stage.name.split_once(" at ").map(|(action, _)| action).filter(|action| action.chars().all(char::is_alphanumeric))
}

fn stage_row(stage: &StageDetail) -> Vec<String> {
    let gc_share = stage.gc_time_s.zip(stage.task_time_s).map(|(gc_s, time_s)| gc_s / time_s.max(1e-3));
    vec![
        format!("{} {}", stage.id, action(stage).unwrap_or_default()),
        count(stage.tasks),
        count(stage.failed_tasks),
        or_missing(stage.duration_s, format_seconds),
        bytes(stage.shuffle_write_bytes),
        bytes(stage.median_task_shuffle_read_bytes),
        bytes(stage.max_task_shuffle_read_bytes),
        bytes(stage.spilled_bytes()),
        // A task that spilled held memory, so a peak of zero was not recorded.
        bytes(stage.max_task_peak_execution_bytes.filter(|&peak| peak > 0 || stage.spilled_bytes() == Some(0))),
        or_missing(gc_share, percent),
    ]
}

/// Such as `heap OOM at Sessions.java:18`.
pub(super) fn cause(death: &DeathCount) -> String {
    let place = death.frame.as_ref().map_or(String::new(), |frame| format!(" at {frame}"));
    match death.alternative {
        Some(other) if death.inferred => format!("{}{place} (likely), or else {}", death.cause.noun(), other.noun()),
        Some(other) => format!("{}{place}, or possibly {}", death.cause.noun(), other.noun()),
        None => format!("{}{place}", death.cause.label()),
    }
}

fn death_lines(deaths: &[DeathCount]) -> Vec<String> {
    let line = |death: &DeathCount| {
        let stage = death.stage.map_or(String::new(), |id| format!(", first in stage {id}"));
        format!("{} through {}{stage}: {}", format_count(death.count), cause(death), death.message)
    };
    deaths.iter().map(line).collect()
}

fn totals(log: &Inspection) -> Vec<String> {
    let whole = |count: Option<u32>| or_missing(count, |count| count.to_string());
    // Spark 1 did not count what SQL operators spilled to disk, and Photon counts nothing else.
    let counted = |own: Option<u64>, other: Option<u64>| bytes(own.filter(|&bytes| bytes > 0 || other == Some(0)));
    let (in_memory, on_disk) = (log.memory_spill_bytes, log.disk_spill_bytes);
    vec![
        format!(
            "Jobs {}, stages {}, task attempts {} ({} not successful, {} without metrics)",
            count(log.jobs),
            count(log.stages),
            count(log.tasks),
            count(log.failed_tasks),
            count(log.tasks_without_metrics)
        ),
        format!(
            "Executors at once {}, cores each {}, unified pool {}",
            whole(log.executors),
            whole(log.executor_cores),
            bytes(log.executor_pool_bytes)
        ),
        format!(
            "Peak heap with garbage {}, peak resident memory {}",
            bytes(log.peak_executor_heap_bytes),
            bytes(log.peak_executor_rss_bytes)
        ),
        format!("Shuffle written {}, read {}", bytes(log.shuffle_write_bytes), bytes(log.shuffle_read_bytes)),
        format!("Spill from memory {}, on disk {}", counted(in_memory, on_disk), counted(on_disk, in_memory)),
    ]
}

/// How the run ended. `name` opens the sentence.
pub(super) fn ending(log: &Inspection, name: &str) -> (Tone, String) {
    let after = log.runtime_s.map_or(String::new(), |s| format!(" after {}", format_seconds(s)));
    match (&log.failure, log.outcome) {
        (Some(failure), _) => {
            let stage = failure.stage.map_or(String::new(), |id| format!(" in stage {id}"));
            (Tone::Bad, format!("{name} failed{after}{stage}: {}", cause(failure)))
        }
        (None, "unfinished") => (Tone::Warning, format!("{name} was still running{after}")),
        (None, _) if log.memory_problem || log.unexplained_losses || log.growing_state => {
            (Tone::Warning, format!("{name} succeeded{after}"))
        }
        (None, _) => (Tone::Good, format!("{name} succeeded{after}")),
    }
}

/// Such as `sessions (Spark 3.5.7)`.
pub(super) fn application(log: &Inspection) -> String {
    let name = log.app_name.as_deref().unwrap_or("The application");
    format!("{name} (Spark {})", log.spark_version.as_deref().unwrap_or("version missing"))
}

/// How a logged run ended, with its totals and the stages that matter.
pub fn inspection(log: &Inspection) -> Doc {
    let mut doc = Doc::default();
    let (tone, text) = ending(log, &application(log));
    doc.verdict(tone, text);
    log.failure.iter().for_each(|failure| doc.code(&failure.message));
    doc.list(log.findings.clone());
    doc.titled_list("Totals", totals(log));
    let mut stages = log.stages_that_matter(MOST_STAGES);
    stages.sort_by_key(|stage| stage.id);
    if !stages.is_empty() {
        doc.heading(format!("The stages that matter ({} of {})", stages.len(), log.stages));
        let titles = [
            "Stage",
            ">Tasks",
            ">Failed",
            ">Time",
            ">Written",
            ">Median read",
            ">Largest read",
            ">Spill",
            ">Task peak",
            ">GC",
        ];
        doc.table(Table::new(&titles, stages.into_iter().map(stage_row)));
    }
    doc.titled_list("Task attempts that did not succeed", death_lines(&log.task_deaths));
    doc.titled_list("Executors removed", death_lines(&log.executor_deaths));
    doc
}

fn figure_row(figure: &CheckedFigure) -> Vec<String> {
    let show = |value: f64| match figure.name {
        name if name.ends_with("_bytes") => format_bytes(value as u64),
        name if name.ends_with("_s") => format_seconds(value),
        "tasks" => format_count(value as u64),
        _ => super::doc::figure(value),
    };
    let error = figure.error.map(|error| format!("{:+}%", (100.0 * error).round() + 0.0));
    let verdict = figure
        .within
        .zip(figure.tolerance)
        .map(|(within, share)| format!("{} {}", if within { "within" } else { "outside" }, percent(share)));
    vec![
        figure.label.into(),
        show(figure.simulated),
        or_missing(figure.logged, show),
        error.unwrap_or_default(),
        verdict.unwrap_or_default(),
    ]
}

/// `subject` opens the verdict's sentence.
fn add_check(doc: &mut Doc, check: &ForecastCheck, subject: &str) {
    let [simulated, logged] = [check.simulated_outcome, check.logged_outcome].map(|outcome| match outcome {
        "requested" => "cancelled".into(),
        "success" | "unfinished" | "unknown" => outcome.into(),
        _ => Cause::named(outcome).noun().into(),
    });
    let off: Vec<String> = check
        .figures
        .iter()
        .filter(|figure| figure.within == Some(false))
        .map(|figure| figure.label.to_lowercase())
        .collect();
    match (check.holds, check.logged_outcome) {
        (true, "success") => doc.verdict(Tone::Good, format!("{subject} matches the log.")),
        (true, _) => doc.verdict(Tone::Good, format!("{subject} fails as the run did: {logged}.")),
        (false, "unfinished") => {
            doc.verdict(Tone::Warning, format!("{subject} cannot be judged, since the log stops in mid-run."))
        }
        (false, "requested") => {
            doc.verdict(Tone::Warning, format!("{subject} cannot be judged, since the run was cancelled."))
        }
        _ if !check.is_comparable => doc.verdict(
            Tone::Warning,
            format!("{subject} cannot be judged, since the run was cut short by something that is not simulated."),
        ),
        _ if simulated == logged => {
            doc.verdict(Tone::Warning, format!("{subject} is off on {}.", super::doc::and_list(&off)))
        }
        _ => doc.verdict(Tone::Bad, format!("{subject} ends differently: {simulated}, where the log has {logged}.")),
    }
    let mut rows = vec![vec!["Outcome".into(), simulated, logged, String::new(), String::new()]];
    // Totals of a failed run count whichever attempts happened to finish.
    let is_told = |figure: &&CheckedFigure| check.logged_outcome == "success" || figure.name == "runtime_s";
    rows.extend(check.figures.iter().filter(is_told).map(figure_row));
    doc.table(Table::new(&["", ">Simulated", ">Logged", ">Error", ""], rows));
    if !check.stages.is_empty() {
        doc.heading(format!("Stages that are off ({})", check.stages.len()));
        let figures =
            check.stages.iter().flat_map(|stage| stage.figures.iter().map(|figure| (stage.spark_stage_id, figure)));
        let row = |(id, figure): (u32, _)| {
            std::iter::once(id.to_string()).chain(figure_row(figure).into_iter().take(4)).collect()
        };
        doc.table(Table::new(
            &["Stage", "", ">Simulated", ">Logged", ">Error"],
            figures.take(2 * MOST_STAGES).map(row),
        ));
    }
    let shown = |text: &Option<String>| text.clone().unwrap_or("unset".into());
    let settings = check.settings.iter().map(|change| {
        format!("{}: {} in the scenario, {} in the log", change.name, shown(&change.from), shown(&change.to))
    });
    doc.titled_list("The logged run had other settings", settings.collect());
    doc.titled_list("What the model lacks", check.notes.clone());
}

pub fn forecast(check: &ForecastCheck) -> Doc {
    let mut doc = Doc::default();
    add_check(&mut doc, check, "The forecast");
    doc
}

pub(super) fn replay(check: &ForecastCheck) -> Doc {
    let mut doc = Doc::default();
    add_check(&mut doc, check, "The replay");
    doc
}

pub fn imported(imported: &Imported) -> Doc {
    let mut doc = Doc::default();
    doc.titled_list("Since the baseline", imported.changes.clone());
    doc.titled_list("Notes", imported.notes.clone());
    if !imported.questions.is_empty() {
        doc.heading(
            "The log does not give the largest key. Run this, and pass its result as CSV with --keys TABLE=FILE",
        );
        doc.code(imported.questions.join(";\n"));
    }
    imported.replay.iter().for_each(|check| doc.append(replay(check)));
    doc
}

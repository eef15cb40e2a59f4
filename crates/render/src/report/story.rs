//! One task's story as a document.

use super::doc::{Doc, Table, Tone, plural};
use crate::explain::{Trace, task_name};
use crate::result::{Failure, StageResult};
use crate::trace::{TaskEnd, TaskSpan};
use crate::units::{format_bytes, format_seconds};

fn verdict(span: &TaskSpan) -> (Tone, String) {
    let time = format_seconds(span.end_s - span.start_s);
    let (tone, ending) = match (span.end, span.disk_spill_bytes) {
        (TaskEnd::Failed(kind), _) => (Tone::Bad, format!("fails after {time}: {}", kind.label())),
        (TaskEnd::Killed, _) => (Tone::Warning, format!("is stopped after {time}")),
        (TaskEnd::Success, 0) => (Tone::Good, format!("finishes in {time} without spilling")),
        (TaskEnd::Success, bytes) => {
            (Tone::Warning, format!("finishes in {time} and spills {} to disk", format_bytes(bytes)))
        }
    };
    let task = task_name(span.task);
    (tone, format!("On executor {}, {task} {ending}.", span.executor))
}

fn among_its_stage(span: &TaskSpan, stage: &StageResult) -> String {
    let mut text = format!("Stage {} is: {}.", stage.shown_id(), stage.name);
    if stage.metrics.tasks > 1 {
        text += &format!(
            " The median of its {} takes {}",
            plural(stage.metrics.tasks, "finished task"),
            format_seconds(stage.task_duration_s.median)
        );
        if span.shuffle_read_bytes > 0 {
            text += &format!(
                " and reads {}, against this one's {}",
                format_bytes(stage.task_shuffle_read_bytes.median as u64),
                format_bytes(span.shuffle_read_bytes)
            );
        }
        text += ".";
    }
    text
}

/// The failure that ended this attempt, if the result kept it. It may be a neighbour's.
fn its_failure<'a>(trace: &'a Trace, span: &TaskSpan) -> Option<&'a Failure> {
    let mut failures = trace.result.failure.iter().chain(&trace.result.retried);
    failures.find(|failure| {
        span.end == TaskEnd::Failed(failure.kind)
            && failure.executor == Some(span.executor)
            && (span.start_s..=span.end_s).contains(&failure.time_s)
    })
}

pub fn describe(trace: &Trace) -> Doc {
    let mut doc = Doc::default();
    let result = &trace.result;
    let own_failure = trace.task.as_ref().and_then(|span| its_failure(trace, span));
    if let Some(span) = &trace.task {
        let (tone, text) = verdict(span);
        doc.verdict(tone, text);
        let stage = result.stages.iter().find(|s| s.id == span.task.stage);
        let stage = stage.map(|stage| among_its_stage(span, stage));
        let because = trace.picked_because;
        doc.text(format!("It is shown because {because}. {}", stage.unwrap_or_default()));
        let rows = trace.story.iter().map(|beat| {
            vec![
                format_seconds(beat.time_s - span.start_s),
                format_bytes(beat.execution_bytes),
                format_bytes(beat.untracked_heap_bytes),
                beat.text.clone(),
            ]
        });
        doc.table(Table::new(&[">After", ">Granted", ">Untracked", "What happens"], rows));
    }
    if let Some(failure) = own_failure {
        doc.heading("Why it failed");
        super::run::explain_failure(&mut doc, failure);
    }
    let runtime = format_seconds(result.runtime_s);
    match &result.failure {
        None => doc.text(format!("The job finishes in {runtime}.")),
        Some(failure) => {
            doc.text(format!("The job fails after {runtime}: {}.", failure.kind.label()));
            if own_failure.is_none_or(|own| own.kind != failure.kind) {
                super::run::explain_failure(&mut doc, failure);
            }
        }
    }
    doc
}

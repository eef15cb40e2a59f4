//! A failed run's log lacks what killed it: the task that died left no metrics, and the job's own
//! memory is never logged. Where the measured values alone do not fail as the run did, this finds
//! the least value of one unknown that does, and marks it as assumed.

use super::calibrate::replay;
use super::draft::{Body, Draft, Line, set};
use super::infer::{HotKey, Mark};
use crate::layout::Layout;
use crate::result::FailureKind;
use crate::units::{MIB, format_bytes};

const RUNGS: i32 = 14;
/// Each rung of a search is this many times the last.
const RUNG: f64 = 1.4;
const UNSEEN_SKEW: Mark = Mark::Assumed(
    "no task measured these partitions; this is about the least skew that fails as the run did",
    "GROUP BY the key and count, then pass the counts with --keys.",
);
const SLOWEST_ROW_NS: f64 = 1e5;
const UNSEEN_PACE: Mark = Mark::Assumed(
    "the failed stage was never timed; this is about the least that lets fetched blocks pile up as they did",
    "Import with --baseline and the log of a good run.",
);
const UNSEEN_HEAP: Mark = Mark::Assumed(
    "the logged rows do not fill the heap; this is about the least that the job's own code must hold to fail as the run did",
    "Run with -XX:+HeapDumpOnOutOfMemoryError and look at the largest objects.",
);
const UNSEEN_RESIDENT: Mark = Mark::Assumed(
    "the logged rows do not fill the container; this is about the least memory outside the heap that fails as the run did",
    "Run with spark.executor.processTreeMetrics.enabled=true and spark.eventLog.logStageExecutorMetrics=true.",
);

/// Sets an unknown to a level from about 0.01 to 1, and says what it did; `None` if there is none.
type Unknown<'a> = &'a dyn Fn(&mut Draft, f64) -> Option<String>;

/// Rows whose compressed size is known stay that size, and compress at most 10 to 1.
fn widen(draft: &mut Draft, level: f64) -> Option<String> {
    let mut widest = None;
    for place in draft.places() {
        if let Some(rows) = draft.rows_mut(place).filter(|rows| matches!(rows.shape.payload_mark, Mark::Assumed(..))) {
            let shape = &mut rows.shape;
            let is_packed = shape.ratio_mark != Mark::Filler;
            let factor = if is_packed { 1.0 + 4.0 * level } else { 100.0 * level };
            shape.payload_bytes = (shape.payload_bytes * factor).round();
            shape.compression_ratio *= if is_packed { factor } else { 1.0 };
            widest = widest.max(Some(shape.payload_bytes as u64));
        }
    }
    widest.map(|bytes| format!("rows of {}", format_bytes(bytes)))
}

fn skew(draft: &mut Draft, level: f64) -> Option<String> {
    let share = 0.9 * level;
    let unseen = |&place: &_| {
        draft.keys(place).is_some_and(|keys| keys.partitions.is_some() && !keys.seen && keys.fit.can_be_hot())
    };
    let place = draft.places().find(unseen)?;
    let fit = &mut draft.keys_mut(place)?.fit;
    (fit.hot, fit.hot_mark) = (vec![HotKey { share, partition: None }], UNSEEN_SKEW);
    Some(format!("one key with {:.0}% of the rows", 100.0 * share))
}

/// Fetched blocks pile up in direct memory while the job's own code is slow to take them.
fn slow_down(draft: &mut Draft, level: f64) -> Option<String> {
    let Body::Plain(_, lines) = &mut draft.steps.iter_mut().find(|step| step.suspect)?.body else {
        return None;
    };
    let ns = (level * SLOWEST_ROW_NS).round();
    set(lines, Line::new("cpu_ns_per_row", ns, UNSEEN_PACE));
    Some(format!("that the job's own code takes {ns} ns for each row"))
}

/// A line with this size in whole MiB, and that size in words.
fn size_line(key: &str, bytes: f64, mark: Mark) -> (Line, String) {
    let mib = (bytes / MIB as f64).ceil();
    (Line::text(key, &format!("{mib}m"), mark), format_bytes(mib as u64 * MIB))
}

fn hold(draft: &mut Draft, key: &str, bytes: f64, mark: Mark) -> Option<String> {
    let (line, size) = size_line(key, bytes, mark);
    set(&mut draft.code, line);
    Some(format!("code.{key} = {size}"))
}

/// Heap that every task held would end the job in a stage that really succeeded.
fn hold_in_step(draft: &mut Draft, step: usize, bytes: f64) -> Option<String> {
    let (line, size) = size_line("task_heap", bytes, UNSEEN_HEAP);
    draft.steps[step].held = Some(line);
    Some(format!("that the job's own code holds {size} in each task of the failed stage"))
}

/// Says what was assumed, if anything helped. `closing` is the step that ends the failed stage.
pub fn reproduce(
    draft: &mut Draft,
    kind: FailureKind,
    closing: Option<usize>,
    layout: &Layout,
    python: bool,
) -> Option<String> {
    let fails = |draft: &Draft| {
        replay(&draft.without_idle_probes()).ok().and_then(|result| result.failure).map(|failure| failure.kind)
    };
    if fails(draft) == Some(kind) {
        return None;
    }
    let slots = f64::from(layout.slots.max(1));
    let (heap_bytes, container_bytes) = (layout.jvm.heap_bytes as f64, layout.container_bytes as f64);
    let both = |draft: &mut Draft, level| Some(format!("{} and {}", skew(draft, 0.55)?, widen(draft, level)?));
    let heap = |draft: &mut Draft, level: f64| match closing {
        Some(step) => hold_in_step(draft, step, level * heap_bytes),
        None => hold(draft, "task_heap", level * heap_bytes, UNSEEN_HEAP),
    };
    let native =
        |draft: &mut Draft, level: f64| hold(draft, "executor_native", level * container_bytes, UNSEEN_RESIDENT);
    let worker = |draft: &mut Draft, level: f64| {
        hold(draft, "python_worker", level * container_bytes.max(slots * layout.pyspark_bytes as f64), UNSEEN_RESIDENT)
    };
    let own_code: Option<Unknown> = match kind {
        FailureKind::HeapOom | FailureKind::HeartbeatTimeout => Some(&heap),
        FailureKind::ContainerKilled | FailureKind::PythonOom if python => Some(&worker),
        FailureKind::ContainerKilled => Some(&native),
        _ => None,
    };
    // Wide rows and skew can fill a container too, but hardly ever before they fill the heap.
    let of_data: &[Unknown] = match kind {
        FailureKind::DirectOom => &[&slow_down, &skew],
        FailureKind::ContainerKilled if !python => &[&slow_down],
        _ => &[&skew, &widen, &both],
    };
    for unknown in of_data.iter().copied().chain(own_code) {
        let tried = |rung: i32| {
            let mut trial = draft.clone();
            let said = unknown(&mut trial, RUNG.powi(rung - RUNGS))?;
            Some((fails(&trial), trial, said))
        };
        let rungs = (0..=RUNGS).map_while(|rung| Some((rung, tried(rung)?)));
        if let Some((rung, least)) = rungs.into_iter().find(|(_, trial)| trial.0 == Some(kind)) {
            // A value on the very edge would make any small change look like a cure.
            let (_, found, said) = tried((rung + 1).min(RUNGS)).filter(|trial| trial.0 == Some(kind)).unwrap_or(least);
            *draft = found;
            return Some(said);
        }
    }
    None
}

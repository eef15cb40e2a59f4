//! The simulator's own limit on a run's work, checked before the run where it can be foreseen.

use super::executor::task_name;
use crate::plan::{Collecting, Plan, Settings, Spec, Writer};
use crate::trace::TaskId;
use crate::units::format_count;

pub const MOST_TASK_SLOTS: u64 = 2_000_000;
/// Over one stream of rows.
const MOST_TASK_DECISIONS: u64 = 1_000_000;
const EVENTS_IN_A_SPILL: f64 = 5.0;

pub fn too_many_events(most_events: u64, why: &str) -> String {
    format!(
        "simulating this run needs more than {} events, which is the simulator's limit: {why}",
        format_count(most_events)
    )
}

pub fn check_task(task: TaskId, decisions: f64) -> Result<(), String> {
    if decisions <= MOST_TASK_DECISIONS as f64 {
        return Ok(());
    }
    Err(format!(
        "{} would ask for memory or spill more than {} times, which is the simulator's limit; use more partitions, or scale the data down",
        task_name(task),
        format_count(MOST_TASK_DECISIONS)
    ))
}

pub fn check(plan: &Plan, settings: &Settings, most_events: u64) -> Result<(), String> {
    let layout = &settings.layout;
    let executors = if settings.scheduler.dynamic.is_some() { 1 } else { layout.executors() };
    if u64::from(executors) * u64::from(layout.slots) > MOST_TASK_SLOTS {
        return Err(format!(
            "the cluster has more than {} task slots, which is the simulator's limit; use fewer executors or cores",
            format_count(MOST_TASK_SLOTS)
        ));
    }
    let pool_bytes = if layout.off_heap_bytes > 0 { layout.off_heap_bytes } else { layout.unified_bytes };
    // Below the first pointer array a task fails at once, so the run is short whatever its data.
    let share_bytes = (pool_bytes as f64 / f64::from(layout.slots)).max(65_536.0);
    let (mut pages, mut spills) = (0.0, 0.0);
    for node in plan.stages.iter().flat_map(|stage| &stage.parts).flat_map(|part| &part.nodes) {
        let (rows, forced) = (&node.input.rows, settings.write.forced);
        let (count, paged, forced) = match &node.spec {
            Spec::Sort { .. } | Spec::ObjectAggregate { .. } => (rows.count, true, forced),
            Spec::HashAggregate { output, .. } => (output.count, true, forced),
            Spec::ShuffleWrite(shuffle) if shuffle.writer != Writer::Bypass && !shuffle.combines => {
                (rows.count, shuffle.writer == Writer::Serialized, forced)
            }
            Spec::Collection(Collecting::Records | Collecting::Groups) => (rows.count, false, forced),
            Spec::Window { .. } => (rows.count, false, settings.sql.window_buffer.forced),
            _ => continue,
        };
        let bytes = rows.bytes(rows.unsafe_row()) * count / rows.count.max(1.0);
        pages += if paged { (bytes / layout.page_bytes as f64).min(count) } else { 0.0 };
        spills += (bytes / share_bytes.min(forced.bytes)).min(count).max(count / forced.records);
    }
    match (pages, spills * EVENTS_IN_A_SPILL) {
        (pages, spilling) if pages + spilling <= most_events as f64 => Ok(()),
        (pages, spilling) if pages > spilling => Err(too_many_events(
            most_events,
            &format!(
                "it would fill about {} memory pages; scale the data and the cluster down together",
                format_count(pages as u64)
            ),
        )),
        _ => Err(too_many_events(
            most_events,
            &format!(
                "it would spill about {} times; raise the forced-spill thresholds or the memory for each task",
                format_count(spills as u64)
            ),
        )),
    }
}

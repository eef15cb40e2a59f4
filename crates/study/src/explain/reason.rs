//! One sentence for each event: what happened and why.

use crate::result::FailureKind;
use crate::trace::{Event, Moment, SpillCause, TaskEnd, TaskSnapshot};
use crate::units::{format_bytes as size, format_count, format_seconds};
use crate::words::plural;

/// The moment's own task, as it stood just after the event.
pub(super) fn own_task(moment: &Moment) -> Option<&TaskSnapshot> {
    let tasks = &moment.memory.tasks;
    tasks.iter().find(|task| Some(task.task) == moment.task)
}

/// The sentence does not name the task, which the moment carries.
pub fn reason(moment: &Moment) -> String {
    match &moment.event {
        Event::ExecutorStarted => "The executor starts, with empty pools.".into(),
        Event::TaskStarted { rows, shuffle_read_bytes, heaviest_key } => {
            let mut text = format!("Starts on {}", plural(*rows, "row"));
            if *shuffle_read_bytes > 0 {
                text += &format!(" ({} of shuffle blocks)", size(*shuffle_read_bytes));
            }
            if let Some((key, key_rows)) = heaviest_key {
                let count = format_count(*key_rows);
                text += &match key_rows > rows {
                    true => format!(", into which the map side packed {count} rows of {key}"),
                    false => format!(", of which {key} alone has {count}"),
                };
            }
            text + "."
        }
        Event::Phase { name } => format!("Now at work: {name}."),
        &Event::Granted { consumer, purpose, asked_bytes, granted_bytes, cap_bytes, active_tasks } => {
            let asks = format!("The {consumer} asks for {} ({purpose})", size(asked_bytes));
            let cap = match active_tasks {
                0 | 1 => format!("{}, as the only active task", size(cap_bytes)),
                n => format!("{}, as one of {n} active tasks", size(cap_bytes)),
            };
            if granted_bytes >= asked_bytes {
                return format!("{asks} and gets it: the task may hold up to {cap}.");
            }
            let gets = match granted_bytes {
                0 => "nothing".into(),
                bytes => format!("only {}", size(bytes)),
            };
            let pools = [moment.memory.on_heap, moment.memory.off_heap];
            let a_pool_is_full = pools
                .iter()
                .any(|pool| pool.execution_pool_bytes > 0 && pool.execution_used_bytes >= pool.execution_pool_bytes);
            let held_bytes = own_task(moment).map_or(cap_bytes, |task| task.execution_bytes);
            if a_pool_is_full && held_bytes + (asked_bytes - granted_bytes) <= cap_bytes {
                format!("{asks} and gets {gets}: others hold the rest of the pool.")
            } else {
                format!("{asks} and gets {gets}: the task may hold no more than {cap}.")
            }
        }
        Event::Blocked { consumer, asked_bytes, floor_bytes } => format!(
            "The {consumer} waits for {}: other tasks hold the pool, and this one is owed at least {}.",
            size(*asked_bytes),
            size(*floor_bytes)
        ),
        Event::AllocationFailed { bytes } => format!(
            "The pool grants {}, but the JVM cannot allocate it: untracked objects have taken the room.",
            size(*bytes)
        ),
        Event::Spilled { consumer, memory_bytes, disk_bytes, why } => format!(
            "The {consumer} spills {} to a file of {}, {}.",
            size(*memory_bytes),
            size(*disk_bytes),
            match why {
                SpillCause::Refused => "because it could not get more",
                SpillCause::ForAnother => "to make room for another part of the same task",
                SpillCause::Threshold => "because it reached a forced-spill threshold",
                SpillCause::LastBatch => "so that its last batch can be merged with the others",
            }
        ),
        Event::Untracked { what, bytes: 0 } => format!("Untracked heap is released: {what}."),
        Event::Untracked { what, bytes } => {
            format!("{} of heap for {what}, which Spark does not track and cannot spill.", size(*bytes))
        }
        Event::PythonWorker { bytes } => {
            format!("The Python worker holds {}, outside the heap but inside the container.", size(*bytes))
        }
        Event::ArrowBuffers { bytes } => {
            format!("Arrow buffers for the Python worker take {} of direct memory, inside the container.", size(*bytes))
        }
        &Event::Fetching { remote_bytes, local_bytes, buffered_bytes, requests, to_disk_bytes } => {
            if remote_bytes == 0 {
                return format!("Reads {} from this node's disk, which needs no fetch buffers.", size(local_bytes));
            }
            let mut text = format!(
                "Fetches {} from other nodes in {}, with {} at a time in direct memory",
                size(remote_bytes),
                plural(requests, "request"),
                size(buffered_bytes)
            );
            if to_disk_bytes > 0 {
                text += &format!("; {} of large requests go to disk", size(to_disk_bytes));
            }
            text + "."
        }
        Event::Cached { bytes, in_memory: true } => format!("A block of {} is cached in storage memory.", size(*bytes)),
        Event::Cached { bytes, .. } => {
            format!("A block of {} is not kept in memory.", size(*bytes))
        }
        Event::Evicted { bytes, to_disk } => format!(
            "A cached block of {} is {} to make room.",
            size(*bytes),
            if *to_disk { "moved to disk" } else { "dropped" }
        ),
        Event::FullGc { pause_s } => format!(
            "A full collection stops every task for {}, with {} of the heap live.",
            format_seconds(*pause_s),
            size(moment.memory.live_heap_bytes)
        ),
        Event::TaskEnded { end } => match end {
            TaskEnd::Success => "Finishes and gives back all its memory.".into(),
            TaskEnd::Killed => "Is stopped: another attempt won, or the job ended.".into(),
            TaskEnd::Failed(kind) => format!("Fails ({}): {}.", kind.label(), cause(*kind)),
        },
        Event::ExecutorLost { failure } => {
            format!("The executor dies with every task on it ({}): {}.", failure.label(), cause(*failure))
        }
    }
}

pub(super) fn cause(kind: FailureKind) -> &'static str {
    match kind {
        FailureKind::HeapOom => "live objects, tracked or not, no longer fit the heap",
        FailureKind::ExecutionOom => "the pool refused a request and nothing more could spill",
        FailureKind::DirectOom => "buffers reached the JVM's limit on direct memory",
        FailureKind::ContainerKilled => "resident memory passed the container's limit",
        FailureKind::PythonOom => "its Python worker reached its memory limit",
        FailureKind::DriverOom => "the driver's heap is full",
        FailureKind::ResultTooLarge => "the results passed spark.driver.maxResultSize",
        FailureKind::BroadcastTooLarge => "the table is past Spark's limit for a broadcast",
        FailureKind::RowTooLarge => "one row passed the 2 GiB limit",
        FailureKind::FetchFailed => "a shuffle block could not be fetched",
        FailureKind::HeartbeatTimeout => "the driver heard nothing from the executor for too long",
        FailureKind::BroadcastTimeout => "the table to broadcast was not ready in time",
        FailureKind::DiskFull => "shuffle and spill files filled the node's disk",
        other => other.label(),
    }
}

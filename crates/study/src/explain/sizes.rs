//! Why one thing has two sizes in a picture, or lies past its limit.

use super::Trace;
use crate::result::{Failure, FailureKind, Headroom, Limit, RunResult};
use crate::trace::DriverHolding;
use crate::units::{MIB, format_bytes};

/// Sizes closer than this are read as one.
const SAME_SIZE: f64 = 1.05;
/// In G1's regions up to this size, a chunk of a result is a large array.
const SMALL_REGION_BYTES: u64 = 2 * MIB;

/// The container of a run that outgrew it for a moment, between two of the cluster manager's checks, and lived.
pub fn unnoticed_excess(run: &RunResult) -> Option<&Headroom> {
    let is_past = |room: &&Headroom| room.limit == Limit::Container && room.peak_bytes > room.limit_bytes;
    run.headroom.iter().find(is_past).filter(|_| run.root_failure().is_none())
}

/// Why the holders of a ledger that ran over do not add up to it.
pub fn total_note(failure: &Failure) -> Option<&'static str> {
    let total_bytes: u64 = failure.holders.iter().map(|holder| holder.bytes).sum();
    let is_over = format_bytes(total_bytes) != format_bytes(failure.limit_bytes) && total_bytes > failure.limit_bytes;
    match failure.kind {
        _ if failure.holders.is_empty() => None,
        FailureKind::ContainerKilled if is_over => Some(
            "The total is past the limit because the container is killed only when a check finds it over the limit.",
        ),
        FailureKind::ExecutionOom => {
            Some("The limit here is the whole pool. One task may have only its share of that.")
        }
        _ if is_over => Some("The total is past the limit because it counts what did not fit."),
        FailureKind::HeapOom | FailureKind::DriverOom if total_bytes < failure.limit_bytes => {
            Some("A JVM gives up before its heap is quite full, since the collector needs room to work.")
        }
        _ => None,
    }
}

impl Trace {
    /// For the picture of an executor.
    pub fn executor_notes(&self) -> Vec<String> {
        let luck = unnoticed_excess(&self.result).map(|room| {
            let [peak, limit] = [room.peak_bytes, room.limit_bytes].map(format_bytes);
            format!(
                "For a moment it held {peak} in a container of {limit}. Containers are checked only every few seconds, and no check fell on that moment. Another run may be killed."
            )
        });
        Vec::from_iter(luck)
    }

    /// For the picture of the driver, which holds one result in several forms.
    pub fn driver_notes(&self) -> Vec<String> {
        let memories = || self.driver.moments.iter().map(|moment| &moment.memory);
        let peak = |what: DriverHolding| memories().map(|memory| memory.held_bytes[what as usize]).max().unwrap_or(0);
        let sent_bytes = memories().map(|memory| memory.result_bytes).max().unwrap_or(0);
        let larger = |what: DriverHolding| {
            Some(peak(what))
                .filter(|&bytes| bytes > MIB && bytes as f64 > SAME_SIZE * sent_bytes as f64)
                .map(format_bytes)
        };
        let why_larger = match self.layout.driver.region_bytes {
            1..=SMALL_REGION_BYTES => "since the G1 collector sets 2 MiB aside for each chunk of 1 MiB",
            _ => "with all that the driver keeps beside them",
        };
        let sent = format_bytes(sent_bytes);
        let notes = [
            larger(DriverHolding::Results).map(|held| {
                format!("The results are {sent} as sent, which is what maxResultSize counts. On the heap they take {held}, {why_larger}.")
            }),
            larger(DriverHolding::Rows)
                .map(|held| format!("Unpacked from {sent} into rows, they take {held}, since each row becomes objects.")),
            larger(DriverHolding::Relation).map(|held| {
                format!("The table to broadcast is {sent} compressed, and takes {held} while it is built. That can be twice its final size, since an array that doubles is held beside the old one.")
            }),
        ];
        notes.into_iter().flatten().collect()
    }
}

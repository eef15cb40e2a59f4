//! The driver's heap in one run: its moments, a reason for each, and its story.

use crate::trace::{DriverChange, DriverHolding, DriverMoment};
use crate::units::{MIB, format_bytes};
use serde::Serialize;

const MOST_LINES: usize = 16;

#[derive(Clone, Debug, Serialize)]
pub struct DriverTrace {
    pub heap_bytes: u64,
    /// `spark.driver.maxResultSize`, unless that is off.
    pub result_limit_bytes: Option<u64>,
    /// Whether tasks run in this heap too.
    pub is_local: bool,
    /// In order, and thinned if they are many.
    pub moments: Vec<DriverMoment>,
    /// The peak of each holding in each stage, for the largest of them, and any failure.
    pub story: Vec<DriverMoment>,
}

impl DriverTrace {
    /// The place of the failure, or else of the first moment at which the heap is fullest.
    pub fn climax(&self) -> usize {
        let rank = |&at: &usize| (is_failure(&self.moments[at]), self.moments[at].memory.live_heap_bytes);
        (0..self.moments.len()).rev().max_by_key(rank).unwrap_or(0)
    }
}

fn is_failure(moment: &DriverMoment) -> bool {
    matches!(moment.change, DriverChange::Failed { .. })
}

pub fn driver_reason(moment: &DriverMoment) -> String {
    let held = |what: DriverHolding| format_bytes(moment.memory.held_bytes[what as usize]);
    match moment.change {
        DriverChange::Started => {
            format!("The driver starts. Spark itself takes {}.", format_bytes(moment.memory.live_heap_bytes))
        }
        DriverChange::Failed { failure } => {
            format!("The job ends ({}): {}.", failure.label(), super::reason::cause(failure))
        }
        DriverChange::Shrank { what } => format!("Lets go of {}, down to {}.", what.label(), held(what)),
        DriverChange::Grew { what } => {
            let size = held(what);
            match what {
                DriverHolding::UserObjects => format!("The job's own objects take {size}."),
                DriverHolding::MapStatuses => format!("Keeps {size} of map statuses, which say where each block is."),
                DriverHolding::Broadcasts => format!("Keeps {size} of broadcasts until their job ends."),
                DriverHolding::Results => format!("The tasks' results come to {size}, still serialized."),
                DriverHolding::Rows => format!("Unpacks the results into rows, which take {size}."),
                DriverHolding::Relation => format!("Builds the table to broadcast, which takes {size}."),
                DriverHolding::Gaps => format!("Loses {size} to gaps between large arrays, which G1 does not move."),
                DriverHolding::Arriving => format!("Copies a result as it arrives, which takes {size} for a moment."),
            }
        }
    }
}

#[derive(Default)]
pub(super) struct DriverStory(Vec<DriverMoment>);

/// What a line is about, so that the smallest can be left out.
fn weight_bytes(moment: &DriverMoment) -> u64 {
    match moment.change {
        DriverChange::Grew { what } => moment.memory.held_bytes[what as usize],
        DriverChange::Shrank { .. } => 0,
        _ => u64::MAX,
    }
}

impl DriverStory {
    pub fn hear(&mut self, moment: &DriverMoment) {
        let (lines, bytes) = (&mut self.0, weight_bytes(moment));
        let told = lines.iter().position(|line| (line.stage, line.change) == (moment.stage, moment.change));
        if bytes < MIB || told.is_some_and(|at| weight_bytes(&lines[at]) > bytes) {
            return;
        }
        let smallest = || (0..lines.len()).min_by_key(|&at| weight_bytes(&lines[at]));
        match told.or_else(|| smallest().filter(|_| lines.len() == MOST_LINES)) {
            Some(at) if weight_bytes(&lines[at]) > bytes => return,
            Some(at) => drop(lines.remove(at)),
            None => {}
        }
        lines.push(moment.clone());
    }

    pub fn finish(self) -> Vec<DriverMoment> {
        self.0
    }
}

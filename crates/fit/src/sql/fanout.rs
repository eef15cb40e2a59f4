//! The files that Iceberg's fanout writer kept open. No metric counts them, but a task sends the driver an entry
//! for each, so the size of its result does.

use super::write::is_command;
use crate::builder::{Builder, StepRows};
use crate::expressions::plain;
use crate::fragments::is_shuffle;
use crate::limits;
use crate::log::{PlanNode, Task};
use crate::place::InputPlace;
use crate::scenario::{Op, PartitionedWrite, WriteDistribution};
use crate::units::MIB;
use crate::walk::below;

/// A result's metrics and class descriptions, and a `DataFile` under Java serialization with its path and each
/// column's counts and bounds. They were read off Iceberg 1.9 with five columns, so the count is given a range.
const RESULT_BYTES: f64 = 6000.0;
const FILE_ENTRY_BYTES: f64 = 350.0;
const COLUMN_ENTRY_BYTES: f64 = 150.0;
const DOUBT: f64 = 1.5;
/// `write.metadata.metrics.max-inferred-column-defaults` and `write.target-file-size-bytes`.
const MOST_DESCRIBED_COLUMNS: usize = 100;
const TARGET_FILE_BYTES: f64 = 512.0 * MIB as f64;
/// Fewer are within the noise of a result, and hold little.
const FEWEST_FILES: f64 = 8.0;
/// Of a write that never finished: about a year of hours.
const MOST_UNSEEN_PARTITIONS: f64 = 10_000.0;
const FROM_RESULTS: &str = "the log does not count the table partitions that were written, so their number is estimated from the size of a task's result";
const UNFINISHED: &str =
    "a task failed in the fanout writer, which keeps a file open for each partition, and none finished";
const COUNT_THEM: &str = "Count the distinct values of the table's partition columns in the rows that the job writes.";

impl Builder<'_> {
    /// `stream` is the write step of this command, whose rows come unsorted.
    pub fn fan_out(&mut self, stream: &StepRows, command: &PlanNode) {
        let Some(stage) = self.stage.and_then(|id| self.log.stages.get(&id)) else { return };
        let entry_bytes =
            FILE_ENTRY_BYTES + COLUMN_ENTRY_BYTES * stream.columns.len().min(MOST_DESCRIBED_COLUMNS) as f64;
        let files = |task: &Task| {
            let rolled = (task.output_bytes as f64 / TARGET_FILE_BYTES).floor();
            ((task.result_bytes as f64 - RESULT_BYTES) / entry_bytes - rolled).clamp(0.0, task.output_rows as f64)
        };
        let each = Vec::from_iter(stage.finished().into_iter().map(files));
        let most = each.iter().copied().fold(0.0, f64::max);
        let mut feeds = std::iter::successors(Some(command), |node| below(node));
        let feed = feeds.find(|node| !is_command(node) && plain(&node.name) != "Project");
        let is_clustered = feed.is_some_and(|node| is_shuffle(node) && !node.text.contains("RoundRobin"));
        let seen = if is_clustered { each.iter().sum::<f64>() * stream.tasks / each.len().max(1) as f64 } else { most };
        let (count, ends, why) = match () {
            () if stage.failed_in_fanout && !stage.succeeded => {
                let least = seen.max(FEWEST_FILES);
                (least, [least, MOST_UNSEEN_PARTITIONS.max(DOUBT * least)], UNFINISHED)
            }
            // Before Iceberg 1.4 on Spark 3.5, a writer takes its rows to be in order unless it is told otherwise.
            () if most >= FEWEST_FILES && self.settings.version < crate::conf::SparkVersion(3, 5) => {
                (seen, [1.0, seen * DOUBT], FROM_RESULTS)
            }
            () if most >= FEWEST_FILES => (seen, [seen / DOUBT, seen * DOUBT], FROM_RESULTS),
            () => return,
        };
        let [count, low, high] = [count, ends[0], ends[1]].map(|count| count.round().min(limits::PARTITIONS as f64));
        if let Op::Write(write) = &mut self.last(stream).op {
            let distribution = if is_clustered { WriteDistribution::Clustered } else { WriteDistribution::None };
            write.partitioned = Some(PartitionedWrite { table_partitions: count as u32, distribution, fanout: true });
        }
        self.unknown(InputPlace::TablePartitions(stream.step()), [low, high], why, COUNT_THEM);
    }
}

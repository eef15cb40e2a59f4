//! A plan's operators into steps, one fragment at a time.

mod aggregate;
mod cache;
mod exchange;
mod fanout;
mod join;
mod opaque;
mod reads;
mod scan;
mod state;
mod top_n;
mod typed;
mod window;
mod write;

pub use opaque::opaque_row_bytes;
pub use reads::partitioning;
pub use write::written_format;

use crate::builder::{Builder, StepRows};
use crate::columns::{WORD_BYTES, is_aggregate};
use crate::expressions::{items, lists, plain};
use crate::fragments::{FragmentEnd, inputs, is_cache_scan};
use crate::log::{PlanNode, SqlMetric};
use crate::own_code::is_pythons;
use crate::scenario::{Filter, Op};
use crate::walk::{ReaderFacts, Walk, is_wrapper};

/// Operators that look at one row at a time, and hold none.
#[rustfmt::skip]
const STREAMING: &[&str] = &[
    "AppendColumns", "AppendColumnsWithObject", "CollectLimit", "CollectTail", "DeltaInvariantChecker", "DeserializeToObject",
    "EventTimeWatermark", "Filter", "GlobalLimit", "LocalLimit", "MapElements", "MergeRows", "Project", "Sample",
    "SerializeFromObject", "Subquery", "SubqueryBroadcast",
];

impl<'a> Builder<'a> {
    pub fn operator(&mut self, node: &'a PlanNode, walk: &mut Walk<'a>, above: &ReaderFacts) -> StepRows {
        let name = plain(&node.name);
        let read =
            self.fragments.rooted_at(node).filter(|&index| self.fragments.all[index].ending != FragmentEnd::Cache);
        if let Some(index) = read {
            let stream = self.exchange(index, self.above_exchange(index, walk, above.groups));
            self.enter(walk.stage());
            return StepRows { tasks: walk.stage().map_or(stream.tasks, |stage| stage.task_count.into()), ..stream };
        }
        let stream = match name {
            _ if inputs(node).next().is_none() => {
                return self.batch_rows(node, walk).unwrap_or_else(|| self.scan(node, walk));
            }
            _ if is_wrapper(node) || written_format(node).is_some() || write::is_command(node) => {
                return self.input(node, walk, above);
            }
            _ if is_cache_scan(node) => self.cache_scan(node, walk),
            _ if is_aggregate(node) => return self.aggregate(node, walk, above),
            _ if let Some(kind) = crate::log::state_kind(node) => self.state(node, walk, kind),
            _ if STREAMING.contains(&name) => self.streaming(node, walk, above),
            "Sort" | "TungstenSort" => self.sort(node, walk, above),
            "Window" => self.window(node, walk),
            "WindowGroupLimit" => self.group_limit(node, walk),
            "TakeOrderedAndProject" => {
                let stream = self.input(node, walk, &ReaderFacts::default());
                self.top_n(stream, node)
            }
            "SortMergeJoin"
            | "SortMergeOuterJoin"
            | "ShuffledHashJoin"
            | "BroadcastHashJoin"
            | "BroadcastNestedLoopJoin"
            | "CartesianProduct" => {
                return self.join(node, walk);
            }
            "MapGroups" | "CoGroup" => self.map_groups(node, walk),
            "MapPartitions" => self.map_partitions(node, walk),
            "Union" => self.union(node, walk),
            "Expand" | "Generate" => self.multiply(node, walk),
            "Coalesce" => {
                let stream = self.input(node, walk, above);
                let partitions = node
                    .text
                    .rsplit(' ')
                    .next()
                    .and_then(|count| count.parse().ok())
                    .unwrap_or(1_u32)
                    .clamp(1, 1_000_000);
                let stream = self.push(stream, Op::Coalesce, Some(name));
                self.last(&stream).partitions = Some(partitions);
                StepRows { tasks: stream.tasks.min(partitions.into()), placed_by: Vec::new(), ..stream }
            }
            _ if is_pythons(name) => self.python_operator(node, walk),
            _ => self.opaque(node, walk),
        };
        self.with_columns(stream, node)
    }

    fn streaming(&mut self, node: &'a PlanNode, walk: &mut Walk<'a>, above: &ReaderFacts) -> StepRows {
        let stream = self.input(node, walk, above);
        let (name, rows) = (plain(&node.name), walk.total(node, SqlMetric::Rows));
        let tests = node.text.matches(" AND ").count() + 1;
        let selects = name == "Filter" && node.text.matches("isnotnull(").count() < tests;
        if rows.map_or(!selects, |rows| (rows - stream.rows).abs() <= 1e-3 * rows && !selects) {
            return stream;
        }
        let filter = Filter { keep: 1.0, drop_hot: false, drop_large: false, drop_nulls: false };
        let stream = self.push(stream, Op::Filter(filter), Some(name));
        self.logged_or(stream, rows, 0.5, [0.05, 1.0])
    }

    fn multiply(&mut self, node: &'a PlanNode, walk: &mut Walk<'a>) -> StepRows {
        let stream = self.input(node, walk, &ReaderFacts::default());
        let (name, rows) = (plain(&node.name), walk.total(node, SqlMetric::Rows));
        if name == "Expand" {
            let projections = lists(&node.text).first().map_or(1, |list| items(list).len()).max(1);
            let stream = self.push(stream, Op::listed("expand", &[("projections", projections as f64)]), Some(name));
            let stream = StepRows {
                estimated_bytes: stream.estimated_bytes * projections as f64,
                placed_by: Vec::new(),
                ..stream
            };
            return self.logged_or(stream, rows, projections as f64, [0.0; 2]);
        }
        let factor = rows.map_or(5.0, |rows| rows / stream.rows.max(1.0)).min(1e9);
        // Its rows are queued as they are made, so they must have their own width by then.
        let payload_bytes = (self.columns.row_bytes(&self.columns.output(node)) - 3.0 * WORD_BYTES).max(0.0) as u64;
        let stream = self.push(stream, Op::Explode { factor, payload_bytes: Some(payload_bytes) }, Some(name));
        StepRows { is_sized: false, ..self.logged_or(stream, rows, factor, [1.0, 20.0]) }
    }

    fn union(&mut self, node: &'a PlanNode, walk: &mut Walk<'a>) -> StepRows {
        let mut all: Option<StepRows> = None;
        for child in inputs(node) {
            // Each input has tasks of its own, whose number the stage's does not tell.
            let stream = self.node(child, walk, &ReaderFacts::default());
            let stream = self.sized(stream);
            all = Some(match all {
                None => stream,
                Some(first) => {
                    let (rows, bytes) =
                        (first.rows + stream.rows, first.rows * first.row_bytes + stream.rows * stream.row_bytes);
                    let sums = (first.tasks + stream.tasks, first.estimated_bytes + stream.estimated_bytes);
                    let first = self.push(first, Op::Union { with: stream.at }, Some("Union"));
                    let tasks = walk.stage().map_or(sums.0, |stage| sums.0.min(stage.task_count.into()));
                    StepRows {
                        rows,
                        tasks,
                        row_bytes: if rows > 0.0 { bytes / rows } else { first.row_bytes },
                        estimated_bytes: sums.1,
                        replanned_bytes: first.replanned_bytes + stream.replanned_bytes,
                        placed_by: Vec::new(),
                        partial: None,
                        ..first
                    }
                }
            });
        }
        all.expect("it has inputs")
    }
}

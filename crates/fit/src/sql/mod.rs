//! A plan's operators into steps, one fragment at a time.

mod aggregate;
mod exchange;
mod join;
mod scan;
mod top_n;
mod window;
mod write;

pub use aggregate::UNSEEN_KEY;
pub use exchange::{culprit, partitioning};
pub use join::join_type;
pub use write::written_format;

use crate::builder::{Builder, StepRows};
use crate::columns::{WORD_BYTES, is_aggregate};
use crate::expressions::{items, lists, plain};
use crate::fragments::{FragmentEnd, StageMetrics, inputs, is_cache_scan};
use crate::log::{PlanNode, SqlMetric, Stage};
use crate::lumps::HotKeys;
use crate::scenario::{Filter, Measured, Op};
use crate::unknown::{NEEDS_A_GOOD_RUN, UnknownInput};
use std::collections::HashMap;

/// Wrappers that do no work of their own.
#[rustfmt::skip]
const WRAPPERS: &[&str] = &[
    "", "AQEShuffleRead", "AdaptiveSparkPlan", "BroadcastQueryStage", "CollectMetrics", "ColumnarToRow", "CommandResult",
    "CustomShuffleReader", "InputAdapter", "ResultQueryStage", "ReusedExchange", "RowToColumnar", "ShuffleQueryStage",
    "TableCacheQueryStage", "WholeStageCodegen",
];
/// Operators that look at one row at a time, and hold none.
#[rustfmt::skip]
const STREAMING: &[&str] = &[
    "AppendColumns", "AppendColumnsWithObject", "CollectLimit", "CollectTail", "DeltaInvariantChecker", "DeserializeToObject",
    "EventTimeWatermark", "Filter", "GlobalLimit", "LocalLimit", "MapElements", "MergeRows", "Project", "Sample",
    "SerializeFromObject", "Subquery", "SubqueryBroadcast",
];
const LEAST_FREE_STACK_BYTES: usize = 512 << 10;
const STACK_SEGMENT_BYTES: usize = 2 << 20;
const UNSEEN_SHARE: &str = "no task that ran this operator finished, so how many rows it gives is open";

/// What the stage above says of a fragment's rows.
#[derive(Clone, Default)]
pub struct ReaderFacts {
    pub spread: HotKeys,
    /// The groups that the final half of its aggregate gave.
    pub groups: Option<f64>,
    /// Whether an exchange comes before the next operator that works by key.
    pub is_shuffled: bool,
    pub is_joined: bool,
    /// The logged stage that reads it.
    pub reader: Option<u32>,
}

/// One fragment under translation.
pub struct Walk<'a> {
    pub fragment: usize,
    pub witness: Option<StageMetrics<'a>>,
    /// For each shuffle that it reads, by fragment.
    pub spreads: HashMap<usize, HotKeys>,
    /// The partitions of each of the stage's leaf RDDs that is still to be met.
    pub leaf_partitions: Vec<u32>,
}

impl<'a> Walk<'a> {
    pub fn stage(&self) -> Option<&'a Stage> {
        self.witness.as_ref().map(|witness| witness.stage)
    }

    pub fn total(&self, node: &PlanNode, metric: SqlMetric) -> Option<f64> {
        self.witness.as_ref()?.total(node, metric)
    }
}

pub fn is_wrapper(node: &PlanNode) -> bool {
    let name = plain(&node.name);
    WRAPPERS.contains(&name) || WRAPPERS.contains(&name.trim_start_matches("Gpu"))
}

/// The first operator from here down that does any work.
pub fn unwrapped(mut node: &PlanNode) -> &PlanNode {
    while let Some(child) = inputs(node).next().filter(|_| is_wrapper(node)) {
        node = child;
    }
    node
}

/// The operator that it reads.
pub fn below(node: &PlanNode) -> Option<&PlanNode> {
    inputs(node).next().map(unwrapped)
}

impl<'a> Builder<'a> {
    /// The rows that reach the fragment's exchange or its end, as this stage measured them.
    pub fn fragment_rows(&mut self, index: usize, stage: Option<&'a Stage>, above: ReaderFacts) -> StepRows {
        let fragment = &self.fragments.all[index];
        let mut walk = Walk {
            fragment: index,
            witness: stage.map(StageMetrics::new),
            spreads: HashMap::new(),
            leaf_partitions: Vec::new(),
        };
        self.read_shuffles(&mut walk);
        self.enter(stage);
        let top = match fragment.ending {
            FragmentEnd::Shuffle | FragmentEnd::Broadcast => inputs(fragment.root).next(),
            _ => Some(fragment.root),
        };
        let stream = match top {
            Some(node) => self.node(node, &mut walk, &above),
            None => self.scan(fragment.root, &mut walk),
        };
        self.enter(stage);
        stream
    }

    /// Its first input's rows.
    pub fn input(&mut self, node: &'a PlanNode, walk: &mut Walk<'a>, above: &ReaderFacts) -> StepRows {
        match inputs(node).next() {
            Some(child) => self.node(child, walk, above),
            None => self.scan(node, walk),
        }
    }

    /// Each operator asks for its inputs' rows, so a deep plan goes on in stack segments from the heap.
    pub fn node(&mut self, node: &'a PlanNode, walk: &mut Walk<'a>, above: &ReaderFacts) -> StepRows {
        stacker::maybe_grow(LEAST_FREE_STACK_BYTES, STACK_SEGMENT_BYTES, || self.operator(node, walk, above))
    }

    fn operator(&mut self, node: &'a PlanNode, walk: &mut Walk<'a>, above: &ReaderFacts) -> StepRows {
        let name = plain(&node.name);
        let read =
            self.fragments.rooted_at(node).filter(|&index| self.fragments.all[index].ending != FragmentEnd::Cache);
        if let Some(index) = read {
            let stream = self.exchange(index, self.above_exchange(index, walk, above.groups));
            self.enter(walk.stage());
            return StepRows { tasks: walk.stage().map_or(stream.tasks, |stage| stage.task_count.into()), ..stream };
        }
        let stream = match name {
            _ if inputs(node).next().is_none() => return self.scan(node, walk),
            _ if is_wrapper(node) || written_format(node).is_some() || write::is_command(node) => {
                return self.input(node, walk, above);
            }
            _ if is_cache_scan(node) => self.cache_scan(node, walk),
            _ if is_aggregate(node) => return self.aggregate(node, walk, above),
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
            _ if name.contains("Python") || name.contains("InPandas") || name.contains("InArrow") => {
                self.python_operator(node, walk)
            }
            _ => self.opaque(node, walk),
        };
        self.with_columns(stream, node)
    }

    /// The rows with this node's columns. What was measured of their width carries over.
    pub fn with_columns(&mut self, stream: StepRows, node: &PlanNode) -> StepRows {
        let columns = self.columns.output(node);
        if std::rc::Rc::ptr_eq(&columns, &stream.columns) {
            return stream;
        }
        let has_lists = stream.has_lists && columns.iter().any(|column| column.is_list);
        let change_bytes = self.columns.row_bytes(&columns) - self.columns.row_bytes(&stream.columns);
        let row_bytes = if stream.has_lists || change_bytes < 0.0 {
            self.columns.row_bytes(&columns)
        } else {
            stream.row_bytes + change_bytes
        };
        let planned = |columns: &[crate::columns::Column]| {
            WORD_BYTES + columns.iter().map(|column| column.default_bytes).sum::<f64>()
        };
        StepRows {
            is_sized: stream.is_sized
                && has_lists == stream.has_lists
                && (row_bytes - stream.row_bytes).abs() < 0.01 * row_bytes,
            is_weighed: self.columns.are_measured(&columns),
            estimated_bytes: stream.estimated_bytes * planned(&columns) / planned(&stream.columns),
            replanned_bytes: stream.replanned_bytes * planned(&columns) / planned(&stream.columns),
            row_bytes: if has_lists { stream.row_bytes } else { row_bytes },
            has_lists,
            columns,
            ..stream
        }
    }

    /// Says what the last step emits: what was logged, or else the guess with this range around it.
    pub fn logged_or(&mut self, stream: StepRows, rows: Option<f64>, guess: f64, ends: [f64; 2]) -> StepRows {
        if rows.is_none() && ends[0] < ends[1] {
            self.unknown(UnknownInput::Emits(stream.step()), ends, UNSEEN_SHARE, NEEDS_A_GOOD_RUN);
        }
        let rows = rows.unwrap_or(stream.rows * guess);
        self.emits(stream, rows)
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

    /// An operator that is not modelled keeps its rows and its peak, and its stage keeps its time.
    fn opaque(&mut self, node: &'a PlanNode, walk: &mut Walk<'a>) -> StepRows {
        let name = plain(&node.name);
        let mut streams: Vec<(bool, StepRows)> = Vec::new();
        for child in inputs(node) {
            let read = self.fragments.rooted_at(unwrapped(child)).map(|index| self.fragments.all[index].ending);
            streams.push((read == Some(FragmentEnd::Broadcast), self.node(child, walk, &ReaderFacts::default())));
        }
        streams.sort_by_key(|(is_broadcast, _)| *is_broadcast);
        let mut streams = streams.into_iter();
        let mut stream = streams.next().expect("it has inputs").1;
        let held_bytes =
            [SqlMetric::PeakBytes, SqlMetric::SpillBytes].map(|metric| walk.total(node, metric).unwrap_or(0.0));
        let peak_row_bytes = crate::rdd::opaque_row_bytes(held_bytes[0].max(held_bytes[1]), stream.rows, stream.tasks);
        let rows = walk.total(node, SqlMetric::Rows).filter(|&rows| rows > 0.0);
        let mut is_pushed = false;
        for (is_broadcast, other) in streams {
            let op = match () {
                () if is_broadcast => join::broadcast_of(other.at),
                () if name.ends_with("Union") => Op::Union { with: other.at },
                () => Op::Measured(Measured { with: Some(other.at), ..Measured::named(name) }),
            };
            let total = if name.ends_with("Union") { stream.rows + other.rows } else { stream.rows };
            stream.rows = stream.rows.max(other.rows);
            stream = self.push(stream, op, Some(name));
            (stream, is_pushed) = (self.emits(stream, rows.unwrap_or(total)), true);
        }
        if peak_row_bytes > 0.0 || !is_pushed {
            stream = self.push(stream, Op::Measured(Measured { peak_row_bytes, ..Measured::named(name) }), Some(name));
            if let Some(rows) = rows.filter(|&rows| rows != stream.rows) {
                stream = self.emits(stream, rows);
            }
        }
        self.note_opaque(name);
        StepRows { partial: None, is_sized: false, ..stream }
    }
}

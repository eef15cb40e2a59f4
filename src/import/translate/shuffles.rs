//! Steps that read one shuffle.

use super::{Flow, NOT_COUNTED, Translator};
use crate::import::draft::{Keyed, Line, Rows};
use crate::import::graph::{By, Kind, Node, Shuffle};
use crate::import::infer::{Combining, KeyFit, Layout, Loads, Mark, RowShape, combined_keys};
use crate::keys::hash::Hasher;
use crate::limits;
use crate::scenario::Distribution;
use crate::units::MIB;

/// What a record takes beside its payload: in a group its array header and a reference, and in a
/// sorter or map also its key, a pair and the slots that point to them.
const IN_GROUP_BYTES: f64 = 30.0;
const IN_SORTER_BYTES: f64 = 70.0;
/// A smaller shuffle is uneven by chance, and harmlessly.
const LEAST_SKEWED_BYTES: f64 = MIB as f64;
/// PySpark shuffles batches of rows, and the log counts only the batches.
const PYTHON_ROW_BYTES: f64 = 50.0;
const BATCHED: Mark = Mark::Assumed(
    "PySpark shuffles rows in batches, and the log counts only those",
    "Call count() on the RDD before the shuffle.",
);

/// A shuffle, with the rows that lead to it.
pub(super) struct Feed<'a> {
    pub node: usize,
    pub shuffle: &'a Shuffle,
    pub flow: Flow,
    pub rows: Rows,
    pub layout: Layout,
}

impl<'a> Translator<'a> {
    pub(super) fn partitions(&self, shuffle: &Shuffle) -> u32 {
        shuffle.partitions.unwrap_or(self.context.sql_partitions).clamp(1, limits::PARTITIONS as u32)
    }

    pub(super) fn hasher(&self, shuffle: &Shuffle) -> Hasher {
        match (shuffle.rdd_step, self.context.python) {
            (None, _) => Hasher::Sql,
            (_, false) => Hasher::Rdd,
            (_, true) => Hasher::Python,
        }
    }

    /// The hash shuffle that `node` is, or that it sorts, unless other steps read that too.
    pub(super) fn own_shuffle(&self, node: usize) -> Option<usize> {
        let node = self.below_sort(node);
        let shuffle = self.graph.shuffle(node)?;
        (self.readers[node] == 1 && shuffle.by == By::Hash && !shuffle.fixed).then_some(node)
    }

    pub(super) fn below_sort(&self, node: usize) -> usize {
        match self.node(node) {
            Node { kind: Kind::Sort, inputs, .. } if inputs.len() == 1 => inputs[0],
            _ => node,
        }
    }

    /// Translates what lies `below` a shuffle, and measures the rows that enter it.
    pub(super) fn feed(&mut self, node: usize, below: usize, layout: Layout) -> Feed<'a> {
        let shuffle = self.graph.shuffle(node).expect("the caller found a shuffle");
        let flow = self.flow(below);
        let layout = match (layout, shuffle.rdd_step) {
            (Layout::Lists(_), _) => Layout::Lists(flow.rows.unwrap_or(0.0)),
            (_, Some("sort_by_key" | "reduce_by_key" | "partition_by")) if layout == Layout::Row => {
                Layout::Objects(IN_SORTER_BYTES)
            }
            (_, Some(_)) => Layout::Objects(IN_GROUP_BYTES),
            _ => layout,
        };
        let mut rows = Self::counted(&flow, RowShape::of(shuffle, layout));
        if let Some(written) = shuffle.written {
            (rows.count, rows.mark) = (written.rows, Mark::Measured);
            if self.hasher(shuffle) == Hasher::Python {
                rows.count = flow.rows.unwrap_or(written.bytes / PYTHON_ROW_BYTES).max(1.0);
                rows.mark = flow.rows.map_or(BATCHED, |_| Mark::Measured);
                rows.shape = RowShape::packed(Some(written.bytes / rows.count));
            }
        }
        Feed { node, shuffle, flow, rows, layout }
    }

    /// `merged_with` is the bytes of the shuffles that adaptive execution cut together with it.
    pub(super) fn fit(&self, feed: &Feed, count: Option<(f64, Mark)>, merged_with: f64) -> KeyFit {
        let (shuffle, partitions) = (feed.shuffle, self.partitions(feed.shuffle));
        let bytes = shuffle.written.map_or(0.0, |load| load.bytes);
        let merged_bytes =
            ((bytes + merged_with) / f64::from(self.context.slots)).min(self.context.advisory_bytes).max(MIB as f64);
        let hasher = self.hasher(shuffle);
        let loads = match feed.layout {
            Layout::Lists(_) => Loads::of_lists(shuffle, partitions),
            _ if hasher == Hasher::Python => Loads::of_bytes(shuffle, partitions),
            // The bytes of a task that never finished do not tell its rows from its large rows.
            _ if feed.rows.shape.large.is_some() && shuffle.reads.iter().any(Option::is_none) => None,
            _ => Loads::of_rows(shuffle, partitions, merged_bytes),
        };
        let loads = loads.filter(|_| bytes > LEAST_SKEWED_BYTES);
        let mut fit = KeyFit::of(loads.as_ref(), shuffle.by, hasher, feed.rows.count.max(1.0), count);
        // Only a step that holds a key's rows together, or a row for each key, feels their number.
        if matches!(fit.mark, Mark::Assumed(..))
            && (shuffle.by != By::Hash || bytes < 64.0 * MIB as f64 && shuffle.written.is_some())
        {
            fit.mark = Mark::Filler;
        }
        fit
    }

    /// Closes the stage that writes the shuffle.
    pub(super) fn write(&mut self, feed: Feed, fit: KeyFit, paired: bool) -> Flow {
        let Feed { node, shuffle, flow, rows, layout } = feed;
        let keys = Keyed {
            fit,
            hasher: self.hasher(shuffle),
            partitions: Some(self.partitions(shuffle)).filter(|_| shuffle.by == By::Hash),
            paired,
            seen: shuffle.reads.iter().any(Option::is_some) || !shuffle.planned_bytes.is_empty(),
            columns: shuffle.columns.iter().filter(|_| !self.context.anonymize).cloned().collect(),
            table: flow.table.clone(),
        };
        let written = shuffle.written.filter(|load| load.rows > 0.0);
        let payloads_in_row = match layout {
            Layout::Lists(_) => written.map(|load| rows.count / load.rows),
            Layout::Buffers => None,
            _ => written.filter(|_| keys.hasher != Hasher::Python).map(|_| 1.0),
        };
        let payload_bytes = payloads_in_row.map(|payloads| payloads * rows.shape.payload_bytes);
        let count = Some(rows.count).filter(|_| rows.mark != NOT_COUNTED);
        let flow = self.close(node, flow, Some(rows), Some(keys), payload_bytes);
        Flow { rows: count, cached: false, ..flow }
    }

    /// `partitions`, only where the job fixed them, so that Spark's settings still act elsewhere.
    pub(super) fn width(&self, shuffle: &Shuffle, input_tasks: u32) -> Vec<Line> {
        let usual = match shuffle.rdd_step {
            None => self.context.sql_partitions,
            Some(_) => self.context.default_parallelism.unwrap_or(input_tasks),
        };
        let partitions = self.partitions(shuffle);
        let is_own = shuffle.fixed || partitions != usual || shuffle.by == By::RoundRobin && shuffle.rdd_step.is_none();
        is_own.then(|| Line::new("partitions", partitions, Mark::Measured)).into_iter().collect()
    }

    pub(super) fn read(&mut self, feed: Feed, fit: KeyFit, op: &'static str, mut lines: Vec<Line>) -> Flow {
        let (node, shuffle) = (feed.node, feed.shuffle);
        let flow = self.write(feed, fit, false);
        lines.extend(self.width(shuffle, flow.tasks));
        let flow = self.step(flow, op, lines);
        self.comment("Reads the shuffle of", node);
        let clustered = shuffle.rdd_step.is_none() && op != "round_robin" && op != "apply_in_pandas"
            || shuffle.rdd_step.is_some() && shuffle.by == By::Hash;
        Flow { tasks: self.partitions(shuffle), clustered, ..flow }
    }

    /// A shuffle that no operator above it asked for, or an RDD call.
    pub(super) fn plain_shuffle(&mut self, node: usize) -> Flow {
        let mut feed = self.feed(node, self.node(node).inputs[0], Layout::Row);
        let shuffle = feed.shuffle;
        let op = match (shuffle.rdd_step, shuffle.by) {
            // Unique keys spread evenly, and keep the rows an RDD's.
            (Some("round_robin"), _) => "partition_by",
            (Some(step), _) => step,
            (None, By::RoundRobin) => "round_robin",
            (None, _) => "repartition",
        };
        let mut fit = match shuffle.by {
            By::RoundRobin | By::Single => KeyFit::unique(Mark::Filler),
            _ => self.fit(&feed, None, 0.0),
        };
        if op == "reduce_by_key" && self.hasher(shuffle) == Hasher::Rdd {
            fit = self.reduced_keys(&mut feed, fit);
        }
        let flow = self.read(feed, fit, op, Vec::new());
        Flow { rows: flow.rows.filter(|_| !["reduce_by_key", "group_by_key"].contains(&op)), ..flow }
    }

    /// An RDD's log counts the rows that a map-side combine emits, but often not those it takes.
    fn reduced_keys(&self, feed: &mut Feed, spread: KeyFit) -> KeyFit {
        let (shuffled, map_tasks) = (feed.rows.count, f64::from(feed.flow.tasks));
        let rows_in = feed.flow.rows.filter(|&rows| rows >= shuffled).unwrap_or_else(|| {
            let seen = match spread.distribution {
                Distribution::Uniform { count } if spread.mark != Mark::Filler => shuffled / map_tasks / count as f64,
                _ => 0.0,
            };
            feed.rows.mark = Mark::Inferred("the fewest that give the rows shuffled");
            let seen = seen.clamp(0.01, 0.99);
            shuffled * -(1.0 - seen).ln() / seen
        });
        feed.rows.count = rows_in;
        let rows =
            Combining { rows_in, map_tasks, rows_shuffled: feed.shuffle.written.map(|load| load.rows), rows_out: None };
        combined_keys(&KeyFit::uniform(rows_in, spread.mark), &rows, false)
    }
}

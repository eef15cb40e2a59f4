//! SQL operators that need each key's rows together or in order: sorts, windows and aggregates.

use super::{Flow, Translator};
use crate::import::draft::Line;
use crate::import::graph::{Buffers, By, Kind, Node};
use crate::import::infer::{Combining, KeyFit, Layout, Mark, RowShape, UNCOUNTED, combined_keys};
use crate::scenario::Distribution;
use crate::units::MIB;

const FIRST_PAGES_BYTES: f64 = 65.0 * MIB as f64;
/// Each group costs a call into pandas, so jobs that use it have large groups.
const PANDAS_GROUP_ROWS: f64 = 1000.0;
const UNCOUNTED_GROUPS: Mark = Mark::Assumed(
    "the log does not count the groups, so each is taken to have a thousand rows; runtime depends on it",
    "SELECT approx_count_distinct(key) over the rows before the shuffle.",
);

impl Translator<'_> {
    pub(super) fn sort(&mut self, node: usize, input: usize) -> Flow {
        if self.graph.shuffle(input).is_some_and(|shuffle| shuffle.by == By::Range && shuffle.rdd_step.is_none())
            && self.readers[input] == 1
        {
            let feed = self.feed(input, self.node(input).inputs[0], Layout::Row);
            let fit = self.fit(&feed, None, 0.0);
            return self.read(feed, fit, "sort", Vec::new());
        }
        let mut flow = self.flow(input);
        // Small sorts hold a first page and little else.
        let held_bytes = self.node(node).held_bytes.filter(|&bytes| bytes > FIRST_PAGES_BYTES * f64::from(flow.tasks));
        if let Some((bytes, rows)) = held_bytes.zip(flow.rows.filter(|&rows| rows > 0.0)) {
            let rows = Self::counted(&flow, RowShape::in_sorter(bytes / rows));
            flow = self.close(node, flow, Some(rows), None, None);
        }
        self.step(flow, "sort_within_partitions", Vec::new())
    }

    /// A step that sorts each key's rows together.
    pub(super) fn by_key(&mut self, node: &Node, input: usize, op: &'static str) -> Flow {
        if let Some(shuffle) = self.own_shuffle(input) {
            let layout = if op == "window" { Layout::WindowRow } else { Layout::Row };
            let feed = self.feed(shuffle, self.node(shuffle).inputs[0], layout);
            let mut fit = self.fit(&feed, None, 0.0);
            if op == "apply_in_pandas" && [UNCOUNTED, Mark::Filler].contains(&fit.mark) {
                let groups = feed.rows.count * (1.0 - fit.hot_share()) / PANDAS_GROUP_ROWS;
                fit.distribution = Distribution::Uniform { count: groups.max(1.0).round() as u64 };
                fit.mark = UNCOUNTED_GROUPS;
            }
            return self.read(feed, fit, op, Vec::new());
        }
        let below = self.below_sort(input);
        if self.graph.shuffle(below).is_some_and(|shuffle| shuffle.by == By::Single) && self.readers[below] == 1 {
            // Without partitionBy, all rows are one key's.
            let feed = self.feed(below, self.node(below).inputs[0], Layout::WindowRow);
            return self.read(feed, KeyFit::uniform(1.0, Mark::Measured), op, Vec::new());
        }
        let flow = self.flow(input);
        if flow.clustered { self.step(flow, op, Vec::new()) } else { flow.past(&node.operator) }
    }

    pub(super) fn aggregate(&mut self, node: &Node, buffers: Buffers, input: usize) -> Flow {
        let partial_below = |index: usize| {
            let partial = self.node(index);
            matches!(partial.kind, Kind::Aggregate(_)).then(|| partial.inputs.first().copied())?
        };
        let shuffle = self.own_shuffle(input);
        let below = partial_below(shuffle.map_or(input, |shuffle| self.node(shuffle).inputs[0]));
        // An aggregate that reads a shuffle is an earlier one's final half, not this one's first.
        let below = below.filter(|&below| {
            shuffle.is_some()
                || self.own_shuffle(below).is_none_or(|own| partial_below(self.node(own).inputs[0]).is_none())
        });
        let op = if buffers == Buffers::Lists { "collect_list" } else { "aggregate" };
        let (Some(shuffle), Some(below), false) = (shuffle, below, buffers == Buffers::Global) else {
            // Both halves run in one task where the rows already lie together by key.
            let flow = self.flow(below.filter(|_| shuffle.is_none()).unwrap_or(input));
            let reduces = node.rows.zip(flow.rows).is_none_or(|(out, rows)| out < rows);
            return match (flow.clustered && below.is_some() && reduces, buffers) {
                (_, Buffers::Global) => flow,
                (true, _) => self.step(flow, op, Vec::new()),
                (false, _) => flow.past(&node.operator),
            };
        };
        let layout = if buffers == Buffers::Lists { Layout::Lists(0.0) } else { Layout::Buffers };
        let mut feed = self.feed(shuffle, self.below_sort(below), layout);
        let rows_shuffled = feed.shuffle.written.map(|load| load.rows);
        if let Some(rows) = feed.flow.rows {
            (feed.rows.count, feed.rows.mark) = (rows.max(rows_shuffled.unwrap_or(0.0)), Mark::Measured);
        }
        let rows_in = feed.rows.count.max(1.0);
        let spread = match buffers {
            Buffers::Lists => self.fit(&feed, Some((node.rows.unwrap_or(rows_in), UNCOUNTED)), 0.0),
            _ => KeyFit::uniform(rows_in, UNCOUNTED),
        };
        let rows = Combining { rows_in, map_tasks: f64::from(feed.flow.tasks), rows_shuffled, rows_out: node.rows };
        let fit = match spread.distribution {
            Distribution::Zipf { .. } => spread,
            _ => combined_keys(&spread, &rows, buffers == Buffers::Fixed),
        };
        let shape = &mut feed.rows.shape;
        let mut lines = Vec::new();
        if buffers == Buffers::Fixed {
            lines.push(Line::new("state_bytes", (shape.payload_bytes as u64).min(MIB), shape.payload_mark));
            *shape = RowShape::filler(shape.payload_bytes);
        }
        Flow { rows: None, ..self.read(feed, fit, op, lines) }
    }
}

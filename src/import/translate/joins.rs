//! Steps that bring two inputs together.

use super::shuffles::Feed;
use super::{Flow, Translator, unkeyed};
use crate::import::draft::{Body, Line};
use crate::import::graph::{Kind, Node};
use crate::import::infer::{KeyFit, Layout, Mark, RowShape, join_keys};
use crate::scenario::{JoinStrategy, JoinType};

/// A built relation's pages and array are sized in powers of two, so on average this much of it
/// is used, and each row costs this much beside its payload.
const RELATION_FILL: f64 = 0.75;
const RELATION_ROW_BYTES: f64 = 64.0;
/// Below this, a relation's size is that of its first page.
const RELATION_FLOOR_BYTES: f64 = 66.0 * 1024.0 * 1024.0;

enum Side<'a> {
    Shuffled(Feed<'a>),
    /// Already partitioned by the key, or read from buckets.
    InPlace(Flow),
}

impl Side<'_> {
    fn rows(&self) -> f64 {
        match self {
            Self::Shuffled(feed) => feed.rows.count,
            Self::InPlace(flow) => flow.rows.unwrap_or(1.0),
        }
    }

    fn bytes(&self) -> f64 {
        match self {
            Self::Shuffled(feed) => feed.shuffle.written.map_or(0.0, |load| load.bytes),
            Self::InPlace(_) => 0.0,
        }
    }
}

fn join_lines(strategy: JoinStrategy, how: JoinType) -> Vec<Line> {
    let strategy = match strategy {
        JoinStrategy::SortMerge => "sort_merge",
        JoinStrategy::ShuffledHash => "shuffled_hash",
        JoinStrategy::Broadcast => "broadcast",
    };
    let how = match how {
        JoinType::Inner => None,
        JoinType::Left => Some("left"),
        JoinType::Right => Some("right"),
        JoinType::Full => Some("full"),
    };
    let lines = [Some(("strategy", strategy)), how.map(|how| ("how", how))];
    lines.into_iter().flatten().map(|(key, word)| Line::text(key, word, Mark::Measured)).collect()
}

impl<'a> Translator<'a> {
    pub(super) fn broadcast(&mut self, index: usize, flow: Flow, built_bytes: Option<f64>) -> Flow {
        let flow = Flow { rows: self.node(index).rows.or(flow.rows), ..flow };
        let count = flow.rows.map(|rows| rows.max(1.0));
        let packed_row_bytes = self.result_bytes(index).zip(count).map(|(bytes, rows)| bytes / rows);
        let mut shape = RowShape::packed(packed_row_bytes);
        if let Some((built_bytes, rows)) = built_bytes.zip(count) {
            let most_bytes = built_bytes * RELATION_FILL / rows - RELATION_ROW_BYTES;
            let bytes =
                if built_bytes > RELATION_FLOOR_BYTES { most_bytes } else { most_bytes.min(shape.payload_bytes) };
            shape = RowShape::sized(bytes, Mark::Inferred("from the broadcast's size"), packed_row_bytes);
        }
        let rows = Self::counted(&flow, shape);
        self.close(index, flow, Some(rows), Some(unkeyed(KeyFit::unique(Mark::Filler))), None)
    }

    fn joined(&mut self, left: Flow, right: &Flow, op: &'static str, lines: Vec<Line>) -> Flow {
        let flow = self.push(left, Body::Plain(op, lines), Some(right.at));
        Flow { source: None, cached: false, ..right.operators.iter().fold(flow, |flow, operator| flow.past(operator)) }
    }

    fn broadcast_join(&mut self, how: JoinType, inputs: [usize; 2]) -> Flow {
        let (left, right) = (self.flow(inputs[0]), self.flow(inputs[1]));
        // Rows that are still a source's are made to find their match.
        if let Some(source) = left.source.map(|index| &mut self.draft.sources[index]).filter(|source| !source.settled) {
            source.keys = unkeyed(KeyFit::uniform(right.rows.unwrap_or(1.0), Mark::Filler));
        }
        self.joined(left, &right, "join", join_lines(JoinStrategy::Broadcast, how))
    }

    fn side(&mut self, input: usize, is_rdd: bool) -> Side<'a> {
        match self.own_shuffle(input) {
            Some(node) => Side::Shuffled(self.feed(
                node,
                self.node(node).inputs[0],
                if is_rdd { Layout::Objects(0.0) } else { Layout::Row },
            )),
            None => Side::InPlace(self.flow(self.below_sort(input))),
        }
    }

    pub(super) fn join(&mut self, node: &Node, inputs: [usize; 2]) -> Flow {
        let (op, mut lines) = match node.kind {
            Kind::Join(Some(JoinStrategy::Broadcast), how) => {
                return self.broadcast_join(how, inputs);
            }
            Kind::Join(Some(strategy), how) => ("join", join_lines(strategy, how)),
            Kind::Join(None, _) => ("rdd_join", Vec::new()),
            _ => ("cogroup", Vec::new()),
        };
        let sides = inputs.map(|input| self.side(input, op != "join"));
        let shuffle = sides.iter().find_map(|side| match side {
            Side::Shuffled(feed) => Some(feed.shuffle),
            Side::InPlace(_) => None,
        });
        let fit = |side: usize, count: Option<(f64, Mark)>| match &sides[side] {
            Side::Shuffled(feed) => self.fit(feed, count, sides[1 - side].bytes()),
            Side::InPlace(_) => KeyFit::uniform(1.0, Mark::Filler),
        };
        let mut fits = join_keys(sides.each_ref().map(Side::rows), node.rows, fit);
        let paired = fits.iter().all(|fit| !fit.hot.is_empty());
        if let Some(shuffle) = shuffle.filter(|_| paired) {
            fits.iter_mut().for_each(|fit| fit.place(self.hasher(shuffle), self.partitions(shuffle)));
        }
        let is_placed = sides.iter().all(|side| !matches!(side, Side::InPlace(flow) if !flow.clustered));
        let rows = sides.iter().map(Side::rows).reduce(f64::max);
        let mut fits = fits.into_iter();
        let [left, right] = sides.map(|side| match (side, fits.next()) {
            (Side::Shuffled(feed), Some(fit)) if is_placed => self.write(feed, fit, paired),
            (Side::Shuffled(feed), Some(fit)) => {
                let width = self.width(feed.shuffle, 0);
                let flow = self.write(feed, fit, paired);
                self.step(flow, "repartition", width)
            }
            (Side::Shuffled(Feed { flow, .. }) | Side::InPlace(flow), _) => flow,
        });
        // A scenario cannot say that a table is bucketed, so such a join keeps its measured cost.
        if !is_placed {
            return self.united(left, right).past(&node.operator);
        }
        let input_tasks = left.tasks.max(right.tasks);
        lines.extend(shuffle.into_iter().flat_map(|shuffle| self.width(shuffle, input_tasks)));
        let flow = self.joined(left, &right, op, lines);
        let clustered = !matches!(node.kind, Kind::Join(_, JoinType::Full));
        Flow {
            rows,
            tasks: shuffle.map_or(input_tasks, |shuffle| self.partitions(shuffle)),
            clustered,
            table: None,
            ..flow
        }
    }
}

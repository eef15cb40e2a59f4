//! Fills what a failed run never measured from a good run of the same job.

use super::{Graph, Kind, Load, Node, Shuffle};
use std::collections::{BTreeMap, VecDeque};

pub struct Filled {
    /// For each node, the good run's node that does the same.
    pub twins: Vec<Option<usize>>,
    /// This run's rows over the good run's, where both counted them.
    pub growth: f64,
    /// The good run's later jobs that were added, as pairs of its action and ours.
    pub added: Vec<(usize, usize)>,
}

/// Numbers nodes so that those with the same operators below them get the same number.
fn shapes(graph: &Graph, numbers: &mut BTreeMap<(String, Vec<usize>), usize>) -> Vec<usize> {
    let mut shapes: Vec<usize> = Vec::new();
    for node in &graph.nodes {
        let detail = match &node.kind {
            Kind::Scan(scan) => scan.table.clone().unwrap_or_default(),
            Kind::Shuffle(shuffle) => shuffle.columns.join(","),
            _ => String::new(),
        };
        let inputs = node.inputs.iter().map(|&input| shapes[input]).collect();
        let next = numbers.len();
        shapes.push(*numbers.entry((format!("{} {detail}", node.operator), inputs)).or_insert(next));
    }
    shapes
}

fn counted_rows(node: &Node) -> Option<f64> {
    match &node.kind {
        Kind::Shuffle(shuffle) => shuffle.written.map(|load| load.rows),
        Kind::Scan(_) => node.rows,
        _ => None,
    }
}

fn grown(node: &Node, growth: f64) -> Node {
    let mut node = node.clone();
    let grow = |load: &mut Load| (load.rows, load.bytes) = (load.rows * growth, load.bytes * growth);
    node.rows = node.rows.map(|rows| rows * growth);
    node.held_bytes = node.held_bytes.map(|bytes| bytes * growth);
    match &mut node.kind {
        Kind::Shuffle(shuffle) => {
            let reads = shuffle.reads.iter_mut().flatten();
            reads.chain(&mut shuffle.writes).chain(&mut shuffle.written).for_each(grow);
            shuffle.data_bytes = shuffle.data_bytes.map(|bytes| bytes * growth);
        }
        Kind::Broadcast(Some(bytes)) | Kind::Cache(_, Some(bytes)) => *bytes *= growth,
        Kind::Scan(scan) => scan.bytes = scan.bytes.map(|bytes| bytes * growth),
        _ => {}
    }
    if let Some(work) = &mut node.work {
        (work.stages, work.complete) = (Vec::new(), false);
        work.result_bytes = work.result_bytes.map(|bytes| bytes * growth);
    }
    node
}

fn fill_shuffle(own: &mut Shuffle, good: Shuffle) {
    own.held_row_bytes = own.held_row_bytes.or(good.held_row_bytes);
    if own.written.is_none() {
        (own.written, own.writes, own.data_bytes) = (good.written, good.writes, good.data_bytes);
        (own.map_tasks, own.narrowest_row_bytes) = (own.map_tasks.or(good.map_tasks), good.narrowest_row_bytes);
    }
    let unread = own.reads.iter().all(Option::is_none) && own.planned_bytes.is_empty();
    if unread && own.partitions == good.partitions {
        (own.reads, own.regrouped, own.culprit) = (good.reads, good.regrouped, None);
    }
}

fn fill_node(own: &mut Node, good: Node) {
    own.rows = own.rows.or(good.rows);
    own.held_bytes = own.held_bytes.or(good.held_bytes);
    match (&mut own.kind, good.kind) {
        (Kind::Shuffle(own), Kind::Shuffle(good)) => fill_shuffle(own, *good),
        (Kind::Broadcast(own), Kind::Broadcast(good)) | (Kind::Cache(_, own), Kind::Cache(_, good)) => {
            *own = own.or(good)
        }
        (Kind::Scan(own), Kind::Scan(good)) => {
            (own.tasks, own.bytes) = (own.tasks.or(good.tasks), own.bytes.or(good.bytes))
        }
        _ => {}
    }
    match (&mut own.work, good.work) {
        (Some(own), Some(good)) => own.result_bytes = own.result_bytes.or(good.result_bytes),
        (own @ None, good) => *own = good,
        _ => {}
    }
}

impl Graph {
    /// `None` if the two runs have no operator in common. With `go_on`, the good run's jobs after
    /// the last one that this run reached are added.
    pub fn fill_from(&mut self, good: &Graph, go_on: bool) -> Option<Filled> {
        let mut numbers = BTreeMap::new();
        let mut unmatched: BTreeMap<usize, VecDeque<usize>> = BTreeMap::new();
        for (node, shape) in shapes(good, &mut numbers).into_iter().enumerate() {
            unmatched.entry(shape).or_default().push_back(node);
        }
        let own_shapes = shapes(self, &mut numbers).into_iter();
        let mut twins: Vec<Option<usize>> = own_shapes.map(|shape| unmatched.get_mut(&shape)?.pop_front()).collect();
        let pairs: Vec<(usize, usize)> =
            twins.iter().enumerate().filter_map(|(own, twin)| Some((own, (*twin)?))).collect();
        pairs.iter().find(|(own, _)| !self.nodes[*own].inputs.is_empty())?;

        let counts =
            pairs.iter().filter_map(|&(own, twin)| counted_rows(&self.nodes[own]).zip(counted_rows(&good.nodes[twin])));
        let (rows, good_rows) = counts.fold((0.0, 0.0), |sums, rows| (sums.0 + rows.0, sums.1 + rows.1));
        let growth = if rows > 0.0 && good_rows > 0.0 { rows / good_rows } else { 1.0 };
        for &(own, twin) in &pairs {
            fill_node(&mut self.nodes[own], grown(&good.nodes[twin], growth));
        }

        let mut ours: BTreeMap<usize, usize> = pairs.iter().map(|&(own, twin)| (twin, own)).collect();
        let mut seen: Vec<bool> = (0..good.nodes.len()).map(|node| ours.contains_key(&node)).collect();
        let last = self.actions.last().and_then(|&action| twins[action]).filter(|_| go_on);
        let mut added = Vec::new();
        for &action in good.actions.iter().skip_while(|&&action| Some(action) != last).skip(1) {
            let nodes = good.reach(action, &mut seen);
            for &node in &nodes {
                let mut copy = grown(&good.nodes[node], growth);
                copy.inputs = copy.inputs.iter().map(|input| ours[input]).collect();
                ours.insert(node, self.nodes.len());
                self.nodes.push(copy);
                twins.push(Some(node));
            }
            if !nodes.is_empty() {
                self.actions.push(ours[&action]);
                added.push((action, ours[&action]));
            }
        }
        Some(Filled { twins, growth, added })
    }
}

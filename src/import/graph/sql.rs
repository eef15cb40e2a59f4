//! Nodes from SQL plans. Only accumulator ids tie an operator to the stage that ran it.

use super::fragments::{children, ends_fragment, fragment, touched};
use super::operators::{self, is_exchange, is_wrapper, plain};
use super::shuffle::join_split_tasks;
use super::{Builder, Kind, Load, Scan, Shuffle, own_rdd, sql_total, total, writer_of};
use crate::import::log::{Metric, PlanNode, Stage};
use crate::scenario::StorageLevel;
use std::collections::BTreeMap;

pub const CACHE: &str = "InMemoryTableScan";
pub const BROADCAST: &str = "BroadcastExchange";

/// The `n` of `Range (0, n, step=1, splits=k)`, and `k`.
fn range_size(text: &str) -> Option<(f64, Option<u32>)> {
    let mut words = text.strip_prefix("Range (")?.split(", ");
    let mut number = || words.next()?.rsplit('=').next()?.trim_end_matches(')').parse::<f64>().ok();
    let (start, end, step) = (number()?, number()?, number()?);
    let rows = ((end - start) / step).ceil();
    rows.is_finite().then(|| (rows.max(0.0), number().map(|splits| splits as u32)))
}

/// Where one fragment of a plan ran.
#[derive(Clone, Copy)]
struct Place<'a> {
    stage: Option<&'a Stage>,
    /// How many scans and shuffles feed it.
    leaves: usize,
}

pub struct Queries<'a, 'b> {
    pub(super) builder: &'b mut Builder<'a>,
    pub stages_by_metric: BTreeMap<u64, Vec<&'a Stage>>,
    /// Exchanges and caches that have a node, by an accumulator of theirs.
    built: BTreeMap<u64, usize>,
    /// The current query's stages, and whether it would have gone on.
    pub own: Vec<&'a Stage>,
    cut_short: bool,
}

impl<'a> Builder<'a> {
    pub(super) fn add_queries(&mut self) {
        let log = self.log;
        let mut queries = Queries {
            builder: self,
            stages_by_metric: BTreeMap::new(),
            built: BTreeMap::new(),
            own: Vec::new(),
            cut_short: false,
        };
        for stage in log.stages.values() {
            for id in stage.sql_metrics.keys() {
                queries.stages_by_metric.entry(*id).or_default().push(stage);
            }
        }
        let mut jobs_by_query: BTreeMap<u64, Vec<u32>> = BTreeMap::new();
        for (id, job) in &log.jobs {
            job.query.inspect(|&query| jobs_by_query.entry(query).or_default().push(*id));
        }
        for (query, jobs) in jobs_by_query {
            let stages = jobs.iter().flat_map(|id| &log.jobs[id].stages);
            queries.own = stages.filter_map(|id| log.stages.get(id)).filter(|stage| stage.start_ms.is_some()).collect();
            queries.cut_short = jobs.iter().any(|id| queries.builder.cut_short.contains(id));
            if let Some(plan) = log.queries.get(&query).and_then(|query| query.plan.as_ref())
                && queries.add(plan).is_some()
            {
                // The plan already stands for the stages that never started.
                jobs.iter().for_each(|id| _ = queries.builder.cut_short.remove(id));
            }
        }
    }
}

impl<'a> Queries<'a, '_> {
    fn add(&mut self, plan: &PlanNode) -> Option<()> {
        let mut nodes = Vec::new();
        fragment(plan, &mut nodes);
        let mut stages = self.stages_of(None, &nodes);
        stages.sort_by_key(|stage| stage.task_count);
        let is_command = nodes.len() == 1 && plan.metrics.is_empty() && !ends_fragment(plan);
        // Before Spark 3.0 a plan leaves out what lies under a cache, and only the RDDs show it.
        let hides_shuffles = stages.iter().any(|stage| !stage.parents.is_empty())
            && nodes.iter().all(|node| !ends_fragment(node) || node.children.is_empty());
        if hides_shuffles || stages.is_empty() && (!self.cut_short || is_command) {
            return None;
        }
        let main = stages.pop();
        // A limit reads ever more partitions, and a round that finds no row leaves no metric.
        let is_round = |stage: &&Stage| {
            main.is_some_and(|main| main.id != stage.id && own_rdd(main) == own_rdd(stage))
                && stage.sql_metrics.is_empty()
        };
        stages.extend(self.own.iter().copied().filter(is_round));
        let input = self.node(plan, place(main, &nodes), None)?;
        let is_insert = |node: &&PlanNode| node.name.contains("InsertIntoHadoopFsRelation");
        let writes_parquet = nodes.iter().copied().find(is_insert).is_some_and(|node| node.text.contains(", Parquet"));
        let action = self.builder.push(Kind::Action { writes_parquet }, "", vec![input], None);
        main.inspect(|main| self.builder.ends_stage(action, main, &stages));
        self.builder.graph.actions.push(action);
        Some(())
    }

    fn driver_metric(&self, node: &PlanNode, metric: Metric) -> Option<&'a [u64]> {
        let values = self.builder.log.driver_metrics.get(&node.accumulator(metric)?);
        values.map(Vec::as_slice)
    }

    fn driver_figure(&self, node: &PlanNode, metric: Metric) -> Option<u64> {
        self.driver_metric(node, metric)?.first().copied()
    }

    /// `reader` is the adaptive read above, if any. `None` is a part of the plan that never ran.
    fn node(&mut self, node: &PlanNode, place: Place<'a>, reader: Option<&PlanNode>) -> Option<usize> {
        let operator = plain(&node.name);
        self.builder.graph.adaptive |= operator == "AdaptiveSparkPlan";
        if ends_fragment(node) && children(node).next().is_some() {
            let built = self.boundary(node)?;
            self.read(built, node, place, reader);
            return Some(built);
        }
        let reader =
            if operator.contains("ShuffleRead") { Some(node) } else { reader.filter(|_| is_wrapper(operator)) };
        let mut inputs: Vec<usize> = children(node).filter_map(|child| self.node(child, place, reader)).collect();
        let rows = place.stage.zip(node.accumulator(Metric::Rows)).and_then(|(stage, id)| sql_total(stage, id));
        let (kind, swap) = operators::sql_kind(operator, &node.text);
        match inputs[..] {
            [] => return Some(self.scan(node, place, rows)),
            [only] if is_wrapper(operator) => return Some(only),
            [left, right] if node.name.contains("skew=true") => self.undo_skew_split(left, right),
            _ => {}
        }
        if swap {
            inputs.reverse();
        }
        let sorts = place.stage.filter(|_| matches!(kind, Kind::Sort) && place.leaves == 1);
        let built = self.builder.push(kind, operator, inputs, rows);
        self.builder.graph.nodes[built].held_bytes = sorts.and_then(super::held_bytes);
        Some(built)
    }

    fn undo_skew_split(&mut self, left: usize, right: usize) {
        let nodes = &mut self.builder.graph.nodes;
        let below_sort = |node: usize| match nodes[node].kind {
            Kind::Sort => nodes[node].inputs[0],
            _ => node,
        };
        let sides = [below_sort(left), below_sort(right)];
        if let Ok([left, right]) = nodes.get_disjoint_mut(sides)
            && let (Kind::Shuffle(left), Kind::Shuffle(right)) = (&mut left.kind, &mut right.kind)
        {
            join_split_tasks(left, right);
            join_split_tasks(right, left);
        }
    }

    fn scan(&mut self, node: &PlanNode, place: Place, rows: Option<f64>) -> usize {
        let mut scan = Scan::of(place.stage, operators::table(&node.name), place.leaves == 1);
        let range = range_size(&node.text);
        scan.tasks = match (scan.tasks, range.and_then(|range| range.1)) {
            (Some(tasks), _) if place.leaves == 1 => Some(tasks),
            (tasks, splits) => splits.or(tasks.map(|tasks| tasks / place.leaves.max(1) as u32)),
        };
        scan.files = self.driver_figure(node, Metric::Files).zip(self.driver_figure(node, Metric::FileBytes));
        let read = place.stage.filter(|_| place.leaves == 1).and_then(|stage| total(stage, |task| task.input_rows));
        let rows = rows.filter(|&rows| rows > 0.0).or(read.filter(|&rows| rows > 0.0)).or(range.map(|range| range.0));
        self.builder.push(Kind::Scan(scan), plain(&node.name), Vec::new(), rows)
    }

    /// An exchange, a broadcast or a cache, with the stage that filled it.
    fn boundary(&mut self, node: &PlanNode) -> Option<usize> {
        let (operator, child) = (plain(&node.name), children(node).next()?);
        let mut nodes = Vec::new();
        fragment(child, &mut nodes);
        // Each scan of one cache has metrics of its own, but they share the plan below.
        let owners = nodes.iter().copied().filter(|_| operator == CACHE).chain([node]);
        let identity = owners.flat_map(|node| &node.metrics).map(|(_, id)| *id).next();
        if let Some(&built) = identity.and_then(|id| self.built.get(&id)) {
            return Some(built);
        }
        let mut stages = self.stages_of(Some(node), &nodes);
        // An exchange's own stage follows the jobs that sample it.
        let main = if operator == CACHE { stages.first().copied() } else { stages.pop() };
        if main.is_none() && !self.cut_short && operator != CACHE {
            return None;
        }
        let input = self.node(child, place(main, &nodes), None)?;
        let (kind, rows) = match operator {
            CACHE => {
                let level = main.and_then(|stage| stage.rdds.iter().rev().find_map(|rdd| rdd.level));
                (Kind::Cache(level.unwrap_or(StorageLevel::MemoryAndDisk), None), None)
            }
            BROADCAST => {
                let figure = |metric| self.driver_figure(node, metric).map(|figure| figure as f64);
                (Kind::Broadcast(figure(Metric::DataBytes)), figure(Metric::Rows))
            }
            _ => (Kind::Shuffle(Box::new(exchange(node, main))), None),
        };
        let built = self.builder.push(kind, operator, vec![input], rows);
        identity.inspect(|&id| _ = self.built.insert(id, built));
        match main {
            // Unless adaptive execution fills it first, a cache is filled by its first reader.
            Some(main) if operator == CACHE && main.rdds.last().is_none_or(|rdd| rdd.level.is_none()) => {}
            Some(main) if operator == CACHE => self.builder.ends_stage(built, main, &[]),
            Some(main) => {
                self.builder.ends_stage(built, main, &stages);
                if is_exchange(operator) {
                    self.builder.shuffles.insert(main.id, built);
                }
            }
            None => {}
        }
        Some(built)
    }

    /// Adds what the stage above measured of a shuffle or cache.
    fn read(&mut self, built: usize, node: &PlanNode, place: Place, reader: Option<&PlanNode>) {
        let planned = reader.and_then(|reader| self.driver_metric(reader, Metric::PartitionBytes));
        let (log, target) = (self.builder.log, &mut self.builder.graph.nodes[built]);
        let Some(stage) = place.stage else { return };
        match &mut target.kind {
            Kind::Cache(_, bytes) => {
                let computes = children(node).any(|child| touched(child, stage));
                let read = super::cached(stage).map(|load| load.bytes);
                *bytes = bytes.or(read.filter(|_| !computes && place.leaves == 1));
            }
            // A local read goes by map task, and says nothing of the partitions.
            Kind::Shuffle(shuffle)
                if !reader.is_some_and(|reader| reader.text.contains("local")) && shuffle.reads.is_empty() =>
            {
                let writers = stage.parents.iter().filter_map(|&id| writer_of(log, id));
                let own = target.work.as_ref().map(|work| work.stages[0]);
                let mut others = Load::default();
                for other in writers.filter(|writer| Some(writer.id) != own) {
                    others.rows += total(other, |task| task.written_rows).unwrap_or(0.0);
                    others.bytes += total(other, |task| task.written_bytes).unwrap_or(0.0);
                }
                shuffle.read_by(stage, node.accumulator(Metric::RowsRead), others);
                shuffle.regrouped |= reader.is_some();
                shuffle.planned_bytes = planned.unwrap_or_default().iter().map(|&bytes| bytes as f64).collect();
                // Under a union the stage has tasks for other inputs too.
                if stage.rdds.iter().any(|rdd| &*rdd.name == "UnionRDD") {
                    (shuffle.reads, shuffle.culprit) = (Vec::new(), None);
                }
            }
            _ => {}
        }
    }
}

fn place<'a>(stage: Option<&'a Stage>, nodes: &[&PlanNode]) -> Place<'a> {
    let feeds =
        |node: &&&PlanNode| plain(&node.name) != BROADCAST && (ends_fragment(node) || children(node).next().is_none());
    Place { stage, leaves: nodes.iter().filter(feeds).count() }
}

fn exchange(node: &PlanNode, writer: Option<&Stage>) -> Shuffle {
    let (by, columns, partitions) = operators::partitioning(&node.text);
    let fixed = ["REPARTITION_BY_NUM", "REPARTITION_WITH_NUM"].iter().any(|origin| node.text.contains(origin));
    let mut shuffle = Shuffle { by, columns, partitions, fixed, ..Shuffle::default() };
    if let Some(stage) = writer {
        shuffle.written_by(stage);
        let bytes = node.accumulator(Metric::DataBytes).and_then(|id| sql_total(stage, id));
        shuffle.data_bytes = bytes.filter(|&bytes| bytes > 0.0);
    }
    shuffle
}

//! Nodes from a stage's RDDs: RDD jobs, and SQL whose plan the log lacks.

use super::operators::{self, is_exchange, is_wrapper, plain};
use super::{Builder, By, Kind, Load, Scan, Shuffle, own_rdd, total, writer_of};
use crate::import::log::{Rdd, Stage};
use crate::scenario::{JoinStrategy, JoinType};
use std::collections::BTreeMap;

#[derive(Default)]
struct Lineage<'a> {
    /// Each stage's last node.
    tops: BTreeMap<u32, usize>,
    /// Cached RDDs and the RDDs that read shuffles, which later jobs share, by id.
    shared: BTreeMap<u32, usize>,
    /// Stages that sampled keys for a range partitioner, until its stage is found.
    samples: Vec<&'a Stage>,
}

/// The RDD whose keys a stage sampled, if it is such a stage.
fn sampled(stage: &Stage) -> Option<u32> {
    let samples = |rdd: &&Rdd| {
        let call = plain(&rdd.scope);
        (is_exchange(call) || ["sortByKey", "sortBy"].contains(&call)) && &*rdd.name == "MapPartitionsRDD"
    };
    let own: Vec<&Rdd> = stage.rdds.iter().rev().take_while(samples).collect();
    let wrote = stage.tasks.iter().any(|task| task.written_rows > 0);
    (own.len() >= 2 && !wrote && stage.succeeded).then(|| own.last()?.parents.first().copied())?
}

impl<'a> Builder<'a> {
    pub(super) fn add_other_stages(&mut self) {
        let log = self.log;
        let unreached: Vec<u32> = self.cut_short.iter().flat_map(|id| log.jobs[id].stages.clone()).collect();
        let would_run = |stage: &Stage| {
            unreached.contains(&stage.id) && writer_of(log, stage.id).is_some_and(|writer| writer.id == stage.id)
        };
        let stages: Vec<&Stage> = (log.stages.values())
            .filter(|stage| !self.claimed.contains(&stage.id) && (!stage.tasks.is_empty() || would_run(stage)))
            .collect();
        let mut lineage = Lineage::default();
        for &stage in &stages {
            let top = self.add_stage(stage, &mut lineage);
            lineage.tops.insert(stage.id, top);
            if sampled(stage).is_some() {
                lineage.samples.push(stage);
            }
        }
        for stage in stages {
            if !self.claimed.contains(&stage.id) {
                let kind = Kind::Action { writes_parquet: false };
                let action = self.push(kind, "", vec![lineage.tops[&stage.id]], None);
                self.ends_stage(action, stage, &[]);
                self.graph.actions.push(action);
            }
        }
    }

    fn add_stage(&mut self, stage: &'a Stage, lineage: &mut Lineage<'a>) -> usize {
        let first_node = self.graph.nodes.len();
        let mut nodes: BTreeMap<u32, usize> = BTreeMap::new();
        let leaves = stage.rdds.iter().filter(|rdd| rdd.parents.is_empty()).count() + stage.parents.len();
        let mut top = None;
        for rdd in &stage.rdds {
            let node = match lineage.shared.get(&rdd.id) {
                Some(&node) => {
                    let shared = &mut self.graph.nodes[node];
                    if let (Kind::Cache(_, bytes @ None), Some(load), 1) =
                        (&mut shared.kind, super::cached(stage), leaves)
                    {
                        // SQL caches count batches, not rows.
                        let is_sql = stage.rdds.iter().any(|rdd| &*rdd.scope == "InMemoryTableScan");
                        (*bytes, shared.rows) = (Some(load.bytes), Some(load.rows).filter(|_| !is_sql));
                    }
                    node
                }
                None => {
                    let mut input =
                        |id: &u32| nodes.get(id).copied().or_else(|| self.shuffle_into(stage, rdd, *id, lineage));
                    let inputs: Vec<usize> = rdd.parents.iter().filter_map(&mut input).collect();
                    let mut node = self.add_rdd(stage, rdd, inputs, leaves == 1);
                    if let Some(level) = rdd.level {
                        node = self.push(Kind::Cache(level, None), "cache", vec![node], None);
                    }
                    if rdd.level.is_some() || &*rdd.name == "CoGroupedRDD" {
                        lineage.shared.insert(rdd.id, node);
                    }
                    node
                }
            };
            nodes.insert(rdd.id, node);
            top = Some(node);
        }
        let top = top.unwrap_or_else(|| self.push(Kind::Scan(Scan::of(Some(stage), None, true)), "", Vec::new(), None));
        // Generated code hides its operators, but only a sort spills while it reads a shuffle.
        let hidden = stage.rdds.iter().any(|rdd| &*rdd.name == "ShuffledRowRDD")
            && self.graph.nodes[first_node..].iter().all(|node| matches!(node.kind, Kind::Shuffle(_) | Kind::Other));
        if hidden && stage.successes().any(|task| task.memory_spill_bytes > 0) {
            return self.push(Kind::Sort, "Sort", vec![top], None);
        }
        top
    }

    fn add_rdd(&mut self, stage: &Stage, rdd: &Rdd, inputs: Vec<usize>, alone: bool) -> usize {
        let operator = plain(&rdd.scope);
        let shuffled = |node: &usize| {
            let below =
                self.graph.nodes[*node].inputs.first().filter(|_| matches!(self.graph.nodes[*node].kind, Kind::Sort));
            self.graph.shuffle(*below.unwrap_or(node)).is_some()
        };
        let kind = match (&*rdd.name, &inputs[..]) {
            (_, []) => {
                let mut scan = Scan::of(Some(stage), operators::table(&rdd.scope), alone);
                scan.tasks = Some(if alone { stage.task_count } else { rdd.partitions.min(stage.task_count) });
                let rows = total(stage, |task| task.input_rows).filter(|&rows| rows > 0.0 && alone);
                return self.push(Kind::Scan(scan), operator, inputs, rows);
            }
            ("CoGroupedRDD", _) if operator.to_ascii_lowercase().ends_with("join") => Kind::Join(None, JoinType::Inner),
            ("CoGroupedRDD", _) => Kind::Cogroup,
            ("ZippedPartitionsRDD2", _) if operator != "ShuffledHashJoin" && inputs.iter().all(shuffled) => {
                Kind::Join(Some(JoinStrategy::SortMerge), JoinType::Inner)
            }
            // Zipped partitions are computed by one task, so only one lineage is kept.
            ("ZippedPartitionsRDD2", [first, ..]) if operator.starts_with("zip") => {
                return self.push(Kind::Other, operator, vec![*first], None);
            }
            ("CoalescedRDD", _) if operator != "repartition" => Kind::Coalesce(rdd.partitions),
            ("ShuffledRDD" | "ShuffledRowRDD" | "CoalescedRDD", [only]) => return *only,
            (_, [only]) => {
                let repeated = self.graph.nodes[*only].operator == operator;
                if is_wrapper(operator) || is_exchange(operator) || repeated {
                    return *only;
                }
                match operators::sql_kind(operator, "").0 {
                    // Only the plan tells these operators' inputs and halves apart.
                    Kind::Join(..) | Kind::Aggregate(_) => Kind::Other,
                    kind => kind,
                }
            }
            _ => operators::sql_kind(operator, "").0,
        };
        self.push(kind, operator, inputs, None)
    }

    /// The shuffle through which `rdd` reads the RDD `parent` of another stage.
    fn shuffle_into(&mut self, stage: &Stage, rdd: &Rdd, parent: u32, lineage: &mut Lineage<'a>) -> Option<usize> {
        let log = self.log;
        let writers = || stage.parents.iter().filter_map(|&id| writer_of(log, id));
        let writer = writers().find(|writer| own_rdd(writer) == Some(parent))?;
        if let Some(&node) = self.shuffles.get(&writer.id) {
            return Some(node);
        }
        let input = *lineage.tops.get(&writer.id)?;
        let is_sample = |sample: &mut &Stage| writer.rdds.iter().any(|rdd| Some(rdd.id) == sampled(sample));
        let samples: Vec<&Stage> = lineage.samples.extract_if(.., is_sample).collect();
        let mut shuffle = Shuffle { partitions: Some(rdd.partitions), ..Shuffle::default() };
        // PySpark shuffles everything through `partitionBy`, and names the real call in the stage.
        let call = match writer.rdds.last().is_some_and(|rdd| &*rdd.name == "PairwiseRDD") {
            true => plain(&writer.name),
            false => plain(&rdd.scope),
        };
        if &*rdd.name != "ShuffledRowRDD" {
            let (step, by) = operators::rdd_step(call);
            (shuffle.rdd_step, shuffle.by) = (Some(step), by);
        } else if !samples.is_empty() {
            shuffle.by = By::Range;
        }
        shuffle.written_by(writer);
        let mut others = Load::default();
        for other in writers().filter(|other| other.id != writer.id) {
            others.rows += total(other, |task| task.written_rows).unwrap_or(0.0);
            others.bytes += total(other, |task| task.written_bytes).unwrap_or(0.0);
        }
        if rdd.partitions == stage.task_count {
            shuffle.read_by(stage, None, others);
        }
        if ["AQEShuffleRead", "CustomShuffleReader"].contains(&call) {
            (shuffle.partitions, shuffle.regrouped) = (None, true);
        } else if rdd.partitions == 1 && shuffle.rdd_step.is_none() {
            shuffle.by = By::Single;
        }
        let node = self.push(Kind::Shuffle(Box::new(shuffle)), call, vec![input], None);
        self.ends_stage(node, writer, &samples);
        self.shuffles.insert(writer.id, node);
        Some(node)
    }
}

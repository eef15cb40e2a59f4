//! The logged work as one graph of operators with their measurements, whether it came from a SQL
//! plan or from a stage's RDDs. Nothing is guessed here.

mod baseline;
mod fragments;
mod operators;
mod rdd;
mod shuffle;
mod sql;

pub use baseline::Filled;
pub use shuffle::{By, Load, Shuffle};

use super::log::{End, EventLog, Stage, seconds};
use crate::scenario::{JoinStrategy, JoinType, StorageLevel};
use std::collections::{BTreeMap, BTreeSet};

/// A node's inputs come before it.
#[derive(Clone, Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    /// The nodes that end jobs, in the order in which the jobs ended.
    pub actions: Vec<usize>,
    /// Whether adaptive execution ran, which some platforms turn on outside the job's settings.
    pub adaptive: bool,
    pub python: bool,
}

#[derive(Clone)]
pub struct Node {
    pub kind: Kind,
    /// Spark's name for it, without table or column names.
    pub operator: String,
    pub inputs: Vec<usize>,
    /// Rows out, where the log counts them.
    pub rows: Option<f64>,
    /// For a sort that reads no shuffle, the bytes that went through its memory.
    pub held_bytes: Option<f64>,
    /// For a node that ends a stage, what that stage's tasks did.
    pub work: Option<Work>,
}

#[derive(Clone)]
pub enum Kind {
    Scan(Scan),
    Shuffle(Box<Shuffle>),
    /// With the size of the built relation.
    Broadcast(Option<f64>),
    /// With the bytes that a later stage read from it.
    Cache(StorageLevel, Option<f64>),
    Sort,
    Window,
    Aggregate(Buffers),
    /// The build side is the second input. Without a strategy it is an RDD call.
    Join(Option<JoinStrategy>, JoinType),
    Cogroup,
    Union,
    Coalesce(u32),
    MapInPandas,
    ApplyInPandas,
    Action {
        writes_parquet: bool,
    },
    Other,
}

/// What an aggregate keeps for each key.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Buffers {
    Fixed,
    Lists,
    /// It has no keys, so each task keeps one row.
    Global,
}

#[derive(Clone, Default)]
pub struct Scan {
    pub table: Option<String>,
    pub tasks: Option<u32>,
    pub bytes: Option<f64>,
    /// How many files, and their size.
    pub files: Option<(u64, u64)>,
    /// The largest task's share of the rows or of the time, whichever is less.
    pub largest_share: Option<f64>,
}

/// The tasks of one stage, with those of the jobs that sampled its rows.
#[derive(Clone)]
pub struct Work {
    /// The stage itself is the first.
    pub stages: Vec<u32>,
    /// Whether it got as far as any run would.
    pub complete: bool,
    /// Whether the log counts any rows in it.
    pub has_rows: bool,
    pub tasks: u32,
    /// From launch to finish, over one success for each partition and the attempts that threw.
    pub task_time_s: f64,
    pub result_bytes: Option<f64>,
    pub memory_spill_bytes: f64,
}

impl Work {
    fn of(main: &Stage, others: &[&Stage]) -> Self {
        let stages = || std::iter::once(&main).chain(others);
        let tasks: Vec<_> = stages().flat_map(|stage| stage.finished()).collect();
        let thrown: Vec<_> = main.tasks.iter().filter(|task| task.end == End::Threw).collect();
        let results = main.tasks.iter().map(|task| f64::from(task.result_bytes)).filter(|&bytes| bytes > 0.0);
        let results: Vec<f64> = results.collect();
        Self {
            stages: stages().map(|stage| stage.id).collect(),
            complete: is_complete(main)
                || main.end_ms.is_some() && !thrown.is_empty() && main.tasks.iter().all(|task| task.end != End::Failed),
            has_rows: tasks.iter().any(|task| task.input_rows.max(task.read_rows).max(task.written_rows) >= 1000),
            tasks: stages().map(|stage| stage.task_count).sum(),
            task_time_s: tasks.iter().chain(&thrown).map(|task| seconds(task.duration_ms.into())).sum(),
            result_bytes: mean(&results).map(|bytes| bytes * f64::from(main.task_count)),
            memory_spill_bytes: tasks.iter().map(|task| task.memory_spill_bytes as f64).sum(),
        }
    }
}

fn mean(values: &[f64]) -> Option<f64> {
    (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
}

fn is_complete(stage: &Stage) -> bool {
    stage.task_count > 0 && stage.finished().len() == stage.task_count as usize
}

/// A figure over all of a stage's tasks, with the finished ones standing for the rest.
fn total(stage: &Stage, figure: impl Fn(&super::log::Task) -> u64) -> Option<f64> {
    let values: Vec<f64> = stage.finished().into_iter().map(|task| figure(task) as f64).collect();
    mean(&values).map(|mean| mean * f64::from(stage.task_count))
}

/// A SQL metric over all of a stage's tasks, once each.
fn sql_total(stage: &Stage, accumulator: u64) -> Option<f64> {
    let successes = Some(stage.successes().count()).filter(|&count| count > 0)?;
    Some(*stage.sql_metrics.get(&accumulator)? as f64 * f64::from(stage.task_count) / successes as f64)
}

/// A cache's rows and bytes, from the tasks that found their block in it.
fn cached(stage: &Stage) -> Option<Load> {
    let found: Vec<_> = stage.finished().into_iter().filter(|task| task.input_bytes > 0).collect();
    let all = |figure: fn(&super::log::Task) -> u64| {
        let values: Vec<f64> = found.iter().map(|task| figure(task) as f64).collect();
        Some(mean(&values)? * f64::from(stage.task_count))
    };
    Some(Load { rows: all(|task| task.input_rows)?, bytes: all(|task| task.input_bytes)? })
}

/// A task that spilled ends, on average, with half its peak in memory.
fn held_bytes(stage: &Stage) -> Option<f64> {
    let held = |task: &super::log::Task| {
        task.memory_spill_bytes + task.peak_bytes / (1 + u64::from(task.memory_spill_bytes > 0))
    };
    total(stage, held).filter(|&bytes| bytes > 0.0 && stage.parents.is_empty())
}

impl Scan {
    fn of(stage: Option<&Stage>, table: Option<String>, alone: bool) -> Self {
        let own = stage.filter(|_| alone);
        let bytes = own.and_then(|stage| total(stage, |task| task.input_bytes));
        let largest_share = |figure: fn(&super::log::Task) -> u64| {
            let all = total(own?, figure).filter(|&all| all > 0.0)?;
            Some(own?.successes().map(figure).max()? as f64 / all)
        };
        let shares = largest_share(|task| task.input_rows).zip(largest_share(|task| task.duration_ms.into()));
        Self {
            table,
            tasks: stage.map(|stage| stage.task_count),
            bytes: bytes.filter(|&bytes| bytes > 0.0),
            files: None,
            largest_share: shares.map(|(of_rows, of_time)| of_rows.min(of_time)),
        }
    }
}

fn own_rdd(stage: &Stage) -> Option<u32> {
    stage.rdds.last().map(|rdd| rdd.id)
}

/// The stage that ran in place of this one. A later job lists a finished shuffle's stage under a
/// new id and skips it.
pub fn writer_of(log: &EventLog, id: u32) -> Option<&Stage> {
    let listed = log.stages.get(&id)?;
    let wrote =
        |stage: &&Stage| own_rdd(stage) == own_rdd(listed) && stage.tasks.iter().any(|task| task.written_bytes > 0);
    let earlier = log.stages.range(..id).map(|(_, stage)| stage);
    Some(earlier.into_iter().find(wrote).unwrap_or(listed))
}

/// What both front ends share.
struct Builder<'a> {
    log: &'a EventLog,
    graph: Graph,
    /// Stages that some node already stands for.
    claimed: BTreeSet<u32>,
    /// Each shuffle's node, by the stage that wrote it.
    shuffles: BTreeMap<u32, usize>,
    /// The jobs whose later stages would have run, had the run gone on.
    cut_short: BTreeSet<u32>,
}

impl Builder<'_> {
    fn push(&mut self, kind: Kind, operator: &str, inputs: Vec<usize>, rows: Option<f64>) -> usize {
        let operator = operator.to_owned();
        self.graph.nodes.push(Node { kind, operator, inputs, rows, held_bytes: None, work: None });
        self.graph.nodes.len() - 1
    }

    fn ends_stage(&mut self, node: usize, main: &Stage, others: &[&Stage]) {
        if main.start_ms.is_some() || !main.tasks.is_empty() {
            self.graph.nodes[node].work = Some(Work::of(main, others));
        }
        self.claimed.extend(others.iter().chain([&main]).map(|stage| stage.id));
    }
}

impl Graph {
    pub fn of(log: &EventLog) -> Self {
        let ending_ms = log.failure().map_or(i64::MAX, |death| death.time_ms);
        let failed = log.failure().is_some();
        let last_start_ms = log.jobs.values().map(|job| job.start_ms).max();
        let cut_short = log.jobs.iter().filter(|(_, job)| {
            job.end_ms.is_none_or(|ms| ms >= ending_ms) || failed && Some(job.start_ms) == last_start_ms
        });
        let mut builder = Builder {
            log,
            graph: Self::default(),
            claimed: BTreeSet::new(),
            shuffles: BTreeMap::new(),
            cut_short: cut_short.map(|(id, _)| *id).collect(),
        };
        builder.add_queries();
        builder.add_other_stages();
        let mut graph = builder.graph;
        let end_ms = |node: &Node| {
            let stage = log.stages.get(node.work.as_ref()?.stages.first()?)?;
            stage.end_ms
        };
        graph.actions.sort_by_key(|&action| end_ms(&graph.nodes[action]).unwrap_or(i64::MAX));
        for rdd in log.stages.values().flat_map(|stage| &stage.rdds) {
            graph.adaptive |= ["ShuffleQueryStage", "CustomShuffleReader", "AQEShuffleRead"].contains(&&*rdd.scope);
            graph.python |= &*rdd.name == "PythonRDD"
                || ["Python", "InPandas", "InArrow"].iter().any(|word| rdd.scope.contains(word));
        }
        graph.python |= graph.nodes.iter().any(|node| matches!(node.kind, Kind::MapInPandas | Kind::ApplyInPandas));
        graph
    }

    pub fn shuffle(&self, node: usize) -> Option<&Shuffle> {
        match &self.nodes[node].kind {
            Kind::Shuffle(shuffle) => Some(shuffle),
            _ => None,
        }
    }

    /// The nodes that lead to `action`, itself included, which are not yet `seen`.
    pub fn reach(&self, action: usize, seen: &mut [bool]) -> Vec<usize> {
        let (mut open, mut found) = (vec![action], Vec::new());
        while let Some(node) = open.pop() {
            if !std::mem::replace(&mut seen[node], true) {
                found.push(node);
                open.extend(&self.nodes[node].inputs);
            }
        }
        found.sort_unstable();
        found
    }
}

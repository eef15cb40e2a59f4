//! A job of very many queries by a few of them, for studies that need hundreds of runs. The
//! simulator chooses the sample, and it holds for every copy of the job that has the same steps.

use std::ops::Range;
use std::sync::Arc;

#[derive(Debug)]
pub struct JobSample {
    /// All of the job's queries, in order.
    pub queries: Arc<[Query]>,
    /// In the same order.
    pub kept: Vec<KeptQuery>,
}

/// Neighbouring jobs that run together or repeat together; mostly a single one.
#[derive(Clone, Debug, Default)]
pub struct Query {
    pub steps: Range<usize>,
    /// The steps that end its jobs.
    pub ends: Vec<usize>,
    /// Among all jobs, with each round of a repeat counted.
    pub jobs: Range<u64>,
    /// The time between the query before it and its start, in which only the driver works.
    pub wait_s: f64,
    /// The earlier queries whose steps it reads.
    pub reads: Vec<usize>,
    /// The first job that no longer meets any of its caches.
    pub caches_end_job: u64,
    /// The most rounds of a repeat that a sample runs.
    pub most_rounds: u32,
    /// The ids that its first stage, and its first that no log names, have in the whole job.
    pub first_stage: u32,
    pub first_unlogged_stage: u32,
    /// `None` if the whole run failed before its end.
    pub load: Option<QueryLoad>,
    pub peak_heap_bytes: u64,
}

/// What a query adds to a run's totals.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct QueryLoad {
    pub runtime: f64,
    pub tasks: f64,
    pub task_time: f64,
    pub shuffle: f64,
    pub spill: f64,
}

#[derive(Clone, Debug)]
pub struct KeptQuery {
    /// Its place among all queries.
    pub query: usize,
    /// How many times each part of its load counts.
    pub weights: QueryLoad,
    /// The waits before all the queries that it stands for.
    pub waits_s: Vec<f64>,
}

impl QueryLoad {
    pub const fn all(each: f64) -> Self {
        Self { runtime: each, tasks: each, task_time: each, shuffle: each, spill: each }
    }

    pub fn zip(self, other: Self, join: impl Fn(f64, f64) -> f64) -> Self {
        Self {
            runtime: join(self.runtime, other.runtime),
            tasks: join(self.tasks, other.tasks),
            task_time: join(self.task_time, other.task_time),
            shuffle: join(self.shuffle, other.shuffle),
            spill: join(self.spill, other.spill),
        }
    }
}

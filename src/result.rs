//! What one run gives. Field names are those of `run --json`.

use serde::Serialize;

/// The result of one run. A simulated failure is a result, not an error.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RunResult {
    pub name: String,
    pub seed: u64,
    pub outcome: Outcome,
    /// What ended the job.
    pub failure: Option<Failure>,
    /// For a job that succeeded, the limits that it came within the model's error of.
    pub marginal: Vec<Limit>,
    /// From the first job's start to the last job's end.
    pub runtime_s: f64,
    pub totals: Totals,
    pub stages: Vec<StageResult>,
    /// The closest that the run came to each limit that applies.
    pub headroom: Vec<Headroom>,
    /// The first failure of each kind that Spark retried, whether or not the job then ended.
    pub retried: Vec<Failure>,
    pub cost: Cost,
    /// What the planner and the cluster decided, in sentences.
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    Success,
    Failed,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Failure {
    pub kind: FailureKind,
    /// The lines that Spark would print.
    pub message: Vec<String>,
    /// Why it happened, in one sentence.
    pub cause: String,
    pub time_s: f64,
    pub stage: Option<u32>,
    /// The task's index in its stage.
    pub task: Option<u32>,
    /// `None` for the driver.
    pub executor: Option<u32>,
    /// The heavy key that the task was working on.
    pub key: Option<String>,
    /// The size of the ledger that ran over.
    pub limit_bytes: u64,
    /// Who held that ledger's memory at that instant, largest first.
    pub holders: Vec<Holder>,
    /// For a container kill, the setting that moves the largest part that can be moved.
    pub lever: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FailureKind {
    HeapOom,
    ExecutionOom,
    DirectOom,
    ContainerKilled,
    PythonOom,
    DriverOom,
    ResultTooLarge,
    BroadcastTooLarge,
    RowTooLarge,
    FetchFailed,
    HeartbeatTimeout,
    DiskFull,
}

impl FailureKind {
    /// The name used in JSON and CSV.
    pub fn name(self) -> &'static str {
        self.words().0
    }

    /// The name used in sentences and legends.
    pub(crate) fn label(self) -> &'static str {
        self.words().1
    }

    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::HeapOom => ("heap_oom", "heap OOM"),
            Self::ExecutionOom => ("execution_oom", "execution OOM"),
            Self::DirectOom => ("direct_oom", "direct-memory OOM"),
            Self::ContainerKilled => ("container_killed", "container kill"),
            Self::PythonOom => ("python_oom", "Python worker OOM"),
            Self::DriverOom => ("driver_oom", "driver OOM"),
            Self::ResultTooLarge => ("result_too_large", "result too large"),
            Self::BroadcastTooLarge => ("broadcast_too_large", "broadcast too large"),
            Self::RowTooLarge => ("row_too_large", "row too large"),
            Self::FetchFailed => ("fetch_failed", "fetch failure"),
            Self::HeartbeatTimeout => ("heartbeat_timeout", "heartbeat timeout"),
            Self::DiskFull => ("disk_full", "full disk"),
        }
    }
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Holder {
    /// Such as `task 69 of stage 2`, `cached blocks` or `direct buffers`.
    pub who: String,
    /// Such as `sorter pages`; may be empty.
    pub what: String,
    pub bytes: u64,
    /// Whether Spark's memory manager knows of it.
    pub tracked: bool,
}

/// Spark UI's figures over successful task attempts, blind spots included.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Metrics {
    pub tasks: u64,
    pub failed_tasks: u64,
    pub shuffle_write_bytes: u64,
    pub shuffle_write_records: u64,
    pub shuffle_read_bytes: u64,
    pub remote_bytes_read_to_disk: u64,
    pub max_task_shuffle_read_bytes: u64,
    pub memory_spill_bytes: u64,
    pub disk_spill_bytes: u64,
    pub max_task_peak_execution_bytes: u64,
    /// The most that one task truly held, tracked or not, which Spark UI does not show.
    pub max_task_held_bytes: u64,
    pub task_time_s: f64,
    pub median_task_time_s: f64,
    pub max_task_time_s: f64,
    pub gc_time_s: f64,
}

#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Totals {
    #[serde(flatten)]
    pub metrics: Metrics,
    /// The highest resident memory of any executor, its Python workers included.
    pub peak_executor_rss_bytes: u64,
    pub peak_executor_live_heap_bytes: u64,
    /// The most executors that ran at once, and the task slots that they had.
    pub executors: u32,
    pub task_slots: u32,
    pub executors_lost: u32,
    pub longest_gc_pause_s: f64,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct StageResult {
    pub id: u32,
    /// Its operators in order, such as `read shuffle, sort, write shuffle`.
    pub name: String,
    /// The scenario's steps that run in it, counted from 1.
    pub steps: Vec<u32>,
    /// `bypass`, `serialized` or `sort`, for a stage that writes a shuffle.
    pub writer: Option<&'static str>,
    pub attempts: u32,
    pub start_s: f64,
    pub end_s: f64,
    #[serde(flatten)]
    pub metrics: Metrics,
    pub task_duration_s: Spread,
    pub task_gc_time_s: Spread,
    pub task_shuffle_read_bytes: Spread,
    pub task_shuffle_write_bytes: Spread,
    pub task_memory_spill_bytes: Spread,
    pub task_disk_spill_bytes: Spread,
    pub task_peak_execution_bytes: Spread,
}

/// One figure over a stage's tasks.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Spread {
    pub min: f64,
    pub median: f64,
    pub max: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Limit {
    /// Live objects that cannot be spilled or collected, against the heap.
    Heap,
    /// What a task cannot spill, against its share of the pool.
    Execution,
    /// Direct memory that is needed at once. A fetch that can wait for a buffer counts one block.
    Direct,
    Container,
    PythonWorker,
    DriverHeap,
    ResultSize,
    LocalDisk,
}

impl Limit {
    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::Heap => "executor heap",
            Self::Execution => "task's share of execution memory",
            Self::Direct => "direct memory needed at once",
            Self::Container => "container",
            Self::PythonWorker => "Python worker limit",
            Self::DriverHeap => "driver heap",
            Self::ResultSize => "spark.driver.maxResultSize",
            Self::LocalDisk => "local disk",
        }
    }
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Headroom {
    pub limit: Limit,
    pub peak_bytes: u64,
    pub limit_bytes: u64,
    /// Where the peak was reached; `None` for the driver.
    pub executor: Option<u32>,
    /// The share of the limit that stayed free; negative past it.
    pub free_share: f64,
}

/// Granted containers, the driver's included, times their lifetimes. A GB is 2^30 bytes.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Cost {
    pub gb_hours: f64,
    pub core_hours: f64,
    /// Time for which each node had at least one executor.
    pub node_hours: f64,
    /// Only if the scenario gives prices.
    pub money: Option<f64>,
}

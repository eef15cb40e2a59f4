//! What a run tells an observer: each decision, with the executor's memory just after it.

use crate::result::FailureKind;
use serde::Serialize;

/// Receives a run's events in time order. `()` keeps nothing and costs nothing.
pub trait Observer {
    /// Whether to build moments for this executor, which is slow.
    fn watches(&self, _executor: u32) -> bool {
        false
    }
    fn moment(&mut self, _moment: Moment) {}
    fn watches_driver(&self) -> bool {
        false
    }
    fn driver_moment(&mut self, _moment: DriverMoment) {}
    /// Called for every attempt on every executor.
    fn task_ended(&mut self, _span: &TaskSpan) {}
}

impl Observer for () {}

/// One attempt of one task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct TaskId {
    pub stage: u32,
    /// Spark's id of that stage, in an imported job.
    #[serde(skip)]
    pub shown_stage: u32,
    pub index: u32,
    /// Counts on across the stage's attempts.
    pub attempt: u32,
}

#[derive(Clone, Debug, Serialize)]
pub struct TaskSpan {
    pub task: TaskId,
    pub executor: u32,
    pub slot: u32,
    pub start_s: f64,
    pub end_s: f64,
    pub end: TaskEnd,
    pub shuffle_read_bytes: u64,
    pub memory_spill_bytes: u64,
    pub disk_spill_bytes: u64,
    pub peak_held_bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskEnd {
    Success,
    Failed(FailureKind),
    /// Another attempt won, or the job ended.
    Killed,
}

#[derive(Clone, Debug, Serialize)]
pub struct Moment {
    pub time_s: f64,
    pub executor: u32,
    pub task: Option<TaskId>,
    pub event: Event,
    pub memory: Snapshot,
}

/// `consumer` and `what` are plain nouns such as `sorter` or `one key's list`.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Event {
    ExecutorStarted,
    /// `heaviest_key` is the task's largest key with its rows, if it has a heavy one.
    TaskStarted {
        rows: u64,
        shuffle_read_bytes: u64,
        heaviest_key: Option<(String, u64)>,
    },
    /// An operator starts on the task's rows, such as `sort` or `write shuffle`.
    Phase {
        name: String,
    },
    /// The pool's answer. Less than was asked means the task is at `cap_bytes` (the pool over
    /// `active_tasks`) or that the pool has nothing free.
    Granted {
        consumer: &'static str,
        /// `page`, `pointer array`, `reservation` and so on.
        purpose: &'static str,
        asked_bytes: u64,
        granted_bytes: u64,
        cap_bytes: u64,
        active_tasks: u32,
    },
    /// The task is under its least share and waits for another to release memory.
    Blocked {
        consumer: &'static str,
        asked_bytes: u64,
        floor_bytes: u64,
    },
    /// The pool granted a page that the JVM could not allocate.
    AllocationFailed {
        bytes: u64,
    },
    Spilled {
        consumer: &'static str,
        memory_bytes: u64,
        disk_bytes: u64,
        why: SpillCause,
    },
    /// Heap that Spark does not track grew or shrank to `bytes`.
    Untracked {
        what: &'static str,
        bytes: u64,
    },
    /// A Python worker grew or shrank to `bytes`.
    PythonWorker {
        bytes: u64,
    },
    /// Arrow's vectors for a Python worker grew to `bytes`.
    ArrowBuffers {
        bytes: u64,
    },
    Fetching {
        remote_bytes: u64,
        local_bytes: u64,
        buffered_bytes: u64,
        requests: u64,
        to_disk_bytes: u64,
    },
    Cached {
        bytes: u64,
        in_memory: bool,
    },
    Evicted {
        bytes: u64,
        to_disk: bool,
    },
    FullGc {
        pause_s: f64,
    },
    TaskEnded {
        end: TaskEnd,
    },
    ExecutorLost {
        failure: FailureKind,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SpillCause {
    /// Its own request was not granted in full.
    Refused,
    /// Another consumer of the same task needed the memory.
    ForAnother,
    /// It reached a forced-spill threshold.
    Threshold,
    /// The last batch follows earlier spills to disk.
    LastBatch,
}

/// One executor's memory at an instant.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Snapshot {
    pub on_heap: Pools,
    pub off_heap: Pools,
    /// Everything reachable on the heap, tracked or not.
    pub live_heap_bytes: u64,
    /// The part of that which belongs to no task and no cached block: Spark itself, broadcasts.
    pub executor_untracked_bytes: u64,
    pub resident: Resident,
    pub tasks: Vec<TaskSnapshot>,
}

/// The boundary between the pools lies at `execution_pool_bytes`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Pools {
    pub execution_pool_bytes: u64,
    pub execution_used_bytes: u64,
    pub storage_pool_bytes: u64,
    pub storage_used_bytes: u64,
}

/// What the container's limit is compared with.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Resident {
    pub heap_touched_bytes: u64,
    pub direct_bytes: u64,
    pub off_heap_bytes: u64,
    pub native_bytes: u64,
    pub python_bytes: u64,
}

impl Resident {
    pub fn total_bytes(&self) -> u64 {
        self.heap_touched_bytes + self.direct_bytes + self.off_heap_bytes + self.native_bytes + self.python_bytes
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct TaskSnapshot {
    pub task: TaskId,
    pub slot: u32,
    /// Granted by the pools: pages, arrays and reservations.
    pub execution_bytes: u64,
    pub pages: u32,
    pub untracked_heap_bytes: u64,
    pub fetch_buffer_bytes: u64,
    pub python_bytes: u64,
    pub spill_files: u32,
    pub blocked: bool,
}

/// What the driver's heap holds beside Spark itself, from the most lasting to the briefest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum DriverHolding {
    UserObjects,
    MapStatuses,
    Broadcasts,
    Results,
    Rows,
    Relation,
    Gaps,
    Arriving,
}

impl DriverHolding {
    pub const ALL: [Self; 8] = {
        use DriverHolding::*;
        [UserObjects, MapStatuses, Broadcasts, Results, Rows, Relation, Gaps, Arriving]
    };

    pub fn label(self) -> &'static str {
        match self {
            Self::UserObjects => "the driver's own objects",
            Self::MapStatuses => "map statuses",
            Self::Broadcasts => "broadcast relations and their pieces",
            Self::Results => "serialized results",
            Self::Rows => "collected rows",
            Self::Relation => "the relation being built",
            Self::Gaps => crate::sim::context::GAPS,
            Self::Arriving => "copies of the result that is arriving",
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct DriverMoment {
    pub time_s: f64,
    /// By the id that its owner knows.
    pub stage: u32,
    pub change: DriverChange,
    pub memory: DriverSnapshot,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum DriverChange {
    Started,
    Grew { what: DriverHolding },
    Shrank { what: DriverHolding },
    Failed { failure: FailureKind },
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct DriverSnapshot {
    /// In local mode, the tasks' too.
    pub live_heap_bytes: u64,
    /// In the order of `DriverHolding::ALL`.
    pub held_bytes: [u64; 8],
    /// The stage's results so far, which `spark.driver.maxResultSize` limits.
    pub result_bytes: u64,
}

//! A job's sources and steps.

#[derive(Clone, Debug)]
pub struct Source {
    pub name: String,
    pub rows: u64,
    pub payload_bytes: u64,
    pub compression_ratio: f64,
    pub splits: Splits,
    pub keys: Keys,
    /// Width of string keys; `None` for 8-byte integers.
    pub key_bytes: Option<u64>,
    /// An RDD row's size as objects, key included.
    pub object_bytes: Option<u64>,
    pub large_rows: Option<LargeRows>,
}

#[derive(Clone, Copy, Debug)]
pub enum Splits {
    Partitions(u32),
    /// Equal, splittable files of this total size on disk.
    Files {
        files: u64,
        bytes: u64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LargeRows {
    pub count: u64,
    pub payload_bytes: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Keys {
    pub distribution: Distribution,
    /// Each hot key's share of all rows.
    pub hot: Vec<f64>,
    /// Real values of the first hot keys, which decide where they land.
    pub values: Vec<KeyValue>,
    /// Share of all rows whose key is null.
    pub nulls: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Distribution {
    Uniform { count: u64 },
    Zipf { count: u64, exponent: f64 },
    Unique,
}

#[derive(Clone, Debug, PartialEq)]
pub enum KeyValue {
    Int(i32),
    Long(i64),
    Text(String),
}

/// Where a step's rows come from: an index into the sources, or into the earlier steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    Source(usize),
    Step(usize),
}

/// A step that no other reads ends a job, as does `collect` or `write`.
#[derive(Clone, Debug)]
pub struct Step {
    pub name: Option<String>,
    pub input: Input,
    pub op: Op,
    /// Overrides the partition setting for this step's shuffle. Always set for `round_robin`
    /// and `coalesce`.
    pub partitions: Option<u32>,
    pub code: StepCode,
    /// For a step that ends a job: the earlier job-ending steps that it waits for. `None` waits
    /// for the job before it, and an empty list starts it with the application.
    pub after: Option<Vec<usize>>,
    /// For a step that ends a job: time in which only the driver works, before the job starts.
    pub wait_s: f64,
}

/// The job's own code, run on the rows that leave a step.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct StepCode {
    pub cpu_ns_per_row: f64,
    pub garbage_bytes_per_row: f64,
    pub task_heap_bytes: f64,
}

#[derive(Clone, Debug)]
pub enum Op {
    Repartition,
    RoundRobin,
    Coalesce,
    Sort,
    SortWithinPartitions,
    Window,
    Aggregate {
        state_bytes: u64,
    },
    Distinct,
    CollectList {
        salt: Salt,
        /// The final list is copied into its output row instead of being counted.
        keep_list: bool,
    },
    Join {
        with: Input,
        strategy: Option<JoinStrategy>,
        how: JoinType,
        salt: Salt,
    },
    Union {
        with: Input,
    },
    Filter(Filter),
    Project {
        payload_bytes: Option<u64>,
    },
    Explode {
        factor: f64,
        payload_bytes: Option<u64>,
    },
    Rekey {
        keys: Keys,
    },
    Cache {
        level: StorageLevel,
    },
    Unpersist,
    Collect,
    Write {
        open_files: u32,
        buffer_bytes: u64,
    },
    PartitionBy,
    SortByKey,
    ReduceByKey,
    GroupByKey {
        salt: Salt,
    },
    RddJoin {
        with: Input,
    },
    Cogroup {
        with: Input,
    },
    MapInPandas {
        copies: f64,
    },
    ApplyInPandas {
        copies: f64,
    },
    Measured(Measured),
}

impl Op {
    pub fn is_rdd(&self) -> bool {
        matches!(
            self,
            Self::PartitionBy
                | Self::SortByKey
                | Self::ReduceByKey
                | Self::GroupByKey { .. }
                | Self::RddJoin { .. }
                | Self::Cogroup { .. }
        )
    }

    pub fn second_input(&self) -> Option<Input> {
        match *self {
            Self::Join { with, .. } | Self::Union { with } | Self::RddJoin { with } | Self::Cogroup { with } => {
                Some(with)
            }
            _ => None,
        }
    }
}

/// `ways` is 1 for no salt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Salt {
    pub ways: u32,
    pub hot_only: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JoinStrategy {
    SortMerge,
    ShuffledHash,
    Broadcast,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JoinType {
    Inner,
    Left,
    Right,
    Full,
}

#[derive(Clone, Copy, Debug)]
pub struct Filter {
    pub keep: f64,
    pub drop_hot: bool,
    pub drop_large: bool,
    pub drop_nulls: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StorageLevel {
    MemoryOnly,
    MemoryOnlySer,
    MemoryAndDisk,
    MemoryAndDiskSer,
    DiskOnly,
    OffHeap,
}

/// Work that is not modelled and keeps its measured cost. It streams and keeps the keys' shape.
#[derive(Clone, Debug)]
pub struct Measured {
    /// What Spark called it, for reports.
    pub operators: String,
    /// Rows out; `None` keeps the input's.
    pub rows: Option<u64>,
    pub payload_bytes: Option<u64>,
    pub compression_ratio: Option<f64>,
    /// Added to each task of the stage, whatever its size.
    pub task_time_s: f64,
    /// Multiplies the CPU time of the whole stage; 1 unless given.
    pub time_factor: f64,
}

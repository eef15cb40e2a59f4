//! The machines that a job runs on, and what the user's own code holds on them.

use crate::conf::SparkVersion;

#[derive(Clone, Debug)]
pub struct Cluster {
    pub spark: SparkVersion,
    pub manager: Manager,
    pub language: Language,
    /// Major Java release: 8 before Spark 3.3, else 17, unless given.
    pub java: u8,
    pub nodes: u32,
    pub node_cores: u32,
    pub node_memory_bytes: u64,
    /// Unless given: polling on YARN, strict on Kubernetes, none elsewhere.
    pub enforcement: Enforcement,
    pub poll_interval_s: f64,
    pub min_allocation_bytes: u64,
    pub allocation_step_bytes: u64,
    pub max_allocation_bytes: u64,
    /// For each node; `None` takes the profile's.
    pub disk_bytes_per_s: Option<f64>,
    pub network_bytes_per_s: Option<f64>,
    /// Space for shuffle and spill files on each node; `None` never fills.
    pub local_disk_bytes: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Manager {
    Yarn,
    Kubernetes,
    Standalone,
    /// One JVM for driver and tasks: `spark.driver.memory` is the heap, and the slots are
    /// `spark.executor.cores` if set, else `node_cores`.
    Local,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Jvm,
    Python,
}

/// How a container's memory limit is enforced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Enforcement {
    Polling,
    Strict,
    None,
}

/// Memory held by the user's own code, which Spark does not track.
#[derive(Clone, Debug, Default)]
pub struct UserCode {
    pub task_heap_bytes: u64,
    pub executor_heap_bytes: u64,
    pub executor_native_bytes: u64,
    pub broadcast_bytes: u64,
    pub driver_heap_bytes: u64,
    pub python_worker_bytes: u64,
}

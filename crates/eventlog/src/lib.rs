//! A Spark event log, read as a stream and kept as a small record for each task.

mod batch;
mod cache;
mod codec;
mod commas;
mod death;
mod ending;
mod events;
mod expiry;
pub mod expressions;
mod flaw;
mod gpu;
mod inspect;
mod overridden;
mod parts;
mod plan;
mod read;
mod signature;
mod stage;
mod statement;
mod stream;
#[cfg(test)]
mod tests;
mod wire;

pub use cache::LoggedCache;
pub use death::{Death, Deaths};
pub use expiry::{Expiry, expiry, state_kind, with_state};
pub use flaw::{LogFlaw, ReadError, Unreadable};
pub use inspect::{DeathCount, Inspection, StageDetail};
pub use parts::{bare_name, group_files, is_named_as_log};
pub use plan::{PlanNode, SqlMetric};
pub use read::is_event_log;
pub use shufflesim_model::Cause;
pub use signature::tables_and_keys;
pub use stage::{End, Rdd, Stage, Task, busy_ms, covered};
pub use stream::{BatchId, StateProgress, event_ms_per_batch, keeps_growing, since_first_drop};

use serde::{Deserialize, Serialize};
use shufflesim_model::conf::SparkVersion;
use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, UNIX_EPOCH};

/// `humantime` writes no later year than 9999.
const LAST_MS: i64 = 253_402_300_799_000;

/// Times are epoch milliseconds. Every text has been cleared of secrets and control characters.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct EventLog {
    /// What is missing from the log or was skipped.
    pub warnings: Vec<String>,
    pub version: Option<String>,
    pub java_version: Option<String>,
    pub app_name: Option<String>,
    pub app_id: Option<String>,
    pub start_ms: Option<i64>,
    pub ended: bool,
    /// The query that the driver was at work on where the log stops, unless that is a stream's batch.
    pub open_query: Option<u64>,
    /// What keeps the log from showing the whole run. The warnings say the same in words.
    pub flaws: BTreeSet<LogFlaw>,
    pub exit_code: Option<i64>,
    /// When the driver began to fetch the latest result that never arrived.
    pub awaited_result_since_ms: Option<i64>,
    /// The time of the latest event.
    pub last_ms: i64,
    /// Spark's properties, without those that hold secrets.
    pub properties: BTreeMap<String, String>,
    /// A sentence for each setting that did not have the value that `spark-submit` was given.
    pub overridden: Vec<String>,
    pub yarn_min_allocation_mib: Option<u64>,
    pub yarn_max_allocation_mib: Option<u64>,
    pub yarn_node_mib: Option<u64>,
    /// The size of a container that YARN killed, to the one decimal that it prints.
    pub killed_container_bytes: Option<f64>,
    pub executors: BTreeMap<String, LoggedExecutor>,
    pub jobs: BTreeMap<u32, LoggedJob>,
    /// By its last RDD, the first stage that wrote a shuffle.
    writers: BTreeMap<u32, u32>,
    /// Also those that were skipped or never reached.
    pub stages: BTreeMap<u32, Stage>,
    pub queries: BTreeMap<u64, Query>,
    /// When each RDD was dropped from the cache.
    pub unpersisted_ms: BTreeMap<u32, i64>,
    /// SQL metrics that the driver counted, by accumulator id.
    pub driver_metrics: BTreeMap<u64, Vec<u64>>,
    /// Task attempts that did not succeed, by cause.
    pub task_deaths: BTreeMap<Cause, Deaths>,
    /// The highest samples of any executor, where they were taken.
    pub peak_heap_bytes: Option<u64>,
    pub peak_rss_bytes: Option<u64>,
    pub peak_python_rss_bytes: Option<u64>,
    pub peak_direct_bytes: Option<u64>,
    gpu: gpu::GpuUse,
    /// All the columns of tables that views were made of, each list as a plan prints it.
    pub relations: BTreeSet<String>,
    /// Those that the job's code made, by id.
    pub profiles: BTreeMap<u32, shufflesim_model::application::Resources>,
    /// By stream, for each operator from the top of the plan down, its state after each batch.
    pub states: BTreeMap<String, Vec<Vec<StateProgress>>>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct LoggedExecutor {
    pub host: String,
    /// 0 for a driver that runs no tasks.
    pub cores: u32,
    /// Its resource profile; 0 is the default one.
    pub profile: u32,
    pub added_ms: i64,
    pub removed: Option<Death>,
    /// Whether it was removed only because the application was over.
    pub was_stopped_at_the_end: bool,
    /// The unified pools, as its block manager registered them.
    pub pool_bytes: Option<u64>,
    pub off_heap_pool_bytes: u64,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct LoggedJob {
    pub start_ms: i64,
    pub end_ms: Option<i64>,
    pub stages: Vec<u32>,
    pub query: Option<u64>,
    /// The batch of Structured Streaming that ran it.
    pub batch: Option<BatchId>,
    /// The action and the line that called it.
    pub call_site: Option<String>,
    /// What its description says that Delta or Iceberg ran it for.
    pub statement: Option<shufflesim_model::application::StatementKind>,
    /// From Spark 3.4, the query whose command started its own.
    pub root_query: Option<u64>,
    pub failure: Option<Death>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Query {
    /// The last plan, which is the one that ran.
    pub plan: Option<PlanNode>,
    /// Each aggregate's functions, with the expressions that it gives.
    pub results: BTreeMap<String, String>,
    /// Settings changed since the application started.
    pub settings: BTreeMap<String, String>,
    pub failure: Option<Death>,
}

impl EventLog {
    /// The release, whatever a vendor appended to it.
    pub fn release(&self) -> Option<SparkVersion> {
        let mut numbers = self.version.as_ref()?.split(|c: char| !c.is_ascii_digit());
        let mut next = || numbers.next()?.parse().ok();
        Some(SparkVersion(next()?, next()?))
    }

    pub fn property(&self, name: &str) -> Option<&str> {
        self.properties.get(name).map(String::as_str)
    }

    /// The stage that wrote the shuffle which this one stands for. A job lists the shuffles that it
    /// finds written under new ids, and skips them.
    pub fn writer_of(&self, id: u32) -> Option<&Stage> {
        let listed = self.stages.get(&id)?;
        let first = listed.own_rdd().and_then(|rdd| self.writers.get(&rdd.id));
        Some(first.and_then(|id| self.stages.get(id)).unwrap_or(listed))
    }

    pub fn stages_run(&self) -> impl Iterator<Item = &Stage> {
        self.stages.values().filter(|stage| !stage.tasks.is_empty())
    }

    pub fn tasks(&self) -> impl Iterator<Item = &Task> + Clone {
        self.stages.values().flat_map(|stage| &stage.tasks)
    }

    /// From the first job's start to the last job's end, or to the log's end if a job was running.
    pub fn span_ms(&self) -> Option<(i64, i64)> {
        let jobs = self.jobs.values();
        let start = jobs.clone().map(|job| job.start_ms).min()?;
        let end = jobs.map(|job| job.end_ms.unwrap_or(self.last_ms)).max()?;
        Some((start, end.max(start)))
    }

    pub fn runtime_s(&self) -> Option<f64> {
        self.span_ms().map(|(start, end)| seconds(end - start))
    }

    fn plan_nodes(&self) -> impl Iterator<Item = &PlanNode> {
        self.queries.values().flat_map(|query| &query.plan).flat_map(PlanNode::and_all_below)
    }

    /// The joins and aggregates, each of which Spark can plan in several ways.
    pub fn strategies(&self) -> BTreeSet<String> {
        let mut found = BTreeSet::new();
        for node in self.plan_nodes() {
            let name = expressions::plain(&node.name);
            if (name.ends_with("Join") || name == "CartesianProduct" || expressions::is_aggregate(node))
                && !found.contains(name)
            {
                found.insert(name.to_owned());
            }
        }
        found
    }

    /// Executors' cores times their lifetimes while jobs ran, with the driver's.
    pub fn core_hours(&self, driver_cores: f64) -> Option<f64> {
        let (start_ms, end_ms) = self.span_ms()?;
        let used = self.workers().map(|executor| {
            let removed_ms = executor.removed.as_ref().map_or(end_ms, |death| death.time_ms.min(end_ms));
            f64::from(executor.cores) * seconds((removed_ms - executor.added_ms.max(start_ms)).max(0))
        });
        Some((used.reduce(|a, b| a + b)? + driver_cores * seconds(end_ms - start_ms)) / 3600.0)
    }

    /// The day of its last event, in UTC.
    pub fn date(&self) -> String {
        let time =
            UNIX_EPOCH + Duration::from_millis(self.last_ms.max(self.start_ms.unwrap_or(0)).clamp(0, LAST_MS) as u64);
        humantime::format_rfc3339_seconds(time).to_string()[..10].into()
    }

    /// Databricks stops a cluster without `SparkListenerApplicationEnd`.
    pub fn never_logs_its_end(&self) -> bool {
        self.properties.keys().any(|name| name.starts_with("spark.databricks.clusterUsageTags."))
    }

    /// Whether the log stops while a job or a query is running.
    pub fn is_unfinished(&self) -> bool {
        self.open_query.is_some() || self.jobs.values().any(|job| job.end_ms.is_none())
    }

    pub fn workers(&self) -> impl Iterator<Item = &LoggedExecutor> + Clone {
        self.executors.values().filter(|executor| executor.cores > 0)
    }

    /// The most of these executors that ran at once.
    pub fn most_at_once<'a>(executors: impl Iterator<Item = &'a LoggedExecutor>) -> u32 {
        let mut changes: Vec<(i64, i32)> = Vec::new();
        for executor in executors {
            changes.push((executor.added_ms, 1));
            changes.extend(executor.removed.as_ref().map(|end| (end.time_ms, -1)));
        }
        changes.sort_unstable();
        let running = changes.iter().scan(0, |running, (_, change)| {
            *running += change;
            Some(*running)
        });
        running.max().unwrap_or(0).max(0) as u32
    }
}

pub fn seconds(ms: i64) -> f64 {
    ms as f64 / 1e3
}

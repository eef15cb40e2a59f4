//! A ledger running over: what Spark would say, why, and what it takes down. Texts follow
//! `SparkCoreErrors`, `YarnAllocator` and `ExecutorPodsLifecycleManager`.

use super::Env;
use super::executor::{Executor, holder};
use crate::application::Manager;
use crate::conf::SparkVersion;
use crate::result::{Failure, FailureKind, Holder};
use crate::units::{GIB, MIB, format_bytes};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Task,
    /// A `FetchFailed` from this shuffle stage, and from this executor if it is known.
    Stage {
        shuffle: usize,
        source: Option<u32>,
    },
    Executor,
}

#[derive(Clone, Debug)]
pub struct Fault {
    pub reach: Reach,
    /// The driver adds where and when, and wraps the message.
    pub failure: Failure,
}

pub const HEAP_SPACE: &str = "java.lang.OutOfMemoryError: Java heap space";

/// A size as YARN's `TraditionalBinaryPrefix` prints it.
fn yarn_size(bytes: u64) -> String {
    let (unit_bytes, unit) = if bytes >= GIB { (GIB, "GB") } else { (MIB, "MB") };
    let decimals = usize::from(!bytes.is_multiple_of(unit_bytes));
    format!("{:.decimals$} {unit}", bytes as f64 / unit_bytes as f64)
}

pub fn executor_lost(id: u32, reason: &str) -> String {
    format!("ExecutorLostFailure (executor {id} exited caused by one of the running tasks) Reason: {reason}")
}

impl Fault {
    pub fn new(kind: FailureKind, reach: Reach, message: String, cause: String) -> Box<Self> {
        let failure = Failure {
            kind,
            message: vec![message],
            cause,
            time_s: 0.0,
            stage: None,
            spark_stage_id: None,
            shown_id: None,
            task: None,
            executor: None,
            key: None,
            limit_bytes: 0,
            holders: Vec::new(),
            lever: None,
        };
        Box::new(Self { reach, failure })
    }

    pub fn ledger(mut self: Box<Self>, limit_bytes: u64, mut holders: Vec<Holder>) -> Box<Self> {
        holders.retain(|holder| holder.bytes > 0);
        holders.sort_by_key(|holder| std::cmp::Reverse(holder.bytes));
        (self.failure.limit_bytes, self.failure.holders) = (limit_bytes, holders);
        self
    }

    /// A fetch failure, blamed on whatever took the map output away.
    pub fn after_loss(loss: Option<&Self>, shuffle: usize, source: Option<u32>, message: String) -> Box<Self> {
        let reach = Reach::Stage { shuffle, source };
        let Some(loss) = loss else {
            return Self::new(
                FailureKind::FetchFailed,
                reach,
                message,
                "A shuffle file that the task had to read was missing.".into(),
            );
        };
        let mut failure = loss.failure.clone();
        failure.message.insert(0, message);
        Box::new(Self { reach, failure })
    }

    pub fn heap_oom(executor: &Executor, what: &str, env: &Env) -> Box<Self> {
        let id = executor.id;
        let what = if what == super::context::GAPS { "a large array" } else { what };
        let mut fault = Self::new(FailureKind::HeapOom, Reach::Executor, HEAP_SPACE.into(), String::new())
            .ledger(executor.heap.jvm.heap_bytes, executor.heap_holders(env));
        let failure = &mut fault.failure;
        failure.cause =
            format!("The heap of {} was full when room was needed for {what}.", format_bytes(failure.limit_bytes));
        let exit = match env.application.cluster.manager {
            Manager::Yarn => "Container from a bad node. Exit status: 143. Diagnostics: Container killed on request. Exit code is 143".into(),
            Manager::Kubernetes => format!("The executor with id {id} exited with exit code 52(JVM OOM)."),
            Manager::Standalone | Manager::Local => return fault,
        };
        failure.message.insert(0, executor_lost(id, &exit));
        fault
    }

    pub fn container_killed(executor: &Executor, env: &Env) -> Box<Self> {
        let (cluster, layout) = (&env.application.cluster, &env.settings.layout);
        let (resident, limit_bytes) = (executor.resident.now(&executor.heap, env.profile), layout.container_bytes);
        let used_bytes = resident.total_bytes();
        let reason = if cluster.manager == Manager::Kubernetes {
            format!(
                "The executor with id {} exited with exit code 137(SIGKILL, possible container OOM). Termination reason: OOMKilled",
                executor.id
            )
        } else if env.is_strict() {
            "Container from a bad node. Exit status: 137. Diagnostics: Container killed on request. Exit code is 137"
                .into()
        } else {
            let physical = if cluster.spark >= SparkVersion(3, 0) { "physical " } else { "" };
            let (used, limit) = (yarn_size(used_bytes), yarn_size(limit_bytes));
            format!(
                "Container killed by YARN for exceeding {physical}memory limits. {used} of {limit} physical memory used. Consider boosting spark.executor.memoryOverhead."
            )
        };
        // The heap and off-heap pages bring their own room, so shrinking them shrinks the container.
        let paid_bytes = if cluster.spark >= SparkVersion(3, 0) { resident.off_heap_bytes } else { 0 };
        let outside_bytes = used_bytes - resident.heap_touched_bytes - paid_bytes;
        let reader_bytes: u64 = executor.slots.iter().map(|memory| memory.native_bytes).sum();
        let fetch_bytes: u64 = executor.slots.iter().map(|memory| memory.fetch_buffer_bytes).sum();
        let movable = [
            (resident.native_bytes - reader_bytes, "spark.executor.memoryOverhead"),
            (fetch_bytes, env.direct_lever(fetch_bytes, executor.busy)),
            (reader_bytes, "spark.executor.cores"),
            (resident.off_heap_bytes - paid_bytes, "spark.memory.offHeap.size"),
            (
                resident.python_bytes,
                if executor.busy > 1 { "spark.executor.cores" } else { "spark.executor.memoryOverhead" },
            ),
        ];
        let cause = format!(
            "The container held {} of its {}: {} of heap that the JVM had used, and {} outside the heap, which has to fit in the memory overhead.",
            format_bytes(used_bytes),
            format_bytes(limit_bytes),
            format_bytes(resident.heap_touched_bytes),
            format_bytes(outside_bytes)
        );
        let holders = vec![
            holder("heap touched", "live objects and garbage", resident.heap_touched_bytes, false),
            holder("direct", "fetch and Arrow buffers", resident.direct_bytes, false),
            holder("off-heap", "pages and cached blocks", resident.off_heap_bytes, true),
            holder(
                "native",
                "the JVM itself, codecs, spill readers",
                resident.native_bytes - executor.rocksdb_bytes,
                false,
            ),
            holder("RocksDB", super::operators::state::IN_ROCKSDB, executor.rocksdb_bytes, false),
            holder("Python", "workers", resident.python_bytes, false),
        ];
        let mut fault =
            Self::new(FailureKind::ContainerKilled, Reach::Executor, executor_lost(executor.id, &reason), cause)
                .ledger(limit_bytes, holders);
        fault.failure.lever = movable.iter().max_by_key(|part| part.0).map(|part| part.1.into());
        fault
    }
}

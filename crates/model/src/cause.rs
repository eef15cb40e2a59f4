//! Why a task, an executor or a job of a real run ended.

use crate::FailureKind;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Cause {
    /// One that the simulator knows, named by the log itself.
    Stated(FailureKind),
    /// One that the log only points to, as exit code 143 does.
    Likely(FailureKind),
    /// Memory that no simulated ledger holds, so that no simulated change is a cure.
    Unsimulated(Shortage),
    UserCode,
    Preempted,
    NodeLost,
    /// Spark's own doing: an idle executor, a cancelled job or a speculative copy.
    Requested,
    /// A finished task whose output went with its executor.
    Resubmitted,
    /// An executor that ended before it registered.
    NeverStarted,
    /// By a signal whose sender the log does not name.
    Killed,
    /// A segmentation fault or an abort, in the JVM or a Python worker.
    Crashed,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Shortage {
    Metaspace,
    CodeCache,
    Threads,
    /// The operating system, or a native library's own limit, refused an allocation.
    Native,
    Gpu,
}

use Cause::*;
use Shortage::*;

impl Cause {
    /// The cause that JSON and scenarios give this name, as a stated one.
    pub fn named(name: &str) -> Self {
        let shortages = [Metaspace, CodeCache, Threads, Native, Gpu].map(Unsimulated);
        let others = [UserCode, Preempted, NodeLost, Requested, Resubmitted, NeverStarted, Killed, Crashed];
        let mut causes = FailureKind::named(name).map(Stated).into_iter().chain(shortages).chain(others);
        causes.find(|cause| cause.name() == name).unwrap_or(Unknown)
    }

    /// The simulated failure, if it is one.
    pub fn kind(self) -> Option<FailureKind> {
        match self {
            Stated(kind) | Likely(kind) => Some(kind),
            _ => None,
        }
    }

    pub fn is_memory(self) -> bool {
        matches!(self, Unsimulated(_)) || self.kind().is_some_and(FailureKind::is_memory)
    }

    /// Whether it is only a symptom, behind which memory can lie. A silent executor may be collecting garbage.
    pub fn is_unexplained(self) -> bool {
        matches!(self, Killed | Crashed | Unknown | Stated(FailureKind::HeartbeatTimeout))
    }

    /// The name used in JSON.
    pub fn name(self) -> &'static str {
        self.words().0
    }

    /// The name used in sentences, without a word on how sure it is.
    pub fn noun(self) -> &'static str {
        self.words().1
    }

    pub fn label(self) -> String {
        match self {
            Likely(_) => format!("{} (likely; the log does not say so)", self.noun()),
            _ => self.noun().into(),
        }
    }

    fn words(self) -> (&'static str, &'static str) {
        match self {
            Stated(kind) | Likely(kind) => (kind.name(), kind.label()),
            Unsimulated(Metaspace) => ("metaspace_oom", "Metaspace OOM"),
            Unsimulated(CodeCache) => ("code_cache_oom", "code cache OOM"),
            Unsimulated(Threads) => ("thread_oom", "a thread that could not be started"),
            Unsimulated(Native) => ("native_oom", "native-memory OOM"),
            Unsimulated(Gpu) => ("gpu_oom", "GPU OOM"),
            UserCode => ("user_code", "an error in the job's own code"),
            Preempted => ("preempted", "pre-emption"),
            NodeLost => ("node_lost", "a lost or reclaimed node"),
            Requested => ("requested", "a cancellation or release by Spark"),
            Resubmitted => ("resubmitted", "output lost with its executor"),
            NeverStarted => ("never_started", "a failure to start"),
            Killed => ("killed", "a kill from outside"),
            Crashed => ("crashed", "a crash in native code"),
            Unknown => ("unknown", "a cause that the log does not name"),
        }
    }

    /// What to do about a cause for which no change can be simulated.
    pub fn remedy(self) -> Option<&'static str> {
        Some(match self {
            Unsimulated(Metaspace) => {
                "Metaspace holds loaded classes outside the heap, so a larger heap does not help. Raise or remove -XX:MaxMetaspaceSize (or -XX:CompressedClassSpaceSize, if the error names that space) in the JVM's options, and add as much to the memory overhead. If it fills again, look for code that keeps loading classes."
            }
            Unsimulated(CodeCache) => {
                "The code cache holds compiled code outside the heap, so a larger heap does not help. Raise -XX:ReservedCodeCacheSize in the JVM's options, and add as much to the memory overhead."
            }
            Unsimulated(Threads) => {
                "Threads live outside the heap, so a larger heap does not help. Look for clients or thread pools that the job opens for each task and never closes. Otherwise raise the limit on processes (ulimit -u, or the pod's limit on process ids), or run fewer tasks on a node."
            }
            Unsimulated(Native) => {
                "Memory outside the heap was refused, and a larger heap leaves less of it. Leave more of the node or container free, with a higher memory overhead or fewer tasks at once, or raise the limit of the library that the error names."
            }
            Unsimulated(Gpu) => {
                "The GPU's memory is separate from the heap, so a larger heap does not help. Give each task less data, with more partitions or smaller batches, or let fewer tasks share a GPU. With RAPIDS those are spark.rapids.sql.batchSizeBytes and spark.rapids.sql.concurrentGpuTasks."
            }
            Killed => {
                "The node's kernel log (dmesg) shows whether it was killed for memory, and the cluster's events show whether the node was taken away."
            }
            Crashed => "The executor's stderr, or the hs_err_pid file in its working folder, says where it crashed.",
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_name_gives_its_cause_back() {
        for cause in [Stated(FailureKind::DiskFull), Unsimulated(Gpu), Unsimulated(Threads), Killed, NodeLost] {
            assert_eq!(Cause::named(cause.name()), cause);
        }
        assert_eq!(Cause::named("from a later release"), Unknown);
    }
}

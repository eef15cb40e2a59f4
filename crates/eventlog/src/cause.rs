//! Why a task, an executor or a job ended, from the words that Spark and the cluster used.

use serde::{Deserialize, Serialize};
use shufflesim_model::FailureKind;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Cause {
    /// One that the simulator knows, named by the log itself.
    Stated(FailureKind),
    /// One that the log only points to, as exit code 143 does.
    Likely(FailureKind),
    UserCode,
    Preempted,
    NodeLost,
    /// Spark's own doing: an idle executor, a cancelled job or a speculative copy.
    Requested,
    /// A finished task whose output went with its executor.
    Resubmitted,
    Unknown,
}

use Cause::{Likely, NodeLost, Preempted, Requested, Stated};
use FailureKind::*;

/// In lower case. The first match wins, so what a message wraps comes before its wrapper.
const SIGNS: &[(Cause, &[&str])] = &[
    (Stated(DiskFull), &["no space left on device", "ephemeral-storage", "ephemeral local storage"]),
    (
        Stated(ResultTooLarge),
        &["is bigger than spark.driver.maxresultsize", "exceeds limit of spark.driver.maxresultsize"],
    ),
    (Stated(DriverOom), &["not enough memory to build and broadcast"]),
    (Stated(BroadcastTooLarge), &["cannot broadcast the table"]),
    (Stated(BroadcastTimeout), &["could not execute broadcast in"]),
    (
        Stated(ContainerKilled),
        &[
            "killed by yarn for exceeding",
            "beyond the 'physical' memory",
            "beyond physical memory",
            "beyond the 'virtual' memory",
            "beyond virtual memory",
            "oomkilled",
        ],
    ),
    (Stated(DirectOom), &["outofdirectmemoryerror", "direct buffer memory"]),
    (
        Stated(RowTooLarge),
        &["cannot grow bufferholder", "exceeds vm limit", "kryo serialization failed: buffer overflow"],
    ),
    (
        Stated(ExecutionOom),
        &[
            "sparkoutofmemoryerror",
            "to build hash relation",
            "not enough memory to build hash map",
            "bytes of memory, got",
            "no enough memory for aggregation",
        ],
    ),
    (
        Stated(HeapOom),
        &[
            "java heap space",
            "gc overhead limit",
            "exit code 52",
            "with code 52",
            "exit status: 52",
            "outofmemoryerror",
        ],
    ),
    (Stated(PythonOom), &["memoryerror"]),
    (Preempted, &["preempt", "pre-empt", "exit status: -102"]),
    (
        NodeLost,
        &[
            "decommission",
            "spot instance",
            "spot_instance",
            "*lost* node",
            "exit status: -100",
            "worker lost",
            "node lost",
            "was deleted by a user or the framework",
            "evicted",
        ],
    ),
    (
        Requested,
        &[
            "explicit termination request",
            "killed by driver",
            "executor killed",
            "another attempt succeeded",
            "cancelled",
            "canceled",
            "finished its task",
            "kill request from http",
            "executor idle",
        ],
    ),
    (Stated(HeartbeatTimeout), &["heartbeat timed out", "exit status: 56", "exit code 56", "with code 56"]),
    (Likely(ContainerKilled), &["exit code 137", "exit code is 137", "exit status: 137", "with code 137"]),
    // On YARN the JVM answers its first OutOfMemoryError by sending itself SIGTERM.
    (Likely(HeapOom), &["exit status: 143"]),
    (Likely(PythonOom), &["python worker exited unexpectedly"]),
    (Stated(FetchFailed), &["fetchfailed"]),
    // The driver drops its connections when it cannot hold the results that it is fetching.
    (Likely(DriverOom), &["taskresultlost", "exception while getting task result"]),
];

impl Cause {
    pub fn of(text: &str) -> Self {
        let text = text.to_ascii_lowercase();
        let named = |signs: &[&str]| signs.iter().any(|sign| text.contains(sign));
        let found = SIGNS.iter().find(|(_, signs)| named(signs));
        found.map_or(Self::Unknown, |(cause, _)| *cause)
    }

    /// For an exception that a task threw. Words about the cluster in it are the user's own.
    pub fn of_exception(text: &str) -> Self {
        match Self::of(text) {
            Stated(HeartbeatTimeout) => Self::UserCode,
            known @ (Stated(_) | Likely(PythonOom)) => known,
            _ => Self::UserCode,
        }
    }

    pub fn kind(self) -> Option<FailureKind> {
        match self {
            Stated(kind) | Likely(kind) => Some(kind),
            _ => None,
        }
    }

    pub fn is_memory(self) -> bool {
        self.kind().is_some_and(FailureKind::is_memory)
    }

    /// The name used in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Stated(kind) | Likely(kind) => kind.name(),
            Self::UserCode => "user_code",
            Preempted => "preempted",
            NodeLost => "node_lost",
            Requested => "requested",
            Self::Resubmitted => "resubmitted",
            Self::Unknown => "unknown",
        }
    }

    pub fn label(self) -> String {
        match self {
            Stated(kind) => kind.label(),
            Likely(kind) => return format!("{} (likely; the log does not say so)", kind.label()),
            Self::UserCode => "an error in the job's own code",
            Preempted => "pre-emption",
            NodeLost => "a lost or reclaimed node",
            Requested => "a cancellation or release by Spark",
            Self::Resubmitted => "output lost with its executor",
            Self::Unknown => "a cause that the log does not name",
        }
        .into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_deaths_are_told_from_the_clusters_doing() {
        for (text, cause) in [
            (
                "Container killed by YARN for exceeding physical memory limits. 5 GB of 5 GB physical memory used. Exit code is 143",
                Stated(ContainerKilled),
            ),
            (
                "The executor with id 3 exited with exit code 137(SIGKILL, possible container OOM). termination reason: OOMKilled",
                Stated(ContainerKilled),
            ),
            ("Container from a bad node: container_1 on host: a. Exit status: 143.", Likely(HeapOom)),
            ("Container container_1 on host: a was preempted.", Preempted),
            (
                "Container marked as failed: c. Exit status: -100. Diagnostics: Container released on a *lost* node.",
                NodeLost,
            ),
            ("Executor decommission: spot instance termination", NodeLost),
            ("FetchFailed: io.netty.util.internal.OutOfDirectMemoryError: failed to allocate", Stated(DirectOom)),
            ("org.apache.spark.memory.SparkOutOfMemoryError: error while calling spill()", Stated(ExecutionOom)),
            ("Executor Process Lost", Cause::Unknown),
        ] {
            assert_eq!(Cause::of(text), cause, "{text}");
        }
    }

    #[test]
    fn an_exception_is_the_users_unless_it_names_memory() {
        assert_eq!(Cause::of_exception("ValueError: order was cancelled"), Cause::UserCode);
        assert_eq!(Cause::of_exception("Traceback ... MemoryError"), Stated(PythonOom));
    }
}

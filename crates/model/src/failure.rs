//! The ways in which a run, logged or simulated, can fail.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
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
    BroadcastTimeout,
}

impl FailureKind {
    /// The kind that JSON and CSV give this name.
    #[doc(hidden)]
    pub fn named(name: &str) -> Option<Self> {
        use FailureKind::*;
        let of_executors = [HeapOom, ExecutionOom, DirectOom, ContainerKilled, PythonOom, RowTooLarge];
        let others =
            [DriverOom, ResultTooLarge, BroadcastTooLarge, FetchFailed, HeartbeatTimeout, DiskFull, BroadcastTimeout];
        of_executors.into_iter().chain(others).find(|kind| kind.name() == name)
    }

    /// Whether it is the driver's own, and no executor's.
    #[doc(hidden)]
    pub fn is_on_driver(self) -> bool {
        matches!(self, Self::DriverOom | Self::ResultTooLarge | Self::BroadcastTooLarge)
    }

    #[doc(hidden)]
    pub fn is_memory(self) -> bool {
        !matches!(self, Self::FetchFailed | Self::HeartbeatTimeout | Self::DiskFull | Self::BroadcastTimeout)
    }

    /// The name used in JSON and CSV.
    pub fn name(self) -> &'static str {
        self.words().0
    }

    /// The name used in sentences and legends.
    #[doc(hidden)]
    pub fn label(self) -> &'static str {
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
            Self::BroadcastTimeout => ("broadcast_timeout", "broadcast timeout"),
        }
    }
}

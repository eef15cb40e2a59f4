//! What keeps a run from being safe.

use crate::result::{FailureKind, Headroom, Limit, RunResult};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hazard {
    /// Spark refuses the settings, or they ask for more than the user allows.
    Start,
    Heap,
    Execution,
    Direct,
    /// A larger heap never cures it: a short job may leave part of the heap untouched, but the JVM is free to use it all.
    Container,
    Python,
    Driver,
    ResultSize,
    Broadcast,
    BroadcastWait,
    Row,
    /// An executor stops answering.
    Pause,
    Disk,
}

impl From<FailureKind> for Hazard {
    fn from(kind: FailureKind) -> Self {
        match kind {
            FailureKind::HeapOom => Self::Heap,
            FailureKind::ExecutionOom => Self::Execution,
            FailureKind::DirectOom => Self::Direct,
            FailureKind::ContainerKilled => Self::Container,
            FailureKind::PythonOom => Self::Python,
            FailureKind::DriverOom => Self::Driver,
            FailureKind::ResultTooLarge => Self::ResultSize,
            FailureKind::BroadcastTooLarge => Self::Broadcast,
            FailureKind::BroadcastTimeout => Self::BroadcastWait,
            FailureKind::RowTooLarge => Self::Row,
            FailureKind::DiskFull => Self::Disk,
            // A fetch failure or a heartbeat timeout.
            _ => Self::Pause,
        }
    }
}

impl From<Limit> for Hazard {
    fn from(limit: Limit) -> Self {
        match limit {
            Limit::Execution => Self::Execution,
            Limit::Direct => Self::Direct,
            Limit::Container => Self::Container,
            Limit::PythonWorker => Self::Python,
            Limit::DriverHeap => Self::Driver,
            Limit::ResultSize => Self::ResultSize,
            Limit::LocalDisk => Self::Disk,
            _ => Self::Heap,
        }
    }
}

/// Failures first, retried or not, then the limits that are `tight`, tightest first, then a logged
/// run's trouble.
pub fn problems(run: &RunResult, is_tight: impl Fn(&Headroom) -> bool) -> Vec<Hazard> {
    let mut tight: Vec<_> = run.headroom.iter().filter(|room| is_tight(room)).collect();
    tight.sort_by(|a, b| a.free_share.total_cmp(&b.free_share));
    let failures = run.retried.iter().chain(run.eventual_failure()).map(|failure| failure.kind.into());
    let logged = run.logged.iter().flat_map(|logged| &logged.uncured).map(|&kind| kind.into());
    failures.chain(tight.iter().map(|room| room.limit.into())).chain(logged).collect()
}

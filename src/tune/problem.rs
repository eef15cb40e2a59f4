//! What keeps a run from being safe.

use crate::result::{FailureKind, Limit, RunResult};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Problem {
    /// Spark refuses the settings, or they ask for more than the user allows.
    Start,
    Heap,
    Execution,
    Direct,
    Container,
    Python,
    Driver,
    ResultSize,
    Broadcast,
    Row,
    /// An executor stops answering.
    Pause,
    Disk,
}

impl From<FailureKind> for Problem {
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
            FailureKind::RowTooLarge => Self::Row,
            FailureKind::DiskFull => Self::Disk,
            // A fetch failure or a heartbeat timeout.
            _ => Self::Pause,
        }
    }
}

impl From<Limit> for Problem {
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

/// Failures first, retried or not, then the limits with less than `margin` free, tightest first.
pub fn problems(run: &RunResult, margin: f64) -> Vec<Problem> {
    let mut tight: Vec<_> = run.headroom.iter().collect();
    tight.retain(|room| room.free_share < margin || run.marginal.contains(&room.limit));
    tight.sort_by(|a, b| a.free_share.total_cmp(&b.free_share));
    let failures = run.retried.iter().chain(&run.failure);
    let failures = failures.map(|failure| failure.kind.into());
    failures.chain(tight.iter().map(|room| room.limit.into())).collect()
}

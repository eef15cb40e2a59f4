//! Finds the attempt most worth explaining.

use crate::result::{Failure, FailureKind, RunResult};
use crate::trace::{Observer, TaskEnd, TaskSpan};

/// The failure that a result names is among the first or the last few.
const FAILED_KEPT: usize = 4096;
pub(super) const ENDED_THE_JOB: &str = "its failure ended the job";

/// Narrows the attempts from which the worst is picked. The default admits all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Focus {
    /// By Spark's id, in an imported job.
    pub stage: Option<u32>,
    pub index: Option<u32>,
    pub attempt: Option<u32>,
    pub executor: Option<u32>,
}

impl Focus {
    fn admits(&self, span: &TaskSpan) -> bool {
        [
            (self.stage, span.task.shown_stage),
            (self.index, span.task.index),
            (self.attempt, span.task.attempt),
            (self.executor, span.executor),
        ]
        .iter()
        .all(|&(wanted, actual)| wanted.is_none_or(|wanted| wanted == actual))
    }

    fn on(failure: &Failure) -> Option<Self> {
        Some(Self {
            stage: Some(failure.shown_id?),
            index: Some(failure.task?),
            attempt: None,
            executor: failure.executor,
        })
    }
}

pub(super) struct Worst {
    focus: Focus,
    so_far: Option<TaskSpan>,
    /// An executor's death fails all its tasks, and only the result says which one caused it.
    failed: Vec<TaskSpan>,
}

fn has_failed(span: &TaskSpan) -> bool {
    matches!(span.end, TaskEnd::Failed(_))
}

fn rank(span: &TaskSpan) -> (bool, u64, u64, f64) {
    (has_failed(span), span.disk_spill_bytes, span.peak_held_bytes, span.end_s - span.start_s)
}

impl Worst {
    pub fn within(focus: Focus) -> Self {
        Self { focus, so_far: None, failed: Vec::new() }
    }

    /// The attempt, and why it was picked.
    pub fn pick(self, result: &RunResult) -> Option<(TaskSpan, &'static str)> {
        let blamed = |failure: &Failure| {
            let focus = Focus::on(failure)?;
            // The same task may have failed on the same executor before, in another way.
            let attempts = self.failed.iter().filter(|span| focus.admits(span));
            let attempts = attempts.filter(|span| span.end == TaskEnd::Failed(failure.kind));
            let gap_s = |span: &TaskSpan| (span.end_s - failure.time_s).abs();
            attempts.min_by(|a, b| gap_s(a).total_cmp(&gap_s(b))).cloned()
        };
        let ending = result.failure.iter().map(|failure| (failure, ENDED_THE_JOB));
        let mut failures = Vec::from_iter(ending.chain(result.retried.iter().map(|failure| (failure, "it failed"))));
        // A fetch fails because something else died first.
        failures.sort_by_key(|(failure, _)| failure.kind == FailureKind::FetchFailed);
        if let Some(found) = failures.into_iter().find_map(|(failure, because)| Some((blamed(failure)?, because))) {
            return Some(found);
        }
        let span = self.so_far?;
        let because = match rank(&span) {
            _ if self.focus.stage.is_some() && self.focus.index.is_some() => "you chose it",
            (true, ..) => "it failed",
            (_, 1.., ..) => "it spilled the most",
            _ => "it held the most memory",
        };
        Some((span, because))
    }
}

impl Observer for Worst {
    fn task_ended(&mut self, span: &TaskSpan) {
        if !self.focus.admits(span) {
            return;
        }
        if has_failed(span) {
            if self.failed.len() == FAILED_KEPT {
                self.failed.drain(FAILED_KEPT / 4..FAILED_KEPT / 2);
            }
            self.failed.push(span.clone());
        }
        if (self.so_far.as_ref()).is_none_or(|worst| rank(span) > rank(worst)) {
            self.so_far = Some(span.clone());
        }
    }
}

//! One run seen from close by: the worst task, its executor's memory, and a reason for each event.

mod arithmetic;
mod container;
mod reason;
mod recorder;
mod story;
mod thinned;
mod worst;

pub use container::{Container, ContainerPart, mib};
pub use reason::reason;
pub use story::StoryLine;
pub use worst::Focus;

use crate::layout::Layout;
use crate::result::RunResult;
use crate::scenario::Scenario;
use crate::sim::{SimError, observe};
use crate::trace::{Moment, TaskId, TaskSpan};
use recorder::Recorder;
use serde::Serialize;
use worst::Worst;

/// What to record and how much of it to keep.
#[derive(Clone, Copy, Debug)]
pub struct Recording {
    pub focus: Focus,
    pub max_moments: usize,
    pub max_spans: usize,
}

impl Default for Recording {
    fn default() -> Self {
        Self { focus: Focus::default(), max_moments: 6000, max_spans: 6000 }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Trace {
    pub result: RunResult,
    pub layout: Layout,
    /// The worst attempt within the focus; `None` if no task within it ran.
    pub task: Option<TaskSpan>,
    /// Why that attempt was picked, such as `it spilled the most`.
    pub picked_because: &'static str,
    /// That attempt's life, made from all its events whatever was thinned.
    pub story: Vec<StoryLine>,
    /// The executor that ran it.
    pub executor: u32,
    /// That executor's moments in order. Fewer than `moments_seen` if they were thinned.
    pub moments: Vec<Moment>,
    pub moments_seen: u64,
    /// Attempts in order of their start. Past the limit they are those of `executor` and as many
    /// of the first executors as fit.
    pub spans: Vec<TaskSpan>,
    pub spans_seen: u64,
}

impl Recording {
    /// Runs the scenario twice: once to find the worst task, once to watch its executor.
    pub fn run(&self, scenario: &Scenario, seed: u64) -> Result<Trace, SimError> {
        let mut worst = Worst::within(self.focus);
        let result = observe(scenario, seed, &mut worst)?;
        let (task, picked_because) = worst.pick(&result).unzip();
        let executor = task.as_ref().map(|span| span.executor);
        let executor = executor.or(self.focus.executor).unwrap_or(0);

        let mut recorder = Recorder::new(self, executor, task.as_ref().map(|span| span.task));
        observe(scenario, seed, &mut recorder)?;
        Ok(Trace {
            result,
            layout: Layout::unchecked(scenario),
            task,
            picked_because: picked_because.unwrap_or_default(),
            story: recorder.story.finish(),
            executor,
            moments_seen: recorder.moments.seen(),
            moments: recorder.moments.finish(),
            spans_seen: recorder.spans.seen,
            spans: recorder.spans.finish(),
        })
    }
}

/// As Spark's log names it: `task 69.0 in stage 2`.
pub fn task_name(task: TaskId) -> String {
    format!("task {}.{} in stage {}", task.index, task.attempt, task.shown_stage)
}

/// The pool that SQL operators draw on: the off-heap one alone, once it is enabled.
pub fn task_pool_bytes(layout: &Layout) -> u64 {
    match layout.off_heap_bytes {
        0 => layout.unified_bytes,
        bytes => bytes,
    }
}

//! One run from close by.

use crate::{Focus, Scenario, Trace};
use shufflesim_model::words::{and_list, plural};
use shufflesim_study::explain::Recording;

const STAGES_LISTED: usize = 12;

/// The worst task within the focus, with its story and its executor's memory over time.
pub fn explain(scenario: &Scenario, seed: u64, focus: Focus) -> anyhow::Result<Trace> {
    let trace = Recording { focus, ..Recording::default() }.run(scenario, seed)?;
    anyhow::ensure!(
        trace.task.is_some() || focus == Focus::default(),
        "no such task ran. The run has {}. Choose among those",
        what_ran(&trace)
    );
    Ok(trace)
}

fn what_ran(trace: &Trace) -> String {
    let result = &trace.result;
    let stages = result.stages.iter().take(STAGES_LISTED).map(|stage| {
        let tasks = plural(stage.metrics.tasks, "finished task");
        format!("stage {} with {tasks}", stage.shown_id)
    });
    let more = (result.stages.len() > STAGES_LISTED).then(|| "later stages".to_owned());
    let stages: Vec<String> = stages.chain(more).collect();
    let executors = plural(result.totals.executors.into(), "executor");
    format!("{}, on {executors}", and_list(&stages))
}

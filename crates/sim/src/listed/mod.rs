//! Steps that need nothing but a row in the step list and one file here.

mod expand;
mod group_limit;
mod top_n;

use crate::application::Listed;
use crate::plan::{Frame, Planner, TaskRows};
use crate::sim::context::TaskContext;
use crate::sim::operators::Operator;

/// Adds a step's operators to the stage, and gives the rows that leave them.
type Planning = fn(&Planner, Frame, &Listed) -> Frame;

const STEPS: &[(&str, Planning)] =
    &[("expand", expand::plan), ("group_limit", group_limit::plan), ("top_n", top_n::plan)];

/// What the tasks of a stage know of such a step's own operator.
pub trait OperatorSpec: std::fmt::Debug {
    /// As it stands in the stage's name.
    fn name(&self) -> &'static str;

    /// The operator of the task that has these rows.
    fn build<'p>(&self, rows: TaskRows<'p>, task: &mut TaskContext) -> Box<dyn Operator + 'p>;
}

pub fn plan(planner: &Planner, frame: Frame, step: &Listed) -> Frame {
    let found = STEPS.iter().find(|(name, _)| *name == step.name);
    found.unwrap_or_else(|| panic!("{} is in the step list, but not in STEPS", step.name)).1(planner, frame, step)
}

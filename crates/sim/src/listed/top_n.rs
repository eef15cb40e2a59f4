//! The first rows of a task by some order. Mirrors `Utils.takeOrdered`, whose buffer holds up to
//! twice as many copied rows as it keeps. It departs in holding them from the start.

use super::OperatorSpec;
use crate::application::Listed;
use crate::plan::{Frame, Planner, Side, Spec, TaskRows};
use crate::sim::Env;
use crate::sim::context::{Attempted, TaskContext, Work};
use crate::sim::operators::{NEVER, Operator, ROW_OBJECT_BYTES};
use std::rc::Rc;

pub fn plan(_: &Planner, frame: Frame, step: &Listed) -> Frame {
    let kept_rows = step.number("limit");
    let kept_share = (kept_rows * f64::from(frame.task_count()) / frame.rows.count.max(1.0)).min(1.0);
    frame.gather(Spec::Listed(Rc::new(TopNSpec { kept_rows }))).scaled(kept_share)
}

#[derive(Debug)]
struct TopNSpec {
    kept_rows: f64,
}

impl OperatorSpec for TopNSpec {
    fn name(&self) -> &'static str {
        "top N"
    }

    fn build<'p>(&self, rows: TaskRows<'p>, _: &mut TaskContext) -> Box<dyn Operator + 'p> {
        let row_bytes = rows.bytes(rows.data.unsafe_row()) / rows.rows.max(1.0) + ROW_OBJECT_BYTES;
        Box::new(TopN { rows: rows.rows, held_rows: rows.rows.min(2.0 * self.kept_rows), row_bytes })
    }
}

struct TopN {
    rows: f64,
    held_rows: f64,
    row_bytes: f64,
}

impl Operator for TopN {
    fn work(&self, side: Side, env: &Env) -> Work {
        let rows = if side == Side::Fill { self.rows } else { self.held_rows };
        Work::cpu(rows * env.profile.compare_ns).garbage(rows * self.row_bytes)
    }

    fn advance(&mut self, _: Side, task: &mut TaskContext) -> Attempted<f64> {
        task.hold("the top rows", self.held_rows * self.row_bytes, 2.0 * self.held_rows).map(|()| NEVER)
    }
}

//! The first rows of a task by some order. Mirrors `Utils.takeOrdered`, whose buffer holds up to
//! twice as many copied rows as it keeps. It departs in holding them from the start.

use super::row_buffer::ROW_OBJECT_BYTES;
use super::{NEVER, Operator};
use crate::plan::{Side, TaskRows};
use crate::sim::Env;
use crate::sim::context::{Context, Step, Work};

pub struct TopN {
    rows: f64,
    held_rows: f64,
    row_bytes: f64,
}

impl TopN {
    pub fn new(rows: TaskRows, kept: f64) -> Self {
        let row_bytes = rows.bytes(rows.data.unsafe_row()) / rows.rows.max(1.0);
        Self { rows: rows.rows, held_rows: rows.rows.min(2.0 * kept), row_bytes: row_bytes + ROW_OBJECT_BYTES }
    }
}

impl Operator for TopN {
    fn work(&self, side: Side, env: &Env) -> Work {
        let rows = if side == Side::Fill { self.rows } else { self.held_rows };
        Work::cpu(rows * env.profile.compare_ns).garbage(rows * self.row_bytes)
    }

    fn advance(&mut self, _: Side, task: &mut Context) -> Step<f64> {
        task.hold("the top rows", self.held_rows * self.row_bytes, 2.0 * self.held_rows).map(|()| NEVER)
    }
}

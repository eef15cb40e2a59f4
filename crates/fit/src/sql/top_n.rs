//! `TakeOrderedAndProject`, which is what `orderBy().limit()` becomes.

use crate::builder::{Builder, StepRows};
use crate::log::PlanNode;
use crate::scenario::Op;

impl Builder<'_> {
    pub fn top_n(&mut self, stream: StepRows, node: &PlanNode) -> StepRows {
        let limit = node.text.split_once("limit=").and_then(|(_, rest)| rest.split(',').next()?.parse().ok());
        let rows = limit.unwrap_or(100_u64).min(1 << 40);
        let stream = self.sized(stream);
        let stream = self.push(stream, Op::listed("top_n", &[("limit", rows as f64)]), Some("TakeOrderedAndProject"));
        StepRows { rows: stream.rows.min(rows as f64 * stream.tasks), placed_by: Vec::new(), partial: None, ..stream }
    }
}

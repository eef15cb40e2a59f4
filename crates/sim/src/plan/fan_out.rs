//! Where generated code makes many rows from one. Mirrors `CollapseCodegenStages` and
//! `BufferedRowIterator`: all the rows that one input row gives are copied into a queue before the
//! next operator sees the first, unless a generated sort or aggregate takes them as they come.
//! It departs in generating code however many columns a row has.

use super::Spec;
use super::frame::Frame;
use super::rows::Rows;
use std::rc::Rc;

/// A join or `explode` whose generated code has not ended yet.
#[derive(Clone, Debug)]
pub struct FanOut {
    node: usize,
    given: Rc<Rows>,
    pub keeps_keys: bool,
}

/// What becomes of such an operator's rows by the time that they are queued.
#[derive(Clone, Debug)]
pub struct OutputQueue {
    fan_out: FanOut,
    queued: Rc<Rows>,
}

impl OutputQueue {
    /// The rows queued for each row that the operator gives, of one key or on average.
    pub fn rows_for_each(&self, rank: Option<u64>) -> f64 {
        let rows = |rows: &Rows| match rank.filter(|_| self.fan_out.keeps_keys) {
            Some(rank) => rows.keys.class_of(rank).map_or(0.0, |class| class.rows_per_rank()),
            None => rows.count,
        };
        let given = rows(&self.fan_out.given);
        if given > 0.0 { rows(&self.queued) / given } else { 0.0 }
    }

    /// All that the operator gives for one key.
    pub fn given_rows(&self, rank: u64) -> f64 {
        self.fan_out.given.keys.class_of(rank).map_or(f64::INFINITY, |class| class.rows_per_rank())
    }

    pub fn row_bytes(&self) -> f64 {
        self.queued.unsafe_row().of(self.queued.items / self.queued.count.max(f64::MIN_POSITIVE))
    }
}

impl Frame {
    /// Marks the operator that gives these rows: the last one, or the one at `node`.
    pub fn fanning_out(mut self, node: Option<usize>, given: &Rc<Rows>, is_generated: bool) -> Self {
        for branch in self.branches.iter_mut().filter(|_| is_generated) {
            let node = node.unwrap_or(branch.part.nodes.len() - 1);
            branch.fan_outs.push(FanOut { node, given: given.clone(), keeps_keys: true });
        }
        self
    }

    pub fn end_generated_code(&mut self) {
        for branch in &mut self.branches {
            for fan_out in branch.fan_outs.drain(..) {
                let node = &mut branch.part.nodes[fan_out.node];
                node.queue = Some(OutputQueue { fan_out, queued: self.rows.clone() });
            }
        }
    }

    /// Carries the open fan-outs into the next operator, or ends them there.
    pub fn feed(&mut self, next: &Spec) {
        match next {
            Spec::Stream { .. } | Spec::Explode { .. } | Spec::BroadcastJoin { .. } => {}
            // The sort that reports no peak is the exchange's own, which is not generated.
            Spec::Sort { reports_peak: true, .. } | Spec::HashAggregate { .. } => {
                self.branches.iter_mut().for_each(|branch| branch.fan_outs.clear());
            }
            _ => self.end_generated_code(),
        }
    }
}

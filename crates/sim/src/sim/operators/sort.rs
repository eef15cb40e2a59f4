//! A SQL sort. Mirrors `SortExec`, and departs only as its sorter does.

use super::sorter::{Records, Sorter, SorterKind};
use super::{NEVER, Operator};
use crate::plan::{Serializer, Side, TaskRows};
use crate::sim::Env;
use crate::sim::context::{Attempted, TaskContext, Work};
use crate::sim::memory::ConsumerId;
use crate::trace::SpillCause;

pub struct Sort {
    sorter: Sorter,
    reports_peak: bool,
    draining: bool,
}

impl Sort {
    pub fn new(rows: TaskRows, radix: bool, reports_peak: bool, task: &mut TaskContext) -> Self {
        let kind = SorterKind::sql("sorter", radix, task.env);
        let on_disk = rows.data.in_spill(Serializer::UnsafeRow, kind.codec);
        let records = Records::of(&rows, rows.data.unsafe_row().plus(4.0), on_disk, kind.page_bytes);
        Self { sorter: Sorter::new(kind, records, task), reports_peak, draining: false }
    }
}

impl Operator for Sort {
    fn work(&self, side: Side, env: &Env) -> Work {
        if side == Side::Fill { env.copy(self.sorter.records.bytes()) } else { self.sorter.read_work(env) }
    }

    fn advance(&mut self, side: Side, task: &mut TaskContext) -> Attempted<f64> {
        self.draining = side == Side::Drain;
        if self.draining { Ok(NEVER) } else { self.sorter.fill(task.meter.progress, task) }
    }

    fn finish(&mut self, side: Side, task: &mut TaskContext) -> Attempted {
        if side == Side::Drain {
            return self.sorter.close(task);
        }
        task.meter.metrics.peak_execution_bytes += if self.reports_peak { self.sorter.peak_bytes as f64 } else { 0.0 };
        self.sorter.start_reading(task)
    }

    fn spill(&mut self, _: ConsumerId, why: SpillCause, task: &mut TaskContext) -> Attempted {
        match why {
            SpillCause::ForAnother => {
                self.sorter.spill_unread(if self.draining { task.meter.progress } else { 0.0 }, task)
            }
            _ => self.sorter.spill(why, task),
        }
    }
}

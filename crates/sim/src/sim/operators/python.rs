//! A Python worker beside the task, inside the container and outside the heap. Mirrors
//! `BasePythonRunner`, the Arrow runners and PySpark's `ExternalMerger` and `ExternalGroupBy`. It
//! departs in sizing pandas' copies by fitted factors.

use super::groups::{GroupWalk, Visit};
use super::{NEVER, Operator};
use crate::plan::{Codec, Collecting, PythonWork, Serializer, Side, TaskRows};
use crate::result::{FailureKind, Limit};
use crate::sim::Env;
use crate::sim::context::{Attempted, Stop, TaskContext, Work};
use crate::sim::executor::holder;
use crate::sim::fault::{Fault, Reach};
use crate::trace::{Event, SpillCause};
use crate::units::format_bytes;

/// A `bytes` object's header and a reference to it.
const VALUE_OBJECT_BYTES: f64 = 48.0;
/// A dictionary entry with its `int` and its list.
const KEY_OBJECT_BYTES: f64 = 180.0;
const STEPS: f64 = 8.0;
/// `partitionBy` adjusts its batches to keep a pickled bucket between 1 and 10 MB.
const BUCKET_BYTES: f64 = 20e6;
/// `ExternalList.LIMIT` lists of the 20 values that a spill file keeps together.
const EXTERNAL_LIST_VALUES: f64 = 10_240.0 * 20.0;
const ARROW_CHUNK_BYTES: f64 = 4.0 * crate::units::MIB as f64;

pub struct PythonWorker<'p> {
    rows: TaskRows<'p>,
    work: PythonWork,
    /// A row in Arrow or pickled, and as Python objects.
    row_bytes: f64,
    object_bytes: f64,
    walk: GroupWalk,
    group_sent: bool,
    started: bool,
    start: f64,
    spilled_share: f64,
}

impl<'p> PythonWorker<'p> {
    pub fn new(rows: TaskRows<'p>, work: PythonWork, env: &Env) -> Self {
        let row_bytes = rows.bytes(rows.data.columns()) / rows.rows.max(1.0);
        let groups = match work {
            PythonWork::ArrowGroups { .. } | PythonWork::Merge(Collecting::Groups) => {
                rows.groups(env.least_group_items(row_bytes))
            }
            _ => Vec::new(),
        };
        let walk = GroupWalk::new(groups, row_bytes, env);
        Self {
            rows,
            work,
            row_bytes,
            object_bytes: row_bytes + VALUE_OBJECT_BYTES,
            walk,
            group_sent: false,
            started: false,
            start: 0.0,
            spilled_share: 0.0,
        }
    }

    fn uses_pandas(&self) -> bool {
        matches!(self.work, PythonWork::ArrowBatches { .. } | PythonWork::ArrowGroups { .. })
    }

    fn idle_bytes(&self, env: &Env) -> f64 {
        env.profile.python_bytes
            + env.application.code.python_worker_bytes as f64
            + if self.uses_pandas() { env.profile.pandas_bytes } else { 0.0 }
    }

    /// Sets the data that the worker holds, and checks its address-space limit.
    fn hold(&self, data_bytes: f64, task: &mut TaskContext) -> Attempted {
        let (env, layout) = (task.env, &task.env.settings.layout);
        let bytes = (self.idle_bytes(env) + data_bytes * task.meter.memory_factor).min(1e15) as u64;
        if layout.pyspark_bytes > 0 {
            let reserved_bytes = if self.uses_pandas() { env.profile.pandas_reserved_bytes as u64 } else { 0 };
            let limit_bytes = layout.pyspark_bytes / u64::from(layout.cores);
            task.peaks.reach(Limit::PythonWorker, bytes + reserved_bytes, limit_bytes, Some(task.executor.id));
            if bytes + reserved_bytes > limit_bytes {
                let cause = format!(
                    "A Python worker outgrew its {} share of spark.executor.pyspark.memory.",
                    format_bytes(limit_bytes)
                );
                let holders = vec![
                    holder("Python worker", "rows and their copies", data_bytes as u64, false),
                    holder(
                        "Python worker",
                        "interpreter, imports and the user's objects",
                        self.idle_bytes(env) as u64,
                        false,
                    ),
                    holder("Python worker", "address space reserved and untouched", reserved_bytes, false),
                ];
                let message = "org.apache.spark.api.python.PythonException: MemoryError".into();
                return Err(Stop::Fail(
                    Fault::new(FailureKind::PythonOom, Reach::Task, message, cause).ledger(limit_bytes, holders),
                ));
            }
        }
        task.executor.resident.set_python_worker(task.slot, bytes);
        task.tell(|_| Event::PythonWorker { bytes });
        Ok(())
    }

    /// What a merger holds after reading this share of the rows.
    fn merged_bytes(&self, kind: Collecting, share: f64) -> f64 {
        let keys = self.rows.distinct().keys_in(share);
        match kind {
            Collecting::Combined => keys * (self.object_bytes + KEY_OBJECT_BYTES / 2.0),
            _ => self.rows.rows * share * self.object_bytes + keys * KEY_OBJECT_BYTES,
        }
    }

    /// The merger spills when the whole worker passes `spark.python.worker.memory`.
    fn merge(&mut self, kind: Collecting, task: &mut TaskContext) -> Attempted<f64> {
        let (env, progress) = (task.env, task.meter.progress);
        // Near or past the setting, the limit moves up to 5% above what the worker already takes.
        let limit_bytes =
            (0.9 * env.settings.python_spill_bytes - self.idle_bytes(env)).max(0.05 * self.idle_bytes(env));
        let bytes = self.merged_bytes(kind, progress - self.start);
        self.hold(bytes.min(limit_bytes), task)?;
        if bytes >= limit_bytes || (progress >= 1.0 && self.start > 0.0 && self.start < 1.0) {
            let share = progress - self.start;
            let disk_bytes = share * self.rows.bytes(self.rows.data.in_spill(Serializer::Kryo, Codec::Zstd));
            task.work(self.object_work(env).times(2.0 * share));
            // PySpark reports the fall in resident memory, and later spills reuse what the first freed.
            task.spilled(
                "Python merger",
                if self.start == 0.0 { bytes } else { 0.0 },
                disk_bytes,
                if bytes >= limit_bytes { SpillCause::Threshold } else { SpillCause::LastBatch },
            )?;
            (self.start, self.spilled_share) = (progress, progress);
        }
        let step = (limit_bytes / self.merged_bytes(kind, 1.0)).min(1.0) / STEPS;
        Ok(if progress < 1.0 { (progress + step).min(1.0) } else { NEVER })
    }

    /// Arrow's vectors double, one at a time and with the old buffer held, in direct memory. Of
    /// several, the sizes are not known, so each is as far from its next doubling as is usual.
    fn hold_arrow(&self, data_bytes: f64, task: &mut TaskContext) -> Attempted {
        let filled_bytes = (data_bytes * task.meter.memory_factor).min(1e15);
        let vectors_bytes = match self.work {
            PythonWork::ArrowGroups { wide_columns: count @ 2.., .. } => {
                // The expected largest of so many random parts.
                let widest_share = (1..=count).map(|nth| 1.0 / f64::from(nth)).sum::<f64>() / f64::from(count);
                filled_bytes * std::f64::consts::LOG2_E * (1.0 + 0.5 * widest_share)
            }
            _ => 1.5 * filled_bytes.log2().ceil().exp2(),
        };
        let bytes = if data_bytes > 0.0 { (vectors_bytes + ARROW_CHUNK_BYTES) as u64 } else { 0 };
        task.executor.resident.direct_bytes -= std::mem::take(&mut task.memory().arrow_bytes);
        if bytes == 0 {
            return Ok(());
        }
        task.check_direct("Arrow buffers", task.executor.resident.direct_bytes, bytes, None)?;
        task.memory().arrow_bytes = bytes;
        task.executor.resident.direct_bytes += bytes;
        task.tell(|_| Event::ArrowBuffers { bytes });
        Ok(())
    }

    fn object_work(&self, env: &Env) -> Work {
        Work::cpu(self.rows.rows * (env.profile.python_row_ns + self.row_bytes * env.profile.python_byte_ns))
    }

    /// A merged key is held until it has this many values, and then pickled to disk beside them.
    fn merged_groups(&mut self, task: &mut TaskContext) -> Attempted<f64> {
        loop {
            match self.walk.due(task.meter.progress) {
                Visit::Until(at) => return Ok(at),
                _ if self.spilled_share == 0.0 => return Ok(NEVER),
                Visit::Grows(group, share) => self.hold(
                    (group.rows * share).min(EXTERNAL_LIST_VALUES) * (self.object_bytes + self.row_bytes),
                    task,
                )?,
                Visit::Ends(_) => self.hold(0.0, task)?,
            }
            self.walk.pass();
        }
    }

    fn groups(&mut self, copies: f64, task: &mut TaskContext) -> Attempted<f64> {
        loop {
            match self.walk.due(task.meter.progress) {
                Visit::Until(at) => return Ok(at),
                // The JVM first builds the whole group in Arrow's buffers, and frees them once it is sent.
                Visit::Grows(group, share) => {
                    let building = share < 0.5;
                    if !self.group_sent {
                        self.hold_arrow((2.0 * share).min(1.0) * group.rows * self.row_bytes, task)?;
                    }
                    if !building {
                        self.group_sent = true;
                        self.hold_arrow(0.0, task)?;
                    }
                    let row_bytes =
                        self.row_bytes * task.env.profile.pandas_group_copies + self.object_bytes * (copies - 1.0);
                    self.hold(if building { 0.0 } else { group.rows * row_bytes }, task)?;
                }
                Visit::Ends(_) => {
                    self.group_sent = false;
                    self.hold(0.0, task)?;
                }
            }
            self.walk.pass();
        }
    }
}

impl Operator for PythonWorker<'_> {
    fn work(&self, side: Side, env: &Env) -> Work {
        let (rows, profile) = (self.rows.rows, env.profile);
        let calls_ns = if matches!(self.work, PythonWork::ArrowGroups { .. }) {
            self.rows.distinct().keys * profile.python_group_ns
        } else {
            0.0
        };
        let share = if side == Side::Drain { self.spilled_share } else { 1.0 };
        let rows_work =
            if self.uses_pandas() { Work::cpu(rows * profile.arrow_row_ns + calls_ns) } else { self.object_work(env) };
        (rows_work + env.copy(4.0 * rows * self.row_bytes)).garbage(rows * self.row_bytes).times(share)
    }

    fn advance(&mut self, side: Side, task: &mut TaskContext) -> Attempted<f64> {
        let env = task.env;
        if !std::mem::replace(&mut self.started, true) {
            if (task.executor.resident.python_workers[task.slot] as f64) < self.idle_bytes(env).floor() {
                task.meter.wait_ns += 1e9 * env.profile.python_start_s / env.profile.cpu_speed
                    * if self.uses_pandas() { 1.0 } else { 0.3 };
            }
            self.hold(0.0, task)?;
        }
        let data_bytes = match self.work {
            PythonWork::Merge(kind) if side == Side::Fill => return self.merge(kind, task),
            PythonWork::ArrowGroups { copies, .. } => return self.groups(copies, task),
            PythonWork::Merge(_) => return self.merged_groups(task),
            PythonWork::Rows => return Ok(NEVER),
            PythonWork::Buckets => {
                (self.rows.rows * self.object_bytes).min(env.settings.python_spill_bytes / 2.0).min(BUCKET_BYTES)
            }
            PythonWork::ArrowBatches { copies } => {
                let full_rows = (env.settings.arrow_batch_bytes / self.row_bytes).ceil();
                let rows = self.rows.rows.min(env.settings.arrow_batch_rows).min(full_rows);
                // One batch is on its way in while another is on its way back.
                self.hold_arrow(2.0 * rows * self.row_bytes, task)?;
                rows * (self.row_bytes * env.profile.pandas_copies + self.object_bytes * (copies - 1.0))
            }
        };
        self.hold(data_bytes, task).map(|()| NEVER)
    }

    fn finish(&mut self, side: Side, task: &mut TaskContext) -> Attempted {
        if side != Side::Fill {
            self.hold_arrow(0.0, task)?;
            self.hold(0.0, task)?;
        }
        Ok(())
    }
}

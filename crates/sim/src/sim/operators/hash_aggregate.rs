//! Hash aggregation with its fallback to sorting. Mirrors `HashAggregateExec`, `BytesToBytesMap`
//! and the generated fast map. It departs in taking the fast map to fill to the brim, and in
//! freeing a map that is being read in a few steps.

use super::sorter::{Batch, Records, Sorter, SorterKind};
use super::{NEVER, Operator};
use crate::plan::{Distinct, Rows, Serializer, Side, TaskRows};
use crate::sim::Env;
use crate::sim::acquire::Refused;
use crate::sim::context::{Attempted, Stop, TaskContext, Work};
use crate::sim::memory::ConsumerId;
use crate::trace::SpillCause;
use crate::units::KIB;

const SLOT_BYTES: u64 = 16;
const INITIAL_SLOTS: u64 = 16_384;
const FAST_MAP_KEYS: f64 = 65_536.0;
const DRAIN_STEPS: f64 = 4.0;

pub struct HashAggregate<'p> {
    rows: f64,
    distinct: Distinct<'p>,
    record_bytes: f64,
    fast_map: Option<ConsumerId>,
    /// Keys that the fast map takes; `None` until it has its page.
    fast_keys: Option<f64>,
    map: ConsumerId,
    /// The progress at which the map was last emptied.
    start: f64,
    /// Keys for which there is room.
    keys: f64,
    page_keys: f64,
    pages: Vec<u64>,
    slots: u64,
    peak_bytes: u64,
    /// Holds the spill files; it takes no memory of its own.
    files: Sorter,
    drain_pages: usize,
}

impl<'p> HashAggregate<'p> {
    pub fn new(rows: TaskRows<'p>, output: &Rows, partial: bool, sorted_input: bool, task: &mut TaskContext) -> Self {
        let mode = task.tungsten_mode();
        let fast_map =
            (partial && task.env.settings.sql.fast_hash_map).then(|| task.new_consumer("fast hash map", mode));
        let map = task.new_consumer("aggregation map", mode);
        let record_bytes = 24.0 + output.unsafe_row().of(1.0);
        let kind = SorterKind::sql("aggregation map", true, task.env);
        // A spilled record carries its key twice, once as the sort prefix.
        let disk_bytes = output.in_spill(Serializer::UnsafeRow, kind.codec).of(1.0) + 8.0;
        Self {
            rows: rows.rows,
            distinct: if sorted_input { rows.distinct().sorted() } else { rows.distinct() },
            record_bytes,
            fast_map,
            fast_keys: fast_map.is_none().then_some(0.0),
            map,
            start: 0.0,
            keys: 0.0,
            page_keys: 0.0,
            pages: Vec::new(),
            slots: 0,
            peak_bytes: 0,
            files: Sorter::for_consumer(kind, Records::even(0.0, record_bytes, disk_bytes / record_bytes), map),
            drain_pages: 0,
        }
    }

    fn map_bytes(&self) -> u64 {
        self.pages.iter().sum::<u64>() + self.slots * SLOT_BYTES
    }

    fn open_fast_map(&mut self, id: ConsumerId, task: &mut TaskContext) -> Attempted<f64> {
        let page_bytes = task.env.settings.layout.page_bytes;
        let bytes = task.page(id, page_bytes, page_bytes)?.unwrap_or(0);
        task.hold_array("the fast map's buckets", 512.0 * KIB as f64)?;
        Ok(*self.fast_keys.insert((bytes as f64 / self.record_bytes).floor().min(FAST_MAP_KEYS)))
    }

    /// Makes room for the next key, or says what was refused.
    fn grow(&mut self, task: &mut TaskContext) -> Attempted<Result<(), Refused>> {
        if self.keys >= (self.slots / 2) as f64 {
            let slots = (2 * self.slots).max(INITIAL_SLOTS);
            if let Err(refused) = task.array(self.map, "slot array", slots * SLOT_BYTES)? {
                return Ok(Err(refused));
            }
            if self.slots > 0 {
                task.free(self.map, self.slots * SLOT_BYTES);
            }
            self.slots = slots;
        }
        if self.keys >= self.page_keys {
            match task.page(self.map, task.env.settings.layout.page_bytes, self.record_bytes as u64 + 4)? {
                Ok(bytes) => {
                    self.page_keys += ((bytes - 4) as f64 / self.record_bytes).floor();
                    self.pages.push(bytes);
                }
                Err(refused) => return Ok(Err(refused)),
            }
        }
        self.keys = self.page_keys.min((self.slots / 2) as f64);
        self.peak_bytes = self.peak_bytes.max(self.map_bytes());
        Ok(Ok(()))
    }

    fn spill_map(&mut self, keys: f64, why: SpillCause, task: &mut TaskContext) -> Attempted {
        task.work(task.env.sort(keys, true));
        self.files.write_file(Batch::new(keys, self.record_bytes), self.map_bytes(), why, task)?;
        task.free_after_work(self.map, 0);
        (self.start, self.keys, self.page_keys, self.slots) = (task.meter.progress, 0.0, 0.0, 0);
        self.pages.clear();
        Ok(())
    }

    fn fill(&mut self, task: &mut TaskContext) -> Attempted<f64> {
        let fast_keys = match (self.fast_keys, self.fast_map) {
            (None, Some(id)) => self.open_fast_map(id, task)?,
            (keys, _) => keys.unwrap_or(0.0),
        };
        loop {
            let at = self.start + self.distinct.progress_with(fast_keys + self.keys + 1.0);
            if self.slots > 0 && (at > task.meter.progress || at >= 1.0) {
                return Ok(if at < 1.0 { at } else { NEVER });
            }
            match self.grow(task)? {
                Ok(()) => {}
                Err(refused) if self.slots == 0 => {
                    return Err(task.unable_to_acquire(self.map, refused));
                }
                Err(refused) if self.keys == 0.0 => {
                    let message =
                        "org.apache.spark.memory.SparkOutOfMemoryError: No enough memory for aggregation".into();
                    return Err(task.execution_oom(self.map, refused, message));
                }
                Err(_) => {
                    self.spill_map(self.keys, SpillCause::Refused, task)?;
                    return Err(Stop::Wait);
                }
            }
        }
    }
}

impl Operator for HashAggregate<'_> {
    fn work(&self, side: Side, env: &Env) -> Work {
        let map_bytes = self.distinct.keys * self.record_bytes;
        match side {
            Side::Fill => env.lookups(self.rows, map_bytes) + env.copy(self.rows * self.record_bytes),
            _ => self.files.read_work(env) + Work::cpu(self.distinct.keys * env.profile.hash_row_ns).garbage(map_bytes),
        }
    }

    fn advance(&mut self, side: Side, task: &mut TaskContext) -> Attempted<f64> {
        if side == Side::Fill {
            return self.fill(task);
        }
        let step = (task.meter.progress * DRAIN_STEPS + 1e-9).floor();
        let left = (self.drain_pages as f64 * (1.0 - step / DRAIN_STEPS)).ceil() as usize;
        while self.pages.len() > left.max(1) {
            task.free_page(self.map, self.pages.remove(0));
        }
        task.consumer(self.map).spills_for_others = self.pages.len() > 1;
        Ok(if self.pages.len() > 1 { (step + 1.0) / DRAIN_STEPS } else { NEVER })
    }

    fn finish(&mut self, side: Side, task: &mut TaskContext) -> Attempted {
        if side == Side::Drain {
            self.fast_map.into_iter().for_each(|id| task.free_after_work(id, 0));
            self.files.close(task)?;
            task.drop_holdings();
            return Ok(());
        }
        task.meter.metrics.peak_execution_bytes += self.peak_bytes as f64;
        if self.files.files > 0.0 {
            let keys = self.distinct.keys_in(1.0 - self.start) - self.fast_keys.unwrap_or(0.0);
            self.spill_map(keys.clamp(0.0, self.keys), SpillCause::LastBatch, task)?;
            return self.files.open_readers(task);
        }
        // Reading the map to its end frees the slot array first.
        task.free(self.map, std::mem::take(&mut self.slots) * SLOT_BYTES);
        self.drain_pages = self.pages.len();
        Ok(())
    }

    /// Unread pages go to disk without showing in any metric.
    fn spill(&mut self, _: ConsumerId, _: SpillCause, task: &mut TaskContext) -> Attempted {
        let bytes = self.pages.drain(1..).sum::<u64>() as f64;
        task.work(
            task.env
                .encode(bytes / self.record_bytes, bytes, Serializer::UnsafeRow, task.env.settings.write.spill_codec)
                .times(2.0),
        );
        task.free_after_work(self.map, self.pages[0]);
        Ok(())
    }
}

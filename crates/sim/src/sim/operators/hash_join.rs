//! Joins that build a hash relation. Mirrors `ShuffledHashJoinExec`, `BroadcastHashJoinExec`,
//! `LongToUnsafeRowMap` and `UnsafeHashedRelation`. It departs in making a long-keyed map
//! dense only where a step says that its keys are.

use super::output_queue::Queued;
use super::row_buffer::ROW_OBJECT_BYTES;
use super::{NEVER, Operator};
use crate::keys::Relation;
use crate::plan::{Distinct, Rows, Serializer, Side, TaskRows};
use crate::sim::Env;
use crate::sim::acquire::Refused;
use crate::sim::context::{Attempted, TaskContext, Work};
use crate::sim::memory::{ConsumerId, Mode};
use crate::units::MIB;

const SLOT_BYTES: f64 = 16.0;

/// What a relation adds to each row: a link, or lengths, a link and the key.
fn entry_bytes(rows: &Rows) -> f64 {
    if rows.keys.is_joined_as_long() { 8.0 } else { 16.0 + rows.key_row_bytes() }
}

fn power_of_two(at_least: f64) -> f64 {
    at_least.max(1.0).log2().ceil().exp2()
}

/// A whole data set as a broadcast relation.
pub struct RelationSize {
    /// What `data size` reports, and an executor holds.
    pub built_bytes: f64,
    /// The most that the driver holds of it while building.
    pub building_bytes: f64,
    /// The largest array that it allocates meanwhile.
    pub array_bytes: f64,
    /// Serialized and compressed.
    pub pieces_bytes: f64,
    pub long_key: bool,
}

impl RelationSize {
    pub fn of(rows: &Rows, env: &Env) -> Self {
        let (long_key, keys) = (rows.keys.is_joined_as_long(), rows.curve().keys_in(1.0));
        let data_bytes = rows.bytes(rows.unsafe_row().plus(entry_bytes(rows)));
        let slots = power_of_two(if long_key { rows.count } else { 1.5 * rows.count }).max(power_of_two(2.0 * keys));
        let built_bytes = match rows.keys.relation {
            Relation::Dense if long_key => data_bytes + 8.0 * keys,
            Relation::Plain => rows.bytes(rows.unsafe_row().plus(ROW_OBJECT_BYTES)),
            _ => data_bytes + slots * SLOT_BYTES,
        };
        // One array doubles while the old one is held.
        let pages_bytes = if long_key { 1.5 * power_of_two(data_bytes) } else { data_bytes };
        let pieces_bytes = rows.bytes(rows.in_spill(Serializer::UnsafeRow, env.settings.write.codec)) + 12.0 * keys;
        let building_bytes =
            if rows.keys.relation == Relation::Plain { built_bytes } else { pages_bytes + slots * SLOT_BYTES };
        let array_bytes = match rows.keys.relation {
            Relation::Plain => 0.0,
            _ if long_key => power_of_two(data_bytes).max(slots * SLOT_BYTES),
            _ => slots * SLOT_BYTES,
        };
        Self { built_bytes, building_bytes, array_bytes, pieces_bytes, long_key }
    }
}

pub struct BroadcastJoin {
    size: RelationSize,
    is_hashed: bool,
    stage: usize,
    rows: f64,
    queued: Queued,
}

impl BroadcastJoin {
    pub fn new(build: &Rows, stage: usize, rows: f64, queued: Queued, env: &Env) -> Self {
        Self {
            size: RelationSize::of(build, env),
            is_hashed: build.keys.relation != Relation::Plain,
            stage,
            rows,
            queued,
        }
    }
}

impl Operator for BroadcastJoin {
    fn work(&self, _: Side, env: &Env) -> Work {
        env.lookups(self.rows, self.size.built_bytes).times(0.5)
    }

    fn advance(&mut self, _: Side, task: &mut TaskContext) -> Attempted<f64> {
        const WHAT: &str = crate::sim::executor::BROADCAST_RELATION;
        let RelationSize { built_bytes, pieces_bytes, .. } = self.size;
        if !task.executor.has_shared(WHAT, self.stage) {
            // The pieces are evicted to disk when storage has no room for them.
            let kept_bytes = pieces_bytes.min(task.env.settings.layout.unified_bytes as f64);
            task.hold_shared(
                WHAT,
                self.stage,
                (task.footprint(built_bytes) + kept_bytes) * task.meter.memory_factor,
                built_bytes + pieces_bytes,
            )?;
            task.meter.fetch_bytes += pieces_bytes;
            task.work(task.env.decode(0.0, built_bytes, Serializer::UnsafeRow, task.env.settings.write.codec));
        }
        self.queued.hold(task)?;
        task.meter.metrics.peak_execution_bytes += if self.is_hashed { built_bytes } else { 0.0 };
        Ok(NEVER)
    }
}

pub struct ShuffledHashJoin<'p> {
    rows: f64,
    streamed_rows: f64,
    bytes: f64,
    distinct: Distinct<'p>,
    long_key: bool,
    consumer: ConsumerId,
    data_bytes: f64,
    slots: f64,
    queued: Queued,
}

impl<'p> ShuffledHashJoin<'p> {
    pub fn new(rows: TaskRows<'p>, streamed_rows: f64, queued: Queued, task: &mut TaskContext) -> Self {
        let long_key = rows.data.keys.is_joined_as_long();
        let consumer = task.new_consumer("hash relation", if long_key { Mode::OnHeap } else { task.tungsten_mode() });
        let bytes = rows.bytes(rows.data.unsafe_row().plus(entry_bytes(rows.data)));
        Self {
            rows: rows.rows,
            streamed_rows,
            bytes,
            distinct: rows.distinct(),
            long_key,
            consumer,
            data_bytes: 0.0,
            slots: 0.0,
            queued,
        }
    }

    /// Replaces an array by a larger one, or adds a page if `old_bytes` is `None`.
    fn grow(&self, what: &'static str, old_bytes: Option<f64>, bytes: f64, task: &mut TaskContext) -> Attempted {
        let (id, asked_bytes) = (self.consumer, bytes as u64);
        if !self.long_key {
            let answer = if old_bytes.is_some() {
                task.array(id, what, asked_bytes)?
            } else {
                task.page(id, asked_bytes, asked_bytes)?
            };
            let message =
                "org.apache.spark.memory.SparkOutOfMemoryError: There is not enough memory to build hash map.";
            answer.map_err(|refused| task.execution_oom(id, refused, message.into()))?;
            task.note_need(id, 0);
            old_bytes.filter(|&bytes| bytes > 0.0).into_iter().for_each(|bytes| task.free(id, bytes as u64));
            return Ok(());
        }
        let got_bytes = task.reserve(id, what, asked_bytes)?;
        if got_bytes < asked_bytes {
            task.unreserve(id, got_bytes);
            let message = format!(
                "org.apache.spark.SparkException: Can't acquire {asked_bytes} bytes memory to build hash relation, got {got_bytes} bytes."
            );
            return Err(task.execution_oom(id, Refused { asked_bytes, got_bytes }, message));
        }
        task.note_need(id, 0);
        let old_bytes = old_bytes.unwrap_or(0.0);
        task.set_holding(what, task.footprint(old_bytes) + task.footprint(bytes), 0.0, true)?;
        task.set_holding(what, task.footprint(bytes), 0.0, true)?;
        if old_bytes > 0.0 {
            task.unreserve(id, old_bytes as u64);
        }
        Ok(())
    }
}

impl Operator for ShuffledHashJoin<'_> {
    fn work(&self, side: Side, env: &Env) -> Work {
        if side == Side::Fill {
            env.lookups(self.rows, self.bytes) + env.copy(2.0 * self.bytes)
        } else {
            env.lookups(self.streamed_rows, self.bytes)
        }
    }

    fn advance(&mut self, side: Side, task: &mut TaskContext) -> Attempted<f64> {
        if side == Side::Drain {
            self.queued.hold(task)?;
            return Ok(NEVER);
        }
        loop {
            let data_at = if self.data_bytes < self.bytes { self.data_bytes / self.bytes } else { NEVER };
            let slots_at = self.distinct.progress_with(self.slots / 2.0 + 1.0);
            if data_at.min(slots_at) > task.meter.progress {
                return Ok(data_at.min(slots_at));
            }
            if slots_at < data_at {
                let slots = (2.0 * self.slots).max(4096.0);
                self.grow("the relation's slots", Some(self.slots * SLOT_BYTES), slots * SLOT_BYTES, task)?;
                self.slots = slots;
            } else if self.long_key {
                let bytes = (2.0 * self.data_bytes).max(MIB as f64);
                self.grow("the relation's rows", Some(self.data_bytes), bytes, task)?;
                self.data_bytes = bytes;
            } else {
                let bytes = task.env.settings.layout.page_bytes as f64;
                self.grow("page", None, bytes, task)?;
                self.data_bytes += bytes;
            }
        }
    }

    /// The relation is freed only when the task ends.
    fn finish(&mut self, _: Side, task: &mut TaskContext) -> Attempted {
        Queued::default().hold(task)
    }
}

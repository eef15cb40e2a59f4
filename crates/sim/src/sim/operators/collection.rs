//! RDD records kept as objects. Mirrors `Spillable` with `ExternalSorter` and
//! `ExternalAppendOnlyMap`: the heap holds the true size, while spills follow an estimate. It
//! departs in measuring that estimate at even steps of growth instead of extrapolating it.

use super::groups::{GroupWalk, Visit};
use super::map_slots::MapSlots;
use super::size_estimate::{MapTail, buffer_contents, map_contents};
use super::writers::{commit, filled_partitions};
use super::{NEVER, Operator};
use crate::application::KeyValue;
use crate::draws::split_mix;
use crate::keys::hash::java_hash;
use crate::plan::{Codec, Collecting, Distinct, Serializer, Shuffle, Side, TaskRows, Width};
use crate::sim::Env;
use crate::sim::context::{Attempted, Stop, TaskContext, Work};
use crate::sim::memory::{ConsumerId, Mode};
use crate::trace::SpillCause;

const MEASURE_GROWTH: f64 = 1.06;
/// A `CompactBuffer` with the header of its array, and a reference in an array that doubles.
const GROUP_BYTES: f64 = 48.0;
const REFERENCE_BYTES: f64 = 5.6;
/// A key stands out from a map's sample if it has this many times the mean rows.
const HEAVY_FACTOR: f64 = 20.0;

#[derive(Clone, Copy, Default)]
struct Size {
    /// The share of the task's rows read since the last spill.
    share: f64,
    records: f64,
    true_bytes: f64,
    estimated_bytes: f64,
}

pub struct Collection<'p> {
    rows: TaskRows<'p>,
    kind: Collecting,
    shuffle: Option<&'p Shuffle>,
    name: &'static str,
    consumer: ConsumerId,
    distinct: Distinct<'p>,
    key_bytes: f64,
    value_bytes: f64,
    /// Each heavy key's hash and rows.
    heavy: Vec<(u32, f64)>,
    slots: Option<MapSlots>,
    noise_seed: u64,
    serializer: Serializer,
    codec: Codec,
    on_disk: Width,
    start: f64,
    threshold_bytes: f64,
    /// The size at the next decision.
    next: Size,
    peak_bytes: f64,
    spilled_records: f64,
    files: f64,
    walk: GroupWalk,
}

impl<'p> Collection<'p> {
    pub fn new(
        rows: TaskRows<'p>,
        kind: Collecting,
        shuffle: Option<&'p Shuffle>,
        stream_key: [u64; 2],
        task: &mut TaskContext,
    ) -> Self {
        let (env, data, distinct) = (task.env, rows.data, rows.distinct());
        let sorter = kind == Collecting::Records || shuffle.is_some();
        let name = if sorter { "external sorter" } else { "append-only map" };
        let codec = if sorter { env.settings.write.shuffle_codec } else { env.settings.write.spill_codec };
        // A sorter pairs each key with its partition, which is a cached `Integer` up to 127.
        let boxed_share = shuffle.map_or(0.0, |shuffle| (1.0 - 128.0 / f64::from(shuffle.partitions)).max(0.0));
        let key_bytes = data.key_object_bytes() + if sorter { 24.0 + 16.0 * boxed_share } else { 0.0 };
        let value_bytes = data.value_object_bytes() + rows.large * rows.large_payload_bytes() / rows.rows.max(1.0);
        let groups =
            if kind == Collecting::Groups { rows.groups(env.least_group_items(value_bytes)) } else { Vec::new() };
        let heavy = groups
            .iter()
            .filter(|group| group.keys <= 1.0 && group.rows > HEAVY_FACTOR * rows.rows / distinct.keys.max(1.0));
        let hash = |rank, salt| java_hash(&data.keys.value(rank, env.seed).unwrap_or(KeyValue::Int(0)), salt);
        Self {
            rows,
            kind,
            shuffle,
            name,
            consumer: task.new_consumer(name, Mode::OnHeap),
            distinct,
            key_bytes,
            value_bytes,
            heavy: heavy.map(|group| (hash(group.rank, group.salt), group.rows)).collect(),
            slots: (kind != Collecting::Records).then(|| rows.listed_hashes()).flatten().map(MapSlots::new),
            noise_seed: stream_key.iter().fold(env.seed, |seed, &part| split_mix(seed) ^ part),
            serializer: env.settings.rdd_serializer,
            codec,
            on_disk: data.in_spill(env.settings.rdd_serializer, codec),
            start: 0.0,
            threshold_bytes: env.settings.write.initial_threshold_bytes,
            next: Size::default(),
            peak_bytes: 0.0,
            spilled_records: 0.0,
            files: 0.0,
            walk: GroupWalk::new(groups, value_bytes, env),
        }
    }

    fn size(&self, share: f64) -> Size {
        let rows = self.rows.rows * share;
        if self.kind == Collecting::Records {
            let capacity = (rows as u64).clamp(64, 1 << 30).next_power_of_two();
            let (array_bytes, contents) =
                (8.0 * capacity as f64, buffer_contents(rows, capacity, self.key_bytes, self.value_bytes));
            return Size {
                share,
                records: rows,
                true_bytes: array_bytes + rows * (self.key_bytes + self.value_bytes),
                estimated_bytes: array_bytes + contents,
            };
        }
        let keys = self.distinct.keys_in(share).max(1.0);
        let capacity = ((keys / 0.7) as u64).clamp(64, 1 << 29).next_power_of_two();
        let (records, key_bytes, value_bytes) = match self.kind {
            Collecting::Groups => (rows, self.key_bytes + GROUP_BYTES, self.value_bytes + REFERENCE_BYTES),
            _ => (keys, self.key_bytes, self.value_bytes),
        };
        let tail_values = (records - share * self.heavy.iter().map(|key| key.1).sum::<f64>()).max(0.0);
        let spread = if self.kind == Collecting::Groups { keys / tail_values.max(keys) } else { 0.0 };
        let tail = MapTail {
            slots: self.slots.as_ref(),
            keys,
            key_bytes: keys * key_bytes,
            value_bytes: tail_values * value_bytes,
            spread,
        };
        let heavy = self.heavy.iter().map(|&(hash, rows)| (hash, rows * share * value_bytes));
        let array_bytes = 8.0 * capacity as f64;
        let estimated_bytes = array_bytes + map_contents(&tail, heavy, capacity, self.noise_seed);
        Size { share, records, true_bytes: array_bytes + keys * key_bytes + records * value_bytes, estimated_bytes }
    }

    /// Looks ahead to where the estimate reaches the threshold, or the heap needs a new entry.
    fn look_ahead(&self, env: &Env) -> Size {
        let (forced, left) = (env.settings.write.forced, 1.0 - self.start);
        let last_share = left.min(forced.records.max(32.0) / self.rows.rows);
        let first_share = (self.threshold_bytes / 4.0 / (self.key_bytes + self.value_bytes)).max(32.0) / self.rows.rows;
        let (limit_bytes, mut before) = (self.threshold_bytes.min(forced.bytes), self.next);
        loop {
            let size = self.size((before.share * MEASURE_GROWTH).max(first_share).min(last_share));
            let (rise, needed) = (size.estimated_bytes - before.estimated_bytes, limit_bytes - before.estimated_bytes);
            // Steady growth crosses the threshold itself; a jump lands past it.
            if size.estimated_bytes >= limit_bytes && needed > 0.0 && rise < 0.1 * size.estimated_bytes {
                return Size {
                    estimated_bytes: limit_bytes,
                    ..self.size(before.share + (size.share - before.share) * needed / rise)
                };
            }
            if size.estimated_bytes >= limit_bytes
                || size.share >= last_share
                || size.true_bytes > self.next.true_bytes + env.heap_step_bytes()
            {
                return size;
            }
            before = size;
        }
    }

    fn hold(&self, size: Size, task: &mut TaskContext) -> Attempted {
        let reserved_bytes = size.true_bytes.min(task.consumer(self.consumer).granted_bytes as f64);
        let objects_per_byte = 3.0 * size.records / size.true_bytes.max(1.0);
        let rest = ("records past Spark's estimate", size.true_bytes - reserved_bytes, false);
        let mut parts = [("records as objects", reserved_bytes, true), rest];
        // The part that shrinks goes first, so that bytes changing sides are never counted twice.
        if task.holding_bytes(rest.0) as f64 > rest.1 {
            parts.reverse();
        }
        parts
            .into_iter()
            .try_for_each(|(what, bytes, tracked)| task.set_holding(what, bytes, bytes * objects_per_byte, tracked))
    }

    fn encode(&self, records: f64, env: &Env) -> Work {
        env.encode(records, records * self.value_bytes, self.serializer, self.codec)
    }

    fn sort(&self, size: Size, env: &Env) -> Work {
        match (self.kind, self.shuffle) {
            (Collecting::Records, Some(shuffle)) => env.merge(size.records, shuffle.partitions.into()).times(2.0),
            (Collecting::Records, None) => env.sort(size.records, false).times(3.0),
            _ => env.sort(self.distinct.keys_in(size.share), false).times(2.0),
        }
    }

    fn write_out(&mut self, memory_bytes: f64, why: SpillCause, task: &mut TaskContext) -> Attempted {
        let size = std::mem::take(&mut self.next);
        task.work(self.sort(size, task.env) + self.encode(size.records, task.env));
        let large_bytes = self.rows.large * self.rows.large_payload_bytes() * self.on_disk.large_share * size.share;
        task.spilled(self.name, memory_bytes, size.records * self.on_disk.of(1.0) + large_bytes, why)?;
        task.free_after_work(self.consumer, 0);
        (self.start, self.threshold_bytes) = (self.start + size.share, task.env.settings.write.initial_threshold_bytes);
        self.spilled_records += size.records;
        self.files += 1.0;
        self.hold(Size::default(), task)
    }

    fn fill(&mut self, task: &mut TaskContext) -> Attempted<f64> {
        let (size, forced) = (self.next, task.env.settings.write.forced);
        self.hold(size, task)?;
        self.peak_bytes = self.peak_bytes.max(size.estimated_bytes);
        if self.rows.rows < 1.0 || self.start + size.share >= 1.0 - 1e-12 {
            return Ok(NEVER);
        }
        if size.estimated_bytes >= self.threshold_bytes {
            self.threshold_bytes +=
                task.reserve(self.consumer, "reservation", (2.0 * size.estimated_bytes - self.threshold_bytes) as u64)?
                    as f64;
        }
        let is_forced =
            self.rows.rows * size.share >= forced.records * (1.0 - 1e-9) || size.estimated_bytes >= forced.bytes;
        if is_forced || size.estimated_bytes >= self.threshold_bytes {
            self.write_out(
                size.estimated_bytes,
                if is_forced { SpillCause::Threshold } else { SpillCause::Refused },
                task,
            )?;
            return Err(Stop::Wait);
        }
        self.next = self.look_ahead(task.env);
        Ok((self.start + self.next.share).min(1.0))
    }

    fn read_work(&self, env: &Env) -> Work {
        let records = self.spilled_records;
        let read = env
            .decode(records, records * self.value_bytes, self.serializer, self.codec)
            .disk(records * self.on_disk.of(1.0));
        read + env.merge(records + self.next.records, self.files + 1.0).times(3.0)
    }

    fn write_shuffle(&mut self, shuffle: &Shuffle, task: &mut TaskContext) -> Attempted {
        let (env, rows) = (task.env, &self.rows);
        let (records, bytes) = match shuffle.combines {
            true => [shuffle.rows.count, shuffle.rows.bytes(shuffle.on_disk)]
                .map(|all| all * rows.rows / rows.data.count.max(f64::MIN_POSITIVE))
                .into(),
            false => (rows.rows, rows.bytes(shuffle.on_disk)),
        };
        let blocks = Work::overhead(filled_partitions(shuffle, records) * env.profile.block_ns);
        task.work(self.sort(self.next, env) + self.read_work(env) + self.encode(records, env) + blocks);
        commit(records, bytes, task)
    }
}

impl Operator for Collection<'_> {
    fn work(&self, side: Side, env: &Env) -> Work {
        let (rows, objects) = (self.rows.rows, Work::cpu(self.rows.rows * env.profile.object_row_ns));
        match (side, self.kind) {
            (Side::Fill, Collecting::Records) => objects,
            (Side::Fill, _) => objects + env.lookups(rows, self.distinct.keys * (self.key_bytes + self.value_bytes)),
            _ => self.read_work(env),
        }
    }

    fn advance(&mut self, side: Side, task: &mut TaskContext) -> Attempted<f64> {
        if side == Side::Fill {
            return self.fill(task);
        }
        // The merge puts a key's spilled pieces together again.
        loop {
            let values = match self.walk.due(task.meter.progress) {
                Visit::Until(at) => return Ok(at),
                _ if self.files == 0.0 => return Ok(NEVER),
                Visit::Grows(group, share) => group.rows * share * self.start.min(1.0),
                Visit::Ends(_) => 0.0,
            };
            task.hold(
                "one key's values, read back from spills",
                values * (self.value_bytes + 2.0 * REFERENCE_BYTES),
                values,
            )?;
            self.walk.pass();
        }
    }

    fn finish(&mut self, side: Side, task: &mut TaskContext) -> Attempted {
        if side == Side::Drain {
            task.free_after_work(self.consumer, 0);
            task.drop_holdings();
            return Ok(());
        }
        task.meter.metrics.peak_execution_bytes += self.peak_bytes;
        let stream_bytes =
            task.env.codec_buffers(self.codec, false).0 + task.env.settings.write.file_buffer_bytes as f64;
        task.hold("spill file readers", self.files * stream_bytes, 0.0)?;
        if let Some(shuffle) = self.shuffle {
            return self.write_shuffle(shuffle, task);
        }
        if self.kind == Collecting::Records || self.files > 0.0 {
            task.work(self.sort(self.next, task.env));
        }
        task.consumer(self.consumer).spills_for_others = task.tungsten_mode() == Mode::OnHeap;
        Ok(())
    }

    /// A spill while it is being read comes after the metrics are reported, and is lost to them.
    fn spill(&mut self, _: ConsumerId, why: SpillCause, task: &mut TaskContext) -> Attempted {
        let metrics = task.meter.metrics;
        let reserved_bytes = task.consumer(self.consumer).granted_bytes as f64;
        self.write_out(reserved_bytes, why, task)?;
        task.meter.metrics = metrics;
        Ok(())
    }
}

//! The map side of a shuffle. Mirrors `BypassMergeSortShuffleWriter` and `UnsafeShuffleWriter`;
//! `SortShuffleWriter` is a collection. The bypass writer departs in opening its files at once.

use super::collection::Collection;
use super::sorter::{Records, Sorter, SorterKind};
use super::stream::WIDE_ROW_BYTES;
use super::{NEVER, Operator};
use crate::plan::{Collecting, Serializer, Shuffle, Side, TaskRows, Writer};
use crate::sim::Env;
use crate::sim::context::{Attempted, TaskContext, Work};
use crate::sim::memory::ConsumerId;
use crate::trace::SpillCause;
use crate::units::{KIB, MIB};

const LARGEST_PAGE_BYTES: u64 = 128 * MIB;
const SYSTEM_CALL_NS: f64 = 3000.0;

pub fn build<'p>(
    shuffle: &'p Shuffle,
    rows: TaskRows<'p>,
    stream_key: [u64; 2],
    task: &mut TaskContext,
) -> Box<dyn Operator + 'p> {
    match shuffle.writer {
        Writer::Bypass => Box::new(Bypass { shuffle, rows, native_bytes: 0.0 }),
        Writer::Serialized => Box::new(Serialized::new(shuffle, rows, task)),
        Writer::Sort => {
            let kind = if shuffle.combines { Collecting::Combined } else { Collecting::Records };
            Box::new(Collection::new(rows, kind, Some(shuffle), stream_key, task))
        }
    }
}

/// Counts a map task's output file.
pub fn commit(records: f64, bytes: f64, task: &mut TaskContext) -> Attempted {
    task.meter.metrics.shuffle_write_records += records;
    task.meter.metrics.shuffle_write_bytes += bytes;
    task.work(Work::overhead(2.0 * task.env.profile.file_ns).disk(bytes));
    task.store_file(bytes)
}

/// The partitions for which a task has any row.
pub fn filled_partitions(shuffle: &Shuffle, rows: f64) -> f64 {
    let partitions = f64::from(shuffle.partitions);
    -partitions * (-rows / partitions).exp_m1()
}

struct Bypass<'p> {
    shuffle: &'p Shuffle,
    rows: TaskRows<'p>,
    native_bytes: f64,
}

impl Bypass<'_> {
    fn files(&self) -> f64 {
        filled_partitions(self.shuffle, self.rows.rows)
    }
}

impl Operator for Bypass<'_> {
    fn work(&self, _: Side, env: &Env) -> Work {
        let bytes = self.rows.bytes(self.shuffle.on_disk);
        let write_calls = bytes / env.settings.write.file_buffer_bytes as f64;
        let files = Work::overhead(self.files() * env.profile.file_ns) + Work::cpu(write_calls * SYSTEM_CALL_NS);
        env.encode_rows(&self.rows, self.shuffle.serializer, env.settings.write.shuffle_codec) + files.disk(bytes)
    }

    fn advance(&mut self, _: Side, task: &mut TaskContext) -> Attempted<f64> {
        let write = &task.env.settings.write;
        let (codec_heap, codec_native) = task.env.codec_buffers(write.shuffle_codec, true);
        let serializer_bytes = match self.shuffle.serializer {
            Serializer::UnsafeRow => 12 * KIB,
            Serializer::Kryo => 40 * KIB,
            Serializer::Java => 2 * KIB,
        };
        let files = self.files();
        // A context's window is resident only as far as it has been written.
        let written_each = self.rows.bytes(self.rows.data.serialized(self.shuffle.serializer)) / files.max(1.0);
        self.native_bytes = files * codec_native.min(codec_native * 0.25 + written_each);
        task.change_native(0.0, self.native_bytes);
        task.hold(
            "the bypass writer's file buffers",
            files * (task.footprint(write.file_buffer_bytes as f64) + codec_heap + serializer_bytes as f64),
            0.0,
        )?;
        Ok(NEVER)
    }

    fn finish(&mut self, _: Side, task: &mut TaskContext) -> Attempted {
        task.drop_holdings();
        task.change_native(self.native_bytes, 0.0);
        let bytes = self.rows.bytes(self.shuffle.on_disk);
        commit(self.rows.rows, bytes, task)
    }
}

struct Serialized<'p> {
    shuffle: &'p Shuffle,
    rows: TaskRows<'p>,
    sorter: Sorter,
    opened: bool,
}

impl<'p> Serialized<'p> {
    fn new(shuffle: &'p Shuffle, rows: TaskRows<'p>, task: &mut TaskContext) -> Self {
        let settings = task.env.settings;
        let kind = SorterKind {
            name: "shuffle sorter",
            entry_bytes: 8,
            initial_entries: settings.write.initial_pointers,
            radix: settings.write.radix_sort,
            sorts: true,
            page_bytes: settings.layout.page_bytes.min(LARGEST_PAGE_BYTES),
            forced: settings.write.forced,
            codec: settings.write.shuffle_codec,
        };
        let records =
            Records::of(&rows, rows.data.serialized(shuffle.serializer).plus(4.0), shuffle.on_disk, kind.page_bytes);
        Self { shuffle, rows, sorter: Sorter::new(kind, records, task), opened: false }
    }
}

impl Operator for Serialized<'_> {
    fn work(&self, _: Side, env: &Env) -> Work {
        env.encode(self.rows.rows, 0.0, self.shuffle.serializer, env.settings.write.shuffle_codec)
            + env.copy(self.sorter.records.bytes())
    }

    fn advance(&mut self, _: Side, task: &mut TaskContext) -> Attempted<f64> {
        if !std::mem::replace(&mut self.opened, true) {
            let widest_bytes = self.sorter.records.widest_bytes;
            let grown_bytes = if widest_bytes >= WIDE_ROW_BYTES { 1.5 * widest_bytes } else { 0.0 };
            task.hold_array("the record buffer", grown_bytes.max(MIB as f64))?;
        }
        self.sorter.fill(task.meter.progress, task)
    }

    fn finish(&mut self, _: Side, task: &mut TaskContext) -> Attempted {
        let (env, sorter) = (task.env, &mut self.sorter);
        let bytes = self.rows.bytes(self.shuffle.on_disk);
        task.work(sorter.sort_work(env));
        if sorter.files > 0.0 {
            sorter.write_file(sorter.in_memory, 0, SpillCause::LastBatch, task)?;
            let write = &env.settings.write;
            let recompress = sorter.write_work(sorter.on_disk, env).times(2.0);
            let merge = if !write.fast_merge {
                recompress
            } else if !write.transfer_to {
                env.copy(2.0 * bytes)
            } else {
                Work::default()
            };
            task.work(merge.disk(bytes));
        } else {
            task.work(sorter.write_work(sorter.in_memory, env));
        }
        task.work(Work::cpu(
            sorter.files.max(1.0)
                * filled_partitions(self.shuffle, self.rows.rows / sorter.files.max(1.0))
                * env.profile.block_ns,
        ));
        task.meter.metrics.peak_execution_bytes += sorter.peak_bytes as f64;
        sorter.close(task)?;
        task.drop_holdings();
        commit(self.rows.rows, bytes, task)
    }

    fn spill(&mut self, _: ConsumerId, why: SpillCause, task: &mut TaskContext) -> Attempted {
        self.sorter.spill(why, task)
    }
}

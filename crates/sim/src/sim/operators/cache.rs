//! A cached partition. Mirrors `BlockManager.getOrElseUpdate` and `MemoryStore`'s unrolling. It
//! departs in taking every task to run where its block lies, as locality waits mostly achieve.

use super::{NEVER, Operator};
use crate::application::StorageLevel;
use crate::plan::{Codec, Serializer, Side, TaskRows};
use crate::sim::Env;
use crate::sim::context::{Attempted, TaskContext, Work};
use crate::sim::memory::{Block, Mode};
use crate::sim::outputs::{BlockPlace, Outputs};
use crate::trace::Event;

const UNROLL_GROWTH: f64 = 1.5;
const UNROLL_CHECK_ELEMENTS: f64 = 16.0;
const UNROLLING: &str = "a block being cached";

/// The block that a task reads; after a `coalesce`, the first of several.
fn block_of(outputs: &Outputs, id: usize, (index, tasks): (usize, usize)) -> usize {
    index * outputs.caches[id].blocks.len() / tasks
}

pub fn is_cached(outputs: &Outputs, id: usize, task: (usize, usize)) -> bool {
    outputs.caches[id].blocks[block_of(outputs, id, task)] != BlockPlace::Nowhere
}

pub struct Cache {
    block: Block,
    level: StorageLevel,
    /// Whether this task computes the block and may store it.
    stores: bool,
    place: BlockPlace,
    /// The share of the block between two checks of its size.
    check_share: f64,
    unrolling: bool,
    put: Work,
    get: Work,
}

impl Cache {
    pub fn new(
        rows: TaskRows,
        (id, level, rdd): (usize, StorageLevel, bool),
        row_bytes: Option<f64>,
        task_of: (usize, usize),
        task: &mut TaskContext,
    ) -> Self {
        let (env, data, cache) = (task.env, rows.data, &task.outputs.caches[id]);
        let as_objects = rdd && matches!(level, StorageLevel::MemoryOnly | StorageLevel::MemoryAndDisk);
        let (serializer, codec) = (
            env.settings.rdd_serializer,
            if env.settings.compress_cached_rdds { env.settings.write.codec } else { Codec::None },
        );
        let bytes = rows.bytes(match (rdd, as_objects) {
            (false, _) => data.columns(),
            (_, true) => data.objects().plus(4.0),
            (_, false) => data.in_spill(serializer, codec),
        });
        let bytes = row_bytes.map_or(bytes, |each| each * rows.rows);
        let (put, get) = match (rdd, as_objects) {
            (false, _) => (
                env.encode(rows.rows, bytes, Serializer::UnsafeRow, Codec::Lz4).garbage(3.0 * bytes),
                env.copy(bytes).garbage(bytes),
            ),
            (_, true) => (Work::cpu(rows.rows * env.profile.object_row_ns), Work::default()),
            (_, false) => (env.encode_rows(&rows, serializer, codec), env.decode_rows(&rows, serializer, codec)),
        };
        let partition = block_of(task.outputs, id, task_of);
        let mode = if level == StorageLevel::OffHeap { Mode::OffHeap } else { Mode::OnHeap };
        let objects = if as_objects { 3.0 * rows.rows } else { 0.0 };
        let stores = !cache.dropped && cache.blocks.len() == task_of.1;
        Self {
            block: Block {
                rdd: id,
                partition: partition as u32,
                mode,
                bytes: bytes as u64,
                objects: objects as u64,
                readers: 0,
            },
            level,
            stores,
            place: cache.blocks[partition],
            check_share: UNROLL_CHECK_ELEMENTS * if rdd { 1.0 } else { env.settings.sql.cache_batch_rows }
                / rows.rows.max(1.0),
            unrolling: stores && level != StorageLevel::DiskOnly,
            put: if stores { put } else { Work::default() },
            get: if cache.dropped { Work::default() } else { get },
        }
    }

    fn stop_unrolling(&mut self, task: &mut TaskContext) -> Attempted {
        if let Some((mode, bytes)) = task.memory().unroll.take() {
            task.executor.pools.release_storage(mode, bytes);
        }
        self.unrolling = false;
        task.hold(UNROLLING, 0.0, 0.0)
    }

    fn unroll(&mut self, task: &mut TaskContext) -> Attempted<f64> {
        let (Block { mode, rdd, .. }, progress) = (self.block, task.meter.progress);
        let (total_bytes, reserved_bytes) =
            (self.block.bytes as f64, task.memory().unroll.map_or(0, |unroll| unroll.1));
        let wanted_bytes = ((total_bytes * progress * UNROLL_GROWTH) as u64)
            .max(task.env.settings.unroll_bytes)
            .max(reserved_bytes + 1);
        let granted = task.executor.pools.acquire_storage(mode, rdd, wanted_bytes - reserved_bytes);
        task.settle_evictions();
        if !granted {
            return self.stop_unrolling(task).map(|()| NEVER);
        }
        task.memory().unroll = Some((mode, wanted_bytes));
        if mode == Mode::OnHeap {
            task.set_holding(UNROLLING, total_bytes * progress, self.block.objects as f64 * progress, true)?;
        }
        let at = (wanted_bytes as f64 / total_bytes / self.check_share).ceil() * self.check_share;
        Ok(if at < 1.0 { at } else { NEVER })
    }

    /// Tries to keep the whole block in this executor's memory.
    fn put_in_memory(&mut self, task: &mut TaskContext) -> Attempted<bool> {
        let stored = task.executor.pools.put(self.block);
        task.settle_evictions();
        if stored {
            task.executor.account_block(&self.block, true);
            self.set_place(BlockPlace::Memory(task.executor.id), task);
            task.check_heap("a cached block")?;
        }
        Ok(stored)
    }

    fn set_place(&mut self, place: BlockPlace, task: &mut TaskContext) {
        self.place = place;
        task.outputs.caches[self.block.rdd].blocks[self.block.partition as usize] = place;
    }

    fn store(&mut self, task: &mut TaskContext) -> Attempted {
        let (unrolled, bytes) = (self.unrolling, self.block.bytes);
        self.stop_unrolling(task)?;
        let cache = &mut task.outputs.caches[self.block.rdd];
        cache.uses_disk = !matches!(self.level, StorageLevel::MemoryOnly | StorageLevel::MemoryOnlySer);
        // Another attempt of the task may have stored it meanwhile.
        if !self.stores || cache.dropped || cache.blocks[self.block.partition as usize] != BlockPlace::Nowhere {
            return Ok(());
        }
        let uses_disk = cache.uses_disk;
        let in_memory = unrolled && self.put_in_memory(task)?;
        if !in_memory && uses_disk {
            task.work(task.env.copy(bytes as f64).disk(bytes as f64));
            task.store_file(bytes as f64)?;
            self.set_place(BlockPlace::Disk(task.executor.id), task);
        }
        task.tell(|_| Event::Cached { bytes, in_memory });
        Ok(())
    }
}

impl Operator for Cache {
    fn work(&self, side: Side, env: &Env) -> Work {
        let bytes = self.block.bytes as f64;
        match (side, self.place) {
            (Side::Fill, _) => self.put,
            (_, BlockPlace::Disk(_)) => self.get + env.copy(bytes).garbage(bytes).disk(bytes),
            _ => self.get,
        }
    }

    fn advance(&mut self, side: Side, task: &mut TaskContext) -> Attempted<f64> {
        if side == Side::Fill {
            return if self.unrolling { self.unroll(task) } else { Ok(NEVER) };
        }
        let Block { rdd, partition, .. } = self.block;
        // A block read from disk goes back into memory if there is room now.
        let place = task.outputs.caches[rdd].blocks[partition as usize];
        if place == BlockPlace::Disk(task.executor.id) && self.unrolling && self.put_in_memory(task)? {
            task.store_file(-(self.block.bytes as f64))?;
        }
        if let Some(block) = task.executor.pools.touch(rdd, partition) {
            block.readers += 1;
            task.memory().pinned.push((rdd, partition));
        }
        Ok(NEVER)
    }

    fn finish(&mut self, side: Side, task: &mut TaskContext) -> Attempted {
        if side == Side::Fill {
            return self.store(task);
        }
        task.executor.unpin(task.slot);
        Ok(())
    }
}

//! The execution and storage pools. Mirrors `UnifiedMemoryManager`, `ExecutionMemoryPool`,
//! `StorageMemoryPool` and `MemoryStore`'s eviction, to the byte. It departs in one way: a request
//! that would sleep returns `None`, and is made again when `notified` is set.

use crate::trace::Pools;
use smallvec::SmallVec;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    OnHeap,
    OffHeap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    pub rdd: usize,
    pub partition: u32,
    pub mode: Mode,
    pub bytes: u64,
    pub objects: u64,
    pub readers: u32,
}

#[derive(Debug)]
struct Pool {
    max_bytes: u64,
    region_bytes: u64,
    sizes: Pools,
    /// The active tasks, with what each holds.
    tasks: SmallVec<[(u32, u64); 4]>,
}

#[derive(Debug)]
pub struct UnifiedMemory {
    pools: [Pool; 2],
    /// Least recently used first.
    blocks: Vec<Block>,
    /// For the caller to write out or forget.
    pub evicted: Vec<Block>,
    pub notified: bool,
}

impl Pool {
    fn new((max_bytes, region_bytes): (u64, u64)) -> Self {
        let sizes = Pools {
            execution_pool_bytes: max_bytes - region_bytes,
            storage_pool_bytes: region_bytes,
            ..Pools::default()
        };
        Self { max_bytes, region_bytes, sizes, tasks: SmallVec::new() }
    }

    fn execution_free(&self) -> u64 {
        self.sizes.execution_pool_bytes - self.sizes.execution_used_bytes
    }

    fn storage_free(&self) -> u64 {
        self.sizes.storage_pool_bytes - self.sizes.storage_used_bytes
    }
}

impl UnifiedMemory {
    /// Each mode's pool and its protected storage region.
    pub fn new(on_heap: (u64, u64), off_heap: (u64, u64)) -> Self {
        Self {
            pools: [Pool::new(on_heap), Pool::new(off_heap)],
            blocks: Vec::new(),
            evicted: Vec::new(),
            notified: false,
        }
    }

    pub fn sizes(&self, mode: Mode) -> Pools {
        self.pools[mode as usize].sizes
    }

    pub fn active_tasks(&self, mode: Mode) -> u64 {
        self.pools[mode as usize].tasks.len().max(1) as u64
    }

    /// The most that one task may hold just now: 1/N.
    pub fn cap_bytes(&self, mode: Mode) -> u64 {
        let pool = &self.pools[mode as usize];
        (pool.max_bytes - pool.sizes.storage_used_bytes.min(pool.region_bytes)) / self.active_tasks(mode)
    }

    /// What a task may wait for: 1/2N.
    pub fn floor_bytes(&self, mode: Mode) -> u64 {
        self.sizes(mode).execution_pool_bytes / (2 * self.active_tasks(mode))
    }

    pub fn acquire_execution(&mut self, mode: Mode, task: u32, bytes: u64) -> Option<u64> {
        let pool = &mut self.pools[mode as usize];
        let place = pool.tasks.iter().position(|entry| entry.0 == task).unwrap_or_else(|| {
            pool.tasks.push((task, 0));
            self.notified = true;
            pool.tasks.len() - 1
        });
        let missing_bytes = bytes.saturating_sub(pool.execution_free());
        if missing_bytes > 0 {
            self.shrink_storage(mode, missing_bytes);
        }
        let (cap_bytes, floor_bytes) = (self.cap_bytes(mode), self.floor_bytes(mode));
        let pool = &mut self.pools[mode as usize];
        let held_bytes = pool.tasks[place].1;
        let grant = bytes.min(cap_bytes.saturating_sub(held_bytes)).min(pool.execution_free());
        if grant < bytes && held_bytes + grant < floor_bytes {
            return None;
        }
        pool.tasks[place].1 += grant;
        pool.sizes.execution_used_bytes += grant;
        assert!(
            pool.sizes.execution_used_bytes + pool.sizes.storage_used_bytes <= pool.max_bytes,
            "grants exceed the pool"
        );
        Some(grant)
    }

    fn shrink_storage(&mut self, mode: Mode, wanted_bytes: u64) {
        let pool = &self.pools[mode as usize];
        let free_bytes = pool.storage_free();
        let bytes = wanted_bytes.min(free_bytes.max(pool.sizes.storage_pool_bytes.saturating_sub(pool.region_bytes)));
        let moved_bytes = bytes.min(free_bytes) + self.evict(mode, None, bytes.saturating_sub(free_bytes));
        let sizes = &mut self.pools[mode as usize].sizes;
        sizes.storage_pool_bytes -= moved_bytes;
        sizes.execution_pool_bytes += moved_bytes;
    }

    /// Releases up to `bytes`, and gives what the task had of them.
    pub fn release_execution(&mut self, mode: Mode, task: u32, bytes: u64) -> u64 {
        let pool = &mut self.pools[mode as usize];
        let Some(place) = pool.tasks.iter().position(|entry| entry.0 == task) else {
            return 0;
        };
        let bytes = bytes.min(pool.tasks[place].1);
        pool.tasks[place].1 -= bytes;
        pool.sizes.execution_used_bytes -= bytes;
        if pool.tasks[place].1 == 0 {
            pool.tasks.swap_remove(place);
        }
        self.notified = true;
        bytes
    }

    /// Evicts whole blocks to free `bytes`, or nothing if they would not be enough.
    fn evict(&mut self, mode: Mode, spared_rdd: Option<usize>, bytes: u64) -> u64 {
        let evictable = |block: &Block| block.mode == mode && block.readers == 0 && Some(block.rdd) != spared_rdd;
        if bytes == 0
            || self.blocks.iter().filter(|block| evictable(block)).map(|block| block.bytes).sum::<u64>() < bytes
        {
            return 0;
        }
        let mut freed_bytes = 0;
        self.evicted.extend(self.blocks.extract_if(.., |block| {
            let goes = freed_bytes < bytes && evictable(block);
            freed_bytes += if goes { block.bytes } else { 0 };
            goes
        }));
        self.release_storage(mode, freed_bytes);
        freed_bytes
    }

    pub fn acquire_storage(&mut self, mode: Mode, rdd: usize, bytes: u64) -> bool {
        let pool = &mut self.pools[mode as usize];
        if bytes > pool.max_bytes - pool.sizes.execution_used_bytes {
            return false;
        }
        let borrowed_bytes = pool.execution_free().min(bytes.saturating_sub(pool.storage_free()));
        pool.sizes.execution_pool_bytes -= borrowed_bytes;
        pool.sizes.storage_pool_bytes += borrowed_bytes;
        let missing_bytes = bytes.saturating_sub(pool.storage_free());
        self.evict(mode, Some(rdd), missing_bytes);
        let pool = &mut self.pools[mode as usize];
        let fits = bytes <= pool.storage_free();
        pool.sizes.storage_used_bytes += if fits { bytes } else { 0 };
        fits
    }

    pub fn release_storage(&mut self, mode: Mode, bytes: u64) {
        self.pools[mode as usize].sizes.storage_used_bytes -= bytes;
    }

    pub fn put(&mut self, block: Block) -> bool {
        let stored = self.acquire_storage(block.mode, block.rdd, block.bytes);
        self.blocks.extend(stored.then_some(block));
        stored
    }

    /// Makes the block the most recently used.
    pub fn touch(&mut self, rdd: usize, partition: u32) -> Option<&mut Block> {
        let place = self.blocks.iter().position(|block| (block.rdd, block.partition) == (rdd, partition))?;
        self.blocks[place..].rotate_left(1);
        self.blocks.last_mut()
    }

    pub fn remove(&mut self, which: impl Fn(&Block) -> bool) -> Vec<Block> {
        let removed: Vec<Block> = self.blocks.extract_if(.., |block| which(block)).collect();
        removed.iter().for_each(|block| self.release_storage(block.mode, block.bytes));
        removed
    }
}

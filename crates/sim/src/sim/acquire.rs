//! A task's requests to the pools. Mirrors `TaskMemoryManager` and `MemoryConsumer`. It departs in
//! form only: where Spark spills a victim inside the call, this returns `Stop::Wait`, and the
//! operator asks again when the spill is written, with the partial grant still held.

use super::context::{Attempted, Stop, TaskContext};
use super::fault::{Fault, Reach};
use super::memory::{Consumer, ConsumerId, Mode};
use crate::application::Manager;
use crate::conf::SparkVersion;
use crate::result::{FailureKind, Limit};
use crate::trace::{Event, SpillCause};
use crate::units::format_bytes;

/// A request that nothing more can be spilled for.
#[derive(Clone, Copy, Debug)]
pub struct Refused {
    pub asked_bytes: u64,
    pub got_bytes: u64,
}

pub type Answer = Result<u64, Refused>;

impl TaskContext<'_> {
    pub fn tungsten_mode(&self) -> Mode {
        self.env.tungsten_mode()
    }

    pub fn new_consumer(&mut self, name: &'static str, mode: Mode) -> ConsumerId {
        let (owner, consumers) = (self.owner, &mut self.executor.slots[self.slot].consumers);
        consumers.push(Consumer {
            name,
            owner,
            mode,
            granted_bytes: 0,
            allocated_bytes: 0,
            pages: 0,
            spills_for_itself: false,
            spills_for_others: false,
        });
        ConsumerId(consumers.len() - 1)
    }

    pub fn consumer(&mut self, id: ConsumerId) -> &mut Consumer {
        &mut self.memory().consumers[id.0]
    }

    /// `acquireExecutionMemory`: the grant, short only if nothing is left to spill.
    pub fn reserve(&mut self, id: ConsumerId, purpose: &'static str, bytes: u64) -> Attempted<u64> {
        if !self.memory().freeing.is_empty() {
            return Err(Stop::Wait);
        }
        let (consumer, mode, task) = (self.consumer(id).name, self.consumer(id).mode, self.slot as u32);
        let credit = self.memory().credit.take_if(|credit| credit.0 == mode);
        let mut got_bytes = credit.map_or(0, |credit| credit.1);
        if got_bytes > bytes {
            got_bytes -= self.executor.pools.release_execution(mode, task, got_bytes - bytes);
        } else if got_bytes < bytes {
            let grant = self.executor.pools.acquire_execution(mode, task, bytes - got_bytes);
            self.settle_evictions();
            got_bytes += grant.unwrap_or(0);
            if grant.is_none() {
                self.keep_credit(mode, got_bytes);
                self.memory().blocked = true;
                self.executor.has_sleepers = true;
                self.tell(|executor| Event::Blocked {
                    consumer,
                    asked_bytes: bytes,
                    floor_bytes: executor.pools.floor_bytes(mode),
                });
                return Err(Stop::Wait);
            }
        }
        let victim = if got_bytes < bytes { self.memory().victim(id, bytes - got_bytes) } else { None };
        match victim {
            Some(_) => self.keep_credit(mode, got_bytes),
            None => self.consumer(id).granted_bytes += got_bytes,
        }
        self.tell(|executor| Event::Granted {
            consumer,
            purpose,
            asked_bytes: bytes,
            granted_bytes: got_bytes,
            cap_bytes: executor.pools.cap_bytes(mode),
            active_tasks: executor.pools.active_tasks(mode) as u32,
        });
        self.meter.victim =
            victim.map(|victim| (victim, if victim == id { SpillCause::Refused } else { SpillCause::ForAnother }));
        if victim.is_some() { Err(Stop::Wait) } else { Ok(got_bytes) }
    }

    fn keep_credit(&mut self, mode: Mode, bytes: u64) {
        self.return_credit();
        self.memory().credit = (bytes > 0).then_some((mode, bytes));
    }

    /// Gives back a partial grant that the operator did not ask for again.
    pub fn return_credit(&mut self) {
        if let Some((mode, bytes)) = self.memory().credit.take() {
            self.executor.pools.release_execution(mode, self.slot as u32, bytes);
        }
    }

    pub fn unreserve(&mut self, id: ConsumerId, bytes: u64) {
        let mode = self.consumer(id).mode;
        self.consumer(id).granted_bytes -= bytes;
        self.executor.pools.release_execution(mode, self.slot as u32, bytes);
    }

    /// A page of the usual size, or a smaller one if the record fits it.
    pub fn page(&mut self, id: ConsumerId, page_bytes: u64, record_bytes: u64) -> Attempted<Answer> {
        let answer = self.allocate(id, "page", page_bytes.max(record_bytes), record_bytes)?;
        self.consumer(id).pages += u32::from(answer.is_ok());
        Ok(answer)
    }

    pub fn array(&mut self, id: ConsumerId, purpose: &'static str, bytes: u64) -> Attempted<Answer> {
        self.allocate(id, purpose, bytes, bytes)
    }

    fn allocation_bytes(&self, mode: Mode, bytes: u64) -> u64 {
        if mode == Mode::OnHeap && bytes > 0 { self.executor.heap.footprint(bytes as f64) } else { bytes }
    }

    fn allocate(&mut self, id: ConsumerId, purpose: &'static str, bytes: u64, least_bytes: u64) -> Attempted<Answer> {
        let mode = self.consumer(id).mode;
        loop {
            let got_bytes = self.reserve(id, purpose, bytes)?;
            if got_bytes < least_bytes {
                if got_bytes > 0 {
                    self.unreserve(id, got_bytes);
                }
                return Ok(Err(Refused { asked_bytes: least_bytes, got_bytes }));
            }
            let allocated_bytes = self.allocation_bytes(mode, got_bytes);
            // On YARN even a caught OutOfMemoryError runs `kill %p`.
            let survives = self.env.application.cluster.manager != Manager::Yarn;
            if mode == Mode::OnHeap && !self.executor.heap.fits(allocated_bytes) && survives {
                self.consumer(id).granted_bytes -= got_bytes;
                self.memory().dead_bytes += got_bytes;
                self.peaks.reach(
                    Limit::Heap,
                    self.executor.heap.usable_bytes,
                    self.executor.heap.usable_bytes,
                    Some(self.executor.id),
                );
                self.tell(|_| Event::AllocationFailed { bytes: got_bytes });
                continue;
            }
            self.consumer(id).allocated_bytes += allocated_bytes;
            self.executor.change_allocation(self.slot, mode, 0, allocated_bytes);
            self.check_heap("a page or array that the pool had granted")?;
            return Ok(Ok(got_bytes));
        }
    }

    /// Unlike pages, arrays are seldom of a size that is asked for again, so they become garbage.
    pub fn free(&mut self, id: ConsumerId, array_bytes: u64) {
        let allocated_bytes = self.release(id, array_bytes);
        self.executor.heap.dropped_bytes +=
            if self.consumer(id).mode == Mode::OnHeap { allocated_bytes as f64 } else { 0.0 };
    }

    pub fn free_page(&mut self, id: ConsumerId, bytes: u64) {
        self.consumer(id).pages -= 1;
        self.release(id, bytes);
    }

    fn release(&mut self, id: ConsumerId, bytes: u64) -> u64 {
        let mode = self.consumer(id).mode;
        let allocated_bytes = self.allocation_bytes(mode, bytes).min(self.consumer(id).allocated_bytes);
        self.consumer(id).allocated_bytes -= allocated_bytes;
        self.executor.change_allocation(self.slot, mode, allocated_bytes, 0);
        self.unreserve(id, bytes);
        allocated_bytes
    }

    /// Frees all but one page or array of `kept_bytes`, once the work owed is done.
    pub fn free_after_work(&mut self, id: ConsumerId, kept_bytes: u64) {
        let mode = self.consumer(id).mode;
        let kept_allocation = self.allocation_bytes(mode, kept_bytes).min(self.consumer(id).allocated_bytes);
        let consumer = self.consumer(id);
        let freed = (mode, consumer.granted_bytes - kept_bytes, consumer.allocated_bytes - kept_allocation);
        (consumer.granted_bytes, consumer.allocated_bytes, consumer.pages) = (kept_bytes, kept_allocation, 0);
        (consumer.spills_for_itself, consumer.spills_for_others) = (false, false);
        if freed.1 > 0 {
            self.memory().freeing.push(freed);
        }
    }

    /// Notes how near its cap the task is with memory that it could not have done without. That its
    /// neighbours have ended is luck, so the cap is the one that it has beside them.
    pub fn note_need(&mut self, id: ConsumerId, more_bytes: u64) {
        let mode = self.consumer(id).mode;
        let bytes = self.memory().unspillable_bytes(mode) + more_bytes;
        let (pools, crowd) = (&self.executor.pools, u64::from(self.meter.crowd));
        let cap_bytes = pools.cap_bytes(mode) * pools.active_tasks(mode) / pools.active_tasks(mode).max(crowd);
        self.peaks.reach(Limit::Execution, bytes, cap_bytes, Some(self.executor.id));
    }

    /// `throwOom`.
    pub fn unable_to_acquire(&mut self, id: ConsumerId, refused: Refused) -> Stop {
        let name = if self.env.settings.version >= SparkVersion(3, 4) { "[UNABLE_TO_ACQUIRE_MEMORY] " } else { "" };
        let Refused { asked_bytes, got_bytes } = refused;
        let message = format!(
            "org.apache.spark.memory.SparkOutOfMemoryError: {name}Unable to acquire {asked_bytes} bytes of memory, got {got_bytes}."
        );
        self.execution_oom(id, refused, message)
    }

    pub fn execution_oom(&mut self, id: ConsumerId, refused: Refused, message: String) -> Stop {
        let (name, mode) = (self.consumer(id).name, self.consumer(id).mode);
        self.note_need(id, refused.asked_bytes);
        let pools = &self.executor.pools;
        let cause = format!(
            "The {name} needed another {}, and had nothing to spill. With {} running, a task's share of execution memory was at most {}.",
            format_bytes(refused.asked_bytes),
            crate::words::plural(pools.active_tasks(mode), "task"),
            format_bytes(pools.cap_bytes(mode))
        );
        let pool_bytes = pools.sizes(mode).execution_pool_bytes + pools.sizes(mode).storage_pool_bytes;
        Stop::Fail(
            Fault::new(FailureKind::ExecutionOom, Reach::Task, message, cause)
                .ledger(pool_bytes, self.executor.pool_holders(mode)),
        )
    }
}

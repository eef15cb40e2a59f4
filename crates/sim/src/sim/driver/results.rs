//! The driver's heap: map statuses, results and broadcasts. Mirrors `TaskResultGetter`,
//! `SparkPlan.executeCollect` and `BroadcastExchangeExec`. It departs in fetching one result at a time.

use super::Driver;
use crate::application::Collected;
use crate::plan::{Output, Rows};
use crate::result::{FailureKind, Limit};
use crate::sim::Env;
use crate::sim::executor::holder;
use crate::sim::fault::{Fault, HEAP_SPACE, Reach};
use crate::sim::memory::Heap;
use crate::sim::operators::RelationSize;
use crate::sim::outputs::BlockPlace;
use crate::trace::DriverHolding::{self, Arriving, Broadcasts, Gaps, MapStatuses, Relation, Results, UserObjects};
use crate::trace::{DriverChange, DriverMoment, DriverSnapshot};
use crate::units::{format_bytes, format_count};

/// Accumulator updates and metrics, which every result carries.
const EMPTY_RESULT_BYTES: f64 = 2000.0;
/// An `UnsafeRow` with its array's header, or a `Row` with its array and boxed key.
const ROW_OBJECT_BYTES: f64 = 60.0;
const MOST_LONG_KEY_ROWS: f64 = 512e6;
const MOST_OTHER_KEY_ROWS: f64 = 357_913_941.0;

pub struct DriverMemory {
    pub heap: Heap,
    held_bytes: [u64; DriverHolding::ALL.len()],
    /// Each broadcast is built on a thread of its own: until when, and what it holds beside its outcome.
    builds: Vec<(f64, f64)>,
}

impl DriverMemory {
    pub fn new(env: &Env) -> Self {
        let cluster = &env.application.cluster;
        Self {
            heap: Heap::new(env.settings.layout.driver, env.profile.idle_driver_bytes, 1, cluster.java(), env.profile),
            held_bytes: Default::default(),
            builds: Vec::new(),
        }
    }

    pub fn held(&self, what: DriverHolding) -> f64 {
        self.held_bytes[what as usize] as f64
    }
}

impl Driver<'_> {
    pub(super) fn fail_driver(&mut self, stage: usize, mut fault: Fault) {
        fault.failure.stage = Some(self.plan.stages[stage].origin.id);
        self.tell_of_driver(stage, DriverChange::Failed { failure: fault.failure.kind });
        self.abort(fault);
    }

    fn driver_heap(&self) -> &Heap {
        self.executors.first().filter(|_| self.env.is_local()).map_or(&self.memory.heap, |executor| &executor.heap)
    }

    /// Nothing is told after a failure, which would hide the memory that it met.
    pub(super) fn tell_of_driver(&mut self, stage: usize, change: DriverChange) {
        if self.observer.watches_driver() && self.failure.is_none() {
            let memory = DriverSnapshot {
                live_heap_bytes: self.driver_heap().live_bytes,
                held_bytes: self.memory.held_bytes,
                result_bytes: self.stages[stage].result_bytes as u64,
            };
            let time_s = crate::engine::to_seconds(self.now());
            let stage = self.plan.stages[stage].origin.shown_id;
            self.observer.driver_moment(DriverMoment { time_s, stage, change, memory });
        }
    }

    /// Sets what the driver holds under this name, and ends the job if its heap runs over.
    pub(super) fn hold(&mut self, stage: usize, what: DriverHolding, bytes: f64) {
        let (before, bytes, env) = (self.memory.held(what) as u64, bytes.min(1e15) as u64, self.env);
        self.memory.held_bytes[what as usize] = bytes;
        if env.is_local() {
            self.executors[0].set_shared(what.label(), 0, bytes);
        } else {
            self.memory.heap.change_pages(before, bytes);
        }
        // Map statuses only pile up, so they say nothing of this stage.
        let own_bytes = self.memory.held_bytes.iter().sum::<u64>() - self.memory.held_bytes[MapStatuses as usize];
        let peak_bytes = &mut self.stages[stage].peak_bytes[Limit::DriverHeap as usize];
        *peak_bytes = own_bytes.max(*peak_bytes);
        if bytes != before {
            let change = if bytes > before { DriverChange::Grew { what } } else { DriverChange::Shrank { what } };
            self.tell_of_driver(stage, change);
        }
        let heap = self.driver_heap();
        if heap.fits(0) || bytes <= before || self.failure.is_some() {
            return;
        }
        let holders = if env.is_local() {
            self.executors[0].heap_holders(env)
        } else {
            let own = DriverHolding::ALL
                .map(|what| holder("driver", what.label(), self.memory.held_bytes[what as usize], false))
                .into_iter();
            own.chain([holder("Spark itself", "", env.profile.idle_driver_bytes as u64, false)]).collect()
        };
        let message = match self.plan.stages[stage].output {
            Output::Broadcast(_) => {
                "org.apache.spark.SparkException: Not enough memory to build and broadcast the table to all worker nodes. As a workaround, you can either disable broadcast by setting spark.sql.autoBroadcastJoinThreshold to -1 or increase the spark driver memory by setting spark.driver.memory to a higher value."
            }
            _ => HEAP_SPACE,
        };
        let heap_bytes = heap.jvm.heap_bytes;
        let cause = format!(
            "The driver's heap of {} was full when room was needed for {}.",
            format_bytes(heap_bytes),
            if what == DriverHolding::Gaps { "a large array" } else { what.label() }
        );
        self.fail_driver(
            stage,
            *Fault::new(FailureKind::DriverOom, Reach::Task, message.into(), cause).ledger(heap_bytes, holders),
        );
    }

    fn hold_more(&mut self, stage: usize, what: DriverHolding, bytes: f64) {
        self.hold(stage, what, (self.memory.held(what) + bytes).max(0.0));
    }

    /// Other stages' results stay, since their jobs run beside this one's.
    fn hold_results(&mut self, stage: usize, bytes: f64) {
        let bytes = bytes.min(1e15).round();
        let before_bytes = std::mem::replace(&mut self.stages[stage].held_result_bytes, bytes);
        self.hold_more(stage, Results, bytes - before_bytes);
    }

    pub(super) fn take_task_results(&mut self, stage: usize, bytes: f64, count: f64) {
        if self.plan.stages[stage].writes_a_shuffle() {
            return;
        }
        self.hold(stage, UserObjects, self.env.application.code.driver_heap_bytes as f64);
        let run = &mut self.stages[stage];
        run.result_bytes += count * (bytes + EMPTY_RESULT_BYTES);
        let (total_bytes, tasks) = (run.result_bytes as u64, run.finished_tasks.round() as u64);
        run.peak_bytes[Limit::ResultSize as usize] = total_bytes;
        if let Some(limit_bytes) = self.env.settings.max_result_bytes {
            self.peaks.reach(Limit::ResultSize, total_bytes, limit_bytes, None);
            self.peaks.credit(&mut run.peak_bytes);
            if total_bytes > limit_bytes {
                let (total, limit) = (format_bytes(total_bytes), format_bytes(limit_bytes));
                let message = format!(
                    "org.apache.spark.SparkException: Job aborted due to stage failure: Total size of serialized results of {tasks} tasks ({total}) is bigger than spark.driver.maxResultSize ({limit})"
                );
                let cause = format!(
                    "The results of {} passed the driver's limit of {limit} (spark.driver.maxResultSize).",
                    crate::words::plural(tasks, "task")
                );
                let holders = vec![holder("driver", Results.label(), total_bytes, false)];
                return self.fail_driver(
                    stage,
                    *Fault::new(FailureKind::ResultTooLarge, Reach::Task, message, cause).ledger(limit_bytes, holders),
                );
            }
        }
        if bytes > 0.0 {
            // The fetched block and the `DirectTaskResult` are held while the value is read.
            let bytes = bytes * self.plan.stages[stage].memory_factor;
            let kept_bytes = self.memory.heap.result_footprint(bytes, self.env.settings.version);
            // Arrow batches go on to Python as they come, unless one before them is still missing.
            let waiting = match self.plan.stages[stage].output {
                Output::Collect { to: Collected::Pandas, .. } => f64::from(self.env.settings.total_cores - 1),
                _ => f64::INFINITY,
            };
            let held_bytes = self.stages[stage].held_result_bytes;
            let arrived = (count - 1.0).min(waiting - held_bytes / kept_bytes).max(0.0) + 1.0;
            self.hold_results(stage, held_bytes + arrived * kept_bytes);
            self.hold(stage, Arriving, bytes + kept_bytes);
            self.hold(stage, Arriving, 0.0);
            if waiting.is_finite() {
                self.hold_results(stage, self.stages[stage].held_result_bytes.min(waiting * kept_bytes));
            }
        }
    }

    pub(super) fn take_stage_result(&mut self, stage: usize) {
        let (profile, first) = (self.env.profile, self.stages[stage].attempts == 1);
        match &self.plan.stages[stage].output {
            Output::Shuffle(shuffle) if first => {
                self.hold_more(
                    stage,
                    MapStatuses,
                    shuffle.status_bytes(self.env.settings.write.highly_compressed_above) as f64,
                );
            }
            Output::Shuffle(_) | Output::Discard => {}
            &Output::Unpersist(caches) => self.unpersist(|cache| cache < caches),
            Output::Collect { to: Collected::Pandas, .. } => self.hold_results(stage, 0.0),
            Output::Collect { rows, rdd, to } => {
                let factor = self.plan.stages[stage].memory_factor;
                // SQL decodes every row, and then converts each to a `Row`.
                let internal_bytes =
                    if *rdd { 0.0 } else { factor * rows.bytes(rows.unsafe_row().plus(ROW_OBJECT_BYTES)) };
                self.hold(stage, DriverHolding::Rows, internal_bytes);
                self.hold_results(stage, 0.0);
                // Python's rows are pickled and sent one batch at a time.
                let converted = if *to == Collected::Rows { factor } else { 0.0 };
                let bytes = internal_bytes + converted * rows.bytes(rows.objects().plus(if *rdd { 4.0 } else { 24.0 }));
                self.hold(stage, DriverHolding::Rows, bytes);
                self.hold(stage, DriverHolding::Rows, 0.0);
                self.stages[stage].driver_s = (rows.count * 2.0 * profile.object_row_ns
                    + bytes * (profile.read_byte_ns + profile.gc_survivor_ns))
                    / 1e9;
            }
            Output::Broadcast(rows) => {
                self.build_broadcast(stage, rows);
                self.await_broadcasts(self.plan.jobs.partition_point(|job| job.stages.end <= stage));
            }
        }
    }

    fn build_broadcast(&mut self, stage: usize, rows: &Rows) {
        let (size, profile) = (RelationSize::of(rows, self.env), self.env.profile);
        let factor = self.plan.stages[stage].memory_factor;
        let (most_rows, most_bytes) = (
            if size.long_key { MOST_LONG_KEY_ROWS } else { MOST_OTHER_KEY_ROWS },
            self.env.settings.sql.max_broadcast_bytes,
        );
        let refuse = |message: String| {
            let cause = format!(
                "The table has {} rows and would take {} once built.",
                format_count(rows.count as u64),
                format_bytes(size.built_bytes as u64)
            );
            Fault::new(
                FailureKind::BroadcastTooLarge,
                Reach::Task,
                format!("org.apache.spark.SparkException: {message}"),
                cause,
            )
            .ledger(most_bytes, vec![holder("driver", "the table once built", size.built_bytes as u64, false)])
        };
        if rows.count >= most_rows {
            return self.fail_driver(
                stage,
                *refuse(format!("Cannot broadcast the table over {most_rows:.0} rows: {:.0} rows.", rows.count)),
            );
        }
        let now_s = crate::engine::to_seconds(self.now());
        self.memory.builds.retain(|(until_s, _)| *until_s > now_s);
        let others_bytes: f64 = self.memory.builds.iter().map(|(_, bytes)| bytes).sum();
        let working_bytes = size.building_bytes * factor + self.stages[stage].held_result_bytes;
        self.hold(stage, Relation, size.building_bytes * factor + others_bytes);
        if self.memory.heap.is_unmovable(size.array_bytes) {
            self.memory.heap.note_array(size.array_bytes);
            self.hold(stage, Gaps, size.array_bytes * factor * profile.array_gap_share);
            self.hold(stage, Gaps, 0.0);
        }
        self.hold_results(stage, 0.0);
        if size.built_bytes >= most_bytes as f64 {
            let (most, built) = (format_bytes(most_bytes), format_bytes(size.built_bytes as u64));
            return self.fail_driver(
                stage,
                *refuse(format!("Cannot broadcast the table that is larger than {most}: {built}.")),
            );
        }
        self.hold(stage, Relation, 0.0);
        self.stages[stage].broadcast_bytes = (size.built_bytes + size.pieces_bytes) * factor;
        self.hold_more(stage, Broadcasts, self.stages[stage].broadcast_bytes);
        let work_ns = rows.count * (profile.hash_row_ns + profile.cache_miss_ns)
            + size.built_bytes * (profile.read_byte_ns + profile.write_byte_ns);
        self.stages[stage].driver_s = work_ns / 1e9;
        self.memory.builds.push((now_s + work_ns / 1e9, (working_bytes - self.stages[stage].broadcast_bytes).max(0.0)));
    }

    /// What `ContextCleaner` frees once nothing refers to a job's plan any more.
    pub(super) fn clean_up_after(&mut self, job: usize) {
        let job = &self.plan.jobs[job];
        if self.jobs_left == 0 {
            return;
        }
        let bytes: f64 = self.stages[job.stages.clone()].iter().map(|run| run.broadcast_bytes).sum();
        self.hold_more(job.stage, Broadcasts, -bytes);
        self.cluster.to_clean.retain(|&id| {
            self.executors[id].forget_stages(&job.stages);
            self.executors[id].has_stages()
        });
        if !job.drops.is_empty() {
            self.unpersist(|cache| job.drops.contains(&cache));
        }
    }

    fn unpersist(&mut self, is_dropped: impl Fn(usize) -> bool) {
        for (_, cache) in self.outputs.caches.iter_mut().enumerate().filter(|(id, _)| is_dropped(*id)) {
            cache.dropped = true;
            cache.blocks.fill(BlockPlace::Nowhere);
        }
        for executor in &mut self.executors {
            for block in executor.pools.remove(|block| is_dropped(block.rdd)) {
                executor.account_block(&block, false);
            }
            executor.heap.shrink();
        }
    }
}

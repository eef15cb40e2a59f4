//! How a run ended, from the many deaths that its log may hold.

use super::{Cause, Death, Deaths, EventLog, LoggedJob, PlanNode, SqlMetric, Stage, Task};
use crate::death::{Launch, ends_the_jvm, of_driver_exit};
use crate::expressions::plain;
use shufflesim_model::FailureKind::{self, DirectOom, DriverOom, FetchFailed, HeapOom};

/// A sample this near the cap on direct memory leaves no room for the next buffer.
const FULL_DIRECT_SHARE: f64 = 0.85;
/// A JVM that collects for longer than it works is short of heap.
const THRASHING_GC_SHARE: f64 = 0.5;
/// Less is enough where a sample also shows the heap nearly full.
const FULL_HEAP_GC_SHARE: f64 = 0.3;
const FULL_HEAP_SHARE: f64 = 0.9;
/// Less may be a JVM that is still growing its heap.
const LEAST_THRASHING_MS: u64 = 10_000;
/// A large result is fetched in less, even over a slow link.
pub(crate) const LEAST_HANG_MS: i64 = 10_000;

impl EventLog {
    /// What ended the run: a failure after which no job was started and finished.
    pub fn failure(&self) -> Option<Death> {
        let ending = self.last_failure().or_else(|| self.abrupt_end())?;
        let is_shutdown = (ending.cause, ending.alternative) == (Cause::Requested, Some(Cause::Unknown));
        let mut death = self.root_of(ending);
        let master = self.property("spark.master").unwrap_or_default();
        (death.cause, death.alternative) = match (death.cause, death.alternative) {
            // In local mode a task's OOM makes the JVM exit.
            (Cause::Requested, _) if is_shutdown && (master == "local" || master.starts_with("local[")) => {
                (Cause::Likely(HeapOom), Some(Cause::Unknown))
            }
            (Cause::Requested, _) if is_shutdown => (Cause::Unknown, None),
            // Spark gives up when kills follow a task from executor to executor, which chance does not do.
            (Cause::Killed, Some(memory)) => (memory, Some(Cause::Killed)),
            // Exit code 52 follows any `OutOfMemoryError`, so where its text is lost, the samples tell which.
            (heap, Some(direct @ Cause::Likely(DirectOom))) if self.was_direct_memory_full() => (direct, Some(heap)),
            causes => causes,
        };
        let is_symptom =
            death.cause.is_unexplained() || matches!(death.cause, Cause::Requested | Cause::Stated(FetchFailed));
        if matches!(death.cause, Cause::Unknown | Cause::Killed)
            && (self.hung_on_a_result() || self.hung_on_a_broadcast())
        {
            (death.cause, death.alternative) = (Cause::Likely(DriverOom), Some(death.cause));
        } else if is_symptom && self.final_gc_share().is_some() {
            (death.cause, death.alternative) = (Cause::Likely(HeapOom), Some(death.cause));
        }
        Some(death)
    }

    fn last_failure(&self) -> Option<Death> {
        let succeeded = |job: &&LoggedJob| job.end_ms.is_some() && job.failure.is_none();
        let recovered_ms = self.jobs.values().filter(succeeded).map(|job| job.start_ms).max();
        let is_final = |death: &&Death| recovered_ms.is_none_or(|ms| death.time_ms > ms);
        let of_jobs = self.jobs.values().filter_map(|job| job.failure.as_ref());
        let of_queries = self.queries.values().filter_map(|query| query.failure.as_ref());
        // Without a failed job, only the driver can have thrown a query's error.
        let on_driver = of_queries.filter(is_final).map(|death| Death {
            cause: match death.cause {
                Cause::Stated(HeapOom) => Cause::Stated(DriverOom),
                Cause::Likely(HeapOom) => Cause::Likely(DriverOom),
                other => other,
            },
            ..death.clone()
        });
        let mut deaths: Vec<Death> = of_jobs.filter(is_final).cloned().collect();
        if deaths.iter().all(|death| death.cause == Cause::Requested) {
            deaths.splice(..0, on_driver);
        }
        deaths.iter().find(|death| death.cause != Cause::Requested).or(deaths.first()).cloned()
    }

    /// An application that the cluster stopped, or whose driver exited with an error.
    fn abrupt_end(&self) -> Option<Death> {
        let ((cause, alternative), message) = match self.exit_code.filter(|&code| code != 0) {
            Some(code) => (of_driver_exit(code), format!("The driver exited with code {code}.")),
            None if self.ended && self.is_unfinished() => {
                ((Cause::Unknown, None), "The application ended while a job or a query was running.".into())
            }
            None => return None,
        };
        Some(Death { cause, alternative, message, frame: None, time_ms: self.last_ms, stage: None })
    }

    /// A job's last words are often a consequence, such as a fetch from an executor that had died.
    fn root_of(&self, ending: Death) -> Death {
        let open = self.jobs.values().filter(|job| job.end_ms.is_none_or(|ms| ms >= ending.time_ms));
        let since_ms = open.map(|job| job.start_ms).min().unwrap_or(i64::MAX);
        let commonest = |tells: &dyn Fn(&Death) -> bool| {
            let during = self.task_deaths.values().filter(|deaths| deaths.last.time_ms >= since_ms);
            let Deaths { last, clearest, .. } =
                during.filter(|deaths| tells(&deaths.clearest)).max_by_key(|deaths| deaths.count)?;
            Some(last.through(clearest))
        };
        let is_told_memory = |death: &Death| death.cause.is_memory() && !matches!(death.cause, Cause::Likely(_));
        let is_loss = |death: &Death| {
            death.cause.is_memory() || matches!(death.cause, Cause::Preempted | Cause::NodeLost | Cause::Killed)
        };
        let root = match ending.cause {
            Cause::Requested => commonest(&is_loss),
            Cause::Likely(_) | Cause::Killed => commonest(&is_told_memory).map(|root| Death {
                // An error that its executor survived does not rule out what the exit points to.
                alternative: match ends_the_jvm(root.cause) {
                    true => ending.through(&root).alternative,
                    false => ending.causes().find(|cause| cause.is_memory() && cause.kind() != root.cause.kind()),
                },
                ..root
            }),
            cause if cause.is_unexplained() || cause == Cause::Stated(FetchFailed) => {
                // An executor can die between tasks, and take its shuffle files with it.
                let idle = || {
                    let mut lost = self.lost_executors().filter(|death| death.time_ms >= since_ms && is_loss(death));
                    lost.next().filter(|_| cause == Cause::Stated(FetchFailed)).map(|root| ending.through(root))
                };
                commonest(&is_loss).or_else(idle)
            }
            // Tasks throw all sorts of errors while their executor dies.
            Cause::UserCode => {
                let root = commonest(&|death| ends_the_jvm(death.cause)).filter(|root| root.stage == ending.stage);
                root.map(|root| Death { alternative: Some(root.cause), ..ending.clone() })
            }
            // An exit code's own error, or the frames that the job's message lacks.
            cause => {
                let tells = |death: &Death| match ending.alternative {
                    Some(_) => death.alternative.is_none() && ends_the_jvm(death.cause),
                    None => death.cause == cause && ending.frame.is_none() && death.frame.is_some(),
                };
                commonest(&tells).map(|root| ending.through(&root))
            }
        };
        root.unwrap_or(ending)
    }

    /// The ends of executors, without those that were stopped because the application was over.
    pub fn lost_executors(&self) -> impl Iterator<Item = &Death> {
        let lost = self.executors.values().filter(|executor| !executor.was_stopped_at_the_end);
        lost.filter_map(|executor| executor.removed.as_ref())
    }

    /// The share of their time that the last stage's tasks spent in GC, if the heap was thrashing.
    pub fn final_gc_share(&self) -> Option<f64> {
        let is_timed = |task: &&Task| task.measured && task.run_ms > 0;
        let end_ms = |task: &Task| task.launch_ms + i64::from(task.duration_ms);
        // A stream's next batch reads its input unhindered, before it comes to the state that fills the heap.
        let ends_in_a_batch = self.jobs.values().next_back().is_some_and(|job| job.batch.is_some());
        let has_state = ends_in_a_batch && self.stages.values().any(Stage::has_state);
        let telling = self.stages.values().filter(|stage| !has_state || stage.has_state());
        let last = telling.max_by_key(|stage| stage.tasks.iter().filter(is_timed).map(end_ms).max())?;
        let total =
            |ms: fn(&Task) -> u32| last.tasks.iter().filter(is_timed).map(|task| u64::from(ms(task))).sum::<u64>();
        let (gc_ms, run_ms) = (total(|task| task.gc_ms), total(|task| task.run_ms));
        let share = (gc_ms as f64 / run_ms as f64).min(1.0);
        let is_full = is_near(self.peak_heap_bytes, Launch::of(self).heap_bytes, FULL_HEAP_SHARE);
        let least_share = if is_full { FULL_HEAP_GC_SHARE } else { THRASHING_GC_SHARE };
        (gc_ms >= LEAST_THRASHING_MS && share >= least_share).then_some(share)
    }

    /// `TaskResultGetter` catches only what is not fatal. So an OOM as it reads a result fails no task, and the
    /// job waits until somebody stops it.
    fn hung_on_a_result(&self) -> bool {
        let last_start_ms = self.jobs.values().next_back().map_or(0, |job| job.start_ms);
        self.awaited_result_since_ms.is_some_and(|ms| (last_start_ms..self.last_ms - LEAST_HANG_MS).contains(&ms))
    }

    /// `TaskMemoryManager.allocatePage` tries again after an OOM, so a driver without room for a broadcast's
    /// relation can go on trying until it is stopped.
    fn hung_on_a_broadcast(&self) -> bool {
        let plan = self.open_query.and_then(|id| self.queries.get(&id)?.plan.as_ref());
        let Some(job) = self.jobs.values().next_back() else { return false };
        let is_unbuilt = |node: &PlanNode| {
            let size = node.accumulator(SqlMetric::DataBytes);
            plain(&node.name) == "BroadcastExchange" && size.is_some_and(|id| !self.driver_metrics.contains_key(&id))
        };
        let last_stage = job.stages.iter().max().and_then(|id| self.stages.get(id));
        job.end_ms.is_some_and(|ms| self.last_ms - ms >= LEAST_HANG_MS)
            && last_stage.is_some_and(|stage| stage.succeeded && !stage.wrote_a_shuffle())
            && plan.into_iter().flat_map(PlanNode::and_all_below).any(is_unbuilt)
    }

    fn was_direct_memory_full(&self) -> bool {
        is_near(self.peak_direct_bytes, Launch::of(self).direct_limit_bytes, FULL_DIRECT_SHARE)
    }

    /// Whether this can be what the death was.
    pub fn can_be(&self, death: &Death, kind: FailureKind) -> bool {
        death.causes().any(|cause| cause.kind() == Some(kind))
    }
}

fn is_near(peak_bytes: Option<u64>, limit_bytes: Option<u64>, share: f64) -> bool {
    peak_bytes.zip(limit_bytes).is_some_and(|(peak, limit)| peak as f64 >= share * limit as f64)
}

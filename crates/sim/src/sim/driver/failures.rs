//! What follows a fault: retries, lost executors, lost map output, and giving up. Mirrors
//! `TaskSetManager`, `DAGScheduler`, `HeartbeatReceiver` and YARN's `ContainersMonitorImpl`. It
//! departs in not knowing which peers a running fetch has finished with, which is drawn.

use super::stages::StageState;
use super::{Driver, DriverEvent, Handle};
use crate::draws::Draws;
use crate::engine::{Time, from_seconds, to_seconds};
use crate::result::{Failure, FailureKind, Limit};
use crate::sim::fault::{Fault, Reach, executor_lost};
use crate::sim::task::RunningTask;
use crate::trace::{self, TaskEnd};
use crate::units::format_seconds;

const RESUBMIT_S: f64 = 0.2;
const ABORTED: &str = "org.apache.spark.SparkException: Job aborted due to stage failure";

impl Driver<'_> {
    /// Says where and when the fault met this task.
    fn locate(&self, failure: &mut Failure, task: &RunningTask) {
        failure.time_s = to_seconds(self.now());
        (failure.stage, failure.task, failure.executor) =
            (Some(task.id.stage), Some(task.id.index), Some(task.executor as u32));
        failure.key = task.chain.heaviest_key().map(|key| key.0);
    }

    fn remember(&mut self, failure: &Failure) {
        if self.failure.is_none() && self.retried.iter().all(|earlier| earlier.kind != failure.kind) {
            self.retried.push(failure.clone());
        }
    }

    pub(super) fn fail(&mut self, handle: Handle, mut fault: Fault) {
        let task = self.tasks[handle.place as usize].1.as_ref().expect("the task is running");
        if fault.reach == Reach::Executor {
            return self.lose_executor(task.executor, fault, Some(handle));
        }
        if fault.failure.stage.is_none() {
            self.locate(&mut fault.failure, task);
        }
        let lost_output = matches!(fault.reach, Reach::Stage { .. });
        let (task, _) = self
            .retire(handle, TaskEnd::Failed(if lost_output { FailureKind::FetchFailed } else { fault.failure.kind }));
        self.stages[task.stage].failed_tasks += 1;
        match fault.reach {
            Reach::Stage { shuffle, source } => self.fail_stage(&task, shuffle, source, &fault),
            _ => self.retry_task(&task, &fault),
        }
        self.remember(&fault.failure);
    }

    fn is_current(&self, task: &RunningTask) -> bool {
        let run = &self.stages[task.stage];
        run.is_running() && run.attempts == task.stage_attempt
    }

    fn retry_task(&mut self, task: &RunningTask, fault: &Fault) {
        if !self.is_current(task) {
            return;
        }
        let (stage, index, attempt) = (task.stage, task.id.index, task.stage_attempt - 1);
        let state = &mut self.stages[stage].tasks[task.nth as usize];
        state.failures += 1;
        let failures = state.failures;
        if failures < self.env.settings.scheduler.task_failures {
            self.stages[stage].pending.push_front((task.nth, None));
            return self.make_runnable(stage);
        }
        let (mut fault, stage) = (fault.clone(), task.id.shown_stage);
        fault.failure.message[0] = format!(
            "{ABORTED}: Task {index} in stage {stage}.{attempt} failed {failures} times, most recent failure: Lost task {index}.{} in stage {stage}.{attempt} (TID {}) (executor {}): {}",
            failures - 1,
            task.number,
            task.executor,
            fault.failure.message[0]
        );
        self.abort(fault);
    }

    fn fail_stage(&mut self, task: &RunningTask, shuffle: usize, source: Option<u32>, fault: &Fault) {
        if !self.is_current(task) {
            return;
        }
        let stage = task.stage;
        let run = &mut self.stages[stage];
        (run.state, run.failed_attempts) = (StageState::Starting, run.failed_attempts + 1);
        run.drop_waiting_tasks();
        let most = self.env.settings.scheduler.stage_attempts;
        if run.failed_attempts >= most {
            let mut fault = fault.clone();
            fault.failure.message[0] = format!(
                "{ABORTED}: Stage {} has failed the maximum allowable number of times: {most}. Most recent failure reason: {}",
                task.id.shown_stage, fault.failure.message[0]
            );
            return self.abort(fault);
        }
        // A peer that could not be fetched from loses all its output, even if it is alive.
        if let Some(source) = source.filter(|&source| self.outputs.stages[shuffle].on_executor(source) > 0) {
            self.outputs.last_loss = Some(Box::new(fault.clone()));
            self.unregister_outputs(source);
        }
        self.after_seconds(RESUBMIT_S, DriverEvent::Resubmit(stage as u32));
    }

    fn unregister_outputs(&mut self, executor: u32) {
        self.executors[executor as usize].map_outputs = 0;
        for stage in self.shuffle_stages().collect::<Vec<_>>() {
            let lost = self.outputs.stages[stage].unregister(executor);
            if !lost.is_empty() && self.stages[stage].is_running() {
                self.stages[stage].pending.extend(lost.into_iter().map(|task| (task, None)));
                self.make_runnable(stage);
            }
        }
    }

    /// `culprit` is the task that ran into the limit; otherwise the one that holds most is blamed.
    fn lose_executor(&mut self, id: usize, mut fault: Fault, culprit: Option<Handle>) {
        let (executor, kind) = (&self.executors[id], fault.failure.kind);
        let mut slots: Vec<(u64, Handle)> =
            (executor.running.iter().zip(&executor.slots).zip(&executor.resident.python_workers))
                .filter_map(|((place, memory), python_bytes)| {
                    Some((memory.held_bytes + memory.fetch_buffer_bytes + python_bytes, self.handle_of((*place)?)))
                })
                .collect();
        slots.sort_by_key(|&(bytes, handle)| std::cmp::Reverse((bytes, Some(handle) == culprit)));
        (fault.failure.time_s, fault.failure.executor) = (to_seconds(self.now()), Some(id as u32));
        if let Some(task) = slots.first().and_then(|slot| self.tasks[slot.1.place as usize].1.as_ref()) {
            self.locate(&mut fault.failure, task);
        }
        self.tell(id, None, trace::Event::ExecutorLost { failure: kind });
        self.remove_executor(id);
        self.cluster.lost += 1;
        let tasks: Vec<RunningTask> =
            slots.into_iter().map(|(_, handle)| self.retire(handle, TaskEnd::Failed(kind)).0).collect();
        for task in &tasks {
            self.stages[task.stage].failed_tasks += 1;
            self.retry_task(task, &fault);
        }
        if !self.env.settings.fetch.service {
            let refused_s = self.env.settings.fetch.retries * self.env.settings.fetch.retry_wait_s;
            self.fail_fetches_from(id, refused_s, &fault, "Failed to connect to");
            self.outputs.last_loss = Some(Box::new(fault.clone()));
            self.unregister_outputs(id as u32);
        }
        // YARN does not hold its own memory kills against the application.
        self.cluster.failed += u32::from(kind != FailureKind::ContainerKilled || self.env.is_strict());
        let most = self.env.settings.scheduler.executor_failures;
        if self.cluster.failed >= most || self.env.is_local() {
            let mut fault = fault.clone();
            if !self.env.is_local() {
                fault.failure.message.insert(0, format!("Max number of executor failures ({most}) reached"));
            }
            self.abort(fault);
        }
        self.remember(&fault.failure);
        self.request_executors(self.executors[id].kind);
    }

    /// Fails, after this long, the tasks that still need blocks from an executor.
    fn fail_fetches_from(&mut self, id: usize, delay_s: f64, cause: &Fault, words: &str) {
        let (node, host_local) = (self.executors[id].node, self.env.settings.fetch.host_local);
        for handle in
            self.handles(|task| task.executor != id && task.doomed.is_none() && !task.meter.fetching_from.is_empty())
        {
            let task = self.tasks[handle.place as usize].1.as_mut().expect("the task is running");
            let needed = task
                .meter
                .fetching_from
                .iter()
                .find(|&&shuffle| self.outputs.stages[shuffle].on_executor(id as u32) > 0);
            let read_share = (task.chain.last_progress + task.meter.progress) / 2.0;
            let unread = Draws::new(self.env.seed, &[4, task.number, id as u64]).uniform() > read_share;
            if let Some(&shuffle) =
                needed.filter(|_| unread && !(host_local && self.executors[task.executor].node == node))
            {
                let message = format!("org.apache.spark.shuffle.FetchFailedException: {words} executor {id}");
                task.doomed = Some(Fault::after_loss(Some(cause), shuffle, Some(id as u32), message));
                self.after_seconds(delay_s, DriverEvent::FailFetch(handle));
            }
        }
    }

    pub(super) fn fail_fetch(&mut self, handle: Handle) {
        if let Some(fault) = self.task(handle).and_then(|task| task.doomed.take()) {
            self.fail(handle, *fault);
        }
    }

    /// Stops an executor for a full collection, of which `new_ns` is not already being waited out.
    pub(super) fn pause(&mut self, id: usize, pause_ns: f64, new_ns: f64) {
        let (now, settings, pause_s) = (self.now(), self.env.settings, pause_ns / 1e9);
        self.executors[id].paused_until = now.saturating_add(pause_ns as Time);
        for &place in self.executors[id].running.iter().flatten() {
            self.tasks[place as usize].1.as_mut().expect("the task is running").meter.metrics.gc_ns += new_ns;
        }
        // The last heartbeat went some time before, and the driver looks only now and then.
        let (scheduler, mut draws) = (&settings.scheduler, Draws::new(self.env.seed, &[5, id as u64, now]));
        let noticed_s = scheduler.heartbeat_timeout_s - draws.uniform() * scheduler.heartbeat_s
            + draws.uniform() * scheduler.heartbeat_check_s;
        if pause_s > noticed_s && !self.env.is_local() {
            self.after_seconds(noticed_s, DriverEvent::HeartbeatTimeout(id as u32));
        }
        let fetch = &settings.fetch;
        let patience_s = (fetch.retries + 1.0) * fetch.timeout_s + fetch.retries * fetch.retry_wait_s;
        if pause_s > patience_s && !fetch.service {
            let cause = format!(
                "Executor {id} paused for {} in a full garbage collection, which is longer than other executors wait and retry for its shuffle blocks.",
                format_seconds(pause_s)
            );
            let executor = &self.executors[id];
            let fault = Fault::new(
                FailureKind::FetchFailed,
                Reach::Task,
                "Connection has been quiet while there are outstanding requests".into(),
                cause,
            );
            self.fail_fetches_from(
                id,
                patience_s,
                &fault.ledger(executor.heap.jvm.heap_bytes, executor.heap_holders(self.env)),
                "Timed out waiting for",
            );
        }
    }

    pub(super) fn time_out(&mut self, id: usize) {
        let executor = &self.executors[id];
        if executor.ended.is_none() {
            let timeout_s = self.env.settings.scheduler.heartbeat_timeout_s;
            let message =
                executor_lost(id as u32, &format!("Executor heartbeat timed out after {:.0} ms", timeout_s * 1e3));
            let cause = format!(
                "The heap was so full that a garbage collection took longer than spark.network.timeout, {}.",
                format_seconds(timeout_s)
            );
            let fault = Fault::new(FailureKind::HeartbeatTimeout, Reach::Executor, message, cause)
                .ledger(executor.heap.jvm.heap_bytes, executor.heap_holders(self.env));
            self.lose_executor(id, *fault, None);
        }
    }

    /// Measures the container, and gives whether it was killed on the spot.
    pub(super) fn check_container(&mut self, id: usize) -> bool {
        let (now, executor) = (self.queue.now(), &mut self.executors[id]);
        let used_bytes = executor.resident.measure(&executor.heap, self.env.profile);
        // The touched heap only grows, so it says nothing of this stage.
        self.peaks.note(Limit::Container, executor.resident.beside_heap_bytes());
        if self.kinds[executor.kind].container_limit_bytes().is_none_or(|limit_bytes| used_bytes <= limit_bytes)
            || executor.poll_due
        {
            return false;
        }
        if self.env.is_strict() {
            self.poll(id);
            return true;
        }
        // Polls that find the container within its limit change nothing, so only this one is run.
        executor.poll_due = true;
        let interval = from_seconds(self.env.application.cluster.poll_interval_s).max(1);
        let phase = (Draws::new(self.env.seed, &[6, executor.node as u64]).uniform() * interval as f64) as Time;
        self.queue.after(interval - now.saturating_add(phase) % interval, DriverEvent::Poll(id as u32));
        false
    }

    pub(super) fn poll(&mut self, id: usize) {
        let executor = &mut self.executors[id];
        executor.poll_due = false;
        let used_bytes = executor.resident.measure(&executor.heap, self.env.profile);
        if executor.ended.is_none()
            && self.kinds[executor.kind].container_limit_bytes().is_some_and(|limit_bytes| used_bytes > limit_bytes)
        {
            let fault = Fault::container_killed(executor, &self.kinds[executor.kind]);
            self.lose_executor(id, *fault, None);
        }
    }
}

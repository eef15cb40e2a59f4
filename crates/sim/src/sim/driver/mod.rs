//! The event loop and the state that it moves: stages, executors, nodes and running tasks.

mod allocation;
mod broadcast_wait;
mod cluster;
mod failures;
mod left_out;
mod locality;
mod offers;
mod prefetch;
mod replay;
mod results;
mod running;
mod sampling;
mod stages;
mod summary;

use super::bounds::{check_task, too_many_events};
use super::executor::Executor;
use super::fault::Fault;
use super::headroom::Peaks;
use super::kinds::StageSlots;
use super::outputs::{CachedData, Outputs, StageOutput};
use super::task::RunningTask;
use super::{Env, SimError};
use crate::engine::{EventQueue, Time, from_seconds};
use crate::plan::Plan;
use crate::result::{Failure, RunResult};
use crate::trace::Observer;
use cluster::{ClusterState, Resource};
use left_out::LeftOutQueries;
use replay::{Replay, Replayed};
use results::DriverMemory;
use sampling::Sampling;
use stages::{JobState, StageRun};
use std::collections::BTreeSet;

/// The limit on events is checked once in this many.
const PATIENCE_EVENTS: u64 = 1 << 16;

/// A running task: its place among the tasks, and a stamp that tells it from the place's last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Handle {
    place: u32,
    stamp: u32,
}

#[derive(Clone, Copy, Debug)]
enum DriverEvent {
    StartJob(u32),
    EndJob(u32),
    StartStage(u32),
    /// A failed stage attempt's back-off is over.
    Resubmit(u32),
    Resume(Handle),
    /// The next user of a node's resource is done, unless the stamp is stale.
    Shared {
        node: u32,
        resource: Resource,
        stamp: u32,
    },
    SlotFree {
        executor: u32,
        slot: u32,
    },
    ExecutorUp {
        kind: u32,
        node: u32,
    },
    Poll(u32),
    HeartbeatTimeout(u32),
    /// A job stops waiting for its broadcasts, unless more than this many are done.
    BroadcastTimeout {
        job: u32,
        done: u32,
    },
    FailFetch(Handle),
    Speculate(Handle),
    /// A slot is done with its replayed tasks.
    Replayed(u32),
    /// Tasks may have waited long enough for the executors that have their blocks.
    Offer,
    Allocate(u32),
    Idle(u32),
}

pub struct Driver<'p> {
    /// The first of `kinds`, which is the job's own.
    env: &'p Env<'p>,
    kinds: &'p [Env<'p>],
    plan: &'p Plan,
    observer: &'p mut dyn Observer,
    queue: EventQueue<DriverEvent>,
    cluster: ClusterState,
    sampling: Sampling,
    executors: Vec<Executor>,
    tasks: Vec<(u32, Option<RunningTask<'p>>)>,
    free_places: Vec<u32>,
    launched: u64,
    replays: Vec<Replay>,
    replayed: Vec<Replayed>,
    left_out: LeftOutQueries,
    stages: Vec<StageRun>,
    /// Stages with tasks to hand out, in FIFO order.
    runnable: Vec<usize>,
    jobs: Vec<JobState>,
    running_jobs: BTreeSet<usize>,
    jobs_left: usize,
    outputs: Outputs,
    memory: DriverMemory,
    peaks: Peaks,
    retried: Vec<Failure>,
    failure: Option<Failure>,
    longest_pause_ns: f64,
    notes: Vec<String>,
}

impl<'p> Driver<'p> {
    pub fn new(kinds: &'p [Env<'p>], plan: &'p Plan, observer: &'p mut dyn Observer) -> Self {
        let (env, cached) = (&kinds[0], |&partitions: &u32| CachedData::new(partitions as usize));
        let (sampling, profiles) = (Sampling::of(kinds, plan), env.application.resource_profiles());
        let run = |stage| StageRun::new(stage, sampling, StageSlots::of(stage, kinds, &profiles));
        let stages: Vec<StageRun> = plan.stages.iter().map(run).collect();
        let outputs = stages.iter().map(|run| StageOutput::new(run.task_count, sampling.weight)).collect();
        Self {
            sampling,
            env,
            kinds,
            plan,
            observer,
            queue: EventQueue::default(),
            cluster: ClusterState::default(),
            executors: Vec::new(),
            tasks: Vec::new(),
            free_places: Vec::new(),
            launched: 0,
            replays: Vec::new(),
            replayed: Vec::new(),
            left_out: LeftOutQueries::new(env),
            stages,
            runnable: Vec::new(),
            jobs: vec![JobState::default(); plan.jobs.len()],
            running_jobs: BTreeSet::new(),
            jobs_left: plan.jobs.len(),
            outputs: Outputs {
                stages: outputs,
                caches: plan.cache_partitions.iter().map(cached).collect(),
                ..Outputs::default()
            },
            memory: DriverMemory::new(env),
            peaks: Peaks::default(),
            retried: Vec::new(),
            failure: None,
            longest_pause_ns: 0.0,
            notes: plan.notes.clone(),
        }
    }

    fn now(&self) -> Time {
        self.queue.now()
    }

    fn env_of(&self, executor: usize) -> &'p Env<'p> {
        &self.kinds[self.executors[executor].kind]
    }

    fn after_seconds(&mut self, seconds: f64, event: DriverEvent) {
        self.queue.after(from_seconds(seconds), event);
    }

    /// The driver's own work, which a faster CPU shortens.
    fn after_work(&mut self, seconds: f64, event: DriverEvent) {
        self.after_seconds(seconds / self.env.profile.cpu_speed, event);
    }

    pub fn run(mut self) -> Result<RunResult, SimError> {
        self.start_cluster();
        if !self.stages.is_empty() {
            self.tell_of_driver(0, crate::trace::DriverChange::Started);
        }
        self.start_first_jobs();
        let mut events = 0;
        while self.jobs_left > 0 && self.failure.is_none() {
            let event = self.queue.pop().expect("an unfinished job always has an event coming");
            events += 1;
            if events % PATIENCE_EVENTS == 0 || self.now() == Time::MAX {
                self.check_limits(events).map_err(SimError::TooLarge)?;
            }
            self.prefetch_from(event);
            self.handle(event);
        }
        self.kill_tasks(|_| true);
        Ok(self.summarize())
    }

    /// Counts what the running tasks still need too, so that a run far past a limit ends early.
    fn check_limits(&self, events: u64) -> Result<(), String> {
        if self.now() == Time::MAX {
            return Err("the job would run for more than 500 years, which is the simulator's limit; check the sizes of the data and the times given for it".into());
        }
        let mut foreseen = events as f64;
        for task in self.tasks.iter().filter_map(|entry| entry.1.as_ref()) {
            let (done, whole) = task.chain.steps_in_phase(task.meter.progress);
            check_task(task.id, whole)?;
            foreseen += whole - done;
        }
        if foreseen > self.env.application.most_events as f64 {
            return Err(too_many_events(
                self.env.application.most_events,
                "its tasks spill or retry too often; give each task more memory, or scale the data down",
            ));
        }
        Ok(())
    }

    fn handle(&mut self, event: DriverEvent) {
        match event {
            DriverEvent::StartJob(job) => self.start_job(job as usize),
            DriverEvent::EndJob(job) => self.end_job(job as usize),
            DriverEvent::StartStage(stage) => self.start_stage(stage as usize),
            DriverEvent::Resubmit(stage) => self.resubmit(stage as usize),
            DriverEvent::Resume(handle) => self.resume(handle),
            DriverEvent::Shared { node, resource, stamp } => self.finish_shared(node as usize, resource, stamp),
            DriverEvent::SlotFree { executor, slot } => self.free_slot(executor, slot),
            DriverEvent::ExecutorUp { kind, node } => self.register_executor(kind as usize, node as usize),
            DriverEvent::Poll(executor) => self.poll(executor as usize),
            DriverEvent::HeartbeatTimeout(executor) => self.time_out(executor as usize),
            DriverEvent::BroadcastTimeout { job, done } => self.time_out_broadcast(job as usize, done),
            DriverEvent::FailFetch(handle) => self.fail_fetch(handle),
            DriverEvent::Speculate(handle) => self.speculate(handle),
            DriverEvent::Replayed(replay) => self.end_replay(replay as usize),
            DriverEvent::Offer => self.hand_out_tasks(),
            DriverEvent::Allocate(kind) => self.allocate(kind as usize),
            DriverEvent::Idle(executor) => self.release_if_idle(executor as usize),
        }
    }

    fn task(&mut self, handle: Handle) -> Option<&mut RunningTask<'p>> {
        let (stamp, task) = &mut self.tasks[handle.place as usize];
        task.as_mut().filter(|_| *stamp == handle.stamp)
    }

    fn handle_of(&self, place: u32) -> Handle {
        Handle { place, stamp: self.tasks[place as usize].0 }
    }

    fn handles(&self, which: impl Fn(&RunningTask) -> bool) -> Vec<Handle> {
        let places = (0..).zip(&self.tasks).filter(|(_, entry)| entry.1.as_ref().is_some_and(&which));
        places.map(|(place, entry)| Handle { place, stamp: entry.0 }).collect()
    }

    /// Ends the application, unless something already has.
    fn abort(&mut self, fault: Fault) {
        let time_s = crate::engine::to_seconds(self.now());
        self.failure.get_or_insert(Failure { time_s, ..fault.failure });
    }
}

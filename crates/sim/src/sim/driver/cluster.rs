//! Nodes and the executors on them. Mirrors the cluster manager's placement. It departs in having the first
//! executors ready when the first job starts, and in giving each kind of executor all of the nodes' memory.

use super::{Driver, DriverEvent, Handle};
use crate::engine::{SharedResource, Time, to_seconds};
use crate::sim::bounds::MOST_TASK_SLOTS;
use crate::sim::executor::Executor;
use crate::sim::outputs::BlockPlace;
use crate::trace::{self, Moment};
use crate::units::format_bytes;
use std::collections::VecDeque;

#[derive(Clone, Copy, Debug)]
pub enum Resource {
    Cpu,
    Disk,
    Network,
}

pub struct WorkerNode {
    pub resources: [SharedResource<Handle>; 3],
    pub tasks: u32,
    /// In a sampled run: slots that replay tasks, and tasks that are unlike any finished one.
    pub replays: u32,
    pub novel_tasks: u32,
}

#[derive(Default)]
pub struct ClusterState {
    /// Only those that have had an executor.
    pub nodes: Vec<WorkerNode>,
    /// One for each kind of executor.
    pub pools: Vec<ExecutorPool>,
    /// Whether a node can have more tasks than cores.
    pub shares_cpu: bool,
    /// The executors that may hold something of a job. A long job leaves thousands of others.
    pub to_clean: Vec<usize>,
    pub alive: u32,
    /// When the last executor came.
    pub changed: Time,
    /// In the whole cluster.
    pub most_alive: u32,
    pub lost: u32,
    pub failed: u32,
    pub bill: Bill,
}

/// The executors of one kind.
#[derive(Clone, Default)]
pub struct ExecutorPool {
    pub free_slots: VecDeque<(u32, u32)>,
    pub alive: u32,
    starting: u32,
    /// With those that they stand for.
    pub running_tasks: f64,
    /// In the whole cluster, also where only a sample of it runs.
    pub target: u32,
    /// Those that run or start on each node.
    by_node: Vec<u32>,
    next_node: u32,
    /// Dynamic allocation's next request, while its timer runs.
    pub ramp: Option<u32>,
}

impl ExecutorPool {
    pub fn size(&self) -> u32 {
        self.alive + self.starting
    }
}

/// Executor seconds up to some time, as a sampled run needs them.
#[derive(Default)]
pub struct Bill {
    until: Time,
    /// Those of the whole cluster.
    pub paid_s: f64,
    /// By how much those that the simulated executors stand for are more.
    pub excess_s: f64,
}

impl ClusterState {
    pub fn is_growing(&self) -> bool {
        self.pools.iter().any(|pool| pool.starting > 0 || pool.ramp.is_some())
    }
}

impl Driver<'_> {
    pub(super) fn most_executors(&self, kind: usize) -> u32 {
        let layout = &self.kinds[kind].settings.layout;
        layout.executors().min((MOST_TASK_SLOTS / u64::from(layout.slots)) as u32).max(1)
    }

    /// How many of the whole cluster's executors these simulated ones stand for just now.
    pub(super) fn stood_for(&self, executors: u32) -> f64 {
        (f64::from(executors) * self.sampling.weight)
            .min(self.cluster.pools.iter().map(|pool| f64::from(pool.target)).sum())
    }

    /// Called before the executors or their target change.
    pub(super) fn settle_bill(&mut self) {
        let (now, alive, paid) = (self.now(), self.cluster.alive, self.stood_for(self.cluster.alive));
        let bill = &mut self.cluster.bill;
        let seconds = to_seconds(now - std::mem::replace(&mut bill.until, now));
        bill.paid_s += paid * seconds;
        bill.excess_s += (f64::from(alive) * self.sampling.weight - paid) * seconds;
    }

    pub(super) fn start_cluster(&mut self) {
        let (settings, most) = (self.env.settings, self.most_executors(0));
        let layout = &settings.layout;
        self.cluster.shares_cpu =
            self.kinds.iter().map(|kind| kind.tasks_on_a_node()).sum::<f64>() > self.env.usable_cores();
        self.cluster.pools = vec![ExecutorPool::default(); self.kinds.len()];
        self.cluster.pools[0].target = settings.scheduler.dynamic.map_or(most, |dynamic| dynamic.initial.min(most));
        if settings.scheduler.dynamic.is_none() && most < layout.executors_wanted {
            let (wanted, size) = (layout.executors_wanted, format_bytes(layout.reserved_bytes));
            self.notes.push(format!(
                "Only {most} of the {wanted} executors can start: no more containers of {size} fit the nodes. Add nodes, or ask for smaller executors."
            ));
        }
        let first = self.sampling.kept(self.cluster.pools[0].target);
        for _ in 0..first {
            let node = self.place_executor(0);
            self.add_executor(0, node);
        }
        // One task for each executor in turn, so that tasks spread.
        self.cluster.pools[0]
            .free_slots
            .extend((0..layout.slots).flat_map(|slot| (0..first).map(move |executor| (executor, slot))));
        (0..self.executors.len()).for_each(|executor| self.watch_idle(executor));
    }

    /// The next node in turn that has room.
    fn place_executor(&mut self, kind: usize) -> usize {
        let (env, layout, pool) = (self.env, &self.kinds[kind].settings.layout, &mut self.cluster.pools[kind]);
        loop {
            let node = pool.next_node as usize;
            pool.by_node.resize(pool.by_node.len().max(node + 1), 0);
            pool.next_node = (pool.next_node + 1) % if env.is_local() { 1 } else { self.sampling.nodes };
            if node == self.cluster.nodes.len() {
                let rates = [
                    (env.usable_cores(), 1.0),
                    (env.disk_bytes_per_ns(), f64::INFINITY),
                    (env.network_bytes_per_ns(), f64::INFINITY),
                ];
                self.cluster.nodes.push(WorkerNode {
                    resources: rates.map(|(all, one)| SharedResource::new(all, one)),
                    tasks: 0,
                    replays: 0,
                    novel_tasks: 0,
                });
                self.outputs.disk_bytes.push(0.0);
            }
            if pool.by_node[node] < if node == 0 { layout.executors_on_first_node } else { layout.executors_per_node } {
                pool.by_node[node] += 1;
                return node;
            }
        }
    }

    fn add_executor(&mut self, kind: usize, node: usize) -> usize {
        let id = self.executors.len();
        self.executors.push(Executor::new(id as u32, kind, node, self.now(), &self.kinds[kind]));
        self.settle_bill();
        self.cluster.to_clean.push(id);
        self.cluster.alive += 1;
        self.cluster.pools[kind].alive += 1;
        self.cluster.changed = self.now();
        self.cluster.most_alive = self.cluster.most_alive.max(self.stood_for(self.cluster.alive).round() as u32);
        self.tell(id, None, trace::Event::ExecutorStarted);
        id
    }

    pub(super) fn tell(&mut self, executor: usize, task: Option<trace::TaskId>, event: trace::Event) {
        if self.observer.watches(executor as u32) {
            let (time_s, memory) =
                (crate::engine::to_seconds(self.now()), self.executors[executor].snapshot(self.env_of(executor)));
            self.observer.moment(Moment { time_s, executor: executor as u32, task, event, memory });
        }
    }

    pub(super) fn request_executors(&mut self, kind: usize) {
        while self.cluster.pools[kind].size() < self.sampling.kept(self.cluster.pools[kind].target) {
            self.cluster.pools[kind].starting += 1;
            let event = DriverEvent::ExecutorUp { kind: kind as u32, node: self.place_executor(kind) as u32 };
            self.after_seconds(self.env.profile.executor_start_s, event);
        }
    }

    pub(super) fn register_executor(&mut self, kind: usize, node: usize) {
        self.cluster.pools[kind].starting -= 1;
        let (id, slots) = (self.add_executor(kind, node), self.kinds[kind].settings.layout.slots);
        self.cluster.pools[kind].free_slots.extend((0..slots).map(|slot| (id as u32, slot)));
        self.offer_all_slots_anew();
        self.hand_out_tasks();
        self.watch_idle(id);
    }

    /// Takes an executor out of the cluster, with its cached blocks.
    pub(super) fn remove_executor(&mut self, id: usize) {
        let now = self.now();
        self.executors[id].ended = Some(now);
        self.settle_bill();
        self.cluster.alive -= 1;
        let pool = &mut self.cluster.pools[self.executors[id].kind];
        pool.alive -= 1;
        pool.by_node[self.executors[id].node] -= 1;
        for place in self.outputs.caches.iter_mut().flat_map(|cache| &mut cache.blocks) {
            if [BlockPlace::Memory(id as u32), BlockPlace::Disk(id as u32)].contains(place) {
                *place = BlockPlace::Nowhere;
            }
        }
    }
}

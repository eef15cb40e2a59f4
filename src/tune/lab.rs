//! Runs candidate settings on a set of cases, and remembers every run.
//!
//! A search tries its candidates on the few *suspect* cases. Only its answer meets them all, and a
//! case that breaks the answer becomes a suspect.

use super::budget::{breaches, excess};
use super::doubt::memory_is_in_doubt;
use super::knob::Knob;
use super::knobs::knobs;
use super::problem::{Problem, problems};
use crate::compare::{Case, Trial, until_first_failure};
use crate::layout::Layout;
use crate::result::RunResult;
use crate::scenario::{Limits, Scenario};
use rayon::prelude::*;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

/// Planning a run costs about as much as simulating this many tasks.
const TASKS_PER_RUN: u64 = 300;

/// A rung of each knob.
pub type Point = Vec<usize>;

/// What the suspects say of a point.
#[derive(Clone, Debug)]
pub struct Probe {
    /// The most pressing first.
    pub problems: Vec<Problem>,
    /// The stage in which it first fails; stage 0 if it does not even start.
    pub fails_in: Option<u32>,
    /// See `budget::excess`.
    pub excess: f64,
    /// Of the first case, so that points compare like with like.
    pub runtime_s: f64,
    pub cost: f64,
}

impl Probe {
    pub fn is_safe(&self) -> bool {
        self.problems.is_empty()
    }

    fn cannot_start() -> Self {
        let unknown = f64::INFINITY;
        Self { problems: vec![Problem::Start], fails_in: Some(0), excess: unknown, runtime_s: unknown, cost: unknown }
    }
}

type Runs = BTreeMap<(Point, usize), Arc<OnceLock<Option<RunResult>>>>;

pub struct Lab {
    pub base: Scenario,
    pub knobs: Vec<Knob>,
    pub cases: Vec<Case>,
    margin: f64,
    suspects: Vec<usize>,
    runs: Mutex<Runs>,
    containers: Mutex<BTreeMap<Point, Option<u64>>>,
}

impl Lab {
    /// `cases` are forms of `base`, the likeliest to break first.
    pub fn new(base: Scenario, cases: Vec<Case>, margin: f64, in_code: Option<Knob>) -> Self {
        let mut knobs: Vec<Knob> = in_code.into_iter().chain(knobs(&base)).collect();
        knobs.retain(|knob| !base.study.limits.keep.contains(&knob.key));
        Self { base, knobs, cases, margin, suspects: vec![0], runs: Mutex::default(), containers: Mutex::default() }
    }

    pub fn limits(&self) -> &Limits {
        &self.base.study.limits
    }

    pub fn home(&self) -> Point {
        self.knobs.iter().map(|knob| knob.home).collect()
    }

    /// The knobs that are away from today's value.
    pub fn moved(&self, point: &Point) -> Vec<usize> {
        (0..point.len()).filter(|&k| point[k] != self.knobs[k].home).collect()
    }

    pub fn settings_moved(&self, point: &Point) -> usize {
        let moved = self.moved(point).into_iter();
        moved.filter(|&knob| self.knobs[knob].is_setting()).count()
    }

    pub fn changes(&self, point: &Point) -> Vec<(&str, &str)> {
        let change = |k: usize| (self.knobs[k].key.as_str(), self.knobs[k].rungs[point[k]].as_str());
        self.moved(point).into_iter().map(change).collect()
    }

    /// While a task's need of memory rests on an assumption, nothing is saved by leaving a task less room.
    pub fn is_barred(&self, knob: usize, rung: usize) -> bool {
        self.knobs[knob].is_tighter(rung) && memory_is_in_doubt(&self.base)
    }

    /// The size of the point's container, if Spark starts it and it is within the user's limits.
    pub fn admit(&self, point: &Point) -> Option<u64> {
        *lock(&self.containers).entry(point.clone()).or_insert_with(|| self.container_bytes(point))
    }

    fn layout(&self, point: &Point) -> Option<Layout> {
        Layout::of(&self.base.with(&self.changes(point)).ok()?).ok()
    }

    pub fn executors_fit(&self, point: &Point) -> Option<u32> {
        Some(self.layout(point)?.executors_fit)
    }

    fn container_bytes(&self, point: &Point) -> Option<u64> {
        let layout = self.layout(point)?;
        let (limits, cluster) = (self.limits(), &self.base.cluster);
        let running = |layout: &Layout| layout.executors_wanted.min(layout.executors_fit);
        let cores = |layout: &Layout| u64::from(running(layout)) * u64::from(layout.cores);
        // YARN would hand out cores that do not exist, which is no advice to give.
        let most_cores =
            cores(&Layout::unchecked(&self.base)).max(u64::from(cluster.nodes) * u64::from(cluster.node_cores));
        let allowed = limits.container_bytes.is_none_or(|most| layout.container_bytes <= most)
            && limits.executors.is_none_or(|most| running(&layout) <= most)
            && cores(&layout) <= most_cores;
        allowed.then_some(layout.container_bytes)
    }

    fn run(&self, point: &Point, case: usize) -> Arc<OnceLock<Option<RunResult>>> {
        let slot = lock(&self.runs).entry((point.clone(), case)).or_default().clone();
        slot.get_or_init(|| {
            let Case { scenario, seed, .. } = &self.cases[case];
            let trial: Trial = until_first_failure(&scenario.with(&self.changes(point)).ok()?, *seed);
            trial.ok()
        });
        slot
    }

    /// Stops at the first case that fails.
    fn probe_cases(&self, point: &Point, cases: &[usize]) -> Probe {
        let Some(container_bytes) = self.admit(point) else {
            return Probe::cannot_start();
        };
        let mut probe = Probe { problems: Vec::new(), fails_in: None, excess: 0.0, runtime_s: 0.0, cost: 0.0 };
        for &case in cases {
            let slot = self.run(point, case);
            let Some(Some(run)) = slot.get() else {
                return Probe::cannot_start();
            };
            if case == cases[0] {
                probe.runtime_s = run.runtime_s;
                probe.cost = run.cost.money.unwrap_or(run.cost.gb_hours);
            }
            let breaches = breaches(self.limits(), container_bytes, &[run]);
            probe.excess = probe.excess.max(excess(&breaches));
            let found = problems(run, self.margin);
            if let Some(failure) = run.retried.first().or(run.failure.as_ref()) {
                probe.problems.splice(0..0, found);
                probe.fails_in = Some(failure.stage.unwrap_or(0));
                break;
            }
            probe.problems.extend(found);
        }
        probe
    }

    pub fn probe(&self, point: &Point) -> Probe {
        self.probe_cases(point, &self.suspects)
    }

    /// The first case alone.
    pub fn glance(&self, point: &Point) -> Probe {
        self.probe_cases(point, &[0])
    }

    /// Whether the point is `good` on every case. If not, a case where it is not becomes a suspect.
    pub fn confirm(&mut self, point: &Point, good: impl Fn(&Probe) -> bool + Sync) -> bool {
        if !good(&self.probe(point)) {
            return false;
        }
        let cases = (0..self.cases.len()).into_par_iter();
        let held: Vec<bool> = cases.map(|case| good(&self.probe_cases(point, &[case]))).collect();
        let broken = held.iter().position(|held| !held);
        self.suspects.extend(broken);
        broken.is_none()
    }

    /// The runs of a confirmed point, one for each case.
    pub fn runs_of(&self, point: &Point) -> Vec<RunResult> {
        let run = |case| self.run(point, case).get().cloned().flatten();
        (0..self.cases.len()).filter_map(run).collect()
    }

    pub fn visited(&self) -> Vec<Point> {
        let cache = lock(&self.runs);
        cache.keys().filter(|(_, case)| *case == 0).map(|(point, _)| point.clone()).collect()
    }

    pub fn run_count(&self) -> u64 {
        lock(&self.runs).len() as u64
    }

    /// Effort so far in simulated tasks. Unlike a clock, it ends a search alike on every computer.
    pub fn work_tasks(&self) -> u64 {
        let tasks = |slot: &Arc<OnceLock<Option<RunResult>>>| match slot.get() {
            Some(Some(run)) => run.totals.metrics.tasks + TASKS_PER_RUN,
            _ => TASKS_PER_RUN,
        };
        lock(&self.runs).values().map(tasks).sum()
    }
}

pub fn with_rung(point: &Point, knob: usize, rung: usize) -> Point {
    let mut point = point.clone();
    point[knob] = rung;
    point
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("nothing panics under these locks")
}

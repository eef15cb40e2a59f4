//! Runs candidate settings on a set of cases, and remembers every run.
//!
//! A search tries its candidates on the few *suspect* cases. Only its answer meets them all, and a
//! case that breaks the answer becomes a suspect. A large job is searched by a sample of it, and
//! an answer is *certified* by a whole run.

use super::Watch;
use super::demands::{Demand, Demands};
use super::knob::Tunable;
use super::knobs::knobs;
use super::problem::{Hazard, problems};
use crate::assessment::{
    Case, Sight, Unseen, breaches, excess, sight_of, size, unseen, until_first_failure, with_larger_heaps,
};
use crate::layout::Layout;
use crate::result::{FailureKind, Limit, LoggedRun, RunResult};
use crate::scenario::{Limits, Scenario};
use rayon::prelude::*;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

/// Planning a run costs about as much as simulating this many tasks.
const TASKS_PER_RUN: u64 = 300;
/// Spark stops counting results at the limit, so their whole size was never seen, and raising it costs nothing.
const FREE_AFTER_A_CUT_OFF: f64 = 0.5;
const MOST_EXECUTORS: &str = "spark.dynamicAllocation.maxExecutors";

/// A rung of each knob.
pub type Candidate = Vec<usize>;

/// What the suspects say of a point.
#[derive(Clone, Debug)]
pub struct Screening {
    /// The most pressing first.
    pub problems: Vec<Hazard>,
    /// The stage in which it first fails; stage 0 if it does not even start.
    pub fails_in: Option<u32>,
    /// See `budget::excess`.
    pub excess: f64,
    /// Of the first case, so that points compare like with like.
    pub runtime_s: f64,
    pub cost: f64,
}

impl Screening {
    pub fn is_safe(&self) -> bool {
        self.problems.is_empty()
    }

    fn cannot_start() -> Self {
        let unknown = f64::INFINITY;
        Self { problems: vec![Hazard::Start], fails_in: Some(0), excess: unknown, runtime_s: unknown, cost: unknown }
    }
}

type RunCache = BTreeMap<(Candidate, usize), Arc<OnceLock<Option<RunResult>>>>;

pub struct CandidateRuns<'a> {
    pub base: Scenario,
    pub knobs: Vec<Tunable>,
    /// The first `searched` are what a search runs, and any others are the whole runs that certify it.
    cases: Vec<(Case, Demand)>,
    pub searched: usize,
    margin: f64,
    unseen: Vec<Unseen>,
    /// Whether whole runs have found today's settings safe, which a sample then cannot overrule.
    pub is_home_safe: bool,
    suspects: Vec<usize>,
    /// The whole runs for which a wider sample has been made a suspect.
    widened: Vec<usize>,
    /// The points that were safe on every searched case.
    pub confirmed: Vec<Candidate>,
    watch: &'a dyn Watch,
    runs: Mutex<RunCache>,
    containers: Mutex<BTreeMap<Candidate, Option<u64>>>,
}

impl<'a> CandidateRuns<'a> {
    /// `cases` are forms of `base`, the likeliest to break first.
    pub fn new(base: Scenario, cases: &Demands, margin: f64, in_code: Option<Tunable>, watch: &'a dyn Watch) -> Self {
        let mut knobs: Vec<Tunable> = in_code.into_iter().chain(knobs(&base)).collect();
        let is_kept = |knob: &Tunable| {
            let name = crate::conf::find(&knob.key).map_or(knob.key.as_str(), |setting| setting.name);
            base.study.limits.keep.iter().any(|kept| kept == name)
        };
        knobs.retain(|knob| !is_kept(knob));
        let (searched, certifying) = cases.split(&base);
        Self {
            unseen: unseen(&base),
            base,
            knobs,
            searched: searched.len(),
            cases: [searched, certifying].concat(),
            margin,
            is_home_safe: false,
            suspects: vec![0],
            widened: Vec::new(),
            confirmed: Vec::new(),
            watch,
            runs: Mutex::default(),
            containers: Mutex::default(),
        }
    }

    pub fn suspect_count(&self) -> usize {
        self.suspects.len()
    }

    pub fn is_stopped(&self) -> bool {
        self.watch.stopped()
    }

    pub fn limits(&self) -> &Limits {
        &self.base.study.limits
    }

    pub fn home(&self) -> Candidate {
        self.knobs.iter().map(|knob| knob.home).collect()
    }

    /// The knobs that are away from today's value.
    pub fn moved(&self, point: &Candidate) -> Vec<usize> {
        (0..point.len()).filter(|&k| point[k] != self.knobs[k].home).collect()
    }

    /// A container of three times the size counts as one more, and so does each doubling of that.
    pub fn settings_moved(&self, point: &Candidate) -> usize {
        let times = self.admit(point).unwrap_or(0) as f64 / Layout::unchecked(&self.base).container_bytes as f64;
        let moved = self.moved(point).into_iter();
        moved.filter(|&knob| self.knobs[knob].is_setting()).count() + (times / 1.5).log2().max(0.0) as usize
    }

    pub fn changes(&self, point: &Candidate) -> Vec<(&str, String)> {
        let change = |k: usize| (self.knobs[k].key.as_str(), self.knobs[k].rungs[point[k]].clone());
        let mut changes: Vec<_> = self.moved(point).into_iter().map(change).collect();
        if let Some(most) = changes.iter().find(|change| change.0 == MOST_EXECUTORS).and_then(|it| it.1.parse().ok()) {
            changes.extend(self.base.above_most_executors(most).map(|name| (name, most.to_string())));
        }
        changes.extend(super::machines::raised_pod_limit(&self.base, &changes));
        changes
    }

    /// A task is left less room only on a ledger that is seen.
    pub fn is_barred(&self, knob: usize, rung: usize) -> bool {
        let knob = &self.knobs[knob];
        knob.is_tighter(rung) && knob.squeezes.iter().any(|&limit| sight_of(&self.unseen, limit) < Sight::Seen)
    }

    /// The size of the point's container, if Spark starts it and it is within the user's limits.
    pub fn admit(&self, point: &Candidate) -> Option<u64> {
        *lock(&self.containers).entry(point.clone()).or_insert_with(|| self.container_bytes(point))
    }

    fn layout(&self, point: &Candidate) -> Option<Layout> {
        Layout::of(&*self.base.with(&self.changes(point)).ok()?).ok()
    }

    pub fn executors_fit(&self, point: &Candidate) -> Option<u32> {
        Some(self.layout(point)?.executors_fit)
    }

    fn container_bytes(&self, point: &Candidate) -> Option<u64> {
        let job = self.base.with(&self.changes(point)).ok()?;
        let (layout, limits, cluster) = (Layout::of(&job).ok()?, self.limits(), &job.cluster);
        let cores = |layout: &Layout| u64::from(layout.executors()) * u64::from(layout.cores);
        // YARN would hand out cores that do not exist, which is no advice to give.
        let most_cores =
            cores(&Layout::unchecked(&self.base)).max(u64::from(cluster.nodes) * u64::from(cluster.node_cores));
        let allowed = limits.container_bytes.is_none_or(|most| layout.container_bytes <= most)
            && limits.executors.is_none_or(|most| layout.executors() <= most)
            && cores(&layout) <= most_cores;
        allowed.then_some(layout.container_bytes)
    }

    fn run(&self, point: &Candidate, case: usize) -> Arc<OnceLock<Option<RunResult>>> {
        let slot = lock(&self.runs).entry((point.clone(), case)).or_default().clone();
        slot.get_or_init(|| {
            let (Case { scenario, seed }, demand) = &self.cases[case];
            let run = |scenario: &Scenario| {
                self.watch.run_started();
                until_first_failure(scenario, *seed).ok()
            };
            let scenario = scenario.with(&self.changes(point)).ok().filter(|_| !self.is_stopped())?;
            let Demand::LargerHeap(usual) = *demand else {
                return run(&scenario);
            };
            let first = self.run(point, usual).get()?.clone()?;
            let larger = with_larger_heaps(&scenario, &first).into_iter().filter_map(|(_, larger)| run(&larger));
            larger
                .into_iter()
                .find(|run| run.failure.as_ref().is_some_and(|failure| Hazard::from(failure.kind) == Hazard::Heap))
                .or(Some(first))
        });
        slot
    }

    fn margin_of(&self, limit: Limit) -> f64 {
        let has_cut_off = |run: &LoggedRun| run.memory_failure() == Some(FailureKind::ResultTooLarge);
        match limit {
            Limit::ResultSize if self.base.study.logged.iter().any(has_cut_off) => {
                self.margin.max(FREE_AFTER_A_CUT_OFF)
            }
            _ => self.margin,
        }
    }

    fn problems(&self, run: &RunResult, case: usize) -> Vec<Hazard> {
        match self.cases[case].1 {
            Demand::Room => {
                problems(run, |room| room.free_share < self.margin_of(room.limit) || run.marginal.contains(&room.limit))
            }
            Demand::Edge | Demand::LargerHeap(_) => problems(run, |_| false),
        }
    }

    /// Stops at the first case that fails.
    fn probe_cases(&self, point: &Candidate, cases: &[usize]) -> Screening {
        let Some(container_bytes) = self.admit(point) else {
            return Screening::cannot_start();
        };
        let mut probe = Screening { problems: Vec::new(), fails_in: None, excess: 0.0, runtime_s: 0.0, cost: 0.0 };
        for &case in cases {
            let slot = self.run(point, case);
            let Some(Some(run)) = slot.get() else {
                return Screening::cannot_start();
            };
            if case == cases[0] {
                probe.runtime_s = run.runtime_s;
                probe.cost = run.cost.money.unwrap_or(run.cost.gb_hours);
            }
            let breaches = breaches(self.limits(), container_bytes, &[run]);
            if self.cases[case].1 == Demand::Room {
                probe.excess = probe.excess.max(excess(&breaches));
            }
            if self.is_home_safe && self.moved(point).is_empty() {
                continue;
            }
            let found = self.problems(run, case);
            if let Some(failure) = run.retried.first().or(run.failure.as_ref()) {
                probe.problems.splice(0..0, found);
                probe.fails_in = Some(failure.stage.unwrap_or(0));
                break;
            }
            probe.problems.extend(found);
        }
        probe
    }

    pub fn probe(&self, point: &Candidate) -> Screening {
        self.probe_cases(point, &self.suspects)
    }

    /// Whether it is safe and within the budgets on every seed and day, with each unknown at its estimate.
    pub fn holds_at_estimates(&self, point: &Candidate) -> bool {
        let cases = Vec::from_iter((0..self.searched).filter(|&case| self.cases[case].1 == Demand::Room));
        let probe = self.probe_cases(point, &cases);
        probe.is_safe() && probe.excess == 0.0
    }

    /// The first case alone.
    pub fn glance(&self, point: &Candidate) -> Screening {
        self.probe_cases(point, &[0])
    }

    /// Whether the point is `good` on every case. If not, a case where it is not becomes a suspect.
    pub fn confirm(&mut self, point: &Candidate, good: impl Fn(&Screening) -> bool + Sync) -> bool {
        let holds = good(&self.probe(point)) && self.holds_on(point, 0..self.searched, good);
        self.confirmed.extend(holds.then(|| point.clone()));
        holds
    }

    /// Whether a confirmed point is safe in whole runs too.
    pub fn certify(&mut self, point: &Candidate) -> bool {
        self.holds_on(point, self.searched..self.cases.len(), Screening::is_safe)
    }

    /// Spares the first certifying run, where an assessment has made it and nothing failed in it.
    pub fn take_whole_run_of_home(&self, whole: &RunResult) {
        lock(&self.runs).insert((self.home(), self.searched), Arc::new(Some(whole.clone()).into()));
    }

    /// Makes the runs that will certify these points side by side, since one whole run takes only one core.
    pub fn run_ahead(&self, points: Vec<&Candidate>) {
        let cases = self.searched..self.cases.len();
        let runs = Vec::from_iter(points.into_iter().flat_map(|point| cases.clone().map(move |case| (point, case))));
        runs.into_par_iter().for_each(|(point, case)| _ = self.probe_cases(point, &[case]));
    }

    fn holds_on(&mut self, point: &Candidate, cases: Range<usize>, good: impl Fn(&Screening) -> bool + Sync) -> bool {
        let held: Vec<bool> =
            cases.clone().into_par_iter().map(|case| good(&self.probe_cases(point, &[case]))).collect();
        let broken = held.iter().position(|held| !held).filter(|_| !self.is_stopped());
        let fresh = broken.map(|place| cases.start + place).filter(|case| !self.suspects.contains(case));
        // A whole run is too slow to be a suspect, if a wider sample can be.
        let widened = |case: usize| {
            let ((Case { scenario, seed }, demand), sample) =
                (&self.cases[case], self.cases[0].0.scenario.sample.clone());
            let whole =
                self.run(point, case).get()?.clone().filter(|_| case >= self.searched && scenario.sample.is_none())?;
            Some((Case { scenario: size::wider(&scenario.sampled(true, sample), &whole)?, seed: *seed }, *demand))
        };
        match fresh.and_then(widened).filter(|_| fresh.is_some_and(|case| !self.widened.contains(&case))) {
            Some(wider) => {
                self.widened.extend(fresh);
                self.suspects.push(self.cases.len());
                self.cases.push(wider);
            }
            None => self.suspects.extend(fresh),
        }
        !held.contains(&false)
    }

    /// The runs of a confirmed point at the best estimates: those of the search, and those that certify it.
    pub fn runs_of(&self, point: &Candidate) -> [Vec<RunResult>; 2] {
        let runs = lock(&self.runs);
        [0..self.searched, self.searched..self.cases.len()].map(|cases| {
            let cases = cases.filter(|&case| self.cases[case].1 == Demand::Room);
            cases.filter_map(|case| runs.get(&(point.clone(), case))?.get()?.clone()).collect()
        })
    }

    pub fn visited(&self) -> Vec<Candidate> {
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

pub fn with_rung(point: &Candidate, knob: usize, rung: usize) -> Candidate {
    let mut point = point.clone();
    point[knob] = rung;
    point
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("nothing panics under these locks")
}

#[cfg(test)]
mod tests;

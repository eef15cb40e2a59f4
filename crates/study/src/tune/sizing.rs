//! The cheapest clusters on which a job is safe and in time.
//!
//! Each shape first gets the settings that make it safe, then a run at each round count. The best
//! counts go through `tune`'s own search, so each answer holds on every case of an assessment.

use super::lab::{Candidate, CandidateRuns, with_rung};
use super::machines::{Changes, count_of, counted, other_shapes};
use super::narrowing::{Narrowing, narrowing};
use super::repair::repair;
use super::search::Search;
use super::{Choice, Finding, Goal, TuneRequest, Watch, front, knob::round_counts};
use crate::assessment::{Assessment, Breach, Outlook, Seeds, ensure_priced, fatal_kind, size, until_first_failure};
use crate::compare::{ScenarioChange, diff};
use crate::data_size::input_bytes;
use crate::layout::Layout;
use crate::scenario::{Manager, Scenario};
use crate::sweep::Status;
use crate::units::format_size;
use rayon::prelude::*;
use serde::Serialize;

const ANSWERS: usize = 3;
const MOST_COUNT: u32 = 1000;
/// Clusters whose costs are this close are as cheap, and the faster is taken. With a deadline, speed is worth less.
const SAME_COST: f64 = 1.1;
const SAME_COST_IN_TIME: f64 = 1.03;
/// More machines are tried while they take this share off the runtime.
const LEAST_SPEED_UP: f64 = 0.05;

/// What a search for a cluster found. Field names are those of the command's JSON.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Sizing {
    pub name: String,
    pub finding: Finding,
    /// Of the tables that the job reads.
    pub input_bytes: u64,
    pub deadline_s: Option<f64>,
    /// The share of each memory limit, and of the deadline, that stays free.
    pub margin: f64,
    pub seeds: Seeds,
    /// The job on this data with today's cluster and settings.
    pub today: Outlook,
    /// What ends it there, if anything does.
    pub cause: Option<String>,
    /// The first is the answer.
    pub clusters: Vec<SizedCluster>,
    /// One run of each cluster that was tried, with every unknown at its estimate.
    pub tried: Vec<TriedCluster>,
    /// The measurement that would narrow the answer most.
    pub measure: Option<Narrowing>,
    /// The job that the changes start from.
    #[serde(skip)]
    pub scenario: Scenario,
    /// Whether the job ran in local mode, and its one JVM became an executor on YARN.
    pub was_local: bool,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SizedCluster {
    /// A machine's type, or an executor's cores and heap.
    pub shape: String,
    /// Machines where those are paid for, and else executors.
    pub count: u32,
    pub changes: Vec<ScenarioChange>,
    pub outlook: Outlook,
    pub breaches: Vec<Breach>,
    #[serde(skip)]
    pub scenario: Scenario,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TriedCluster {
    pub shape: String,
    pub count: u32,
    /// Whether it has today's settings, where others were found to be needed.
    pub is_untuned: bool,
    #[serde(flatten)]
    pub status: Status,
    /// These two only if it finishes. The cost is as `Outlook::cost`.
    pub runtime_s: Option<f64>,
    pub cost: Option<f64>,
    /// To be made in turn.
    #[serde(skip)]
    pub(super) changes: Vec<Changes>,
}

fn shape_of(job: &Scenario) -> String {
    let layout = Layout::unchecked(job);
    let cores = crate::words::plural(layout.cores.into(), "core");
    job.cluster.machine.clone().unwrap_or_else(|| format!("{cores}, {} heap", format_size(layout.jvm.heap_bytes)))
}

pub(super) fn changed(job: &Scenario, steps: &[Changes]) -> Option<Scenario> {
    steps.iter().try_fold(job.clone(), |job, changes| job.with(changes).ok())
}

/// One JVM cannot become more, so it is taken for an executor.
fn on_a_cluster(job: &Scenario) -> anyhow::Result<Option<Scenario>> {
    if job.cluster.manager != Manager::Local || job.cluster.pays_for_machines() {
        return Ok(None);
    }
    let layout = Layout::unchecked(job);
    let node_bytes = job.cluster.node_memory_bytes.max(3 * layout.jvm.heap_bytes + layout.off_heap_bytes);
    Ok(Some(job.with(&[
        ("cluster.manager", "yarn".to_owned()),
        ("cluster.node_memory", format_size(node_bytes)),
        ("spark.executor.memory", format_size(layout.jvm.heap_bytes)),
        ("spark.executor.cores", layout.cores.to_string()),
        ("spark.executor.instances", "1".into()),
        ("spark.dynamicAllocation.enabled", "default".into()),
    ])?))
}

struct Sizer<'a> {
    job: &'a Scenario,
    search: Search<'a>,
    /// The first case, as studies sample it.
    sample: &'a Scenario,
    seed: u64,
    watch: &'a dyn Watch,
}

impl Sizer<'_> {
    fn counts(&self) -> (u32, u32) {
        let (fewest, most) = self.job.cluster.rules().nodes;
        let allowed = self.job.study.limits.executors.unwrap_or(MOST_COUNT);
        (fewest, most.min(allowed).max(fewest))
    }

    fn with_count(&self, steps: &[Changes], count: u32) -> Option<Vec<Changes>> {
        Some([steps, &[counted(&changed(self.job, steps)?, count)]].concat())
    }

    fn lab(&self, steps: &[Changes]) -> Option<CandidateRuns<'_>> {
        self.search.lab_of(|job| changed(job, steps))
    }

    /// The settings with which this shape is safe, on a cluster that has grown with the data.
    fn settings_for(&self, shape: &Changes) -> Option<Changes> {
        let (there, (fewest, most)) = (self.job.with(shape).ok()?, self.counts());
        let count = (f64::from(count_of(&there)) * self.job.growth.factor.max(1.0)).ceil() as u32;
        let mut lab = self.lab(&self.with_count(std::slice::from_ref(shape), count.clamp(fewest, most))?)?;
        let safe = repair(&mut lab).ok()?;
        let point = with_more_partitions(&mut lab, safe);
        let is_count = |key: &str| key == "cluster.nodes" || key == there.executor_count(1).0;
        Some(
            lab.changes(&point)
                .into_iter()
                .filter(|it| !is_count(it.0))
                .map(|(key, text)| (key.into(), text))
                .collect(),
        )
    }

    fn try_count(&self, steps: &[Changes], count: u32, is_untuned: bool) -> Option<TriedCluster> {
        let changes = self.with_count(steps, count).filter(|_| !self.watch.stopped())?;
        let job = changed(self.sample, &changes)?;
        self.watch.run_started();
        let run =
            until_first_failure(&if size::is_wide(&job) { size::quick(&job) } else { job.clone() }, self.seed).ok()?;
        let status = match fatal_kind(&run).or(run.retried.first().map(|failure| failure.kind)) {
            Some(kind) => Status::Fails(kind),
            None if run.totals.metrics.disk_spill_bytes > 0 => Status::Spills,
            None => Status::Clean,
        };
        let whole = |figure: f64| status.is_safe().then_some(figure);
        let (runtime_s, cost) = (whole(run.runtime_s), whole(run.cost.money.unwrap_or(run.cost.gb_hours)));
        Some(TriedCluster { shape: shape_of(&job), count, is_untuned, status, runtime_s, cost, changes })
    }

    /// Round counts upwards and then the most allowed, until more machines gain nothing or the deadline is far behind.
    fn ladder(&self, steps: &[Changes], is_untuned: bool) -> Vec<TriedCluster> {
        let ((fewest, most), mut tried) = (self.counts(), Vec::<TriedCluster>::new());
        let enough_s = self.job.study.limits.deadline_s.map_or(0.0, |seconds| seconds / 3.0);
        for count in
            std::collections::BTreeSet::from_iter(round_counts(fewest.into(), most.into()).chain([most.into()]))
        {
            tried.extend(self.try_count(steps, count as u32, is_untuned));
            let is_done = match &tried[..] {
                [.., earlier, _, last] if let Some((was, is)) = earlier.runtime_s.zip(last.runtime_s) => {
                    is > was * (1.0 - LEAST_SPEED_UP) || is < enough_s && last.cost > earlier.cost
                }
                // More machines cure only a full disk.
                [_, _, _, .., last] => {
                    !last.status.is_safe() && last.status != Status::Fails(crate::result::FailureKind::DiskFull)
                }
                _ => false,
            };
            if is_done {
                break;
            }
        }
        tried
    }

    /// The cheapest in time, or else the fastest.
    fn best<'t>(&self, tried: &'t [TriedCluster]) -> Option<&'t TriedCluster> {
        let deadline_s = self.job.study.limits.deadline_s;
        let finished = || tried.iter().filter_map(|it| Some((it.runtime_s?, it.cost?, it)));
        let in_time = || finished().filter(|it| deadline_s.is_none_or(|most| it.0 <= most));
        let by_runtime = |a: &(f64, f64, _), b: &(f64, f64, _)| a.0.total_cmp(&b.0);
        let same = if deadline_s.is_some() { SAME_COST_IN_TIME } else { SAME_COST };
        let found = match in_time().map(|it| it.1).reduce(f64::min) {
            Some(least) => in_time().filter(|it| it.1 <= least * same).min_by(by_runtime),
            None => {
                let least_s = finished().map(|it| it.0).reduce(f64::min)?;
                finished().find(|it| it.0 <= least_s * (1.0 + LEAST_SPEED_UP))
            }
        };
        found.map(|it| it.2)
    }

    fn certified(&self, tried: &TriedCluster, is_polished: bool) -> Option<Choice> {
        let mut lab = self.lab(&tried.changes)?;
        let least = front::smallest_certified(&mut lab).ok()?;
        let best = if is_polished { front::best_for(&mut lab, &least, Goal::Cheapest, 1) } else { least.clone() };
        let point = if lab.certify(&best) { best } else { least };
        self.search.choice(&lab, &point, Goal::Cheapest, None).ok().filter(|_| !lab.is_stopped())
    }
}

/// More data wants more partitions, also where today's would be safe.
fn with_more_partitions(lab: &mut CandidateRuns, safe: Candidate) -> Candidate {
    let is_partitions = |key: &str| key.ends_with("shuffle.partitions") || key.ends_with("parallelism");
    let Some(knob) = lab.knobs.iter().position(|knob| is_partitions(&knob.key)) else { return safe };
    let more = (safe[knob] + 2..lab.knobs[knob].rungs.len()).step_by(2).map(|rung| with_rung(&safe, knob, rung));
    let glances = Vec::from_par_iter(Vec::from_iter(more).into_par_iter().map(|point| (lab.glance(&point), point)));
    let most_s = lab.glance(&safe).runtime_s * (1.0 - LEAST_SPEED_UP);
    let gains = glances.into_iter().filter(|(glance, _)| glance.is_safe() && glance.runtime_s < most_s);
    let best = gains.min_by(|a, b| a.0.runtime_s.total_cmp(&b.0.runtime_s)).map(|it| it.1);
    best.filter(|point| lab.confirm(point, |probe| probe.is_safe())).unwrap_or(safe)
}

/// Finds the cheapest clusters on which the job is safe and within its `[limits]`. `watch` may be `&()`.
pub fn size_cluster(scenario: &Scenario, seeds: Seeds, watch: &dyn Watch) -> anyhow::Result<Sizing> {
    ensure_priced(scenario)?;
    let moved = on_a_cluster(scenario)?;
    let today = moved.as_ref().unwrap_or(scenario);
    let assessment = Assessment::of(today, seeds)?;
    watch.today(&assessment.outlook);
    let request = TuneRequest { goal: Goal::Cheapest, seeds, code: false };
    let (margin, deadline_s) = (Search::new(today, &assessment, request, watch).margin, today.study.limits.deadline_s);
    // A forecast of the runtime has an error too.
    let with_deadline = |job: &Scenario, share: f64| {
        job.with(deadline_s.map(|it| ("limits.deadline", format!("{}s", it * share))).as_slice())
    };
    let job = &with_deadline(today, 1.0 - margin)?;
    let sample = &assessment.cases[0].scenario;
    let sizer = Sizer { job, search: Search::new(job, &assessment, request, watch), sample, seed: seeds.first, watch };
    let mut sizing = Sizing {
        name: today.name.clone(),
        finding: Finding::NotMemory,
        input_bytes: input_bytes(today.sources.iter()) as u64,
        deadline_s,
        margin,
        seeds,
        today: assessment.outlook.clone(),
        cause: assessment.worst_run().iter().find_map(|run| Some(run.failure.as_ref()?.cause.clone())),
        clusters: Vec::new(),
        tried: Vec::new(),
        measure: None,
        scenario: today.clone(),
        was_local: moved.is_some(),
    };
    if assessment.is_not_memory() {
        return Ok(sizing);
    }
    let shapes = Vec::from_iter([Changes::new()].into_iter().chain(other_shapes(job)));
    let climb = |shape: &Changes| match sizer.settings_for(shape) {
        Some(settings) => {
            (sizer.ladder(&[shape.clone(), settings.clone()], false), !settings.is_empty() && shape.is_empty())
        }
        None => (sizer.ladder(std::slice::from_ref(shape), true), false),
    };
    let (ladders, is_retuned): (Vec<_>, Vec<bool>) = shapes.par_iter().map(climb).unzip();
    let is_late = |tried: &TriedCluster| job.study.limits.deadline_s.is_some_and(|most| tried.runtime_s > Some(most));
    let rank = |tried: &TriedCluster| (is_late(tried), if is_late(tried) { tried.runtime_s } else { tried.cost });
    let mut best = Vec::from_iter(
        ladders.iter().filter_map(|ladder| Some((sizer.best(ladder).filter(|it| !it.is_untuned)?, ladder))),
    );
    best.sort_by(|a, b| rank(a.0).partial_cmp(&rank(b.0)).expect("no figure is NaN"));
    let mut finalists = Vec::from_iter(best.iter().take(ANSWERS).map(|it| (it.0, true)));
    // With few shapes, what more speed costs is the other thing worth knowing.
    for tried in best.first().into_iter().flat_map(|it| it.1).filter(|it| it.status.is_safe()) {
        let fastest_s = finalists.iter().filter_map(|it| it.0.runtime_s).fold(f64::INFINITY, f64::min);
        finalists
            .extend((finalists.len() < ANSWERS && tried.runtime_s < Some(0.7 * fastest_s)).then_some((tried, false)));
    }
    // Settings that suit the most executors can cost more than today's on the count that is chosen.
    let untuned = if is_retuned[0] { sizer.ladder(&[], true) } else { Vec::new() };
    let is_ahead = |tried: &&TriedCluster| best.first().is_some_and(|first| rank(tried) < rank(first.0));
    finalists.extend(sizer.best(&untuned).filter(is_ahead).map(|tried| (tried, true)));
    let mut choices = Vec::from_par_iter(
        finalists.par_iter().filter_map(|&(tried, is_polished)| sizer.certified(tried, is_polished)),
    );
    let figure = |it: &Choice| {
        (!it.breaches.is_empty(), if it.breaches.is_empty() { it.outlook.cost() } else { it.outlook.runtime_s })
    };
    choices.sort_by(|a, b| figure(a).partial_cmp(&figure(b)).expect("no figure is NaN"));
    for choice in choices {
        let scenario = with_deadline(&choice.scenario, 1.0)?;
        let (shape, count, changes) = (shape_of(&scenario), count_of(&scenario), diff(today, &scenario));
        let is_new = sizing.clusters.iter().all(|earlier| (&earlier.shape, earlier.count) != (&shape, count));
        if is_new && (choice.breaches.is_empty() || sizing.clusters.is_empty()) {
            sizing.clusters.push(SizedCluster {
                shape,
                count,
                changes,
                outlook: choice.outlook,
                breaches: choice.breaches,
                scenario,
            });
        }
    }
    sizing.clusters.truncate(ANSWERS);
    let hoped = ladders.iter().chain([&untuned]).filter_map(|ladder| sizer.best(ladder));
    let hoped = hoped.min_by(|a, b| rank(a).partial_cmp(&rank(b)).expect("no figure is NaN"));
    sizing.measure = narrowing(sample, hoped, sizing.clusters.first(), seeds.first);
    sizing.tried = ladders.into_iter().flatten().chain(untuned).collect();
    anyhow::ensure!(!watch.stopped(), "interrupted");
    sizing.finding = match sizing.clusters.first() {
        None => Finding::NothingHelps,
        Some(first) if !first.breaches.is_empty() => Finding::OverBudget,
        Some(first) if first.changes.is_empty() => Finding::AlreadySafe,
        Some(_) => Finding::SettingsHelp,
    };
    Ok(sizing)
}

#[cfg(test)]
mod tests;

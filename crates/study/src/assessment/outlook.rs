//! One set of settings, summed up over several runs.

use super::standing::{Standing, worse_first};
use crate::layout::Layout;
use crate::result::{FailureKind, Headroom, LoggedRun, RunResult, StateForecast};
use crate::scenario::Scenario;
use crate::unknown_words;
use serde::Serialize;
use std::collections::BTreeSet;

/// Figures are medians over the seeds that finish, or over all of them if none does.
#[derive(Clone, Debug, Serialize)]
pub struct Outlook {
    /// That of the worst run.
    pub standing: Standing,
    pub refusal: Option<String>,
    /// What ends the worst run, or what Spark retries in it.
    pub failure: Option<FailureKind>,
    /// The other kinds, in runs that stand as badly.
    #[serde(skip)]
    pub other_failures: Vec<FailureKind>,
    /// A real run's trouble that still stands, and so bounds `standing`.
    pub logged: Option<LoggedRun>,
    /// How a stream's state goes on in the worst run.
    pub state: Option<StateForecast>,
    /// A slightly larger heap at which the job fails.
    #[serde(skip)]
    pub fails_at_heap_bytes: Option<u64>,
    /// The unknown input on which the worst run's ending turns, in words.
    #[serde(skip)]
    pub depends_on: Option<String>,
    pub runs: u32,
    pub failed_runs: u32,
    pub runtime_s: f64,
    pub max_runtime_s: f64,
    pub disk_spill_bytes: u64,
    pub gb_hours: f64,
    pub core_hours: f64,
    pub money: Option<f64>,
    pub container_bytes: u64,
    pub executors: u32,
    /// The closest that any run came to each limit.
    pub headroom: Vec<Headroom>,
}

impl Outlook {
    /// The worst is taken from all the runs, and the counts and medians from those of the seeds.
    pub(crate) fn of(scenario: &Scenario, runs: &[RunResult], of_seeds: &[RunResult]) -> Self {
        let finished = Vec::from_iter(of_seeds.iter().filter(|run| run.failure.is_none()));
        let typical = if finished.is_empty() { &Vec::from_iter(of_seeds) } else { &finished };
        let median = |figure: fn(&RunResult) -> f64| {
            let mut figures: Vec<f64> = typical.iter().map(|run| figure(run)).collect();
            figures.sort_by(f64::total_cmp);
            figures.get(figures.len() / 2).copied().unwrap_or(0.0)
        };
        let mut headroom: Vec<Headroom> = Vec::new();
        for room in runs.iter().flat_map(|run| &run.headroom) {
            match headroom.iter_mut().find(|kept| kept.limit == room.limit) {
                Some(kept) if room.free_share < kept.free_share => *kept = room.clone(),
                Some(_) => {}
                None => headroom.push(room.clone()),
            }
        }
        let worst = runs.iter().min_by(|a, b| worse_first(a, b));
        let kind = |run: &RunResult| Some(run.eventual_failure().or(run.retried.first())?.kind);
        let failure = worst.and_then(kind);
        let as_bad = runs.iter().filter(|run| worst.is_some_and(|worst| Standing::of(run) == Standing::of(worst)));
        let others: BTreeSet<_> = as_bad.filter_map(kind).filter(|&other| Some(other) != failure).collect();
        Self {
            standing: worst.map_or(Standing::Refused, Standing::of),
            refusal: None,
            failure,
            other_failures: others.into_iter().collect(),
            logged: runs.iter().find_map(|run| run.logged.clone()),
            state: worst.and_then(|run| run.state.clone()),
            fails_at_heap_bytes: runs.iter().find_map(|run| run.fails_at_heap_bytes),
            depends_on: worst.and_then(|run| Some(unknown_words::name(scenario, &run.depends_on.as_ref()?.key))),
            runs: of_seeds.len() as u32,
            failed_runs: (of_seeds.len() - finished.len()) as u32,
            runtime_s: median(|run| run.runtime_s),
            max_runtime_s: typical.iter().map(|run| run.runtime_s).fold(0.0, f64::max),
            disk_spill_bytes: median(|run| run.totals.metrics.disk_spill_bytes as f64) as u64,
            gb_hours: median(|run| run.cost.gb_hours),
            core_hours: median(|run| run.cost.core_hours),
            money: worst.and_then(|run| run.cost.money).map(|_| median(|run| run.cost.money.unwrap_or(0.0))),
            container_bytes: Layout::unchecked(scenario).container_bytes,
            executors: median(|run| run.totals.executors.into()) as u32,
            headroom,
        }
    }

    pub fn tightest(&self) -> Option<&Headroom> {
        self.headroom.iter().min_by(|a, b| a.free_share.total_cmp(&b.free_share))
    }

    /// Money if the scenario gives prices, else GB-hours.
    pub fn cost(&self) -> f64 {
        self.money.unwrap_or(self.gb_hours)
    }

    /// Whether any run finishes, so that its figures are those of the whole job.
    pub fn ever_finishes(&self) -> bool {
        self.failed_runs < self.runs
    }
}

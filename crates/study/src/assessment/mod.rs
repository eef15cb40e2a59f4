//! How a job stands, which ledger and stage limit it, on what evidence, and what that depends on.
//! Commands, the fleet, reports and the page all show this one value.

mod budget;
mod cases;
mod cure;
mod outlook;
mod sight;
#[doc(hidden)]
pub mod size;
mod standing;
#[cfg(test)]
mod tests;
mod verdict;

pub use budget::{Breach, Budget, ensure_priced};
pub(crate) use budget::{breaches, excess};
pub(crate) use cases::edges;
pub use cases::{Case, Seeds};
pub use cure::odds_of_cure;
pub use outlook::Outlook;
pub use sight::{Sight, Unseen, sight_of, unseen};
pub use size::is_large;
pub use standing::Standing;
pub(crate) use standing::{fatal_kind, worse_first};
pub(crate) use verdict::strictly;
pub use verdict::{simulate, until_first_failure, with_larger_heaps};

use crate::result::{Dependence, Ending, FailureKind, Limit, RunResult, Verdict};
use crate::scenario::Scenario;
use crate::sim::{SimError, estimate, limit_of};
use rayon::prelude::*;
use serde::Serialize;
use standing::rank;

/// One answer about a job, over its seeds, its days and the ranges of its unknowns.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Assessment {
    /// That of the worst run.
    pub standing: Standing,
    /// `None` if Spark would not start the job.
    pub verdict: Option<Verdict>,
    /// `None` if it does not start, or its log shows trouble that is not memory's.
    pub bottleneck: Option<Bottleneck>,
    pub evidence: Evidence,
    /// The unknown on which the worst run's ending turns.
    pub depends_on: Option<Dependence>,
    /// The ledgers and stages that are not seen, the worst first.
    pub sight: Vec<Unseen>,
    #[serde(skip)]
    #[doc(hidden)]
    pub outlook: Outlook,
    /// The budgets of `[limits]` that a run breaks.
    #[serde(skip)]
    #[doc(hidden)]
    pub breaches: Vec<Breach>,
    /// As `Seeds::cases` gives them, of the sample of a large job.
    #[serde(skip)]
    pub(crate) cases: Vec<Case>,
    /// One for each case, or none if Spark would not start the job.
    #[serde(skip)]
    pub(crate) runs: Vec<RunResult>,
    #[serde(skip)]
    pub(crate) worst: Option<usize>,
}

/// The ledger that ran over or came closest to it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Bottleneck {
    /// `None` for a failure that is no ledger's, such as a row that is too large.
    pub limit: Option<Limit>,
    pub failure: Option<FailureKind>,
    /// By the number that texts give it.
    pub stage: Option<u32>,
}

/// What the standing rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Evidence {
    /// A real run with these settings, this code and this much data had the trouble.
    Logged,
    /// The simulation of loads that a log measured.
    Replayed,
    /// The simulation of loads that somebody wrote down.
    Simulated,
}

impl Bottleneck {
    fn of(run: &RunResult) -> Option<Self> {
        let of_failure = |kind, stage| Self { limit: limit_of(kind), failure: Some(kind), stage };
        let simulated = run.root_failure().map(|failure| of_failure(failure.kind, failure.shown_id));
        match &run.logged {
            Some(logged) if logged.ending != Ending::Unfinished => {
                let stage = logged.spark_stage_id.or(simulated.and_then(|own| own.stage));
                logged.memory_failure().map(|kind| of_failure(kind, stage))
            }
            _ => simulated.or_else(|| {
                let room = run.headroom.iter().min_by(|a, b| a.free_share.total_cmp(&b.free_share))?;
                let fullest = run.stages.iter().rev().max_by_key(|stage| stage.peak_of(room.limit));
                Some(Self { limit: Some(room.limit), failure: None, stage: fullest.map(|stage| stage.shown_id) })
            }),
        }
    }
}

impl Assessment {
    /// Of the job on these seeds. Settings that Spark refuses are an answer; a job past the simulator's limits is an error.
    pub fn of(scenario: &Scenario, seeds: Seeds) -> anyhow::Result<Self> {
        let mut found = Self::of_cases(seeds.cases(&size::sample(scenario))?, seeds)?;
        let mut confirmed = Vec::new();
        // Until a whole run stands as badly as any.
        while let Some(place) =
            found.worst.filter(|at| !confirmed.contains(at) && size::is_sample(&found.cases[*at].scenario))
        {
            let Case { scenario: sample, seed } = &found.cases[place];
            let whole = estimate(&size::whole(sample), *seed)?;
            if let Some(wider) = size::wider(sample, &whole).filter(|_| Standing::of(&whole) < found.standing) {
                (found, confirmed) = (Self::of_cases(seeds.cases(&size::like(scenario, &wider))?, seeds)?, Vec::new());
                continue;
            }
            confirmed.push(place);
            let mut runs = found.runs.clone();
            runs[place] = verdict::as_doubtful_as(whole, &runs[place]);
            // The medians stay the sample's, so that they compare with those of a search.
            found =
                Self::of_runs(found.cases, runs, &found.runs[found.runs.len() - seeds.count as usize..], &confirmed);
        }
        Ok(found)
    }

    /// Of these cases as they are, with no whole run to confirm a sample.
    pub(crate) fn of_cases(cases: Vec<Case>, seeds: Seeds) -> Result<Self, SimError> {
        let run = |(place, case): (usize, &Case)| match is_thorough(place, case) {
            true => verdict::strictly(&case.scenario, case.seed),
            false => estimate(&case.scenario, case.seed),
        };
        match cases.par_iter().enumerate().map(run).collect::<Vec<_>>().into_iter().collect::<Result<Vec<_>, _>>() {
            Ok(runs) => {
                let typical = runs[runs.len() - seeds.count as usize..].to_vec();
                Ok(Self::of_runs(cases, runs, &typical, &[]))
            }
            Err(SimError::Refused(reason)) => {
                let mut refused = Self::of_runs(cases, Vec::new(), &[], &[]);
                refused.outlook.refusal = Some(reason);
                Ok(refused)
            }
            Err(error) => Err(error),
        }
    }

    /// Among runs that stand alike, one of the `confirmed` is shown.
    fn of_runs(cases: Vec<Case>, runs: Vec<RunResult>, of_seeds: &[RunResult], confirmed: &[usize]) -> Self {
        let scenario = &cases[cases.len() - 1].scenario;
        let key = |&place: &usize| (rank(&runs[place]), !confirmed.contains(&place));
        let place = (0..runs.len()).min_by(|a, b| key(a).cmp(&key(b)).then(worse_first(&runs[*a], &runs[*b])));
        let (outlook, worst) = (Outlook::of(scenario, &runs, of_seeds), place.map(|place| &runs[place]));
        let finished = Vec::from_iter(runs.iter().filter(|run| run.failure.is_none()));
        Self {
            standing: outlook.standing,
            verdict: worst.map(|run| run.verdict),
            bottleneck: worst.and_then(Bottleneck::of),
            evidence: match (&outlook.logged, &scenario.study.measured_from) {
                (Some(_), _) => Evidence::Logged,
                (None, Some(_)) => Evidence::Replayed,
                (None, None) => Evidence::Simulated,
            },
            depends_on: worst.and_then(|run| run.depends_on.clone()),
            sight: unseen(scenario),
            breaches: breaches(&scenario.study.limits, outlook.container_bytes, &finished),
            outlook,
            worst: place,
            cases,
            runs,
        }
    }

    /// `None` if Spark would not start the job.
    pub fn worst_run(&self) -> Option<&RunResult> {
        self.worst.map(|place| &self.runs[place])
    }

    #[doc(hidden)]
    pub fn worst_case(&self) -> Option<&Case> {
        self.worst.map(|place| &self.cases[place])
    }

    /// Whether nothing fails, nothing is in doubt, and this share of every memory limit stays free.
    pub fn is_safe(&self, margin: f64) -> bool {
        self.standing == Standing::Succeeds && self.outlook.headroom.iter().all(|room| room.free_share >= margin)
    }

    /// Whether some need of memory has no known end, so that nothing may be saved on a task's room.
    pub fn is_blind(&self) -> bool {
        self.sight.iter().any(|it| it.sight == Sight::Blind)
    }

    /// Whether the log shows trouble that memory settings are not known to bear on.
    pub(crate) fn is_not_memory(&self) -> bool {
        self.outlook.logged.as_ref().is_some_and(|run| match run.ending {
            Ending::Unfinished => self.outlook.failure.is_none() && self.depends_on.is_none(),
            _ => run.memory_failure().is_none(),
        })
    }
}

/// Whether an assessment of these cases would stand at `Succeeds`. It stops at the first that does not.
pub(crate) fn all_succeed(cases: &[Case]) -> bool {
    cases.par_iter().enumerate().all(|(place, case)| match is_thorough(place, case) {
        true => verdict::is_clear(&case.scenario, case.seed),
        false => estimate(&case.scenario, case.seed).is_ok_and(|run| Standing::of(&run) == Standing::Succeeds),
    })
}

/// Whether a case is also tried at the ends of the ranges, and with larger heaps. A large job's many
/// tasks meet in every way within one run, so its first case is enough.
pub(crate) fn is_thorough(place: usize, case: &Case) -> bool {
    place == 0 || !size::is_sample(&case.scenario)
}

//! The gate for a pipeline's CI: every day, range and seed that `tune` would try.

use crate::compare::{Outlook, Seeds, Standing, run_all, worst_place};
use crate::result::RunResult;
use crate::scenario::{Limits, Scenario};
use crate::tune::{Breach, breaches, ensure_priced, heaviest_day};
use serde::Serialize;

/// A verdict, with the run that went worst.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CheckedRun {
    #[serde(flatten)]
    pub run: RunResult,
    pub check: Check,
    /// The scenario on that run's day.
    #[serde(skip)]
    pub scenario: Scenario,
}

/// Holds a scenario to its `[limits]` on these seeds, on its heaviest day and across its ranges.
pub fn check(scenario: &Scenario, seeds: Seeds) -> anyhow::Result<CheckedRun> {
    ensure_priced(scenario)?;
    let mut cases = seeds.cases(scenario)?;
    cases.extend(heaviest_day(scenario, seeds.first)?.filter(|_| seeds.count > 1));
    let runs = run_all(&cases).into_iter().collect::<Result<Vec<_>, _>>()?;
    let runs = Vec::from_iter(&runs);
    let worst = worst_place(&runs).expect("there is at least one seed");
    let check = Check::of(&scenario.study.limits, Outlook::of(scenario, &runs), &runs);
    Ok(CheckedRun { run: runs[worst].clone(), check, scenario: cases.swap_remove(worst).scenario })
}

/// The answer of `run --check`.
#[derive(Clone, Debug, Serialize)]
pub struct Check {
    pub verdict: CheckVerdict,
    pub breaches: Vec<Breach>,
    pub margin: Option<f64>,
    pub outlook: Outlook,
}

/// The first that applies, so that a pipeline which tolerates `Marginal` misses nothing worse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckVerdict {
    Fails,
    OverBudget,
    Marginal,
    Passes,
}

impl Check {
    pub fn of(limits: &Limits, outlook: Outlook, runs: &[&RunResult]) -> Self {
        let breaches = breaches(limits, outlook.container_bytes, runs);
        let free_share = outlook.tightest().map(|room| room.free_share);
        let under_margin = free_share.zip(limits.margin).is_some_and(|(free, m)| free < m);
        let all_depend = runs.iter().all(|run| Standing::of(run).finishes() || run.depends_on.is_some());
        let verdict = match outlook.standing {
            Standing::Fails if all_depend => CheckVerdict::Marginal,
            Standing::Refused | Standing::Fails => CheckVerdict::Fails,
            _ if !breaches.is_empty() => CheckVerdict::OverBudget,
            Standing::Succeeds if !under_margin => CheckVerdict::Passes,
            _ => CheckVerdict::Marginal,
        };
        Self { verdict, breaches, margin: limits.margin, outlook }
    }
}

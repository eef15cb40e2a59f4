//! One choice of a search, explained.

use crate::assessment::{Assessment, size};
use crate::compare::{Comparison, Sensitivity, compare_by, sensitivities};
use crate::scenario::Scenario;
use crate::tune::{Choice, Tuning};

/// A choice of `tune`, with what each of its changes does and what it rests on.
#[non_exhaustive]
pub struct Advice<'a> {
    pub tuning: &'a Tuning,
    /// The choice's number, from 1.
    pub number: usize,
    pub today: Scenario,
    /// The changed scenario and its comparison with today's, if anything is to change.
    pub change: Option<(Scenario, Comparison)>,
    pub assumptions: Vec<Sensitivity>,
}

impl<'a> Advice<'a> {
    /// Of the choice with this number, from 1. `today` is the scenario that was tuned.
    pub fn of(today: &Scenario, tuning: &'a Tuning, number: usize) -> anyhow::Result<Self> {
        let count = tuning.choices.len();
        anyhow::ensure!(
            (1..=count.max(1)).contains(&number),
            "there is no choice {number}: the search found {count}. Ask for choice 1, or another that is listed"
        );
        // The choice was certified by whole runs. The search's sample is enough to explain it.
        let today = size::like(today, &tuning.assessment.cases[0].scenario);
        let choice = tuning.choices.get(number - 1).filter(|choice| !choice.changes.is_empty());
        let seeds = tuning.seeds;
        let assess = |side, scenario: &Scenario| match side {
            0 => Ok(tuning.assessment.clone()),
            _ => Ok(Assessment::of_cases(seeds.cases(scenario)?, seeds)?),
        };
        let compared = |after: Scenario| compare_by(&today, &after, seeds, assess).map(|found| (after, found));
        let change = choice.map(|choice| compared(size::like(&choice.scenario, &today))).transpose()?;
        let assumptions = match &change {
            Some((_, comparison)) => comparison.assumptions.clone(),
            None => sensitivities(None, &today, tuning.seeds.first),
        };
        Ok(Self { tuning, number, today, change, assumptions })
    }

    /// `None` if nothing helps.
    pub fn choice(&self) -> Option<&'a Choice> {
        self.tuning.choices.get(self.number - 1)
    }
}

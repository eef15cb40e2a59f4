//! The cases that advice must survive, and the search through changes to the code.

use super::code::{self, CodeChange};
use super::lab::{Lab, Point};
use super::{Choice, Goal, Request, budget, front};
use crate::compare::{Case, Outlook, diff};
use crate::result::RunResult;
use crate::scenario::{DayRange, InputError, Scenario};
use crate::sweep::to_text;
use rayon::prelude::*;

const DEFAULT_MARGIN: f64 = 0.1;
const MOST_CODE_CHANGES: usize = 8;

pub struct Search<'a> {
    scenario: &'a Scenario,
    request: Request,
    pub margin: f64,
    /// The heaviest day, if days vary; then the seeds; then the other readings.
    pub cases: Vec<Case>,
    pub hard_cases: Vec<String>,
}

#[derive(Default)]
pub struct CodeSearch {
    pub choices: Vec<Choice>,
    pub in_vain: Vec<String>,
    pub simulations: u64,
}

impl<'a> Search<'a> {
    pub fn new(scenario: &'a Scenario, request: Request) -> Result<Self, InputError> {
        let (study, seeds) = (&scenario.study, request.seeds);
        let (mut cases, mut hard_cases) = (Vec::new(), Vec::new());
        if !study.days.is_empty() {
            let high = |day: &'a DayRange| Some((&day.key, to_text(scenario.quantity(&day.key)?.0, day.high)));
            let highs: Vec<_> = study.days.iter().filter_map(high).collect();
            cases.push(Case { scenario: scenario.with(&highs)?, seed: seeds.first });
            hard_cases.push("the day with every varying input at its highest".into());
        }
        cases.extend(seeds.cases(scenario)?);
        for variant in study.variants.iter().filter(|variant| variant.reading) {
            cases.extend(seeds.for_readings().cases(&scenario.variant(&variant.name)?)?);
            hard_cases.push(format!("the reading \"{}\"", variant.name));
        }
        let margin = study.limits.margin.unwrap_or(DEFAULT_MARGIN);
        Ok(Self { scenario, request, margin, cases, hard_cases })
    }

    pub fn choice(
        &self,
        lab: &Lab,
        point: &Point,
        goal: Goal,
        code: Option<&CodeChange>,
    ) -> Result<Choice, InputError> {
        let scenario = lab.base.with(&lab.changes(point))?;
        let runs = lab.runs_of(point);
        let runs: Vec<&RunResult> = runs.iter().collect();
        let first_seed = usize::from(!self.scenario.study.days.is_empty());
        let seeds = &runs[first_seed..][..self.request.seeds.count as usize];
        let headroom = Outlook::of(&scenario, &runs).headroom;
        let outlook = Outlook { headroom, ..Outlook::of(&scenario, seeds) };
        Ok(Choice {
            goal,
            code: code.map(|change| change.summary.clone()),
            caveat: code.and_then(|change| change.caveat),
            changes: diff(self.scenario, &scenario),
            breaches: budget::breaches(lab.limits(), outlook.container_bytes, &runs),
            outlook,
            scenario,
        })
    }

    /// Each code change with the settings that it needs. Those that keep the result come first.
    pub fn code(&self, worst_run: Option<&RunResult>) -> CodeSearch {
        let failing_steps = worst_run.and_then(|run| {
            let stage = run.retried.first().or(run.failure.as_ref())?.stage?;
            Some(run.stages.iter().find(|other| other.id == stage)?.steps.as_slice())
        });
        let mut changes = code::code_changes(self.scenario, failing_steps.unwrap_or_default());
        changes.truncate(MOST_CODE_CHANGES);
        let tried: Vec<_> = changes.par_iter().filter_map(|change| Some((change, self.try_code(change)?))).collect();
        let (mut search, mut found) = (CodeSearch::default(), Vec::new());
        for (change, (choice, simulations)) in tried {
            search.simulations += simulations;
            match choice {
                Some(choice) => found.push((!change.keeps_result, choice)),
                None => search.in_vain.push(change.summary.clone()),
            }
        }
        let figure = |choice: &Choice| match self.request.goal {
            Goal::Fastest => choice.outlook.runtime_s,
            _ => choice.outlook.cost(),
        };
        found.sort_by(|(a_alters, a), (b_alters, b)| a_alters.cmp(b_alters).then(figure(a).total_cmp(&figure(b))));
        search.choices = found.into_iter().map(|(_, choice)| choice).collect();
        search
    }

    /// `None` if the change does not apply to every case.
    fn try_code(&self, change: &CodeChange) -> Option<(Option<Choice>, u64)> {
        let edited = |case: &Case| Some(Case { scenario: change.apply(&case.scenario)?, seed: case.seed });
        let cases = self.cases.iter().map(edited).collect::<Option<_>>()?;
        let mut lab = Lab::new(change.apply(self.scenario)?, cases, self.margin, change.knob.clone());
        let goal = self.request.goal;
        let point = front::smallest(&mut lab).ok().map(|point| front::best_for(&mut lab, &point, goal, 1));
        let choice = point.and_then(|point| self.choice(&lab, &point, goal, Some(change)).ok());
        Some((choice, lab.run_count()))
    }
}

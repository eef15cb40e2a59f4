//! From points of a search to choices, and the search through changes to the code.

use super::code::{self, CodeChange};
use super::demands::Demands;
use super::lab::{Candidate, CandidateRuns};
use super::{Choice, Goal, TuneRequest, Watch, front};
use crate::assessment::{Assessment, Outlook, breaches, size};
use crate::compare::{ScenarioChange, diff};
use crate::result::RunResult;
use crate::scenario::{InputError, Scenario};
use rayon::prelude::*;

const DEFAULT_MARGIN: f64 = 0.1;
/// Those in the failing stage are tried first.
const MOST_CODE_CHANGES: usize = 8;
const MOST_CODE_CHANGES_OF_A_LARGE_JOB: usize = 3;

pub struct Search<'a> {
    scenario: &'a Scenario,
    request: TuneRequest,
    watch: &'a dyn Watch,
    pub margin: f64,
    pub cases: Demands,
}

#[derive(Default)]
pub struct CodeSearch {
    pub choices: Vec<Choice>,
    pub in_vain: Vec<String>,
    pub simulations: u64,
}

impl<'a> Search<'a> {
    pub fn new(scenario: &'a Scenario, today: &Assessment, request: TuneRequest, watch: &'a dyn Watch) -> Self {
        let margin = scenario.study.limits.margin.unwrap_or(DEFAULT_MARGIN);
        Self { scenario, request, watch, margin, cases: Demands::of(today) }
    }

    pub fn lab(&self) -> CandidateRuns<'a> {
        CandidateRuns::new(self.scenario.clone(), &self.cases, self.margin, None, self.watch)
    }

    /// For the same job on another cluster. `None` if the change does not apply to every case.
    pub fn lab_of(&self, change: impl Fn(&Scenario) -> Option<Scenario>) -> Option<CandidateRuns<'a>> {
        Some(CandidateRuns::new(change(self.scenario)?, &self.cases.changed(change)?, self.margin, None, self.watch))
    }

    pub fn choice(
        &self,
        lab: &CandidateRuns,
        point: &Candidate,
        goal: Goal,
        code: Option<&CodeChange>,
    ) -> Result<Choice, InputError> {
        let scenario = lab.base.with(&lab.changes(point))?;
        let [mut runs, mut whole] = lab.runs_of(point);
        // Where every case has had a whole run, the sample has no more to say.
        if whole.len() == runs.len() && !size::is_sample(&self.cases.all[0].0.scenario) {
            runs = std::mem::take(&mut whole);
        }
        let of_seeds = runs.len().saturating_sub(self.request.seeds.count as usize)..runs.len();
        runs.extend(whole);
        let outlook = Outlook::of(&scenario, &runs, &runs[of_seeds]);
        Ok(Choice {
            goal,
            code: code.map(|change| change.summary.clone()),
            caveat: code.and_then(|change| change.caveat),
            keeps_result: code.is_none_or(|change| change.keeps_result),
            example: code.map(|change| change.example.clone()),
            changes: diff(self.scenario, &scenario),
            breaches: breaches(lab.limits(), outlook.container_bytes, &Vec::from_iter(&runs)),
            outlook,
            odds: None,
            scenario,
        })
    }

    /// Each code change with the settings that it needs. Those that keep the result come first.
    pub fn code(&self, worst_run: Option<&RunResult>, by_settings: Option<&Choice>) -> CodeSearch {
        let failing_steps = worst_run.and_then(|run| {
            let stage = run.retried.first().or(run.eventual_failure())?.stage?;
            Some(run.stages.iter().find(|other| other.id == stage)?.steps.as_slice())
        });
        let mut changes = code::code_changes(self.scenario, failing_steps.unwrap_or_default());
        let is_large = size::is_wide(self.scenario) || size::is_sample(&self.cases.all[0].0.scenario);
        changes.truncate(if is_large { MOST_CODE_CHANGES_OF_A_LARGE_JOB } else { MOST_CODE_CHANGES });
        let mut tried: Vec<_> =
            changes.par_iter().filter_map(|change| Some((change, self.try_code(change)?))).collect();
        let rank = |(change, (lab, point)): &(&CodeChange, (CandidateRuns, Option<Candidate>))| {
            let figure = |point| match (self.request.goal, lab.glance(point)) {
                (Goal::Fastest, probe) => probe.runtime_s,
                (_, probe) => probe.cost,
            };
            (!change.keeps_result, point.as_ref().map_or(f64::INFINITY, figure))
        };
        tried.sort_by(|a, b| rank(a).partial_cmp(&rank(b)).expect("no figure is NaN"));
        // A change that still needs all the settings of a cure without it does nothing.
        let is_idle = |choice: &Choice| {
            let is_needed = |change: &ScenarioChange| {
                choice.changes.iter().any(|own| own.key == change.key && own.after.value == change.after.value)
            };
            by_settings.is_some_and(|cure| {
                !cure.changes.is_empty() && cure.changes.iter().all(is_needed) && !choice.adds_to(cure)
            })
        };
        let mut search = CodeSearch::default();
        for (change, (mut lab, point)) in tried {
            match point {
                Some(point)
                    if self
                        .choice(&lab, &point, self.request.goal, Some(change))
                        .is_ok_and(|choice| is_idle(&choice)) =>
                {
                    search.in_vain.push(change.summary.clone());
                }
                Some(point) if lab.certify(&point) => {
                    search.choices.extend(self.choice(&lab, &point, self.request.goal, Some(change)))
                }
                _ if lab.is_stopped() => {}
                _ => search.in_vain.push(change.summary.clone()),
            }
            search.simulations += lab.run_count();
        }
        search
    }

    /// `None` if the change does not apply to every case.
    pub fn try_code(&self, change: &CodeChange) -> Option<(CandidateRuns<'a>, Option<Candidate>)> {
        let changed = change.apply(self.scenario)?;
        let sample = size::like(&changed, &self.cases.all[0].0.scenario);
        let cases = self.cases.changed(|scenario| Some(size::like(&change.apply(scenario)?, &sample)))?;
        let mut lab = CandidateRuns::new(changed, &cases, self.margin, change.knob.clone(), self.watch);
        let point = front::smallest(&mut lab).ok().map(|point| front::best_for(&mut lab, &point, self.request.goal, 1));
        Some((lab, point))
    }
}

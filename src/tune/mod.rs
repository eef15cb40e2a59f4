//! The search for settings, or failing that code, with which a job is safe.
//!
//! Safe means that on every case nothing fails, not even a task that Spark would retry, and every
//! limit keeps its margin. Each choice that is offered was simulated on every case.

mod budget;
mod code;
mod descend;
mod doubt;
mod front;
mod knob;
mod knobs;
mod lab;
mod problem;
mod repair;
mod search;

pub use budget::{Breach, Budget, Check, CheckVerdict};
pub use front::Goal;

use crate::compare::{Change, Outlook, Seeds, run_all, worst_run};
use crate::result::RunResult;
use crate::scenario::Scenario;
use lab::Lab;
use problem::Problem;
use search::{CodeSearch, Search};
use serde::Serialize;

/// A further choice must beat each earlier one by this share, in cost or in runtime.
const DISTINCT_SHARE: f64 = 0.05;

#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub goal: Goal,
    pub seeds: Seeds,
    /// Try code changes even if settings can help.
    pub code: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Tuning {
    pub name: String,
    pub finding: Finding,
    pub goal: Goal,
    pub margin: f64,
    pub seeds: Seeds,
    /// What each choice survived beside the seeds.
    pub hard_cases: Vec<String>,
    pub today: Outlook,
    pub today_breaches: Vec<Breach>,
    /// The first is the advice.
    pub choices: Vec<Choice>,
    /// Code changes that were simulated and did not make the job safe.
    pub code_tried_in_vain: Vec<String>,
    /// Whether memory was kept from shrinking because inputs are assumed.
    pub held_by_assumptions: bool,
    pub simulations: u64,
    #[serde(skip)]
    pub worst_run: Option<RunResult>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Finding {
    AlreadySafe,
    SettingsHelp,
    OnlyCodeHelps,
    /// The choices are safe, but none keeps the budgets.
    OverBudget,
    NothingHelps,
}

#[derive(Clone, Debug, Serialize)]
pub struct Choice {
    pub goal: Goal,
    /// What to change in the job's code, and what must be true for that to be allowed.
    pub code: Option<String>,
    pub caveat: Option<&'static str>,
    pub changes: Vec<Change>,
    /// Medians are over the seeds; headroom is the least on any case.
    pub outlook: Outlook,
    pub breaches: Vec<Breach>,
    #[serde(skip)]
    pub scenario: Scenario,
}

impl Choice {
    fn adds_to(&self, earlier: &Self) -> bool {
        let (new, old) = (&self.outlook, &earlier.outlook);
        let under = |new: f64, old: f64| new < old * (1.0 - DISTINCT_SHARE);
        let smaller = self.goal == Goal::Smallest && self.changes.len() < earlier.changes.len();
        smaller || under(new.cost(), old.cost()) || under(new.runtime_s, old.runtime_s)
    }
}

pub fn tune(scenario: &Scenario, request: Request) -> anyhow::Result<Tuning> {
    let limits = &scenario.study.limits;
    let trials = run_all(&request.seeds.cases(scenario)?);
    let today = Outlook::of_trials(scenario, &trials)?;
    let finished: Vec<&RunResult> = trials.iter().flatten().filter(|run| run.failure.is_none()).collect();
    let today_breaches = budget::breaches(limits, today.container_bytes, &finished);
    let worst_run = worst_run(trials);

    let search = Search::new(scenario, request)?;
    let mut lab = Lab::new(scenario.clone(), search.cases.clone(), search.margin, None);
    let smallest = front::smallest(&mut lab);
    let mut choices = Vec::new();
    let mut finding = Finding::NothingHelps;
    let mut wants_code = request.code || smallest.as_ref().is_err_and(|p| *p != Problem::Start);
    if let Ok(point) = &smallest {
        let least = search.choice(&lab, point, Goal::Smallest, None)?;
        // A container twice the size is a cure, but seldom the best one.
        wants_code |= least.outlook.container_bytes > 2 * today.container_bytes || !least.breaches.is_empty();
        if least.breaches.is_empty() {
            finding = if *point == lab.home() { Finding::AlreadySafe } else { Finding::SettingsHelp };
            for (goal, point) in front::front(&mut lab, point, request.goal) {
                let choice = search.choice(&lab, &point, goal, None)?;
                if choices.iter().all(|earlier| choice.adds_to(earlier)) {
                    choices.push(choice);
                }
            }
        } else {
            finding = Finding::OverBudget;
            choices.push(least);
        }
    }
    let mut code = CodeSearch::default();
    if wants_code {
        code = search.code(worst_run.as_ref());
    }
    choices.append(&mut code.choices);
    choices.sort_by_key(|choice| !choice.breaches.is_empty());
    match choices.first() {
        Some(first) if !first.breaches.is_empty() => finding = Finding::OverBudget,
        Some(first) if first.code.is_some() => finding = Finding::OnlyCodeHelps,
        _ => {}
    }
    Ok(Tuning {
        name: scenario.name.clone(),
        finding,
        goal: request.goal,
        margin: search.margin,
        seeds: request.seeds,
        hard_cases: search.hard_cases,
        today,
        today_breaches,
        choices,
        code_tried_in_vain: code.in_vain,
        held_by_assumptions: doubt::memory_is_in_doubt(scenario),
        simulations: lab.run_count() + code.simulations,
        worst_run,
    })
}

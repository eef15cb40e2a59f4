//! The search for settings, or failing that code, with which a job is safe.
//!
//! Safe means that on every case nothing fails, not even a task that Spark would retry, and every
//! limit keeps its margin. Each choice that is offered was simulated on every case.

mod cache;
mod code;
mod demands;
mod descend;
mod examples;
mod front;
mod knob;
mod knobs;
mod lab;
mod machines;
mod narrowing;
mod outlast;
mod problem;
mod profiles;
mod repair;
mod search;
mod sizing;
mod state;
mod table_options;
#[cfg(test)]
mod tests;
mod trial;

pub use front::Goal;
pub use narrowing::Narrowing;
pub(crate) use outlast::timeline;
pub use outlast::{DatedGrowth, Timeline, When, room_to_grow};
pub use sizing::{SizedCluster, Sizing, TriedCluster, size_cluster};
pub use state::condition_of;

use crate::assessment::{Assessment, Breach, Outlook, Seeds, ensure_priced, odds_of_cure, size};
use crate::compare::ScenarioChange;
use crate::layout::Layout;
use crate::result::{Dependence, LoggedRun, RunResult};
use crate::scenario::Scenario;
use problem::Hazard;
use rayon::prelude::*;
use search::{CodeSearch, Search};
use serde::Serialize;

/// A further choice must beat each earlier one by this share in cost, or clearly in runtime.
const DISTINCT_SHARE: f64 = 0.05;

#[derive(Clone, Copy, Debug)]
pub struct TuneRequest {
    pub goal: Goal,
    pub seeds: Seeds,
    /// Try code changes even if settings can help.
    pub code: bool,
}

/// Hears of a search as it goes, and can stop it.
pub trait Watch: Sync {
    /// How the job stands, which is known before the search begins.
    fn today(&self, _outlook: &Outlook) {}

    fn run_started(&self) {}

    fn stopped(&self) -> bool {
        false
    }
}

impl Watch for () {}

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
    /// The unknown input on which today's outcome turns, if it does. The choices are safe either way.
    pub depends_on: Option<Dependence>,
    /// False if the search was stopped, so that the one choice is the best so far.
    pub complete: bool,
    /// The first is the advice.
    pub choices: Vec<Choice>,
    /// A step down in memory that is not seen. Only a real run can show whether it holds.
    pub trial: Option<Choice>,
    /// Code changes that were simulated and did not make the job safe.
    pub code_tried_in_vain: Vec<String>,
    /// As `Assessment::is_blind`.
    pub held_by_assumptions: bool,
    pub simulations: u64,
    /// Of the job as it is today.
    pub assessment: Assessment,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Finding {
    AlreadySafe,
    SettingsHelp,
    OnlyCodeHelps,
    /// The choices are safe, but none keeps the budgets.
    OverBudget,
    NothingHelps,
    /// The logged run failed of something else or was cut short, so nothing was searched.
    NotMemory,
}

#[derive(Clone, Debug, Serialize)]
pub struct Choice {
    pub goal: Goal,
    /// What to change in the job's code, and what must be true for that to be allowed.
    pub code: Option<String>,
    pub caveat: Option<&'static str>,
    pub keeps_result: bool,
    /// That change as a few lines of PySpark or SQL.
    pub example: Option<String>,
    pub changes: Vec<ScenarioChange>,
    /// Medians are over the seeds; headroom is the least on any case.
    pub outlook: Outlook,
    pub breaches: Vec<Breach>,
    /// After a logged death or loss, the chance that the next run is clean.
    pub odds: Option<f64>,
    #[serde(skip)]
    pub scenario: Scenario,
}

impl Choice {
    fn adds_to(&self, earlier: &Self) -> bool {
        let (new, old) = (&self.outlook, &earlier.outlook);
        let smaller = self.goal == Goal::Smallest && self.changes.len() < earlier.changes.len();
        smaller
            || new.cost() < old.cost() * (1.0 - DISTINCT_SHARE)
            || (new.runtime_s < old.runtime_s && !crate::tie::is_tie(new.runtime_s, old.runtime_s))
    }
}

/// The choices among settings, and whether changes to the code are worth trying too.
fn among_settings(search: &Search, goal: Goal, tuning: &mut Tuning) -> anyhow::Result<bool> {
    let mut lab = search.lab();
    lab.is_home_safe = tuning.assessment.is_safe(tuning.margin);
    if lab.is_home_safe
        && size::is_sample(&tuning.assessment.cases[0].scenario)
        && let Some(whole) = tuning.assessment.worst_run()
    {
        lab.take_whole_run_of_home(whole);
    }
    let smallest = front::smallest_certified(&mut lab);
    let mut wants_code = smallest.as_ref().is_err_and(|problem| *problem != Hazard::Start);
    if let Some(point) = smallest.ok().filter(|_| !lab.is_stopped()) {
        let least = search.choice(&lab, &point, Goal::Smallest, None)?;
        // A container or a driver twice the size is a cure, but seldom the best one.
        let driver_bytes = |job: &Scenario| Layout::unchecked(job).driver.heap_bytes;
        wants_code = least.outlook.container_bytes > 2 * tuning.today.container_bytes
            || driver_bytes(&least.scenario) > 2 * driver_bytes(&lab.base)
            || !least.breaches.is_empty();
        if least.breaches.is_empty() {
            let front = front::front(&mut lab, &point, goal);
            let mut likely: Vec<(&lab::Candidate, Choice)> = Vec::new();
            for (goal, found) in &front {
                let choice = search.choice(&lab, found, *goal, None)?;
                if likely.iter().all(|(_, earlier)| choice.adds_to(earlier)) {
                    likely.push((found, choice));
                }
            }
            lab.run_ahead(likely.iter().map(|it| it.0).collect());
            for (goal, found) in front {
                let adds = |choice: &Choice| tuning.choices.iter().all(|earlier| choice.adds_to(earlier));
                // Only what would be offered is worth whole runs.
                if adds(&search.choice(&lab, &found, goal, None)?) {
                    let found = if lab.certify(&found) { &found } else { &point };
                    tuning.choices.extend(Some(search.choice(&lab, found, goal, None)?).filter(adds));
                }
            }
        } else {
            tuning.choices.push(least);
        }
    }
    if lab.is_stopped() {
        let best = front::best_so_far(&lab, goal).map(|point| search.choice(&lab, &point, goal, None));
        tuning.choices = Vec::from_iter(best.transpose()?);
    }
    if !tuning.choices.is_empty() {
        let is_safe = lab.is_home_safe && tuning.today_breaches.is_empty();
        tuning.finding =
            if is_safe && lab.confirmed.contains(&lab.home()) { Finding::AlreadySafe } else { Finding::SettingsHelp };
    }
    if tuning.finding == Finding::AlreadySafe && !lab.is_stopped() {
        let trial = trial::cheapest(&lab, &tuning.assessment.sight);
        let trial = trial.map(|point| search.choice(&lab, &point, Goal::Cheapest, None)).transpose()?;
        tuning.trial = trial.filter(|it| it.outlook.cost() < tuning.today.cost() * (1.0 - DISTINCT_SHARE));
    }
    tuning.simulations += lab.run_count();
    Ok(wants_code)
}

/// The settings that may relieve this run's trouble, or else its tightest limit, each with its round values.
pub(crate) fn relieving(scenario: &Scenario, run: &RunResult) -> Vec<(String, Vec<String>)> {
    let least_free = run.headroom.iter().map(|room| room.free_share).fold(1.0, f64::min);
    let logged = run.logged.as_ref().and_then(LoggedRun::memory_failure).map(Hazard::from);
    let hazard = logged.or(problem::problems(run, |room| room.free_share <= least_free).first().copied());
    let knobs = knobs::knobs(scenario)
        .into_iter()
        .filter(|knob| scenario.dimension(&knob.key).is_some() || !knob.key.starts_with("cluster."));
    let relieves = |knob: &knob::Tunable| hazard.is_some_and(|it| knob.up.contains(&it) || knob.down.contains(&it));
    let mut knobs = Vec::from_iter(knobs.filter(relieves));
    // The limit that ran out comes before what merely eases it.
    knobs.sort_by_key(|knob| {
        !(knob.tightens == Some(knob::Direction::Down)
            && scenario.dimension(&knob.key) == Some(crate::scenario::Dimension::Bytes))
    });
    knobs.into_iter().map(|knob| (knob.key, knob.rungs)).collect()
}

/// Whether this value leaves a task less memory or more data than it has today.
pub(crate) fn is_tighter(scenario: &Scenario, key: &str, value: &str) -> bool {
    let number = |scenario: &Scenario| Some(scenario.quantity(key)?.1);
    let (today, other) = (number(scenario), scenario.with(&[(key, value)]).ok().as_ref().and_then(number));
    match knobs::knobs(scenario).iter().find(|knob| knob.key == key).and_then(|knob| knob.tightens) {
        Some(knob::Direction::Up) => other > today,
        Some(knob::Direction::Down) => other < today,
        None => false,
    }
}

/// A copy in which `tune` may not change these settings.
pub fn keeping(mut scenario: Scenario, names: &[String]) -> anyhow::Result<Scenario> {
    for name in names {
        anyhow::ensure!(
            scenario.value(name).is_some() || crate::conf::find(name).is_some(),
            "--keep {} names no setting of this job{}",
            crate::units::quote(name),
            crate::conf::nearest(name, crate::conf::settings().map(|setting| setting.name))
                .map_or(String::new(), |meant| format!(". Did you mean {meant}?")),
        );
        scenario = scenario.with_added("limits.keep", name)?;
    }
    Ok(scenario)
}

/// Searches for the settings, or failing that the code, with which a job is safe. `watch` may be `&()`.
pub fn tune(scenario: &Scenario, request: TuneRequest, watch: &dyn Watch) -> anyhow::Result<Tuning> {
    ensure_priced(scenario)?;
    let assessment = Assessment::of(scenario, request.seeds)?;
    watch.today(&assessment.outlook);
    let search = Search::new(scenario, &assessment, request, watch);
    let mut tuning = Tuning {
        name: scenario.name.clone(),
        finding: Finding::NothingHelps,
        goal: request.goal,
        margin: search.margin,
        seeds: request.seeds,
        hard_cases: search.cases.names(request.seeds.count),
        today: assessment.outlook.clone(),
        today_breaches: assessment.breaches.clone(),
        depends_on: assessment.depends_on.clone(),
        complete: true,
        choices: Vec::new(),
        trial: None,
        code_tried_in_vain: Vec::new(),
        held_by_assumptions: assessment.is_blind(),
        simulations: 0,
        assessment,
    };
    if tuning.assessment.is_not_memory() {
        return Ok(Tuning { finding: Finding::NotMemory, ..tuning });
    }
    let wants_code = among_settings(&search, request.goal, &mut tuning)?;
    if !watch.stopped() {
        machines::among_shapes(&search, scenario, request, &mut tuning)?;
    }
    // Settings only put off what endless state leads to.
    let is_endless = tuning.today.state.as_ref().is_some_and(|it| it.is_endless());
    if (wants_code || request.code || is_endless) && !watch.stopped() {
        let CodeSearch { mut choices, in_vain, simulations } =
            search.code(tuning.assessment.worst_run(), tuning.choices.first());
        tuning.choices.append(&mut choices);
        (tuning.code_tried_in_vain, tuning.simulations) = (in_vain, tuning.simulations + simulations);
    }
    if !watch.stopped() {
        cache::add_cures(&search, scenario, &mut tuning)?;
    }
    tuning.choices.sort_by_key(|choice| !choice.breaches.is_empty());
    if !watch.stopped() {
        let sample = &tuning.assessment.cases[0].scenario;
        let odds = |choice: &Choice| odds_of_cure(&size::like(&choice.scenario, sample), request.seeds.first);
        tuning.choices.par_iter_mut().for_each(|choice| choice.odds = odds(choice));
    }
    match tuning.choices.first() {
        Some(first) if !first.breaches.is_empty() => tuning.finding = Finding::OverBudget,
        Some(first) if first.code.is_some() => tuning.finding = Finding::OnlyCodeHelps,
        _ => {}
    }
    Ok(Tuning { complete: !watch.stopped(), ..tuning })
}

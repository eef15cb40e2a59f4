//! What a job's unknowns leave open at one setting, and the chance that it runs there.
//!
//! Whether the outcome depends on an unknown is the assessment's word. The chance follows from moving all the
//! unknowns together, from their better ends to their worse ones, until the job fails.

use crate::assessment::{edges, odds_of_cure, strictly, until_first_failure};
use crate::result::{Dependence, Ending, LoggedRun, RunResult};
use crate::scenario::{Scenario, Unknown, UnknownInput};
use crate::sim::SimError;
use serde::Serialize;
use shufflesim_model::application::UNFORESEEN_SHARE;

/// To a sixteenth of the way, which is finer than a range is known.
const BISECTIONS: usize = 4;
/// For whether the job is really another variant.
const EVEN_CHANCE: f64 = 0.5;
const NOT_REPLAYED: &str = "how much memory the failed run lacked, since the simulation does not reproduce its failure";

/// Why a setting may or may not work.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct Doubt {
    /// The unknown's key; `None` if it is the need of a logged failure that the simulation does not meet.
    pub key: Option<String>,
    /// To follow "it depends on".
    pub words: String,
}

/// One run, held against all that is not known of its job.
#[derive(Clone, Debug, Default)]
pub struct Prospects {
    pub doubt: Option<Doubt>,
    /// That the job runs. `None` for a job with nothing in doubt.
    pub chance: Option<f64>,
}

/// Whether anything that decides the job's fate is known only as a range.
pub fn has_doubt(scenario: &Scenario) -> bool {
    scenario.study.unknowns.iter().any(Unknown::is_bounded) || death(scenario).is_some()
}

fn death(scenario: &Scenario) -> Option<&LoggedRun> {
    scenario.study.logged.last().filter(|run| run.ending < Ending::Close && run.memory_failure().is_some())
}

/// An unknown on its way from its better end to its worse one.
struct Way<'a> {
    unknown: &'a Unknown,
    ends: [f64; 2],
    estimate: Option<f64>,
}

impl<'a> Way<'a> {
    fn to(scenario: &Scenario, unknown: &'a Unknown, worst: f64) -> Self {
        let estimate = scenario.quantity(&scenario.key_of(&unknown.input)).map(|it| it.1);
        let ends = [unknown.worse.opposite(), unknown.worse].map(|end| unknown.end(end));
        let best = ends.into_iter().flatten().find(|&end| end != worst).or(estimate).unwrap_or(worst);
        Self { unknown, ends: [best, worst], estimate }
    }

    /// The value that the truth is better than with this chance.
    fn value(&self, chance: f64) -> f64 {
        let share = self.unknown.beyond.map_or(chance, |beyond| (1.0 - chance).log(beyond).min(1.0));
        match self.ends {
            [best, worst] if best * worst > 0.0 => best * (worst / best).powf(share),
            [best, worst] => best + (worst - best) * share,
        }
    }

    fn is_better_than_estimated(&self, value: f64) -> bool {
        self.estimate.is_some_and(|estimate| (estimate - value) * (self.ends[1] - self.ends[0]) > 0.0)
    }
}

/// Past their estimates the groups go one at a time, as they do in an assessment.
fn chance_within_ranges(scenario: &Scenario, seed: u64) -> f64 {
    let way = |&(unknown, worst): &(_, f64)| Way::to(scenario, unknown, worst);
    let edges = edges(scenario, true);
    let groups = edges.iter().map(|(corner, _)| Vec::from_iter(corner.iter().map(way)));
    let groups = Vec::from_iter(groups.filter(|ways| !matches!(ways[0].unknown.input, UnknownInput::Variant(_))));
    let runs = |chance: f64| {
        (0..groups.len()).all(|moving| {
            let values = groups.iter().enumerate().flat_map(|(nth, ways)| {
                let values = ways.iter().map(move |way| (way, way.value(chance)));
                values.filter(move |(way, value)| nth == moving || way.is_better_than_estimated(*value))
            });
            let there = scenario.at(values.map(|(way, value)| (&way.unknown.input, value)));
            there.ok().and_then(|job| until_first_failure(&job, seed).ok()).is_none_or(|run| run.failure.is_none())
        })
    };
    let [held, failed] = (0..BISECTIONS).fold([0.0, 1.0], |[held, failed]: [f64; 2], _| {
        let middle = held.midpoint(failed);
        if runs(middle) { [middle, failed] } else { [held, middle] }
    });
    held.midpoint(failed)
}

impl Doubt {
    fn of(scenario: &Scenario, Dependence { key, why, .. }: &Dependence) -> Self {
        let name = match scenario.study.measured_from {
            Some(_) => crate::unknown_words::name(scenario, key),
            None => format!("“{}”", crate::sliders::name_of(scenario, key)),
        };
        Self { key: Some(key.clone()), words: format!("{name}: {why}") }
    }
}

impl Prospects {
    /// `run` is the scenario's, as an assessment makes it.
    pub(crate) fn of_run(scenario: &Scenario, run: &RunResult) -> Self {
        let logged = death(scenario);
        // Trouble that is not memory's, and a log that is not whole, give no odds.
        if !has_doubt(scenario) || run.logged.as_ref().is_some_and(|it| it.memory_failure().is_none()) {
            return Self { doubt: run.depends_on.as_ref().map(|it| Doubt::of(scenario, it)), chance: None };
        }
        let with_room =
            logged.map_or(1.0, |it| (1.0 - UNFORESEEN_SHARE) * (1.0 - scenario.chance_of_too_little_room(it)));
        let stands = run.logged.as_ref().filter(|it| it.ending < Ending::Close);
        let (doubt, chance) = match (&run.depends_on, stands) {
            (_, Some(real)) if real.replays && real.other_cause.is_none() || with_room == 0.0 => (None, 0.0),
            (Some(input), _) if input.key == "variant" => (Some(Doubt::of(scenario, input)), EVEN_CHANCE * with_room),
            (Some(input), _) => {
                (Some(Doubt::of(scenario, input)), chance_within_ranges(scenario, run.seed) * with_room)
            }
            _ if run.eventual_failure().is_some() => (None, 0.0),
            (None, Some(_)) => (Some(Doubt { key: None, words: NOT_REPLAYED.into() }), with_room),
            (None, None) => (None, odds_of_cure(scenario, run.seed).unwrap_or(1.0)),
        };
        Self { doubt, chance: Some(chance) }
    }

    /// As a sweep finds them for the scenario as it stands.
    pub fn of(scenario: &Scenario, seed: u64) -> Result<Self, SimError> {
        match has_doubt(scenario) {
            true => Ok(Self::of_run(scenario, &strictly(scenario, seed)?)),
            false => Ok(Self::default()),
        }
    }
}

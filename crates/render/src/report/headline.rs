//! How a job stands, in the few words that a page shows. The page works out none of this itself.

use super::doc::{Tone, plural};
use super::sight::{SightLine, lines};
use super::{doubt, words};
use crate::assessment::{Assessment, Evidence, Outlook, Standing};
use crate::explain::unnoticed_excess;
use crate::result::RunResult;
use crate::scenario::Scenario;
use crate::sweep::Prospects;
use crate::units::format_seconds;
use serde::Serialize;
use shufflesim_study::sliders::name_of;

/// A standing's colour, in which a job that spills is not quite green.
#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Mood {
    Good,
    Strained,
    Failed,
}

impl Mood {
    fn of(tone: Tone, disk_spill_bytes: u64) -> Self {
        match tone {
            Tone::Good if disk_spill_bytes == 0 => Self::Good,
            Tone::Good | Tone::Warning => Self::Strained,
            Tone::Bad => Self::Failed,
        }
    }
}

/// Of the one run that is on screen.
#[derive(Serialize)]
pub struct Headline {
    mood: Mood,
    text: String,
    detail: String,
    /// In money where there are prices, and as a number to compare by.
    cost: Option<(f64, String)>,
    /// What the job runs on, or nothing.
    cluster: String,
}

impl Headline {
    /// `None` stands for a job that Spark would not start.
    pub fn of(scenario: &Scenario, run: Option<&RunResult>) -> Self {
        let listed = if scenario.list_prices().is_some() { ", at list prices" } else { "" };
        // A log does not give the size of nodes that are no known machines.
        let is_known = scenario.study.measured_from.is_none()
            || scenario.cluster.pays_for_machines()
            || scenario.cluster.serverless().is_some();
        let cluster =
            if is_known { format!("On {}{listed}.", super::platform::cluster(scenario)) } else { String::new() };
        let Some(run) = run else {
            return Self {
                mood: Mood::Failed,
                text: "Never starts".into(),
                detail: String::new(),
                cost: None,
                cluster,
            };
        };
        let (standing, totals) = (Standing::of(run), &run.totals.metrics);
        let succeeds = if totals.disk_spill_bytes > 0 { "Succeeds, spilling" } else { "Succeeds" };
        let (text, detail) = match (&run.failure, &run.logged, standing) {
            (Some(failure), ..) => {
                (failure.kind.label(), format!("the job fails after {}", format_seconds(run.runtime_s)))
            }
            _ if let Some(death) = run.state.as_ref().and_then(|state| state.death.as_ref()) => {
                (death.failure.kind.label(), format!("the state no longer fits {}", super::state::when(death)))
            }
            (_, Some(_), Standing::Fails) => ("Finishes in simulation", "but the real run failed".into()),
            (_, Some(_), _) => ("Finishes in simulation", "but the real run was in trouble".into()),
            (.., Standing::Retries) => ("Succeeds on retry", plural(totals.failed_tasks, "failed task")),
            _ if unnoticed_excess(run).is_some() => ("Survives by luck", "it outgrew its container unnoticed".into()),
            (.., Standing::Marginal) if run.depends_on.is_some() => (succeeds, "but it depends on an unknown".into()),
            (.., Standing::Marginal) => (succeeds, "close to a limit".into()),
            _ => (succeeds, String::new()),
        };
        let mood = Mood::of(words::tone(standing, false), totals.disk_spill_bytes);
        let amount = run.cost.money.unwrap_or(run.cost.gb_hours);
        let cost = Some((amount, words::cost(scenario, amount)));
        Self { mood, text: text[..1].to_uppercase() + &text[1..], detail, cost, cluster }
    }
}

/// An assessment, as a report on the same seeds would open with it.
#[derive(Serialize)]
pub struct Prospect {
    standing: Standing,
    mood: Mood,
    text: String,
    /// For a job from a log, how well each limit is seen.
    sight: Vec<SightLine>,
    /// What the one run on screen does not show.
    doubt: Option<&'static str>,
}

impl Prospect {
    /// `prospects` are those of the run on screen, which its cell on the map has too.
    pub fn of(scenario: &Scenario, assessment: &Assessment, prospects: &Prospects, pinned: Option<&Outlook>) -> Self {
        let (mut outlook, standing) = (assessment.outlook.clone(), assessment.standing);
        let price = pinned.and_then(|before| words::high_price(before, &outlook));
        let unknown =
            assessment.depends_on.as_ref().map(|input| (format!("“{}”", name_of(scenario, &input.key)), input));
        outlook.depends_on = outlook.depends_on.and(unknown.as_ref().map(|it| it.0.clone()));
        let turn = unknown.as_ref().map(|(name, input)| {
            format!(
                " That is with {name} at its estimate of {}. The outcome changes at about {}.",
                input.value, input.turns_at
            )
        });
        let odds = match (prospects.chance.filter(|&chance| 0.0 < chance && chance < 1.0), &prospects.doubt) {
            (Some(chance), Some(_)) => Some(doubt::within_band(chance)),
            (chance, _) => chance.filter(|_| standing == Standing::Succeeds),
        };
        let fails_sometimes =
            !standing.finishes() && outlook.logged.is_none() && outlook.ever_finishes() && outlook.state.is_none();
        Self {
            standing,
            mood: Mood::of(words::tone(standing, price.is_some()), outlook.disk_spill_bytes),
            sight: if assessment.evidence == Evidence::Simulated { Vec::new() } else { lines(&assessment.sight) },
            text: format!(
                "The job {}{}.{}{}",
                words::outcome(&outlook),
                price.map(|price| format!(", but {price} as the pinned run")).unwrap_or_default(),
                turn.unwrap_or_default(),
                odds.map(|odds| format!(
                    " Over all that is not known, the chance that it runs is about {}.",
                    words::odds(odds)
                ))
                .unwrap_or_default(),
            ),
            doubt: match unknown {
                Some(_) => Some("but it depends on an unknown"),
                None => fails_sometimes.then_some("but not in every run"),
            },
        }
    }
}

//! Holds a job's forecasts against its later runs.

use super::baseline::{MadeChange, median};
use super::record::{JobRecord, KeptForecast, Measured, OpenForecast};
use crate::{FixKind, ForecastOutcome, RunCost};
use shufflesim_archive::RunFacts;
use shufflesim_model::conf;
use shufflesim_render::report::fleet_row::Offer;
use shufflesim_study::track::{Restraint, is_same_value};
use std::collections::{BTreeMap, BTreeSet};

/// A cost is the median of this many runs at most. Later ones would show the data's growth, and not the change.
const MOST_RUNS: usize = 5;
/// One run that costs more may be a slow night.
const LEAST_COSTLIER_RUNS: usize = 2;
const COSTLIER_RATIO: f64 = 1.1;

/// A run that tells whether its settings hold. One that failed in its own code does not.
#[derive(Clone, Copy)]
pub struct Test<'a> {
    pub run: &'a RunFacts,
    pub is_clean: bool,
}

pub fn differences(a: &BTreeMap<String, String>, b: &BTreeMap<String, String>) -> Vec<String> {
    let differs = |name: &&String| !is_same_value(name, [a, b].map(|it| it.get(*name).map(String::as_str)));
    BTreeSet::from_iter(a.keys().chain(b.keys())).into_iter().filter(differs).cloned().collect()
}

/// Whether any of these is fixed at start-up, as the executors' number and size are.
fn reshapes(names: &[String]) -> bool {
    names.iter().any(|name| conf::find(name).is_none_or(|setting| setting.needs_restart()))
}

impl Measured {
    fn of(run: &RunFacts) -> Self {
        let &RunFacts { runtime_s, disk_spill_bytes, input_rows, .. } = run;
        Self { runtime_s, core_hours: run.vitals.core_hours, disk_spill_bytes, input_rows }
    }
}

fn logged(simulated: &RunCost, runs: &[Measured]) -> Option<RunCost> {
    let usual = |of: fn(&Measured) -> f64| median(runs.iter().map(of));
    let spill_bytes = usual(|run| run.disk_spill_bytes as f64)? as u64;
    simulated.as_logged(usual(|run| run.runtime_s)?, usual(|run| run.core_hours)?, spill_bytes)
}

impl KeptForecast {
    fn is_made_in(&self, run: &RunFacts) -> bool {
        let has = |(name, value): (&String, &Option<String>)| {
            is_same_value(name, [run.vitals.settings.get(name).map(String::as_str), value.as_deref()])
        };
        self.forecast.settings.iter().all(has)
    }

    /// How many of its runs there are, if it was to save and each cost more than its data explains.
    fn costlier_runs(&self) -> usize {
        let (forecast, runs) = (&self.forecast, self.open.as_ref().map_or(&[][..], |open| &open.clean_runs));
        let Some(before) = forecast.logged_before.filter(|_| matches!(forecast.kind, FixKind::Saving | FixKind::Trial))
        else {
            return 0;
        };
        let costs_more = |run: &Measured| {
            let growth = (run.input_rows as f64 / self.input_rows.max(1) as f64).max(1.0);
            logged(&forecast.simulated_after, &[*run])
                .is_some_and(|it| it.cost() > COSTLIER_RATIO * growth * before.cost())
        };
        if runs.iter().all(costs_more) { runs.len() } else { 0 }
    }

    fn begin(&mut self, run: &RunFacts) {
        let (forecast, Some(open)) = (&mut self.forecast, &mut self.open) else { return };
        forecast.also_changed = differences(&open.run_settings, &run.vitals.settings);
        forecast.also_changed.retain(|name| !forecast.settings.contains_key(name));
        (forecast.outcome, forecast.made) = (ForecastOutcome::Held, Some(run.date.clone()));
        (self.made_ms, open.run_settings) = (Some(run.start_ms), run.vitals.settings.clone());
    }

    fn count(&mut self, Test { run, is_clean }: Test) {
        let (forecast, Some(open)) = (&mut self.forecast, &mut self.open) else { return };
        match forecast.outcome {
            ForecastOutcome::Held if is_clean => forecast.clean_runs += 1,
            ForecastOutcome::Held => {
                let outcome =
                    if forecast.clean_runs == 0 { ForecastOutcome::Failed } else { ForecastOutcome::FailedLater };
                return (forecast.outcome, self.failed_ms) = (outcome, Some(run.start_ms));
            }
            _ => return,
        }
        if open.clean_runs.len() < MOST_RUNS && !reshapes(&forecast.also_changed) {
            open.clean_runs.push(Measured::of(run));
            forecast.logged_after = logged(&forecast.simulated_after, &open.clean_runs);
        }
        if self.costlier_runs() >= LEAST_COSTLIER_RUNS {
            self.forecast.outcome = ForecastOutcome::Costlier;
        }
    }

    /// A log that was half copied looks like a lost driver, until the whole of it is there.
    fn clear_by(&mut self, tests: &[Test]) {
        let Some(&test) = tests.iter().find(|it| it.is_clean && Some(it.run.start_ms) == self.failed_ms) else {
            return;
        };
        (self.forecast.outcome, self.failed_ms) = (ForecastOutcome::Held, None);
        match self.open {
            Some(_) => self.count(test),
            None => self.forecast.clean_runs += 1,
        }
    }
}

impl JobRecord {
    /// The change that the job runs with.
    pub fn in_force(&self) -> Option<(&KeptForecast, &OpenForecast)> {
        self.forecasts.iter().filter(|it| it.made_ms.is_some()).find_map(|it| Some((it, it.open.as_ref()?)))
    }

    /// Takes each run once, so that a score outlives its logs. `tests` are oldest first.
    pub fn score(&mut self, tests: &[Test]) {
        self.forecasts.iter_mut().for_each(|kept| kept.clear_by(tests));
        let scored_ms = self.scored_ms;
        for &test @ Test { run, .. } in tests.iter().filter(|test| test.run.start_ms > scored_ms) {
            self.scored_ms = self.scored_ms.max(run.start_ms);
            let is_taken = |it: &KeptForecast| {
                it.forecast.outcome == ForecastOutcome::Offered && it.after_ms < run.start_ms && it.is_made_in(run)
            };
            // Of two that the run has, the larger change describes it better.
            let all = self.forecasts.iter().enumerate();
            let taken = all.filter(|it| is_taken(it.1)).max_by_key(|it| it.1.forecast.settings.len()).map(|it| it.0);
            for (at, kept) in self.forecasts.iter_mut().enumerate().filter(|it| it.1.open.is_some()) {
                let is_reshaped =
                    |open: &OpenForecast| reshapes(&differences(&open.run_settings, &run.vitals.settings));
                match (taken, kept.made_ms) {
                    (Some(taken), _) if taken == at => kept.begin(run),
                    (Some(_), None) => (kept.forecast.outcome, kept.open) = (ForecastOutcome::Lapsed, None),
                    (None, None) => continue,
                    (None, Some(_)) if kept.is_made_in(run) && !kept.open.as_ref().is_some_and(is_reshaped) => {}
                    (_, Some(_)) => kept.open = None,
                }
                kept.count(test);
            }
        }
    }

    /// Whether it was a trial that a cure took back. Offered again, the two would take turns every night.
    fn is_outgrown(&self, trial: &KeptForecast) -> bool {
        let takes_back = |cure: &KeptForecast| {
            cure.forecast.kind == FixKind::Cure
                && cure.made_ms > trial.made_ms
                && cure.forecast.settings.keys().any(|name| trial.forecast.settings.contains_key(name))
        };
        trial.forecast.kind == FixKind::Trial && trial.made_ms.is_some() && self.forecasts.iter().any(takes_back)
    }

    pub fn restraint(&self, no_trials: bool) -> Restraint {
        let missed = self.forecasts.iter().filter(|it| it.forecast.outcome.is_miss() || self.is_outgrown(it));
        Restraint {
            missed: missed.map(|it| (it.forecast.kind, it.forecast.settings.clone())).collect(),
            is_waiting: self.in_force().is_some_and(|(it, _)| !it.forecast.outcome.is_miss() && it.costlier_runs() > 0),
            no_trials,
            has_saved: self.forecasts.iter().any(|it| {
                matches!(it.forecast.kind, FixKind::Saving | FixKind::Trial)
                    && it.forecast.outcome == ForecastOutcome::Held
            }),
        }
    }

    /// Oldest first.
    pub fn made_changes(&self) -> Vec<MadeChange<'_>> {
        let made =
            self.forecasts.iter().filter_map(|it| Some(MadeChange { forecast: &it.forecast, at_ms: it.made_ms? }));
        made.collect()
    }

    /// Keeps a forecast that was made from the run `base`. One for the same change, not yet made, gives way to it.
    pub fn offer(&mut self, offer: &Offer, base: &RunFacts, tests: &[Test]) {
        let mut forecast = offer.forecast.clone();
        let is_same = |it: &KeptForecast| {
            it.forecast.outcome == ForecastOutcome::Offered && it.forecast.settings == forecast.settings
        };
        if let Some(at) = self.forecasts.iter().position(is_same) {
            forecast.offered = self.forecasts.remove(at).forecast.offered;
        }
        let is_alike =
            |test: &&Test| test.is_clean && differences(&test.run.vitals.settings, &base.vitals.settings).is_empty();
        let before = tests.iter().rev().take_while(is_alike).take(MOST_RUNS).map(|test| Measured::of(test.run));
        let before = Vec::from_iter(before);
        forecast.logged_before = logged(&forecast.simulated_before, &before);
        let open = OpenForecast {
            run_settings: base.vitals.settings.clone(),
            rollback: offer.files.rollback.clone(),
            rollback_flags: offer.rollback_flags.clone(),
            clean_runs: Vec::new(),
        };
        let input_rows = median(before.iter().map(|run| run.input_rows as f64)).unwrap_or(0.0) as u64;
        self.forecasts.push(KeptForecast {
            forecast,
            after_ms: base.start_ms,
            input_rows,
            failed_ms: None,
            made_ms: None,
            open: Some(open),
        });
    }
}

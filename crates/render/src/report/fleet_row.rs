//! One job's row of a fleet, and the change that it offers.

use super::change_files::{ChangeFiles, new_settings};
use super::commands::{Commands, Syntax};
use super::{tune, words};
use crate::fleet::{FleetJob, FleetRun, FleetStanding, Ranking};
use crate::scenario::{Ending, Manager, Scenario};
use crate::tune::{Finding, Tuning};
use crate::units::format_bytes;
use serde::{Deserialize, Serialize};
use shufflesim_study::track::{FixKind, Forecast, ForecastOutcome, RunCost};

fn why(scenario: &Scenario, found: &Ranking) -> String {
    let (tuning, latest) = (&found.tuning, scenario.study.logged.last());
    let month = found.limit.as_ref().and_then(|when| when.month.as_ref()).zip(scenario.growth.monthly);
    let trend = month.map(|(month, share)| format!("At {:.1}% more data a month it fails in {month}.", 100.0 * share));
    let state = match (found.standing, latest) {
        (_, Some(run)) if run.ending <= Ending::Close => format!("The latest run {}.", words::logged(run)),
        (FleetStanding::Retrying, _) => "The latest run failed, and finished on a later attempt.".into(),
        (FleetStanding::NearLimit, _) if tuning.finding != Finding::AlreadySafe => {
            format!("It {}.", tune::today(scenario, tuning))
        }
        (FleetStanding::Spilling, Some(run)) => {
            format!("The latest run spilled {}.", format_bytes(run.disk_spill_bytes.unwrap_or(0)))
        }
        _ if scenario.cluster.manager == Manager::Local => {
            format!("It keeps {} free, which in local mode is the driver's.", words::least_free(&tuning.today))
        }
        _ => words::fullest(&tuning.today),
    };
    format!("{state} {}", trend.unwrap_or_default()).trim_end().into()
}

fn cause(tuning: &Tuning) -> Option<String> {
    match tuning.today.state.as_ref().filter(|state| state.death.is_some()) {
        _ if tuning.finding == Finding::NotMemory => None,
        Some(state) => Some(super::state::sentences(state)),
        None => super::brief::trouble(tuning.assessment.worst_run()?),
    }
}

/// The row of a job of which only its runs are known.
pub fn bare_row(name: &str, history: Vec<FleetRun>) -> FleetJob {
    FleetJob {
        name: name.into(),
        runs: history.len(),
        standing: FleetStanding::Unknown,
        why: String::new(),
        cause: None,
        finding: Finding::NotMemory,
        fix: None,
        fix_kind: None,
        choice: None,
        flags: None,
        fix_runtime_factor: None,
        gb_hours: 0.0,
        saving_gb_hours: 0.0,
        net_saving_gb_hours: 0.0,
        cost: None,
        net_saving: None,
        currency: None,
        runtime_s: history.last().map_or(0.0, |run| run.runtime_s),
        runs_per_month: None,
        free_share: 0.0,
        monthly_growth: None,
        limit_month: None,
        report: None,
        next_file: None,
        rollback_file: None,
        edited_files: Vec::new(),
        is_fix_in_file: false,
        history,
        notes: Vec::new(),
        baseline: Vec::new(),
        regression: None,
    }
}

fn currency(scenario: &Scenario) -> Option<String> {
    scenario.currency().map(Into::into)
}

/// A job's row, without its report and its files.
pub fn row(name: &str, scenario: &Scenario, found: &Ranking, history: Vec<FleetRun>) -> FleetJob {
    let (tuning, today) = (&found.tuning, &found.tuning.today);
    let choice = found.offer().map(|offer| offer.1).or(found.another_year.as_ref());
    // What a trial would save is not claimed.
    let after = found.offer().filter(|offer| offer.0 != FixKind::Trial).map_or(today, |offer| &offer.1.outlook);
    let is_safe = found.standing > FleetStanding::NearLimit;
    let has_died = found.standing <= FleetStanding::Retrying
        && scenario.logged_trouble().is_some_and(|run| run.memory_failure().is_some());
    FleetJob {
        standing: found.standing,
        why: why(scenario, found),
        cause: cause(&found.tuning),
        finding: tuning.finding,
        fix: choice.map(|choice| tune::summary(scenario, choice)),
        fix_kind: found.kind,
        choice: found.choice,
        flags: choice
            .and_then(|choice| Commands::of(&choice.changes, scenario, Syntax::Conf))
            .map(|commands| commands.apply),
        fix_runtime_factor: (found.offer().filter(|_| today.ever_finishes() && today.runtime_s > 0.0))
            .map(|(_, choice)| choice.outlook.runtime_s / today.runtime_s),
        gb_hours: today.gb_hours,
        saving_gb_hours: if is_safe { (today.gb_hours - after.gb_hours).max(0.0) } else { 0.0 },
        net_saving_gb_hours: today.gb_hours - after.gb_hours,
        cost: today.money,
        net_saving: today.money.zip(after.money).map(|(before, after)| before - after),
        currency: today.money.and(currency(scenario)),
        free_share: today.tightest().filter(|_| !has_died).map_or(0.0, |room| room.free_share.max(0.0)),
        monthly_growth: scenario.growth.monthly,
        limit_month: found.limit.as_ref().and_then(|when| when.month.clone()),
        notes: super::sight::sentences(&tuning.assessment.sight),
        ..bare_row(name, history)
    }
}

/// A change of settings with its forecast, and the way back.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Offer {
    pub forecast: Forecast,
    pub files: ChangeFiles,
    pub rollback_flags: Option<String>,
}

/// `None` unless settings alone make the row's fix.
pub fn offer(row: &FleetJob, scenario: &Scenario, found: &Ranking) -> Option<Offer> {
    let (kind, choice) = found.offer()?;
    let forecast = Forecast {
        job: row.name.clone(),
        kind,
        fix: row.fix.clone()?,
        settings: new_settings(scenario, choice),
        offered: row.history.last()?.date.clone(),
        currency: row.currency.clone(),
        simulated_before: RunCost::of(&found.tuning.today),
        simulated_after: RunCost::of(&choice.outlook),
        logged_before: None,
        logged_after: None,
        outcome: ForecastOutcome::Offered,
        made: None,
        clean_runs: 0,
        also_changed: Vec::new(),
    };
    // A change that no log would show cannot be followed up.
    if forecast.settings.is_empty() {
        return None;
    }
    let rollback_flags = Commands::of(&choice.changes, scenario, Syntax::Conf).map(|commands| commands.rollback);
    Some(Offer { forecast, files: ChangeFiles::of(scenario, choice, kind == FixKind::Trial)?, rollback_flags })
}

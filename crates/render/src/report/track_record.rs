//! What came of the changes that a fleet offered.

use super::doc::{Table, and_list, figure, in_currency, plural};
use crate::fleet::Fleet;
use crate::units::format_seconds;
use shufflesim_study::track::{FixKind, Forecast, ForecastOutcome, RunCost};

/// The JSON has them all.
const MOST_ROWS: usize = 100;

/// In money where there is a price.
pub fn amount(gb_hours: f64, money: Option<f64>, currency: &Option<String>) -> String {
    match money {
        Some(money) => in_currency(money, currency.as_deref().unwrap_or_default()),
        None => format!("{} GB-hours", figure(gb_hours)),
    }
}

fn made(fleet: &Fleet) -> impl Iterator<Item = &Forecast> + Clone {
    fleet.forecasts.iter().filter(|it| it.made.is_some())
}

/// What a run was to save, and what it did, added up over these.
fn savings<'a>(forecasts: impl Iterator<Item = &'a Forecast>) -> Option<[String; 2]> {
    let measured = Vec::from_iter(forecasts.filter(|it| it.savings(|run| Some(run.gb_hours)).is_some()));
    let currency = &measured.first()?.currency;
    let total = |of: fn(&RunCost) -> Option<f64>, at: usize| -> Option<f64> {
        measured.iter().map(|it| Some(it.savings(of)?[at])).sum()
    };
    let is_one_currency = measured.iter().all(|it| it.currency == *currency);
    let money = |at| total(|run| run.money, at).filter(|_| is_one_currency);
    Some([0, 1].map(|at| amount(total(|run| Some(run.gb_hours), at).unwrap_or(0.0), money(at), currency)))
}

/// `None` until a log shows that a change was made.
pub fn summary(fleet: &Fleet) -> Option<String> {
    let count = Some(made(fleet).count()).filter(|&count| count > 0)?;
    let held = || made(fleet).filter(|it| it.outcome == ForecastOutcome::Held);
    let saved = savings(held().filter(|it| it.kind != FixKind::Cure)).map(|[forecast, logged]| {
        format!(" The savings among those took {logged} off a run of their jobs, where {forecast} was forecast.")
    });
    let made = format!("{} that {} made", plural(count as u64, "change"), if count == 1 { "was" } else { "were" });
    Some(format!("Of the {made}, {} held.{}", held().count(), saved.unwrap_or_default()))
}

fn outcome(forecast: &Forecast) -> String {
    let runs = plural(forecast.clean_runs.into(), "run");
    let outcome = match forecast.outcome {
        ForecastOutcome::Failed => "Failed.".into(),
        ForecastOutcome::FailedLater => format!("Held for {runs}, and then failed."),
        ForecastOutcome::Costlier => format!("Cost more, over {runs}."),
        _ => format!("Held for {runs}."),
    };
    match forecast.also_changed.is_empty() {
        true => outcome,
        false => format!("{outcome} {} changed too.", and_list(&forecast.also_changed)),
    }
}

pub fn table(fleet: &Fleet) -> Table {
    let row = |it: &Forecast| {
        let [forecast, logged] = savings([it].into_iter()).unwrap_or_default();
        let runtime = |run: &RunCost| format_seconds(run.runtime_s);
        vec![
            it.job.clone(),
            it.made.clone().unwrap_or_default(),
            if it.kind == FixKind::Trial { format!("{}, as a trial", it.fix) } else { it.fix.clone() },
            outcome(it),
            runtime(&it.simulated_after),
            it.logged_after.as_ref().map(runtime).unwrap_or_default(),
            forecast,
            logged,
        ]
    };
    let titles = ["Job", "Made", "Change", "Outcome", ">Was to take", ">Took", ">Was to save", ">Saved"];
    Table::new(&titles, made(fleet).take(MOST_ROWS).map(row))
}

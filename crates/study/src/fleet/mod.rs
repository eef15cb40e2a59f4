//! How one job of many stands, and the table of them all. Field names are those of `fleet --json`.

#[cfg(test)]
mod tests;

use crate::assessment::{Outlook, Seeds, Standing, size};
use crate::scenario::{Ending, Scenario};
use crate::sim::DEFAULT_SEED;
use crate::sweep::{Grow, growth};
use crate::track::{FixKind, Forecast};
use crate::tune::{Choice, Finding, Goal, TuneRequest, Tuning, Watch, When, timeline, tune};
use serde::{Deserialize, Serialize};

/// A job whose trend reaches a limit within this time is close to it.
const HORIZON_MONTHS: f64 = 12.0;
/// A smaller saving is within the model's error.
const LEAST_SAVING_SHARE: f64 = crate::tie::RUNTIME_ERROR;

/// From worst to best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FleetStanding {
    /// Its latest run failed.
    Failing,
    /// Its latest run lost tasks to memory, or took a second attempt.
    Retrying,
    /// It is not safe today, or its trend reaches a limit within a year.
    NearLimit,
    /// Its logs do not show that all is well: the latest is not whole, or a failure is open.
    Unknown,
    Spilling,
    /// Less memory is safe too and clearly cheaper, or is worth a trial.
    Oversized,
    Healthy,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Fleet {
    /// Over one run of each job.
    pub saving_gb_hours: f64,
    /// Over the jobs whose runs show how often they run.
    pub monthly_saving_gb_hours: Option<f64>,
    /// Those savings, less what the cures and rollbacks add. Trials do not count.
    pub net_saving_gb_hours: f64,
    pub monthly_net_saving_gb_hours: Option<f64>,
    /// The same in money, over the jobs that have a price in `currency`.
    pub net_saving: Option<f64>,
    pub monthly_net_saving: Option<f64>,
    pub currency: Option<String>,
    /// The worst first.
    pub jobs: Vec<FleetJob>,
    pub skipped: Vec<Skipped>,
    /// How many logs were read this time, and not known from an earlier run.
    pub logs_read: usize,
    /// Every change that was ever offered in this folder, the latest first.
    pub forecasts: Vec<Forecast>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FleetJob {
    pub name: String,
    pub runs: usize,
    pub standing: FleetStanding,
    pub why: String,
    /// Where in the job the memory runs out or spills, and what takes it.
    pub cause: Option<String>,
    /// What `tune` finds for the job.
    pub finding: Finding,
    pub fix: Option<String>,
    /// `None` for a fix that is for data which has yet to grow.
    pub fix_kind: Option<FixKind>,
    /// Its number among `tune`'s choices, if it is one of them.
    pub choice: Option<usize>,
    /// As flags for `spark-submit`.
    pub flags: Option<String>,
    /// The simulated runtime with the fix over that without, where both finish.
    pub fix_runtime_factor: Option<f64>,
    /// Simulated, for one run. A job that fails counts until it does.
    pub gb_hours: f64,
    pub saving_gb_hours: f64,
    /// Negative if its fix costs more.
    pub net_saving_gb_hours: f64,
    /// The same two in money, where there are prices.
    pub cost: Option<f64>,
    pub net_saving: Option<f64>,
    pub currency: Option<String>,
    /// Measured, of its latest run.
    pub runtime_s: f64,
    /// Only if its runs show a schedule.
    pub runs_per_month: Option<f64>,
    /// Of its tightest limit.
    pub free_share: f64,
    pub monthly_growth: Option<f64>,
    /// When its trend reaches a limit, such as `2027-03`.
    pub limit_month: Option<String>,
    /// Within the results' folder.
    pub report: Option<String>,
    /// There too: the settings for its next run, and those from before the latest change.
    pub next_file: Option<String>,
    pub rollback_file: Option<String>,
    /// Those of the two that somebody has edited, and that so were left as they are.
    pub edited_files: Vec<String>,
    /// Whether `next_file` makes the fix. One to the code needs a person.
    pub is_fix_in_file: bool,
    /// Measured, oldest first.
    pub history: Vec<FleetRun>,
    pub notes: Vec<String>,
    /// Its latest run's figures, beside the usual.
    pub baseline: Vec<BaselineFigure>,
    /// How its latest run is worse than its own earlier ones.
    pub regression: Option<Regression>,
}

impl FleetJob {
    #[doc(hidden)]
    pub fn withdraw_fix(&mut self) {
        (self.fix, self.fix_kind, self.choice, self.flags) = (None, None, None, None);
        self.fix_runtime_factor = None;
        (self.saving_gb_hours, self.net_saving_gb_hours, self.net_saving) = (0.0, 0.0, self.cost.map(|_| 0.0));
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BaselineFigure {
    /// With its unit, such as `runtime_s`.
    pub name: String,
    /// The median of the earlier runs, once there are enough of them.
    pub usual: Option<f64>,
    pub latest: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Regression {
    pub figures: Vec<WorseFigure>,
    /// All that the logs show to have changed.
    pub reasons: Vec<RegressionReason>,
    /// Both, in sentences.
    pub text: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WorseFigure {
    /// With its unit, such as `runtime_s`.
    pub name: String,
    /// The median of the earlier runs.
    pub usual: f64,
    pub latest: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RegressionReason {
    MoreData,
    HotterKey,
    AnotherPlan,
    ChangedSetting,
    LostExecutors,
    FewerExecutors,
    /// The same kind of work took longer than its amount explains.
    SlowerMachines,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FleetRun {
    pub application: String,
    pub date: String,
    pub start_ms: i64,
    pub failed: bool,
    pub input_bytes: u64,
    pub runtime_s: f64,
    pub disk_spill_bytes: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Skipped {
    /// The file, or the application.
    pub name: String,
    pub kind: SkipKind,
    pub cause: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SkipKind {
    /// It could not be opened or fetched this time.
    Unreachable,
    NotSimulated,
    Damaged,
    Unfinished,
    NoJob,
    Duplicate,
    NoLog,
}

const WEEK_MS: i64 = 7 * 86_400_000;

impl Fleet {
    #[doc(hidden)]
    pub fn of(mut jobs: Vec<FleetJob>, mut skipped: Vec<Skipped>, logs_read: usize, forecasts: Vec<Forecast>) -> Self {
        let soonest = |job: &FleetJob| {
            job.limit_month.clone().filter(|_| job.standing == FleetStanding::NearLimit && job.choice.is_none())
        };
        let stake =
            |job: &FleetJob| if job.standing == FleetStanding::Oversized { job.saving_gb_hours } else { job.gb_hours };
        let last_ms = |job: &FleetJob| job.history.last().map_or(i64::MIN, |run| run.start_ms);
        let week_start_ms = jobs.iter().map(last_ms).max().unwrap_or(0).saturating_sub(WEEK_MS);
        let is_old_trouble = |job: &FleetJob| job.standing <= FleetStanding::Retrying && last_ms(job) < week_start_ms;
        jobs.sort_by(|a, b| {
            (a.standing, is_old_trouble(a), soonest(a))
                .cmp(&(b.standing, is_old_trouble(b), soonest(b)))
                .then(stake(b).total_cmp(&stake(a)))
                .then(a.name.cmp(&b.name))
        });
        skipped.sort_by(|a, b| (a.kind, &a.name).cmp(&(b.kind, &b.name)));
        let currency = jobs.iter().find_map(|job| job.currency.clone());
        let in_money = |job: &FleetJob| job.net_saving.filter(|_| job.currency == currency);
        let total = |of: &dyn Fn(&FleetJob) -> Option<f64>| jobs.iter().filter_map(of).reduce(|a, b| a + b);
        let monthly = |of: &dyn Fn(&FleetJob) -> Option<f64>| total(&|job| Some(job.runs_per_month? * of(job)?));
        Self {
            saving_gb_hours: total(&|job| Some(job.saving_gb_hours)).unwrap_or(0.0),
            monthly_saving_gb_hours: monthly(&|job| Some(job.saving_gb_hours)),
            net_saving_gb_hours: total(&|job| Some(job.net_saving_gb_hours)).unwrap_or(0.0),
            monthly_net_saving_gb_hours: monthly(&|job| Some(job.net_saving_gb_hours)),
            net_saving: total(&in_money),
            monthly_net_saving: monthly(&in_money),
            currency,
            jobs,
            skipped,
            logs_read,
            forecasts,
        }
    }
}

/// A job's assessment and its trend, as a row of the table needs them.
pub struct Ranking {
    pub tuning: Tuning,
    pub standing: FleetStanding,
    /// Among the tuning's choices, from 1.
    pub choice: Option<usize>,
    /// What that choice is for. A trial is the tuning's, and has no number.
    pub kind: Option<FixKind>,
    pub limit: Option<When>,
    /// For a job that is safe today, what keeps it so for a year past that limit.
    pub another_year: Option<Choice>,
}

impl Ranking {
    /// The change for the job's next run.
    pub fn offer(&self) -> Option<(FixKind, &Choice)> {
        let chosen = self.choice.map(|number| &self.tuning.choices[number - 1]);
        self.kind.zip(chosen.or(self.tuning.trial.as_ref()))
    }
}

/// `took_attempts` says that the latest application finished only on a later attempt.
pub fn assess(
    scenario: &Scenario,
    took_attempts: bool,
    may_offer: &dyn Fn(FixKind, &Choice) -> bool,
    watch: &dyn Watch,
) -> anyhow::Result<Ranking> {
    let seeds = Seeds::new(scenario, DEFAULT_SEED, None);
    let tuning = tune(scenario, TuneRequest { goal: Goal::Smallest, seeds, code: false }, watch)?;
    let (today, latest) = (&tuning.today, scenario.study.logged.last());
    let ending = latest.map_or(Ending::Succeeded, |run| run.ending);
    let monthly = scenario.growth.monthly.filter(|&share| share > 0.0 && ending > Ending::Retried && !watch.stopped());
    let room =
        monthly.and_then(|_| growth(&size::like(scenario, &tuning.assessment.cases[0].scenario), Grow::Data, seeds));
    let of_growth = monthly
        .zip(room.as_ref().and_then(|room| room.breaks_at))
        .map(|(monthly, factor)| When::grown(scenario, monthly, factor));
    let limit = today.state.as_ref().and_then(|state| state.death.as_ref()).map(When::of_state).or(of_growth);

    let offered = |kind| {
        let is_open = move |(_, choice): &(usize, &Choice)| !choice.changes.is_empty() && may_offer(kind, choice);
        (1..).zip(&tuning.choices).filter(is_open)
    };
    let cheapest = |kind, wanted: &dyn Fn(&Choice) -> bool| {
        offered(kind)
            .filter(|(_, choice)| wanted(choice))
            .min_by(|a, b| a.1.outlook.cost().total_cmp(&b.1.outlook.cost()))
            .map(|it| (kind, Some(it.0)))
    };
    let memory_bytes = |outlook: &Outlook| u64::from(outlook.executors) * outlook.container_bytes;
    let smaller = cheapest(FixKind::Saving, &|choice| {
        memory_bytes(&choice.outlook) < memory_bytes(today)
            && choice.outlook.cost() <= (1.0 - LEAST_SAVING_SHARE) * today.cost()
    });
    let trial = tuning.trial.as_ref().filter(|trial| may_offer(FixKind::Trial, trial));
    let smaller = smaller.or(trial.map(|_| (FixKind::Trial, None)));
    let cure = offered(FixKind::Cure).next().filter(|_| tuning.finding != Finding::AlreadySafe);
    let cure = cure.map(|it| (FixKind::Cure, Some(it.0)));
    let mut another_year = None;
    let (standing, offer) = match tuning.assessment.standing {
        Standing::Fails if ending == Ending::Failed => (FleetStanding::Failing, cure),
        _ if ending == Ending::Retried || took_attempts => (FleetStanding::Retrying, cure),
        _ if tuning.finding != Finding::AlreadySafe => (FleetStanding::NearLimit, cure),
        _ if limit.as_ref().is_some_and(|when| when.months <= HORIZON_MONTHS) => {
            another_year = room
                .map(|room| timeline(scenario, &room, seeds.first))
                .transpose()?
                .flatten()
                .and_then(|it| it.another_year);
            (FleetStanding::NearLimit, None)
        }
        _ if latest.is_some_and(|run| run.disk_spill_bytes > Some(0)) => (
            FleetStanding::Spilling,
            cheapest(FixKind::LessSpill, &|choice| 2 * choice.outlook.disk_spill_bytes < today.disk_spill_bytes)
                .or(smaller),
        ),
        _ if smaller.is_some() => (FleetStanding::Oversized, smaller),
        _ => (FleetStanding::Healthy, None),
    };
    let (kind, choice) = offer.unzip();
    Ok(Ranking { tuning, standing, choice: choice.flatten(), kind, limit, another_year })
}

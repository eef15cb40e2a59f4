//! The long work on one job: fitting, tuning and its report. It needs nothing but what it is given, so it can
//! run on another machine.

use super::ahead::{RUNS_AHEAD, grown_ahead};
use super::doubt::Doubt;
use super::{BUILD, FleetWatch};
use crate::describe::{self, RunSettings, Syntax};
use crate::{Advice, EventLog, FleetJob, FleetRun, ImportOptions, Imported, Review, Watch, import};
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use shufflesim_archive::Summary;
use shufflesim_render::report::change_files::{new_settings, unchanged};
use shufflesim_render::report::fleet_row::{self, Offer};
use shufflesim_study::fleet::assess;
use shufflesim_study::track::Restraint;

#[derive(Serialize, Deserialize)]
pub struct Order {
    pub name: String,
    pub history: Vec<FleetRun>,
    pub took_attempts: bool,
    pub doubt: Option<Doubt>,
    pub restraint: Restraint,
    /// By which its data grows from one run to the next.
    pub run_ratio: Option<f64>,
    /// As `Scenario::with` takes them.
    pub changes: Vec<(String, String)>,
    pub notes: Vec<String>,
}

/// What the simulator has to say of a job.
#[derive(Serialize, Deserialize)]
pub struct Judged {
    pub row: FleetJob,
    pub offer: Option<Offer>,
    /// Those of its latest run. `None` if it was not simulated.
    pub settings: Option<RunSettings>,
}

/// With the page of its report, if it has one.
pub type Done = (Judged, Option<String>);

struct Stoppable<'a>(&'a dyn FleetWatch);

impl Watch for Stoppable<'_> {
    fn stopped(&self) -> bool {
        self.0.stopped()
    }
}

/// To all the logs, or where the job's code has changed, to those that still have a step of the latest.
fn fitted(mut logs: Vec<EventLog>, notes: &mut Vec<String>) -> Result<Imported> {
    if let Ok(imported) = import(&logs, ImportOptions::default()) {
        return Ok(imported);
    }
    let (count, mut kept) = (logs.len(), Vec::from_iter(logs.pop()));
    let mut imported = import(&kept, ImportOptions::default())?;
    while let Some(earlier) = logs.pop() {
        kept.push(earlier);
        match import(&kept, ImportOptions::default()) {
            Ok(wider) => imported = wider,
            Err(_) => drop(kept.pop()),
        }
    }
    notes.push(format!(
        "Fitted to {} of {count} runs, since the others have no step in common with the latest.",
        kept.len()
    ));
    Ok(imported)
}

impl Order {
    pub fn carry_out(mut self, logs: Vec<EventLog>, watch: &dyn FleetWatch) -> Result<Done> {
        let mut scenario = fitted(logs, &mut self.notes)?.scenario.with(&self.changes)?;
        if let Some(ratio) = self.run_ratio {
            scenario = grown_ahead(&scenario, ratio);
            let gain = shufflesim_model::words::percent(ratio - 1.0);
            self.notes
                .push(format!("Its data grows by {gain} a run, so it is judged on {RUNS_AHEAD} more such steps."));
        }
        let may_offer = |kind, choice: &_| self.restraint.allows(kind, &new_settings(&scenario, choice));
        let found = assess(&scenario, self.took_attempts, &may_offer, &Stoppable(watch))?;
        ensure!(!watch.stopped(), "interrupted");
        let mut row = fleet_row::row(&self.name, &scenario, &found, self.history);
        row.notes.splice(..0, self.notes);
        let is_overruled = self.doubt.is_some_and(|doubt| doubt.overrules(&mut row));
        let advice = Advice::of(&scenario, &found.tuning, found.choice.unwrap_or(1))?;
        let review = if is_overruled { None } else { Review::of_advice(&advice)? };
        let page = review.map(|review| describe::report(&review, Syntax::Platform, None).to_html()).transpose()?;
        let offer = fleet_row::offer(&row, &scenario, &found);
        Ok((Judged { row, offer, settings: Some(unchanged(&scenario)) }, page))
    }

    /// For [`fit_and_tune`].
    pub fn packed(&self, summaries: &[Vec<u8>]) -> Result<Vec<u8>> {
        Ok(postcard::to_stdvec(&(BUILD, self, summaries))?)
    }
}

pub fn unpacked(answer: &[u8]) -> Result<Result<Done>> {
    let done: Result<Done, String> = serde_json::from_slice(answer).context("that is not what fit_and_tune gives")?;
    Ok(done.map_err(anyhow::Error::msg))
}

/// Does the work on one job that [`fleet_on`](super::fleet_on) hands out. A job that cannot be simulated has an
/// answer too, which says why.
pub fn fit_and_tune(job: &[u8]) -> Result<Vec<u8>> {
    const NO_JOB: &str = "that is not a job as fleet hands it out";
    let (build, rest): (&str, _) = postcard::take_from_bytes(job).context(NO_JOB)?;
    ensure!(build == BUILD, "another build of shufflesim handed out this job. Install the same one on every machine");
    let (order, summaries): (Order, Vec<&[u8]>) = postcard::from_bytes(rest).context(NO_JOB)?;
    let log = |bytes: &&[u8]| Summary::read(*bytes, BUILD).ok()?.into_log();
    let logs = summaries.iter().map(log).collect::<Option<_>>().context(NO_JOB)?;
    let done = super::guarded(|| order.carry_out(logs, &()));
    Ok(serde_json::to_vec(&done.map_err(|error| format!("{error:#}")))?)
}

//! From one job's runs to its row and its report.

use super::gather::Run;
use super::{FleetWatch, REPORTS, Stores};
use crate::describe::{self, Syntax};
use crate::{
    Advice, EventLog, Finding, FleetJob, FleetRun, FleetStanding, ImportOptions, Imported, Review, Watch, import,
    limits, text,
};
use anyhow::{Result, ensure};
use shufflesim_archive::{RunFacts, key_of};
use shufflesim_study::fleet::assess;
use std::time::{SystemTime, UNIX_EPOCH};

/// A log that is silent in mid-job for this long, and for longer than the job takes, has lost its driver.
const LONGEST_SILENCE_S: f64 = 3600.0;

pub struct Job<'a> {
    pub name: &'a str,
    /// Oldest first.
    runs: Vec<&'a Run>,
    pub unfinished: Vec<&'a RunFacts>,
    /// Changes whenever a run does.
    pub key: u64,
}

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

impl<'a> Job<'a> {
    pub fn new(name: &'a str, runs: Vec<&'a Run>) -> Self {
        Self {
            key: key_of(&(name, Vec::from_iter(runs.iter().map(|run| run.key())))),
            name,
            runs,
            unfinished: Vec::new(),
        }
    }

    fn history(&self) -> Vec<FleetRun> {
        let run = |Run { facts, .. }: &&Run| FleetRun {
            application: facts.application.clone(),
            date: facts.date.clone(),
            start_ms: facts.start_ms,
            failed: facts.failed,
            input_bytes: facts.input_bytes,
            runtime_s: facts.runtime_s,
            disk_spill_bytes: facts.disk_spill_bytes,
        };
        self.runs.iter().map(run).collect()
    }

    /// Only YARN tries an application again under the same id.
    fn took_attempts(&self) -> bool {
        matches!(self.runs[..], [.., before, latest]
            if before.facts.failed && before.facts.application == latest.facts.application && latest.facts.application.starts_with("application_"))
    }

    /// A driver that the cluster kills leaves a log without an end, which outranks the runs before it.
    pub fn after_unfinished(&self, mut row: FleetJob, now: SystemTime) -> FleetJob {
        let Some(Run { facts: whole, .. }) = self.runs.last() else {
            return row;
        };
        let now_s = now.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64();
        let later = || self.unfinished.iter().filter(|run| run.start_ms > whole.last_ms);
        let is_dead = |run: &RunFacts| now_s - run.last_ms as f64 / 1e3 > whole.runtime_s.max(LONGEST_SILENCE_S);
        let dead = later().filter(|run| run.failed && is_dead(run)).max_by_key(|run| run.last_ms);
        match dead.filter(|_| row.standing > FleetStanding::Failing) {
            Some(run) => {
                row.why = format!(
                    "The log of {} stops in mid-job, as when the cluster kills the driver. See the driver's own log.",
                    run.date
                );
                (row.standing, row.finding) = (FleetStanding::Failing, Finding::NotMemory);
                (row.fix, row.choice, row.flags, row.report) = (None, None, None, None);
                (row.saving_gb_hours, row.free_share) = (0.0, 0.0);
            }
            None => {
                let last = later().max_by_key(|run| run.last_ms);
                row.notes
                    .extend(last.map(|run| format!("A later run, of {}, did not finish and is left out.", run.date)));
            }
        }
        row
    }

    pub(super) fn row(&self, stores: &Stores, watch: &dyn FleetWatch) -> Result<FleetJob> {
        let (kept, report) =
            (stores.rows.path("job", self.key), stores.reports.path(&text::file_stem(self.name), self.key));
        let known = std::fs::read(&kept).ok().and_then(|bytes| serde_json::from_slice::<FleetJob>(&bytes).ok());
        if let Some(row) = known.filter(|row| row.report.is_none() || report.is_file()) {
            return Ok(row);
        }
        let latest = &self.runs[self.runs.len().saturating_sub(limits::LOGS)..];
        let mut notes = Vec::from_iter(
            (latest.len() < self.runs.len()).then(|| format!("Fitted to the latest {} runs.", latest.len())),
        );
        let logs = latest.iter().map(|run| run.log(&stores.summaries)).collect::<Result<_>>()?;
        let scenario = fitted(logs, &mut notes)?.scenario;
        let found = assess(&scenario, self.took_attempts(), &Stoppable(watch))?;
        ensure!(!watch.stopped(), "interrupted");
        let mut row =
            FleetJob { notes, ..shufflesim_render::report::fleet::row(self.name, &scenario, &found, self.history()) };
        let advice = Advice::of(&scenario, &found.tuning, found.choice.unwrap_or(1))?;
        if let Some(review) = Review::of_advice(&advice)? {
            stores.reports.put(&report, describe::report(&review, Syntax::Conf, None).to_html()?.as_bytes())?;
            row.report = report.file_name().map(|name| format!("{REPORTS}/{}", name.to_string_lossy()));
        }
        stores.rows.put(&kept, &serde_json::to_vec(&row)?)?;
        Ok(row)
    }
}

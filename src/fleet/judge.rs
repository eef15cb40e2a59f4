//! From one job's runs to its row and its report.

use super::doubt::{self, Doubt};
use super::gather::{kept_log, kept_summary};
use super::score::Test;
use super::triage::Run;
use super::work::{Done, Judged, Order};
use super::{FleetWatch, REPORTS, Stores};
use crate::{FleetRun, limits, text};
use anyhow::Result;
use shufflesim_archive::{RunEnd, RunFacts, Store, key_of};
use shufflesim_render::report::fleet_row::bare_row;
use shufflesim_study::track::Restraint;
use std::path::PathBuf;

pub struct Job<'a> {
    pub name: &'a str,
    /// Those that it is fitted to, oldest first.
    runs: Vec<&'a Run>,
    skipped: Vec<&'a Run>,
    doubt: Option<Doubt>,
    pub notes: Vec<String>,
    /// Laid over its scenario.
    changes: &'a [(String, String)],
    pub restraint: Restraint,
}

/// Whether the latest run is a later attempt. Only YARN tries an application again under the same id, and an
/// attempt whose driver it killed is among the skipped.
fn took_attempts(runs: &[&Run], skipped: &[&Run]) -> bool {
    let Some(Run { facts: latest, .. }) = runs.last() else { return false };
    let is_lost = |run: &RunFacts| {
        run.application == latest.application && run.start_ms < latest.start_ms && !run.has_succeeded()
    };
    latest.application.starts_with("application_") && runs.iter().chain(skipped).any(|run| is_lost(&run.facts))
}

impl<'a> Job<'a> {
    /// `None` if there is nothing to say of it, as when its only run is still going.
    pub fn new(name: &'a str, all: impl Iterator<Item = &'a Run>, changes: &'a [(String, String)]) -> Option<Self> {
        let (runs, skipped): (Vec<_>, Vec<_>) = all.partition(|run| run.skipped.is_none());
        let (doubt, notes) = doubt::of_job(&runs, &skipped);
        let has_begun = skipped.iter().any(|run| run.facts.has_jobs || run.facts.end == RunEnd::Failed);
        let restraint = Restraint::default();
        (!runs.is_empty() || doubt.is_some() && has_begun).then_some(Self {
            name,
            runs,
            skipped,
            doubt,
            notes,
            changes,
            restraint,
        })
    }

    /// Where its row and its report are kept. That changes with all that goes into them.
    pub(super) fn paths(&self, stores: &Stores) -> (PathBuf, PathBuf) {
        // A log that was badly copied is read again under the same name.
        let each = self.runs.iter().map(|run| (run.kept.file_name(), run.facts.last_ms, &run.facts.warnings));
        let took_attempts = took_attempts(&self.runs, &self.skipped);
        let key = key_of(&(self.name, Vec::from_iter(each), &self.doubt, took_attempts, self.changes, &self.restraint));
        (stores.rows.path("job", key), stores.reports.path(&text::file_stem(self.name), key))
    }

    /// The runs whose end shows whether their settings hold, oldest first.
    pub fn tests(&self) -> Vec<Test<'a>> {
        let usual_s = self.runs.last().map_or(0.0, |run| run.facts.runtime_s);
        let test = |run: &&'a Run| {
            let has_lost_driver = run.facts.end == RunEnd::InMidJob && run.is_over(usual_s) && !run.is_damaged();
            let is_short = run.facts.vitals.ran_short && (run.skipped.is_none() || run.facts.end == RunEnd::Failed);
            let is_clean = !has_lost_driver && !is_short;
            (!is_clean || run.skipped.is_none() && run.facts.is_whole()).then_some(Test { run: &run.facts, is_clean })
        };
        let mut tests = Vec::from_iter(self.runs.iter().chain(&self.skipped).filter_map(test));
        tests.sort_by_key(|test| test.run.start_ms);
        tests
    }

    /// The run that started last, of those that are fitted or are tests.
    pub fn latest(&self) -> Option<&RunFacts> {
        self.facts().into_iter().chain(self.tests().iter().map(|test| test.run)).max_by_key(|run| run.start_ms)
    }

    /// Of every run, fitted or not.
    pub fn all_facts(&self) -> Vec<&'a RunFacts> {
        self.skipped.iter().chain(&self.runs).map(|run| &run.facts).collect()
    }

    /// Of the runs that it is fitted to, oldest first.
    pub fn facts(&self) -> Vec<&RunFacts> {
        self.runs.iter().map(|run| &run.facts).collect()
    }

    fn history(&self) -> Vec<FleetRun> {
        let run = |Run { facts, .. }: &&Run| FleetRun {
            application: facts.application.clone(),
            date: facts.date.clone(),
            start_ms: facts.start_ms,
            failed: !facts.has_succeeded(),
            input_bytes: facts.input_bytes,
            runtime_s: facts.runtime_s,
            disk_spill_bytes: facts.disk_spill_bytes,
        };
        if self.runs.is_empty() { &self.skipped } else { &self.runs }.iter().map(run).collect()
    }

    /// The row of a job that the simulator has nothing to say of.
    pub fn unsimulated(&self) -> Judged {
        let mut row = bare_row(self.name, self.history());
        let of_latest = self.runs.last().map(|Run { facts, .. }| match facts.end {
            RunEnd::Failed => Doubt::failing("The latest run failed, and could not be simulated.".into()),
            _ => Doubt::unknown("It could not be simulated.".into()),
        });
        for doubt in of_latest.iter().chain(&self.doubt) {
            doubt.overrules(&mut row);
        }
        Judged { row, offer: None, settings: None }
    }

    /// What needs no simulation now.
    pub(super) fn known(&self, stores: &Stores) -> Option<Judged> {
        if self.runs.is_empty() {
            return Some(self.unsimulated());
        }
        let (kept, report) = self.paths(stores);
        let known: Judged = serde_json::from_slice(&Store::get(&kept)?).ok()?;
        (known.row.report.is_none() || report.is_file()).then_some(known)
    }

    /// With the runs to fit it to.
    fn order(&self) -> (Order, Vec<&Run>) {
        let latest = &self.runs[self.runs.len().saturating_sub(limits::LOGS)..];
        let note = (latest.len() < self.runs.len())
            .then(|| format!("The simulation is based on the latest {} runs.", latest.len()));
        // An earlier log that lacks some of its work would pass for a smaller run.
        let is_telling = |(nth, run): &(usize, &&Run)| {
            run.facts.is_whole() || run.facts.end == RunEnd::Failed || nth + 1 == latest.len()
        };
        let order = Order {
            name: self.name.into(),
            history: self.history(),
            took_attempts: took_attempts(&self.runs, &self.skipped),
            doubt: self.doubt.clone(),
            restraint: self.restraint.clone(),
            run_ratio: super::ahead::run_ratio(&self.facts()),
            changes: self.changes.into(),
            notes: Vec::from_iter(note),
        };
        (order, latest.iter().enumerate().filter(is_telling).map(|it| *it.1).collect())
    }

    pub fn simulate(&self, watch: &dyn FleetWatch) -> Result<Done> {
        let (order, runs) = self.order();
        order.carry_out(runs.iter().map(|run| kept_log(&run.kept, &run.source)).collect::<Result<_>>()?, watch)
    }

    /// For another machine to simulate.
    pub fn packed(&self) -> Result<Vec<u8>> {
        let (order, runs) = self.order();
        order.packed(&runs.iter().map(|run| kept_summary(&run.kept, &run.source)).collect::<Result<Vec<_>>>()?)
    }

    pub(super) fn keep(&self, stores: &Stores, (mut judged, page): Done) -> Result<Judged> {
        let (kept, report) = self.paths(stores);
        if let Some(page) = page {
            // One that is there is the same report, or the user's edit of it.
            if report.symlink_metadata().is_err() {
                stores.reports.put(&report, self.name, page.as_bytes())?;
            }
            judged.row.report = report.file_name().map(|name| format!("{REPORTS}/{}", name.to_string_lossy()));
        }
        stores.rows.put(&kept, self.name, &serde_json::to_vec(&judged)?)?;
        Ok(judged)
    }
}

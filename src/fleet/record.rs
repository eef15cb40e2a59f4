//! The track record: each job's forecasts, and which files were written for it. Unlike the cache it cannot be made
//! again, so later releases must go on reading it. `tests/fixtures/track-record` has each format.

use crate::describe::RunSettings;
use crate::{Forecast, text};
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use shufflesim_archive::{RunFacts, write_whole};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

const NAME: &str = "track-record.json";
const FORMAT: u64 = 1;

/// What a clean run showed.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Measured {
    pub runtime_s: f64,
    pub core_hours: f64,
    pub disk_spill_bytes: u64,
    pub input_rows: u64,
}

#[derive(Serialize, Deserialize)]
pub struct KeptForecast {
    pub forecast: Forecast,
    /// The start of the run that it was made from.
    pub after_ms: i64,
    /// The rows that the job read then.
    pub input_rows: u64,
    /// The start of the first run with it.
    pub made_ms: Option<i64>,
    /// The start of the run with which it failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed_ms: Option<i64>,
    /// Until it lapses, or a run no longer has it.
    pub open: Option<OpenForecast>,
}

#[derive(Serialize, Deserialize)]
pub struct OpenForecast {
    /// Those of the run that it was made from, and then of the first run with it.
    pub run_settings: BTreeMap<String, String>,
    pub rollback: RunSettings,
    pub rollback_flags: Option<String>,
    pub clean_runs: Vec<Measured>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct JobRecord {
    pub name: String,
    /// Among the jobs' folders. It stays when the name changes.
    pub folder: String,
    /// Of the latest run that was seen.
    pub application: String,
    pub start_ms: i64,
    /// The start of the latest run that the forecasts were held against.
    pub scored_ms: i64,
    /// By name, the checksums that a file has as long as nobody has edited it.
    pub written: BTreeMap<String, Vec<String>>,
    /// In the order in which they were last offered.
    pub forecasts: Vec<KeptForecast>,
}

#[derive(Serialize, Deserialize)]
pub struct TrackRecord {
    format: u64,
    pub jobs: Vec<JobRecord>,
    #[serde(skip)]
    path: PathBuf,
}

impl TrackRecord {
    pub fn read(folder: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Head {
            format: u64,
        }
        let path = folder.join(NAME);
        let bytes = match std::fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return Ok(Self { format: FORMAT, jobs: vec![], path });
            }
            read => read.with_context(|| format!("cannot read {}", path.display()))?,
        };
        let damaged = || format!("{} is no track record. Restore it, or move it away to start anew", path.display());
        let Head { format } = serde_json::from_slice(&bytes).with_context(damaged)?;
        ensure!(format <= FORMAT, "{} has format {format}, so it needs a later release of shufflesim", path.display());
        let record: Self = serde_json::from_slice(&bytes).with_context(damaged)?;
        let is_plain = |name: &String| Path::new(name).file_name() == Some(name.as_ref());
        ensure!(record.jobs.iter().all(|job| job.written.keys().chain([&job.folder]).all(is_plain)), damaged());
        Ok(Self { path, ..record })
    }

    pub fn save(&self) -> Result<()> {
        let path = self.path.canonicalize().unwrap_or(self.path.clone());
        Ok(write_whole(&path, (serde_json::to_string_pretty(self)? + "\n").as_bytes(), true)?)
    }

    /// The place of each of these jobs, which is added if it is new. A job is known by a run that it has, since its
    /// name changes when a namesake turns up. Only where that log is gone does the name decide.
    pub fn places(&mut self, jobs: &[(&str, Vec<&RunFacts>)]) -> Vec<usize> {
        let known = || self.jobs.iter().enumerate();
        let by_run = HashMap::<_, _>::from_iter(known().map(|(at, job)| ((&job.application, job.start_ms), at)));
        let of_run = |run: &&RunFacts| by_run.get(&(&run.application, run.start_ms)).copied();
        let found = Vec::from_iter(jobs.iter().map(|(_, runs)| runs.iter().rev().find_map(of_run)));
        let taken = BTreeSet::from_iter(found.iter().flatten());
        let free = known().filter(|(at, _)| !taken.contains(at));
        let mut by_name = HashMap::<_, _>::from_iter(free.map(|(at, job)| (job.name.to_lowercase(), at)));
        let mut folders = BTreeSet::from_iter(self.jobs.iter().map(|job| job.folder.clone()));
        let mut place = |name: &str, found: Option<usize>| {
            found.or_else(|| by_name.remove(&name.to_lowercase())).unwrap_or_else(|| {
                let stem = text::file_stem(name);
                let mut names = std::iter::once(stem.clone()).chain((2..).map(|nth| format!("{stem}-{nth}")));
                let folder = names.find(|name| folders.insert(name.clone())).expect("the numbers do not end");
                self.jobs.push(JobRecord { name: name.into(), folder, ..JobRecord::default() });
                self.jobs.len() - 1
            })
        };
        jobs.iter().zip(&found).map(|((name, _), &found)| place(name, found)).collect()
    }

    /// The latest first.
    pub fn forecasts(&self) -> Vec<Forecast> {
        let mut all = Vec::from_iter(self.jobs.iter().flat_map(|job| job.forecasts.iter().map(move |it| (job, it))));
        all.sort_by_key(|(job, it)| (std::cmp::Reverse(it.made_ms.unwrap_or(it.after_ms)), &job.name));
        all.into_iter().map(|(job, it)| Forecast { job: job.name.clone(), ..it.forecast.clone() }).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_keeps_its_folder_through_a_new_name_and_no_two_share_one() {
        let mut record = TrackRecord::read(Path::new("no-such-folder")).unwrap();
        let [old, other] = [1, 2].map(|start_ms| RunFacts { start_ms, ..RunFacts::default() });
        assert_eq!(record.places(&[("shell", vec![&old])]), [0]);
        record.jobs[0].start_ms = 1;
        assert_eq!(record.places(&[("shell", vec![&other]), ("shell (orders)", vec![&old])]), [1, 0]);
        assert_eq!([&record.jobs[0].folder, &record.jobs[1].folder], ["shell", "shell-2"]);
        record.jobs[0].name = "shell (orders)".into();
        assert_eq!(record.places(&[("Shell (orders)", vec![&other])]), [0]);
    }
}

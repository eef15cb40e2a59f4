//! What a request asks to run, checked against the limits on one request.

use super::Library;
use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use shufflesim::{DEFAULT_SEED, Lesson, Progress, Scenario, Seeds, Sweep, SweepPlan, text::quote};

const MAX_CHANGES: usize = 100;
const MAX_AXIS_VALUES: usize = 12;

/// A lesson's scenario if one is named, else the TOML text; with changes laid over it.
#[derive(Deserialize)]
pub struct RequestedJob {
    lesson: Option<String>,
    scenario: String,
    /// The text that was opened, if `scenario` is no longer that.
    opened: Option<String>,
    changes: Vec<(String, String)>,
}

impl RequestedJob {
    pub fn lesson<'a>(&self, library: &'a Library) -> Result<Option<&'a Lesson>> {
        let find = |id: &String| {
            let lesson = library.lessons.iter().find(|lesson| lesson.id == *id);
            lesson.with_context(|| {
                format!("this server has no lesson {}. Reload the page, and choose one from its list", quote(id))
            })
        };
        self.lesson.as_ref().map(find).transpose()
    }

    pub fn unchanged(&self, library: &Library) -> Result<Scenario> {
        Ok(match self.lesson(library)? {
            Some(lesson) => lesson.scenario.clone(),
            None => library.recent.read(&self.scenario)?,
        })
    }

    /// The logged or opened job, whatever has been moved, edited or loaded since.
    pub fn today(&self, library: &Library) -> Result<Scenario> {
        match &self.opened {
            Some(text) => Ok(library.recent.read(text)?),
            None => self.unchanged(library),
        }
    }

    pub fn changes(&self) -> Result<&[(String, String)]> {
        ensure!(self.changes.len() <= MAX_CHANGES, "a request may make {MAX_CHANGES} changes at most");
        Ok(&self.changes)
    }

    /// A lesson is one run. Any other job is judged as the commands judge it.
    pub fn seeds(&self, scenario: &Scenario) -> Seeds {
        Seeds::new(scenario, DEFAULT_SEED, self.lesson.as_ref().map(|_| 1))
    }

    pub fn scenario(&self, library: &Library) -> Result<Scenario> {
        Ok(self.unchanged(library)?.with(self.changes()?)?)
    }
}

/// One side of the crossover map.
#[derive(Deserialize)]
pub struct MapAxis {
    pub key: String,
    values: Vec<String>,
}

/// The changes that every cell of the map has.
pub fn off_the_axes(job: &RequestedJob, axes: &[MapAxis]) -> Result<Vec<(String, String)>> {
    Ok(job.changes()?.iter().filter(|(key, _)| axes.iter().all(|axis| axis.key != *key)).cloned().collect())
}

/// Runs the map's grid, leaving a core free for the sliders.
pub fn sweep(library: &Library, job: &RequestedJob, axes: &[MapAxis], progress: &dyn Progress) -> Result<Sweep> {
    ensure!((1..=2).contains(&axes.len()), "a map has one axis or two");
    let scenario = &job.unchanged(library)?.with(&off_the_axes(job, axes)?)?;
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let threads = cores.saturating_sub(1).max(1);
    let mut plan = SweepPlan::new(scenario).resolution(0.0).threads(threads);
    for axis in axes {
        // A list or a range would be more values than it counts for.
        let single = |value: &String| !value.contains(',') && !value.contains("..");
        ensure!(
            axis.values.len() <= MAX_AXIS_VALUES && axis.values.iter().all(single),
            "a map's axis takes up to {MAX_AXIS_VALUES} single values, with no commas or ranges"
        );
        plan = plan.vary(&axis.key, &axis.values.join(","))?;
    }
    Ok(plan.run_watched(progress)?)
}

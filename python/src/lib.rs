//! The native part of the Python package: arguments in, JSON and pictures out. Nothing is computed here.

mod answer;
mod job;
mod work;

use answer::Answer;
use job::Job;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyIterator;
use shufflesim::{EventLog, FleetOptions, FleetSource, ImportOptions, Scenario, describe, limits};
use std::ffi::OsString;
use std::io::{Cursor, Read};
use std::path::PathBuf;
use work::{patiently, to_python};

/// The program's allocator. Python's own objects do not go through it.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(FromPyObject)]
enum Source {
    /// A path or a URL.
    Place(PathBuf),
    /// The named files of one log, or one scenario.
    Files(Vec<(String, PyBackedBytes)>),
}

impl Source {
    fn name(&self) -> String {
        match self {
            Self::Place(place) => {
                place.to_str().and_then(shufflesim::bare_url).unwrap_or_else(|| place.display().to_string())
            }
            Self::Files(files) => files.first().map(|file| file.0.clone()).unwrap_or_default(),
        }
    }

    fn log(&self) -> anyhow::Result<EventLog> {
        Ok(match self {
            Self::Place(place) => shufflesim::read_log(place)?,
            Self::Files(files) => {
                EventLog::read_files(&self.name(), &names(files), |at| Ok(Cursor::new(&files[at].1[..])))?
            }
        })
    }

    /// `None` if it is a log.
    fn scenario(&self) -> anyhow::Result<Option<Scenario>> {
        let (name, mut read) = (self.name(), Vec::new());
        let bytes = match self {
            Self::Place(place) if !shufflesim::names_a_log(place) => {
                let file = std::fs::File::open(shufflesim::local_path(place))
                    .and_then(|file| file.take(limits::SCENARIO_BYTES + 1).read_to_end(&mut read));
                file.map_err(|error| anyhow::anyhow!("cannot read {name}: {error}"))?;
                &read
            }
            Self::Files(files) if files.len() == 1 && !EventLog::is_in(&files[0].1) => &files[0].1[..],
            _ => return Ok(None),
        };
        Ok(Some(Scenario::parse(&shufflesim::text::decode(bytes, &name)?, &name)?))
    }
}

fn names(files: &[(String, PyBackedBytes)]) -> Vec<String> {
    files.iter().map(|file| file.0.clone()).collect()
}

/// The job, the logs' warnings, and import's notes.
#[pyfunction]
fn load(python: Python, sources: Vec<Source>, anonymize: bool) -> PyResult<(Job, Vec<String>, Vec<String>)> {
    patiently(python, move |_| {
        if let [only] = &sources[..]
            && let Some(scenario) = only.scenario()?
        {
            return Ok((Job(scenario), Vec::new(), Vec::new()));
        }
        anyhow::ensure!(
            sources.len() <= limits::LOGS,
            "a job takes at most {} logs. Give only the latest ones",
            limits::LOGS
        );
        let logs = sources.iter().map(Source::log).collect::<anyhow::Result<Vec<_>>>()?;
        let imported = shufflesim::import(&logs, ImportOptions { anonymize, ..ImportOptions::default() })?;
        Ok((Job(imported.scenario), logs.into_iter().flat_map(|log| log.warnings).collect(), imported.notes))
    })
}

#[pyfunction]
fn group_files(names: Vec<String>) -> Vec<(String, Vec<usize>)> {
    shufflesim::group_files(&names)
}

#[pyfunction]
fn summarize(python: Python, source: Source) -> PyResult<Vec<u8>> {
    patiently(python, move |_| match &source {
        Source::Place(place) => shufflesim::summarize(place),
        Source::Files(files) => {
            shufflesim::summarize_files(&source.name(), &names(files), |at| Ok(Cursor::new(&files[at].1[..])))
        }
    })
}

#[derive(FromPyObject)]
enum Logs {
    Place(PathBuf),
    Summaries(Py<PyIterator>),
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Options {
    since: Option<String>,
    until: Option<String>,
    limit: Option<usize>,
    worse_share: Option<f64>,
    worse_deviations: Option<f64>,
    no_trials: bool,
    changes: Vec<(String, String)>,
}

#[pyfunction]
fn machine_changes(origin: &str, text: &str) -> PyResult<Vec<(String, String)>> {
    shufflesim::machine_changes(text, origin).map_err(to_python)
}

#[pyfunction]
fn fit_and_tune(python: Python, job: PyBackedBytes) -> PyResult<Vec<u8>> {
    patiently(python, move |_| shufflesim::fit_and_tune(&job))
}

#[pyfunction]
fn fleet(
    python: Python,
    logs: Logs,
    folder: PathBuf,
    options: Options,
    workers: Option<Py<PyAny>>,
) -> PyResult<Answer> {
    let Options { since, until, limit, worse_share, worse_deviations, no_trials, changes } = options;
    patiently(python, move |stop| {
        let options = FleetOptions { folder, since, until, limit, worse_share, worse_deviations, no_trials, changes };
        let workers = workers.map(|workers| {
            move |jobs: Vec<Vec<u8>>| -> anyhow::Result<Vec<Vec<u8>>> {
                Ok(Python::attach(|python| workers.call1(python, (jobs,))?.extract(python))?)
            }
        });
        let fleet =
            |source: FleetSource| shufflesim::fleet_on(source, &options, stop, workers.as_ref().map(|it| it as _));
        let fleet = match &logs {
            Logs::Place(place) => fleet(FleetSource::Place(place))?,
            Logs::Summaries(iterator) => {
                let next = |python: Python| {
                    Some(iterator.bind(python).clone().next()?.and_then(|item| item.extract::<Vec<u8>>()))
                };
                let mut summaries = std::iter::from_fn(|| Some(Python::attach(next)?.map_err(anyhow::Error::from)));
                fleet(FleetSource::Summaries(&mut summaries))?
            }
        };
        let page = describe::fleet_page(&fleet)?;
        Answer::new(&fleet, &describe::fleet(&fleet), move || Ok(page.clone()))?.with_csv(describe::fleet_csv(&fleet)?)
    })
}

#[pyfunction]
fn main(python: Python, arguments: Vec<OsString>) -> u8 {
    python.detach(|| shufflesim::cli::main(arguments))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{Answer, Job, fit_and_tune, fleet, group_files, load, machine_changes, main, summarize, work::Error};
}

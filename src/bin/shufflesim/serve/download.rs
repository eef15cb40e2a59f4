//! The files that the page offers: the same ones that the commands write.

use super::Library;
use super::job::{self, Axis, Job};
use anyhow::Result;
use serde::{Deserialize, Serialize};
use shufflesim::{
    DEFAULT_RESOLUTION, DEFAULT_SEED, Focus, Review, Scenario, Seeds, compare,
    describe::{self, Syntax},
    diff,
    draw::{memory_over_time, sweep_chart},
    explain,
    text::file_stem,
};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Scenario,
    Memory,
    Map,
    Report,
}

#[derive(Deserialize)]
pub struct Request {
    kind: Kind,
    job: Job,
    pinned: Option<Job>,
    axes: Vec<Axis>,
}

#[derive(Serialize)]
pub struct File {
    name: String,
    text: String,
}

/// Without a `before` that differs, it describes one run of `after`.
fn report(before: Option<&Scenario>, after: &Scenario) -> Result<String> {
    let page = |review: Review| describe::report(&review, Syntax::Conf, None).to_html();
    match before.filter(|before| !diff(before, after).is_empty()) {
        Some(before) => {
            let comparison = compare(before, after, Seeds::new(after, DEFAULT_SEED, None))?;
            page(Review::of_change(before, after, &comparison))
        }
        None => page(Review::of_run(after, DEFAULT_SEED)?),
    }
}

pub fn file(library: &Library, request: Request) -> Result<File> {
    let scenario = request.job.scenario(library)?;
    let (ending, text) = match request.kind {
        Kind::Scenario => (".toml", scenario.to_toml()),
        Kind::Memory => {
            let trace = explain(&scenario, DEFAULT_SEED, Focus::default())?;
            ("-memory.svg", memory_over_time(&trace).svg())
        }
        Kind::Map => {
            let sweep = job::sweep(&scenario, &request.axes, DEFAULT_RESOLUTION)?;
            ("-map.svg", sweep_chart(&sweep, &[], &[]).svg())
        }
        Kind::Report => {
            let before = request.pinned.map(|job| job.scenario(library));
            let page = report(before.transpose()?.as_ref(), &scenario)?;
            ("-report.html", page)
        }
    };
    let name = file_stem(scenario.name()) + ending;
    Ok(File { name, text })
}

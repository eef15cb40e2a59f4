//! The files that the page offers: the same ones that the commands write.

use super::Library;
use super::job::{self, Axis, Job};
use crate::chart::{memory_over_time, sweep_chart};
use crate::explain::Recording;
use crate::report::{self, sweep_files::file_stem};
use crate::sim::DEFAULT_SEED;
use crate::sweep::DEFAULT_RESOLUTION;
use anyhow::Result;
use serde::{Deserialize, Serialize};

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

pub fn file(library: &Library, request: Request) -> Result<File> {
    let scenario = request.job.scenario(library)?;
    let (ending, text) = match request.kind {
        Kind::Scenario => (".toml", scenario.to_toml()),
        Kind::Memory => {
            let trace = Recording::default().run(&scenario, DEFAULT_SEED)?;
            ("-memory.svg", memory_over_time(&trace).svg())
        }
        Kind::Map => {
            let sweep = job::sweep(&scenario, &request.axes, DEFAULT_RESOLUTION)?;
            ("-map.svg", sweep_chart(&sweep, &[], &[]).svg())
        }
        Kind::Report => {
            let before = request.pinned.map(|job| job.scenario(library));
            let page = report::page(before.transpose()?.as_ref(), &scenario, DEFAULT_SEED)?;
            ("-report.html", page)
        }
    };
    let name = file_stem(&scenario.name) + ending;
    Ok(File { name, text })
}

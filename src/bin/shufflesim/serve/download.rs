//! The files that the page offers: the same ones that the commands write.

use super::Library;
use super::job::{self, MapAxis, RequestedJob};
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
enum DownloadKind {
    Scenario,
    Memory,
    Map,
    Report,
}

#[derive(Deserialize)]
pub struct DownloadRequest {
    kind: DownloadKind,
    job: RequestedJob,
    pinned: Option<RequestedJob>,
    axes: Vec<MapAxis>,
}

#[derive(Serialize)]
pub struct Download {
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

pub fn file(library: &Library, request: DownloadRequest) -> Result<Download> {
    let scenario = request.job.scenario(library)?;
    let (ending, text) = match request.kind {
        DownloadKind::Scenario => (".toml", scenario.to_toml()),
        DownloadKind::Memory => {
            let trace = explain(&scenario, DEFAULT_SEED, Focus::default())?;
            ("-memory.svg", memory_over_time(&trace).svg())
        }
        DownloadKind::Map => {
            let sweep = job::sweep(&scenario, &request.axes, DEFAULT_RESOLUTION)?;
            ("-map.svg", sweep_chart(&sweep, &[], &[]).svg())
        }
        DownloadKind::Report => {
            let before = request.pinned.map(|job| job.scenario(library));
            let page = report(before.transpose()?.as_ref(), &scenario)?;
            ("-report.html", page)
        }
    };
    let name = file_stem(scenario.name()) + ending;
    Ok(Download { name, text })
}

//! The files that the page offers: the same ones that the commands write.

use super::Library;
use super::job::{self, MapAxis, RequestedJob};
use super::work::Asker;
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use shufflesim::{
    DEFAULT_SEED, Lesson, Review, Scenario, Seeds, compare,
    describe::{self, Syntax},
    diff,
    draw::{Chart, Mark, driver_over_time, memory_over_time, state_over_batches},
    page::{Followed, marked_map},
    simulate,
    text::file_stem,
};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum DownloadKind {
    Scenario,
    Memory,
    State,
    Map,
    Report,
    PinnedReport,
}

#[derive(Deserialize)]
pub struct DownloadRequest {
    kind: DownloadKind,
    job: RequestedJob,
    pinned: Option<RequestedJob>,
    #[serde(default)]
    axes: Vec<MapAxis>,
    #[serde(default)]
    followed: Followed,
}

#[derive(Serialize)]
pub struct Download {
    name: String,
    text: String,
}

/// If nothing differs, it describes one run of `after`. `label` is what `before` is called.
fn report(before: &Scenario, label: &'static str, after: &Scenario, seeds: Seeds) -> Result<String> {
    let page =
        |review: Review| describe::report(&Review { today_label: label, ..review }, Syntax::Platform, None).to_html();
    match diff(before, after).is_empty() {
        true => page(Review::of_run(after, seeds)?),
        false => page(Review::of_change(before, after, &compare(before, after, seeds)?)),
    }
}

/// Today is marked only if it lies in the map's plane.
fn map(library: &Library, request: &DownloadRequest, shown: &Scenario, asker: &Asker) -> Result<Chart> {
    let today = request.job.today(library)?;
    let mut sweep = job::sweep(library, &request.job, &request.axes, asker)?;
    let mark = |label: &str, job: &Scenario| {
        let values = request.axes.iter().map(|axis| job.value(&axis.key).unwrap_or("default".into()));
        Mark { label: label.into(), values: values.collect() }
    };
    let mut marks = Vec::from_iter((!diff(&today, shown).is_empty()).then(|| mark("as shown", shown)));
    let others = Vec::from_iter(diff(&today, &sweep.scenario).into_iter().map(|change| change.key));
    if others.is_empty() {
        marks.insert(0, mark("today", &today));
    } else {
        sweep.name += &format!(", with changes to {}", others.join(", "));
        sweep = sweep.without_today();
    }
    Ok(marked_map(&sweep, &marks))
}

pub fn file(library: &Library, request: DownloadRequest, asker: &Asker) -> Result<Download> {
    let scenario = request.job.scenario(library)?;
    let seeds = request.job.seeds(&scenario);
    let (ending, text) = match request.kind {
        DownloadKind::Scenario => (".toml", scenario.to_toml()),
        DownloadKind::Memory => {
            let trace = request.followed.trace(&scenario, None)?;
            match request.followed.is_driver(&trace, request.job.lesson(library)?.map(Lesson::about)) {
                true => ("-driver.svg", driver_over_time(&trace).svg()),
                false => ("-memory.svg", memory_over_time(&trace).svg()),
            }
        }
        DownloadKind::State => {
            let chart = state_over_batches(&simulate(&scenario, DEFAULT_SEED)?);
            ("-state.svg", chart.context("this chart needs a stream that keeps state, and the job has none")?.svg())
        }
        DownloadKind::Map => ("-map.svg", map(library, &request, &scenario, asker)?.svg()),
        DownloadKind::Report => ("-report.html", report(&request.job.today(library)?, "Today", &scenario, seeds)?),
        DownloadKind::PinnedReport => {
            let pinned = request
                .pinned
                .as_ref()
                .context("no run is pinned. Pin one first, to compare with it")?
                .scenario(library)?;
            ("-report.html", report(&pinned, "As pinned", &scenario, seeds)?)
        }
    };
    let name = file_stem(scenario.name()) + ending;
    Ok(Download { name, text })
}

//! Every task attempt as a bar, in one lane for each task slot.

use super::palette::{self, Color};
use super::{Canvas, Chart, MARGIN, Plot, Rect, Scale, Stroke, Swatch, Unit, text};
use crate::explain::{Trace, task_name};
use crate::report::doc::plural;
use crate::result::StageResult;
use crate::trace::{TaskEnd, TaskSpan};
use crate::units::{format_count, format_seconds};
use std::collections::BTreeSet;

const WIDTH: f64 = 1100.0;
const MOST_LANES: usize = 96;
const STAGE_ROW: f64 = 24.0;
const MOST_STAGE_ROWS: usize = 4;

fn look(span: &TaskSpan) -> (&'static str, Color) {
    match span.end {
        TaskEnd::Failed(kind) => (kind.label(), palette::failure(kind)),
        TaskEnd::Killed => ("stopped", palette::REFUSED),
        TaskEnd::Success if span.disk_spill_bytes > 0 => ("spilled", palette::SPILL),
        TaskEnd::Success => ("finished without spilling", palette::CLEAN),
    }
}

/// Executor and slot, from the top down. If they are too many, the followed executor stays.
fn lanes(trace: &Trace) -> Vec<(u32, u32)> {
    let all: BTreeSet<_> = trace.spans.iter().map(|s| (s.executor, s.slot)).collect();
    let mut lanes = Vec::from_iter(all);
    let followed = trace.task.as_ref().map(|span| (span.executor, span.slot));
    lanes.sort_by_key(|lane| (Some(*lane) != followed, lane.0 != trace.executor));
    lanes.truncate(MOST_LANES);
    lanes.sort_unstable();
    lanes
}

fn finding(trace: &Trace) -> String {
    let result = &trace.result;
    let runtime = format_seconds(result.runtime_s);
    match &result.failure {
        Some(failure) => format!("The job fails after {runtime}: {}", failure.kind.label()),
        None => format!(
            "The slowest task takes {} of the job's {runtime}",
            format_seconds(result.totals.metrics.max_task_time_s)
        ),
    }
}

/// Each stage with the row of its bracket: stages that overlap in time take different rows.
fn stage_rows(trace: &Trace) -> Vec<(&StageResult, usize)> {
    let mut stages = Vec::from_iter(&trace.result.stages);
    stages.sort_by(|a, b| a.start_s.total_cmp(&b.start_s));
    let mut free_from_s = [0.0; MOST_STAGE_ROWS];
    let place = |stage: &StageResult, free_from_s: &mut [f64]| {
        let row = free_from_s.iter().position(|&at| at <= stage.start_s)?;
        free_from_s[row] = stage.end_s;
        Some(row)
    };
    let stages = stages.into_iter();
    stages.filter_map(|stage| Some((stage, place(stage, &mut free_from_s)?))).collect()
}

/// A bracket for each stage above the lanes, named where there is room.
fn mark_stages(canvas: &mut Canvas, plot: &Plot, stages: &[(&StageResult, usize)]) {
    for &(stage, row) in stages {
        let y = plot.area.top - 4.0 - STAGE_ROW * row as f64;
        let (left, right) = (plot.x(stage.start_s) + 1.0, plot.x(stage.end_s) - 1.0);
        if right - left > 4.0 {
            let bracket = [(left, y + 3.0), (left, y), (right, y), (right, y + 3.0)];
            canvas.line(&bracket, Stroke::solid(palette::MUTED, 1.0));
        }
        if right - left > 60.0 {
            let name = format!("stage {}: {}", stage.shown_id, stage.name);
            let name = text::SMALL.fit(&name, right - left - 6.0);
            canvas.text_if_free((left, y - 10.0), &name, text::SMALL);
        }
    }
}

pub fn task_timeline(trace: &Trace) -> Chart {
    let lanes = lanes(trace);
    let lane_of = |span: &TaskSpan| lanes.binary_search(&(span.executor, span.slot)).ok();
    let shown = trace.spans.iter().filter_map(|s| Some((s, lane_of(s)?)));
    let shown: Vec<(&TaskSpan, usize)> = shown.collect();

    let mut canvas = Canvas::new(WIDTH);
    let attempts = plural(trace.spans_seen, "task attempt");
    let context = match shown.len() as u64 {
        all if all == trace.spans_seen => attempts,
        some => format!("{} of {attempts}", format_count(some)),
    };
    let context = format!("{}. {context}, one lane for each slot.", trace.result.name);
    let stages = stage_rows(trace);
    let rows = stages.iter().map(|(_, row)| row + 1).max().unwrap_or(0);
    let top = canvas.heading(&finding(trace), &context) + STAGE_ROW * rows as f64 - 4.0;

    let count = lanes.len().max(1) as f64;
    let lane_height = (480.0 / count).clamp(6.0, 34.0);
    let firsts = lanes.iter().enumerate();
    let firsts = firsts.filter(|&(at, lane)| at == 0 || lanes[at - 1].0 != lane.0);
    let ticks = firsts.map(|(at, lane)| (count - at as f64 - 0.5, format!("executor {}", lane.0)));
    let ends = trace.spans.iter().map(|span| span.end_s);
    let ends = ends.chain(trace.result.stages.iter().map(|stage| stage.end_s));
    let frame = Rect::new(MARGIN, top, canvas.inner_width(), count * lane_height + 32.0);
    let plot = Plot::new(
        frame,
        Scale::linear("", 0.0, ends.fold(1e-3, f64::max) * 1.01, Unit::Seconds),
        Scale::labelled("", 0.0, count, ticks.collect()),
    );
    let bar = |span: &TaskSpan, lane: usize| {
        let left = plot.x(span.start_s);
        let width = (plot.x(span.end_s) - left - 0.8).max(0.8);
        let top = plot.y(count - lane as f64);
        Rect::new(left, top + 0.5, width, lane_height * 0.9 - 0.5)
    };
    let mut legend: Vec<(Swatch, String)> = Vec::new();
    for &(span, lane) in &shown {
        let (name, color) = look(span);
        canvas.fill(bar(span, lane), color);
        if legend.iter().all(|(_, known)| known != name) {
            legend.push((Swatch::Fill(color), name.into()));
        }
    }
    if let Some((span, lane)) = trace.task.as_ref().and_then(|s| Some((s, lane_of(s)?))) {
        let stroke = Stroke::solid(palette::INK, 1.8);
        canvas.outline(bar(span, lane), stroke);
        let name = format!("{}: {}", task_name(span.task), trace.picked_because);
        legend.push((Swatch::Line(stroke), name));
    }
    plot.axes(&mut canvas);
    mark_stages(&mut canvas, &plot, &stages);
    let bottom = canvas.legend(frame.bottom + 4.0, &legend);
    canvas.finish(bottom)
}

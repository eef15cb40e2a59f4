//! One executor's memory over time: the heap, any off-heap pool, and resident memory.

mod panels;

use super::palette;
use super::{Canvas, Chart, MARGIN, Plot, Rect, Scale, Stroke, Swatch, Unit, Xy, text};
use crate::explain::{Trace, task_name};
use crate::trace::{Event, Moment, Snapshot, TaskEnd};
use crate::units::{format_bytes, format_seconds};
use panels::{MemoryPanel, heap_panel, off_heap_panel, resident_panel};

const WIDTH: f64 = 1100.0;
/// Each column of the picture shows the fullest moment in its stretch of time.
const COLUMNS: f64 = 500.0;

/// The times at which the picture changes, each with the memory shown from then on.
fn columns<'a>(panel: &MemoryPanel, moments: &'a [Moment], end_s: f64) -> Vec<(f64, &'a Snapshot)> {
    let width_s = end_s / COLUMNS;
    let column = |moment: &Moment| (moment.time_s / width_s).floor().min(COLUMNS - 1.0);
    let mut steps: Vec<(f64, &Snapshot)> = Vec::new();
    for within in moments.chunk_by(|a, b| column(a) == column(b)) {
        let start_s = column(&within[0]) * width_s;
        steps.pop_if(|(time_s, _)| *time_s > start_s - width_s / 2.0);
        let fullest = within.iter().max_by_key(|m| panel.top_bytes(&m.memory));
        steps.extend(fullest.map(|moment| (start_s, &moment.memory)));
        steps.extend(within.last().map(|m| (start_s + width_s, &m.memory)));
    }
    steps.pop_if(|(time_s, _)| *time_s > end_s - width_s / 2.0);
    steps
}

fn staircase(plot: &Plot, steps: &[(f64, &Snapshot)], end_s: f64, bytes: impl Fn(&Snapshot) -> u64) -> Vec<Xy> {
    let mut levels: Vec<(f64, u64)> = steps.iter().map(|(at, m)| (*at, bytes(m))).collect();
    levels.dedup_by_key(|(_, bytes)| *bytes);
    let ends = levels.iter().skip(1).map(|(at, _)| *at).chain([end_s]);
    let treads = levels.iter().zip(ends);
    treads.flat_map(|(&(from, bytes), to)| [from, to].map(|at| plot.at(at, bytes as f64))).collect()
}

fn draw(canvas: &mut Canvas, top: f64, panel: &MemoryPanel, trace: &Trace, end_s: f64) -> f64 {
    let steps = columns(panel, &trace.moments, end_s);
    let heights = steps.iter().map(|(_, memory)| panel.top_bytes(memory));
    let highest = heights.chain(panel.limits.iter().map(|l| l.1)).max();
    let frame = Rect::new(MARGIN, top, canvas.inner_width(), panel.height);
    let plot = Plot::new(
        frame,
        Scale::linear("", 0.0, end_s * 1.02, Unit::Seconds),
        Scale::up_to(panel.title, highest.unwrap_or(1) as f64 * 1.05, Unit::Bytes),
    );
    plot.grid(canvas);
    let mut legend = Vec::new();
    for (index, layer) in panel.layers.iter().enumerate().rev() {
        if steps.iter().any(|(_, memory)| (layer.bytes)(memory) > 0) {
            let upper = |memory: &Snapshot| panel.stacked_bytes(memory, index + 1);
            let mut outline = staircase(&plot, &steps, end_s, upper);
            outline.extend([plot.at(end_s, 0.0), plot.at(steps[0].0, 0.0)]);
            canvas.polygon(&outline, layer.color);
            legend.insert(0, (Swatch::Fill(layer.color), layer.name.clone()));
        }
    }
    if let Some(line) = &panel.line {
        let stroke = Stroke::solid(line.color, 0.9);
        canvas.curve(&staircase(&plot, &steps, end_s, &line.bytes), stroke);
        legend.push((Swatch::Line(stroke), line.name.clone()));
    }
    if panel.marks_spills && mark_spills(canvas, &plot, &trace.moments) {
        legend.push((Swatch::Dot(palette::SPILL_LINE), "spill".into()));
    }
    plot.axes(canvas);
    for &(name, bytes, color) in &panel.limits {
        let level = plot.level(bytes as f64);
        canvas.curve(&level, Stroke::dashed(color, 1.3));
        let label = format!("{name} {}", format_bytes(bytes));
        canvas.label(level[0], &label, text::BODY.colored(color), plot.area);
    }
    mark_failure(canvas, &plot, &trace.moments);
    canvas.legend(frame.bottom + 2.0, &legend) + 12.0
}

/// A row of dots along the top. Says whether there were any.
fn mark_spills(canvas: &mut Canvas, plot: &Plot, moments: &[Moment]) -> bool {
    let spills = moments.iter().filter(|m| matches!(m.event, Event::Spilled { .. }));
    let mut places: Vec<f64> = spills.map(|moment| plot.x(moment.time_s)).collect();
    places.dedup_by_key(|x| (*x / 4.0) as i64);
    for &x in &places {
        canvas.symbol((x, plot.area.top - 2.0), Swatch::Dot(palette::SPILL_LINE));
    }
    !places.is_empty()
}

fn mark_failure(canvas: &mut Canvas, plot: &Plot, moments: &[Moment]) {
    let last = moments.iter().rev().find_map(|moment| match moment.event {
        Event::ExecutorLost { failure: kind } | Event::TaskEnded { end: TaskEnd::Failed(kind) } => {
            Some((plot.x(moment.time_s), kind))
        }
        _ => None,
    });
    if let Some((x, kind)) = last {
        let (area, color) = (plot.area, palette::failure(kind));
        canvas.curve(&[(x, area.top), (x, area.bottom)], Stroke::solid(color, 2.0));
        let style = text::BODY.bold().colored(color);
        canvas.label((x, area.top + 10.0), kind.label(), style, area);
    }
}

fn finding(trace: &Trace) -> String {
    let executor = trace.executor;
    let lost = trace.moments.iter().find_map(|moment| match moment.event {
        Event::ExecutorLost { failure } => Some((failure, moment.time_s)),
        _ => None,
    });
    if let Some((kind, time_s)) = lost {
        let (kind, time) = (kind.label(), format_seconds(time_s));
        return format!("Executor {executor} dies after {time}: {kind}");
    }
    let live = trace.moments.iter().map(|m| m.memory.live_heap_bytes).max();
    format!(
        "Executor {executor} peaks at {} of its {} heap",
        format_bytes(live.unwrap_or(0)),
        format_bytes(trace.layout.jvm.max_memory_bytes)
    )
}

pub fn memory_over_time(trace: &Trace) -> Chart {
    let mut canvas = Canvas::new(WIDTH);
    let mut context = format!("{}.", trace.result.name);
    if let Some(span) = &trace.task {
        let (task, because) = (task_name(span.task), trace.picked_because);
        context += &format!(" This executor ran {task}, picked because {because}.");
    }
    let mut top = canvas.heading(&finding(trace), &context);
    let end_s = trace.moments.last().map_or(0.0, |m| m.time_s).max(1e-3);
    let off_heap = (trace.layout.off_heap_bytes > 0).then(|| off_heap_panel(trace));
    let panels = [Some(heap_panel(trace)), off_heap, Some(resident_panel(trace))];
    for panel in panels.iter().flatten() {
        top = draw(&mut canvas, top, panel, trace, end_s);
    }
    canvas.finish(top - 12.0)
}

//! One panel of a memory chart: layers stacked over time, against their limits.

use super::panels::MemoryPanel;
use crate::chart::{Canvas, MARGIN, Plot, Rect, Scale, Stroke, Swatch, Unit, Xy, palette, text};
use crate::result::FailureKind;
use crate::units::format_bytes;

/// What the panels of one chart share.
pub struct Series<'a, S> {
    pub samples: Vec<(f64, &'a S)>,
    pub span_s: [f64; 2],
    /// Each column of the picture shows the fullest sample in its stretch of time.
    pub columns: f64,
    pub spills_s: Vec<f64>,
    pub failure: Option<(f64, FailureKind)>,
}

impl<'a, S> Series<'a, S> {
    /// The times at which the picture changes, each with the memory shown from then on.
    fn steps(&self, panel: &MemoryPanel<S>) -> Vec<(f64, &'a S)> {
        let [first_s, end_s] = self.span_s;
        let width_s = (end_s - first_s) / self.columns;
        let column = |sample: &(f64, &S)| ((sample.0 - first_s) / width_s).floor().min(self.columns - 1.0);
        let mut steps: Vec<(f64, &S)> = Vec::new();
        for within in self.samples.chunk_by(|a, b| column(a) == column(b)) {
            let start_s = first_s + column(&within[0]) * width_s;
            steps.pop_if(|(time_s, _)| *time_s > start_s - width_s / 2.0);
            let fullest = within.iter().max_by_key(|sample| panel.top_bytes(sample.1));
            steps.extend(fullest.map(|sample| (start_s, sample.1)));
            steps.extend(within.last().map(|sample| (start_s + width_s, sample.1)));
        }
        steps.pop_if(|(time_s, _)| *time_s > end_s - width_s / 2.0);
        steps
    }

    /// Gives the height below the panel's legend.
    pub fn draw(&self, canvas: &mut Canvas, top: f64, panel: &MemoryPanel<S>) -> f64 {
        let (steps, [first_s, end_s]) = (self.steps(panel), self.span_s);
        let heights = steps.iter().map(|(_, memory)| panel.top_bytes(memory));
        let highest = heights.chain(panel.limits.iter().map(|l| l.1)).max();
        let frame = Rect::new(MARGIN, top, canvas.inner_width(), panel.height);
        let plot = Plot::new(
            frame,
            Scale::linear("", first_s, end_s + 0.02 * (end_s - first_s), Unit::Seconds),
            Scale::up_to(panel.title, highest.unwrap_or(1) as f64 * 1.05, Unit::Bytes),
        );
        plot.grid(canvas);
        let mut legend = Vec::new();
        for (index, layer) in panel.layers.iter().enumerate().rev() {
            if steps.iter().any(|(_, memory)| (layer.bytes)(memory) > 0) {
                let mut outline = staircase(&plot, &steps, end_s, |memory| panel.stacked_bytes(memory, index + 1));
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
        if panel.marks_spills && !self.spills_s.is_empty() {
            self.mark_spills(canvas, &plot);
            legend.push((Swatch::Dot(palette::SPILL_LINE), "spill".into()));
        }
        plot.axes(canvas);
        for &(name, bytes, color) in &panel.limits {
            let level = plot.level(bytes as f64);
            canvas.curve(&level, Stroke::dashed(color, 1.3));
            let label = format!("{name} {}", format_bytes(bytes));
            canvas.label(level[0], &label, text::BODY.colored(color), plot.area);
        }
        if let Some((time_s, kind)) = self.failure {
            let (x, area, color) = (plot.x(time_s), plot.area, palette::failure(kind));
            canvas.curve(&[(x, area.top), (x, area.bottom)], Stroke::solid(color, 2.0));
            canvas.label((x, area.top + 10.0), kind.label(), text::BODY.bold().colored(color), area);
        }
        canvas.legend(frame.bottom + 2.0, &legend) + 12.0
    }

    /// A row of dots along the top.
    fn mark_spills(&self, canvas: &mut Canvas, plot: &Plot) {
        let mut places: Vec<f64> = self.spills_s.iter().map(|&time_s| plot.x(time_s)).collect();
        places.dedup_by_key(|x| (*x / 4.0) as i64);
        for x in places {
            canvas.symbol((x, plot.area.top - 2.0), Swatch::Dot(palette::SPILL_LINE));
        }
    }
}

fn staircase<S>(plot: &Plot, steps: &[(f64, &S)], end_s: f64, bytes: impl Fn(&S) -> u64) -> Vec<Xy> {
    let mut levels: Vec<(f64, u64)> = steps.iter().map(|(at, m)| (*at, bytes(m))).collect();
    levels.dedup_by_key(|(_, bytes)| *bytes);
    let ends = levels.iter().skip(1).map(|(at, _)| *at).chain([end_s]);
    let treads = levels.iter().zip(ends);
    treads.flat_map(|(&(from, bytes), to)| [from, to].map(|at| plot.at(at, bytes as f64))).collect()
}

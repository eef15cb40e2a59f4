//! Figures against one axis, under a bar of outcomes. A second axis of words gives a curve each.

use super::panel::Panel;
use super::ruler::Ruler;
use super::strip::Strip;
use super::{Pin, draw_pins, finish};
use crate::chart::palette::{self, Color, INK, SERIES};
use crate::chart::text::{BODY, SMALL};
use crate::chart::{Canvas, Chart, MARGIN, Plot, Rect, Scale, Stroke, Swatch, Xy};
use crate::report::sweep_words::{finding, overtaking};
use crate::sweep::{Band, Line, Metric, Point, Sweep, Value};

const WIDTH: f64 = 1000.0;
const PANEL_HEIGHT: f64 = 210.0;
const BAR_HEIGHT: f64 = 24.0;
/// With more values than this, a dot for each would hide the curve.
const MOST_DOTS: usize = 80;

/// One figure along one line.
struct Curve<'a> {
    /// Each point's place on the axis, with its figure if it has one.
    points: Vec<(f64, &'a Point, Option<Band>)>,
    stroke: Stroke,
    /// Written beside a curve that the panel's title does not explain.
    name: Option<&'static str>,
}

struct Drawing<'a> {
    sweep: &'a Sweep,
    ruler: Ruler<'a>,
    axis: usize,
    lines: Vec<Line<'a>>,
}

pub fn draw(sweep: &Sweep, axis: usize, pins: &[Pin], panels: &[Panel]) -> Chart {
    let drawing = Drawing {
        sweep,
        ruler: Ruler::new(&sweep.axes[axis]),
        axis,
        lines: sweep.lines(axis).collect(),
    };
    let usual = [Panel::Runtime, Panel::Spill, Panel::Memory];
    let mut panels = Panel::or_usual(panels, &usual, sweep);
    let has_figures = |panel: Panel| sweep.points.iter().any(|p| panel.band(sweep, p).is_some());
    match panels.iter().copied().any(has_figures) {
        true => panels.retain(|&panel| has_figures(panel)),
        false => panels.truncate(1),
    }
    let mut canvas = Canvas::new(WIDTH);
    let mut top = canvas.heading(&finding(sweep), &sweep.name);
    top = drawing.bars(&mut canvas, top);
    let pinned = panels
        .iter()
        .position(|&panel| panel == Panel::Runtime)
        .unwrap_or(0);
    for (nth, &panel) in panels.iter().enumerate() {
        let last = nth + 1 == panels.len();
        let height =
            PANEL_HEIGHT + if last { 22.0 } else { 0.0 } + if nth == pinned { 40.0 } else { 0.0 };
        let frame = Rect::new(MARGIN, top, canvas.inner_width(), height);
        let title = if last {
            drawing.ruler.title()
        } else {
            String::new()
        };
        drawing.panel(
            &mut canvas,
            frame,
            &title,
            panel,
            (nth == pinned).then_some(pins),
        );
        top = frame.bottom + 6.0;
    }
    let names = drawing
        .lines
        .iter()
        .zip(SERIES)
        .filter_map(|(line, color)| {
            Some((
                Swatch::Line(Stroke::solid(color, 2.5)),
                drawing.series_name(line)?,
            ))
        });
    let note = match sweep.seeds {
        1 => "",
        _ => {
            "Bands run from the 10th to the 90th percentile; that of the failing runs is a 95% interval."
        }
    };
    finish(canvas, top, sweep, names.collect(), note)
}

fn value_scale(title: &str, panel: Panel, curves: &[Curve]) -> Scale {
    let bands = curves
        .iter()
        .flat_map(|curve| curve.points.iter().filter_map(|point| point.2));
    let (low, high) = bands.fold((f64::INFINITY, 0.0), |(low, high): Xy, band| {
        (low.min(band.p10), high.max(band.p90))
    });
    match panel {
        Panel::Odds => Scale::linear(title, 0.0, 1.04, panel.unit()),
        _ if high == 0.0 => Scale::labelled(title, 0.0, 1.0, vec![(0.0, "none".into())]),
        Panel::Runtime | Panel::Cost if low > 0.0 && high > 25.0 * low => Scale::log(
            &format!("{title}, on a log scale"),
            low / 1.5,
            high * 2.0,
            panel.unit(),
        ),
        // Crossovers are named in the room above the curve.
        Panel::Runtime => Scale::up_to(title, high * 1.15, panel.unit()),
        _ => Scale::up_to(title, high, panel.unit()),
    }
}

impl<'a> Drawing<'a> {
    fn series_name(&self, line: &Line) -> Option<String> {
        let other = self.sweep.axes.get(1 - self.axis)?;
        Some(other.setting(&line.points[0].values[1 - self.axis]))
    }

    /// A bar of outcomes for each line. Returns the height below them.
    fn bars(&self, canvas: &mut Canvas, mut top: f64) -> f64 {
        let frame = Rect::new(MARGIN, top, canvas.inner_width(), PANEL_HEIGHT);
        let plot = Plot::new(
            frame,
            self.ruler.scale(""),
            Scale::labelled("", 0.0, 1.0, Vec::new()),
        );
        for line in &self.lines {
            let name = self.series_name(line).map(|name| format!(" with {name}"));
            let title = BODY.bold().fit(
                &format!("Outcome{}", name.unwrap_or_default()),
                frame.width(),
            );
            canvas.text((MARGIN, top + 9.0), &title, BODY.bold());
            let strip = Strip::new(line, &self.ruler, &plot);
            strip.bar(canvas, top + 22.0, BAR_HEIGHT);
            top += 22.0 + BAR_HEIGHT;
            if self.ruler.axis.is_continuous() {
                strip.values(canvas, top + 10.0);
            }
            top += 19.0;
        }
        top
    }

    fn curve(
        &self,
        line: &Line<'a>,
        stroke: Stroke,
        band: impl Fn(&Point) -> Option<Band>,
    ) -> Curve<'a> {
        let placed = |&point: &&'a Point| {
            Some((
                self.ruler.place(&point.values[self.axis])?,
                point,
                band(point),
            ))
        };
        Curve {
            points: line.points.iter().filter_map(placed).collect(),
            stroke,
            name: None,
        }
    }

    fn curves(&self, panel: Panel) -> Vec<Curve<'a>> {
        let figure = |line, color: Color| {
            self.curve(line, Stroke::solid(color, 2.2), |p| {
                panel.band(self.sweep, p)
            })
        };
        let named = |line, name, stroke, metric| Curve {
            name: Some(name),
            ..self.curve(line, stroke, |point| point.figure(metric))
        };
        match (&self.lines[..], panel) {
            ([line], Panel::Memory) => vec![
                named(
                    line,
                    "container limit",
                    Stroke::dashed(palette::RESIDENT, 1.4),
                    Metric::ContainerLimitBytes,
                ),
                named(
                    line,
                    "heap limit",
                    Stroke::dashed(palette::HEAP, 1.4),
                    Metric::HeapLimitBytes,
                ),
                named(
                    line,
                    "resident",
                    Stroke::solid(palette::RESIDENT, 2.2),
                    Metric::PeakResidentBytes,
                ),
                named(
                    line,
                    "live heap",
                    Stroke::solid(palette::HEAP, 2.2),
                    Metric::PeakLiveHeapBytes,
                ),
            ],
            ([line], _) => vec![figure(line, panel.color())],
            (lines, _) => {
                let limit = |(line, color)| {
                    named(
                        line,
                        "heap limit",
                        Stroke::dashed(color, 1.2),
                        Metric::HeapLimitBytes,
                    )
                };
                let limits = lines
                    .iter()
                    .zip(SERIES)
                    .filter(|_| panel == Panel::Memory)
                    .map(limit);
                let figures = lines
                    .iter()
                    .zip(SERIES)
                    .map(|(line, color)| figure(line, color));
                limits.chain(figures).collect()
            }
        }
    }

    fn panel(
        &self,
        canvas: &mut Canvas,
        frame: Rect,
        x_title: &str,
        panel: Panel,
        pins: Option<&[Pin]>,
    ) {
        let curves = self.curves(panel);
        let single = self.lines.len() == 1;
        let title = match panel {
            Panel::Memory if single => "Peak memory of an executor".to_owned(),
            _ => panel.title(self.sweep),
        };
        let plot = Plot::new(
            frame,
            self.ruler.scale(x_title),
            value_scale(&title, panel, &curves),
        );
        let strip = Strip::new(&self.lines[0], &self.ruler, &plot);
        let crossovers = single && self.ruler.axis.is_continuous();
        if single {
            strip.shade(canvas, plot.area);
        }
        plot.grid(canvas);
        plot.axes(canvas);
        if crossovers {
            strip.rules(canvas, plot.area);
        }
        for curve in &curves {
            match self.ruler.axis.is_continuous() {
                true => self.draw_curve(canvas, &plot, curve),
                false => self.draw_levels(canvas, &plot, curve),
            }
        }
        if let Some(pins) = pins {
            self.annotate(canvas, &plot, panel, pins);
            if crossovers {
                strip.name_crossovers(canvas, plot.area);
            }
        }
        name_curves(canvas, &plot, &curves);
    }

    fn draw_curve(&self, canvas: &mut Canvas, plot: &Plot, curve: &Curve) {
        let color = curve.stroke.color;
        for run in curve.points.split(|point| point.2.is_none()) {
            let path = |pick: fn(Band) -> f64| -> Vec<Xy> {
                run.iter()
                    .filter_map(|&(x, _, band)| Some(plot.at(x, pick(band?))))
                    .collect()
            };
            if self.sweep.seeds > 1 && run.len() > 1 {
                let mut outline = path(|band| band.p10);
                outline.extend(path(|band| band.p90).into_iter().rev());
                canvas.wash(&outline, color, 0.16);
            }
            canvas.curve(&path(|band| band.median), curve.stroke);
        }
        let values = &self.ruler.axis.values;
        for &(x, point, band) in curve.points.iter().filter(|_| !curve.stroke.dashed) {
            let dotted = values.len() <= MOST_DOTS && values.contains(&point.values[self.axis]);
            if let Some(band) = band.filter(|_| dotted) {
                let swatch = if point.marginal {
                    Swatch::Ring(color)
                } else {
                    Swatch::Dot(color)
                };
                canvas.symbol(plot.at(x, band.median), swatch);
            }
        }
    }

    /// Words have nothing between them, so each gets a bar, or a level where curves share a cell.
    fn draw_levels(&self, canvas: &mut Canvas, plot: &Plot, curve: &Curve) {
        let color = curve.stroke.color;
        let half = (plot.area.width() / curve.points.len() as f64 * 0.3).min(60.0);
        for &(x, point, band) in &curve.points {
            let Some(band) = band else { continue };
            let (x_px, y) = plot.at(x, band.median);
            if curve.name.is_none() {
                canvas.fill(
                    Rect::between((x_px - half, y), (x_px + half, plot.area.bottom)),
                    color.tint(0.35),
                );
            }
            canvas.curve(&[(x_px - half, y), (x_px + half, y)], curve.stroke);
            canvas.line(
                &[plot.at(x, band.p10), plot.at(x, band.p90)],
                Stroke::solid(color, 1.5),
            );
            if point.marginal && !curve.stroke.dashed {
                canvas.symbol((x_px, y), Swatch::Ring(color));
            }
        }
    }

    /// On the curve where the values have a figure, else on the base line.
    fn spot(&self, plot: &Plot, panel: Panel, values: &[Value]) -> Option<Xy> {
        let x = self.ruler.place(&values[self.axis])?;
        let points = self.sweep.line(self.axis, values).points;
        let curve = self.curve(
            &Line {
                axis: self.axis,
                points,
            },
            Stroke::solid(INK, 0.0),
            |point| panel.band(self.sweep, point),
        );
        let spot = |&(x, _, band): &(f64, &Point, Option<Band>)| Some(plot.at(x, band?.median));
        let before = curve
            .points
            .iter()
            .rfind(|point| point.0 <= x)
            .and_then(spot);
        let after = curve
            .points
            .iter()
            .find(|point| point.0 >= x)
            .and_then(spot);
        let y = before.zip(after).map_or(plot.area.bottom, |(a, b)| {
            a.1 + (b.1 - a.1) * (plot.x(x) - a.0) / (b.0 - a.0).max(1e-9)
        });
        Some((plot.x(x), y))
    }

    fn annotate(&self, canvas: &mut Canvas, plot: &Plot, panel: Panel, pins: &[Pin]) {
        let placed = pins
            .iter()
            .filter_map(|pin| Some((self.spot(plot, panel, &pin.values)?, pin)));
        draw_pins(canvas, &placed.collect::<Vec<_>>(), plot.area);
        for crossover in &self.sweep.crossovers {
            if let Some(words) = overtaking(self.sweep, crossover)
                && let Some(at) = self.spot(plot, panel, &crossover.after)
            {
                canvas.dot(at, 4.5, INK);
                canvas.label(at, &words, BODY, plot.area);
            }
        }
    }
}

/// Spreads the names along the axis, since the curves often run close together.
fn name_curves(canvas: &mut Canvas, plot: &Plot, curves: &[Curve]) {
    let mut named: Vec<_> = curves
        .iter()
        .filter_map(|curve| Some((curve.name?, curve)))
        .collect();
    named.dedup_by_key(|(name, _)| *name);
    for (nth, (name, curve)) in named.into_iter().enumerate() {
        let wanted = plot.area.left + plot.area.width() * (0.2 + 0.2 * nth as f64);
        let spots = curve
            .points
            .iter()
            .filter_map(|&(x, _, band)| Some(plot.at(x, band?.median)));
        if let Some(at) = spots.min_by(|a, b| (a.0 - wanted).abs().total_cmp(&(b.0 - wanted).abs()))
        {
            canvas.label(at, name, SMALL.colored(curve.stroke.color), plot.area);
        }
    }
}

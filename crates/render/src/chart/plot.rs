//! A rectangle of a canvas with two axes.

use super::canvas::{Canvas, Stroke};
use super::geometry::{Rect, Xy};
use super::palette::{GRID, MUTED};
use super::scale::Scale;
use super::text::{self, SMALL};

const TICK_GAP: f64 = 8.0;
const WIDEST_TICK: f64 = 170.0;

pub struct Plot {
    /// Where the data goes.
    pub area: Rect,
    frame: Rect,
    x: Scale,
    y: Scale,
}

impl Plot {
    /// Fits the data area and all its text inside `frame`. The y title stands above the area, and
    /// an empty title takes no room. Draws nothing: paint any background, then call `axes`.
    pub fn new(frame: Rect, x: Scale, y: Scale) -> Self {
        let widths = y.ticks.iter().map(|(_, text)| SMALL.width(text));
        // The least gutter is wide enough for any number, so stacked plots line up.
        let gutter = widths.fold(62.0, f64::max).min(WIDEST_TICK) + TICK_GAP;
        let area = Rect {
            left: frame.left + gutter,
            top: frame.top + if y.title.is_empty() { 8.0 } else { 28.0 },
            right: frame.right,
            bottom: frame.bottom - if x.title.is_empty() { 24.0 } else { 46.0 },
        };
        Self { area, frame, x, y }
    }

    pub fn x(&self, value: f64) -> f64 {
        self.area.left + self.x.share(value) * self.area.width()
    }

    pub fn y(&self, value: f64) -> f64 {
        self.area.bottom - self.y.share(value) * self.area.height()
    }

    /// Values beyond an axis are held at its end.
    pub fn at(&self, x: f64, y: f64) -> Xy {
        (self.x(x), self.y(y))
    }

    /// A faint line across the area at each y tick.
    pub fn grid(&self, canvas: &mut Canvas) {
        for &(value, _) in &self.y.ticks {
            canvas.line(&self.level(value), Stroke::solid(GRID, 1.0));
        }
    }

    /// The ends of a line across the area.
    pub fn level(&self, value: f64) -> [Xy; 2] {
        [self.area.left, self.area.right].map(|x| (x, self.y(value)))
    }

    /// The base line, the ticks and both titles.
    pub fn axes(&self, canvas: &mut Canvas) {
        let (area, frame) = (self.area, self.frame);
        let rule = Stroke::solid(MUTED, 1.0);
        canvas.line(&[(area.left, area.bottom), (area.right, area.bottom)], rule);
        let heading = text::BODY.bold();
        let title = heading.fit(&self.y.title, frame.width());
        canvas.text((frame.left, frame.top + 9.0), &title, heading);
        let title = text::BODY.fit(&self.x.title, area.width());
        let below = (area.center().0, frame.bottom - 9.0);
        canvas.text(below, &title, text::BODY.centered());
        for (value, label) in &self.y.ticks {
            let at = (area.left - TICK_GAP, self.y(*value));
            canvas.text_if_free(at, &SMALL.fit(label, WIDEST_TICK), SMALL.right());
        }
        self.x_ticks(canvas, rule);
    }

    fn x_ticks(&self, canvas: &mut Canvas, rule: Stroke) {
        let (area, style) = (self.area, SMALL.centered());
        let room = (area.width() / self.x.ticks.len() as f64 - 10.0).max(64.0);
        // Numbers are all given the room of the widest, so that they thin out evenly.
        let widths = self.x.ticks.iter().map(|(_, label)| style.width(label));
        let least_width = widths.fold(0.0, f64::max).min(30.0);
        for (value, label) in &self.x.ticks {
            let (x, label) = (self.x(*value), style.fit(label, room));
            let inside = x.min(self.frame.right + 12.0 - style.width(&label) / 2.0);
            let at = (inside, area.bottom + 15.0);
            let spaced = Rect::around(at, style.width(&label).max(least_width) + 8.0, style.size * 1.1);
            if canvas.is_free(spaced) {
                canvas.text(at, &label, style);
                canvas.reserve(spaced);
                canvas.line(&[(x, area.bottom), (x, area.bottom + 4.0)], rule);
            }
        }
    }
}

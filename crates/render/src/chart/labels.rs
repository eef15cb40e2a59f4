//! Curves, and labels that find their own free place beside what they name.

use super::canvas::{Canvas, Stroke};
use super::geometry::{Rect, Xy, along, distance};
use super::palette::PAPER;
use super::text::TextStyle;

/// How many pixels further from its subject a label would rather go than cover a curve.
const COVER_PENALTY: f64 = 45.0;

impl Canvas {
    /// A line that labels keep clear of where they can.
    pub fn curve(&mut self, points: &[Xy], stroke: Stroke) {
        for pair in points.windows(2) {
            let steps = (distance(pair[0], pair[1]) / 6.0).ceil().clamp(1.0, 400.0);
            let samples = (0..=steps as u32).map(|i| along(pair[0], pair[1], f64::from(i) / steps));
            self.avoided.extend(samples);
        }
        self.line(points, stroke);
    }

    /// Whether the area holds no text, mark or curve.
    pub fn is_clear(&self, rect: Rect) -> bool {
        self.is_free(rect) && !self.avoided.iter().any(|&p| rect.nearest(p) == p)
    }

    /// Keeps labels off a small symbol where they can.
    pub fn avoid(&mut self, rect: Rect) {
        self.avoided.extend(rect.corners());
    }

    /// Keeps labels off this area.
    pub fn reserve(&mut self, rect: Rect) {
        self.taken.push(rect);
    }

    /// Writes the text on a paper patch at the nearest free place `within` the area, with a
    /// leader line if that is far. Says whether there was such a place.
    pub fn label(&mut self, subject: Xy, text: &str, style: TextStyle, within: Rect) -> bool {
        let text = style.fit(text, (within.width() - 16.0).min(340.0));
        let size = (style.width(&text) + 10.0, style.size + 7.0);
        let Some(patch) = self.free_place(subject, size, within) else {
            return false;
        };
        let edge = patch.nearest(subject);
        let length = distance(subject, edge);
        if length > 17.0 {
            let start = along(subject, edge, 6.0 / length);
            self.curve(&[start, edge], Stroke::solid(style.color, 0.8));
        }
        self.wash(&patch.corners(), PAPER, 0.9);
        self.text(patch.center(), &text, style.centered());
        self.reserve(patch);
        true
    }

    fn free_place(&self, subject: Xy, (width, height): Xy, within: Rect) -> Option<Rect> {
        const SIDES: [Xy; 8] =
            [(1.0, -1.0), (1.0, 0.0), (0.0, -1.0), (-1.0, -1.0), (-1.0, 0.0), (1.0, 1.0), (0.0, 1.0), (-1.0, 1.0)];
        let centers = Rect::around(
            within.center(),
            (within.width() - width - 4.0).max(0.0),
            (within.height() - height - 4.0).max(0.0),
        );
        let cost = |gap: f64, patch: Rect| {
            let covers = self.avoided.iter().any(|&p| patch.nearest(p) == p);
            gap + if covers { COVER_PENALTY } else { 0.0 }
        };
        [5.0, 11.0, 20.0, 32.0, 48.0, 70.0, 96.0, 130.0]
            .into_iter()
            .flat_map(|gap| SIDES.map(|side| (gap, side)))
            .map(|(gap, (dx, dy))| {
                let x = subject.0 + dx * (gap + width / 2.0);
                let y = subject.1 + dy * (gap + height / 2.0);
                (gap, Rect::around(centers.nearest((x, y)), width, height))
            })
            .filter(|&(_, patch)| patch.nearest(subject) != subject)
            .filter(|&(_, patch)| within.contains(patch) && self.is_free(patch.grown(1.0)))
            .map(|(gap, patch)| (cost(gap, patch), patch))
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .map(|(_, patch)| patch)
    }
}

//! Places on a canvas, in pixels from its top left corner.

pub type Xy = (f64, f64);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rect {
    pub left: f64,
    pub top: f64,
    pub right: f64,
    pub bottom: f64,
}

impl Rect {
    pub fn new(left: f64, top: f64, width: f64, height: f64) -> Self {
        Self::between((left, top), (left + width, top + height))
    }

    /// From any two opposite corners.
    pub fn between(a: Xy, b: Xy) -> Self {
        Self { left: a.0.min(b.0), top: a.1.min(b.1), right: a.0.max(b.0), bottom: a.1.max(b.1) }
    }

    pub fn around((x, y): Xy, width: f64, height: f64) -> Self {
        Self::new(x - width / 2.0, y - height / 2.0, width, height)
    }

    pub fn width(self) -> f64 {
        self.right - self.left
    }

    pub fn height(self) -> f64 {
        self.bottom - self.top
    }

    pub fn center(self) -> Xy {
        (self.left.midpoint(self.right), self.top.midpoint(self.bottom))
    }

    /// Clockwise from the top left.
    pub fn corners(self) -> [Xy; 4] {
        [(self.left, self.top), (self.right, self.top), (self.right, self.bottom), (self.left, self.bottom)]
    }

    pub fn grown(self, by: f64) -> Self {
        Self::around(self.center(), self.width() + 2.0 * by, self.height() + 2.0 * by)
    }

    pub fn overlaps(self, other: Rect) -> bool {
        self.left < other.right && other.left < self.right && self.top < other.bottom && other.top < self.bottom
    }

    pub fn contains(self, other: Rect) -> bool {
        self.nearest((other.left, other.top)) == (other.left, other.top)
            && self.nearest((other.right, other.bottom)) == (other.right, other.bottom)
    }

    /// The place in the rectangle that is nearest to the given one.
    pub fn nearest(self, (x, y): Xy) -> Xy {
        (x.max(self.left).min(self.right), y.max(self.top).min(self.bottom))
    }
}

/// The place `share` of the way from `a` to `b`.
pub fn along(a: Xy, b: Xy, share: f64) -> Xy {
    (a.0 + (b.0 - a.0) * share, a.1 + (b.1 - a.1) * share)
}

pub fn distance(a: Xy, b: Xy) -> f64 {
    (b.0 - a.0).hypot(b.1 - a.1)
}

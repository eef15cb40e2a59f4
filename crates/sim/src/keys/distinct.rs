//! How many distinct keys a share of the rows holds, tabulated once for all of a stage's tasks.

use super::{KeySet, total};

/// Shares step down by the square root of two, to about one row in a trillion.
const POINTS: usize = 81;

#[derive(Clone, Debug)]
pub struct DistinctCurve {
    /// Shares with their distinct keys, both ascending from zero.
    points: Vec<(f64, f64)>,
}

impl DistinctCurve {
    pub fn new(keys: &KeySet) -> Self {
        let one_row = 1.0 / keys.rows().max(1.0);
        let shares = std::iter::successors(Some(1.0), |&share| {
            (share > one_row).then_some(share * std::f64::consts::FRAC_1_SQRT_2)
        });
        let distinct = |share| total(keys.classes.iter().map(|class| class.keys() * class.seen_in(share)));
        let mut points: Vec<(f64, f64)> = shares.take(POINTS).map(|share| (share, distinct(share))).collect();
        points.push((0.0, 0.0));
        points.reverse();
        Self { points }
    }

    pub fn keys_in(&self, share: f64) -> f64 {
        self.interpolate(share, |point| point).unwrap_or(self.points[self.points.len() - 1].1)
    }

    /// The least share that holds this many keys; infinite if there are not so many.
    pub fn share_with(&self, keys: f64) -> f64 {
        self.interpolate(keys, |(share, keys)| (keys, share)).unwrap_or(f64::INFINITY)
    }

    fn interpolate(&self, x: f64, axes: impl Fn((f64, f64)) -> (f64, f64)) -> Option<f64> {
        let above = self.points.partition_point(|&point| axes(point).0 < x);
        let (x1, y1) = axes(*self.points.get(above)?);
        Some(match above.checked_sub(1).map(|below| axes(self.points[below])) {
            Some((x0, y0)) => y0 + (y1 - y0) * (x - x0) / (x1 - x0),
            None => y1,
        })
    }
}

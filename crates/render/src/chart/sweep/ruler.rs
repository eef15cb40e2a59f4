//! Where a sweep's values lie along a plot's axis.

use crate::chart::Scale;
use crate::sweep::{Axis, Value};

/// Room beyond the first and last value, so that their symbols are whole.
const END_SHARE: f64 = 0.035;

pub struct Ruler<'a> {
    pub axis: &'a Axis,
    /// Each value has an equal cell, in place of its true distance from the others.
    cells: bool,
}

/// The widest gap between neighbours as a share of the whole range.
fn widest_gap(numbers: &[f64], warp: fn(f64) -> f64) -> f64 {
    let gaps = numbers.windows(2).map(|pair| warp(pair[1]) - warp(pair[0]));
    gaps.clone().fold(0.0, f64::max) / gaps.sum::<f64>()
}

impl<'a> Ruler<'a> {
    pub fn new(axis: &'a Axis) -> Self {
        Self { axis, cells: !axis.is_continuous() }
    }

    pub fn cells(axis: &'a Axis) -> Self {
        Self { axis, cells: true }
    }

    /// `None` for a value that is off the axis.
    pub fn place(&self, value: &Value) -> Option<f64> {
        let values = &self.axis.values;
        if self.cells {
            return values.iter().position(|v| v.same(value)).map(|nth| nth as f64);
        }
        let ends = values.first()?.number?..=values.last()?.number?;
        value.number.filter(|number| ends.contains(number))
    }

    /// The key, with what people call it if that differs.
    pub fn title(&self) -> String {
        let (name, key) = (self.axis.name(), &self.axis.key);
        match key.ends_with(name) && name.contains('.') || key == name {
            true => key.clone(),
            false => format!("{name} ({key})"),
        }
    }

    pub fn scale(&self, title: &str) -> Scale {
        let values = &self.axis.values;
        let places: Vec<f64> = match self.cells {
            true => (0..values.len()).map(|nth| nth as f64).collect(),
            false => values.iter().filter_map(|value| value.number).collect(),
        };
        let labels = values.iter().map(|value| self.axis.label(value));
        let ticks = places.iter().copied().zip(labels).collect();
        let (low, high) = (places[0], places[places.len() - 1]);
        if self.cells {
            Scale::labelled(title, low - 0.5, high + 0.5, ticks)
        } else if low > 0.0 && widest_gap(&places, f64::ln) < 0.8 * widest_gap(&places, |x| x) {
            let room = (high / low).powf(END_SHARE);
            Scale::labelled(title, low / room, high * room, ticks).logarithmic()
        } else {
            let room = (high - low) * END_SHARE;
            Scale::labelled(title, low - room, high + room, ticks)
        }
    }
}

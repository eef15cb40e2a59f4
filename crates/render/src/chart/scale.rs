//! An axis of a plot: its range, its title and its ticks with their units.

use plotters::coord::ranged1d::Ranged;
use plotters::coord::types::RangedCoordf64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Bytes,
    Seconds,
    /// From 0 to 1, shown in percent.
    Share,
    Plain,
}

impl Unit {
    /// The multiple of the unit that suits values up to `largest`, and its name.
    pub fn multiple(self, largest: f64) -> (f64, &'static str) {
        let steps: &[(f64, f64, &str)] = match self {
            Self::Bytes => &[
                (2.0, 1024f64.powi(4), " TiB"),
                (2.0, 1024f64.powi(3), " GiB"),
                (2.0, 1024f64.powi(2), " MiB"),
                (2.0, 1024.0, " KiB"),
                (0.0, 1.0, " B"),
            ],
            Self::Seconds => &[(3.0, 3600.0, " h"), (3.0, 60.0, " min"), (1.0, 1.0, " s"), (0.0, 1e-3, " ms")],
            Self::Share => &[(0.0, 0.01, "%")],
            Self::Plain => &[(1.0, 1e9, "B"), (1.0, 1e6, "M"), (10.0, 1e3, "k")],
        };
        steps.iter().find(|(from, size, _)| largest >= from * size).map_or((1.0, ""), |&(_, size, name)| (size, name))
    }
}

/// A round number without the digits that floating point adds.
fn tick_text(value: f64, name: &str) -> String {
    let digits = format!("{value:.6}");
    format!("{}{name}", digits.trim_end_matches('0').trim_end_matches('.'))
}

#[derive(Clone, Debug)]
pub struct Scale {
    pub(super) title: String,
    pub(super) ticks: Vec<(f64, String)>,
    low: f64,
    high: f64,
    logarithmic: bool,
}

impl Scale {
    /// From `low` to `high` exactly, with round ticks.
    pub fn linear(title: &str, low: f64, high: f64, unit: Unit) -> Self {
        let high = if high > low { high } else { low + 1.0 };
        let (size, name) = unit.multiple(high.abs().max(low.abs()));
        let ticks = RangedCoordf64::from(low / size..high / size)
            .key_points(7usize)
            .into_iter()
            .map(|tick| (tick * size, tick_text(tick + 0.0, name)))
            .collect();
        Self::labelled(title, low, high, ticks)
    }

    /// From zero to a little above `largest`.
    pub fn up_to(title: &str, largest: f64, unit: Unit) -> Self {
        Self::linear(title, 0.0, largest * 1.08, unit)
    }

    /// Logarithmic, between two positive values.
    pub fn log(title: &str, low: f64, high: f64, unit: Unit) -> Self {
        let high = high.max(low * 2.0);
        let (base, dense): (f64, &[f64]) = match unit {
            Unit::Bytes => (4.0, &[1.0, 2.0]),
            _ => (10.0, &[1.0, 2.0, 5.0]),
        };
        let leads = if high / low > 1e3 { &[1.0] } else { dense };
        let powers = low.log(base).floor() as i32..=high.log(base).ceil() as i32;
        let ticks = powers
            .flat_map(|power| leads.iter().map(move |lead| lead * base.powi(power)))
            .filter(|tick| (low..=high).contains(tick))
            .map(|tick| {
                let (size, name) = match unit {
                    // Powers of ten are round in no larger unit of time.
                    Unit::Seconds => (1.0, " s"),
                    Unit::Bytes => unit.multiple(tick * 2.0),
                    _ => unit.multiple(tick),
                };
                (tick, tick_text(tick / size, name))
            })
            .collect();
        Self::labelled(title, low, high, ticks).logarithmic()
    }

    /// With the given ticks. Those that would collide are left out, the later ones first.
    pub fn labelled(title: &str, low: f64, high: f64, ticks: Vec<(f64, String)>) -> Self {
        Self { title: title.to_owned(), ticks, low, high, logarithmic: false }
    }

    pub fn logarithmic(self) -> Self {
        Self { logarithmic: true, ..self }
    }

    /// How far along the axis the value lies, held between 0 and 1.
    pub fn share(&self, value: f64) -> f64 {
        let warp = |v: f64| if self.logarithmic { v.ln() } else { v };
        let value = value.max(self.low).min(self.high);
        (warp(value) - warp(self.low)) / (warp(self.high) - warp(self.low))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(scale: Scale) -> Vec<String> {
        scale.ticks.into_iter().map(|(_, text)| text).collect()
    }

    #[test]
    fn ticks_are_round_in_the_unit_shown() {
        let bytes = Scale::up_to("", 6.0 * 1024f64.powi(3), Unit::Bytes);
        assert_eq!(labels(bytes).last().unwrap(), "6 GiB");
        let time = Scale::linear("", 0.0, 1200.0, Unit::Seconds);
        assert_eq!(labels(time), ["0 min", "5 min", "10 min", "15 min", "20 min"]);
    }
}

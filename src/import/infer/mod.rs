//! From a shuffle's measurements to rows and keys that would give them.

mod distinct;
mod keys;
mod loads;
mod width;

pub use distinct::{Combining, combined_keys, join_keys};
pub use keys::{HotKey, KeyFit, UNCOUNTED, value_landing_in};
pub use loads::{Loads, largest_read_bytes};
pub use width::{Layout, RowShape};

/// How a value of the scenario is known.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mark {
    Measured,
    /// Worked out from measurements, in the way that the text says.
    Inferred(&'static str),
    /// Not in the log. The texts say why it is needed, and how to measure it.
    Assumed(&'static str, &'static str),
    /// Not in the log, and of little consequence.
    Filler,
}

fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    // The lower middle, since outliers here are always large.
    values.get(values.len().checked_sub(1)? / 2).copied()
}

/// Where `rising` reaches `goal` between two positive bounds, or the nearer bound.
fn solve(goal: f64, (mut low, mut high): (f64, f64), rising: impl Fn(f64) -> f64) -> f64 {
    for _ in 0..40 {
        let middle = (low * high).sqrt();
        if rising(middle) < goal { low = middle } else { high = middle }
    }
    high
}

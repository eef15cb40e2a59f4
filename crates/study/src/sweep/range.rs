//! Ranges of values: `4g..32g:4g` in equal steps, `1..64:x2` by a factor, `0.1..0.9` in eight.

use super::number::{grain, significant};
use super::plan::MAX_POINTS;
use crate::scenario::Dimension;

pub enum Stride {
    Even,
    Add(f64),
    Times(f64),
}

/// The numbers from `first` to `last`, both included, or what is wrong with the range.
pub fn expand(dimension: Dimension, first: f64, last: f64, step: Stride) -> Result<Vec<f64>, String> {
    if last < first {
        return Err("it ends below its start; write the smaller value first".into());
    }
    let (steps, nth): (f64, Box<dyn Fn(f64) -> f64>) = match step {
        Stride::Even if dimension == Dimension::Whole && last - first <= 16.0 => {
            (last - first, Box::new(move |i| first + i))
        }
        Stride::Even => (8.0, Box::new(move |i| first + (last - first) * i / 8.0)),
        Stride::Add(step) if step > 0.0 && step.is_finite() => {
            ((last - first) / step, Box::new(move |i| first + step * i))
        }
        Stride::Add(_) => return Err("its step must be above zero".into()),
        Stride::Times(factor) if factor > 1.0 && factor.is_finite() && first > 0.0 => {
            ((last / first).log(factor), Box::new(move |i| first * factor.powf(i)))
        }
        Stride::Times(_) => return Err("a factor must be above 1, and the start above zero".into()),
    };
    if steps >= MAX_POINTS as f64 {
        return Err(format!(
            "it has more values than the {MAX_POINTS} points that a sweep may have; take larger steps"
        ));
    }
    let rounded = |number: f64| {
        let grain = grain(dimension, number);
        significant((number / grain).round() * grain, 15)
    };
    // The tolerance keeps 0.1..0.3:0.1 from gaining a value just short of its end.
    let before_last = (steps - 1e-6).ceil().max(1.0) as u32;
    let inner = (1..before_last).map(|i| rounded(nth(f64::from(i))));
    Ok([first].into_iter().chain(inner).chain([last]).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_include_both_ends() {
        let real = expand(Dimension::Real, 0.1, 0.3, Stride::Add(0.1));
        assert_eq!(real.unwrap(), [0.1, 0.2, 0.3]);
        let doubling = expand(Dimension::Whole, 1.0, 10.0, Stride::Times(2.0));
        assert_eq!(doubling.unwrap(), [1.0, 2.0, 4.0, 8.0, 10.0]);
        let few = expand(Dimension::Whole, 1.0, 4.0, Stride::Even);
        assert_eq!(few.unwrap(), [1.0, 2.0, 3.0, 4.0]);
    }

    #[test]
    fn endless_ranges_are_refused() {
        for step in [Stride::Add(0.0), Stride::Add(f64::NAN), Stride::Add(1e-9), Stride::Times(1.0)] {
            assert!(expand(Dimension::Real, 1.0, 2.0, step).is_err());
        }
        assert!(expand(Dimension::Real, 0.0, 2.0, Stride::Times(2.0)).is_err());
    }
}

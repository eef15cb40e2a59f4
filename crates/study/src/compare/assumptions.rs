//! Which assumed inputs would change the verdict if they were wrong.

use crate::assessment::{size, until_first_failure};
use crate::scenario::{Dimension, Scenario, Unknown, UnknownInput};
use crate::sweep::{significant, to_label, to_text};
use crate::units::{KIB, MIB};
use rayon::prelude::*;
use serde::Serialize;

/// Each way, from far to near.
const FACTORS: [[f64; 4]; 2] = [[2.0, 1.5, 1.25, 1.1], [0.5, 0.67, 0.8, 0.9]];
const MOST_VARIED: usize = 16;

#[derive(Clone, Debug, Serialize)]
pub struct Sensitivity {
    pub key: String,
    pub value: Option<String>,
    pub why: String,
    pub measure: Option<String>,
    /// That, or else the usual way to measure such an input.
    #[serde(skip)]
    #[doc(hidden)]
    pub how_to_measure: String,
    /// The furthest values that were tried. Empty if the input is no number.
    pub tried: Vec<String>,
    /// The nearest value tried at which the job starts or stops failing, on each side.
    pub flips_before: Option<Flip>,
    pub flips_after: Option<Flip>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Flip {
    pub value: String,
    pub factor: f64,
    pub fails: bool,
}

impl Flip {
    fn distance(&self) -> f64 {
        self.factor.ln().abs()
    }
}

/// Those that most need measuring come first. With no change, the job counts as `after`.
pub fn sensitivities(before: Option<&Scenario>, after: &Scenario, seed: u64) -> Vec<Sensitivity> {
    let (before, after) = (before.map(size::quick), &size::quick(after));
    let before = before.as_ref();
    let assumed =
        Vec::from_iter(size::unknowns_in_reach(after).filter(|it| !matches!(it.input, UnknownInput::Variant(_))));
    if assumed.is_empty() {
        return Vec::new();
    }
    let (before_fails, after_fails) = rayon::join(|| before.is_some_and(|s| fails(s, seed)), || fails(after, seed));
    let study = |(index, assumption): (usize, &Unknown)| {
        let key = &after.key_of(&assumption.input);
        let varied = index < MOST_VARIED;
        // A value that the change replaces is assumed only before it.
        let replaced = before.filter(|before| before.value(key) != after.value(key));
        let assumed_in = replaced.unwrap_or(after);
        let flip = |scenario, fails| varied.then(|| nearest_flip(scenario, (assumption, key), seed, fails)).flatten();
        let furthest = |way: &[f64; 4]| way.iter().find_map(|&f| scaled(assumed_in, (assumption, key), f));
        Sensitivity {
            key: key.clone(),
            value: assumed_in.value(key),
            why: assumption.why.clone(),
            measure: assumption.measure.clone(),
            how_to_measure: assumption.how_to_measure().into(),
            tried: FACTORS.iter().rev().filter(|_| varied).filter_map(furthest).map(|(text, _)| text).collect(),
            flips_before: before.and_then(|before| flip(before, before_fails)),
            flips_after: replaced.is_none().then(|| flip(after, after_fails)).flatten(),
        }
    };
    let mut all: Vec<Sensitivity> = assumed.into_par_iter().enumerate().map(study).collect();
    let distance = |flip: &Option<Flip>| flip.as_ref().map_or(f64::INFINITY, Flip::distance);
    all.sort_by(|a, b| {
        let by = |side: fn(&Sensitivity) -> &Option<Flip>| distance(side(a)).total_cmp(&distance(side(b)));
        by(|s| &s.flips_after).then(by(|s| &s.flips_before))
    });
    all
}

fn fails(scenario: &Scenario, seed: u64) -> bool {
    !until_first_failure(scenario, seed).is_ok_and(|run| run.failure.is_none() && run.retried.is_empty())
}

fn nearest_flip(scenario: &Scenario, (input, key): (&Unknown, &str), seed: u64, fails_now: bool) -> Option<Flip> {
    let along = |way: &[f64; 4]| {
        let values = way.iter().filter_map(|&factor| Some((factor, scaled(scenario, (input, key), factor)?)));
        let (factor, (value, changed)) = values.take_while(|(_, (_, s))| fails(s, seed) != fails_now).last()?;
        let factor = if input.is_bounded() { ratio(scenario, &changed, key).unwrap_or(factor) } else { factor };
        Some(Flip { value, factor, fails: !fails_now })
    };
    FACTORS.iter().filter_map(along).min_by(|a, b| a.distance().total_cmp(&b.distance()))
}

/// The value times `factor`, if that is another value and the scenario takes it. In a range, 2 and
/// a half stand for its ends.
fn scaled(scenario: &Scenario, (input, key): (&Unknown, &str), factor: f64) -> Option<(String, Scenario)> {
    let (dimension, now) = scenario.quantity(key)?;
    let wanted = match if factor > 1.0 { input.high } else { input.low } {
        Some(end) => now + (end - now) * factor.log2().abs(),
        None => now * factor,
    };
    let units = [MIB, KIB].map(|unit| unit as f64).into_iter();
    let mut units = units.filter(|unit| dimension == Dimension::Bytes && wanted >= 16.0 * unit);
    let unit = units.next().unwrap_or(1.0);
    let number = if unit > 1.0 { significant(wanted / unit, 3).round() * unit } else { significant(wanted, 3) };
    if input.is_bounded() && wanted == now {
        return None;
    }
    let changed = scenario.with(&[(key, to_text(dimension, number))]).ok()?;
    let (_, taken) = changed.quantity(key).filter(|(_, taken)| *taken != now)?;
    Some((to_label(dimension, taken), changed))
}

fn ratio(before: &Scenario, after: &Scenario, key: &str) -> Option<f64> {
    Some(after.quantity(key)?.1 / before.quantity(key)?.1).filter(|ratio| ratio.is_normal())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::*;

    const UNBOUNDED: &str = "[[assumed]]\nkey = 'step.1.task_heap'\n";

    fn scaled_by<const N: usize>(job: &Scenario, factors: [f64; N]) -> [Option<f64>; N] {
        let key = "step.1.task_heap";
        factors.map(|it| Some(scaled(job, (&job.study.unknowns[0], key), it)?.1.quantity(key)?.1 / MIB as f64))
    }

    #[test]
    fn a_value_is_scaled_towards_the_ends_of_its_range_or_else_by_the_factor() {
        let job = holding("400m", &task_heap_between("300m", "1000m"));
        assert_eq!(scaled_by(&job, [2.0, 2f64.sqrt(), 0.5]), [1000.0, 700.0, 300.0].map(Some));
        assert_eq!(scaled_by(&holding("400m", UNBOUNDED), [2.0, 1.1, 0.5]), [800.0, 440.0, 200.0].map(Some));
    }

    #[test]
    fn a_value_at_the_end_of_its_range_is_not_moved_by_rounding() {
        let job = holding("1234m", &task_heap_between("1234m", "2000m"));
        assert_eq!(scaled_by(&job, [0.5, 2.0]), [None, Some(2000.0)]);
    }

    fn flips(found: &Sensitivity) -> [Option<(f64, bool)>; 2] {
        [&found.flips_before, &found.flips_after].map(|flip| flip.as_ref().map(|it| (it.factor, it.fails)))
    }

    #[test]
    fn the_nearest_value_that_turns_the_outcome_is_found_on_each_side_of_a_change() {
        let (before, after) = (holding("1100m", UNBOUNDED), holding("700m", UNBOUNDED));
        assert_eq!(flips(&sensitivities(None, &after, 0)[0]), [None, Some((1.5, true))]);
        assert_eq!(flips(&sensitivities(None, &holding("100m", UNBOUNDED), 0)[0]), [None, None]);
        // The change replaces the value, so nothing after it rests on the guess.
        assert_eq!(flips(&sensitivities(Some(&before), &after, 0)[0]), [Some((0.8, false)), None]);
    }

    #[test]
    fn in_a_range_a_flip_gives_its_true_ratio() {
        let job = holding("100m", &task_heap_between("100m", "1100m"));
        assert_eq!(flips(&sensitivities(None, &job, 0)[0]), [None, Some((11.0, true))]);
    }
}

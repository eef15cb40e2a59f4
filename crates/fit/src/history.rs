//! What several runs of one job say together: how its data grows, and how much a day differs.

use crate::baseline::MatchedSteps;
use crate::draft::{Draft, Provenance};
use crate::job::FittedJob;
use crate::place::{InputPlace, figure};
use crate::scenario::{DayRange, Input, Section, Splits};
use std::collections::{BTreeMap, HashSet};

const MONTH_MS: f64 = 30.44 * 86_400_000.0;
/// Over fewer days, or from two runs closer than a month, a slope is the noise between days.
const LEAST_TREND_MONTHS: f64 = 0.2;
/// A smaller difference is not worth a line.
const LEAST_CHANGE: f64 = 0.02;
/// All that a scenario can hold beside the size of the data.
const MOST_VARYING_KEYS: usize = crate::limits::CHANGES - 1;
const MOST_NAMED_KEYS: usize = 8;

/// An earlier run, against the latest.
pub struct Night {
    /// Negative.
    months: f64,
    /// For each source that both runs measured, its size then over its size now.
    sources: BTreeMap<usize, f64>,
    /// For each step, the share of its hottest key then.
    hot: BTreeMap<usize, f64>,
}

impl Night {
    pub fn of(latest: &FittedJob, then: &FittedJob, twins: &MatchedSteps, earlier_ms: i64) -> Self {
        let ratio = |(own, theirs): (usize, usize)| {
            let (now, before) = (&latest.sources[own], &then.sources[theirs]);
            let is_counted =
                !latest.unmeasured.contains(&Input::Source(own)) && !then.unmeasured.contains(&Input::Source(theirs));
            let ratio = match (now.splits, before.splits) {
                _ if is_counted => before.rows as f64 / now.rows as f64,
                (Splits::Files { bytes, .. }, Splits::Files { bytes: earlier, .. }) if before.stage.is_some() => {
                    earlier as f64 / bytes as f64
                }
                _ => return None,
            };
            (now.rows > 1 && ratio.is_normal()).then_some((own, ratio))
        };
        let unseen = then.steps_with_unseen_keys();
        let hot_share = |step: usize| {
            let keys = then.steps[step].key.as_ref()?.keys.as_ref().filter(|_| !unseen.contains(&step))?;
            Some(keys.hot.first().copied().unwrap_or(0.0))
        };
        Self {
            months: -(earlier_ms as f64) / MONTH_MS,
            sources: twins.sources().filter_map(ratio).collect(),
            hot: twins.steps().filter_map(|(own, theirs)| Some((own, hot_share(theirs)?))).collect(),
        }
    }

    /// The factor of `[growth]` that gives its data.
    pub fn size(&self, draft: &Draft) -> f64 {
        let fixed = HashSet::<&String>::from_iter(&draft.setup.growth.fixed);
        let growing = self.sources.iter().filter(|(source, _)| !fixed.contains(&draft.job.sources[**source].name));
        let weighted = growing.map(|(&source, &ratio)| (draft.job.sources[source].rows as f64, ratio));
        let (then, now) = weighted.fold((0.0, 0.0), |sums, (rows, ratio)| (sums.0 + rows * ratio, sums.1 + rows));
        if now > 0.0 { (then / now).clamp(0.001, 1000.0) } else { 1.0 }
    }

    /// Gives the job the hot keys of that night, where they were hotter.
    pub fn heat(&self, draft: &mut Draft) {
        for (&step, &share) in &self.hot {
            if draft.get(InputPlace::HotShare(step)).is_some_and(|now| share > now) {
                draft.put(InputPlace::HotShare(step), share.min(draft.most_hot_share(step)));
            }
        }
    }
}

/// The slope of the least-squares line, if the runs lie far enough apart.
fn slope(points: &[(f64, f64)]) -> Option<f64> {
    let (count, span) = (points.len() as f64, points.iter().map(|point| -point.0).fold(0.0, f64::max));
    let (x, y) = points.iter().fold((0.0, 0.0), |means, point| (means.0 + point.0 / count, means.1 + point.1 / count));
    let sum = |of: &dyn Fn(&(f64, f64)) -> f64| points.iter().map(of).sum::<f64>();
    let least_months = if points.len() > 2 { LEAST_TREND_MONTHS } else { 1.0 };
    (span >= least_months).then(|| sum(&|p| (p.0 - x) * (p.1 - y)) / sum(&|p| (p.0 - x).powi(2)))
}

/// Writes `[growth]` and `[days]`, and says what they hold.
pub fn describe(draft: &mut Draft, nights: &[Night], notes: &mut Vec<String>) {
    let ratios = |source: usize| nights.iter().filter_map(move |night| night.sources.get(&source));
    let varies = |source: usize| ratios(source).any(|ratio| (ratio - 1.0).abs() > 1e-3);
    let sources = || draft.job.sources.iter().enumerate();
    if sources().any(|(index, _)| varies(index)) {
        let fixed = sources().filter(|&(index, _)| ratios(index).count() > 0 && !varies(index));
        let fixed = fixed.map(|(_, source)| source.name.clone()).collect();
        draft.marked(Section::Growth, "fixed", Provenance::Inferred("of one size in every run")).growth.fixed = fixed;
    }
    let points: Vec<(f64, f64)> =
        nights.iter().map(|night| (night.months, night.size(draft).ln())).chain([(0.0, 0.0)]).collect();
    let slope = slope(&points).unwrap_or(0.0);
    if slope.exp_m1() > LEAST_CHANGE / 10.0 {
        let monthly = slope.exp_m1().min(10.0);
        let why = Provenance::Inferred("from the runs' sizes and dates");
        draft.marked(Section::Growth, "monthly", why).growth.monthly = Some(monthly);
        notes.push(format!(
            "The data grows by {:.1}% a month. `shufflesim sweep --growth` says when that breaks the job.",
            100.0 * monthly
        ));
    }
    let day = |key, low, high| DayRange { key, low: figure(low), high: figure(high) };
    let sizes = || points.iter().map(|point| (point.1 - slope * point.0).exp().clamp(0.001, 1000.0));
    let (least, most) = (sizes().fold(1.0, f64::min), sizes().fold(1.0, f64::max));
    if most / least > 1.0 + LEAST_CHANGE {
        draft.setup.study.days.push(day("growth.factor".into(), least, most));
        notes.push(format!("Across these runs, the data is {least:.2} to {most:.2} times the size of the latest run's. Advice allows for the largest."));
    }
    let mut keys = Vec::new();
    for step in 0..draft.job.steps.len() {
        let shares = || nights.iter().filter_map(|night| night.hot.get(&step).copied());
        let (least, most) =
            (shares().fold(1.0, f64::min), shares().fold(0.0, f64::max).min(draft.most_hot_share(step)));
        let now = draft.get(InputPlace::HotShare(step));
        if let Some(own) = draft.job.steps[step].key.as_mut().and_then(|key| key.keys.as_mut())
            && most > now.unwrap_or(0.0) * 1.2 + LEAST_CHANGE
        {
            // A key that was hot on another day only.
            if own.hot.is_empty() {
                own.hot.push(1e-4);
                if own.distribution == crate::scenario::Distribution::Unique {
                    own.distribution = crate::scenario::Distribution::Uniform { count: crate::limits::ROWS };
                }
            }
            keys.push((step, least.min(own.hot[0]).max(1e-4), most));
        }
    }
    if keys.len() > MOST_VARYING_KEYS {
        keys.sort_by(|a, b| b.2.total_cmp(&a.2));
        notes.push(format!(
            "The skew of {} keys varies from run to run. Advice allows for that only in the {MOST_VARYING_KEYS} most skewed.",
            keys.len()
        ));
    }
    for (nth, (step, least, most)) in keys.into_iter().take(MOST_VARYING_KEYS).enumerate() {
        let path = draft.path(InputPlace::HotShare(step));
        if nth < MOST_NAMED_KEYS {
            let share = draft.in_words(InputPlace::HotShare(step));
            notes.push(format!("Across these runs, {share} is {:.1}% to {:.1}%.", 100.0 * least, 100.0 * most));
        }
        draft.setup.study.days.push(day(path, least, most));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_trend_needs_runs_that_lie_apart() {
        assert_eq!(slope(&[(-2.0, -0.2), (-1.0, -0.1), (0.0, 0.0)]).map(|slope| (slope * 1e6).round()), Some(1e5));
        assert_eq!(slope(&[(-0.5, -0.2), (0.0, 0.0)]), None);
        assert_eq!(slope(&[(-0.1, -0.2), (-0.05, 0.1), (0.0, 0.0)]), None);
    }
}

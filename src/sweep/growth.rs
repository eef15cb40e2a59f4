//! How much the data or the hot key can grow before the job breaks.

use super::bisect::bisect;
use super::number::{significant, to_text};
use super::odds::{sample, studied};
use super::plan::DEFAULT_RESOLUTION;
use super::point::{Point, Status};
use crate::scenario::{Dimension, Distribution, InputError, Scenario, Source, Splits};
use serde::Serialize;

/// Tried in turn, and as their inverses for a job that already fails. Small steps come first
/// because a job may fail at one size and pass at a larger one, where AQE plans differently.
const FACTORS: [f64; 8] = [1.25, 1.5, 2.0, 3.0, 4.0, 6.0, 10.0, 16.0];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Grow {
    /// Every source's rows, and its input splits with them, over the same keys. A source with a
    /// row a key, such as a dimension table, grows only if all are like that.
    Data,
    /// The share of each source's first hot key, among as many rows as before.
    HotKey,
}

/// The nearest factor at which the job goes from running to failing.
#[derive(Clone, Debug, Serialize)]
pub struct Growth {
    pub of: Grow,
    /// The largest factor found to run; below 1 if the job already fails, `None` if none runs.
    pub runs_at: Option<f64>,
    /// The smallest factor above that found not to run; `None` if all that were tried do.
    pub breaks_at: Option<f64>,
    /// How it ends at `breaks_at`.
    pub ending: Option<Status>,
    /// The hottest key's share today, for `HotKey`.
    pub hot_share: Option<f64>,
    pub seeds: u32,
}

/// The most that the first hot key's share can be, leaving a little to the other keys.
fn largest_share(source: &Source) -> f64 {
    0.99 - source.keys.nulls - source.keys.hot.iter().skip(1).sum::<f64>()
}

/// The scenario with its data or its hot key grown by this factor.
pub fn grown(scenario: &Scenario, of: Grow, factor: f64) -> Result<Scenario, InputError> {
    let is_table = |source: &Source| source.keys.distribution == Distribution::Unique;
    let all_tables = scenario.sources.iter().all(is_table);
    let whole = |count: u64| to_text(Dimension::Whole, (count as f64 * factor).max(1.0));
    let mut changes = Vec::new();
    for source in &scenario.sources {
        let mut set = |path: &str, text| changes.push((format!("source.{}.{path}", source.name), text));
        match (of, source.keys.hot.first()) {
            (Grow::Data, _) if all_tables || !is_table(source) => {
                set("rows", whole(source.rows));
                match source.splits {
                    Splits::Partitions(count) => set("partitions", whole(count.into())),
                    Splits::Files { files, bytes } => {
                        set("files", whole(files));
                        set("bytes", whole(bytes));
                    }
                }
            }
            (Grow::HotKey, Some(&share)) => {
                let grown = (share * factor).min(largest_share(source).max(share));
                set("keys.hot.0", to_text(Dimension::Real, grown));
            }
            _ => {}
        }
    }
    scenario.with(&changes)
}

/// Searches factors from 1/16 to 16. With several seeds the job breaks when any day fails.
/// `None` if there is no hot key to grow, or if the job does not start.
pub fn growth(scenario: &Scenario, of: Grow, first_seed: u64, seeds: u32) -> Option<Growth> {
    let status_at = |factor: f64| {
        let samples = sample(first_seed, seeds, |seed| {
            Some(studied(scenario, seed, seeds).and_then(|day| grown(&day, of, factor)))
        });
        Point::summarise(Vec::new(), &samples.unwrap_or_default()).status
    };
    let shares = scenario.sources.iter().filter_map(|s| Some((*s.keys.hot.first()?, s)));
    let (hot_share, largest) = match of {
        Grow::Data => (None, f64::INFINITY),
        Grow::HotKey => {
            let (share, source) = shares.max_by(|a, b| a.0.total_cmp(&b.0))?;
            (Some(share), significant(largest_share(source) / share, 3).max(1.0))
        }
    };
    let today = status_at(1.0);
    if today >= Status::Refused {
        return None;
    }
    let mut factors = Vec::from(FACTORS.map(|factor| match today.is_safe() {
        true => factor.min(largest),
        false => significant(1.0 / factor, 3),
    }));
    factors.dedup();
    let (runs_at, broken) = nearest_change((1.0, today), &factors, status_at);
    Some(Growth {
        of,
        runs_at,
        breaks_at: broken.map(|(factor, _)| factor),
        ending: broken.map(|(_, status)| status),
        hot_share,
        seeds,
    })
}

/// Walks the factors from `start` until safety changes, and narrows that step. Gives the safe
/// factor and the broken one, of which a walk that finds no change has only its last.
fn nearest_change(
    start: (f64, Status),
    factors: &[f64],
    status_at: impl Fn(f64) -> Status,
) -> (Option<f64>, Option<(f64, Status)>) {
    let mut last = start;
    for &factor in factors {
        let next = (factor, status_at(factor));
        if next.1.is_safe() == start.1.is_safe() {
            last = next;
            continue;
        }
        let (mut safe, mut broken) = if next.1.is_safe() { (next, last) } else { (last, next) };
        let ends = ((safe.0, true), (broken.0, false));
        bisect(Dimension::Real, DEFAULT_RESOLUTION, ends, |factor| {
            let status = status_at(factor);
            let end = if status.is_safe() { &mut safe } else { &mut broken };
            *end = (factor, status);
            Some(status.is_safe())
        });
        return (Some(safe.0), Some(broken));
    }
    match last.1.is_safe() {
        true => (Some(last.0), None),
        false => (None, Some(last)),
    }
}

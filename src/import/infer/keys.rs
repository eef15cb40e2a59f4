//! A key distribution that gives the logged partition sizes: a few hot keys over an even rest, or
//! Zipf's law if that fits them better.

use super::{Loads, Mark, median};
use crate::import::graph::By;
use crate::keys::KeySet;
use crate::keys::hash::{self, Hasher};
use crate::scenario::{Distribution, KeyValue, Keys};

const MOST_HOT_KEYS: usize = 8;
/// A partition holds a hot key if it exceeds a usual one by this share, and by more than chance.
const HOT_EXCESS: f64 = 0.25;
const CHANCE_DEVIATIONS: f64 = 5.0;
/// Sampled range bounds are rarely off by more than half.
const HOT_RANGE: f64 = 1.6;
const ZIPF_PLACED_RANKS: u64 = 1000;
pub const UNCOUNTED: Mark = Mark::Assumed(
    "the log does not count distinct keys here",
    "SELECT approx_count_distinct(key) over the rows before the shuffle.",
);

#[derive(Clone, Debug)]
pub struct HotKey {
    pub share: f64,
    pub partition: Option<u32>,
}

#[derive(Clone, Debug)]
pub struct KeyFit {
    pub distribution: Distribution,
    pub mark: Mark,
    /// The largest first.
    pub hot: Vec<HotKey>,
    pub hot_mark: Mark,
    /// Values for the hot keys, where the default ones would not land as the log shows.
    pub values: Vec<i64>,
}

fn key_set(distribution: Distribution, rows: f64) -> KeySet {
    KeySet::new(&Keys { distribution, hot: Vec::new(), values: Vec::new(), nulls: 0.0 }, rows, None)
}

/// Where the scenario's key of this rank lands unless it is given a value.
fn default_partition(rank: u64, hasher: Hasher, partitions: u32) -> u32 {
    let value = key_set(Distribution::Unique, 1.0).value(rank + 1, crate::sim::DEFAULT_SEED);
    hash::partition(hasher, value.as_ref(), None, partitions)
}

/// Values that hash to this partition, and are otherwise unrelated.
pub fn value_landing_in(partition: u32, hasher: Hasher, partitions: u32) -> impl Iterator<Item = i64> {
    let scattered = (1..).map(|n: u64| (crate::draws::split_mix(!n) >> 33) as i64);
    scattered.filter(move |&value| hash::partition(hasher, Some(&KeyValue::Long(value)), None, partitions) == partition)
}

fn descending(mut shares: Vec<f64>) -> Vec<f64> {
    shares.sort_by(|a, b| b.total_cmp(a));
    shares
}

/// The partitions' shares under Zipf's law, the largest first.
fn zipf_shares(count: u64, exponent: f64, homes: &[u32], partitions: u32) -> Vec<f64> {
    let mut shares = vec![0.0; partitions as usize];
    for class in key_set(Distribution::Zipf { count, exponent }, 1.0).classes {
        for &home in homes.iter().take(class.end_rank() as usize - 1).skip(class.first_rank as usize - 1) {
            shares[home as usize] += class.draws;
        }
    }
    let rest = (1.0 - shares.iter().sum::<f64>()) / f64::from(partitions);
    descending(shares.into_iter().map(|share| share + rest).collect())
}

/// The Zipf distribution nearest to the logged shares, if it is nearer than `rival`.
fn zipf(logged: &[f64], rival: &[f64], counts: &[f64], hasher: Hasher) -> Option<Distribution> {
    let partitions = logged.len() as u32;
    let distance = |shares: &[f64]| shares.iter().zip(logged).map(|(a, b)| (a - b).abs()).sum::<f64>();
    let homes: Vec<u32> = (0..ZIPF_PLACED_RANKS).map(|rank| default_partition(rank, hasher, partitions)).collect();
    let fit = |&count: &f64| {
        let shares = |exponent| zipf_shares(count as u64, exponent, &homes, partitions);
        let exponent = super::solve(logged[0], (0.3, 4.0), |exponent| shares(exponent)[0]);
        let exponent = (exponent * 1e3).round() / 1e3;
        (distance(&shares(exponent)), Distribution::Zipf { count: count as u64, exponent })
    };
    let (nearest, distribution) = counts.iter().map(fit).min_by(|a, b| a.0.total_cmp(&b.0))?;
    (nearest < distance(rival)).then_some(distribution)
}

/// With few keys, partitions differ by more than their rows alone explain: the variance of a
/// partition's rows is its mean times one more than the rows of a key.
fn count_from_variance(shares: &[f64], rows: f64) -> Option<f64> {
    let (partitions, sum) = (shares.len() as f64, shares.iter().sum::<f64>());
    let mean = rows * sum / partitions;
    let variance = shares.iter().map(|share| (rows * share - mean).powi(2)).sum::<f64>() / (partitions - 1.0);
    let rows_per_key = variance / mean - 1.0;
    (partitions >= 4.0 && rows_per_key > 1.0).then(|| rows * sum / rows_per_key)
}

impl KeyFit {
    pub fn uniform(count: f64, mark: Mark) -> Self {
        let count = count.round().clamp(1.0, 1e15) as u64;
        Self {
            distribution: Distribution::Uniform { count },
            mark,
            hot: Vec::new(),
            hot_mark: Mark::Inferred("from the largest partitions"),
            values: Vec::new(),
        }
    }

    pub fn unique(mark: Mark) -> Self {
        Self { distribution: Distribution::Unique, ..Self::uniform(1.0, mark) }
    }

    pub fn hot_share(&self) -> f64 {
        self.hot.iter().map(|key| key.share).sum()
    }

    pub fn can_be_hot(&self) -> bool {
        self.hot.is_empty() && self.distribution != Distribution::Unique
    }

    pub fn is_skewed(&self) -> bool {
        !self.hot.is_empty() || matches!(self.distribution, Distribution::Zipf { .. })
    }

    /// `count` is the number of keys, if something else in the log tells it.
    pub fn of(loads: Option<&Loads>, by: By, hasher: Hasher, rows: f64, count: Option<(f64, Mark)>) -> Self {
        let (guess, mark) = count.unwrap_or((rows, UNCOUNTED));
        let Some(loads) = loads.filter(|_| matches!(by, By::Hash | By::Range)) else {
            return Self::uniform(guess, mark);
        };
        let (usual, mut known) = (loads.usual_share(), loads.known.clone());
        known.sort_by(|a, b| b.1.total_cmp(&a.1));
        let even = 1.0 / f64::from(loads.partitions);
        // Only the lower half tells the spread, since the upper may be all heavy keys.
        let below = known.iter().filter(|known| loads.is_whole() && known.1 <= usual).map(|known| usual - known.1);
        let deviation = (1.48 * median(below.collect()).unwrap_or(0.0)).max((usual.max(1.0 / rows) / rows).sqrt());
        let (least, beside) = match by {
            By::Range => (HOT_RANGE * even, even / 2.0),
            _ => (usual + (HOT_EXCESS * usual).max(CHANCE_DEVIATIONS * deviation), usual),
        };
        let hot = known.iter().take_while(|known| known.1 > least).take(MOST_HOT_KEYS);
        let hot: Vec<HotKey> = hot.map(|&(partition, share)| HotKey { share: share - beside, partition }).collect();
        let shares: Vec<f64> = known.iter().map(|known| known.1).collect();

        let is_exact = by == By::Hash && loads.is_whole();
        if is_exact && !hot.is_empty() && usual > 0.0 {
            let rest = (1.0 - hot.iter().map(|key| key.share).sum::<f64>()) * even;
            let rival: Vec<f64> =
                (0..shares.len()).map(|nth| rest + hot.get(nth).map_or(0.0, |key| key.share)).collect();
            let decades = (0..24).map(|step| (rows * 10.0 / 2f64.powi(step)).round()).filter(|&count| count >= 10.0);
            let counts: Vec<f64> = count.map_or_else(|| decades.collect(), |count| vec![count.0.max(1.0)]);
            if let Some(distribution) = zipf(&shares, &rival, &counts, hasher) {
                return Self { distribution, ..Self::uniform(1.0, Mark::Inferred("from the partitions' sizes")) };
            }
        }
        let by_variance = count_from_variance(&shares[hot.len()..], rows).filter(|_| is_exact && loads.counted);
        let mut fit = match (count, by_variance) {
            (None, Some(count)) => Self::uniform(count, Mark::Inferred("from the partitions' sizes")),
            _ => Self::uniform(guess - hot.len() as f64, mark),
        };
        fit.hot = hot;
        if by == By::Hash {
            fit.place(hasher, loads.partitions);
        }
        fit
    }

    /// Gives the hot keys values, unless they already land in their logged partitions.
    pub fn place(&mut self, hasher: Hasher, partitions: u32) {
        let defaults = (0..self.hot.len() as u64).map(|rank| default_partition(rank, hasher, partitions));
        let mut homes: Vec<u32> = Vec::new();
        for (key, default) in self.hot.iter().zip(defaults.clone()) {
            let free = (default..partitions).chain(0..default).find(|home| !homes.contains(home));
            homes.push(key.partition.or(free).unwrap_or(default));
        }
        let lands = defaults.eq(homes.iter().copied());
        let values = homes.iter().filter_map(|&home| value_landing_in(home, hasher, partitions).next());
        self.values = values.take_while(|_| !lands).collect();
        for (key, home) in self.hot.iter_mut().zip(homes) {
            key.partition = Some(home);
        }
    }

    /// How many keys show among `draws` rows.
    pub fn distinct(&self, draws: f64) -> f64 {
        let classes = key_set(self.distribution, draws * (1.0 - self.hot_share()).max(0.0)).classes;
        self.hot.len() as f64 + classes.iter().map(|class| class.keys() * class.seen_in(1.0)).sum::<f64>()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fit(shares: &[f64], rows: f64) -> KeyFit {
        let known = (0..).zip(shares).map(|(partition, &share)| (Some(partition), share)).collect();
        let loads = Loads { partitions: shares.len() as u32, known, counted: true };
        KeyFit::of(Some(&loads), By::Hash, Hasher::Sql, rows, None)
    }

    #[test]
    fn hot_keys_get_values_that_land_in_their_logged_partitions() {
        let mut shares = [0.025; 20];
        (shares[3], shares[11]) = (0.225, 0.325);
        let fit = fit(&shares, 1e7);
        let found: Vec<_> = fit.hot.iter().map(|key| (key.share * 1e3).round()).collect();
        assert_eq!(found, [300.0, 200.0]);
        let lands = |&value: &i64| hash::partition(Hasher::Sql, Some(&KeyValue::Long(value)), None, 20);
        assert_eq!(fit.values.iter().map(lands).collect::<Vec<_>>(), [11, 3]);
    }

    #[test]
    fn zipf_keys_are_recognised_wherever_they_landed() {
        let homes: Vec<u32> = (0..1000).map(|rank| (crate::draws::split_mix(rank + 77) % 200) as u32).collect();
        let found = fit(&zipf_shares(1_000_000, 1.1, &homes, 200), 1e8).distribution;
        assert!(matches!(found, Distribution::Zipf { exponent: 1.0..1.2, .. }), "{found:?}");
    }

    #[test]
    fn a_few_rows_scattered_by_chance_are_no_skew() {
        assert!(!fit(&[0.1, 0.4, 0.2, 0.3], 20.0).is_skewed());
    }
}

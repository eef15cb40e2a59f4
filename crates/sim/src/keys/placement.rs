//! Keys into partitions. Mirrors `HashPartitioning`, `HashPartitioner` and `RangePartitioner`.
//!
//! Heavy keys go exactly where Spark sends them. It departs for the tail, which is spread with
//! the variance that hashing gives it, and for range bounds, which are drawn with the error of
//! Spark's sample instead of being sampled.

use super::hash::{self, Hasher};
use super::{KeyClass, KeySet};
use crate::application::KeyValue;
use crate::draws::Draws;
use std::rc::Rc;

/// A key is placed by itself if it is at least this share of a mean partition.
const HEAVY_SHARE: f64 = 0.02;
const MOST_LISTED_KEYS: f64 = 200_000.0;
const MOST_PLACED_KEYS: u64 = 200_000;

#[derive(Clone, Copy, Debug)]
pub struct PlacedKey {
    pub rank: u64,
    pub salt: u32,
    /// How many pieces the rank was salted into.
    pub salts: u32,
    /// Its place in its partition's sort order, from 0 to 1.
    pub order: f32,
    partition: u32,
}

#[derive(Debug)]
pub struct Placement {
    /// Ranks below this are placed one by one.
    pub tail_rank: u64,
    pub tail_salted: bool,
    /// In order of partition.
    pub heavy: Vec<PlacedKey>,
    /// Where each partition's keys start in `heavy`, and where the last one's end.
    pub starts: Vec<u32>,
    /// Each partition's share of the tail.
    pub tail_shares: Vec<f64>,
    /// For an RDD with few enough keys, the `hashCode` of each key in each partition.
    pub listed_hashes: Vec<Rc<[u32]>>,
}

fn sort_order(value: Option<&KeyValue>) -> f64 {
    let unsigned = match value {
        None => 0,
        Some(KeyValue::Long(value) | KeyValue::StandIn(value)) => (*value as u64) ^ (1 << 63),
        Some(KeyValue::Int(value)) => u64::from(*value as u32 ^ (1 << 31)) << 32,
        // Nothing is known of the other strings, so a string's place is arbitrary.
        Some(text) => u64::from(hash::murmur3_int(hash::java_hash(text, None), 0)) << 32,
    };
    unsigned as f64 / 2f64.powi(64)
}

/// The first rank that is too light, or too far down, to be placed by itself.
fn tail_rank(keys: &KeySet, partitions: u32) -> u64 {
    let least_items = HEAVY_SHARE * keys.items() / f64::from(partitions);
    let (mut rank, mut budget) = (0, MOST_PLACED_KEYS);
    for class in &keys.classes {
        let heavy = class.rows_per_key() * class.items_per_row >= least_items && class.exists > 0.5;
        let count = class.ranks.saturating_mul(class.salts.into());
        if count > budget || !(heavy || class.first_rank < keys.hot_end_rank) {
            break;
        }
        (rank, budget) = (class.end_rank(), budget - count);
    }
    rank
}

fn head(keys: &KeySet, tail_rank: u64) -> impl Iterator<Item = (u64, &KeyClass)> {
    let classes = keys.classes.iter().take_while(move |class| class.first_rank < tail_rank);
    classes.flat_map(|class| (class.first_rank..class.end_rank()).map(move |rank| (rank, class)))
}

/// Nothing unless the keys are few, unsalted, and nearly all sure to occur.
fn listed_hashes(keys: &KeySet, partitions: u32, seed: u64) -> Vec<Rc<[u32]>> {
    let sure = |class: &KeyClass| class.salts == 1 && class.exists * class.seen_in(1.0) > 0.9;
    if !keys.classes.iter().all(sure) || keys.classes.iter().map(KeyClass::keys).sum::<f64>() > MOST_LISTED_KEYS {
        return Vec::new();
    }
    let mut lists = vec![Vec::new(); partitions as usize];
    for value in head(keys, u64::MAX).filter_map(|(rank, _)| keys.value(rank, seed)) {
        let hash = hash::java_hash(&value, None);
        lists[(hash as i32).rem_euclid(partitions as i32) as usize].push(hash);
    }
    lists.into_iter().map(Rc::from).collect()
}

/// Shares around the mean with this relative deviation, summing to 1.
fn noisy_shares(partitions: u32, deviation: f64, draws: &mut Draws) -> Vec<f64> {
    let mut shares: Vec<f64> = (0..partitions).map(|_| (1.0 + deviation * draws.normal()).max(1e-9)).collect();
    let sum: f64 = shares.iter().sum();
    shares.iter_mut().for_each(|share| *share /= sum);
    shares
}

impl Placement {
    /// `draws` scatters the tail; `seed` gives the heavy keys their values.
    pub fn by_hash(keys: &KeySet, hasher: Hasher, partitions: u32, seed: u64, draws: &mut Draws) -> Self {
        let (tail_rank, salted) = (tail_rank(keys, partitions), keys.is_salted());
        let mut heavy = Vec::new();
        for (rank, class) in head(keys, tail_rank) {
            let value = keys.value(rank, seed);
            let order = sort_order(value.as_ref()) as f32;
            heavy.extend((0..class.salts).map(|salt| {
                let partition = hash::partition(hasher, value.as_ref(), salted.then_some(salt), partitions);
                PlacedKey { rank, salt, salts: class.salts, order, partition }
            }));
        }
        heavy.sort_by_key(|key| key.partition);
        let tail = || keys.classes.iter().filter(|class| class.first_rank >= tail_rank);
        let (items, squares) = tail().fold((0.0, 0.0), |(items, squares), class| {
            let per_draw = class.rows_per_draw * class.items_per_row;
            let mean_square =
                class.draws * (class.draws + (1.0 - class.draws / class.trials).max(0.0)) * per_draw * per_draw;
            (items + class.keys() * class.draws * per_draw, squares + class.keys() * mean_square)
        });
        let deviation = if items > 0.0 { (squares * f64::from(partitions)).sqrt() / items } else { 0.0 };
        let tail_salted = tail().any(|class| class.salts > 1);
        let listed_hashes = if hasher == Hasher::Rdd { listed_hashes(keys, partitions, seed) } else { Vec::new() };
        Self { listed_hashes, ..Self::new(tail_rank, tail_salted, heavy, noisy_shares(partitions, deviation, draws)) }
    }

    /// Bounds fall at even steps through the sample, and never inside a key.
    pub fn by_range(keys: &KeySet, partitions: u32, samples: f64, seed: u64, draws: &mut Draws) -> Self {
        let (tail_rank, rows) = (tail_rank(keys, partitions), keys.rows().max(f64::MIN_POSITIVE));
        let mut sorted: Vec<(f64, u64, f64)> = head(keys, tail_rank)
            .map(|(rank, class)| (sort_order(keys.value(rank, seed).as_ref()), rank, class.rows_per_rank() / rows))
            .collect();
        sorted.sort_by(|a, b| a.0.total_cmp(&b.0));
        let tail = (1.0 - sorted.iter().map(|key| key.2).sum::<f64>()).max(1e-12);
        let steps = noisy_shares(partitions, (f64::from(partitions) / samples).sqrt(), draws);

        let (mut heavy, mut tail_shares) = (Vec::new(), Vec::new());
        let mut sorted = sorted.into_iter().peekable();
        let (mut target, mut low, mut heavy_passed) = (0.0, 0.0, 0.0);
        for (partition, step) in (0..).zip(steps) {
            // After a key that spans several steps, each next sample becomes a bound.
            target = if partition + 1 == partitions { f64::INFINITY } else { target + step };
            let goal = target.max(low * tail + heavy_passed + 1.0 / samples);
            let (first, mut high) = (heavy.len(), low);
            while let Some((order, rank, share)) = sorted.next_if(|key| key.0 * tail + heavy_passed < goal) {
                (high, heavy_passed) = (order, heavy_passed + share);
                heavy.push(PlacedKey { rank, salt: 0, salts: 1, order: order as f32, partition });
            }
            high = high.max((goal - heavy_passed) / tail).min(1.0);
            for key in &mut heavy[first..] {
                key.order = ((f64::from(key.order) - low) / (high - low).max(1e-12)).clamp(0.0, 1.0) as f32;
            }
            tail_shares.push(high - low);
            low = high;
        }
        Self::new(tail_rank, false, heavy, tail_shares)
    }

    fn new(tail_rank: u64, tail_salted: bool, heavy: Vec<PlacedKey>, tail_shares: Vec<f64>) -> Self {
        let starts = (0..=tail_shares.len() as u32)
            .map(|partition| heavy.partition_point(|key| key.partition < partition) as u32)
            .collect();
        Self { tail_rank, tail_salted, heavy, starts, tail_shares, listed_hashes: Vec::new() }
    }
}

//! A data set's keys, by head and tail: the heaviest are individuals, the rest a few classes.
//! Figures are expected values; chance enters when keys are placed in partitions.

mod class;
mod distinct;
pub mod hash;
mod placement;

pub use class::KeyClass;
pub use distinct::DistinctCurve;
pub use placement::{PlacedKey, Placement};

use crate::application::{Distribution, JoinType, KeyValue, Keys, Salt};
use crate::draws::split_mix;
use std::rc::Rc;

/// Rank 0 is the null key, so that a scenario's rank `r` is `r + 1` here.
pub const NULL_RANK: u64 = 0;
/// A join can make more rows than a `u64` counts.
const MOST_RANKS: u64 = 1 << 62;
const SINGLE_ZIPF_RANKS: u64 = 32;
/// Keys in one class differ in rank by at most this share.
const ZIPF_CLASS_SPAN: f64 = 0.25;

/// Classes in order of rank, without overlap.
#[derive(Clone, Debug)]
pub struct KeySet {
    pub classes: Vec<KeyClass>,
    /// The null key and the scenario's `hot` keys rank below this.
    pub hot_end_rank: u64,
    /// The width of string keys.
    pub text_bytes: Option<u64>,
    /// The key alone as an `UnsafeRow`, where a step gives it.
    pub row_bytes: Option<f64>,
    pub relation: Relation,
    values: Rc<[KeyValue]>,
}

/// How a join looks these keys up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Hashed,
    /// `LongToUnsafeRowMap` after `optimize`: an array with a place for each value.
    Dense,
    /// `LongToUnsafeRowMap`, with several columns in one long.
    Packed,
    /// Not at all, as in a nested loop.
    Plain,
}

/// `Iterator::sum` gives -0.0 for nothing, and dividing by that gives an infinity of the wrong sign.
pub fn total(counts: impl Iterator<Item = f64>) -> f64 {
    counts.fold(0.0, |sum, count| sum + count)
}

/// The ranks and weights of a Zipf distribution's classes.
fn zipf_classes(count: u64, exponent: f64) -> Vec<(u64, f64)> {
    let mut classes = Vec::new();
    let mut first = 1;
    while first <= count {
        let ranks = if first <= SINGLE_ZIPF_RANKS {
            1
        } else {
            ((first as f64 * ZIPF_CLASS_SPAN) as u64).min(count - first + 1)
        };
        let (low, high) = (first as f64 - 0.5, (first + ranks) as f64 - 0.5);
        let weight = match 1.0 - exponent {
            _ if ranks == 1 => (first as f64).powf(-exponent),
            power if power.abs() < 1e-9 => (high / low).ln(),
            power => (high.powf(power) - low.powf(power)) / power,
        };
        classes.push((ranks, weight));
        first += ranks;
    }
    classes
}

impl KeySet {
    pub fn new(keys: &Keys, rows: f64, text_bytes: Option<u64>) -> Self {
        let heads = std::iter::once(&keys.nulls).chain(&keys.hot);
        let mut classes: Vec<KeyClass> =
            (0..).zip(heads).map(|(rank, share)| KeyClass::drawn(rank, 1, rows * share)).collect();
        let hot_end_rank = classes.len() as u64;
        let rest = (rows - classes.iter().map(KeyClass::rows).sum::<f64>()).max(0.0);
        match keys.distribution {
            Distribution::Uniform { count } => {
                classes.push(KeyClass::drawn(hot_end_rank, count.max(1), rest).in_runs(keys.run));
            }
            Distribution::Unique => {
                let ranks = ((rest / keys.run).ceil() as u64).clamp(1, MOST_RANKS);
                classes.push(KeyClass { trials: 1.0, ..KeyClass::drawn(hot_end_rank, ranks, rest).in_runs(keys.run) });
            }
            Distribution::Zipf { count, exponent } => {
                let shape = zipf_classes(count.max(1), exponent);
                let total: f64 = shape.iter().map(|class| class.1).sum();
                let mut rank = hot_end_rank;
                for (ranks, weight) in shape {
                    classes.push(KeyClass::drawn(rank, ranks, rest * weight / total).in_runs(keys.run));
                    rank += ranks;
                }
            }
        }
        classes.retain(|class| class.draws > 0.0);
        Self {
            classes,
            hot_end_rank,
            text_bytes,
            row_bytes: None,
            relation: Relation::Hashed,
            values: keys.values.as_slice().into(),
        }
    }

    pub fn rows(&self) -> f64 {
        total(self.classes.iter().map(KeyClass::rows))
    }

    pub fn items(&self) -> f64 {
        total(self.classes.iter().map(|class| class.rows() * class.items_per_row))
    }

    pub fn class_of(&self, rank: u64) -> Option<&KeyClass> {
        let index = self.classes.partition_point(|class| class.end_rank() <= rank);
        self.classes.get(index).filter(|class| class.first_rank <= rank)
    }

    /// Whether a join would most likely find rows of this rank here.
    pub fn has_match(&self, rank: u64) -> bool {
        rank != NULL_RANK && self.class_of(rank).is_some_and(|class| class.exists * class.seen_in(1.0) >= 0.5)
    }

    pub fn is_salted(&self) -> bool {
        self.classes.iter().any(|class| class.salts > 1)
    }

    /// Whether the key is one word, which a radix sort orders fully.
    pub fn is_one_word(&self) -> bool {
        self.text_bytes.is_none() && !self.is_salted() && self.row_bytes.is_none_or(|bytes| bytes <= 16.0)
    }

    /// Whether a join builds a `LongHashedRelation`.
    pub fn is_joined_as_long(&self) -> bool {
        self.is_one_word() || self.relation == Relation::Packed && !self.is_salted()
    }

    pub fn map(&self, change: impl FnMut(KeyClass) -> KeyClass) -> Self {
        self.with_classes(self.classes.iter().copied().map(change))
    }

    fn with_classes(&self, classes: impl Iterator<Item = KeyClass>) -> Self {
        let classes = classes.filter(|class| class.rows() > 0.0).collect();
        Self { classes, values: self.values.clone(), ..*self }
    }

    /// Changes the keys that `salt` covers; the hot ones rank below `hot_end_rank`.
    pub fn map_salted(&self, salt: Salt, hot_end_rank: u64, change: impl Fn(KeyClass) -> KeyClass) -> Self {
        let cuts = [NULL_RANK + 1, hot_end_rank];
        let covered = |class: &KeyClass| salt.ways > 1 && (!salt.hot_only || class.first_rank < hot_end_rank);
        let classes = self.cut_at(&cuts).map(|class| if covered(&class) { change(class) } else { class });
        self.with_classes(classes)
    }

    /// The classes, split so that none spans one of these sorted ranks.
    fn cut_at<'a>(&'a self, cuts: &'a [u64]) -> impl Iterator<Item = KeyClass> + 'a {
        self.classes.iter().flat_map(move |class| {
            let inner = cuts.iter().copied().filter(|&cut| class.first_rank < cut && cut < class.end_rank());
            let mut first_rank = class.first_rank;
            inner.chain([class.end_rank()]).filter_map(move |end| {
                let piece = KeyClass { first_rank, ranks: end - first_rank, ..*class };
                first_rank = end;
                (piece.ranks > 0).then_some(piece)
            })
        })
    }

    /// Combines two sets rank by rank. `meet` gets `None` for a side without such keys.
    fn zip(&self, other: &Self, meet: impl Fn(Option<KeyClass>, Option<KeyClass>) -> Option<KeyClass>) -> Self {
        let mut cuts: Vec<u64> =
            self.classes.iter().chain(&other.classes).flat_map(|class| [class.first_rank, class.end_rank()]).collect();
        cuts.sort_unstable();
        cuts.dedup();
        let classes = cuts.windows(2).filter_map(|span| {
            let piece = |keys: &Self| {
                keys.class_of(span[0]).map(|&class| KeyClass { first_rank: span[0], ranks: span[1] - span[0], ..class })
            };
            meet(piece(self), piece(other))
        });
        let named = if self.values.len() >= other.values.len() { self } else { other };
        Self {
            hot_end_rank: self.hot_end_rank.max(other.hot_end_rank),
            text_bytes: self.text_bytes,
            row_bytes: self.row_bytes,
            ..named.with_classes(classes)
        }
    }

    pub fn union(&self, other: &Self) -> Self {
        self.zip(other, |left, right| match (left, right) {
            (Some(left), Some(right)) => {
                let rows = left.rows() + right.rows();
                let items = left.rows() * left.items_per_row + right.rows() * right.items_per_row;
                let exists = left.exists.max(right.exists);
                let draws = rows / left.ranks as f64 / f64::from(left.salts) / exists;
                let trials = left.trials * left.rows_per_draw + right.trials * right.rows_per_draw;
                Some(KeyClass { exists, draws, trials, rows_per_draw: 1.0, items_per_row: items / rows, ..left })
            }
            (left, right) => left.or(right),
        })
    }

    /// A row for each match, and for each unmatched row of an outer side. Nulls never match.
    pub fn join(&self, other: &Self, how: JoinType) -> Self {
        if how.only_tests() {
            return self.tested_against(other, how);
        }
        let keeps_left = matches!(how, JoinType::Left | JoinType::Full);
        let keeps_right = matches!(how, JoinType::Right | JoinType::Full);
        self.zip(other, |left, right| match (left, right) {
            (Some(left), Some(right)) if left.first_rank != NULL_RANK => {
                let seen = |class: &KeyClass| class.exists * class.seen_in(1.0);
                let rows_of = |class: &KeyClass| class.exists * class.rows_per_key();
                let rows = rows_of(&left) * rows_of(&right)
                    + if keeps_left { rows_of(&left) * (1.0 - seen(&right)) } else { 0.0 }
                    + if keeps_right { rows_of(&right) * (1.0 - seen(&left)) } else { 0.0 };
                let (outer, inner) = if how == JoinType::Right { (right, left) } else { (left, right) };
                let exists = outer.exists * if how == JoinType::Inner { seen(&inner) } else { 1.0 };
                Some(KeyClass { exists, ..outer }.scaled(rows / (exists * outer.rows_per_key())))
            }
            (Some(left), Some(right)) if keeps_left && keeps_right => {
                Some(left.scaled(1.0 + right.rows() / left.rows()))
            }
            (left, right) => left.filter(|_| keeps_left).or(right.filter(|_| keeps_right)),
        })
    }

    /// The rows whose key the other side has, or lacks.
    fn tested_against(&self, other: &Self, how: JoinType) -> Self {
        self.zip(other, |left, right| {
            let right = right.filter(|class| class.first_rank != NULL_RANK);
            let matched = right.map_or(0.0, |class| class.exists * class.seen_in(1.0));
            let kept = match how {
                JoinType::Semi => matched,
                JoinType::Anti => 1.0 - matched,
                _ => 1.0,
            };
            left.map(|class| KeyClass { exists: class.exists * kept, ..class })
        })
    }

    /// The key of this rank, `None` for null. Seeds other than 0 stand for other days, on which
    /// keys that the scenario does not name have other values.
    pub fn value(&self, rank: u64, seed: u64) -> Option<KeyValue> {
        let index = rank.checked_sub(1)?;
        if let Some(value) = self.values.get(index as usize) {
            return Some(value.clone());
        }
        let number = split_mix(if seed == 0 { index } else { index ^ split_mix(seed) });
        Some(match self.text_bytes {
            Some(width) => KeyValue::Text(format!("{number:0width$x}", width = width.min(256) as usize)),
            None => KeyValue::Long(number as i64),
        })
    }

    /// How reports name a key.
    pub fn name(&self, rank: u64) -> String {
        match rank.checked_sub(1).map(|index| (index, self.values.get(index as usize))) {
            None => "null".into(),
            Some((_, Some(KeyValue::Text(text)))) => format!("{text:?}"),
            Some((_, Some(KeyValue::Long(value)))) => value.to_string(),
            Some((_, Some(KeyValue::Int(value)))) => value.to_string(),
            Some((index, _)) if rank < self.hot_end_rank => format!("hot key {index}"),
            Some((index, _)) => format!("key of rank {index}"),
        }
    }
}

#[cfg(test)]
mod tests;

//! Spark's guess at the size of some rows. Mirrors `SizeInBytesOnlyStatsPlanVisitor`, which knows
//! nothing of filters. It departs in scaling by the rows' true widths, not by their columns' types.

/// Past this depth of stages, only the latest guess is kept.
const MOST_GUESSES: usize = 16;

#[derive(Clone, Debug)]
pub struct Estimate {
    /// The planner's guess, and then AQE's once the stages of each further depth have run.
    bytes: smallvec::SmallVec<[f64; 4]>,
    /// Whether the planner knows that no key repeats.
    pub has_distinct_keys: bool,
}

impl Estimate {
    pub fn of(bytes: f64) -> Self {
        Self { bytes: smallvec::smallvec![bytes], has_distinct_keys: false }
    }

    pub fn bytes_at(&self, depth: u32) -> f64 {
        self.bytes[(depth as usize).min(self.bytes.len() - 1)]
    }

    /// From this depth on, a shuffle has measured the rows.
    pub fn measured(mut self, depth: u32, bytes: f64) -> Self {
        let last = self.bytes_at(depth);
        self.bytes.resize((depth as usize).min(MOST_GUESSES), last);
        self.bytes.push(bytes);
        self
    }

    pub fn scale(&mut self, factor: f64) {
        self.bytes.iter_mut().for_each(|bytes| *bytes *= factor);
    }

    fn zip(&self, other: &Self, both: impl Fn(u32, f64, f64) -> f64) -> Self {
        let depths = 0..self.bytes.len().max(other.bytes.len()) as u32;
        let bytes = depths.map(|depth| both(depth, self.bytes_at(depth), other.bytes_at(depth))).collect();
        Self { bytes, has_distinct_keys: false }
    }

    pub fn union(&self, other: &Self) -> Self {
        self.zip(other, |_, a, b| a + b)
    }

    /// The product of the sizes, or their sum where a side's keys are known to be distinct, which AQE forgets.
    pub fn join(&self, other: &Self, knows_keys: bool) -> Self {
        let adds = knows_keys && (self.has_distinct_keys || other.has_distinct_keys);
        let joined = self.zip(other, |depth, a, b| if adds && depth == 0 { a + b } else { a.max(1.0) * b.max(1.0) });
        Self { has_distinct_keys: self.has_distinct_keys && other.has_distinct_keys, ..joined }
    }
}

//! Seeded random draws. Each purpose has a stream of its own, so changing a setting leaves the
//! other draws as they were, and a sweep's curve shows the setting and not noise.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

/// The first output of SplitMix64, which is Java's `new SplittableRandom(seed).nextLong()`.
pub fn split_mix(seed: u64) -> u64 {
    let z = seed.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}

pub struct Draws(Xoshiro256PlusPlus);

impl Draws {
    pub fn new(seed: u64, purpose: &[u64]) -> Self {
        let mixed = purpose.iter().fold(seed, |mixed, &part| split_mix(mixed) ^ part);
        Self(Xoshiro256PlusPlus::seed_from_u64(mixed))
    }

    pub fn uniform(&mut self) -> f64 {
        self.0.random()
    }

    pub fn normal(&mut self) -> f64 {
        self.0.sample(rand_distr::StandardNormal)
    }
}

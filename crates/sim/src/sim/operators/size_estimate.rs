//! What Spark believes an object collection weighs. Mirrors `SizeEstimator`'s sampling of a large
//! array: two sets of 100 slots, drawn with a fixed seed. Heavy keys sit in their true slots. It
//! departs for a map's other keys, whose sampling error is drawn if there are too many to list.

use super::map_slots::MapSlots;
use crate::draws::Draws;
use crate::keys::hash::murmur3_int;
use std::sync::OnceLock;

const SAMPLED_ABOVE_SLOTS: u64 = 400;
const SAMPLE_SLOTS: usize = 100;
const LARGEST_ARRAY_BITS: usize = 31;

/// The slots that `new java.util.Random(42)` picks from an array of `2^bits`, each set sorted.
fn sampled_slots(bits: u32) -> &'static [Vec<u64>; 2] {
    static SETS: [OnceLock<[Vec<u64>; 2]>; LARGEST_ARRAY_BITS + 1] =
        [const { OnceLock::new() }; LARGEST_ARRAY_BITS + 1];
    let bits = (bits as usize).min(LARGEST_ARRAY_BITS);
    SETS[bits].get_or_init(|| {
        const MULTIPLIER: u64 = 0x5_deec_e66d;
        let (mut state, mut drawn) = (42 ^ MULTIPLIER, Vec::new());
        while drawn.len() < 2 * SAMPLE_SLOTS {
            state = state.wrapping_mul(MULTIPLIER).wrapping_add(11) & ((1 << 48) - 1);
            let slot = state >> (48 - bits);
            if !drawn.contains(&slot) {
                drawn.push(slot);
            }
        }
        [0, SAMPLE_SLOTS].map(|start| {
            let mut set = drawn[start..start + SAMPLE_SLOTS].to_vec();
            set.sort_unstable();
            set
        })
    })
}

/// The larger sample counts once, in case it met a shared object, and the smaller for all the rest.
fn extrapolate([first, second]: [f64; 2], slots: u64) -> f64 {
    first.max(second) + first.min(second) * (slots / SAMPLE_SLOTS as u64 - 1) as f64
}

/// The contents of a `PartitionedPairBuffer`, whose keys and values alternate from its start.
pub fn buffer_contents(records: f64, capacity: u64, key_bytes: f64, value_bytes: f64) -> f64 {
    let slots = 2 * capacity;
    if slots <= SAMPLED_ABOVE_SLOTS {
        return records * (key_bytes + value_bytes);
    }
    let samples = sampled_slots(slots.ilog2()).each_ref().map(|set| {
        let filled = &set[..set.partition_point(|&slot| (slot as f64) < 2.0 * records)];
        let values = filled.iter().filter(|&&slot| slot % 2 == 1).count() as f64;
        values * value_bytes + (filled.len() as f64 - values) * key_bytes
    });
    extrapolate(samples, slots)
}

/// An `AppendOnlyMap`'s keys, apart from the heavy ones.
pub struct MapTail<'a> {
    pub slots: Option<&'a MapSlots>,
    pub keys: f64,
    pub key_bytes: f64,
    pub value_bytes: f64,
    /// The variance of one entry's size, relative to its mean squared.
    pub spread: f64,
}

/// The contents of an `AppendOnlyMap`. `heavy` gives each heavy key's `hashCode` and bytes.
pub fn map_contents(tail: &MapTail, heavy: impl Iterator<Item = (u32, f64)>, capacity: u64, noise_seed: u64) -> f64 {
    let slots = 2 * capacity;
    if slots <= SAMPLED_ABOVE_SLOTS {
        return tail.key_bytes + tail.value_bytes + heavy.map(|key| key.1).sum::<f64>();
    }
    let (mut draws, load) = (Draws::new(noise_seed, &[capacity]), (tail.keys / capacity as f64).clamp(1e-9, 1.0));
    let (sets, listed) = (sampled_slots(slots.ilog2()), tail.slots.filter(|slots| slots.decides(tail.keys)));
    let mut samples = sets.each_ref().map(|set| {
        let [key_slots, value_slots] = [0, 1].map(|parity| {
            let positions = set.iter().filter(move |&&slot| slot % 2 == parity).map(|slot| slot / 2);
            listed.map_or(positions.clone().count() as f64 * load, |slots| slots.taken(positions, capacity, tail.keys))
        });
        let variance = tail.spread + if listed.is_some() { 0.0 } else { 1.0 - load };
        let deviation = (variance / value_slots.max(1e-9)).sqrt();
        (tail.value_bytes * value_slots + tail.key_bytes * key_slots) / tail.keys
            * (1.0 + deviation * draws.normal()).max(0.0)
    });
    for (hash, bytes) in heavy {
        let value_slot = 2 * (u64::from(murmur3_int(hash, 0)) & (capacity - 1)) + 1;
        for (sample, set) in samples.iter_mut().zip(sets) {
            *sample += if set.binary_search(&value_slot).is_ok() { bytes } else { 0.0 };
        }
    }
    extrapolate(samples, slots)
}

//! An integer clock, an event queue and shared rate resources. It knows nothing of Spark.

mod prefetch;
mod queue;
mod shared;

pub use prefetch::prefetch;
pub use queue::EventQueue;
pub use shared::SharedResource;

/// Nanoseconds since the run began.
pub type Time = u64;

pub fn from_seconds(seconds: f64) -> Time {
    (seconds * 1e9) as Time
}

pub fn to_seconds(time: Time) -> f64 {
    time as f64 / 1e9
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::rngs::Xoshiro256PlusPlus;
    use rand::{RngExt, SeedableRng};
    use std::collections::BTreeSet;

    #[test]
    fn events_leave_by_time_and_then_by_scheduling() {
        for seed in 0..20 {
            let (mut draws, mut queue, mut sorted) =
                (Xoshiro256PlusPlus::seed_from_u64(seed), EventQueue::default(), BTreeSet::new());
            let mut number = 0;
            for round in 0..3000 {
                // It grows and then drains, with many ties.
                for _ in 0..(draws.random::<f64>() * if round < 1000 { 4.0 } else { 2.0 }) as u32 {
                    let delay_ns = (draws.random::<f64>() * 30.0) as u64;
                    number += 1;
                    queue.after(delay_ns, number);
                    sorted.insert((queue.now() + delay_ns, number));
                }
                assert_eq!(queue.pop().map(|event| (queue.now(), event)), sorted.pop_first(), "seed {seed}");
                let upcoming: Vec<u32> = sorted.iter().take(2).map(|entry| entry.1).collect();
                assert_eq!(queue.upcoming(), upcoming.try_into().ok(), "seed {seed}");
            }
        }
    }
}

//! An integer clock, an event queue and shared rate resources. It knows nothing of Spark.

mod queue;
mod shared;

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

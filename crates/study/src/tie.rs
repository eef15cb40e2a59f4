//! When two runtimes count as the same.

/// The model's median error on runtime, rounded up. Spark differs from itself by about half of it.
pub const RUNTIME_ERROR: f64 = 0.10;

/// Whether neither runtime is longer than the other by more than the model's error.
pub fn is_tie(a_s: f64, b_s: f64) -> bool {
    a_s.max(b_s) <= a_s.min(b_s) * (1.0 + RUNTIME_ERROR)
}

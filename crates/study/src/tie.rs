//! When two runtimes count as the same.

/// The model's median error on runtime, rounded up. Spark differs from itself by about half of it.
pub const RUNTIME_ERROR: f64 = 0.10;

/// Whether neither runtime is longer than the other by more than the model's error.
pub fn is_tie(a_s: f64, b_s: f64) -> bool {
    a_s.max(b_s) <= a_s.min(b_s) * (1.0 + RUNTIME_ERROR)
}

#[cfg(test)]
mod tests {
    use super::is_tie;

    #[test]
    fn runtimes_tie_up_to_a_tenth_apart_in_either_order() {
        for (other_s, ties) in [(1.0, true), (1.1, true), (1.101, false), (0.91, true), (0.909, false)] {
            assert_eq!([is_tie(1.0, other_s), is_tie(other_s, 1.0)], [ties; 2], "{other_s}");
        }
        assert!(is_tie(1000.0, 1099.0) && is_tie(0.0, 0.0) && !is_tie(0.0, 0.1));
    }
}

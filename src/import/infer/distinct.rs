//! The number of keys, where an aggregate's or a join's row counts tell it.

use super::keys::UNCOUNTED;
use super::{HotKey, KeyFit, Mark, solve};
use crate::scenario::Distribution;

const MOST_KEYS: f64 = 1e13;
/// A fit of the rows that map tasks emit is good enough within this share.
const CLOSE: f64 = 0.03;

/// Rows through an aggregate that first combines them in each map task.
pub struct Combining {
    pub rows_in: f64,
    pub map_tasks: f64,
    pub rows_shuffled: Option<f64>,
    pub rows_out: Option<f64>,
}

/// `keys` with as many keys as make `distinct` of them show among `draws` rows.
fn showing(keys: &KeyFit, exponent: Option<f64>, draws: f64, distinct: f64) -> KeyFit {
    let with = |count: f64| {
        let count = count.round() as u64;
        let distribution =
            exponent.map_or(Distribution::Uniform { count }, |exponent| Distribution::Zipf { count, exponent });
        KeyFit { distribution, mark: Mark::Inferred("from the aggregate's row counts"), ..keys.clone() }
    };
    // Past a thousand keys a row, more make no difference.
    let most = if exponent.is_some() { MOST_KEYS } else { (draws * 1e3).clamp(1.0, MOST_KEYS) };
    with(solve(distinct - 0.01, (1.0, most), |count| with(count).distinct(draws)))
}

/// Two counts settle two things: how many keys there are and, with `may_be_zipf`, how unequal.
pub fn combined_keys(hot: &KeyFit, rows: &Combining, may_be_zipf: bool) -> KeyFit {
    let task_rows = rows.rows_in / rows.map_tasks;
    let emitted = rows.rows_shuffled.map(|shuffled| shuffled / rows.map_tasks);
    let (emitted, rows_out) = match (emitted, rows.rows_out.filter(|&rows| rows > 0.0)) {
        (None, None) => return hot.clone(),
        (None, Some(out)) => return showing(hot, None, rows.rows_in, out),
        (Some(emitted), None) => return showing(hot, None, task_rows, emitted),
        (Some(emitted), Some(out)) => (emitted, out),
    };
    let error = |keys: &KeyFit| keys.distinct(task_rows) / emitted.max(1e-9) - 1.0;
    let even = showing(hot, None, rows.rows_in, rows_out);
    if error(&even).abs() <= CLOSE {
        return even;
    }
    let zipf = |exponent: f64| showing(hot, Some((exponent * 1e3).round() / 1e3), rows.rows_in, rows_out);
    let fits = |keys: &KeyFit| error(keys).abs() <= CLOSE && keys.distinct(rows.rows_in) >= (1.0 - CLOSE) * rows_out;
    let unequal = may_be_zipf.then(|| zipf(solve(0.0, (0.05, 3.0), |exponent| -error(&zipf(exponent)))));
    // Rows that arrive grouped by key fit neither. What is shuffled then matters most.
    unequal.filter(fits).unwrap_or_else(|| showing(hot, None, task_rows, emitted))
}

/// Keys for both sides of a join, from each side's rows. `fit` finds a side's skew, given the
/// number of keys.
pub fn join_keys(
    rows: [f64; 2],
    rows_out: Option<f64>,
    fit: impl Fn(usize, Option<(f64, Mark)>) -> KeyFit,
) -> [KeyFit; 2] {
    let rows = rows.map(|rows| rows.max(1.0));
    let (small, large) = if rows[1] <= rows[0] { (1, 0) } else { (0, 1) };
    let counted = Mark::Inferred("from the join's row counts");
    let (matches, mark) = rows_out.map_or((rows[large], UNCOUNTED), |out| (out.max(1.0), counted));
    let count = Some(((rows[0] * rows[1] / matches).clamp(1.0, MOST_KEYS), mark));
    let mut sides = [fit(0, count), fit(1, count)];
    // Most joins look one side's rows up in the other, whose keys are then unique.
    let lookup = [small, large].into_iter().find(|&side| !sides[side].is_skewed() && matches <= 1.02 * rows[1 - side]);
    if let Some(side) = lookup {
        sides[side] = KeyFit::unique(mark);
        return sides;
    }
    // The same rank is the same key on both sides, so each side lists the other's hot keys too.
    let mut homes: Vec<Option<u32>> = sides.iter().flat_map(|side| &side.hot).map(|key| key.partition).collect();
    let mut seen = std::collections::BTreeSet::new();
    homes.retain(|home| seen.insert(*home));
    for (side, rows) in sides.iter_mut().zip(rows) {
        let share =
            |home: &Option<u32>| side.hot.iter().find(|key| key.partition == *home).map_or(1.0 / rows, |key| key.share);
        side.hot = homes.iter().map(|home| HotKey { share: share(home), partition: *home }).collect();
    }
    sides
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_aggregates_row_counts_give_back_its_keys() {
        let truth = KeyFit {
            distribution: Distribution::Zipf { count: 5_000_000, exponent: 0.8 },
            ..KeyFit::unique(UNCOUNTED)
        };
        let (rows_shuffled, rows_out) = (Some(10.0 * truth.distinct(1e6)), Some(truth.distinct(1e7)));
        let rows = Combining { rows_in: 1e7, map_tasks: 10.0, rows_shuffled, rows_out };
        let found = combined_keys(&KeyFit::unique(UNCOUNTED), &rows, true).distribution;
        assert!(matches!(found, Distribution::Zipf { count: 4_500_000..5_500_000, exponent: 0.78..0.82 }), "{found:?}");
    }
}

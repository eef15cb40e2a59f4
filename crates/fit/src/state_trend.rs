//! How an operator's state goes on, from its size after each logged batch.

use crate::log::{StateProgress, keeps_growing, since_first_drop};
use crate::scenario::{State, StateKind, StoreSizes};

/// Keys that are new at less than this share of their earlier rate are running out.
const SLOWING_SHARE: f64 = 0.8;
/// State that has stopped growing has found all but this share of its keys.
const LEAST_UNSEEN_SHARE: f64 = 1e-3;
/// A key and a value of one field each.
const LEAST_ROW_BYTES: f64 = 32.0;
/// Fewer show no trend in the size of a row.
const LEAST_TREND_BATCHES: usize = 4;
const STEADY_SHARE: f64 = 0.02;
/// How far two of `SizeEstimator`'s figures for a map may differ by chance.
const SAMPLING_NOISE_SHARE: f64 = 0.3;
/// `SizeEstimator.sampleArray` takes two samples of so many slots from any longer array than this.
const SAMPLED_SLOTS: f64 = 100.0;
const UNSAMPLED_SLOTS: f64 = 400.0;
/// The lesser of two normal draws lies this many deviations under their mean.
const LESSER_OF_TWO: f64 = 0.564;

/// What the log leaves open.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Doubt {
    /// One batch shows no trend. It added at most this share of its rows.
    OneBatch(f64),
    /// New keys grow rarer, but have not ceased.
    StillFindsKeys,
    /// Nothing has been dropped yet.
    NoDrop,
}

/// The logged batches of one operator, and the simulated ones that stand for them.
pub struct LoggedState<'a> {
    pub batches: &'a [StateProgress],
    /// How many are simulated up to the last of those, and the rows that reach the operator in each.
    pub simulated: f64,
    pub rows_in: f64,
}

fn sum(batches: &[StateProgress], of: fn(&StateProgress) -> u64) -> f64 {
    batches.iter().map(|batch| of(batch) as f64).sum()
}

/// The rows that the state gained from the first of these batches to the last.
fn gain(batches: &[StateProgress]) -> f64 {
    batches[batches.len() - 1].rows as f64 - batches[0].rows as f64
}

/// A row's key and value, over these batches.
fn row_bytes(batches: &[StateProgress], partitions: f64, sizes: StoreSizes) -> Option<f64> {
    if batches[0].rocksdb_written_bytes.is_some() {
        let bytes = sum(batches, |batch| batch.rocksdb_written_bytes.unwrap_or(0));
        return Some(bytes / sum(batches, |batch| batch.updated_rows).max(1.0)).filter(|&bytes| bytes >= 16.0);
    }
    // `SizeEstimator` scales up the lesser of its samples of the table, which is the further off the emptier that is.
    let unbiased = |batch: &StateProgress| {
        let entries = batch.rows as f64 / partitions;
        let (slots, table_bytes) = (StoreSizes::table_slots(entries), partitions * sizes.table_bytes(entries));
        let sampled = (SAMPLED_SLOTS * entries / slots).max(1.0);
        let share = if slots > UNSAMPLED_SLOTS { 1.0 - LESSER_OF_TWO / sampled.sqrt() } else { 1.0 };
        (batch.version_bytes as f64 - table_bytes) / share
    };
    let bytes = batches.iter().map(unbiased).sum::<f64>() / sum(batches, |batch| batch.rows).max(1.0);
    Some(bytes - sizes.node_bytes - 2.0 * sizes.row_object_bytes).filter(|&bytes| bytes >= LEAST_ROW_BYTES)
}

impl LoggedState<'_> {
    /// Both have the middle batch.
    fn halves(&self) -> [&[StateProgress]; 2] {
        let middle = (self.batches.len() - 1) / 2;
        [&self.batches[..=middle], &self.batches[middle..]]
    }

    /// Rows in each logged batch, as a share of those that reach the operator in a simulated one.
    fn share(&self, rows: f64) -> f64 {
        (rows * self.batches.len() as f64 / self.simulated / self.rows_in.max(1.0)).clamp(0.0, 1e15)
    }

    /// Where the line through the rates of new keys in both halves meets zero, if they are slowing.
    fn most_rows(&self) -> Option<f64> {
        let [early, late] = self.halves();
        // A retried stage counts its input again, so the rows that were written are the surer measure.
        let rate = |half: &[StateProgress]| gain(half) / sum(&half[1..], |batch| batch.updated_rows).max(1.0);
        let by_input = |half: &[StateProgress]| gain(half) / sum(&half[1..], |batch| batch.input_rows).max(1.0);
        let middle = |half: &[StateProgress]| half[0].rows as f64 + gain(half) / 2.0;
        let slows = |[early, late]: [f64; 2]| late < SLOWING_SHARE * early;
        let per_batch = [early, late].map(|half| gain(half) / (half.len() - 1).max(1) as f64);
        let rates = [[early, late].map(rate), [early, late].map(by_input)].into_iter().find(|&rates| slows(rates));
        let [first, last] = rates.filter(|_| slows(per_batch))?;
        Some(middle(late) + last * (middle(late) - middle(early)) / (first - last))
    }

    /// Sets the rows of `state`, so that it ends the simulated batches as large as it ended the logged ones.
    pub fn fit(&self, state: &mut State) -> Option<Doubt> {
        let (batches, late) = (self.batches, self.halves()[1]);
        let (last, late_batches) = (batches[batches.len() - 1], (late.len() - 1).max(1) as f64);
        let (end, written) =
            (last.rows as f64, sum(&late[late.len().min(2) - 1..], |it| it.updated_rows) / late_batches);
        let start_from = |state: &mut State, added: f64| {
            state.adds = self.share(added);
            state.initial_rows = (end - state.adds * self.rows_in * self.simulated).max(0.0) as u64;
            state.updates = self.share(written - added);
        };
        if batches.len() == 1 {
            start_from(state, 0.0);
            return Some(Doubt::OneBatch(self.share(written)));
        }
        let Some(dropping) = since_first_drop(batches) else {
            let most = if gain(late) == 0.0 { Some(end) } else { self.most_rows() };
            start_from(state, gain(late) / late_batches);
            let Some(most) = most.map(|most| most.max(end * (1.0 + LEAST_UNSEEN_SHARE)).ceil().max(1.0)) else {
                return Some(Doubt::NoDrop);
            };
            let initial = batches[0].rows.saturating_sub(batches[0].updated_rows) as f64;
            let drawn = (most - initial) * ((most - initial) / (most - end)).ln();
            (state.initial_rows, state.most_rows) = (initial as u64, Some(most as u64));
            state.adds = self.share(drawn / batches.len() as f64);
            return (gain(late) > 0.0).then_some(Doubt::StillFindsKeys);
        };
        let peak = |batches: &[StateProgress]| batches.iter().map(|batch| batch.rows as f64).fold(0.0, f64::max);
        if keeps_growing(batches) {
            let (early, late) = dropping.split_at(dropping.len().div_ceil(2));
            start_from(state, (peak(late) - peak(early)) / late.len() as f64);
            return None;
        }
        // Rows stay for as many batches as it takes to add as many again.
        let shrunk = dropping.windows(2).map(|pair| pair[0].rows.saturating_sub(pair[1].rows) as f64).sum::<f64>();
        let dropped = sum(dropping, |batch| batch.removed_rows).max(shrunk);
        let added =
            ((dropped + gain(dropping)) / (dropping.len() - 1).max(1) as f64).clamp(1.0, peak(batches).max(1.0));
        start_from(state, added);
        state.initial_rows = state.initial_rows.max((peak(batches) - added * batches.len() as f64).max(0.0) as u64);
        state.kept_batches = Some((peak(batches) / (state.adds * self.rows_in).max(1e-9)).clamp(1.0, 1e12));
        None
    }

    /// Sets the size of a row, and its growth. The log's figure for a join leaves out two of its four stores.
    pub fn fit_row_bytes(&self, state: &mut State, partitions: f64, heap_bytes: u64) {
        let (halves, sizes) = (self.halves(), StoreSizes::on_a_heap_of(heap_bytes));
        let [early, late] =
            halves.map(|half| row_bytes(half, partitions, sizes).filter(|_| state.kind != StateKind::Join));
        state.row_bytes = late;
        // Only these keep a value that the job makes.
        let has_values = matches!(state.kind, StateKind::Aggregate | StateKind::Arbitrary);
        let Some((early, late)) = early.zip(late).filter(|_| has_values && self.batches.len() >= LEAST_TREND_BATCHES)
        else {
            return;
        };
        // The same keys are sampled alike, so only new ones bring noise.
        let is_steady = gain(halves[1]).abs() < STEADY_SHARE * halves[1][0].rows as f64;
        if late > early * (1.0 + if is_steady { STEADY_SHARE } else { SAMPLING_NOISE_SHARE }) {
            let [then, now] = halves.map(|half| sum(half, |it| it.batch + 1) / half.len() as f64);
            state.row_growth_bytes = ((late - early) / (now - then)).min((late - LEAST_ROW_BYTES).max(0.0) / now);
            state.row_bytes = Some(late - state.row_growth_bytes * now);
        }
    }

    /// How far event time moves in a simulated batch.
    pub fn event_ms_per_batch(&self) -> Option<f64> {
        Some(crate::log::event_ms_per_batch(self.batches)? * self.batches.len() as f64 / self.simulated)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Of batches of 1,000 rows that leave the state with these rows, and drop so many.
    fn fitted(sizes: impl IntoIterator<Item = (f64, u64)>) -> (State, Option<Doubt>) {
        let batch = |(rows, removed_rows): (f64, u64)| StateProgress {
            rows: rows as u64,
            removed_rows,
            input_rows: 1000,
            updated_rows: 1000,
            ..Default::default()
        };
        let (batches, mut state) = (Vec::from_iter(sizes.into_iter().map(batch)), State::new(StateKind::Aggregate));
        let doubt = LoggedState { batches: &batches, simulated: batches.len() as f64, rows_in: 1000.0 }.fit(&mut state);
        (state, doubt)
    }

    #[test]
    fn steady_growth_goes_on_from_where_the_log_began() {
        let (state, doubt) = fitted((1..=6).map(|batch| (5000.0 + 400.0 * f64::from(batch), 0)));
        assert_eq!((state.initial_rows, state.adds, state.updates, doubt), (5000, 0.4, 0.6, Some(Doubt::NoDrop)));
        assert_eq!(state.rows_after(100.0, 1000.0), 45_000.0);
    }

    #[test]
    fn keys_that_grow_rarer_tell_how_many_there_are() {
        let (state, doubt) = fitted((1..=12).map(|batch| (-8000.0 * (f64::from(-batch) / 8.0).exp_m1(), 0)));
        let most = state.most_rows.unwrap() as f64;
        assert!((most / 8000.0 - 1.0).abs() < 0.05 && doubt == Some(Doubt::StillFindsKeys), "{state:?}");
        let (state, doubt) = fitted([(1000.0, 0); 5]);
        assert!(state.rows_after(f64::INFINITY, 1000.0) < 1002.0 && doubt.is_none(), "{state:?}");
    }

    #[test]
    fn a_watermark_holds_state_at_its_peak() {
        let (state, doubt) = fitted([(1e3, 0), (2e3, 0), (3e3, 0), (3e3, 1000), (3e3, 1000)]);
        assert_eq!((state.rows_after(f64::INFINITY, 1000.0), state.kept_batches, doubt), (3000.0, Some(3.0), None));
    }
}

//! Structured Streaming: which jobs are a stream's batches, and whether its state levels off.

use crate::{Cause, Death, End, EventLog, Expiry, LoggedJob, Stage, expiry, with_state};
use serde::{Deserialize, Serialize};
use shufflesim_model::conf::SparkVersion;
use shufflesim_model::units::{format_count, format_seconds};
use std::collections::{BTreeMap, BTreeSet};

/// State that also shrinks must end this much higher than it ever was in the first half of the log.
const LEAST_UNSTEADY_GROWTH: f64 = 1.1;
/// State whose second half adds less than this share of what the first added is levelling off.
const LEAST_LATE_SHARE: f64 = 0.25;
/// A batch that has run this many times as long as any before it hangs.
const HANGING_TIMES: i64 = 5;

/// One batch of one stream.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct BatchId {
    pub stream: String,
    pub number: u64,
}

/// What one operator kept after a batch.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct StateProgress {
    pub batch: u64,
    pub input_rows: u64,
    /// The latest event time so far, if the stream has a watermark.
    pub event_ms: Option<i64>,
    pub rows: u64,
    /// Added or written anew.
    pub updated_rows: u64,
    /// Logged from Spark 3.2.
    pub removed_rows: u64,
    /// `SizeEstimator`'s figure for the newest version on the heap. Its figure for all of them counts shared rows
    /// once in some batches and twice in others.
    pub version_bytes: u64,
    /// `None` for the store on the heap.
    pub rocksdb_written_bytes: Option<u64>,
}

impl StateProgress {
    /// Of an operator that ran so many times in the batch.
    pub fn of_one_run(self, runs: u64) -> Self {
        Self {
            rows: self.rows / runs,
            updated_rows: self.updated_rows / runs,
            removed_rows: self.removed_rows / runs,
            version_bytes: self.version_bytes / runs,
            rocksdb_written_bytes: self.rocksdb_written_bytes.map(|bytes| bytes / runs),
            ..self
        }
    }
}

/// The batches from the first in which rows were dropped, or `None` if none were.
pub fn since_first_drop(batches: &[StateProgress]) -> Option<&[StateProgress]> {
    let drops = |at: &usize| batches[*at].removed_rows > 0 || *at > 0 && batches[*at].rows < batches[at - 1].rows;
    (0..batches.len()).find(drops).map(|first| &batches[first.saturating_sub(1)..])
}

/// Peaks are compared, since a watermark drops state in steps. Until it first does, all state grows.
pub fn keeps_growing(batches: &[StateProgress]) -> bool {
    let batches = since_first_drop(batches).unwrap_or(batches);
    let (early, late) = batches.split_at(batches.len().div_ceil(2));
    let peak = |half: &[StateProgress]| half.iter().map(|size| size.rows as f64).fold(0.0, f64::max);
    let (first, middle, last) = (peak(&early[..early.len().min(1)]), peak(early), peak(late));
    let never_shrank = batches.is_sorted_by_key(|size| size.rows);
    last > middle * if never_shrank { 1.0 } else { LEAST_UNSTEADY_GROWTH }
        && last - middle >= LEAST_LATE_SHARE * (middle - first)
}

/// How far the event time advances in a batch in the later half of these, if it does.
pub fn event_ms_per_batch(batches: &[StateProgress]) -> Option<f64> {
    let late = &batches[batches.len().saturating_sub(1) / 2..];
    let moved_ms = late.last()?.event_ms?.saturating_sub(late[0].event_ms?) as f64;
    Some(moved_ms / (late.len() - 1).max(1) as f64).filter(|&ms| ms > 0.0)
}

/// For how long a row stays, if none has gone yet and the event time is on its way there.
fn kept_ms((batches, expiry): &(&[StateProgress], Option<Expiry>)) -> Option<f64> {
    let Some(Expiry::After(kept_ms)) = *expiry else { return None };
    event_ms_per_batch(batches).filter(|_| since_first_drop(batches).is_none()).map(|_| kept_ms)
}

fn growth(batches: &[StateProgress]) -> String {
    let [first, last] = [batches[0], batches[batches.len() - 1]].map(|size| format_count(size.rows));
    format!("A stream's state grew from {first} to {last} rows in {} batches", batches.len())
}

/// `StreamExecution.stop` cancels the stream's jobs, and interrupts its thread wherever that is.
fn is_a_stop(death: &Death) -> bool {
    death.cause == Cause::Requested || !death.cause.is_memory() && death.message.contains("Interrupt")
}

impl Stage {
    pub fn has_state(&self) -> bool {
        self.rdds.iter().any(|rdd| rdd.name.contains("StateStore"))
    }
}

impl EventLog {
    /// Each operator's state that was still growing where the log ends, with its expiry if the log has its plan.
    fn unlevelled_states(&self) -> impl Iterator<Item = (&[StateProgress], Option<Expiry>)> {
        let expiry_of = |stream: &str, nth: usize| {
            let jobs = self.jobs.values().rev().filter(|job| job.batch.as_ref().is_some_and(|it| it.stream == stream));
            let queries = jobs.flat_map(|job| [job.query, job.root_query]).flatten();
            let mut plans = queries.filter_map(|id| self.queries.get(&id)?.plan.as_ref());
            plans.find_map(|plan| with_state(plan).nth(nth)).map(|(node, kind)| expiry(node, kind))
        };
        self.states.iter().flat_map(move |(stream, operators)| {
            let growing = operators.iter().enumerate().filter(|(_, batches)| keeps_growing(batches));
            growing.map(move |(nth, batches)| (&batches[..], expiry_of(stream, nth)))
        })
    }

    /// A sentence for each operator whose state keeps growing, for all that the log shows.
    pub fn growing_states(&self) -> Vec<String> {
        let sentence = |(batches, expiry): (&[StateProgress], Option<Expiry>)| {
            let outlook = match (expiry, event_ms_per_batch(batches)) {
                (Some(Expiry::Never), Some(ms)) => format!(
                    "Its event time advanced {} a batch, but its watermark drops nothing here: dropDuplicates and groupBy use one only if the event time or its window is among their keys, and never in the output mode complete.",
                    format_seconds(ms / 1e3)
                ),
                _ => "Unless a watermark or a timeout drops old keys, it grows without end.".into(),
            };
            format!("{}, and had not levelled off. {outlook}", growth(batches))
        };
        self.unlevelled_states().filter(|state| kept_ms(state).is_none()).map(sentence).collect()
    }

    /// A sentence for each operator whose state grows only until its watermark's delay has passed.
    pub fn filling_states(&self) -> Vec<String> {
        let sentence = |state: (&[StateProgress], Option<Expiry>)| {
            let (growth, kept) = (growth(state.0), format_seconds(kept_ms(&state)? / 1e3));
            Some(format!("{growth}. It will level off, since its watermark drops a row after {kept} of event time."))
        };
        self.unlevelled_states().filter_map(sentence).collect()
    }

    /// The stages whose shuffles keep their partition count when a stream restarts. `OffsetSeqMetadata`
    /// restores it for the whole query, and from Spark 4.1 only for state (SPARK-53942).
    pub fn checkpointed_stages(&self) -> BTreeSet<u32> {
        let is_always_restored = self.release() < Some(SparkVersion(4, 1));
        let restored = self.jobs.values().filter(|job| {
            job.batch.is_some() && is_always_restored
                || job.stages.iter().filter_map(|id| self.stages.get(id)).any(Stage::has_state)
        });
        restored.flat_map(|job| job.stages.iter().copied()).collect()
    }

    /// The ids of each batch's jobs.
    pub fn batches(&self) -> BTreeMap<&BatchId, Vec<u32>> {
        let mut batches: BTreeMap<_, Vec<u32>> = BTreeMap::new();
        for (&id, job) in &self.jobs {
            job.batch.as_ref().inspect(|&batch| batches.entry(batch).or_default().push(id));
        }
        batches
    }

    /// Whether the application has no end, and was last at work on a stream, as it is meant to be.
    pub fn is_running_stream(&self) -> bool {
        !self.ended && !self.is_unfinished() && self.jobs.values().next_back().is_some_and(|job| job.batch.is_some())
    }

    /// Whether these jobs of a stream's last batch were only running, or stopped on request, with nothing amiss.
    fn was_interrupted(&self, last: &[u32], earlier: &[(&BatchId, Vec<u32>)]) -> bool {
        let jobs = |ids: &[u32]| Vec::from_iter(ids.iter().map(|id| &self.jobs[id]));
        let lasted_ms = |jobs: Vec<&LoggedJob>| {
            jobs.iter().map(|job| job.end_ms.unwrap_or(self.last_ms) - jobs[0].start_ms).max().unwrap_or(0)
        };
        let longest_ms = earlier.iter().map(|(_, ids)| lasted_ms(jobs(ids))).max();
        let stages = || jobs(last).into_iter().flat_map(|job| &job.stages).filter_map(|id| self.stages.get(id));
        let query_failed = |job: &LoggedJob| job.query.and_then(|id| self.queries.get(&id)?.failure.as_ref()).is_some();
        let since_ms = self.jobs[&last[0]].start_ms;
        jobs(last).iter().any(|job| job.end_ms.is_none() || job.failure.is_some() || query_failed(job))
            && longest_ms.is_some_and(|ms| lasted_ms(jobs(last)) <= HANGING_TIMES * ms)
            && jobs(last).iter().flat_map(|job| &job.failure).all(|death| death.cause == Cause::Requested)
            && stages().flat_map(|stage| &stage.tasks).all(|task| !matches!(task.end, End::Failed | End::Threw))
            && self.lost_executors().all(|death| death.time_ms < since_ms)
    }

    /// A stream is nearly always in mid-batch when its log is copied or it is stopped. That batch is dropped,
    /// so that the log is judged by the whole ones.
    pub(crate) fn drop_interrupted_batches(&mut self) {
        let all = Vec::from_iter(self.batches());
        let of_streams = all.chunk_by(|a, b| a.0.stream == b.0.stream).filter_map(<[_]>::split_last);
        let interrupted = of_streams.filter(|((_, last), earlier)| self.was_interrupted(last, earlier));
        let is_stop = |ids: &&Vec<u32>| {
            let queries = ids.iter().filter_map(|id| self.queries.get(&self.jobs[id].query?));
            queries.flat_map(|query| &query.failure).all(is_a_stop)
        };
        let dropped = Vec::from_iter(interrupted.map(|((_, ids), _)| ids).filter(is_stop).flatten().copied());
        for job in Vec::from_iter(dropped.iter().filter_map(|id| self.jobs.remove(id))) {
            job.query.inspect(|id| _ = self.queries.remove(id));
            job.stages.iter().for_each(|id| _ = self.stages.remove(id));
        }
        // It may also be stopped before its batch has a job.
        if self.jobs.values().any(|job| job.batch.is_some()) {
            let with_jobs = BTreeSet::from_iter(self.jobs.values().filter_map(|job| job.query));
            self.queries.retain(|id, query| with_jobs.contains(id) || !query.failure.as_ref().is_some_and(is_a_stop));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn state_grows_unless_it_levels_off_or_is_dropped_again() {
        let series =
            |rows: &[u64]| Vec::from_iter(rows.iter().map(|&rows| StateProgress { rows, ..Default::default() }));
        for rows in [&[1, 2][..], &[1, 2, 3, 4, 5, 6], &[9001, 9002, 9003, 9004], &[10, 20, 15, 30, 25, 40]] {
            assert!(keeps_growing(&series(rows)), "{rows:?}");
        }
        for rows in [&[][..], &[5], &[5, 5, 5], &[50, 80, 95, 99, 100, 100], &[10, 20, 30, 11, 21, 31]] {
            assert!(!keeps_growing(&series(rows)), "{rows:?}");
        }
        let mut marked = series(&[1, 2, 3, 4, 4]);
        assert!(keeps_growing(&marked));
        marked[4].removed_rows = 1;
        assert!(!keeps_growing(&marked));
    }
}

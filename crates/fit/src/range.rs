//! Moving unknowns along their ranges, to find where a run's ending turns.

use crate::draft::{Draft, run};
use crate::place::{InputPlace, NEEDS_A_GOOD_RUN, OpenInput};
use crate::result::{Failure, RunResult};
use crate::scenario::JobSample;
use shufflesim_model::bisect::bisect;
use shufflesim_sim::sample::{self, JobPart};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

const RUNGS: [f64; 5] = [0.0, 0.25, 0.5, 0.75, 1.0];
const FINEST_SHARE: f64 = 1.0 / 64.0;
/// Another seed moves the edge a little, so a range that survival bounds stops this far along.
pub const SHORT_OF_THE_EDGE: f64 = 0.85;
const HEAP_DUMP: &str = "The log of a good run with less memory or more data narrows this. If a run dies, -XX:+HeapDumpOnOutOfMemoryError shows what filled the heap.";
const MOVABLE_ARRAYS: &str = "The heap that is wasted around large arrays differs from run to run, and cannot be measured. To avoid it, run with -XX:+UseParallelGC, which moves such arrays.";
const HELD_ROWS: &str =
    "See whether the function collects its iterator, as toList does, or import a second run with more partitions.";
const PROCESS_METRICS: &str =
    "Run with spark.executor.processTreeMetrics.enabled=true and spark.eventLog.logStageExecutorMetrics=true.";

/// An unknown, with the values that it goes from and to.
pub type Move = (InputPlace, f64, f64);

/// Unknowns that move together.
#[derive(Clone)]
pub struct RangePath(pub Vec<Move>);

/// The queries on which a search is made first, in a job of very many.
#[derive(Default)]
pub struct SearchFocus(Option<Arc<JobSample>>);

impl SearchFocus {
    fn of_all(draft: &Draft) -> Option<Arc<JobSample>> {
        let application = Some(draft.application()).filter(sample::has_many_jobs)?;
        sample::choose(&application, &*draft.replay().ok()?)
    }

    /// The queries that a stage bears on, or without one those that tell most of the job.
    pub fn on(draft: &Draft, stage: Option<u32>) -> Self {
        let own = |all: &JobSample| sample::reached_by(&draft.application(), all, &[JobPart::LoggedStage(stage?)]);
        Self(Self::of_all(draft).map(|all| own(&all).unwrap_or(all)))
    }
}

pub fn first_failure(result: &RunResult) -> Option<&Failure> {
    result.retried.iter().chain(&result.failure).min_by(|a, b| a.time_s.total_cmp(&b.time_s))
}

/// Too much may end a run in yet another way, so the search climbs before it bisects.
fn climb(mut holds: impl FnMut(f64) -> bool) -> Option<[f64; 2]> {
    let rungs = RUNGS.windows(2).find(|rungs| holds(rungs[1]))?;
    let between = |before: &(f64, bool), after: &(f64, bool)| {
        let middle = before.0.midpoint(after.0);
        (after.0 - before.0 > FINEST_SHARE).then(|| (middle, holds(middle)))
    };
    let turn = bisect([(rungs[0], false), (rungs[1], true)], |trial| trial.1, between).pop()?;
    Some(turn.map(|trial| trial.0))
}

/// A range for each of these, ahead of all others and with the last one first.
pub fn open(
    draft: &mut Draft,
    ranges: &[(InputPlace, [f64; 2], Option<u32>)],
    group: Option<&'static str>,
    why: &'static str,
) {
    let opened = |&(place, ends, stage): &(InputPlace, _, Option<u32>)| {
        let measure = match place {
            InputPlace::RowNs(_) | InputPlace::ElementBytes(_) | InputPlace::ElementHeapBytes(_) => NEEDS_A_GOOD_RUN,
            InputPlace::Profile("array_gap_share") => MOVABLE_ARRAYS,
            InputPlace::DriverHeap | InputPlace::MemoryFactor(_) | InputPlace::TaskHeap(_) => HEAP_DUMP,
            InputPlace::GroupRowBytes(_) | InputPlace::PartitionRowBytes(_) => HELD_ROWS,
            _ => PROCESS_METRICS,
        };
        OpenInput { place, ends, stages: Vec::from_iter(stage), group, why, measure: measure.into() }
    };
    let places = HashSet::<InputPlace>::from_iter(ranges.iter().map(|range| range.0));
    draft.job.unknowns.retain(|unknown| !places.contains(&unknown.place));
    draft.job.unknowns.splice(..0, ranges.iter().rev().map(opened));
}

impl RangePath {
    /// These unknowns from their estimates to one end.
    pub fn along(draft: &Draft, end: usize, moves: impl Fn(&OpenInput) -> bool) -> Self {
        let own = draft.job.unknowns.iter().filter(|unknown| moves(unknown));
        let all = own.filter_map(|unknown| Some((unknown.place, draft.get(unknown.place)?, unknown.ends[end])));
        Self(all.filter(|(_, from, to)| from != to).collect())
    }

    /// The unknowns of a stage; with `None`, all of them.
    pub fn towards(draft: &Draft, end: usize, stage: Option<u32>) -> Self {
        Self::towards_in(draft, end, stage.map(|id| BTreeSet::from([id])).as_ref())
    }

    /// The same for several stages.
    pub fn towards_in(draft: &Draft, end: usize, stages: Option<&BTreeSet<u32>>) -> Self {
        Self::along(draft, end, |unknown| {
            unknown.group.is_none() && stages.is_none_or(|ids| unknown.stages.iter().any(|id| ids.contains(id)))
        })
    }

    pub fn put(&self, draft: &mut Draft, share: f64) {
        for &(place, from, to) in &self.0 {
            draft.put(place, if from * to > 0.0 { from * (to / from).powf(share) } else { from + (to - from) * share });
        }
    }

    pub fn at(&self, draft: &Draft, share: f64) -> Draft {
        let mut trial = draft.clone();
        self.put(&mut trial, share);
        trial
    }

    /// `None` if nothing moves, or the job cannot be simulated there.
    pub fn run_at_the_end(&self, draft: &Draft) -> Option<RunResult> {
        (!self.0.is_empty()).then(|| run(&self.at(draft, 1.0).application()).ok())?
    }

    /// The shares just before and just after the run turns into one that `is_wanted`, if it does.
    pub fn turn(&self, draft: &Draft, focus: &SearchFocus, is_wanted: impl Fn(&RunResult) -> bool) -> Option<[f64; 2]> {
        let mut trial = (!self.0.is_empty()).then(|| draft.clone())?;
        let mut holds = |share: f64, sample: Option<&Arc<JobSample>>| {
            self.put(&mut trial, share);
            trial.setup.sample = sample.cloned();
            run(&trial.application()).is_ok_and(|result| is_wanted(&result))
        };
        // A few queries may end otherwise than the whole job does, which therefore has the last word.
        if let Some(sample) = focus.0.as_ref().filter(|sample| !holds(0.0, Some(sample))) {
            let [before, after] = climb(|share| holds(share, Some(sample)))?;
            if (before == 0.0 || !holds(before, None)) && holds(after, None) {
                return Some([before, after]);
            }
        }
        climb(|share| holds(share, None))
    }

    /// The last share before the run `fails`, as it did at the end of the path.
    pub fn safe_share(&self, draft: &Draft, at_the_end: &RunResult, fails: impl Fn(&RunResult) -> bool) -> Option<f64> {
        let focus = SearchFocus(SearchFocus::of_all(draft).map(|all| sample::widened(&all, at_the_end).unwrap_or(all)));
        let whole = || focus.0.as_ref().and_then(|_| self.turn(draft, &SearchFocus::default(), &fails));
        self.turn(draft, &focus, &fails).or_else(whole).map(|[before, _]| before)
    }

    /// Sets one end of each range on the path to its value at this share.
    pub fn bound(&self, draft: &mut Draft, share: f64, end: usize) {
        let at = self.at(draft, share);
        let values: HashMap<InputPlace, f64> = self.0.iter().filter_map(|it| Some((it.0, at.get(it.0)?))).collect();
        for unknown in draft.job.unknowns.iter_mut() {
            unknown.ends[end] = values.get(&unknown.place).copied().unwrap_or(unknown.ends[end]);
        }
    }

    /// Gives each unknown on the path the range that `ends` makes of the one it has, if any. One that
    /// had none is put down to this stage, for this reason.
    pub fn set_ranges(
        &self,
        draft: &mut Draft,
        (stage, why): (Option<u32>, &'static str),
        ends: impl Fn(&mut Draft, Move, Option<[f64; 2]>) -> [f64; 2],
    ) {
        let known: HashMap<InputPlace, usize> =
            draft.job.unknowns.iter().enumerate().rev().map(|(index, unknown)| (unknown.place, index)).collect();
        let mut new = Vec::new();
        for &moved in &self.0 {
            let index = known.get(&moved.0).copied();
            let ends = ends(draft, moved, index.map(|index| draft.job.unknowns[index].ends));
            match index {
                Some(index) => draft.job.unknowns[index].ends = ends,
                None => new.push((
                    moved.0,
                    ends,
                    if let InputPlace::MemoryFactor(own) = moved.0 { Some(own) } else { stage },
                )),
            }
        }
        open(draft, &new, None, why);
    }
}

//! Moving unknowns along their ranges, to find where a run's ending turns.

use crate::draft::Draft;
use crate::result::{Failure, RunResult};
use crate::unknown::{NEEDS_A_GOOD_RUN, Unknown, UnknownInput};

const BISECTIONS: usize = 5;
/// Another seed moves the edge a little, so a range that survival bounds stops this far along.
pub const SHORT_OF_THE_EDGE: f64 = 0.85;
const HEAP_DUMP: &str = "Run with -XX:+HeapDumpOnOutOfMemoryError and look at the largest objects.";
const PROCESS_METRICS: &str =
    "Run with spark.executor.processTreeMetrics.enabled=true and spark.eventLog.logStageExecutorMetrics=true.";

/// Unknowns that move together, each from one value to another.
pub struct RangePath(pub Vec<(UnknownInput, f64, f64)>);

impl RangePath {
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

    /// The shares just before and just after the run turns into one that `is_wanted`, if it does.
    /// Too much may end it in yet another way, so the search climbs before it bisects.
    pub fn turn(&self, draft: &Draft, is_wanted: impl Fn(&RunResult) -> bool) -> Option<[f64; 2]> {
        let holds = |share: f64| self.at(draft, share).replay().is_ok_and(|result| is_wanted(&result));
        let rung = (1..=4).find(|&rung| !self.0.is_empty() && holds(f64::from(rung) / 4.0))?;
        let [mut before, mut after] = [rung - 1, rung].map(|rung| f64::from(rung) / 4.0);
        for _ in 1..BISECTIONS {
            let middle = (before + after) / 2.0;
            if holds(middle) { after = middle } else { before = middle }
        }
        Some([before, after])
    }
}

pub fn first_failure(result: &RunResult) -> Option<&Failure> {
    result.retried.iter().chain(&result.failure).min_by(|a, b| a.time_s.total_cmp(&b.time_s))
}

impl Draft {
    pub fn first_round(&self, stage: Option<u32>) -> Option<u32> {
        stage.map(|id| self.job.first_rounds.get(&id).copied().unwrap_or(id))
    }

    /// The unknowns of a stage from their estimates to one end; with `None`, all of them.
    pub fn towards(&self, end: usize, stage: Option<u32>) -> RangePath {
        self.along(end, |unknown| unknown.group.is_none() && stage.is_none_or(|id| unknown.stages.contains(&id)))
    }

    pub fn along(&self, end: usize, moves: impl Fn(&Unknown) -> bool) -> RangePath {
        let own = self.job.unknowns.iter().filter(|unknown| moves(unknown));
        RangePath(
            own.filter_map(|unknown| Some((unknown.place, self.get(unknown.place)?, unknown.ends[end])))
                .filter(|(_, from, to)| from != to)
                .collect(),
        )
    }

    /// Sets one end of each range on the path to its value at this share.
    pub fn bound(&mut self, path: &RangePath, share: f64, end: usize) {
        let at = path.at(self, share);
        for unknown in
            self.job.unknowns.iter_mut().filter(|unknown| path.0.iter().any(|moved| moved.0 == unknown.place))
        {
            unknown.ends[end] = at.get(unknown.place).unwrap_or(unknown.ends[end]);
        }
    }

    pub fn open(&mut self, place: UnknownInput, ends: [f64; 2], stage: Option<u32>, why: &'static str) {
        let measure = match place {
            UnknownInput::RowNs(_) => NEEDS_A_GOOD_RUN,
            UnknownInput::Code("driver_heap") | UnknownInput::MemoryFactor(_) | UnknownInput::TaskHeap(_) => HEAP_DUMP,
            _ => PROCESS_METRICS,
        };
        self.job.unknowns.retain(|unknown| unknown.place != place);
        self.job.unknowns.insert(
            0,
            Unknown { place, ends, stages: Vec::from_iter(stage), group: None, why, measure: measure.into() },
        );
    }
}

//! What the job's own code, or an operator that is not modelled, may have held in a run that
//! survived. No log shows it, but it was no more than the room that was left.

use crate::draft::Draft;
use crate::layout::Layout;
use crate::log::EventLog;
use crate::own_code::{has_python_tasks, makes_lists};
use crate::place::InputPlace;
use crate::range::{RangePath, SHORT_OF_THE_EDGE, first_failure, open};
use crate::result::{Limit, RunResult, StageResult};
use crate::scenario::{InputError, Language};
use crate::sim::{DEFAULT_SEED, USUAL_SEEDS, estimate};
use crate::units::MIB;
use shufflesim_sim::sample;
use std::collections::{BTreeSet, HashMap, HashSet};

/// The groups of these ranges. Each may have filled the room alone, so they are tried apart.
pub const GROUPS: [&str; 4] = [HEAP, CONTAINER, LISTS, DRIVER];
const DRIVER: &str = "driver";
const HEAP: &str = "heap";
const CONTAINER: &str = "container";
const LISTS: &str = "lists";
/// A list as UTF-16 text in a buffer that doubles, against the list and its copies as rows.
const MOST_LIST_COPIES: f64 = 3.0;
const OF_LISTS: &str =
    "the query plan does not show how much memory the job needs to process the lists that it collects";
/// So many of a group are bounded by themselves, or the tightest of a thousand stages would narrow them too.
const FOREMOST_STAGES: usize = 8;
const MOST_RETREATS: usize = 8;
const LEAST_BYTES: f64 = 16.0 * MIB as f64;
const IN_THE_HEAP: &str = "this stage runs the job's own code or an operator that is not modelled, or reads long texts; the log does not show that memory, which may have filled the rest of the heap";
const ON_THE_DRIVER: &str = "the job's own code sends large results to the driver, and the log does not show how much of the driver's heap they took";
const IN_THE_CONTAINER: &str = "the log does not show what the job's own code holds outside the heap, which may have filled the rest of the container";

/// An unknown, its stage, and how much more than its estimate it may be.
type Leeway = (InputPlace, Option<u32>, f64);

/// A plan does not show what an aggregate makes of its lists, such as a sorted copy or JSON.
fn of_lists(draft: &Draft, result: &RunResult) -> Vec<Leeway> {
    let stages =
        BTreeSet::from_iter(draft.job.steps.iter().filter(|step| makes_lists(step)).filter_map(|step| step.stage));
    let ran = BTreeSet::from_iter(result.stages.iter().filter_map(|stage| stage.spark_stage_id));
    let leeway = |&id| {
        Some((
            InputPlace::MemoryFactor(id),
            Some(id),
            (MOST_LIST_COPIES - 1.0) * draft.get(InputPlace::MemoryFactor(id))?,
        ))
    };
    stages.intersection(&ran).filter_map(leeway).collect()
}

fn open_group(draft: &mut Draft, group: &'static str, all: &[Leeway], why: &'static str) {
    let mut known: HashSet<InputPlace> = draft.job.unknowns.iter().map(|unknown| unknown.place).collect();
    let (foremost, others) = all.split_at(FOREMOST_STAGES.min(all.len()));
    for leeways in [foremost, others] {
        let mut ranges = Vec::new();
        for &(place, stage, more) in leeways {
            if (group == LISTS || more >= LEAST_BYTES) && known.insert(place) {
                let now = draft.get(place).unwrap_or(0.0);
                ranges.push((place, [now, now + more], stage));
            }
        }
        open(draft, &ranges, Some(group), why);
        let path = RangePath(ranges.iter().map(|&(place, [now, most], _)| (place, now, most)).collect());
        let fails = |result: &RunResult| first_failure(result).is_some();
        if let Some(share) =
            path.run_at_the_end(draft).filter(fails).and_then(|end| path.safe_share(draft, &end, fails))
        {
            path.bound(draft, share * (1.0 + SHORT_OF_THE_EDGE) / 2.0, 1);
        }
    }
    hold_on_other_seeds(draft, group);
}

/// These ranges are what the run survived, so no seed of a check may fail on them at the logged
/// settings. A large job is checked at the ends of its ranges on one seed.
pub fn hold_on_other_seeds(draft: &mut Draft, group: &'static str) {
    let path = RangePath::along(draft, 1, |unknown| unknown.group == Some(group));
    if path.0.is_empty() || sample::is_large(&draft.application()) {
        return;
    }
    let fails = |share: f64, seed: u64| {
        estimate(&path.at(draft, share).application(), seed).is_ok_and(|result| first_failure(&result).is_some())
    };
    let mut share = 1.0;
    for seed in (DEFAULT_SEED..).take(USUAL_SEEDS as usize).skip(1) {
        if fails(share, seed) {
            let lower = std::iter::successors(Some(share), |share| Some(share * SHORT_OF_THE_EDGE)).skip(1);
            share = lower.take(MOST_RETREATS).find(|&share| !fails(share, seed)).unwrap_or(share);
        }
    }
    if share < 1.0 {
        path.bound(draft, share, 1);
    }
}

/// Opens a range for all that the run may have held unseen, up to the room that its replay leaves.
pub fn by_room_left(draft: &mut Draft, log: &EventLog) -> Result<(), InputError> {
    let result = draft.replay()?;
    if first_failure(&result).is_some() {
        return Ok(());
    }
    let layout = Layout::unchecked(&draft.setup);
    let room = |limit| result.headroom.iter().find(|room| room.limit == limit);
    // A logged peak is a heartbeat's sample, so it caps nothing. Only the limit that held does.
    let heap_bytes = room(Limit::Heap).map_or(layout.jvm.heap_bytes, |room| room.limit_bytes) as f64;
    let has_code = |stage: &&StageResult| stage.spark_stage_id.is_some_and(|id| draft.job.has_own_code(id));
    let mut stages = Vec::from_iter(result.stages.iter().filter(has_code));
    stages.sort_by(|a, b| b.metrics.task_time_s.total_cmp(&a.metrics.task_time_s));
    let last_steps: HashMap<_, usize> = draft.job.steps.iter().map(|step| step.stage).zip(0..).collect();
    let in_heap = |stage: &&StageResult| {
        let step = *last_steps.get(&stage.spark_stage_id)?;
        let at_once = stage.metrics.tasks.div_ceil(result.totals.executors.max(1).into()).clamp(1, layout.slots.into());
        let share_bytes = (heap_bytes - draft.setup.profile.idle_heap_bytes) / at_once as f64;
        Some((InputPlace::TaskHeap(step), stage.spark_stage_id, share_bytes - stage.task_peak_execution_bytes.median))
    };
    let (in_heap, of_lists) = (Vec::from_iter(stages.iter().filter_map(in_heap)), of_lists(draft, &result));
    open_group(draft, HEAP, &in_heap, IN_THE_HEAP);
    open_group(draft, LISTS, &of_lists, OF_LISTS);

    // A model's weights come back from every pass, and its optimiser keeps many copies of them.
    let of_rdds = log.jobs.values().filter(|job| job.query.is_none()).flat_map(|job| &job.stages);
    let mut own_stages = of_rdds.filter(|&&id| draft.job.has_own_code(id)).filter_map(|id| log.stages.get(id));
    let collects =
        own_stages.any(|stage| stage.successes().map(|task| task.result_bytes as f64).sum::<f64>() >= LEAST_BYTES);
    if let Some(room) = room(Limit::DriverHeap).filter(|_| collects) {
        let left_bytes = room.limit_bytes.saturating_sub(room.peak_bytes) as f64;
        open_group(draft, DRIVER, &[(InputPlace::DriverHeap, None, left_bytes)], ON_THE_DRIVER);
    }

    let runs_python = draft.setup.cluster.language == Language::Python && has_python_tasks(log);
    if let Some(room) = room(Limit::Container).filter(|_| runs_python || !stages.is_empty()) {
        let left_bytes = room.limit_bytes.saturating_sub(room.peak_bytes) as f64;
        let leeway = match runs_python {
            true => (InputPlace::PythonWorker, None, left_bytes / f64::from(layout.slots)),
            false => (InputPlace::ExecutorNative, None, left_bytes),
        };
        open_group(draft, CONTAINER, &[leeway], IN_THE_CONTAINER);
    }
    Ok(())
}

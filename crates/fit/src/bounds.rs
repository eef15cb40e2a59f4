//! Narrows the unknowns by how the run went. That a stage survived bounds them from above, and
//! that it died bounds them from below. Where the measured load alone ends otherwise than the run
//! did, the memory that no log shows becomes an unknown too.

use crate::draft::Draft;
use crate::layout::Layout;
use crate::log::{Death, End, EventLog};
use crate::result::{Failure, FailureKind, Limit, RunResult};
use crate::scenario::{InputError, Profile};
use crate::unknown::{NEEDS_A_GOOD_RUN, Place, Unknown};

const BISECTIONS: usize = 5;
const MOST_EASED_STAGES: usize = 12;
/// A value on the very edge would make any small change look like a cure, or like a death.
const MARGIN: f64 = 1.12;
/// How far past the least that kills a run the truth is taken to lie at most.
const BEYOND_A_DEATH: f64 = 1.6;
/// The same for memory that nothing in the log or the model accounts for.
const UNSEEN_BEYOND_A_DEATH: f64 = 4.0;
/// Twice the model's error of resident memory.
const FAR_OVER: f64 = 1.3;
const HEAP_DUMP: &str = "Run with -XX:+HeapDumpOnOutOfMemoryError and look at the largest objects.";
const PROCESS_METRICS: &str =
    "Run with spark.executor.processTreeMetrics.enabled=true and spark.eventLog.logStageExecutorMetrics=true.";
const SURVIVED: &str = "the run survived what the model's estimate would not have, so it held less than that";
const DIED: &str = "the logged rows alone do not fail as the run did; the low end is about the least that does";

/// Unknowns that move together, each from one value to another.
struct Path(Vec<(Place, f64, f64)>);

impl Path {
    fn put(&self, draft: &mut Draft, share: f64) {
        for &(place, from, to) in &self.0 {
            draft.put(place, if from * to > 0.0 { from * (to / from).powf(share) } else { from + (to - from) * share });
        }
    }

    fn at(&self, draft: &Draft, share: f64) -> Draft {
        let mut trial = draft.clone();
        self.put(&mut trial, share);
        trial
    }

    /// The shares just before and just after the run turns into one that `is_wanted`, if it does.
    /// Too much may end it in yet another way, so the search climbs before it bisects.
    fn turn(&self, draft: &Draft, is_wanted: impl Fn(&RunResult) -> bool) -> Option<[f64; 2]> {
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

fn first_failure(result: &RunResult) -> Option<&Failure> {
    result.retried.iter().chain(&result.failure).min_by(|a, b| a.time_s.total_cmp(&b.time_s))
}

fn is_drivers(kind: FailureKind) -> bool {
    matches!(kind, FailureKind::DriverOom | FailureKind::ResultTooLarge | FailureKind::BroadcastTooLarge)
}

struct Evidence<'a> {
    log: &'a EventLog,
    death: Option<(FailureKind, Death)>,
    layout: Layout,
    python: bool,
}

impl Draft {
    fn first_round(&self, stage: Option<u32>) -> Option<u32> {
        stage.map(|id| self.job.first_rounds.get(&id).copied().unwrap_or(id))
    }

    /// The unknowns of a stage from their estimates to one end; with `None`, all of them.
    fn towards(&self, end: usize, stage: Option<u32>) -> Path {
        let own = self.job.unknowns.iter().filter(|unknown| stage.is_none_or(|id| unknown.stages.contains(&id)));
        Path(
            own.filter_map(|unknown| Some((unknown.place, self.get(unknown.place)?, unknown.ends[end])))
                .filter(|(_, from, to)| from != to)
                .collect(),
        )
    }

    /// Sets one end of each range on the path to its value at this share.
    fn bound(&mut self, path: &Path, share: f64, end: usize) {
        let at = path.at(self, share);
        for unknown in
            self.job.unknowns.iter_mut().filter(|unknown| path.0.iter().any(|moved| moved.0 == unknown.place))
        {
            unknown.ends[end] = at.get(unknown.place).unwrap_or(unknown.ends[end]);
        }
    }

    fn open(&mut self, place: Place, ends: [f64; 2], stage: Option<u32>, why: &'static str) {
        let measure = match place {
            Place::RowNs(_) => NEEDS_A_GOOD_RUN,
            Place::Code("driver_heap") | Place::MemoryFactor(_) | Place::TaskHeap(_) => HEAP_DUMP,
            _ => PROCESS_METRICS,
        };
        self.job.unknowns.retain(|unknown| unknown.place != place);
        self.job
            .unknowns
            .insert(0, Unknown { place, ends, stages: Vec::from_iter(stage), why, measure: measure.into() });
    }
}

impl Evidence<'_> {
    /// Whether the log shows that this did not happen.
    fn denies(&self, failure: &Failure) -> bool {
        let stage = failure.spark_stage_id.and_then(|id| self.log.stages.get(&id));
        match &self.death {
            Some((kind, _)) if is_drivers(failure.kind) => {
                *kind != failure.kind && stage.is_some_and(|stage| stage.succeeded)
            }
            Some((_, death)) if death.stage == failure.spark_stage_id => !self.log.can_be(death, failure.kind),
            _ => stage.map_or(self.death.is_none() && !self.log.is_unfinished(), |stage| stage.succeeded),
        }
    }

    /// A stage that lost tasks and got through is at the edge, and may lose them here too.
    fn denied<'r>(&self, result: &'r RunResult) -> Option<&'r Failure> {
        let lost_tasks = |failure: &&Failure| {
            let stage = failure.spark_stage_id.and_then(|id| self.log.stages.get(&id));
            stage.is_some_and(|stage| stage.tasks.iter().any(|task| task.end == End::Failed))
        };
        first_failure(result)
            .filter(|failure| self.denies(failure) && (result.failure.is_some() || !lost_tasks(failure)))
    }

    fn is_the_death(&self, result: &RunResult) -> bool {
        let (Some((kind, death)), Some(failure)) = (&self.death, &result.failure) else {
            return false;
        };
        let is_there = |failure: &Failure| death.stage.is_none_or(|id| failure.spark_stage_id == Some(id));
        self.log.can_be(death, failure.kind)
            && self.denied(result).is_none()
            && (is_drivers(*kind) || is_there(failure) || first_failure(result).is_some_and(is_there))
    }

    /// A run that needs far more than it asked for must have been granted more.
    fn had_larger_containers(&self, draft: &mut Draft) -> bool {
        let mut larger = draft.clone();
        let room = larger
            .take_larger_containers()
            .then(|| larger.replay().ok())
            .flatten()
            .map_or(Vec::new(), |result| result.headroom);
        let simulated = room
            .iter()
            .find(|room| room.limit == Limit::Container && room.limit_bytes > self.layout.container_bytes)
            .map(|room| room.peak_bytes as f64 / FAR_OVER);
        let needs_more = simulated.is_some_and(|bytes| {
            bytes.max(self.log.peak_rss_bytes.unwrap_or(0) as f64 / MARGIN) > self.layout.container_bytes as f64
        });
        if needs_more {
            *draft = larger;
        }
        needs_more
    }

    /// Lowers what decides a failure that the log denies. Gives whether that helped.
    fn ease(&self, draft: &mut Draft, failure: &Failure) -> bool {
        let stage = draft.first_round(failure.spark_stage_id);
        let is_over = |result: &RunResult| {
            self.denied(result).is_none_or(|other| {
                (other.spark_stage_id, other.kind) != (failure.spark_stage_id, failure.kind)
                    && other.time_s > failure.time_s
            })
        };
        if failure.kind == FailureKind::ContainerKilled && self.had_larger_containers(draft) {
            return true;
        }
        let own = draft.towards(0, stage);
        let factor = stage.map(Place::MemoryFactor).and_then(|place| Some((place, draft.get(place)?, 0.01)));
        let usual = Profile::default();
        let profile =
            |key, from: f64| (Place::Profile(key), draft.get(Place::Profile(key)).unwrap_or(from), from / 20.0);
        let resident = [
            profile("native_bytes", usual.native_bytes),
            profile("young_bytes", usual.young_bytes),
            profile("young_to_live", usual.young_to_live),
            profile("touched_by_garbage", usual.touched_by_garbage),
            profile("pandas_bytes", usual.pandas_bytes),
            profile("pandas_reserved_bytes", usual.pandas_reserved_bytes),
        ];
        let is_resident = matches!(failure.kind, FailureKind::ContainerKilled | FailureKind::PythonOom);
        let idle =
            [profile("idle_heap_bytes", usual.idle_heap_bytes), profile("idle_driver_bytes", usual.idle_driver_bytes)];
        let last = Path(
            factor
                .into_iter()
                .chain(if is_resident { resident.to_vec() } else { idle.to_vec() })
                .chain(own.0.clone())
                .collect(),
        );
        for path in [own, Path(Vec::from_iter(factor)), last] {
            let Some([_, after]) = path.turn(draft, is_over) else {
                continue;
            };
            let (edge, mut eased) = (path.at(draft, after), path.at(draft, after));
            for &(place, from, to) in &path.0 {
                let value = edge.get(place).unwrap_or(from);
                eased.put(place, if to < from { (value / MARGIN).max(to) } else { value });
                match eased.job.unknowns.iter_mut().find(|unknown| unknown.place == place) {
                    Some(unknown) => unknown.ends[1] = value,
                    None => eased.open(place, [value / 2.0, value], stage, SURVIVED),
                }
            }
            if !eased.replay().is_ok_and(|result| is_over(&result)) {
                path.put(&mut eased, after);
            }
            *draft = eased;
            return true;
        }
        false
    }

    /// What can make a run die so, from the likeliest.
    fn suspects(&self, draft: &Draft, kind: FailureKind, stage: Option<u32>) -> Vec<(Place, f64, f64)> {
        let (heap_bytes, container_bytes) = (self.layout.jvm.heap_bytes as f64, self.layout.container_bytes as f64);
        let step = draft.job.steps.iter().rposition(|step| stage.is_none() || step.stage == stage);
        let factor = |most: f64| {
            stage.map(|id| (Place::MemoryFactor(id), draft.get(Place::MemoryFactor(id)).unwrap_or(1.0), most))
        };
        let up_to = |place: Place, bytes: f64| Some((place, draft.get(place).unwrap_or(0.0).max(bytes / 64.0), bytes));
        let task_heap = step.and_then(|step| up_to(Place::TaskHeap(step), heap_bytes));
        // Fetched blocks pile up in direct memory while the job's own code is slow to take them.
        let pace = step.map(|step| (Place::RowNs(step), 1e3, 1e5));
        let worker = up_to(Place::Code("python_worker"), container_bytes.max(self.layout.pyspark_bytes as f64));
        let suspects = match kind {
            FailureKind::HeapOom | FailureKind::HeartbeatTimeout => vec![factor(2.5), task_heap],
            FailureKind::DriverOom => {
                vec![factor(2.5), up_to(Place::Code("driver_heap"), self.layout.driver.heap_bytes as f64)]
            }
            FailureKind::DirectOom => vec![factor(16.0), pace],
            FailureKind::ContainerKilled | FailureKind::PythonOom if self.python => vec![factor(4.0), worker],
            FailureKind::ContainerKilled => vec![pace, up_to(Place::Code("executor_native"), container_bytes)],
            _ => vec![factor(16.0)],
        };
        suspects.into_iter().flatten().collect()
    }

    /// Raises unknowns until the run dies as it did, and says what that took.
    fn reproduce(&self, draft: &mut Draft, kind: FailureKind, stage: Option<u32>) -> Option<String> {
        let dies = |result: &RunResult| self.is_the_death(result);
        let mut paths = vec![draft.towards(1, stage), draft.towards(1, None)];
        let beyond = paths[1].0.iter().map(|&(place, from, to)| {
            (place, from, if matches!(place, Place::HotShare(_)) { to } else { to * to / from })
        });
        let is_data = matches!(
            kind,
            FailureKind::ExecutionOom
                | FailureKind::ResultTooLarge
                | FailureKind::BroadcastTooLarge
                | FailureKind::RowTooLarge
        );
        paths.extend(is_data.then(|| Path(beyond.collect())));
        paths.extend(self.suspects(draft, kind, stage).into_iter().map(|suspect| Path(vec![suspect])));
        let (path, [_, least]) = paths.into_iter().find_map(|path| path.turn(draft, dies).map(|turn| (path, turn)))?;
        let (edge, mut raised) = (path.at(draft, least), path.at(draft, least));
        for &(place, from, to) in &path.0 {
            let value = edge.get(place).unwrap_or(from);
            let is_capped = matches!(place, Place::HotShare(_) | Place::Gathers(_));
            let beyond = if matches!(place, Place::TaskHeap(_) | Place::Code(_)) {
                UNSEEN_BEYOND_A_DEATH
            } else {
                BEYOND_A_DEATH
            };
            let estimate = if is_capped { (value * MARGIN).min(to) } else { value * beyond.powf(0.25) };
            raised.put(place, estimate);
            match raised.job.unknowns.iter_mut().find(|unknown| unknown.place == place) {
                Some(unknown) => unknown.ends = [value, unknown.ends[1].max(estimate)],
                None => raised.open(place, [value, value * beyond], stage, DIED),
            }
        }
        if !raised.replay().is_ok_and(|result| dies(&result)) {
            path.put(&mut raised, least);
        }
        *draft = raised;
        Some(Vec::from_iter(path.0.iter().take(3).map(|moved| draft.path(moved.0))).join(", "))
    }

    /// Keeps the far ends of the ranges to what ends as the run did.
    fn narrow(&self, draft: &mut Draft) {
        let upwards = draft.towards(1, None);
        let at_the_end = (!upwards.0.is_empty()).then(|| upwards.at(draft, 1.0).replay().ok()).flatten();
        if let Some(failure) = at_the_end.as_ref().and_then(|result| self.denied(result)) {
            let own = draft.towards(1, draft.first_round(failure.spark_stage_id));
            for path in [own, upwards] {
                if let Some([before, _]) = path.turn(draft, |result| self.denied(result).is_some()) {
                    draft.bound(&path, before, 1);
                    break;
                }
            }
        }
        if self.death.is_some() {
            let downwards = draft.towards(0, None);
            if let Some([before, _]) = downwards.turn(draft, |result| !self.is_the_death(result)) {
                draft.bound(&downwards, before, 0);
            }
        }
    }
}

fn evidence<'a>(draft: &Draft, log: &'a EventLog) -> Result<Evidence<'a>, InputError> {
    let machines = draft.machines()?;
    let death =
        log.failure().filter(|death| death.cause.is_memory()).and_then(|death| Some((death.cause.kind()?, death)));
    Ok(Evidence {
        log,
        death,
        layout: Layout::unchecked(&machines),
        python: machines.cluster.language == crate::scenario::Language::Python,
    })
}

/// Makes the stages that finished in the log finish here.
pub fn by_survival(draft: &mut Draft, log: &EventLog) -> Result<(), InputError> {
    let evidence = evidence(draft, log)?;
    for _ in 0..MOST_EASED_STAGES {
        let result = draft.replay()?;
        if !evidence.denied(&result).is_some_and(|failure| evidence.ease(draft, failure)) {
            break;
        }
    }
    Ok(())
}

/// Makes a run that died of memory die so again, and narrows every range. Gives a note on what was assumed.
pub fn by_ending(draft: &mut Draft, log: &EventLog) -> Result<Option<String>, InputError> {
    let evidence = evidence(draft, log)?;
    let mut note = None;
    if let Some((kind, death)) = &evidence.death
        && !evidence.is_the_death(&draft.replay()?)
    {
        let last_result = || {
            log.stages_run()
                .filter(|stage| !stage.wrote_a_shuffle())
                .max_by_key(|stage| stage.successes().map(|task| task.result_bytes).sum::<u64>())
        };
        let stage = death.stage.or_else(|| last_result().map(|stage| stage.id));
        let stage = draft.first_round(stage).filter(|id| draft.job.stages.contains_key(id));
        note = evidence.reproduce(draft, *kind, stage).map(|keys| {
            format!("What the log measured does not explain the failure, so the scenario assumes more for {keys}. The low end of the range is about the least that fails so.")
        });
    }
    evidence.narrow(draft);
    Ok(note)
}

//! Narrows the unknowns by how the run went. That a stage survived bounds them from above, and
//! that it died bounds them from below. Where the measured load alone ends otherwise than the run
//! did, the memory that no log shows becomes an unknown too.

use crate::draft::Draft;
use crate::layout::Layout;
use crate::log::{Death, End, EventLog};
use crate::logged::Trouble;
use crate::range::{RangePath, SHORT_OF_THE_EDGE, first_failure};
use crate::result::{Failure, FailureKind, Limit, RunResult};
use crate::scenario::{InputError, Profile};
use crate::unknown::{Unknown, UnknownInput};

const MOST_EASED_STAGES: usize = 12;
/// A value on the very edge would make any small change look like a cure, or like a death.
const MARGIN: f64 = 1.12;
/// How far past the least that kills a run the truth is taken to lie at most.
const BEYOND_A_DEATH: f64 = 1.6;
/// The same for memory that nothing in the log or the model accounts for.
const UNSEEN_BEYOND_A_DEATH: f64 = 4.0;
/// The same where the model meets the death by itself.
const BEYOND_A_MODELLED_DEATH: f64 = 1.25;
/// A list is held as objects, serialized, and in a buffer that doubles.
const MOST_BUILT_IN_FACTOR: f64 = 4.0;
/// With these a pandas worker holds about three times what it does for a function that copies nothing.
const MOST_PANDAS_COPIES: f64 = 5.0;
const ONLY_A_BOUND: &str = "the stage never finished cleanly, so the log does not show the most that it needs";
const LOST_TASKS: &str = "the run lost tasks to memory in this stage, so it held about as much as fits, or more";
/// Twice the model's error of resident memory.
const FAR_OVER: f64 = 1.3;
const SURVIVED: &str = "the run survived what the model's estimate would not have, so it held less than that";
const DIED: &str = "the logged rows alone do not fail as the run did; the low end is about the least that does";

fn is_capped(place: UnknownInput) -> bool {
    matches!(place, UnknownInput::HotShare(_) | UnknownInput::Gathers(_))
}

impl Draft {
    /// No stage that never finished shows that its Python code holds no more than the model's.
    fn doubt_unfinished_python(&mut self, log: &EventLog, died_in: Option<u32>) {
        for index in 0..self.job.steps.len() {
            let (stage, place) = (self.job.steps[index].stage, UnknownInput::Copies(index));
            let is_open = stage.and_then(|id| log.stages.get(&id)).is_none_or(|stage| !stage.succeeded);
            if let Some(copies) = self.get(place).filter(|_| is_open && (stage.is_none() || stage != died_in)) {
                self.open(place, [copies, copies.max(MOST_PANDAS_COPIES)], stage, ONLY_A_BOUND);
            }
        }
    }

    /// A death that the model meets by itself still shows only the least that the stage held.
    fn leave_room(&mut self, kind: FailureKind, stage: Option<u32>) {
        let room = match kind {
            // Direct buffers are pooled, and grow by doubling.
            FailureKind::DirectOom => 2.0,
            // Most of it is what the job's own Python code makes of its rows.
            FailureKind::ContainerKilled | FailureKind::PythonOom => 3.0,
            // How the tasks' largest lists and their copies overlap is chance.
            _ if self.job.steps.iter().any(|step| step.stage == stage && crate::unseen::makes_lists(step)) => {
                BEYOND_A_DEATH
            }
            _ => BEYOND_A_MODELLED_DEATH,
        };
        let Some((place, now)) =
            stage.map(UnknownInput::MemoryFactor).and_then(|place| Some((place, self.get(place)?)))
        else {
            return;
        };
        match self.job.unknowns.iter_mut().find(|unknown| unknown.place == place) {
            Some(unknown) => unknown.ends[1] = unknown.ends[1].max(room * unknown.ends[0]),
            None => self.open(place, [now, now * room], stage, ONLY_A_BOUND),
        }
    }
}

fn is_outside_the_heap(kind: FailureKind) -> bool {
    matches!(kind, FailureKind::DirectOom | FailureKind::ContainerKilled | FailureKind::PythonOom)
}

struct Evidence<'a> {
    log: &'a EventLog,
    death: Option<(FailureKind, Death)>,
    layout: Layout,
    python: bool,
}

impl Evidence<'_> {
    /// Whether the log shows that this did not happen.
    fn denies(&self, failure: &Failure) -> bool {
        let stage = failure.spark_stage_id.and_then(|id| self.log.stages.get(&id));
        match &self.death {
            Some((kind, _)) if failure.kind.is_on_driver() => {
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
            && (kind.is_on_driver() || is_there(failure) || first_failure(result).is_some_and(is_there))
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
        let factor = stage.map(UnknownInput::MemoryFactor).and_then(|place| Some((place, draft.get(place)?, 0.01)));
        let usual = Profile::default();
        let profile = |key, from: f64| {
            (UnknownInput::Profile(key), draft.get(UnknownInput::Profile(key)).unwrap_or(from), from / 20.0)
        };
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
        let last = RangePath(
            factor
                .into_iter()
                .chain(if is_resident { resident.to_vec() } else { idle.to_vec() })
                .chain(own.0.clone())
                .collect(),
        );
        for path in [own, RangePath(Vec::from_iter(factor)), last] {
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
    fn suspects(&self, draft: &Draft, kind: FailureKind, stage: Option<u32>) -> Vec<(UnknownInput, f64, f64)> {
        let (heap_bytes, container_bytes) = (self.layout.jvm.heap_bytes as f64, self.layout.container_bytes as f64);
        let step = draft.job.steps.iter().rposition(|step| stage.is_none() || step.stage == stage);
        let factor = |most: f64| {
            stage.map(|id| {
                (UnknownInput::MemoryFactor(id), draft.get(UnknownInput::MemoryFactor(id)).unwrap_or(1.0), most)
            })
        };
        let up_to =
            |place: UnknownInput, bytes: f64| Some((place, draft.get(place).unwrap_or(0.0).max(bytes / 64.0), bytes));
        let task_heap = step.and_then(|step| up_to(UnknownInput::TaskHeap(step), heap_bytes));
        // Fetched blocks pile up in direct memory while the job's own code is slow to take them.
        let pace = step.map(|step| (UnknownInput::RowNs(step), 1e3, 1e5));
        let worker = up_to(UnknownInput::Code("python_worker"), container_bytes.max(self.layout.pyspark_bytes as f64));
        let suspects = match kind {
            FailureKind::HeapOom | FailureKind::HeartbeatTimeout => vec![factor(2.5), task_heap],
            FailureKind::DriverOom => {
                vec![factor(2.5), up_to(UnknownInput::Code("driver_heap"), self.layout.driver.heap_bytes as f64)]
            }
            FailureKind::DirectOom => vec![factor(16.0), pace],
            FailureKind::ContainerKilled | FailureKind::PythonOom if self.python => vec![factor(4.0), worker],
            FailureKind::ContainerKilled => vec![pace, up_to(UnknownInput::Code("executor_native"), container_bytes)],
            _ => vec![factor(16.0)],
        };
        suspects.into_iter().flatten().collect()
    }

    /// The likeliest unknowns that make the run die, and where along their path it does.
    fn deadly_path(
        &self,
        draft: &Draft,
        kind: FailureKind,
        stage: Option<u32>,
        dies: impl Fn(&RunResult) -> bool,
    ) -> Option<(RangePath, [f64; 2])> {
        // The sizes of the files bound rows and widths, and nothing bounds skew, so that is tried first.
        let is_skew = |unknown: &Unknown| {
            matches!(unknown.place, UnknownInput::HotShare(_)) && stage.is_none_or(|id| unknown.stages.contains(&id))
        };
        let mut paths = vec![draft.along(1, is_skew), draft.towards(1, stage), draft.towards(1, None)];
        let beyond = paths[2].0.iter().map(|&(place, from, to)| {
            (place, from, if matches!(place, UnknownInput::HotShare(_)) { to } else { to * to / from })
        });
        let is_data = matches!(
            kind,
            FailureKind::ExecutionOom
                | FailureKind::ResultTooLarge
                | FailureKind::BroadcastTooLarge
                | FailureKind::RowTooLarge
        );
        paths.extend(is_data.then(|| RangePath(beyond.collect())));
        let mut suspects = self.suspects(draft, kind, stage).into_iter().map(|suspect| RangePath(vec![suspect]));
        paths.extend(suspects.next());
        // Spark's own operators hold what grows with the rows, so that is tried before a size that does not.
        let is_built_in = |id: &u32| !draft.job.unseen.contains(id) && !draft.job.opaque.contains_key(id);
        if let Some(place) =
            stage.filter(is_built_in).filter(|_| kind == FailureKind::HeapOom).map(UnknownInput::MemoryFactor)
        {
            let mut path = draft.along(1, is_skew);
            path.0.push((place, draft.get(place).unwrap_or(1.0), MOST_BUILT_IN_FACTOR));
            paths.push(path);
        }
        paths.extend(suspects);
        paths.into_iter().find_map(|path| path.turn(draft, &dies).map(|turn| (path, turn)))
    }

    /// A run that lost tasks to memory and finished was at the edge, so its unknowns reach past that.
    fn reach_past_losses(&self, draft: &mut Draft, kind: FailureKind, stage: Option<u32>) -> bool {
        let loses = |result: &RunResult| {
            first_failure(result)
                .is_some_and(|failure| failure.kind == kind && draft.first_round(failure.spark_stage_id) == stage)
        };
        if draft.replay().is_ok_and(|result| loses(&result)) {
            draft.leave_room(kind, stage);
            return true;
        }
        let Some((path, [before, after])) = self.deadly_path(draft, kind, stage, loses) else {
            return false;
        };
        let (near, edge) = (path.at(draft, before), path.at(draft, after));
        if near.replay().is_ok_and(|result| result.failure.is_none()) {
            path.put(draft, before);
        }
        for &(place, from, to) in &path.0 {
            let (now, edge) = (draft.get(place).unwrap_or(from), edge.get(place).unwrap_or(to));
            let high = if is_capped(place) {
                to
            } else {
                edge * if to < from { BEYOND_A_DEATH.recip() } else { BEYOND_A_DEATH }
            };
            match draft.job.unknowns.iter_mut().find(|unknown| unknown.place == place) {
                Some(unknown) => unknown.ends = [now, high],
                None => draft.open(place, [now, high], stage, LOST_TASKS),
            }
        }
        true
    }

    /// Raises unknowns until the run dies as it did, and says what that took.
    fn reproduce(&self, draft: &mut Draft, kind: FailureKind, stage: Option<u32>) -> Option<String> {
        let dies = |result: &RunResult| self.is_the_death(result);
        let (path, [_, least]) = self.deadly_path(draft, kind, stage, dies)?;
        let (edge, mut raised) = (path.at(draft, least), path.at(draft, least));
        for &(place, from, to) in &path.0 {
            let value = edge.get(place).unwrap_or(from);
            let beyond = match place {
                UnknownInput::TaskHeap(_) | UnknownInput::Code(_) => UNSEEN_BEYOND_A_DEATH,
                // The model is then far short, and nothing says by how much.
                UnknownInput::MemoryFactor(_) if kind == FailureKind::HeapOom && to >= MOST_BUILT_IN_FACTOR => {
                    UNSEEN_BEYOND_A_DEATH
                }
                _ => BEYOND_A_DEATH,
            };
            let estimate = if is_capped(place) { (value * MARGIN).min(to) } else { value * beyond.powf(0.25) };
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
                    draft.bound(&path, before * SHORT_OF_THE_EDGE, 1);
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
    let (mut note, mut modelled_in) = (None, None);
    if let Some((kind, death)) = &evidence.death {
        let last_result = || {
            log.stages_run()
                .filter(|stage| !stage.wrote_a_shuffle())
                .max_by_key(|stage| stage.successes().map(|task| task.result_bytes).sum::<u64>())
        };
        let stage = death.stage.or_else(|| last_result().map(|stage| stage.id));
        let stage = draft.first_round(stage).filter(|id| draft.job.stages.contains_key(id));
        let is_modelled = evidence.is_the_death(&draft.replay()?);
        modelled_in = Some((is_modelled, stage));
        note = (!is_modelled).then(|| evidence.reproduce(draft, *kind, stage)).flatten().map(|keys| {
            format!("What the log measured does not explain the failure, so the scenario assumes more for {keys}. The low end of the range is about the least that fails so.")
        });
    }
    evidence.narrow(draft);
    // The replay's kind, since the log's may be a guess.
    if let Some(((is_modelled, stage), failure)) = modelled_in.zip(draft.replay()?.failure) {
        if is_modelled || is_outside_the_heap(failure.kind) {
            draft.leave_room(failure.kind, stage);
        }
        draft.doubt_unfinished_python(log, stage);
    }
    Ok(note)
}

/// Gives whether the ranges now reach the losses of a run that finished on retries.
pub fn by_losses(draft: &mut Draft, log: &EventLog, trouble: &Trouble) -> Result<bool, InputError> {
    let (evidence, stage) = (evidence(draft, log)?, draft.first_round(trouble.stage));
    let stage = stage.filter(|id| draft.job.stages.contains_key(id));
    Ok(trouble.cause.kind().is_some_and(|kind| evidence.reach_past_losses(draft, kind, stage)))
}

/// Whether the replay dies as the run did.
pub fn is_reproduced(draft: &Draft, log: &EventLog) -> bool {
    evidence(draft, log).is_ok_and(|evidence| draft.replay().is_ok_and(|result| evidence.is_the_death(&result)))
}

/// Narrows the ranges of `draft` by another run of its job, which is `other` with the same values.
/// Gives whether `other` then ends as that run did. No estimate moves where `log` forbids it.
pub fn by_other_run(
    draft: &mut Draft,
    log: &EventLog,
    other: impl Fn(&Draft) -> Draft,
    death: Option<FailureKind>,
) -> Result<bool, InputError> {
    let evidence = evidence(draft, log)?;
    let ending = |result: &RunResult| first_failure(result).map(|failure| failure.kind);
    let ends_alike = |result: &RunResult| ending(result) == death;
    let (own_ending, theirs) = (draft.replay()?.failure.map(|failure| failure.kind), other(draft).replay()?);
    if !ends_alike(&theirs) {
        let fullest = theirs.stages.iter().max_by_key(|stage| stage.metrics.max_task_held_bytes);
        let stage = first_failure(&theirs).map_or(fullest.and_then(|stage| stage.spark_stage_id), |f| f.spark_stage_id);
        let (stage, trial) = (draft.first_round(stage), other(draft));
        let found = match death {
            Some(kind) => evidence.deadly_path(&trial, kind, stage, ends_alike),
            None => {
                let factor =
                    stage.map(UnknownInput::MemoryFactor).and_then(|place| Some((place, draft.get(place)?, 0.1)));
                let mut paths = [trial.towards(0, stage), RangePath(Vec::from_iter(factor))].into_iter();
                paths.find_map(|path| path.turn(&trial, ends_alike).map(|turn| (path, turn)))
            }
        };
        let keeps_own_ending =
            |moved: &Draft| moved.replay().is_ok_and(|result| result.failure.map(|f| f.kind) == own_ending);
        let Some((path, [_, after])) = found.filter(|(path, [_, after])| keeps_own_ending(&path.at(draft, *after)))
        else {
            return Ok(false);
        };
        path.put(draft, after);
        for &(place, from, to) in &path.0 {
            let now = draft.get(place).unwrap_or(from);
            match (draft.job.unknowns.iter_mut().find(|unknown| unknown.place == place), death) {
                (Some(unknown), Some(_)) => {
                    unknown.ends = [now, if (unknown.ends[1] - now) * (to - from) > 0.0 { unknown.ends[1] } else { to }]
                }
                (Some(unknown), None) => {
                    unknown.ends =
                        [if (unknown.ends[0] - now) * (to - from) > 0.0 { unknown.ends[0] } else { now }, now]
                }
                (None, Some(_)) => draft.open(place, [now, now * BEYOND_A_DEATH], stage, DIED),
                (None, None) => draft.open(place, [now / 2.0, now], stage, SURVIVED),
            }
        }
        evidence.narrow(draft);
    }
    let end = usize::from(death.is_none());
    for group in [None, Some(crate::unseen::HEAP), Some(crate::unseen::CONTAINER), Some(crate::unseen::LISTS)] {
        let path = draft.along(end, |unknown| unknown.group == group);
        if let Some([before, _]) = path.turn(&other(draft), |result| !ends_alike(result)) {
            draft.bound(&path, before * if death.is_none() { SHORT_OF_THE_EDGE } else { 1.0 }, end);
        }
    }
    Ok(true)
}

//! What a run died of, or lost tasks to, it held at least as much of as kills a replay.

use super::evidence::Evidence;
use super::ledgers;
use super::ledgers::ledger::{MARGIN, Scene};
use super::progress::share_read;
use super::survival::narrow;
use crate::draft::Draft;
use crate::log::EventLog;
use crate::own_code::makes_lists;
use crate::place::{InputPlace, OpenInput, UNSEEN_KEY};
use crate::range::{RangePath, SearchFocus, first_failure, open};
use crate::result::{FailureKind, RunResult};
use crate::scenario::{BEYOND_A_RANGE, Input, InputError, Need, Op};

/// With these a pandas worker holds about three times what it does for a function that copies nothing.
const MOST_PANDAS_COPIES: f64 = 5.0;
const ONLY_A_BOUND: &str =
    "the stage never finished cleanly, so the log does not show how much memory it needs at its peak";
const LOST_TASKS: &str = "tasks of this stage ran out of memory, so they needed about all that they had, or more";
const LARGER_ELEMENTS: &str =
    "this stage never ran, and the one before it failed on lists that were larger than their columns suggest";
pub const DIED: &str =
    "the data in the log is too small to explain the failure, so this must be at least about the low end of its range";

const GAPS: InputPlace = InputPlace::Profile("array_gap_share");
/// In G1's logs of two such jobs, the largest free gap after a full collection was a third of the free heap.
const MOST_GAP_SHARE: f64 = 2.0;
const SCATTERED: &str =
    "the G1 collector cannot move large arrays, so it is a matter of chance whether a new one fits between them";

/// The chance that an unknown lies past its range, if a death opened that.
pub fn chance_beyond(open: &OpenInput) -> Option<f64> {
    let is_open = [ONLY_A_BOUND, LOST_TASKS, DIED].contains(&open.why) && Need::HOLDERS.contains(&open.place.key());
    is_open.then_some(BEYOND_A_RANGE)
}

fn is_capped(place: InputPlace) -> bool {
    matches!(place, InputPlace::HotShare(_) | InputPlace::Gathers(_))
}

/// The job's own stage for one of the log's.
fn own_stage(draft: &Draft, stage: Option<u32>) -> Option<u32> {
    Some(draft.job.known_stage(draft.job.first_round(stage?))?.id)
}

/// No stage that never finished shows that its Python code holds no more than the model's.
fn doubt_unfinished_python(draft: &mut Draft, log: &EventLog, died_in: Option<u32>) {
    let range = |index: usize| {
        let (stage, copies) = (draft.job.steps[index].stage, draft.get(InputPlace::Copies(index))?);
        let is_open = stage.and_then(|id| log.stages.get(&id)).is_none_or(|stage| !stage.succeeded);
        let ends = [copies, copies.max(MOST_PANDAS_COPIES)];
        (is_open && (stage.is_none() || stage != died_in)).then_some((InputPlace::Copies(index), ends, stage))
    };
    let ranges = Vec::from_iter((0..draft.job.steps.len()).filter_map(range));
    open(draft, &ranges, None, ONLY_A_BOUND);
}

/// Partial lists that held more than the model's have larger elements, and the stage that merges them never ran to show it.
fn doubt_merged_lists(draft: &mut Draft, died_in: Option<u32>) {
    let Some(factor) = died_in.and_then(|id| draft.get(InputPlace::MemoryFactor(id))).filter(|&it| it > 1.0) else {
        return;
    };
    let steps = &draft.job.steps;
    let follows_the_death = |at: &usize| {
        let input = |step: usize| if let Input::Step(input) = steps[step].input { Some(input) } else { None };
        let exchange = input(*at).filter(|&it| matches!(steps[it].op, Op::Exchange(_)));
        makes_lists(&steps[*at]) && exchange.is_some_and(|it| steps[it].stage == died_in)
    };
    let places = (0..steps.len())
        .filter(follows_the_death)
        .flat_map(|at| [InputPlace::ElementBytes(at), InputPlace::ElementHeapBytes(at)]);
    let ranges = Vec::from_iter(
        places.filter_map(|place| Some((place, draft.get(place).map(|now| [now, now * factor])?, None))),
    );
    open(draft, &ranges, None, LARGER_ELEMENTS);
}

/// A death shows only the least that the stage held.
fn leave_room(draft: &mut Draft, kind: FailureKind, stage: Option<u32>, is_modelled: bool) {
    let scene = Scene { draft, kind, stage };
    if let Some(path) =
        scene.copies(1.0).or(scene.factor(1.0)).filter(|_| is_modelled || ledgers::of(kind).is_always_open())
    {
        path.set_ranges(draft, (stage, ONLY_A_BOUND), |_, (place, now, _), ends| {
            let [low, high] = ends.unwrap_or([now; 2]);
            [low, high.max(Need::value_at(place.key(), low, Need::of(kind, place.key(), low).most_times()))]
        });
    }
    doubt_gaps(draft, kind);
}

/// The model gives a large array the gap that is usual, and a heap that has died may have been less lucky.
fn doubt_gaps(draft: &mut Draft, kind: FailureKind) {
    let layout = Scene { draft, kind, stage: None }.layout();
    let jvm = match kind {
        FailureKind::HeapOom => layout.jvm,
        FailureKind::DriverOom => layout.driver,
        _ => return,
    };
    if let Some(usual) = draft.get(GAPS).filter(|&usual| jvm.region_bytes > 0 && usual < MOST_GAP_SHARE) {
        open(draft, &[(GAPS, [usual, MOST_GAP_SHARE], None)], None, SCATTERED);
    }
}

/// The likeliest unknowns that make the run die, and where along their path it does.
pub fn deadly_path(scene: Scene, dies: impl Fn(&RunResult) -> bool) -> Option<([f64; 2], RangePath)> {
    let (draft, focus) = (scene.draft, SearchFocus::on(scene.draft, scene.stage));
    // The sizes of the files bound rows and widths, and nothing bounds skew, so that is tried first.
    let ranges = [scene.skew(), RangePath::towards(draft, 1, scene.stage), RangePath::towards(draft, 1, None)];
    let suspects = ledgers::of(scene.kind).suspects(scene).into_iter().flatten();
    ranges.into_iter().chain(suspects).find_map(|path| Some((path.turn(draft, &focus, &dies)?, path)))
}

/// A key that no task measured, and that killed the stage which read it, is no ordinary key: it may
/// hold nearly all the rows, as nulls do. A ledger that always leaves room past a death covers that already.
fn most_of_a_blamed_key(scene: Scene, place: InputPlace) -> Option<f64> {
    let InputPlace::HotShare(step) = place else { return None };
    let job = &scene.draft.job;
    let unknown = job.unknowns.iter().find(|unknown| unknown.place == place && unknown.why == UNSEEN_KEY)?;
    let is_read_there = job.steps[step].stage != scene.stage && unknown.stages.contains(&scene.stage?);
    let has_room = ledgers::of(scene.kind).is_always_open();
    (is_read_there && !has_room).then(|| scene.draft.most_hot_share(step))
}

/// The draft with unknowns raised until it dies as the run did, and which of them that took.
fn reproduced(scene: Scene, evidence: &Evidence) -> Option<(Draft, String)> {
    let dies = |result: &RunResult| evidence.is_the_death(result);
    let ([_, least], path) = deadly_path(scene, dies)?;
    let edge = path.at(scene.draft, least);
    let mut raised = edge.clone();
    path.set_ranges(&mut raised, (scene.stage, DIED), |raised, (place, from, to), ends| {
        let value = edge.get(place).unwrap_or(from);
        let need = Need::of(scene.kind, place.key(), value);
        // The model's operators hold all of a task's rows, and the job's own code only those that it had read.
        let read = scene
            .stage
            .filter(|_| matches!(place, InputPlace::TaskHeap(_)))
            .and_then(|id| share_read(evidence.log, id));
        let beyond = need.most_times().max(Need::Modelled.most_times() / read.unwrap_or(1.0));
        let estimate = if is_capped(place) { (value * MARGIN).min(to) } else { value * beyond.powf(0.25) };
        raised.put(place, estimate);
        let most = ends.map_or(Need::value_at(place.key(), value, beyond), |ends| ends[1].max(estimate));
        [value, most.max(most_of_a_blamed_key(scene, place).unwrap_or(0.0))]
    });
    if !raised.replay().is_ok_and(|result| dies(&result)) {
        path.put(&mut raised, least);
    }
    let mut inputs = Vec::from_iter(path.0.iter().take(3).map(|moved| edge.in_words(moved.0)));
    inputs.dedup();
    Some((raised, crate::words::and_list(&inputs)))
}

/// Makes a run that died of memory die so again, and narrows every range. Gives a note on what was assumed.
pub fn by_ending(draft: &mut Draft, evidence: &Evidence) -> Result<Option<String>, InputError> {
    let Some(&(kind, ref death)) = evidence.death.as_ref() else {
        narrow(draft, evidence);
        return Ok(None);
    };
    let last_result = || {
        let results = evidence.log.stages_run().filter(|stage| !stage.wrote_a_shuffle());
        Some(results.max_by_key(|stage| stage.successes().map(|task| task.result_bytes).sum::<u64>())?.id)
    };
    let stage = own_stage(draft, death.stage.or_else(last_result));
    let is_modelled = evidence.is_the_death(&*draft.replay()?);
    let raised = (!is_modelled).then(|| reproduced(Scene { draft, kind, stage }, evidence)).flatten();
    let note = raised.map(|(raised, inputs)| {
        *draft = raised;
        let counts = if inputs.contains("most common") { " A count of the keys, given with --keys, replaces our share." } else { "" };
        format!(
            "The log does not give {inputs}. We take the least that explains the failure, and advice allows for more.{counts}"
        )
    });
    narrow(draft, evidence);
    // The replay's kind, since the log's may be a guess.
    if let Some(failure) = &draft.replay()?.failure {
        leave_room(draft, failure.kind, stage, is_modelled);
        doubt_unfinished_python(draft, evidence.log, stage);
        doubt_merged_lists(draft, stage);
    }
    Ok(note)
}

/// A run that lost tasks to memory and finished was at the edge, so its unknowns reach past that.
/// Gives whether they now do.
pub fn by_losses(draft: &mut Draft, kind: FailureKind, stage: Option<u32>) -> bool {
    let stage = own_stage(draft, stage);
    let loses = |result: &RunResult| {
        let is_there = |id: Option<u32>| id.map(|id| draft.job.first_round(id)) == stage;
        first_failure(result).is_some_and(|failure| failure.kind == kind && is_there(failure.spark_stage_id))
    };
    if draft.replay().is_ok_and(|result| loses(&result)) {
        leave_room(draft, kind, stage, true);
        return true;
    }
    let Some(([before, after], path)) = deadly_path(Scene { draft, kind, stage }, loses) else {
        return false;
    };
    let (near, edge) = (path.at(draft, before), path.at(draft, after));
    if near.replay().is_ok_and(|result| result.failure.is_none()) {
        *draft = near;
    }
    path.set_ranges(draft, (stage, LOST_TASKS), |draft, (place, from, to), _| {
        let least = edge.get(place).unwrap_or(to);
        let beyond = Need::of(kind, place.key(), least).most_times().powi(if to < from { -1 } else { 1 });
        [draft.get(place).unwrap_or(from), if is_capped(place) { to } else { least * beyond }]
    });
    true
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scenario::{Application, Scenario};

    #[test]
    fn an_unmeasured_key_that_killed_its_reader_may_hold_nearly_all_rows() {
        let text = "[[source]]\nname = 't'\nrows = 1000\npayload_bytes = 8\npartitions = 2\n\
            [[step]]\nop = 'exchange'\nstage = 0\nby = ['id']\nkeys.count = 9\nkeys.hot = [0.02, 0.01]\n";
        let job = Application::clone(&Scenario::parse(text, "job").unwrap());
        let (mut draft, place) = (Draft::of(Application::on(job.cluster)), InputPlace::HotShare(0));
        draft.job.steps = job.steps;
        let (ends, measure) = ([0.02, 0.45], String::new());
        draft.job.unknowns.push(OpenInput { place, ends, stages: vec![0, 1], group: None, why: UNSEEN_KEY, measure });
        let most = |kind, stage| most_of_a_blamed_key(Scene { draft: &draft, kind, stage: Some(stage) }, place);
        assert_eq!(most(FailureKind::HeapOom, 1), Some(0.98));
        assert_eq!([most(FailureKind::HeapOom, 0), most(FailureKind::ContainerKilled, 1)], [None; 2]);
    }
}

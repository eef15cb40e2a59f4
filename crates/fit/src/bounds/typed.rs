//! What a typed function holds may follow its largest group, its partition, or neither. Each of the three that
//! ends every logged run as it really ended stays open, so advice must hold under all of those.

use super::death::DIED;
use super::ledgers::ledger::MARGIN;
use crate::draft::Draft;
use crate::layout::Layout;
use crate::log::EventLog;
use crate::place::InputPlace;
use crate::range::{RangePath, SHORT_OF_THE_EDGE, SearchFocus, first_failure, open};
use crate::result::{FailureKind, RunResult};
use crate::scenario::{Input, Need, Op};

pub const OF_GROUPS: &str = "groups";
pub const OF_PARTITIONS: &str = "partitions";
const OF_TASKS: &str = "heap";
/// Each takes a few searches, so only those with the most rows in a task are weighed.
const MOST_FUNCTIONS: usize = 4;
/// A group with less of its task's rows cannot be told from the rest of them.
const LEAST_GROUP_SHARE: f64 = 0.1;
/// The searches begin at this share of what fills a heap.
const LEAST_SHARE: f64 = 1.0 / 256.0;
const MAY_FOLLOW_THE_GROUP: &str = "the job's own function may hold something for each row of a group";
const MAY_FOLLOW_THE_PARTITION: &str = "the job's own function may hold something for each row of its partition";
const MAY_FOLLOW_NOTHING: &str =
    "the job's own function may hold a fixed amount in every task, however many rows the task has";

const FIXED: &str = "stay the same in every task";

/// A logged run of the job.
pub struct LoggedNight<'a> {
    /// The job with that run's settings and data.
    pub as_then: Box<dyn Fn(&Draft) -> Draft + 'a>,
    /// The stage in which it ran out of heap. `None` if it lost nothing.
    pub died_in: Option<u32>,
}

/// One way in which a function may hold memory.
#[derive(Clone, Copy)]
struct Holding {
    place: InputPlace,
    group: &'static str,
    why: &'static str,
    /// How it grows, for a note.
    words: &'static str,
    /// The value at which the latest run's largest task would fill the heap alone.
    full: f64,
}

/// The share of its rows that the hottest key of a function's input has.
fn hot_share(draft: &Draft, input: Input) -> Option<f64> {
    draft.get(InputPlace::HotShare(input.step()?))
}

/// For each typed step, the rows of its largest task and its holdings, the likeliest first.
fn functions(draft: &Draft, log: &EventLog) -> Vec<(usize, f64, Vec<Holding>)> {
    let heap_bytes = Layout::unchecked(&draft.setup).jvm.heap_bytes as f64;
    let function = |(index, step): (usize, &crate::scenario::Step)| {
        let (Op::Typed(typed), stage) = (&step.op, log.stages.get(&step.stage?)?) else { return None };
        let writers = stage.parents.iter().filter_map(|&id| log.writer_of(id));
        let shuffled: f64 = writers.flat_map(|writer| writer.finished()).map(|task| task.written_rows as f64).sum();
        let read = stage.tasks.iter().map(|task| (task.input_rows + task.read_rows) as f64);
        let hottest = step.inputs().filter_map(|input| hot_share(draft, input)).fold(0.0, f64::max) * shuffled;
        let largest = read.fold(shuffled / f64::from(stage.task_count.max(1)), f64::max).max(hottest).max(1.0);
        let holding = |place, group, why, words, rows: f64| Holding {
            place,
            group,
            why,
            words,
            full: (heap_bytes / rows).min(crate::limits::ROW_BYTES as f64 / 64.0),
        };
        let of_group = (typed.is_grouped && hottest >= LEAST_GROUP_SHARE * largest).then(|| {
            holding(
                InputPlace::GroupRowBytes(index),
                OF_GROUPS,
                MAY_FOLLOW_THE_GROUP,
                "grow with its largest group",
                hottest,
            )
        });
        let others = [
            holding(
                InputPlace::PartitionRowBytes(index),
                OF_PARTITIONS,
                MAY_FOLLOW_THE_PARTITION,
                "grow with its partition",
                largest,
            ),
            Holding {
                full: heap_bytes,
                ..holding(InputPlace::TaskHeap(index), OF_TASKS, MAY_FOLLOW_NOTHING, FIXED, 1.0)
            },
        ];
        Some((index, largest, of_group.into_iter().chain(others).collect()))
    };
    let mut all = Vec::from_iter(draft.job.steps.iter().enumerate().filter_map(function));
    all.sort_by(|a, b| b.1.total_cmp(&a.1));
    all
}

fn runs_out(result: &RunResult) -> bool {
    first_failure(result).is_some_and(|failure| failure.kind == FailureKind::HeapOom)
}

/// The values just before and just after which that night runs out of heap, if any in reach does.
fn edge(draft: &Draft, night: &LoggedNight, holding: Holding, reach: f64) -> Option<[f64; 2]> {
    let (then, path) = ((night.as_then)(draft), RangePath(vec![(holding.place, LEAST_SHARE * holding.full, reach)]));
    let shares = path.turn(&then, &SearchFocus::default(), runs_out)?;
    Some(shares.map(|share| path.at(&then, share).get(holding.place).unwrap_or(0.0)))
}

/// The most that all the nights which lost nothing allow, up to `reach`.
fn survived(draft: &Draft, nights: &[LoggedNight], holding: Holding, reach: f64) -> f64 {
    // A group that no task showed may have been smaller in less data, and acts as a size that follows nothing.
    let is_hidden_group = |night: &LoggedNight| {
        let step = holding.place.step().map(|step| &draft.job.steps[step].op);
        matches!((holding.place, step), (InputPlace::TaskHeap(_), Some(Op::Typed(typed))) if typed.is_grouped)
            && (night.as_then)(draft).setup.growth.factor < SHORT_OF_THE_EDGE
    };
    let survivors = nights.iter().filter(|night| night.died_in.is_none() && !is_hidden_group(night));
    survivors.filter_map(|night| edge(draft, night, holding, reach)).map(|[before, _]| before).fold(reach, f64::min)
}

/// From the least that kills every night that died, to the most that the others allow.
fn range(draft: &Draft, nights: &[LoggedNight], holding: Holding) -> Option<[f64; 2]> {
    let mut deaths = nights.iter().filter(|night| night.died_in.is_some());
    let least = |most: f64, night| Some(most.max(edge(draft, night, holding, 64.0 * holding.full)?[1]));
    let low = deaths.try_fold(0.0, least)?;
    let high = survived(draft, nights, holding, Need::Unexplained.most_times() * low);
    (low < high).then_some([low, high])
}

/// Finds the holdings that explain the deaths in a function's stage. The likeliest becomes the estimate, and
/// each other may add as much as takes the sum to its own high end. Gives the note.
fn explain(draft: &mut Draft, nights: &[LoggedNight], stage: u32, holdings: &[Holding]) -> Option<String> {
    let mut bare = draft.clone();
    let own = Vec::from_iter((0..bare.job.steps.len()).filter(|&step| bare.job.steps[step].stage == Some(stage)));
    let places = Vec::from_iter(own.into_iter().map(InputPlace::TaskHeap).chain(holdings.iter().map(|it| it.place)));
    places.iter().for_each(|&place| bare.put(place, 0.0));
    bare.job.unknowns.retain(|unknown| !places.contains(&unknown.place));
    let is_explained = |night: &LoggedNight| (night.as_then)(&bare).replay().is_ok_and(|result| runs_out(&result));
    if nights.iter().any(is_explained) {
        return None;
    }
    let open_ones = Vec::from_iter(holdings.iter().filter_map(|&it| Some((it, range(&bare, nights, it)?))));
    let (&(likeliest, [low, high]), others) = open_ones.split_first()?;
    let times = (high / low).powf(0.25).max(MARGIN.min((high / low).sqrt()));
    bare.put(likeliest.place, times * low);
    // Spark's retries must not get a run through that failed.
    let fails = |draft: &Draft| draft.replay().ok().map(|result| result.failure.is_some());
    (fails(draft) == fails(&bare)).then_some(())?;
    for &(other, [low, high]) in others {
        let most = survived(&bare, nights, other, (high - times * low).max((MARGIN - 1.0) * low));
        open(&mut bare, &[(other.place, [0.0, most], Some(stage))], Some(other.group), other.why);
    }
    open(&mut bare, &[(likeliest.place, [low, high], Some(stage))], None, DIED);
    *draft = bare;
    Some(match Vec::from_iter(open_ones.iter().map(|(holding, _)| holding.words)).as_slice() {
        [only] => format!("must {only}: nothing else explains how every logged run ended."),
        // More partitions tell nothing where one group fills its task.
        several if likeliest.group == OF_GROUPS && likeliest.full < 2.0 * holdings[1].full => {
            format!("may {}. The log cannot tell which, so advice allows for each.", several.join(", or "))
        }
        several => format!(
            "may {}. The log cannot tell which, so advice allows for each. To tell them apart, run it with more partitions, and import both logs.",
            several.join(", or ")
        ),
    })
}

/// Opens the ranges of the job's typed functions. `nights` has the latest run last. Gives notes on their deaths.
pub fn by_typed_code(draft: &mut Draft, log: &EventLog, nights: &[LoggedNight]) -> Vec<String> {
    let (mut notes, mut all) = (Vec::new(), functions(draft, log));
    let has_death = |draft: &Draft, step: usize| {
        nights.iter().any(|it| it.died_in.is_some() && it.died_in == draft.job.steps[step].stage)
    };
    all.sort_by_key(|function| !has_death(draft, function.0));
    // Of several functions in one stage, the log cannot tell which held the memory.
    all.dedup_by_key(|function| draft.job.steps[function.0].stage);
    for (step, _, holdings) in all.into_iter().take(MOST_FUNCTIONS) {
        let Some(stage) = draft.job.steps[step].stage else { continue };
        if has_death(draft, step) {
            let operator = draft.job.steps[step].operator.clone().unwrap_or_default();
            let frame = log.failure().filter(|death| death.stage == Some(stage)).and_then(|death| death.frame);
            let started = draft.job.known_stage(stage).and_then(|stage| stage.line.as_ref());
            // A stage has no line where names are left out.
            let line = started.map_or(String::new(), |started| match frame {
                Some(frame) => format!(", which died at {frame},"),
                None => format!(", started by {started},"),
            });
            let found = explain(draft, nights, stage, &holdings);
            notes.extend(
                found.map(|found| {
                    format!("The memory held by your function in {operator} in stage {stage}{line} {found}")
                }),
            );
        } else if nights.iter().all(|night| night.died_in.is_none()) {
            // `by_room_left` has opened the size that follows nothing.
            for holding in holdings.iter().filter(|holding| holding.group != OF_TASKS) {
                let most = SHORT_OF_THE_EDGE * survived(draft, nights, *holding, holding.full);
                open(draft, &[(holding.place, [0.0, most], Some(stage))], Some(holding.group), holding.why);
            }
            [OF_GROUPS, OF_PARTITIONS].into_iter().for_each(|group| super::unseen::hold_on_other_seeds(draft, group));
        }
    }
    notes
}

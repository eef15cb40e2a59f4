//! What a stage survived, it cannot have held more than.

use super::evidence::Evidence;
use super::ledgers;
use super::ledgers::ledger::{MARGIN, Scene};
use crate::draft::Draft;
use crate::place::InputPlace;
use crate::range::{RangePath, SHORT_OF_THE_EDGE, SearchFocus};
use crate::result::{Failure, RunResult};
use crate::scenario::{InputError, Join, JoinSide, JoinStrategy, Op, Profile, Step};
use crate::widths::widen;
use std::collections::{BTreeMap, BTreeSet};

const MOST_EASED_STAGES: usize = 12;
const WIDTH_SHARES: [f64; 5] = [0.9, 0.8, 0.7, 0.6, 0.5];
pub const SURVIVED: &str =
    "the real run survived where the usual estimate would have run out of memory, so it held less than that";

/// The stage, or all that do the same if they are too many to take one at a time, as the queries of a loop are.
fn with_its_kin(draft: &Draft, stage: Option<u32>) -> Option<BTreeSet<u32>> {
    let mut kinds: BTreeMap<u32, Vec<_>> = BTreeMap::new();
    for (id, step) in draft.job.steps.iter().filter_map(|step| Some((step.stage?, step))) {
        kinds.entry(id).or_default().push((&step.operator, step.key.as_ref().map(|key| &key.columns)));
    }
    let own = kinds.get(&stage?);
    let kin = BTreeSet::from_iter(kinds.iter().filter(|(_, kind)| Some(*kind) == own).map(|(&id, _)| id));
    Some(if kin.len() > MOST_EASED_STAGES { kin } else { BTreeSet::from_iter(stage) })
}

/// The draft with narrower rows in these stages' hash relations, if that helps. Nothing else shrinks a relation
/// whose keys the log gives.
fn with_smaller_relations(draft: &Draft, stages: &BTreeSet<u32>, helps: impl Fn(&RunResult) -> bool) -> Option<Draft> {
    let built = |step: &Step| match step.op {
        Op::Join(Join { strategy: Some(JoinStrategy::ShuffledHash), build, .. }) if stages.contains(&step.stage?) => {
            step.inputs().nth(usize::from(build == JoinSide::Right))?.step()
        }
        _ => None,
    };
    let built = Some(BTreeSet::from_iter(draft.job.steps.iter().filter_map(built))).filter(|all| !all.is_empty())?;
    let narrowed = |share: f64| {
        let mut trial = draft.clone();
        built.iter().for_each(|&step| widen(&mut trial.job.steps[step], share));
        trial
    };
    WIDTH_SHARES.into_iter().map(narrowed).find(|trial| trial.replay().is_ok_and(|result| helps(&result)))
}

/// The draft with less of what decides a failure that the log denies, if that helps.
fn eased(draft: &Draft, evidence: &Evidence, failure: &Failure) -> Option<Draft> {
    let (ledger, stage) = (ledgers::of(failure.kind), failure.spark_stage_id.map(|id| draft.job.first_round(id)));
    let kin = with_its_kin(draft, stage);
    let is_kin = |id: Option<u32>| id.zip(kin.as_ref()).is_some_and(|(id, kin)| kin.len() > 1 && kin.contains(&id));
    let is_over = |result: &RunResult| {
        evidence.denied(result).is_none_or(|other| {
            let is_there = other.spark_stage_id == failure.spark_stage_id || is_kin(other.spark_stage_id);
            !(is_there && other.kind == failure.kind) && other.time_s > failure.time_s
        })
    };
    if let Some(larger) = ledger.with_higher_limit(Scene { draft, kind: failure.kind, stage }, evidence.log) {
        return Some(larger);
    }
    let own = RangePath::towards_in(draft, 0, kin.as_ref());
    let factors = kin.iter().flatten().copied().map(InputPlace::MemoryFactor);
    let factor = Vec::from_iter(factors.filter_map(|place| Some((place, draft.get(place)?, 0.01))));
    let constant = |&key| {
        Some((
            InputPlace::Profile(key),
            draft.get(InputPlace::Profile(key))?,
            *Profile::default().constant_mut(key)? / 20.0,
        ))
    };
    let all = RangePath(
        factor.iter().copied().chain(ledger.constants().iter().filter_map(constant)).chain(own.0.clone()).collect(),
    );
    let (focus, mut paths) = (SearchFocus::on(draft, stage), [own, RangePath(factor), all].into_iter());
    // At the very end of their ranges, the values would have no room for the rounding of a saved scenario.
    let turn = |path: RangePath| Some((path.turn(draft, &focus, is_over).filter(|[_, after]| *after < 1.0)?, path));
    let Some(([_, after], path)) = paths.find_map(turn) else {
        return with_smaller_relations(draft, kin.as_ref()?, is_over);
    };
    let edge = path.at(draft, after);
    let mut eased = edge.clone();
    path.set_ranges(&mut eased, (stage, SURVIVED), |eased, (place, from, to), ends| {
        let value = edge.get(place).unwrap_or(from);
        eased.put(place, if to < from { (value / MARGIN).max(to) } else { value });
        [ends.map_or(value / 2.0, |ends| ends[0]), value]
    });
    if !eased.replay().is_ok_and(|result| is_over(&result)) {
        path.put(&mut eased, after);
    }
    Some(eased)
}

/// Makes the stages that finished in the log finish here.
pub fn by_survival(draft: &mut Draft, evidence: &Evidence) -> Result<(), InputError> {
    for _ in 0..MOST_EASED_STAGES {
        match evidence.denied(&*draft.replay()?).and_then(|failure| eased(draft, evidence, failure)) {
            Some(eased) => *draft = eased,
            None => break,
        }
    }
    Ok(())
}

/// Keeps the far ends of the ranges to what ends as the run did.
pub fn narrow(draft: &mut Draft, evidence: &Evidence) {
    let (upwards, is_denied) =
        (RangePath::towards(draft, 1, None), |result: &RunResult| evidence.denied(result).is_some());
    if let Some(at_the_end) = upwards.run_at_the_end(draft)
        && let Some(failure) = evidence.denied(&at_the_end)
    {
        let kin = with_its_kin(draft, failure.spark_stage_id.map(|id| draft.job.first_round(id)));
        let own = RangePath::towards_in(draft, 1, kin.as_ref());
        let safe = |path: RangePath| Some((path.safe_share(draft, &at_the_end, is_denied)?, path));
        if let Some((share, path)) = [own, upwards].into_iter().find_map(safe) {
            path.bound(draft, share * SHORT_OF_THE_EDGE, 1);
        }
    }
    if let Some((_, death)) = &evidence.death {
        let downwards = RangePath::towards(draft, 0, None);
        let focus = SearchFocus::on(draft, death.stage.map(|id| draft.job.first_round(id)));
        if let Some([before, _]) = downwards.turn(draft, &focus, |result| !evidence.is_the_death(result)) {
            downwards.bound(draft, before, 0);
        }
    }
}

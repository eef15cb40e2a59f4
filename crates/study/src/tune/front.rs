//! From the smallest safe change to a few choices between cheap and fast.

use super::descend::descend;
use super::lab::{Candidate, CandidateRuns, Screening};
use super::problem::Hazard;
use super::repair::{repair, shrink};
use serde::Serialize;

/// Simulated tasks that one descent may spend; the goal that was asked for gets three times this.
const DESCENT_TASKS: u64 = 120_000;
/// Without a deadline, the cheapest settings may take this many times as long as the smallest change.
const MOST_SLOWDOWN: f64 = 2.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Goal {
    /// The fewest changed settings, then the lowest cost
    Smallest,
    /// The least money, or machine-hours or GB-hours if there are no prices
    Cheapest,
    /// The shortest runtime
    Fastest,
    /// The lowest product of cost and runtime
    Balanced,
}

impl Goal {
    pub(super) fn figure(self, probe: &Screening) -> f64 {
        match self {
            Self::Smallest | Self::Cheapest => probe.cost,
            Self::Fastest => probe.runtime_s,
            Self::Balanced => probe.cost * probe.runtime_s,
        }
    }
}

fn within_limits(probe: &Screening) -> bool {
    probe.is_safe() && probe.excess == 0.0
}

/// As `smallest`, searching on until whole runs agree with the sample.
pub fn smallest_certified(lab: &mut CandidateRuns) -> Result<Candidate, Hazard> {
    for _ in 0..lab.searched {
        let point = smallest(lab)?;
        if lab.certify(&point) || lab.is_stopped() {
            return Ok(point);
        }
    }
    Err(Hazard::Heap)
}

/// Of the points that a search confirmed before it was stopped.
pub fn best_so_far(lab: &CandidateRuns, goal: Goal) -> Option<Candidate> {
    let rank = |point: &&Candidate| {
        let probe = lab.glance(point);
        let settings = if goal == Goal::Smallest { lab.settings_moved(point) } else { 0 };
        (probe.excess, settings, goal.figure(&probe))
    };
    lab.confirmed.iter().min_by(|a, b| rank(a).partial_cmp(&rank(b)).expect("no figure is NaN")).cloned()
}

/// The smallest safe change that keeps the budgets, or the safe one that comes closest to them.
pub fn smallest(lab: &mut CandidateRuns) -> Result<Candidate, Hazard> {
    let mut point = repair(lab)?;
    for _ in 0..lab.searched {
        if lab.confirm(&point, within_limits) {
            return Ok(shrink(lab, &point, within_limits));
        }
        // The last stretch counts as a whole step, so that a small one is still taken.
        let score = |probe: &Screening| probe.excess + if probe.excess > 0.0 { 0.2 } else { 0.0 };
        let until_tasks = lab.work_tasks() + 3 * DESCENT_TASKS;
        let closer = descend(lab, &point, None, &score, until_tasks);
        if closer == point {
            break;
        }
        point = closer;
    }
    Ok(point)
}

/// The best point for the goal, from a `start` that is safe and within the budgets.
pub fn best_for(lab: &mut CandidateRuns, start: &Candidate, goal: Goal, effort: u64) -> Candidate {
    // A deadline counts in `excess`, on the cases that it is meant for. An unknown's worse end need only be survived.
    let most_s =
        if lab.limits().deadline_s.is_some() { f64::INFINITY } else { lab.probe(start).runtime_s * MOST_SLOWDOWN };
    let score = |probe: &Screening| match goal {
        _ if probe.excess > 0.0 || probe.runtime_s > most_s => f64::INFINITY,
        _ => goal.figure(probe),
    };
    if goal == Goal::Smallest {
        return start.clone();
    }
    // Earlier descents may have passed a better place to set out from.
    // The repair's trials of far too much overhead are no such place.
    let is_padded =
        |point: &Candidate| (0..point.len()).any(|k| lab.knobs[k].only_saves_downwards && point[k] > start[k]);
    let seen = lab.visited().into_iter().filter(|point| !is_padded(point) && lab.glance(point).is_safe());
    let seen = seen.min_by(|a, b| score(&lab.glance(a)).total_cmp(&score(&lab.glance(b))));
    let until_tasks = lab.work_tasks() + effort * DESCENT_TASKS;
    let found = descend(lab, start, seen, &score, until_tasks);
    // A gain within the model's error is not worth a change.
    let is_tie = || crate::tie::is_tie(lab.probe(&found).runtime_s, lab.probe(start).runtime_s);
    if goal == Goal::Fastest && is_tie() { start.clone() } else { found }
}

/// A point for each goal, the asked one first.
pub fn front(lab: &mut CandidateRuns, smallest: &Candidate, asked: Goal) -> Vec<(Goal, Candidate)> {
    let efforts = [(Goal::Smallest, 0), (Goal::Cheapest, 1), (Goal::Fastest, 1), (Goal::Balanced, 0)];
    let others = efforts.into_iter().filter(|(goal, _)| *goal != asked);
    let goals = [(asked, 3)].into_iter().chain(others);
    goals.map(|(goal, effort)| (goal, best_for(lab, smallest, goal, effort))).collect()
}

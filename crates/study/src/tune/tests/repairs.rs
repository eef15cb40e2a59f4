//! From a job that is not safe to the smallest change that makes it so.

use super::*;
use crate::fixtures::*;
use crate::result::FailureKind::{self, *};
use crate::result::{Ending, Limit, RunResult};
use crate::tune::knob::Direction;
use crate::tune::knobs::COALESCING;
use crate::tune::problem::problems;
use crate::tune::repair::{repair, shrink};

fn repaired(more: &str, knobs: &[Tunable], script: impl Fn(&[usize]) -> RunResult) -> Result<Vec<usize>, Hazard> {
    repair(&mut CandidateRuns::scripted(&holding("100m", more), 1, knobs, |at, _| script(at)))
}

fn clean_if(holds: bool) -> RunResult {
    if holds { clean() } else { failing(HeapOom, 1) }
}

#[test]
fn problems_are_failures_first_then_the_tightest_limits_then_the_logs() {
    let mut run = leaving(&[(Limit::Container, 0.05), (Limit::Execution, 0.5), (Limit::DriverHeap, 0.01)]);
    (run.failure, run.retried) = (Some(failure(FetchFailed, 1)), vec![failure(HeapOom, 0)]);
    let found = problems(&under_log(run, Ending::Failed, Some("direct_oom")), |room| room.free_share < 0.1);
    assert_eq!(found, [Hazard::Heap, Hazard::Pause, Hazard::Driver, Hazard::Container, Hazard::Direct]);
}

#[test]
fn a_failure_and_the_limit_that_it_runs_into_are_one_hazard_which_no_other_shares() {
    let on_ledgers =
        [HeapOom, ExecutionOom, DirectOom, ContainerKilled, PythonOom, DriverOom, ResultTooLarge, DiskFull];
    for kind in on_ledgers {
        assert_eq!(Hazard::from(kind), Hazard::from(crate::sim::limit_of(kind).unwrap()), "{kind:?}");
    }
    let all: Vec<FailureKind> =
        [&on_ledgers[..], &[BroadcastTooLarge, BroadcastTimeout, RowTooLarge, HeartbeatTimeout]].concat();
    for &kind in &all {
        assert_eq!(all.iter().filter(|&&other| Hazard::from(other) == Hazard::from(kind)).count(), 1, "{kind:?}");
    }
}

#[test]
fn one_knob_moves_just_far_enough_either_way() {
    for least in 0..8 {
        assert_eq!(repaired("", &[dial(0, 0)], |at| clean_if(at[0] >= least)), Ok(vec![least]));
        let downwards = dial(0, 7).up(&[]).down(&[Hazard::Heap]);
        assert_eq!(repaired("", &[downwards], |at| clean_if(at[0] <= least)), Ok(vec![least]));
        let nearly = |at: &[usize]| leaving(&[(Limit::Heap, if at[0] >= least { 0.1 } else { 0.05 })]);
        assert_eq!(repaired("", &[dial(0, 0)], nearly), Ok(vec![least]));
    }
}

#[test]
fn one_setting_beats_two_and_the_cheapest_or_else_the_most_usual_wins() {
    for (costs, best) in [([2.0, 3.0], [4, 0]), ([3.0, 2.0], [0, 5]), ([2.0, 2.0], [4, 0])] {
        let script = |at: &[usize]| match at {
            [4..=7, 0] => costing(costs[0], 100.0),
            [0, 5..=7] => costing(costs[1], 100.0),
            _ => clean_if(at[0] > 0 && at[1] > 0),
        };
        assert_eq!(repaired("", &[dial(0, 0), dial(1, 0)], script), Ok(best.into()));
    }
}

#[test]
fn one_problem_after_another_is_relieved_and_the_one_that_nothing_relieves_is_named() {
    let script = |at: &[usize]| match at {
        [..2, _] => failing(HeapOom, 1),
        [_, ..3] => failing(ContainerKilled, 2),
        _ => clean(),
    };
    assert_eq!(repaired("", &[dial(0, 0), dial(1, 0).up(&[Hazard::Container])], script), Ok(vec![2, 3]));
    assert_eq!(repaired("", &[dial(0, 0), dial(1, 0)], script), Err(Hazard::Container));
}

#[test]
fn knobs_that_cure_only_together_are_moved_together_past_one_that_sets_the_job_back() {
    let knobs = [dial(0, 0), knob(CORES, "2 1", 0), dial(1, 7).up(&[]).down(&[Hazard::Heap])];
    let script = |at: &[usize]| if at[1] == 1 { failing(HeapOom, 0) } else { clean_if(at[0] >= 3 && at[2] <= 5) };
    assert_eq!(repaired("", &knobs, script), Ok(vec![3, 0, 5]));
    assert_eq!(
        repaired("", &knobs, |at| clean_if(at[0] >= 1 && at[2] == 0)),
        Ok(vec![1, 0, 0]),
        "the idle one goes back"
    );
}

#[test]
fn a_repair_holds_on_the_seed_that_needs_most() {
    let script = |at: &[usize], case: usize| clean_if(at[0] >= [2, 5, 3][case % 3]);
    assert_eq!(repair(&mut CandidateRuns::scripted(&holding("100m", ""), 3, &[dial(0, 0)], script)), Ok(vec![5]));
    let mut lab = CandidateRuns::scripted(&holding("100m", ""), 3, &[dial(0, 0), dial(1, 0)], script);
    assert_eq!(shrink(&mut lab, &vec![7, 7], |probe| probe.is_safe()), [5, 0]);
}

#[test]
fn a_repair_goes_up_to_the_largest_container_allowed_and_no_further() {
    let heap = [knob(HEAP, "2g 3g 4g 5g 6g", 0)];
    assert_eq!(repaired("limits.container = '5g'", &heap, |at| clean_if(at[0] >= 2)), Ok(vec![2]));
    assert_eq!(repaired("limits.container = '5g'", &heap, |at| clean_if(at[0] >= 3)), Err(Hazard::Heap));
}

#[test]
fn memory_that_is_not_seen_is_taken_only_from_a_job_that_may_not_start() {
    let blind = "assumed = [{ key = 'code.task_heap' }]";
    let heap = [knob(HEAP, "1g 1536m 2g", 2).up(&[]).down(&[Hazard::Start, Hazard::Heap]).tightens(Direction::Down)];
    assert_eq!(repaired("", &heap, |at| clean_if(at[0] < 2)), Ok(vec![1]));
    assert_eq!(repaired(blind, &heap, |at| clean_if(at[0] < 2)), Err(Hazard::Heap));
    assert_eq!(repaired(&format!("limits.container = '2g'\n{blind}"), &heap, |_| clean()), Ok(vec![1]));
}

#[test]
fn a_job_that_starts_only_after_two_changes_gets_both() {
    let job = holding("100m", "limits.container = '2g'").with(&[(OVERHEAD, "2g")]).unwrap();
    let knobs = [knob(HEAP, "1g 2g", 1), knob(OVERHEAD, "1g 2g", 1)].map(|knob| knob.down(&[Hazard::Start]));
    assert_eq!(repair(&mut CandidateRuns::scripted(&job, 1, &knobs, |_, _| clean())), Ok(vec![0, 0]));
}

#[test]
fn coalescing_is_switched_off_only_where_nothing_else_is_enough() {
    let knobs = [dial(0, 0), knob(COALESCING, "true false", 0)];
    let unmerged = |at: &[usize], least| if at[1] == 1 { costing(0.5, 100.0) } else { clean_if(at[0] >= least) };
    assert_eq!(repaired("", &knobs, |at| unmerged(at, 6)), Ok(vec![6, 0]));
    assert_eq!(repaired("", &knobs, |at| unmerged(at, 9)), Ok(vec![0, 1]));
}

#[test]
fn a_point_that_nearly_holds_can_need_more_rungs_than_a_repair_has_rounds() {
    let long = knob(&dial(0, 0).key, "1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16", 0);
    let script = |at: &[usize]| leaving(&[(Limit::Heap, if at[0] >= 14 { 0.1 } else { 0.05 })]);
    assert_eq!(repaired("", &[long], script), Ok(vec![14]));
}

#[test]
fn of_two_cures_the_cheaper_is_taken_in_either_order() {
    for cheaper in 0..2 {
        let script = |at: &[usize]| match at.iter().position(|&rung| rung >= 2) {
            Some(knob) => costing(if knob == cheaper { 1.0 } else { 2.0 }, 100.0),
            None => clean_if(false),
        };
        assert_eq!(repaired("", &[dial(0, 0), dial(1, 0)], script).unwrap()[cheaper], 2);
    }
}
